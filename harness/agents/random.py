"""Uniformly random actions: a baseline, the warm-up, and the fallback for an agent that has diverged."""

import numpy as np

from harness.agents.agent import Agent, Policy
from harness.nn.rng import RunRng
from harness.spec import Array, Spec, Step


def uniform_actions(spec: Spec, rng: RunRng, count: int) -> Array:
    """`count` actions for each run."""
    if spec.discrete:
        return (rng.uniform(count) * spec.num_actions).astype(np.int64)
    low, high = np.array(spec.action_low), np.array(spec.action_high)
    return (low + rng.uniform(count, spec.action_size) * (high - low)).astype(np.float32)


class RandomAgent(Agent):
    def act(self, obs: Array) -> Array:
        return uniform_actions(self.context.spec, self.context.rng, obs.shape[1])

    def observe(self, obs: Array, action: Array, step: Step) -> None:
        self.context.steps += self.context.num_envs

    def policy(self) -> Policy:
        return self.act
