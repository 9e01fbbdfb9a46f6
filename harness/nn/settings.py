"""An algorithm's settings as its agent sees them, and noticing which of them it reads."""

from types import SimpleNamespace
from typing import Any


class Settings(SimpleNamespace):
    """Hyperparameters, by name."""


class WatchedSettings(Settings):
    """Strikes each setting that is read from a set, which several of these may share."""

    __slots__ = ("_unread",)

    def __init__(self, unread: set[str], /, **settings: Any) -> None:
        super().__init__(**settings)
        self._unread = unread

    def __getattribute__(self, name: str) -> Any:
        object.__getattribute__(self, "_unread").discard(name)
        return object.__getattribute__(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return WatchedSettings, (self._unread,), vars(self)
