"""How hyperparameters are chosen."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from harness.config.env import EnvConfig
from harness.config.schema import Count, Real, Schema
from harness.config.space import Space

MAX_TRIALS = 10_000


class SearchConfig(Schema):
    name: Literal["none", "grid", "random", "tpe", "halving", "bandit"]
    space: Space | None = None  # None: the algorithm's own, `algo.space`.
    trials: Annotated[Count, Field(le=MAX_TRIALS)] | None = None  # A grid has as many as it has points.
    trial_steps: Count | None = None  # None: `share` of the lifetime, divided among the trials.
    share: Annotated[Real, Field(gt=0, lt=1)] = 0.4
    final: Literal["fresh", "continue"] = "fresh"
    points: Annotated[Count, Field(ge=2, le=MAX_TRIALS)] = 3  # Grid and bandit: values taken from each range.
    reduction: Annotated[Count, Field(ge=2)] = 2  # Halving: one trial in this many survives a round.
    period_steps: Count | None = None  # Bandit: steps between choices.
    envs: Annotated[list[EnvConfig], Field(min_length=1)] | None = None  # Tune on these, not on `env`.

    @model_validator(mode="before")
    @classmethod
    def _no_search_has_no_settings(cls, values: Any) -> Any:
        """So that `search=none,random search.trials=4,8` has one untuned run, not two that would pay for each other."""
        if isinstance(values, dict) and values.get("name") == "none":
            return {key: value for key, value in values.items() if key == "name" or key not in cls.model_fields}
        return values
