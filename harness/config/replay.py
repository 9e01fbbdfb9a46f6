"""Settings of the algorithms that learn from a replay buffer."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from harness.config.algo import EpsilonConfig
from harness.config.network import NetworkConfig
from harness.config.schema import Count, Natural, NonNegative, Positive, Real, Unit
from harness.errors import ConfigError
from harness.spec import Spec

Atoms = Annotated[Count, Field(ge=2, le=4096)]


class ReplayConfig(NetworkConfig):
    shell = "harness.agents.replay_agent:ReplayAgent"

    batch_size: Annotated[Count, Field(le=1_000_000)]
    buffer_size: Count
    warmup_steps: Natural
    random_warmup: bool  # Act uniformly at random until learning starts.
    train_every: Count  # Transitions between bursts of `train_updates` updates.
    train_updates: Count
    target_period_updates: Count
    tau: Annotated[Unit, Field(gt=0)]  # How far the target moves each time; 1 is a copy.
    n_step: Annotated[Count, Field(le=1000)]
    prioritized: bool
    priority_exponent: Unit
    importance_exponent: Unit  # Rises to 1 over the agent's planned steps.

    def steps_before_learning(self, num_envs: int) -> int:
        return self.warmup_steps

    def memory_bytes(self, spec: Spec, steps: int, num_envs: int) -> int:
        obs = spec.obs_size * np.dtype(spec.obs_dtype).itemsize
        obs -= sum(3 * (image.stop - image.start) for image in spec.images if image.in_bytes)
        transition = (obs // spec.frame_stack + 200 if spec.frame_stack > 1 else 2 * obs) + 4 * spec.action_size + 56
        weights, activations = self.sizes(spec)
        networks = 1 if spec.discrete else 3
        return min(self.buffer_size, steps) * transition + networks * (
            24 * weights + 16 * self.batch_size * activations
        )


class QConfig(ReplayConfig):
    actions = "discrete"

    dueling: bool
    noise_std: Positive | None  # Initial scale of noisy layers. None: plain ones.


class DoubleQConfig(QConfig, EpsilonConfig):
    double: bool


class DQNConfig(DoubleQConfig):
    loss: Literal["huber", "squared"]


class C51Config(DoubleQConfig):
    read_once = (*DoubleQConfig.read_once, "value_min", "value_max")

    atoms: Atoms
    value_min: Real
    value_max: Real

    def outputs(self, spec: Spec) -> int:
        return spec.num_actions * self.atoms

    @model_validator(mode="after")
    def _check_support(self) -> Self:
        if self.value_min >= self.value_max:
            raise ConfigError(
                f"algo.value_min={self.value_min} is not below algo.value_max={self.value_max}. "
                "Set them around the discounted returns that the task allows."
            )
        return self


class QRDQNConfig(DoubleQConfig):
    quantiles: Atoms

    def outputs(self, spec: Spec) -> int:
        return (spec.num_actions + self.quantiles) * self.quantiles  # The loss compares every pair.


class SoftQConfig(QConfig):
    loss: Literal["huber", "squared"]
    temperature: Positive


class EntropyConfig(ReplayConfig):
    read_once = (*ReplayConfig.read_once, "temperature")

    critic_lr: Positive
    temperature: Positive  # Where it starts.
    temperature_lr: NonNegative  # 0 holds it fixed.
    target_entropy_scale: Real  # Times ln(actions) when discrete, times minus the action size when continuous.


class DiscreteSACConfig(EntropyConfig, QConfig, EpsilonConfig):
    pass


class SACConfig(EntropyConfig):
    actions = "continuous"


class TD3Config(ReplayConfig):
    actions = "continuous"

    critic_lr: Positive
    critics: Annotated[Count, Field(le=32)]
    policy_delay_updates: Count
    exploration_noise: NonNegative  # These three are in units of half the action range.
    target_noise: NonNegative
    target_noise_clip: NonNegative
