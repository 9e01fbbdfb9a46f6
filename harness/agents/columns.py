"""Where replay keeps observations and actions. Transition n of run r has the flat index r·N + n."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.nn import Context, Parameter
from harness.spec import Array


class Column:
    """`slots` arrays for each run, on the device."""

    def __init__(self, context: Context, slots: int, shape: tuple[int, ...], dtype: str) -> None:
        self.context = context
        # NumPy's zeros take up no memory until they are written to.
        self.store = Parameter(context.tensor(np.zeros((context.runs, slots, *shape), dtype)))

    def put(self, slots: slice, values: Array) -> None:
        if self.context.fast:
            self.store.array[:, slots] = values
        else:
            self.store.tensor[:, slots] = self.context.tensor(values)

    def put_pairs(self, start: int, firsts: Array, seconds: Array) -> None:
        """Pair n takes slots 2n and 2n + 1."""
        stop = 2 * (start + firsts.shape[1])
        self.put(slice(2 * start, stop, 2), firsts)
        self.put(slice(2 * start + 1, stop, 2), seconds)

    def take(self, flat_index: Array) -> Tensor:
        if self.context.fast:
            array = self.store.array
            return torch.from_numpy(array.reshape(-1, *array.shape[2:]).take(flat_index, axis=0))
        return self.store.tensor.flatten(0, 1)[self.context.tensor(flat_index)]


class Observations:
    """Each transition's observation at slot 2n, and the next one beside it, in the same cache line."""

    def __init__(self, context: Context, capacity: int) -> None:
        self.column = Column(context, 2 * capacity, context.spec.obs_shape, context.spec.obs_dtype)

    def put(self, start: int, obs: Array, next_obs: Array) -> None:
        self.column.put_pairs(start, obs, next_obs)

    def take(self, slots: Array) -> Tensor:
        return self.column.take(slots)


class MixedObservations:
    """As `Observations`, for vectors that hold images of bytes. Those are stored as bytes, in a quarter of the room."""

    def __init__(self, context: Context, capacity: int) -> None:
        images = [image for image in context.spec.images if image.in_bytes]
        spans = [(slice(image.start, image.stop), "uint8") for image in images]
        spans += [(span, "float32") for span in replace(context.spec, images=tuple(images)).vector_spans]
        self.parts = [
            (span, Column(context, 2 * capacity, (span.stop - span.start,), dtype))
            for span, dtype in sorted(spans, key=lambda pair: pair[0].start)
        ]

    def put(self, start: int, obs: Array, next_obs: Array) -> None:
        for span, column in self.parts:
            column.put_pairs(start, obs[..., span], next_obs[..., span])

    def take(self, slots: Array) -> Tensor:
        return torch.cat([column.take(slots).float() for _, column in self.parts], dim=-1)


class StackedObservations:
    """As `Observations`, for stacks of frames. Slots hold references, so each frame is stored once, on the host."""

    def __init__(self, context: Context, capacity: int) -> None:
        self.context = context
        self.stacks = np.full((context.runs, 2 * capacity), None, object)
        self.latest: Any = np.full((context.runs, context.num_envs), None, object)

    def put(self, start: int, obs: Array, next_obs: Array) -> None:
        for run, env in np.ndindex(self.latest.shape):
            stack = _share_frames(obs[run, env], self.latest[run, env] or ())
            self.stacks[run, 2 * (start + env)] = stack
            self.stacks[run, 2 * (start + env) + 1] = self.latest[run, env] = _share_frames(next_obs[run, env], stack)

    def take(self, slots: Array) -> Tensor:
        spec = self.context.spec
        data = bytearray().join(frame for stack in self.stacks.take(slots.ravel()) for frame in stack)
        return self.context.tensor(np.frombuffer(data, spec.obs_dtype).reshape(*slots.shape, *spec.obs_shape))


def _share_frames(obs: Array, known: tuple[bytes, ...]) -> tuple[bytes, ...]:
    """`obs` as a tuple of frames, reusing those of `known`, or `known` itself, where they are equal."""
    stack: tuple[bytes, ...] = ()
    for frame in map(np.ndarray.tobytes, obs):
        stack += (next((other for other in known + stack if other == frame), frame),)
    return known if stack == known else stack
