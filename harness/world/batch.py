"""Stepping many simulators at once."""

from typing import Any, Protocol

import numpy as np

from harness.spec import Array, Step
from harness.world.simulator import FAULT, NO_VALUE, Simulator


class Batch(Protocol):
    """N simulators, laid out as [R, E]. None is ever reset here."""

    active: Array  # bool [N]. The others are not stepped, and their rows hold zeros.

    def step(self, actions: Array, raw: Array) -> tuple[Step, list[tuple[int, int]]]:
        """Writes rewards to `raw`, float64 [N]. Also gives (index, bits) of each simulator that reported any."""
        ...


def open_batch(simulators: list[Simulator], shape: tuple[int, int]) -> Batch:
    return LoopBatch(simulators, shape)


class LoopBatch:
    def __init__(self, simulators: list[Simulator], shape: tuple[int, int]) -> None:
        self.active = np.ones(len(simulators), bool)
        self._steps = [simulator.step for simulator in simulators]
        self._shape, self._spec = shape, simulators[0].spec

    def step(self, actions: Array, raw: Array) -> tuple[Step, list[tuple[int, int]]]:
        spec, shape, count = self._spec, self._shape, len(self._steps)
        each: Any = actions.reshape(count).tolist() if spec.num_actions else actions.reshape(count, spec.action_size)
        obs = np.zeros((count, *spec.obs_shape), spec.obs_dtype)
        events = {}
        raw.fill(0)
        for index in self.active.nonzero()[0].tolist():
            obs[index], raw[index], bits = self._steps[index](each[index])
            if bits:
                events[index] = bits
        if spec.obs_dtype == "float32" and np.count_nonzero(finite := np.isfinite(obs)) < obs.size:
            events.update(dict.fromkeys(np.flatnonzero(~finite.all(axis=1)).tolist(), FAULT))
        terminated, ended = np.zeros(shape, bool), np.zeros(shape, bool)
        for index, bits in events.items():
            terminated.flat[index], ended.flat[index] = bits & NO_VALUE, True
        step = Step(obs.reshape(shape + spec.obs_shape), raw.astype(np.float32).reshape(shape), terminated, ended)
        return step, list(events.items())
