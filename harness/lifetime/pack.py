"""Runs that advance together in one process, and what the two modes' packs share."""

import functools
import platform
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from importlib import metadata
from typing import Any, Generic, TypeVar

from llvmlite import binding

from harness.agents import Agent
from harness.agents.agent import make_agent
from harness.config.algo import AlgoConfig
from harness.config.run import RunConfig
from harness.config.schedule import read_once_error
from harness.lifetime.life import Life, update_path
from harness.lifetime.rows import Row, gather
from harness.nn import Context
from harness.nn.process import training
from harness.nn.rng import RunRng
from harness.seeds import generator
from harness.store.record import Attachments, Record
from harness.world import describe
from harness.world.sources import Recorded, Sources

SLICE_SECONDS = 0.25
AnyLife = TypeVar("AnyLife", bound=Life)


class Pack(ABC):
    """Between calls of `advance` it can be pickled, and where those calls happen to end changes no result."""

    def __init__(self, configs: Sequence[RunConfig]) -> None:
        self.configs = list(configs)
        self.schedule = configs[0].schedule
        self.finished = False

    def advance(self, seconds: float = SLICE_SECONDS) -> None:
        deadline = time.perf_counter() + seconds
        with training():
            while not self.finished:
                self._work(deadline)
                if time.perf_counter() > deadline:
                    return

    @property
    def progress(self) -> float:
        steps = sum(life.steps for run in range(len(self.configs)) for life in self._lives(run))
        return 1.0 if self.finished else steps / (len(self.configs) * self.schedule.total_steps)

    @property
    def update_paths(self) -> set[str]:
        return {life.update_path for run in range(len(self.configs)) for life in self._lives(run) if life.update_path}

    def sources(self, run: int) -> Recorded:
        return reduce(Sources.__or__, (life.sources | life.world.sources() for life in self._lives(run))).recorded()

    def close(self) -> None:
        for run in range(len(self.configs)):
            for life in self._lives(run):
                life.world.close()

    @abstractmethod
    def record(self, run: int) -> Record: ...

    @abstractmethod
    def attachments(self, run: int) -> Attachments: ...

    @abstractmethod
    def _work(self, deadline: float) -> None:
        """Do the next thing, and return soon after `deadline` at the latest."""

    @abstractmethod
    def _lives(self, run: int) -> list[Life]:
        """Every stream that the run has opened."""

    def _summary(self, run: int) -> dict[str, Any]:
        """The fields of a record that mean the same in both modes."""
        lives = self._lives(run)
        error = next((life.world.error for life in lives if life.world.error), None)
        return {
            "status": "failed" if error else "done" if self.finished else "running",
            "error": error,
            "updates": sum(life.updates for life in lives),
            "cpu_seconds": sum(life.cpu_seconds for life in lives),
            "gpu_seconds": sum(life.gpu_seconds for life in lives),
            "environment": describe(self.configs[run].env),
            "sources": self.sources(run),
            "update_path": update_path(life.update_path for life in lives),
            "software": _software(),
        }

    def _finish(self) -> None:
        self.finished = True
        self.close()


@dataclass
class Seat(Generic[AnyLife]):
    """A place for one agent in one stream. The agent is new, unless one is `parked` for it."""

    run: int
    life: AnyLife
    algo: AlgoConfig
    role: tuple[Any, ...]  # Names a new agent's random streams within its run.
    planned_steps: int
    parked: Row[Agent] | None = None


def cohorts(seats: Sequence[Seat[AnyLife]], limit: int) -> list[list[Seat[AnyLife]]]:
    """Groups of at most `limit` seats that one packed agent can fill."""
    groups = defaultdict(list)
    for seat in seats:
        age = seat.parked and seat.parked.packed.context.steps
        groups[seat.algo.shape, seat.planned_steps, age].append(seat)
    limit = limit if seats[0].algo.packable else 1
    return [group[start : start + limit] for group in groups.values() for start in range(0, len(group), limit)]


def seat_agent(seats: Sequence[Seat], device: str, make: Callable[[AlgoConfig, Context], Agent] = make_agent) -> Agent:
    algos, world = [seat.algo for seat in seats], seats[0].life.world
    if parked := [seat.parked for seat in seats if seat.parked]:
        agent = gather(parked)
        agent.context.configure(algos)
        if agent.context.unread and agent.context.progress >= 0.5:
            raise read_once_error(min(agent.context.unread), algos[0].name)
        for seat in seats:
            seat.parked = None  # Or the agents that it was gathered from would stay in memory.
        return agent
    rng = RunRng([generator(seat.life.world.seed, "agent", *seat.role) for seat in seats])
    adapted = set(seats[0].life.adapted)
    context = Context(algos, world.spec, rng, seats[0].planned_steps, world.mode.num_envs, device, adapted)
    agent = make(algos[0], context)
    context.unread ^= adapted  # Those that it read as it was made. It has half its life to read them again.
    if context.unread:
        context.unread -= agent.live_settings()
    return agent


@functools.cache
def _software() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in ("torch", "numpy", "scipy", "numba", "gymnasium")}
    return {"python": platform.python_version(), **versions, "processor": binding.get_host_cpu_name()}
