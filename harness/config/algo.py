"""What every algorithm's settings have in common."""

from typing import Any, ClassVar, Literal, Self

from harness.config.schema import Schema
from harness.config.space import Space


class AlgoConfig(Schema):
    """Float settings may differ between the runs of a pack. All others shape the agent, and so split packs."""

    name: str
    kind: str  # Which schema checks these settings.
    target: str  # The class that implements them, as module:Name.
    origin: str  # Where the values came from.
    task_tuned: bool = False  # Were they tuned on the very task they are run on?
    space: Space = {}  # What a search explores unless `search.space` says otherwise.

    actions: ClassVar[Literal["discrete", "continuous", "any"]] = "any"
    resumable: ClassVar[bool] = True  # If not, an interrupted lifetime starts again.
    packable: ClassVar[bool] = True  # If not, each run needs a pack of its own.

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return {key: value for key, value in self if key not in AlgoConfig.model_fields}

    @property
    def shape(self) -> str:
        """Equal for settings that one packed agent can hold side by side."""
        fixed = {key: value for key, value in self.hyperparameters.items() if not isinstance(value, float)}
        return repr((self.kind, self.target, fixed))

    @property
    def steps_before_learning(self) -> int:
        return 0

    def with_params(self, params: dict[str, Any]) -> Self:
        return self.parse({**dict(self), **params}, "algo.") if params else self
