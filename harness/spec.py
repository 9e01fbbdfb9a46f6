"""What passes between an agent and the world. R is runs, E is environments within a run."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Image(NamedTuple):
    """A picture that lies flat within a vector observation."""

    start: int
    shape: tuple[int, int, int, int]  # Channels that come first, height, width, and channels that come last.
    scale: float
    in_bytes: bool = True  # Its values are integers from 0 to 255.

    @property
    def stop(self) -> int:
        return self.start + math.prod(self.shape)

    @property
    def sides(self) -> tuple[int, int]:
        return self.shape[1], self.shape[2]

    @property
    def channels(self) -> int:
        return self.shape[0] * self.shape[3]


@dataclass(frozen=True)
class Spec:
    """Everything an agent may know about its environment.

    Observations are float32 vectors [D], or images in their own dtype: [height, width, channels], or
    [frames, height, width] when `frame_stack` is above 1. Actions are int64 in 0..`num_actions` - 1,
    or float32 vectors between `action_low` and `action_high`, in which case `num_actions` is 0.
    """

    obs_shape: tuple[int, ...]
    obs_dtype: str = "float32"
    num_actions: int = 0
    action_low: tuple[float, ...] = ()
    action_high: tuple[float, ...] = ()
    obs_low: tuple[float, ...] = ()  # Vectors only; may be infinite.
    obs_high: tuple[float, ...] = ()
    obs_scale: float = 1.0  # 1/255 for pixels. Networks apply it, so that replay can hold bytes.
    frame_stack: int = 1
    time_limit: int | None = None
    fixed_length: bool = False  # Every episode is known to last until the time limit.
    images: tuple[Image, ...] = ()  # Vectors only. Networks pass these parts through convolutions.
    task_bounds: tuple[tuple[float, ...], tuple[float, ...]] | None = None  # What actions of ±1 stand for, if others.

    @property
    def obs_size(self) -> int:
        return math.prod(self.obs_shape)

    @property
    def discrete(self) -> bool:
        return self.num_actions > 0

    @property
    def action_size(self) -> int:
        return len(self.action_low)

    @property
    def vector_spans(self) -> list[slice]:
        """The parts of a vector observation that lie outside its `images`."""
        edges = [0, *(edge for image in self.images for edge in (image.start, image.stop)), self.obs_size]
        return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True) if stop > start]

    def with_unit_actions(self) -> Self:
        """As a learner sees it: every continuous action lies between -1 and 1."""
        low, high = (-1.0,) * self.action_size, (1.0,) * self.action_size
        if (self.action_low, self.action_high) == (low, high):
            return self
        return replace(self, action_low=low, action_high=high, task_bounds=(self.action_low, self.action_high))

    def to_task(self, action: Array) -> Array:
        """Actions [..., A] within this spec's bounds, as the same within the task's."""
        if self.task_bounds is None:
            return action
        centre, radius = _centre_and_radius(self.task_bounds)
        return action * radius if centre is None else centre + action * radius

    def from_task(self, action: Array) -> Array:
        if self.task_bounds is None:
            return action
        centre, radius = _centre_and_radius(self.task_bounds)
        return (action if centre is None else action - centre) / np.where(radius, radius, np.float32(1))


@cache
def _centre_and_radius(bounds: tuple[tuple[float, ...], ...]) -> tuple[Array | None, Array]:
    """A centre of 0 is None, which spares most tasks an addition at every step."""
    low, high = np.array(bounds)
    return ((high + low) / 2).astype(np.float32) if (high + low).any() else None, ((high - low) / 2).astype(np.float32)


class Step(NamedTuple):
    """The outcome of one action in every environment, as the agent sees it. Every array leads with [R, E].

    The arrays are the receiver's to keep: a stream never writes to them again.
    """

    next_obs: Array  # At an episode's end, its last observation, never the next episode's first.
    reward: Array  # float32, after any clipping. The ledger holds the raw reward.
    terminated: Array  # No value follows.
    ended: Array  # Terminated or truncated: the next observation acted on starts afresh.
