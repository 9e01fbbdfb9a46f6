"""The settings of each kind of algorithm."""

from collections.abc import Mapping
from typing import Any

from harness.config.algo import AlgoConfig


def parse_algo(values: Mapping[str, Any]) -> AlgoConfig:
    return AlgoConfig.parse(values, "algo.")
