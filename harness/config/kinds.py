"""Which schema checks which kind of algorithm."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import model_serializer

from harness.config import custom, offline, replay, rollout
from harness.config.algo import AlgoConfig
from harness.config.schema import suggest
from harness.config.verbatim import encode
from harness.errors import ConfigError

KINDS: dict[str, type[AlgoConfig]] = {
    "packed": AlgoConfig,
    "replay": replay.ReplayConfig,
    "rollout": rollout.RolloutConfig,
    "dqn": replay.DQNConfig,
    "c51": replay.C51Config,
    "qrdqn": replay.QRDQNConfig,
    "soft_q": replay.SoftQConfig,
    "sac_discrete": replay.DiscreteSACConfig,
    "sac": replay.SACConfig,
    "td3": replay.TD3Config,
    "ppo": rollout.PPOConfig,
    "pqn": rollout.PQNConfig,
    **offline.KINDS,
    **custom.KINDS,
}


def parse_algo(values: Mapping[str, Any]) -> AlgoConfig:
    """Check an algorithm's settings. A user's own class may have further ones, which are passed on as they are."""
    kind = str(values.get("kind"))
    if kind not in KINDS:
        raise ConfigError(f"algo.kind={kind} is not a kind of algorithm. {suggest(kind, KINDS)}")
    built_in = str(values.get("target")).startswith("harness.")
    return (KINDS[kind] if built_in else _open_schema(kind)).parse(values, "algo.")


@functools.cache
def _open_schema(kind: str) -> type[AlgoConfig]:
    def reduce(config: AlgoConfig) -> tuple[Any, ...]:
        return parse_algo, (dict(config),)  # The class has no importable name for pickle to find it by.

    def dump(self: AlgoConfig, plain: Callable[[AlgoConfig], dict[str, Any]]) -> dict[str, Any]:
        return plain(self) | {key: encode(value) for key, value in (self.model_extra or {}).items()}

    serializer = model_serializer(mode="wrap", when_used="json")(dump)
    body = {"model_config": {"extra": "allow"}, "__reduce__": reduce, "_dump": serializer, "__module__": __name__}
    return type(KINDS[kind].__name__, (KINDS[kind],), body)
