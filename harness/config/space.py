"""Search spaces: for each hyperparameter, one range."""

import math
from typing import Any, Self

from pydantic import Field, model_validator

from harness.config.schema import Real, Schema
from harness.config.verbatim import Verbatim


class Range(Schema):
    """One of `{log: [low, high]}`, `{linear: [low, high]}`, `{integer: [low, high]}`, or a list of choices."""

    log: tuple[Real, Real] | None = None
    linear: tuple[Real, Real] | None = None
    integer: tuple[int, int] | None = None
    choice: list[Verbatim] | None = Field(None, min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _list_is_choice(cls, value: Any) -> Any:
        if not isinstance(value, list | dict | cls):
            raise ValueError("give a list of choices such as [1,2], or a range such as {log:[1e-4,1e-2]}")
        return {"choice": value} if isinstance(value, list) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(kind is not None for kind in (self.log, self.linear, self.integer, self.choice)) != 1:
            raise ValueError("give exactly one of log, linear, integer and choice")
        if self.choice is None and self.extremes[0] >= self.extremes[1]:
            raise ValueError("write the range as [low, high], with low below high")
        if self.log and self.log[0] <= 0:
            raise ValueError("a log range must lie above 0")
        return self

    @property
    def extremes(self) -> list[Any]:
        """Both ends of the range, or every choice."""
        return list(self.log or self.linear or self.integer or self.choice or ())

    def at(self, fraction: float) -> Any:
        """The value `fraction` of the way along, so that a uniform fraction gives a uniform draw."""
        if self.choice:
            return self.choice[min(int(fraction * len(self.choice)), len(self.choice) - 1)]
        low, high = self.extremes
        if self.integer:
            return min(low + int(fraction * (high - low + 1)), high)
        value = low * math.exp(fraction * math.log(high / low)) if self.log else low + fraction * (high - low)
        return min(max(float(f"{value:.6g}"), low), high)

    def grid(self, points: int) -> list[Any]:
        """Every choice, or up to `points` evenly spaced values, both ends included."""
        return self.choice or list(dict.fromkeys(self.at(index / (points - 1)) for index in range(points)))


Space = dict[str, Range]
