"""Stepping many simulators at once."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from harness.spec import Array, Step
from harness.world.classic import ArraySimulator
from harness.world.simulator import FAULT, NO_VALUE, Simulator

Events = Sequence[tuple[int, int]]  # The index and the bits of each simulator that reported any.


class Batch(Protocol):
    """N simulators, laid out as [R, E]. None is ever reset here."""

    active: Array  # bool [N]. The others are not stepped, and their rows hold zeros.

    def step(self, actions: Array, raw: Array) -> tuple[Step, Events]:
        """Writes rewards to `raw`, float64 [N]."""
        ...


def open_batch(simulators: list[Simulator], shape: tuple[int, int]) -> Batch:
    kind: Any = ArrayBatch if isinstance(simulators[0], ArraySimulator) else getattr(simulators[0], "batch", LoopBatch)
    return kind(simulators, shape)


class ArrayBatch:
    """Gathers the simulators' rows into one table, of which they keep views, and steps it in one call."""

    def __init__(self, simulators: list[Any], shape: tuple[int, int]) -> None:
        from harness.world.kernels import step_all  # Planning imports this module, and must not wait for Numba.

        first, count = simulators[0], len(simulators)
        table = np.array([simulator.row for simulator in simulators])
        for simulator, row in zip(simulators, table, strict=True):
            simulator.row = row
        self.active = np.ones(count, bool)
        self._events, actions, spec = np.empty((count, 2), np.int64), np.empty(count), first.spec
        self._actions = actions.reshape(shape if spec.discrete else (*shape, 1))
        self._shape, self._obs_shape = shape, shape + spec.obs_shape
        self._step = partial(step_all, first.task, first.limit or 0, spec.num_actions, table, self.active, actions)

    def step(self, actions: Array, raw: Array) -> tuple[Step, Events]:
        self._actions[...] = actions
        shape, zeros = self._shape, np.zeros
        step = Step(zeros(self._obs_shape, "f"), zeros(shape, "f"), zeros(shape, "?"), zeros(shape, "?"))
        count = self._step(raw, self._events, *step)
        if count < 0:
            raise ValueError(f"Some of these actions do not exist: {actions}")
        return step, self._events[:count].tolist() if count else ()


class LoopBatch:
    def __init__(self, simulators: list[Simulator], shape: tuple[int, int]) -> None:
        self.active = np.ones(len(simulators), bool)
        self._steps = [simulator.step for simulator in simulators]
        self._shape, self._spec = shape, simulators[0].spec

    def step(self, actions: Array, raw: Array) -> tuple[Step, Events]:
        spec, shape, count = self._spec, self._shape, len(self._steps)
        if spec.num_actions:
            each: Any = actions.reshape(count).tolist()
        else:
            each = actions.astype(np.float32, copy=False).reshape(count, spec.action_size)
        obs, events = self._step_each(each, raw)
        if spec.obs_dtype == "float32" and np.count_nonzero(finite := np.isfinite(obs)) < obs.size:
            events.update(dict.fromkeys(np.flatnonzero(~finite.all(axis=1)).tolist(), FAULT))
        terminated, ended = np.zeros(shape, bool), np.zeros(shape, bool)
        for index, bits in events.items():
            terminated.flat[index], ended.flat[index] = bits & NO_VALUE, True
        step = Step(obs.reshape(shape + spec.obs_shape), raw.astype(np.float32).reshape(shape), terminated, ended)
        return step, list(events.items())

    def _step_each(self, actions: Any, raw: Array) -> tuple[Array, dict[int, int]]:
        """The observations [N, ...], and the bits of each simulator that reported any."""
        obs, events = np.zeros((len(raw), *self._spec.obs_shape), self._spec.obs_dtype), {}
        raw.fill(0)
        for index in self.active.nonzero()[0].tolist():
            obs[index], raw[index], bits = self._steps[index](actions[index])
            if bits:
                events[index] = bits
        return obs, events
