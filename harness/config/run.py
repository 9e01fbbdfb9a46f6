"""One run: everything that decides its result."""

import hashlib
import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, SerializeAsAny, model_validator

from harness.config.algo import AlgoConfig
from harness.config.data import DataConfig, parse_data
from harness.config.env import EnvConfig
from harness.config.kinds import parse_algo
from harness.config.mode import ModeConfig
from harness.config.offline import ONLINE_SETTINGS, OfflineConfig
from harness.config.replay import ReplayConfig
from harness.config.schedule import Schedule
from harness.config.schema import Count, Natural, Schema
from harness.config.search import SearchConfig
from harness.config.secrets import Secret
from harness.errors import ConfigError, ModeError


class BudgetConfig(Schema):
    """A size that a run has no use for is None, so that it is no part of the run's identity."""

    steps: Count | None  # Proxy: the lifetime, search included. Solve: each trial, summed over its environments.
    updates: Count | None = None  # Offline: each candidate's training.


class RunConfig(Schema):
    algo: SerializeAsAny[AlgoConfig]
    env: EnvConfig
    budget: BudgetConfig
    mode: ModeConfig
    search: SearchConfig
    data: SerializeAsAny[DataConfig] | None = None  # None: the run learns online.
    seed: Natural
    label: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    device: Annotated[str, Field(pattern=r"^(cpu|cuda(:\d+)?)$")] = "cpu"
    secrets: tuple[Secret, ...] = Field((), exclude=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.algo.needs_simulator and self.mode.name == "proxy":
            raise ModeError(
                f"algo={self.algo.name} is not allowed with mode=proxy: it needs {self.algo.needs_simulator}, "
                "which only a simulator can offer. Declare mode=solve, or choose another algorithm."
            )
        if self.data:
            self._check_offline()
        elif isinstance(self.algo, OfflineConfig):
            raise ConfigError(
                f"algo={self.algo.name} learns from a fixed data set, and data=none gives it none. "
                "Add data=collect, or data=minari data.id=NAME."
            )
        if not self.counts_updates and self.budget.steps is None:
            raise ConfigError("budget.steps has no value. Give it one.")
        self.schedule.check()
        return self

    def _check_offline(self) -> None:
        algo, mode, search = self.algo, self.mode, self.search
        if not isinstance(algo, ReplayConfig | OfflineConfig):
            raise ConfigError(
                f"algo={algo.name} cannot learn from a fixed data set. Set data=none, or choose an algorithm that "
                "learns from minibatches of transitions, such as bcq, rem, dqn or qrdqn."
            )
        if self.budget.updates is None:
            raise ConfigError("budget.updates has no value, and it is the length of offline training. Give it one.")
        refused = {
            f"mode.num_envs={mode.num_envs}": (mode.num_envs > 1, "its training has no environment"),
            "mode.resets": (mode.resets, "its training has no environment"),
            "search=bandit": (search.name == "bandit", "it does not learn while it acts"),
            "search.envs": (search.envs, "its data set belongs to one environment"),
            "algo.prioritized=true": (getattr(algo, "prioritized", False), "its minibatches are drawn uniformly"),
        }
        for key in self.schedule.space.keys() & {*ONLINE_SETTINGS, "prioritized"}:
            refused[f"search.space.{key}"] = (True, "it gathers no data of its own")
        for setting, (present, reason) in refused.items():
            if present:
                raise ConfigError(f"{setting} has no meaning in an offline run: {reason}. Change it, or set data=none.")

    @property
    def counts_updates(self) -> bool:
        """An offline run in solve mode has no stream, so its schedule counts updates in place of steps."""
        return self.data is not None and self.mode.name == "solve"

    @cached_property
    def schedule(self) -> Schedule:
        length = self.budget.updates if self.counts_updates else self.budget.steps
        return Schedule(self.algo, self.env, length or 0, self.mode, self.search)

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

    def identity(self, *groups: str) -> str:
        """A digest of all that decides the result, or of these groups of it.

        It leaves out prose, and any key that has its schema's default, so that adding such a key changes no identity.
        """
        settings = self.model_dump(mode="json", include=set(groups) or None, exclude_defaults=True)
        for algo in (settings.get("algo", {}), settings.get("data", {}).get("behaviour", {})):
            algo.pop("origin", None)
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:10]

    @cached_property
    def run_id(self) -> str:
        """A readable folder name that changes whenever its identity does."""
        words = re.sub(r"[^a-z0-9_]+", "-", f"{self.algo.name}-{self.env.title}".lower())[:32].strip("-")
        return f"{words}-s{self.seed}-{self.identity()}"

    def stored(self) -> dict[str, Any]:
        """The settings as JSON, less the secrets' values. `harness.config.verbatim.decode` reads them."""
        settings = self.model_dump(mode="json")
        for secret in self.secrets:
            secret.mask(settings)
        return settings

    @property
    def pack_key(self) -> str:
        """Equal for runs that can advance together: they differ only in seed, label and float hyperparameters."""
        groups = self.env, self.budget, self.mode, self.search, self.data
        return repr((self.algo.shape, self.algo.space, *groups, self.device))


def parse_run(values: Mapping[str, Any]) -> RunConfig:
    """Check one run's plain settings, as composed from `conf/`."""
    groups: dict[str, type[Schema]] = {
        "env": EnvConfig,
        "budget": BudgetConfig,
        "mode": ModeConfig,
        "search": SearchConfig,
    }
    parsed: dict[str, Any] = {key: schema.parse(values[key], f"{key}.") for key, schema in groups.items()}
    data = parse_data(values.get("data"))
    if data is None or parsed["mode"].name == "solve":
        parsed["budget"] = parsed["budget"].model_copy(update={"steps" if data else "updates": None})
    elif parsed["search"].name != "none":  # What is deployed is the policy that was chosen, not another like it.
        parsed["search"] = parsed["search"].model_copy(update={"final": "continue"})
    algo = parse_algo(values["algo"])
    secrets = (_as_stored(secret, algo, parsed["search"]) for secret in values.get("secrets", ()))
    return RunConfig.parse({**values, **parsed, "data": data, "algo": algo, "secrets": [*filter(None, secrets)]})


def _as_stored(secret: Secret, algo: AlgoConfig, search: SearchConfig) -> Secret | None:
    """`secret` at its place in the stored settings. None for the harness's own settings, which a report must state."""
    own = algo.model_extra or {}
    match secret.path:
        case ("search", *_) if search.name == "none":
            return None
        case ("env", "kwargs" | "wrappers") | ("mode", "eval_kwargs") | ("env", "wrappers", _):
            raise ConfigError(
                f"{'.'.join(map(str, secret.path))}={secret.expression} is not allowed: only single values can be "
                "kept out of reports. Give each one its own ${oc.env:NAME}."
            )
        case ("env", "wrappers", _, "target") | ("search", "envs", _, "wrappers", _, "target"):
            return None
        case ("env", "kwargs" | "wrappers", *_) | ("mode", "eval_kwargs", *_) | ("data", "id") | ("algo", "origin"):
            return secret
        case ("search", "envs", _, "kwargs", _, *_) | ("search", "envs", _, "wrappers", _, _, *_):
            return secret
        case ("algo", key, *_) if key in own:
            return secret
        case (group, "space", key, "choice", int(index), *rest) | (group, "space", key, int(index), *rest):
            path = (group, "space", key, "choice", index, *rest)
            return secret._replace(path=path) if key.removeprefix("algo.") in own else None
    return None
