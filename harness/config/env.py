"""The problem: an environment and every choice that changes it."""

from typing import Any, Literal

from harness.config.schema import Schema

Metric = Literal["episode_return", "reward_rate"]


class EnvConfig(Schema):
    name: str
    id: str
    kwargs: dict[str, Any] = {}
    metric: Metric = "episode_return"

    @property
    def title(self) -> str:
        """What tables call this environment."""
        return self.id.rpartition(":")[2] if self.name == "gym" else self.name
