"""Where an offline run's data set comes from."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, SerializeAsAny

from harness.config.algo import AlgoConfig
from harness.config.kinds import parse_algo
from harness.config.schema import Count, Natural, Schema, Unit, suggest
from harness.errors import ConfigError


class DataConfig(Schema):
    name: str
    compare_online: bool = False  # Declares that results may be ranked with those of online runs.


class CollectConfig(DataConfig):
    """The protocol of Fujimoto et al. (2019): train a behaviour policy, freeze it, and record it with noise."""

    name: Literal["collect"]
    behaviour: SerializeAsAny[AlgoConfig]
    behaviour_steps: Natural
    size: Count  # Transitions.
    noisy_share: Unit  # Of the episodes.
    noisy_epsilon: Unit  # The chance of a random action in those,
    quiet_epsilon: Unit  # and in the others.
    greedy_episodes: Annotated[Natural, Field(le=100_000)]  # Measure the behaviour policy without noise.


class MinariConfig(DataConfig):
    name: Literal["minari"]
    id: Annotated[str, Field(min_length=1)]  # In Minari's local store, or a folder.
    # Found when planning, so that a data set that has changed gives other runs.
    size: Count | None = None
    digest: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")] | None = None


def parse_data(values: Mapping[str, Any] | None) -> DataConfig | None:
    """None for an online run."""
    values = values or {"name": "none"}
    name = values.get("name")
    if name == "minari":
        return MinariConfig.parse(values, "data.")
    if name == "collect":
        return CollectConfig.parse({**values, "behaviour": _behaviour(values.get("behaviour"))}, "data.")
    if name != "none":
        raise ConfigError(f"data={name} is not an option. {suggest(str(name), ['none', 'collect', 'minari'])}")
    for key, value in values.items():
        if key != "name":
            raise ConfigError(f"data.{key}={value} has no meaning with data=none. Add data=collect or data=minari.")
    return None


def _behaviour(values: Any) -> AlgoConfig:
    if not isinstance(values, Mapping):
        raise ConfigError(f"data.behaviour={values} is not allowed. Change its settings, as in data.behaviour.lr=1e-4.")
    try:
        return parse_algo(values)
    except ConfigError as error:
        raise ConfigError(str(error).replace("algo.", "data.behaviour.")) from None
