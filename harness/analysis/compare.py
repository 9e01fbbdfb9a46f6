"""Comparisons among the rows of one contest: differences, break-even, and how firm the ranking is."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from harness.analysis import stats
from harness.analysis.results import Contest
from harness.analysis.rows import Row
from harness.analysis.runs import ScoredRun
from harness.analysis.view import METRICS
from harness.spec import Array

ALL_PAIRS_UP_TO = 6  # Rows. Above it, each is compared with the leader and with its own untuned version.
FRACTIONS = (0.1, 0.25, 0.5, 1.0)


def differences(contest: Contest) -> list[dict[str, Any]]:
    """Tuned less untuned, then better less worse. Holm's correction counts every pair, shown or not."""
    rows, tuned = contest.scored, contest.baselines
    others = combinations(rows, 2) if len(rows) <= ALL_PAIRS_UP_TO else ((rows[0], row) for row in rows[1:])
    pairs = [*tuned.items(), *((a, b) for a, b in others if tuned.get(a) is not b and tuned.get(b) is not a)]
    found = [_difference(*pair) for pair in pairs]
    family = math.comb(sum(len(row.runs) > 1 for row in rows), 2)
    adjusted = stats.holm(np.array([each["p_value"] for each in found]), family)
    return [{**each, "p_holm": p, "significant": bool(p < 0.05)} for each, p in zip(found, adjusted, strict=True)]


def _difference(row: Row, other: Row) -> dict[str, Any]:
    seeds = [each.own(lambda run: run.seed) for each in (row, other)]
    common, ours, theirs = np.intersect1d(seeds[0], seeds[1], return_indices=True)
    fewest = min(len(row.runs), len(other.runs))
    paired = len(common) >= min(2, fewest)
    estimate = (
        stats.estimate(row.headline[ours] - other.headline[theirs])
        if paired
        else stats.welch(row.headline, other.headline)
    )
    return {
        **row.identity,
        "steps": row.steps,
        "other_algo": other.first.algo,
        "other_search": other.first.search,
        "paired": paired,
        "n": len(common) if paired else fewest,
        "difference": estimate.mean,
        "ci_low": estimate.low,
        "ci_high": estimate.high,
        "p_value": estimate.p_value,
    }


def break_evens(contest: Contest) -> list[dict[str, Any]]:
    return [
        {**row.identity, "steps": row.steps, "search_steps": row.search_steps, "break_even": step}
        for row, step in contest.paybacks.items()
    ]


def by_metric(contest: Contest) -> list[dict[str, Any]]:
    """Each row's charged score and rank under all three metrics, over the whole lifetime."""
    if contest.first.mode != "proxy":
        return []

    def score(row: Row, metric: str) -> float:
        return stats.mean(row.pooled(lambda run: run.by_metric[metric], metric))

    return _ranked(contest, {metric: [score(row, metric) for row in contest.scored] for metric in METRICS})


def by_length(contest: Contest) -> list[dict[str, Any]]:
    """Each row's score and rank had the runs been stopped early. Solve mode uses the best validation until then."""

    def scores(row: Row) -> Array:
        stops = np.array(FRACTIONS)
        if row.first.mode == "solve":
            return row.own(lambda run: [_best_validation(run, stop * run.budget) for stop in stops]).mean(axis=0)
        return row.online(np.zeros(1), stops * row.steps).mean(axis=0)

    table = np.array([scores(row) for row in contest.scored]).reshape(-1, len(FRACTIONS))
    return _ranked(contest, {f"first_{f:.0%}": column for f, column in zip(FRACTIONS, table.T.tolist(), strict=True)})


def _best_validation(run: ScoredRun, step: float) -> float:
    seen = (each for each in run.record.evaluations if each.purpose == "validation" and each.step <= step)
    return max((sum(each.returns) / len(each.returns) for each in seen), default=np.nan)


def _ranked(contest: Contest, scores: dict[str, list[float]]) -> list[dict[str, Any]]:
    columns = scores | {f"rank_{name}": stats.ranks(np.array(values)).tolist() for name, values in scores.items()}
    return [
        {**row.identity, "steps": row.steps, **{name: values[index] for name, values in columns.items()}}
        for index, row in enumerate(contest.scored)
    ]
