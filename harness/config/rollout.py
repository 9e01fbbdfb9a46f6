"""Settings of the algorithms that learn from their latest rollout."""

from typing import Literal

import numpy as np

from harness.config.algo import EpsilonConfig
from harness.config.network import NetworkConfig
from harness.config.schema import Count, NonNegative, Positive, Real, Unit
from harness.errors import ConfigError
from harness.spec import Spec


class RolloutConfig(NetworkConfig):
    shell = "harness.agents.rollout_agent:RolloutAgent"

    rollout_steps: Count  # In each environment.
    epochs: Count
    minibatches: Count
    trace_decay: Unit  # λ, of GAE or of Q(λ).
    normalize_obs: bool  # Vectors only.
    normalize_reward: bool
    reward_scale: Positive

    def steps_before_learning(self, num_envs: int) -> int:
        return self.rollout_steps * num_envs

    def memory_bytes(self, spec: Spec, steps: int, num_envs: int) -> int:
        samples = self.rollout_steps * num_envs
        weights, activations = self.sizes(spec)
        rollout = samples * (4 * spec.obs_size * np.dtype(spec.obs_dtype).itemsize + 4 * spec.obs_size + 100)
        return rollout + 2 * (20 * weights + 12 * activations * samples // self.minibatches)

    def check(self, spec: Spec, num_envs: int) -> None:
        super().check(spec, num_envs)
        if (samples := self.rollout_steps * num_envs) % self.minibatches:
            raise ConfigError(
                f"algo.minibatches={self.minibatches} does not divide a rollout of {samples} transitions "
                f"(algo.rollout_steps={self.rollout_steps} in each of {num_envs} environments). Change either."
            )


class PPOConfig(RolloutConfig):
    read_once = ("initial_log_std",)

    clip: Positive | None  # Of the probability ratio.
    value_clip: Positive | None
    normalize_advantage: Literal["minibatch", "rollout", "none"]
    value_weight: NonNegative
    entropy_weight: NonNegative
    initial_log_std: Real  # Continuous actions only.

    def check(self, spec: Spec, num_envs: int) -> None:
        super().check(spec, num_envs)
        groups = {"minibatch": self.minibatches, "rollout": 1, "none": 0}[self.normalize_advantage]
        if self.rollout_steps * num_envs == groups:
            raise ConfigError(
                f"algo.normalize_advantage={self.normalize_advantage} needs at least two samples at a time. "
                "Raise algo.rollout_steps, lower algo.minibatches, or set it to none."
            )


class PQNConfig(RolloutConfig, EpsilonConfig):
    actions = "discrete"
