"""Offline runs, as the two modes' packs with another kind of stint. Searches and scores are those of online runs.

Proxy: a candidate is trained when it is first seated, and then acts frozen, in a charged trial or the final segment.
Solve: a trial's clock counts updates, its stream is never stepped, and it is judged on separate copies.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.agents.offline_agent import OfflineAgent
from harness.config.algo import AlgoConfig
from harness.config.data import CollectConfig
from harness.config.run import RunConfig
from harness.imports import locate
from harness.lifetime.candidate import Candidate
from harness.lifetime.life import Life, metered, update_path
from harness.lifetime.pack import Seat, seat_agent
from harness.lifetime.proxy import ProxyPack, Stage
from harness.lifetime.solve import SolvePack
from harness.lifetime.stint import Stint
from harness.nn import Context
from harness.offline.supply import Supply
from harness.offline.training import Log, Training, value_bound
from harness.spec import Spec
from harness.store.record import Record
from harness.world import describe
from harness.world.sources import merge


class School:
    """What an offline pack has in either mode: its data sets, and the logs of the candidates trained on them."""

    def __init__(self, configs: Sequence[RunConfig], spec: Spec, study: Path | None) -> None:
        self.config = configs[0]
        self.supply = Supply(configs, spec, study)
        self._logs: list[dict[int | None, Log]] = [{} for _ in configs]

    def enrol(self, seats: Sequence[Seat]) -> Training:
        """The agent for `seats`, trained as far as it had got."""
        datasets, logs = [self.supply.datasets[seat.run] for seat in seats], []
        env = self.config.env
        for seat, dataset in zip(seats, datasets, strict=True):
            seat.planned_steps = self.config.budget.updates or 0
            seat.life.world.error = seat.life.world.error or dataset.provenance.error
            seen = min(dataset.provenance.largest_reward, env.reward_clip or math.inf)
            bound = value_bound(seat.algo, max(seen, describe(env)["reward_bound"] or 0))
            trial = seat.life.segment.trial
            logs.append(self._logs[seat.run].setdefault(trial, Log(trial, bound)))
        agent = seat_agent(seats, self.config.device, _make_agent)
        assert isinstance(agent, OfflineAgent)
        return Training(agent, datasets, logs, env.reward_clip)

    def books(self, run: int, record: Record) -> dict[str, Any]:
        """The fields of a record that only offline runs have."""
        data = asdict(self.supply.datasets[run].provenance) if self.supply.ready else None
        return {
            "sources": merge(record.sources, data.pop("sources") if data else {}),
            "data": data,
            "training": [asdict(log) for log in self._logs[run].values() if log.curves],
        }

    def progress(self, done: float, planned: float) -> float:
        """From the steps and updates of a run that has its data."""
        data, making = self.config.data, 0
        if isinstance(data, CollectConfig) and not self.supply.found_ready:
            making = data.behaviour_steps + data.size
        return min((self.supply.progress * making + done) / (making + planned), 1.0)


def _make_agent(config: AlgoConfig, context: Context) -> OfflineAgent:
    return OfflineAgent(context, locate("algo.target", config.target))


def _train(training: Training, lives: Sequence[Life], deadline: float, most: int) -> int:
    with metered(lives):
        made = training.advance(deadline, most)
    for life in lives:
        life.updates += made
        life.update_path = update_path([life.update_path, training.agent.update_path])
    return made


class Deployment(Stint):
    """Its agent finishes training before it takes a step."""

    def __init__(self, training: Training, lives: Sequence[Life], steps: int) -> None:
        super().__init__(training.agent, lives, steps, learns=False)
        self.training = training

    def play(self, deadline: float, most: float = math.inf) -> None:
        if self.training.updates_left:
            _train(self.training, self.lives, deadline, self.training.updates_left)
        else:
            super().play(deadline, most)


class Lesson(Stint):
    """Its steps are updates."""

    def __init__(self, training: Training, lives: Sequence[Life], updates: int) -> None:
        super().__init__(training.agent, lives, updates)
        self.training = training

    def play(self, deadline: float, most: float = math.inf) -> None:
        made = _train(self.training, self.lives, deadline, int(min(most, self.steps_left)))
        self.steps_left -= made
        for life in self.lives:
            life.move_on(made)
        for row in np.flatnonzero(self.agent.context.diverged):
            if (segment := self.lives[row].segment).status == "running":
                segment.status, segment.diverged_at = "diverged", 0


class OfflineProxyPack(ProxyPack):
    def __init__(self, configs: Sequence[RunConfig], study: Path | None) -> None:
        super().__init__(configs)
        self._school = School(configs, self._lives(0)[0].world.spec, study)

    @property
    def progress(self) -> float:
        lives = [self._lives(run)[0] for run in range(len(self.configs))]
        updates = (self.configs[0].budget.updates or 0) * max(self.schedule.trials, 1)
        done = sum(life.steps + min(life.updates, updates) for life in lives) / len(lives)
        return 1.0 if self.finished else self._school.progress(done, self.schedule.total_steps + updates)

    def record(self, run: int) -> Record:
        record = super().record(run)
        return replace(record, **self._school.books(run, record))

    def _work(self, deadline: float) -> None:
        (super()._work if self._school.supply.ready else self._school.supply.advance)(deadline)

    def _begin_stint(self, seats: list[Seat], stage: Stage) -> Stint:
        return Deployment(self._school.enrol(seats), [seat.life for seat in seats], stage.steps)


class OfflineSolvePack(SolvePack):
    def __init__(self, configs: Sequence[RunConfig], study: Path | None) -> None:
        super().__init__(configs)
        self._school = School(configs, self._lives(0)[0].world.spec, study)

    @property
    def progress(self) -> float:
        updates = self.schedule.total_steps
        return 1.0 if self.finished else self._school.progress(super().progress * updates, updates)

    def record(self, run: int) -> Record:
        record = super().record(run)
        return replace(record, **self._school.books(run, record))

    def _work(self, deadline: float) -> None:
        (super()._work if self._school.supply.ready else self._school.supply.advance)(deadline)

    def _begin_stint(self, seats: list[Seat[Candidate]]) -> Stint:
        for candidate in (seat.life for seat in seats):
            purpose, trial = ("trial", candidate.trial.number) if candidate.searched else ("final", None)
            candidate.begin(purpose, candidate.params, trial)
        return Lesson(self._school.enrol(seats), [seat.life for seat in seats], self._goal - seats[0].life.steps)
