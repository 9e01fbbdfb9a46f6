"""Settings of the algorithms that learn from a fixed data set."""

from typing import Annotated, Literal

from pydantic import Field

from harness.config.algo import AlgoConfig
from harness.config.network import NetworkConfig, Width
from harness.config.replay import Atoms
from harness.config.schema import Count, NonNegative, Positive, Unit
from harness.spec import Spec

# What an online learner has for gathering its own data. Offline these do nothing.
ONLINE_SETTINGS = (
    "buffer_size",
    "warmup_steps",
    "random_warmup",
    "train_every",
    "train_updates",
    "epsilon_start",
    "epsilon_end",
    "epsilon_decay_share",
    "epsilon_decay_steps",
    "exploration_noise",
)


class OfflineConfig(NetworkConfig):
    """An algorithm that cannot run without a data set."""

    actions = "discrete"

    batch_size: Annotated[Count, Field(le=1_000_000)]
    n_step: Annotated[Count, Field(le=1000)]

    def memory_bytes(self, spec: Spec, steps: int, num_envs: int) -> int:
        weights, activations = self.sizes(spec)
        return 2 * (24 * weights + 16 * self.batch_size * activations)  # Values, and a clone of the behaviour.


class CloningConfig(OfflineConfig):
    logit_penalty: NonNegative


class BCConfig(CloningConfig):
    n_step: Literal[1]


class TargetConfig(OfflineConfig):
    target_period_updates: Count
    tau: Annotated[Unit, Field(gt=0)]


class OfflineQConfig(TargetConfig):
    dueling: bool
    noise_std: Positive | None


class BCQConfig(OfflineQConfig, CloningConfig):
    loss: Literal["huber", "squared"]
    threshold: Unit  # An action is allowed if the clone finds it this likely, relative to the likeliest.


class REMConfig(OfflineQConfig):
    heads: Atoms

    def outputs(self, spec: Spec) -> int:
        return spec.num_actions * self.heads


class KLControlConfig(TargetConfig, CloningConfig):
    hidden_sizes: Annotated[list[Width], Field(min_length=1, max_length=64)]  # Dropout follows the last.
    activation: Literal["relu"]
    layer_norm: Literal[False]
    n_step: Literal[1]
    kl_weight: NonNegative
    dropout: Annotated[Unit, Field(lt=1)]
    masks: Annotated[Count, Field(le=100)]


KINDS: dict[str, type[AlgoConfig]] = {
    "bc": BCConfig,
    "bcq": BCQConfig,
    "rem": REMConfig,
    "kl_control": KLControlConfig,
}
