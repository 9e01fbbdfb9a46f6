"""One trial in solve mode: a stream of its own, and the checkpoint that it would be judged by."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from harness.agents import Agent
from harness.agents.agent import Policy
from harness.config.run import RunConfig
from harness.lifetime.bandit import Bandit
from harness.lifetime.life import Life
from harness.lifetime.rows import Row, copy_rows
from harness.lifetime.samplers import Params
from harness.lifetime.tuner import Trial
from harness.spec import Array
from harness.store.record import Episodes, Evaluation, Segment
from harness.world import Rollouts


class Candidate(Life):
    def __init__(self, config: RunConfig, trial: Trial) -> None:
        super().__init__(config, config.env, config.schedule.steps, trial.number)
        self.config, self.trial = config, trial
        self.searched = config.schedule.trials > 0
        self.bandit = Bandit(config) if config.search.name == "bandit" else None
        self.evaluations: list[Evaluation] = []
        self.evaluation_steps = 0  # With any that its policy planned with, and those of episodes that failed.
        self.kept: Evaluation | None = None
        self.policy: Policy | None = None  # For this run alone, as it was at `kept`.
        self.parked: Row[Agent] | None = None

    @property
    def params(self) -> Params:
        return self.bandit.params if self.bandit else self.trial.params

    @property
    def diverged_at(self) -> int | None:
        return next((segment.diverged_at for segment in self.segments if segment.status == "diverged"), None)

    @property
    def score(self) -> float | None:
        return float(np.mean(self.kept.returns)) if self.kept else None

    def note(self, purpose: Literal["validation", "test"], step: int, rollouts: Rollouts) -> None:
        returns, lengths = rollouts.returns.tolist(), rollouts.lengths.tolist()
        self.evaluations.append(Evaluation(purpose, self.trial.number, step, returns, lengths, self.cpu_seconds))

    def validate(self, rollouts: Rollouts, policy: Row[Policy]) -> None:
        """Keep `policy` if these episodes of it earn that. Ties go to the earlier checkpoint."""
        if self.diverged_at is not None or not np.isfinite(rollouts.returns).all():
            return
        self.note("validation", self.steps, rollouts)
        if self.score is None or self.config.mode.keep == "last" or rollouts.returns.mean() > self.score:
            self.kept, self.policy = self.evaluations[-1], copy_rows([policy])

    def placed_segments(self, start: int) -> list[Segment]:
        """As segments of a run in which it begins at `start`: one for all its rounds, or a bandit's periods."""
        segments = self.segments
        if self.searched and segments:
            status = "diverged" if self.diverged_at is not None else segments[-1].status
            whole = {"steps": self.world.steps, "reward": self.world.reward, "diverged_at": self.diverged_at}
            segments = [replace(segments[0], status=status, **whole)]  # type: ignore[arg-type]
        return [
            replace(
                segment,
                start=start + segment.start,
                steps=min(segment.steps, self.world.steps - segment.start),
                score=self.score,
                diverged_at=None if segment.diverged_at is None else start + segment.diverged_at,
            )
            for segment in segments
            if segment.start <= self.world.steps
        ]


def episodes_end_to_end(candidates: Sequence[Candidate], starts: Sequence[int]) -> Episodes:
    tables = [vars(candidate.world.episodes()) for candidate in candidates]
    for number, (table, start) in enumerate(zip(tables, starts, strict=True)):
        copies = number * candidates[0].config.mode.num_envs
        tables[number] = table | {"end_step": table["end_step"] + start, "copy": table["copy"] + copies}
    return Episodes(**_concatenate(tables))


def bins_end_to_end(candidates: Sequence[Candidate]) -> dict[str, Array]:
    tables, before = [], {"end_step": 0, "updates": 0, "cpu_seconds": 0.0}
    for candidate in candidates:
        table = candidate.bins()
        tables.append(table | {name: table[name] + total for name, total in before.items()})
        before["end_step"] += candidate.world.steps
        before["updates"] += candidate.updates
        before["cpu_seconds"] += candidate.cpu_seconds
    return _concatenate(tables)


def _concatenate(tables: Sequence[dict[str, Array]]) -> dict[str, Array]:
    names = dict.fromkeys(name for table in tables for name in table)
    return {
        name: np.concatenate([table.get(name, np.full(len(table["end_step"]), np.nan)) for table in tables])
        for name in names
    }
