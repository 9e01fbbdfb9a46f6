"""The definition of every online score. Tuners, tables, figures and W&B all call these.

g_t is the raw return of the episode that contains step t, or under `reward_rate` the reward of step t.
A score is the mean of g_t over a window of steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from harness.config.env import Metric
from harness.spec import Array
from harness.store.record import Ending, Episodes, Record


@dataclass(frozen=True)
class Curve:
    """g_t as a step function. A window is summed from its own pieces alone, so no reward outside it can round it."""

    knots: Array  # Rising from 0. Piece i holds the steps after knot i, up to the next.
    height: Array  # What each step of a piece adds to a window's sum,
    weight: Array  # and to its count of scored steps.

    @classmethod
    def of(cls, record: Record, metric: Metric, num_envs: int = 1) -> Self:
        if metric == "reward_rate":
            return cls.of_rewards(record.bins["end_step"], record.bins["reward"])
        return cls.of_episodes(record.episodes, num_envs)

    @classmethod
    def of_rewards(cls, end_step: Array, reward: Array) -> Self:
        """From the reward collected in consecutive bins. Windows are exact where they end with a bin."""
        knots = np.append(0.0, end_step)
        return cls(knots, reward / np.diff(knots), np.ones(len(reward)))

    @classmethod
    def of_episodes(cls, episodes: Episodes, num_envs: int = 1) -> Self:
        weight = (episodes.ending != Ending.CUT) / num_envs
        height, lane = credited_returns(episodes) * weight, episodes.copy % num_envs
        # The episodes of one environment tile the step axis, also where trials lie end to end.
        lanes = np.split(np.argsort(lane, kind="stable"), np.bincount(lane, minlength=1).cumsum()[:-1])
        return cls.sum([cls(np.append(0.0, episodes.end_step[own]), height[own], weight[own]) for own in lanes])

    @classmethod
    def of_finished_episodes(cls, episodes: Episodes) -> Self:
        """Each episode counts once, whatever its length."""
        finished = episodes.ending <= Ending.TRUNCATED
        ends, piece = np.unique(episodes.end_step[finished], return_inverse=True)
        knots = np.append(0.0, ends)
        returns, counts = np.bincount(piece, episodes.episode_return[finished]), np.bincount(piece)
        return cls(knots, returns / np.diff(knots), counts / np.diff(knots))

    @classmethod
    def sum(cls, curves: Sequence[Self]) -> Self:
        if len(curves) == 1:
            return curves[0]
        knots, one, other = cls.sum(curves[: len(curves) // 2]).beside(cls.sum(curves[len(curves) // 2 :]))
        return cls(knots, *(one + other))

    def beside(self, other: Self) -> tuple[Array, Array, Array]:
        """The knots of both, and each one's height and weight between them, as [2, pieces]. They are 0 past its end."""
        both = np.append(self.knots, other.knots)
        order = both.argsort(kind="stable")  # Which merges two sorted runs in one pass.
        knots = both[order]
        (starts,) = np.diff(knots).nonzero()
        ours = (order < len(self.knots)).cumsum()[starts]  # How many of the knots so far are its own.
        pieces = (self, ours - 1), (other, starts - ours)
        one, two = (np.pad([each.height, each.weight], ((0, 0), (0, 1))).take(at, axis=1) for each, at in pieces)
        return np.append(knots[starts], knots[-1]), one, two

    def sums(self, start: ArrayLike, stop: ArrayLike) -> Array:
        """[2, ...]: the sum of g_t over the steps after `start` up to `stop`, and how many of them have a g_t."""
        # 0.07 * 1000 is a hair above 70, and even a hair of a huge reward would swamp the window.
        knots, edges = self.knots, np.array(np.broadcast_arrays(start, stop), float).round(6)
        if len(knots) == 1 or not edges.size:
            return np.zeros_like(edges)
        low, high = edges.reshape(2, -1).clip(0, knots[-1])
        first = np.minimum(knots.searchsorted(low, "right"), len(knots) - 1) - 1
        last = (knots.searchsorted(high) - 1).clip(first, len(knots) - 2)
        values = np.array([self.height, self.weight])
        head = (np.minimum(high, knots[first + 1]) - low) * values[:, first]
        tail = (high - knots[last]) * (last > first) * values[:, last]
        return (head + _range_sums(values * np.diff(knots), first + 1, last) + tail).reshape(edges.shape)

    def mean(self, start: ArrayLike, stop: ArrayLike) -> Array:
        """The mean of g_t over the steps after `start` up to `stop`; NaN where none has a score."""
        total, scored_steps = self.sums(start, stop)
        with np.errstate(invalid="ignore"):
            return total / scored_steps


def _range_sums(values: Array, starts: Array, stops: Array) -> Array:
    """Of the columns of `values` from each start up to its stop, with no subtraction."""
    if starts.min() == starts.max() < stops.max():  # Windows that grow from one place share their work.
        sums = values[:, starts[0] :].cumsum(1)[:, np.maximum(stops - starts - 1, 0)]
    else:
        sums = np.add.reduceat(values, np.column_stack([np.minimum(starts, stops), stops]).ravel(), axis=1)[:, ::2]
    return np.where(stops > starts, sums, 0)


def credited_returns(episodes: Episodes) -> Array:
    """Each episode's return, with the unfinished ones filled in.

    An unfinished episode takes the return of the last one that its environment finished before it. If it has already
    lasted longer than that one, or there is none, it takes its own return so far, so that a stalled agent cannot hide.
    """
    credited = episodes.episode_return.astype(np.float64)
    order = np.argsort(episodes.copy, kind="stable")
    ending = episodes.ending[order]
    latest = np.maximum.accumulate(np.where(ending <= Ending.TRUNCATED, np.arange(len(order)), -1))
    follows_one = (ending == Ending.UNFINISHED) & (latest >= 0)
    tails, previous = order[follows_one], order[latest[follows_one]]
    borrows = (episodes.copy[tails] == episodes.copy[previous]) & (episodes.length[tails] <= episodes.length[previous])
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
