"""The declaration: is the simulator a proxy for deployment, or the problem itself?"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from harness.config.schema import Count, Natural, Real, Schema
from harness.config.verbatim import Verbatim
from harness.errors import ConfigError, ModeError


class Resets(Schema):
    """Every `every` steps, up to step `until`, the next episode starts in a state drawn uniformly from a box."""

    low: list[Real]
    high: list[Real]
    every: Count
    until: Count | None = None


class ModeConfig(Schema):
    name: Literal["proxy", "solve"]
    num_envs: Annotated[Count, Field(le=16_384)] = 1
    eval_every: Count | None = None  # Learning steps between evaluations.
    eval_steps: Count | None = None  # Proxy: steps of the stream that each evaluation takes.
    eval_episodes: Annotated[Count, Field(le=100_000)] | None = None  # Solve: validation episodes each time.
    eval_seeds: list[Natural] | None = None  # Solve: fixed episode seeds, in place of `eval_episodes`.
    eval_kwargs: dict[str, Verbatim] | None = None  # Solve: `env.kwargs` that hold in evaluation only.
    test_episodes: Annotated[Count, Field(le=100_000)] | None = None  # Solve: fresh episodes for the chosen policy.
    keep: Literal["best", "last"] | None = None  # Solve: which checkpoint of a trial is its policy.
    resets: Resets | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.name == "proxy":
            self._check_proxy()
        elif self.eval_steps is not None:
            raise ConfigError(
                f"mode.eval_steps={self.eval_steps} has no meaning with mode=solve, which evaluates whole "
                "episodes on separate copies. Set mode.eval_episodes."
            )
        elif not (self.eval_seeds or self.eval_episodes) or not self.test_episodes:
            raise ConfigError("mode=solve scores policies on episodes. Set mode.eval_episodes and mode.test_episodes.")
        return self

    def _check_proxy(self) -> None:
        if self.num_envs > 1:
            raise ModeError(
                f"mode.num_envs={self.num_envs} is not allowed with mode=proxy: parallel environments do not exist "
                "in deployment, where an agent has one stream. Set mode.num_envs=1 (add seeds for more data), "
                "or declare mode=solve."
            )
        if self.resets is not None:
            raise ModeError(
                "mode.resets is not allowed with mode=proxy: resetting to a chosen state is something only a "
                "simulator can do. Remove it, or declare mode=solve."
            )
        for key in ("eval_episodes", "eval_seeds", "eval_kwargs", "test_episodes", "keep"):
            if (value := getattr(self, key)) is not None:
                raise ModeError(
                    f"mode.{key}={value} is not allowed with mode=proxy: it needs separate copies of the environment, "
                    "which deployment does not have. Evaluate in the stream with mode.eval_every and "
                    "mode.eval_steps, or declare mode=solve."
                )
        if (self.eval_every is None) != (self.eval_steps is None):
            raise ConfigError(
                f"mode.eval_every={self.eval_every} and mode.eval_steps={self.eval_steps}: evaluation in the stream "
                "needs both. Set both, or neither."
            )
