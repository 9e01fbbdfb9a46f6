"""What every algorithm's settings have in common."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from harness.config.mode import ModeConfig
from harness.config.schema import Count, Schema, Unit
from harness.config.search import SearchConfig
from harness.config.space import Space
from harness.errors import ConfigError
from harness.spec import Spec


class AlgoConfig(Schema):
    """Float settings may differ between the runs of a pack. All others shape the agent, and so split packs."""

    name: str
    kind: str  # Which schema checks these settings.
    target: str  # The class that implements them, as module:Name.
    origin: str  # Where the values came from.
    task_tuned: bool = False  # Were they tuned on the very task they are run on?
    space: Space = Field(default_factory=dict)  # What a search explores unless `search.space` says otherwise.

    actions: ClassVar[Literal["discrete", "continuous", "any"]] = "any"
    shell: ClassVar[str | None] = None  # The agent that holds the target, as module:Name. None: the target is one.
    needs_simulator: ClassVar[str | None] = None  # The simulator-exclusive actions it takes, if any.
    resumable: ClassVar[bool] = True  # If not, an interrupted lifetime starts again.
    packable: ClassVar[bool] = True  # If not, each run needs a pack of its own.
    unit_actions: ClassVar[bool] = False  # Does it act between -1 and 1, whatever the task's bounds?
    read_once: ClassVar[tuple[str, ...]] = ()  # Real-valued settings that only shape a new agent.

    @property
    def built_in(self) -> bool:
        return self.target.startswith("harness.")

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return {key: value for key, value in self if key not in AlgoConfig.model_fields}

    @property
    def shape(self) -> str:
        """Equal for settings that one packed agent can hold side by side."""
        fixed = {key: value for key, value in self.hyperparameters.items() if not isinstance(value, float)}
        return repr((self.kind, self.target, fixed))

    def steps_before_learning(self, num_envs: int) -> int:
        return 0

    def memory_bytes(self, spec: Spec, steps: int, num_envs: int) -> int:
        """An estimate for one agent that learns for `steps`."""
        return 0

    def check(self, spec: Spec, num_envs: int) -> None:
        """Raise `ConfigError` unless these settings can run on the environment."""
        found = "discrete" if spec.discrete else "continuous"
        if self.actions not in ("any", found):
            fitting = "dqn, c51 or ppo" if spec.discrete else "sac, td3 or ppo"
            raise ConfigError(
                f"algo={self.name} needs {self.actions} actions, but this environment's are {found}. "
                f"Choose another env, or an algorithm such as {fitting}."
            )

    def check_use(self, mode: ModeConfig, search: SearchConfig) -> None:
        """Raise `ConfigError` unless the algorithm can be evaluated and tuned in this way."""

    def with_params(self, params: dict[str, Any]) -> Self:
        return self.parse({**dict(self), **params}, "algo.") if params else self


class EpsilonConfig(AlgoConfig):
    """A chance of a random action that falls linearly."""

    epsilon_start: Unit
    epsilon_end: Unit
    epsilon_decay_share: Unit  # Of the agent's planned steps,
    epsilon_decay_steps: Count | None  # unless this is set.
