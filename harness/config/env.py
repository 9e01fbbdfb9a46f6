"""The problem: an environment and every choice that changes it."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from harness.config.schema import Count, Natural, Positive, Schema, Unit
from harness.config.verbatim import Verbatim
from harness.errors import ConfigError

Metric = Literal["episode_return", "reward_rate"]

# The settings that each suite of games requires, and that no other environment takes.
_MINATAR = ("game", "sticky_actions", "full_action_set", "difficulty_ramping")
_ATARI = (*_MINATAR[:3], "frame_skip", "frame_stack", "max_pool", "screen_size", "noop_max", "life_loss_ends_episode")
SUITES = {"MinAtar": _MINATAR, "ALE": _ATARI}


class EnvConfig(Schema):
    name: str
    id: str  # A Gymnasium id, as Name-v0 or module:Name-v0, or one of `SUITES`.
    kwargs: dict[str, Verbatim] = Field(default_factory=dict)
    wrappers: list[Verbatim] | None = None  # Innermost first: module:Class, or {target: module:Class, KEY: VALUE}.
    isolate: bool | None = None  # A process for each instance. None: unless it is known to be safe without.
    metric: Metric = "episode_return"
    time_limit: int | Literal["registered"] | None = "registered"  # In the agent's steps. None: no limit.
    reward_clip: Positive | None = None  # Bounds the reward that the agent sees. Scores stay raw.
    eval_horizon: Count = 10_000  # Ends an episode on an evaluation copy where there is no time limit.
    picklable: bool = False  # The user's word that pickling the environment captures its whole state.

    game: str | None = None
    sticky_actions: Unit | None = None  # The chance, each frame, that the previous action is repeated.
    full_action_set: bool | None = None
    difficulty_ramping: bool | None = None
    frame_skip: Annotated[Count, Field(le=1000)] | None = None
    frame_stack: Annotated[Count, Field(le=64)] | None = None
    max_pool: bool | None = None
    screen_size: Annotated[Count, Field(le=512)] | None = None
    noop_max: Annotated[Natural, Field(le=1000)] | None = None
    life_loss_ends_episode: bool | None = None

    @field_validator("game")
    @classmethod
    def _one_spelling(cls, game: str | None) -> str | None:
        return game and game_key(game)

    @field_validator("wrappers")
    @classmethod
    def _named_classes(cls, wrappers: list[Any] | None) -> list[Any] | None:
        for wrapper in wrappers or []:
            target = wrapper.get("target") if isinstance(wrapper, dict) else wrapper
            if not isinstance(target, str) or ":" not in target:
                raise ValueError("give each wrapper as module:Class, or as {target:module:Class,KEY:VALUE}")
        return wrappers or None

    @field_validator("time_limit", mode="before")
    @classmethod
    def _steps_or_word(cls, limit: Any) -> Any:
        if limit in (None, "registered") or (type(limit) in (int, float) and 1 <= limit <= 1e12 and limit % 1 == 0):
            return limit
        raise ValueError("give a positive number of steps, null for no limit, or registered")

    @model_validator(mode="after")
    def _check(self) -> Self:
        required = SUITES.get(self.id, ())
        for key in dict.fromkeys(_MINATAR + _ATARI):
            value = getattr(self, key)
            if value is None and key in required:
                raise ConfigError(f"env.{key} has no value, and env={self.name} needs one. Give it one.")
            if value is not None and key not in required:
                raise ConfigError(
                    f"env.{key}={value} has no meaning for {self.id}. Remove it, or pass the environment's own "
                    "settings as +env.kwargs.NAME=VALUE."
                )
        if required and self.wrappers:
            raise ConfigError(
                f"env.wrappers={self.wrappers} cannot be used with env={self.name}, which does its own preprocessing. "
                "Use env=gym with the game's Gymnasium id."
            )
        if self.max_pool and self.frame_skip == 1:
            raise ConfigError(
                "env.max_pool=true needs two frames a step, and env.frame_skip=1 gives one. Set env.max_pool=false."
            )
        if "max_episode_steps" in self.kwargs:
            steps = self.kwargs["max_episode_steps"]
            raise ConfigError(f"env.kwargs.max_episode_steps={steps} is not passed on. Set env.time_limit={steps}.")
        return self

    @property
    def title(self) -> str:
        """What tables call this environment."""
        if self.game:
            return f"{self.name}-{self.game}"
        return self.id.rpartition(":")[2] if self.name == "gym" else self.name

    @property
    def wrapper_calls(self) -> list[tuple[str, dict[str, Any]]]:
        """Each wrapper's module:Class, and its keyword arguments."""
        entries = [dict(each) if isinstance(each, dict) else {"target": each} for each in self.wrappers or []]
        return [(entry.pop("target"), entry) for entry in entries]

    def with_kwargs(self, kwargs: dict[str, Any] | None) -> Self:
        return self.parse({**dict(self), "kwargs": {**self.kwargs, **kwargs}}, "env.") if kwargs else self


def game_key(name: str) -> str:
    """The same for SpaceInvaders, space_invaders and space-invaders."""
    return re.sub(r"[\s_-]", "", name.lower())
