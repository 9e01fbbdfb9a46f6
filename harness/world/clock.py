"""The CPU time of environments that live in other processes, which a run's compute must include."""

from typing import Any
from weakref import WeakSet


class Clock:
    def __init__(self) -> None:
        self.running: WeakSet[Any] = WeakSet()  # Each has `cpu_seconds`.
        self._retired = 0.0

    def retire(self, simulator: Any) -> None:
        if simulator in self.running:
            self.running.remove(simulator)
            self._retired += simulator.cpu_seconds

    @property
    def seconds(self) -> float:
        return self._retired + sum(simulator.cpu_seconds for simulator in self.running)


elsewhere = Clock()
