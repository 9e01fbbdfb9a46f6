"""One run: everything that decides its result."""

import hashlib
import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, SerializeAsAny, model_validator

from harness.config.algo import AlgoConfig
from harness.config.env import EnvConfig
from harness.config.kinds import parse_algo
from harness.config.mode import ModeConfig
from harness.config.schedule import Schedule
from harness.config.schema import Count, Natural, Schema
from harness.config.search import SearchConfig
from harness.errors import ModeError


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

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.algo.needs_simulator and self.mode.name == "proxy":
            raise ModeError(
                f"algo={self.algo.name} is not allowed with mode=proxy: it needs {self.algo.needs_simulator}, "
                "which only a simulator can offer. Declare mode=solve, or choose another algorithm."
            )
        self.schedule.check()
        return self

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.algo, self.env, self.budget.steps, self.mode, self.search)

    @property
    def search_steps(self) -> int:
        return self.schedule.search_steps

    @property
    def planned_steps(self) -> int:
        return self.schedule.total_steps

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
