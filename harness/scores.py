"""The definition of every online score. Tuners, tables, figures and W&B all call these.

g_t is the raw return of the episode that contains step t, or under `reward_rate` the reward of step t.
A score is the mean of g_t over a window of steps.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from harness.config.env import Metric
from harness.spec import Array
from harness.store.record import Ending, Episodes, Record


@dataclass(frozen=True)
class Curve:
    """Running totals of g_t, and of the steps that have a g_t, which are linear between `knots`."""

    knots: Array
    total: Array
    scored_steps: Array

    @classmethod
    def of(cls, record: Record, metric: Metric, num_envs: int = 1) -> Self:
        if metric == "reward_rate":
            return cls.of_rewards(record.bins["end_step"], record.bins["reward"])
        return cls.of_episodes(record.episodes, num_envs)

    @classmethod
    def of_rewards(cls, end_step: Array, reward: Array) -> Self:
        """From the reward collected in consecutive bins. Windows are exact where they end with a bin."""
        knots = np.append(0, end_step)
        return cls(knots, np.append(0.0, np.cumsum(reward, dtype=np.float64)), knots)

    @classmethod
    def of_episodes(cls, episodes: Episodes, num_envs: int = 1) -> Self:
        scored = episodes.ending != Ending.CUT
        end, value = episodes.end_step[scored], credited_returns(episodes)[scored]
        edges = np.concatenate([[0], end, end - episodes.length[scored] * num_envs])
        order = np.argsort(edges, kind="stable")
        knots = edges[order]

        def integral(height: Array) -> Array:
            slope = np.cumsum(np.concatenate([[0], -height, height])[order])
            return np.append(0.0, np.cumsum(slope[:-1] * np.diff(knots))) / num_envs

        return cls(knots, integral(value), integral(np.ones_like(value)))

    def cumulative(self, step: ArrayLike) -> Array:
        """The sum of g_t over the first `step` steps."""
        return np.interp(np.asarray(step), self.knots, self.total)

    def mean(self, start: ArrayLike, stop: ArrayLike) -> Array:
        """The mean of g_t over the steps after `start` up to `stop`; NaN where none has a score."""
        first, last = (np.interp(np.asarray(step), self.knots, self.scored_steps) for step in (start, stop))
        with np.errstate(invalid="ignore"):
            return (self.cumulative(stop) - self.cumulative(start)) / (last - first)


def credited_returns(episodes: Episodes) -> Array:
    """Each episode's return, with the unfinished ones filled in.

    An unfinished episode takes the return of the last one that its environment finished. If it has already lasted
    longer than that one, or there is none, it takes its own return so far, so that a stalled agent cannot hide.
    """
    credited = episodes.episode_return.astype(np.float64)
    tails = np.flatnonzero(episodes.ending == Ending.UNFINISHED)
    finished = np.flatnonzero(episodes.ending <= Ending.TRUNCATED)
    latest = np.full(episodes.copy.max(initial=0) + 1, -1)
    np.maximum.at(latest, episodes.copy[finished], finished)
    previous = latest[episodes.copy[tails]]
    borrows = (previous >= 0) & (episodes.length[tails] <= episodes.length[previous])
    credited[tails[borrows]] = credited[previous[borrows]]
    return credited


def trial_score(episodes: Episodes, start: int, stop: int, reward: float, metric: Metric, num_envs: int = 1) -> float:
    """What a tuner may know of a stretch, in which `reward` was collected: only its own steps."""
    if metric == "reward_rate":
        return reward / (stop - start)
    inside = (episodes.end_step - episodes.length * num_envs >= start) & (episodes.end_step <= stop)
    inside &= episodes.ending <= Ending.TRUNCATED
    if not inside.any():
        return reward
    return float(np.average(episodes.episode_return[inside], weights=episodes.length[inside]))


@dataclass(frozen=True)
class Scores:
    charged: float  # Over every step, the search's included.
    uncharged: float  # Over what is left when the trials are thrown away.
    final_return: float  # Over the last tenth.
    best_return: float  # Solve mode: the chosen policy on fresh episodes. Otherwise NaN.
    search_steps: int


def kept_window(record: Record, mode: str) -> tuple[int, int]:
    """The steps that a conventional report would keep: those after the search, or the winning trial's."""
    if mode == "solve" and record.segments[0].purpose == "trial":
        kept = next((segment for segment in record.segments if segment.won), record.segments[0])
        return kept.start, kept.start + kept.steps
    return max((s.start + s.steps for s in record.segments if s.purpose == "trial"), default=0), record.steps


def score_run(record: Record, curve: Curve, mode: str) -> Scores:
    start, stop = kept_window(record, mode)
    lifetime = stop - start if mode == "solve" else record.steps
    tests = [evaluation.returns for evaluation in record.evaluations if evaluation.purpose == "test"]
    return Scores(
        charged=float(curve.mean(0, record.steps)),
        uncharged=float(curve.mean(start, stop)),
        final_return=float(curve.mean(stop - lifetime / 10, stop)),
        best_return=float(np.mean(tests[0])) if tests else np.nan,
        search_steps=record.steps - (stop - start),
    )
