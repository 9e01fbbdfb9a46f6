"""A replay buffer for each of R runs."""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from harness.agents.agent import to_host
from harness.agents.columns import Column, MixedObservations, Observations, StackedObservations
from harness.agents.priorities import Priorities
from harness.jit import kernel
from harness.nn import Context
from harness.spec import Array, Step

_REWARD, _TERMINATED, _ENDED = range(3)


class Transition(NamedTuple):
    """A minibatch [R, B, ...]. The target is `reward + discount * value(next_obs)`, for any number of steps."""

    obs: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor  # 0 at termination and a power of gamma otherwise, time limits included.
    next_obs: Tensor
    weight: Tensor | None = None  # Importance weights, under prioritised replay.

    def weigh(self, loss: Tensor) -> Tensor:
        return loss if self.weight is None else loss * self.weight


class Replay:
    """A ring of transitions in which the E environments take turns, so that a successor lies E places on."""

    def __init__(self, context: Context) -> None:
        config, spec, envs = context.config, context.spec, context.num_envs
        self.context = context
        self.capacity = max(min(config.buffer_size, context.planned_steps) // envs, 1) * envs
        store: Any = StackedObservations if spec.frame_stack > 1 else MixedObservations if spec.images else Observations
        self.observations = store(context, self.capacity)
        shape, dtype = ((), "int64") if spec.discrete else ((spec.action_size,), "float32")
        self.actions = Column(context, self.capacity, shape, dtype)
        self.outcomes = np.zeros((context.runs, self.capacity, 3), np.float32)
        self.priorities = Priorities(context, self.capacity) if config.prioritized else None
        self.rng = context.rng.child()
        self.size = 0
        self.newest = -envs
        self._drawn = np.empty((context.runs, 0), np.int64)

    def add(self, obs: Array, action: Array, step: Step) -> None:
        envs = self.context.num_envs
        self.newest = start = (self.newest + envs) % self.capacity
        self.size = max(self.size, start + envs)
        slots = slice(start, start + envs)
        self.observations.put(start, obs, step.next_obs)
        self.actions.put(slots, action)
        self.outcomes[:, slots, _REWARD] = step.reward
        self.outcomes[:, slots, _TERMINATED] = step.terminated
        self.outcomes[:, slots, _ENDED] = step.ended
        if self.priorities:
            self.priorities.add(start, envs)

    def cut(self) -> None:
        """Have no multi-step target reach past the newest transitions."""
        if self.size:
            self.outcomes[:, self.newest : self.newest + self.context.num_envs, _ENDED] = 1

    def sample(self) -> Transition:
        context, weight = self.context, None
        uniform = self.rng.uniform(context.config.batch_size)
        if self.priorities:
            self._drawn, importance = self.priorities.draw(uniform)
            positions, weight = self._drawn, context.tensor(importance)
        else:
            positions = (uniform * self.size).astype(np.int64)
        flat, obs_slots, next_slots, reward, discount = _look_ahead(
            self.outcomes, positions, context.host.gamma, context.config.n_step, context.num_envs, self.newest
        )
        obs, next_obs = self.observations.take(obs_slots), self.observations.take(next_slots)
        action = self.actions.take(flat)
        return Transition(obs, action, context.tensor(reward), context.tensor(discount), next_obs, weight)

    def prioritize(self, priorities: Tensor) -> None:
        """Give the last sample's transitions new priorities [R, B]."""
        assert self.priorities
        self.priorities.update(self._drawn, to_host(priorities))


@kernel
def _look_ahead(outcomes: Array, positions: Array, gamma: Array, n_step: int, envs: int, newest: int) -> tuple:
    """Follow each transition for `n_step` steps, or until its episode or the data ends."""
    runs, capacity, _ = outcomes.shape
    flat, obs_slots, next_slots = np.empty_like(positions), np.empty_like(positions), np.empty_like(positions)
    rewards, discounts = np.empty(positions.shape, np.float32), np.empty(positions.shape, np.float32)
    for run in range(runs):
        for i in range(positions.shape[1]):
            last = positions[run, i]
            reward, discount = outcomes[run, last, _REWARD], gamma[run]
            for _ in range(n_step - 1):
                if outcomes[run, last, _ENDED] or newest <= last < newest + envs:
                    break
                last = (last + envs) % capacity
                reward += discount * outcomes[run, last, _REWARD]
                discount *= gamma[run]
            flat[run, i] = run * capacity + positions[run, i]
            obs_slots[run, i], next_slots[run, i] = 2 * flat[run, i], 2 * (run * capacity + last) + 1
            rewards[run, i], discounts[run, i] = reward, discount * (1 - outcomes[run, last, _TERMINATED])
    return flat, obs_slots, next_slots, rewards, discounts
