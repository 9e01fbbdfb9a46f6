"""The base of every schema, the ranges they share, and the wording of their errors."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from harness.errors import ConfigError


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("input should be a number")
    return value


Real = Annotated[float, BeforeValidator(_not_a_flag)]
Positive = Annotated[Real, Field(gt=0)]
NonNegative = Annotated[Real, Field(ge=0)]
Unit = Annotated[Real, Field(ge=0, le=1)]
Natural = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0, le=10**12)]
Count = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=1, le=10**12)]


class Schema(BaseModel):
    """An immutable group of settings. Rules that span fields raise `ConfigError` from a validator."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, coerce_numbers_to_str=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Check `values`. Errors spell keys as the user types them, after `prefix` (such as "algo.")."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = {cls._explain(problem, prefix): None for problem in error.errors()}
            raise ConfigError("\n".join(problems)) from None

    @classmethod
    def _explain(cls, problem: Mapping[str, Any], prefix: str) -> str:
        key = prefix + ".".join(map(str, problem["loc"]))
        if problem["type"] == "missing":
            return f"{key} has no value. Give it one."
        if problem["type"] == "extra_forbidden":
            return f"{key}={problem['input']} is not a setting. {suggest(str(problem['loc'][-1]), cls.model_fields)}"
        rule = problem["msg"].removeprefix("Value error, ")
        return f"{key}={problem['input']} is not allowed: {rule[0].lower()}{rule[1:]}."


def suggest(word: str, options: Any) -> str:
    """A sentence that offers the nearest of `options` to a mistyped word, or else all of them."""
    names = sorted(options)
    near = difflib.get_close_matches(word.lower(), names, n=1)
    return f"Did you mean {near[0]}?" if near else f"Choose from: {', '.join(names)}."
