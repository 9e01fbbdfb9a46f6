"""One stream of experience with its books: a whole run in proxy mode, one trial in solve mode."""

import math
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from harness.config.env import EnvConfig
from harness.config.run import RunConfig
from harness.jit import compiling
from harness.scores import trial_score
from harness.spec import Array
from harness.store.record import RECORDED, Segment
from harness.world import World
from harness.world.clock import elsewhere
from harness.world.sources import Sources

BINS = 200


class Life:
    """Its `steps` keep counting after its environment has failed, so that it stays in step with its pack."""

    def __init__(self, config: RunConfig, env: EnvConfig, planned_steps: int, trial: int = 0) -> None:
        self.world = World(env, config.mode, config.seed, trial)
        self.planned_steps = planned_steps
        # The settings of the user's own agent that a bandit will change.
        self.adapted = [*config.schedule.space] if config.schedule.bandit_period and not config.algo.built_in else []
        self.sources = Sources()  # Of its evaluation copies.
        self.update_path: str | None = None
        self.on_gpu = config.device != "cpu"
        self.segments: list[Segment] = []
        self.steps = self.updates = 0
        self.cpu_seconds = self.gpu_seconds = 0.0
        self._bins: list[dict[str, float]] = []

    @property
    def segment(self) -> Segment:
        return self.segments[-1]

    def begin(self, purpose: Any, params: dict[str, Any], trial: int | None) -> None:
        self.segments.append(Segment(purpose, self.steps, 0, params, trial))

    def move_on(self, steps: int) -> None:
        self.steps += steps
        self.segment.steps += steps

    def end(self) -> None:
        """Close the current segment, and score it by its own steps."""
        segment, world = self.segment, self.world
        if segment.status == "running":
            segment.status = "done"
        if not world.error:
            segment.score = trial_score(
                world.episodes(segment.start),
                segment.start,
                self.steps,
                segment.reward,
                world.env.metric,
                world.mode.num_envs,
            )

    def steps_to_bin_end(self) -> int:
        envs = self.world.mode.num_envs
        now, total = self.steps // envs, self.planned_steps // envs
        return (math.ceil((now + 1) * BINS / total) * total // BINS - now) * envs

    def close_bin(self, metrics: dict[str, float]) -> None:
        if self.world.error:
            return
        reward = self.world.ledger.take_tally()
        self.segment.reward += reward
        books = {"end_step": self.steps, "reward": reward, "cpu_seconds": self.cpu_seconds, "updates": self.updates}
        self._bins.append(renamed(metrics, books) | books)

    def bins(self) -> dict[str, Array]:
        names = dict.fromkeys(
            ["end_step", "reward", "cpu_seconds", "updates", *(key for row in self._bins for key in row)]
        )
        kinds = {"end_step": np.int64, "updates": np.int64}
        return {name: np.array([row.get(name, np.nan) for row in self._bins], kinds.get(name, float)) for name in names}


def update_path(paths: Iterable[str | None]) -> str | None:
    """Of several agents together: a reason to run as written, if any has one."""
    return max(filter(None, paths), key=lambda path: path != RECORDED, default=None)


def renamed(metrics: dict[str, Any], taken: Container[str]) -> dict[str, Any]:
    """A learner's metrics, where one that has the name of a column of ours is kept as `learner_NAME`."""
    return {f"learner_{name}" if name in taken else str(name): value for name, value in metrics.items()}


@contextmanager
def metered(lives: Sequence[Life]) -> Iterator[None]:
    """Share the compute that the block uses among `lives`. Compiling is left out: it falls on whoever comes first."""

    def clocks() -> tuple[float, float]:
        return time.process_time() + elsewhere.seconds - compiling.seconds, time.perf_counter() - compiling.seconds

    before = clocks()
    yield
    cpu, wall = (max(now - then, 0.0) for now, then in zip(clocks(), before, strict=True))
    for life in lives:
        life.cpu_seconds += cpu / len(lives)
        life.gpu_seconds += wall / len(lives) if life.on_gpu else 0.0
