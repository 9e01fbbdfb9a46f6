"""What goes beside an offline result: the policy that made the data, the data's cost, and the value estimates."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harness.analysis import stats
from harness.analysis.rows import Row, grouped
from harness.analysis.runs import ScoredRun, fingerprint
from harness.analysis.view import View
from harness.analysis.wording import count, number, plural, seed_list, spell
from harness.spec import Array


def by_data(rows: list[Row]) -> list[list[Row]]:
    """The offline rows that have a score, grouped by what they learned from."""
    return grouped((row for row in rows if row.first.data and row.runs), lambda row: fingerprint(row.first.data))


def cost(rows: list[Row], key: str) -> float:
    """The mean over seeds of one figure of their data sets. NaN: unknown."""
    return stats.mean(np.array([made.get(key) for made in _data_sets(rows)], float))


def behaviour(rows: list[Row], which: str, view: View) -> Array:
    """[seeds]: the `recorded` or the `greedy` behaviour policy's score, in the units of these rows' headline."""
    metric = "episode_mean" if rows[0].first.mode == "solve" else rows[0].first.metric
    scores = [made[which][metric] for made in _data_sets(rows) if made.get(which)]
    return np.array(scores if view.discount == 1 else [], float)


def yardsticks(rows: list[Row], view: View) -> dict[str, Array]:
    """Each seed's score for the policies that `rows`, which share their data, are read against."""
    found = {
        "noisy behaviour": behaviour(rows, "recorded", view),
        "greedy behaviour": behaviour(rows, "greedy", view),
        **{f"online {peer.name}": peer.headline for peer in rows[0].online_peers if peer.runs},
    }
    return {name: scores for name, scores in found.items() if len(scores)}


def beside(rows: list[Row], view: View) -> list[dict[str, Any]]:
    return [
        {"policy": name, "n": len(scores)}
        | dict(zip(("score", "ci_low", "ci_high"), stats.estimate(scores), strict=False))
        for name, scores in yardsticks(rows, view).items()
    ]


def value_curve(run: ScoredRun) -> Array:
    """[points, 2]: updates, and the chosen candidate's mean value of the data. Infinite where it was not finite."""
    curves = _chosen_log(run).get("curves", {})
    values = [np.inf if value is None else value for value in curves.get("value", [])]
    return np.column_stack([curves["updates"], values]) if values else np.empty((0, 2))


def value_bound(run: ScoredRun) -> float:
    bound = _chosen_log(run).get("value_bound")
    return np.nan if bound is None else bound


def impossible(row: Row) -> list[int]:
    """The seeds whose value estimates were at some time larger than any return could be."""
    return [run.seed for run in row.runs if run.data and _peak(run) > value_bound(run)]


def values(rows: list[Row]) -> list[dict[str, Any]]:
    return [
        row.identity
        | {
            "n": len(row.runs),
            "final_value": float(np.median(row.own(lambda run: value_curve(run)[-1, 1]))),
            "peak_value": row.own(_peak).max(),
            "value_bound": row.own(value_bound).max(),
            "flagged": len(impossible(row)),
        }
        for row in rows
        if row.runs and all(len(value_curve(run)) for run in row.runs)
    ]


def data_notes(rows: list[Row]) -> Iterator[str]:
    """For rows that share their data."""
    yield f"{spell(rows[0].first.data_terms)}: {describe(rows)}"
    made = {run.seed: run.record.data or {} for row in rows for run in row.runs}
    if diverged := [seed for seed, each in made.items() if each.get("diverged")]:
        yield f"The behaviour agent diverged for seed {seed_list(diverged)}, so its recorded actions are random."
    if any(row.declared for row in rows):
        yield "Declared comparable with online runs, as in Fujimoto et al. (2019), although those get no data for free."


def row_notes(row: Row) -> Iterator[str]:
    if seeds := impossible(row):
        flagged = [run for run in row.runs if run.seed in seeds]
        peak, bound = max(map(_peak, flagged)), max(map(value_bound, flagged))
        size = number(peak) if np.isfinite(peak) else "infinity"
        yield f"value estimates reach {size}, and the rewards allow {number(bound)} (seed {seed_list(seeds)})."
    if row.simulated:
        yield f"not charged for {plural(row.simulated, 'other setting')} that ran on this data in solve mode."


def describe(rows: list[Row]) -> str:
    """What a seed's data cost."""
    steps, reward = cost(rows, "steps"), cost(rows, "reward")
    price = "unknown steps and reward" if np.isnan(steps) else f"{count(steps)} steps and reward {number(reward)}"
    return f"{count(cost(rows, 'transitions'))} transitions, made with {price} (not charged)."


def _data_sets(rows: list[Row]) -> list[dict[str, Any]]:
    """Seeds that share one, as they do outside data, count it once."""
    made = (run.record.data for row in rows for run in row.runs)
    return list({each["id"]: each for each in made if each}.values())


def _chosen_log(run: ScoredRun) -> dict[str, Any]:
    logs = run.record.training
    winner = next((segment.trial for segment in run.record.segments if segment.won), None)
    return next((log for log in logs if log["trial"] == winner), logs[0] if logs else {})


def _peak(run: ScoredRun) -> float:
    return np.abs(value_curve(run)[:, 1]).max(initial=0)
