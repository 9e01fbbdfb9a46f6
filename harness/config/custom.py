"""Settings of agents that hold their own state."""

from harness.config.algo import AlgoConfig

KINDS: dict[str, type[AlgoConfig]] = {}
