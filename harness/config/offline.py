"""Settings of the algorithms that learn from a fixed data set."""

from harness.config.algo import AlgoConfig

KINDS: dict[str, type[AlgoConfig]] = {}
