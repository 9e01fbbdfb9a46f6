"""Every setting that was tried, by hand or by a search, with its own score."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harness.analysis import stats
from harness.analysis.chart import Kind, Panel, Series
from harness.analysis.results import Contest
from harness.analysis.rows import Row, grouped, scored
from harness.analysis.runs import ScoredRun
from harness.analysis.wording import differing, spell, spell_value

Point = tuple[str, Kind, dict[str, Any], stats.Estimate]  # Its series, its mark, the setting and the score.


def settings(contest: Contest) -> list[dict[str, Any]]:
    """The settings of each search by hand, uncharged for one another."""
    return [
        {**row.identity, "steps": row.steps, "setting": spell(setting), "reported": reported, "n": n}
        | dict(zip(("score", "ci_low", "ci_high"), score[:3], strict=True))
        for row in contest.rows
        for setting, reported, n, score in _by_hand(row)
    ]


def _by_hand(row: Row) -> Iterator[tuple[dict[str, Any], bool, int, stats.Estimate]]:
    if len(row.settings) == 1:
        return
    for runs, setting in zip(row.settings, differing([runs[0].setting for runs in row.settings]), strict=True):
        scores = [run.scores.best_return if run.mode == "solve" else run.scores.charged for run in scored(runs)]
        yield setting, runs is row.planned, len(scores), stats.estimate(np.array(scores))


def _trials(run: ScoredRun) -> Iterator[Point]:
    """A trial's first segment only, since those that survive a round of halving have had longer to learn."""
    tried = [each for each in run.record.segments if each.purpose == "trial"]
    if run.search == "bandit":
        tried = [each for each in run.record.segments if each.purpose == "final"]
    for first, *_ in grouped(tried, lambda each: each.start if each.trial is None else each.trial):
        score = float(run.curve.mean(first.start, first.start + first.steps)) if first.score is None else first.score
        setting, alone = {f"algo.{k}": v for k, v in first.params.items()}, stats.Estimate(score, np.nan, np.nan)
        yield (
            ("diverged", "crosses", setting, alone)
            if first.status == "diverged"
            else ("trial", "points", setting, alone)
        )


def panels(row: Row, units: str) -> list[Panel]:
    """One for each hyperparameter that took several values."""
    points: list[Point] = [point for run in row.runs for point in _trials(run)]
    points += [("setting tried by hand", "points", setting, score) for setting, _, n, score in _by_hand(row) if n]
    keys = dict.fromkeys(key for point in points for key in point[2])
    y_label = "Return per episode" if row.first.mode == "solve" else units.capitalize()
    found = (_panel(key, y_label, [point for point in points if key in point[2]]) for key in keys)
    return [panel for panel in found if len({x for series in panel.series for x in series.x}) > 1]


def _panel(key: str, y_label: str, points: list[Point]) -> Panel:
    values = [point[2][key] for point in points]
    numeric = all(type(value) in (int, float) for value in values)
    series = []
    for group in grouped(sorted(points, key=lambda point: point[0], reverse=True), lambda point: point[0]):
        x = np.array([point[2][key] if numeric else spell_value(point[2][key]) for point in group])
        y, low, high, _ = np.array([point[3] for point in group]).T
        series.append(Series(group[0][0], x, y, low, high, group[0][1]))
    wide = numeric and min(values) > 0 and max(values) >= 10 * min(values)
    return Panel(key, y_label, series, x_scale="log" if wide else "linear")
