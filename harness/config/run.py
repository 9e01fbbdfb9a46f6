"""One run: everything that decides its result."""

import hashlib
import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field, SerializeAsAny

from harness.config.algo import AlgoConfig
from harness.config.env import EnvConfig
from harness.config.kinds import parse_algo
from harness.config.mode import ModeConfig
from harness.config.schema import Count, Natural, Schema
from harness.config.search import SearchConfig


class BudgetConfig(Schema):
    steps: Count  # Proxy: the lifetime, search included. Solve: each trial, summed over its environments.


class RunConfig(Schema):
    algo: SerializeAsAny[AlgoConfig]
    env: EnvConfig
    budget: BudgetConfig
    mode: ModeConfig
    search: SearchConfig
    seed: Natural
    label: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")] = "cpu"

    @property
    def algo_title(self) -> str:
        """What tables call this agent: its label if it has one, marked when it has several environments."""
        title = self.label or self.algo.name
        return f"{title}-{self.mode.num_envs}env" if self.mode.num_envs > 1 else title

    @cached_property
    def run_id(self) -> str:
        """A readable folder name that changes whenever any setting does."""
        digest = hashlib.sha256(json.dumps(self.model_dump(mode="json"), sort_keys=True).encode()).hexdigest()
        words = re.sub(r"[^a-z0-9_]+", "-", f"{self.algo.name}-{self.env.title}".lower())[:32].strip("-")
        return f"{words}-s{self.seed}-{digest[:10]}"

    @property
    def pack_key(self) -> str:
        """Equal for runs that can advance together: they differ only in seed, label and float hyperparameters."""
        return repr((self.algo.shape, self.algo.space, self.env, self.budget, self.mode, self.search, self.device))


def parse_run(values: Mapping[str, Any]) -> RunConfig:
    """Check one run's plain settings, as composed from `conf/`."""
    groups: dict[str, type[Schema]] = {
        "env": EnvConfig,
        "budget": BudgetConfig,
        "mode": ModeConfig,
        "search": SearchConfig,
    }
    parsed = {key: schema.parse(values[key], f"{key}.") for key, schema in groups.items()}
    return RunConfig.parse({**values, **parsed, "algo": parse_algo(values["algo"])})
