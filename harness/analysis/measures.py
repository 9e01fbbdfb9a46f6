"""What a score leaves out: how soon an agent learns, what it costs to run, and how steady it is."""

from typing import Any

import numpy as np

from harness.analysis import stats
from harness.analysis.results import Contest
from harness.analysis.rows import Row
from harness.analysis.runs import ScoredRun
from harness.spec import Array

STOPS = np.linspace(0.1, 1, 91)  # Every window is a tenth as long as the whole, like that of `final_return`.
TARGET_SHARE = 0.8


def measures(contest: Contest, target: float | None = None) -> list[dict[str, Any]]:
    """`target` defaults to 80% of the way from the lowest first tenth of any row to the highest last tenth."""
    levels = {row: _levels(row) for row in contest.scored if not row.first.streamless}
    if target is None and levels:
        means = np.array([level.mean(axis=0) for _, level in levels.values()])
        lowest, highest = np.fmin.reduce(means[:, 0]), np.fmax.reduce(means[:, -1])
        target = lowest + TARGET_SHARE * (highest - lowest)
    return [_measure(row, *levels[row], target or 0.0) for row in levels]


def _levels(row: Row) -> tuple[Array, Array]:
    """The steps spent by the end of each window, and [seeds, windows] of online score."""
    if row.first.mode == "proxy":
        return STOPS * row.steps, row.online((STOPS - 0.1) * row.steps, STOPS * row.steps)
    kept = row.own(lambda run: run.kept[1] - run.kept[0]).mean()
    return row.steps - kept + STOPS * kept, row.own(_kept_levels)


def _kept_levels(run: ScoredRun) -> Array:
    start, stop = run.kept
    return run.curve.mean(start + (STOPS - 0.1) * (stop - start), start + STOPS * (stop - start))


def _measure(row: Row, steps: Array, levels: Array, target: float) -> dict[str, Any]:
    there = levels >= target - 1e-9 * abs(target)
    median = np.median(np.where(there.any(axis=1), steps[there.argmax(axis=1)], np.inf))
    kept = row.own(_kept_levels)
    worked = stats.mean(row.total(lambda run: run.steps + run.transfer_steps))  # Compute covers a search elsewhere too.
    return {
        **row.identity,
        "steps": row.steps,
        "n": len(row.runs),
        "target": target,
        "steps_to_target": round(median) if np.isfinite(median) else np.nan,
        "reached": int(there.any(axis=1).sum()),
        "cpu_seconds_per_step": stats.mean(row.total(lambda run: run.record.cpu_seconds)) / worked,
        "updates_per_step": stats.mean(row.total(lambda run: run.record.updates)) / worked,
        "worst_episode": float(np.fmin.reduce([run.worst_episode for run in row.involved])),
        "fall_from_peak": round(stats.mean(np.fmax.reduce(kept, axis=1) - kept[:, -1]), 9),
    }
