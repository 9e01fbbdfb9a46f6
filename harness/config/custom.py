"""Settings of agents that hold their own state: the user's, and the built-in ones that have no network."""

from typing import ClassVar

from harness.config.algo import AlgoConfig
from harness.config.mode import ModeConfig
from harness.config.planners import GoExploreConfig, MCTSConfig, PlannerConfig
from harness.config.search import SearchConfig
from harness.config.tabular import SarsaConfig
from harness.errors import ConfigError
from harness.imports import locate
from harness.spec import Spec


class GuestConfig(AlgoConfig):
    """A class that knows nothing of packs, and is held once for each run."""

    methods: ClassVar[tuple[str, ...]]  # Those that it must have.

    global_rngs: bool  # Does it draw from the global generators of Python, NumPy or torch?

    def check(self, spec: Spec, num_envs: int) -> None:
        super().check(spec, num_envs)
        if num_envs > 1:
            raise ConfigError(
                f"mode.num_envs={num_envs} does not fit algo={self.name}, since an agent of kind {self.kind} follows "
                "one environment. Set mode.num_envs=1."
            )
        for method in self.methods:
            if not self._has(method):
                raise ConfigError(
                    f"algo.target={self.target} has no method {method}(). An agent of kind {self.kind} needs "
                    f"{' and '.join(f'{name}()' for name in self.methods)}."
                )

    def check_use(self, mode: ModeConfig, search: SearchConfig) -> None:
        if (mode.name != "solve" and not mode.eval_every) or self._has("policy"):
            return
        reason = "mode=solve" if mode.name == "solve" else f"mode.eval_every={mode.eval_every}"
        if not self._has("greedy"):
            raise ConfigError(
                f"{reason} evaluates a frozen policy, but algo.target={self.target} has none. "
                "Give it a method greedy(obs) or policy(), or run in proxy mode without evaluation."
            )
        if mode.name == "solve" and not self.resumable:
            raise ConfigError(
                f"mode=solve saves the best policy, but algo.target={self.target} cannot be pickled whole. "
                "Give it a method policy() that returns a picklable function from an observation to an action."
            )

    def _has(self, method: str) -> bool:
        return callable(getattr(locate("algo.target", self.target), method, None))


class SingleConfig(GuestConfig):
    shell = "harness.agents.single:SingleAgents"
    methods = ("act", "observe")

    picklable: bool

    @property
    def resumable(self) -> bool:  # type: ignore[override]
        return self.picklable

    @property
    def packable(self) -> bool:  # type: ignore[override]
        return self.picklable and not self.global_rngs


class TrainerConfig(GuestConfig):
    shell = "harness.agents.trainer:hold_trainer"
    methods = ("train",)
    unit_actions = True
    resumable = False
    packable = False

    def check_use(self, mode: ModeConfig, search: SearchConfig) -> None:
        super().check_use(mode, search)
        if search.name == "bandit":
            raise ConfigError(
                f"search=bandit changes the settings of a living agent, but algo={self.name} is a trainer, which "
                "reads them once. Use a search with trials, such as search=random or search=halving."
            )


KINDS: dict[str, type[AlgoConfig]] = {
    "single": SingleConfig,
    "trainer": TrainerConfig,
    "sarsa_lambda": SarsaConfig,
    "planner": PlannerConfig,
    "go_explore": GoExploreConfig,
    "mcts": MCTSConfig,
}
