"""Which figures a study has, and the numbers in each."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from harness.analysis import offline, sensitivity, stats
from harness.analysis.aggregate import Suite
from harness.analysis.chart import Chart, Panel, Series
from harness.analysis.results import Contest
from harness.analysis.rows import Row, grouped
from harness.analysis.runs import ScoredRun
from harness.analysis.wording import count
from harness.spec import Array

EDGES = np.linspace(0, 1, 101)
MIDDLES = (EDGES[1:] + EDGES[:-1]) / 2
MOST_ROWS = 14  # More lines than this cannot be told apart.
STEPS = "Environment steps (transitions)"
UPDATES = "Updates"
BANDS = "Means over seeds, with 95% intervals."


def make_charts(contests: list[Contest], suites: list[Suite]) -> list[tuple[Contest | Suite, Chart]]:
    """Each chart, under a file name of its own, with the part of the report that it belongs to."""
    found: list[tuple[Contest | Suite, Chart]] = [(each, chart) for each in contests for chart in _of_contest(each)]
    found += [(suite, _profile(suite)) for suite in suites]
    names = file_names(chart.name for _, chart in found)
    return [(owner, replace(chart, name=name)) for (owner, chart), name in zip(found, names, strict=True)]


def file_names(titles: Iterable[str]) -> Iterator[str]:
    """A safe name for each title. Those that would be the same are numbered."""
    taken: Counter[str] = Counter()
    for title in titles:
        name = re.sub(r"[^a-z0-9_]+", "-", title.lower())[:100].strip("-")
        taken[name] += 1
        yield name if taken[name] == 1 else f"{name}--{taken[name]}"


def _of_contest(contest: Contest) -> Iterator[Chart]:
    if not contest.scored:
        return
    first, place = contest.first, contest.short_title
    rows = sorted(contest.scored[:MOST_ROWS], key=lambda row: row.name)  # By name, so that colours stay put.
    cut = f" Only the best {MOST_ROWS} rows are drawn." if len(contest.scored) > MOST_ROWS else ""
    for row in rows:
        agent = row.first.algo if row.first.search == "none" else f"{row.first.algo}-{row.first.search}"
        for kind, caption, panels in _of_row(contest, row):
            yield Chart(f"{kind}-{place}-{agent}", f"{row.name} on {first.env}", caption, panels)
    for kind, caption, panel in _of_rows(contest, rows):
        yield Chart(f"{kind}-{place}", contest.title, f"{caption} {BANDS}{cut}", [panel])


def _of_row(contest: Contest, row: Row) -> Iterator[tuple[str, str, list[Panel]]]:
    if row.first.mode == "proxy" and (row.charges or row.first.search != "none"):
        caption = "The whole lifetime, trials included. The lower curve ends at the charged score."
        yield "lifetime", f"{caption} {BANDS}", _lifetime(contest, row)
    if len(_evaluated(row.runs[0])) and not row.first.streamless:
        caption = "What the learner earns online, against its frozen policy."
        yield "evaluation", f"{caption} {BANDS}", [_online_against_evaluation(contest, row)]
    if panels := sensitivity.panels(row, _units(row)):
        yield "sensitivity", "Every setting that was tried, one hyperparameter at a time.", panels


def _of_rows(contest: Contest, rows: list[Row]) -> Iterator[tuple[str, str, Panel]]:
    streaming, levels = [row for row in rows if not row.first.streamless], contest.references | _yardsticks(contest)
    if streaming:
        yield from _of_streams(contest, streaming)
    if series := [_stacked(row, row.name, _evaluated) for row in rows if len(_evaluated(row.runs[0]))]:
        clock = STEPS if streaming == rows else "Updates offline, steps online" if streaming else UPDATES
        panel = Panel(clock, f"Evaluation {_evaluation_units(rows[0])}", series, levels | _validation_levels(rows))
        yield "curves-evaluation", "The frozen policy's score.", panel
    if series := [_stacked(row, row.name, _values) for row in rows if len(_values(row.runs[0]))]:
        yield "values", "The learner's estimate of its value.", Panel(STEPS, "Estimated discounted return", series)
    if trained := [row for row in rows if len(offline.value_curve(row.runs[0]))]:
        yield "offline-values", *_offline_values(trained)
    if contest.first.mode == "solve":
        seconds = [row.total(lambda run: run.record.cpu_seconds).mean(keepdims=True) for row in rows]
        series = [
            Series.over_seeds(r.name, x, r.headline[:, None], "points") for r, x in zip(rows, seconds, strict=True)
        ]
        panel = Panel("Compute per seed (CPU seconds)", "Test return per episode", series, levels)
        yield "best-return", "The chosen policy on fresh episodes, against all that it cost.", panel


def _of_streams(contest: Contest, rows: list[Row]) -> Iterator[tuple[str, str, Panel]]:
    solve = contest.first.mode == "solve"
    online = [_online(row, row.name) for row in rows]
    levels = _online_levels(contest) | ({} if solve else _yardsticks(contest))
    curves = Panel(STEPS, f"Online {_units(rows[0])}", online, levels)
    what = "The online score of the chosen trial" if solve else "The online score"
    yield "curves", f"{what}.", curves
    if any(row.first.num_envs > 1 for row in rows):
        series = [replace(each, x=each.x / row.first.num_envs) for each, row in zip(online, rows, strict=True)]
        panel = replace(curves, x_label="Vector steps (one of every environment)", series=series, x_scale="log")
        yield "curves-vector-steps", f"{what}, with a step of all a run's environments counted once.", panel
    series = [_against_compute(row) for row in rows]
    yield "curves-compute", f"{what}, against compute.", replace(curves, x_label="Compute (CPU seconds)", series=series)


def _yardsticks(contest: Contest) -> dict[str, float]:
    """The levels that offline rows are read against, if they share their data. A ranked online row has its own line."""
    groups = offline.by_data(contest.rows)
    found = offline.yardsticks(groups[0], contest.view) if len(groups) == 1 else {}
    ranked = {f"online {row.name}" for row in contest.rows if not row.first.data}
    return {name: stats.mean(scores) for name, scores in found.items() if name not in ranked}


def _validation_levels(rows: list[Row]) -> dict[str, float]:
    """The returns of known policies on the very episodes that every row is validated on, if there are such."""
    first, *others = (row.runs[0].record.environment.get("validation_references", {}) for row in rows)
    return first if all(other == first for other in others) else {}


def _offline_values(rows: list[Row]) -> tuple[str, Panel]:
    bound = np.fmax.reduce([offline.value_bound(run) for row in rows for run in row.runs])
    limit = 2 * bound if bound > 0 else np.finfo(np.float32).max  # Or one that diverges would flatten the rest.

    def clipped(run: ScoredRun) -> Array:
        updates, values = offline.value_curve(run).T
        return np.column_stack([updates, values.clip(-limit, limit)])

    series, levels = [_stacked(row, row.name, clipped) for row in rows], {"limit for any": bound} if bound > 0 else {}
    caption = f"The mean value of the data{', clipped at twice what the rewards allow' if levels else ''}."
    return caption, Panel(UPDATES, "Estimated discounted return", series, levels)


def _units(row: Row) -> str:
    return "reward per step" if row.first.metric == "reward_rate" else "return per episode"


def _evaluation_units(row: Row) -> str:
    per_step = row.first.mode == "proxy" and row.first.config["env"]["metric"] == "reward_rate"
    return "reward per step" if per_step else "return per episode"


def _online_levels(contest: Contest) -> dict[str, float]:
    return {} if contest.first.metric == "reward_rate" else contest.references


def _span(run: ScoredRun) -> tuple[int, int]:
    """The steps that curves show. In solve mode trials are side by side, and only the chosen one is drawn."""
    return run.kept if run.mode == "solve" else (0, run.steps)


def _windows(run: ScoredRun) -> Array:
    edges = np.interp(EDGES, [0, 1], _span(run))
    return run.curve.mean(edges[:-1], edges[1:])


def _online(row: Row, name: str) -> Series:
    if row.first.mode == "proxy":
        return Series.over_seeds(name, MIDDLES * row.steps, row.online(EDGES[:-1] * row.steps, EDGES[1:] * row.steps))
    return Series.over_seeds(name, MIDDLES * row.own(lambda run: np.ptp(run.kept)).mean(), row.own(_windows))


def _against_compute(row: Row) -> Series:
    """The reported runs, starting from what the rest of their search had cost."""

    def seconds(run: ScoredRun) -> Array:
        bins, steps = run.record.bins, np.interp([*MIDDLES, 1], [0, 1], _span(run))
        used = np.interp(steps, np.append(0, bins["end_step"]), np.append(0, bins["cpu_seconds"]))
        return used[:-1] + bins["cpu_seconds"][-1] - used[-1]

    by_hand = (row.total(lambda run: run.record.cpu_seconds) - row.own(lambda run: run.record.cpu_seconds)).mean()
    return Series.over_seeds(row.name, by_hand + row.own(seconds).mean(axis=0), row.own(_windows))


def _lifetime(contest: Contest, row: Row) -> list[Panel]:
    lines = {"tuned": row}
    if baseline := contest.baselines.get(row):
        lines["untuned"] = baseline
    stops = EDGES[1:] * row.steps
    so_far = [Series.over_seeds(name, stops, each.online(np.zeros(1), stops)) for name, each in lines.items()]
    points = {}
    if (step := contest.paybacks.get(row)) is not None:
        name = "break-even not reached" if np.isnan(step) else f"break-even at step {count(step)}"
        points[name] = (step, row.online(np.zeros(1), np.maximum([step], 1)).mean())
    starts = np.cumsum([0, *(charge.steps for charge in row.charges)])
    trials = list(pairwise(starts))
    segments = [segment for segment in row.runs[0].record.segments if segment.purpose == "trial"]
    trials += [(starts[-1] + each.start, starts[-1] + each.start + each.steps) for each in segments]
    online = [_online(each, name) for name, each in lines.items()]
    return [
        Panel(STEPS, f"Online {_units(row)}", online, _online_levels(contest), trials),
        Panel(STEPS, f"Charged {_units(row).split()[0]} so far", so_far, trials=trials, points=points),
    ]


def _evaluated(run: ScoredRun) -> Array:
    """[evaluations, 2]: the step, and the frozen policy's score."""
    if run.mode == "proxy":
        frozen = (each for each in run.record.segments if each.purpose == "evaluation")
        return np.array([(each.start, each.score) for each in frozen], dtype=float)
    validations = grouped((e for e in run.record.evaluations if e.purpose == "validation"), lambda e: e.trial)
    chosen = next((group for group in validations if group[0].trial == (run.kept_segment.trial or 0)), [])
    return np.array([(each.step, stats.mean(each.returns)) for each in chosen])


def _learning(run: ScoredRun) -> Array:
    """Like `_evaluated`, for the stretches of a proxy run between its evaluations."""
    start, steps = np.array([(s.start, s.steps) for s in run.record.segments if s.purpose != "evaluation"]).T
    return np.column_stack([start + steps / 2, run.curve.mean(start, start + steps)])


def _best_so_far(run: ScoredRun) -> Array:
    steps, scores = _evaluated(run).T
    return np.column_stack([steps, np.fmax.accumulate(scores)])


def _values(run: ScoredRun) -> Array:
    bins, (start, stop) = run.record.bins, _span(run)
    if not np.isfinite(bins.get("value", [])).any():
        return np.empty(0)
    inside = (bins["end_step"] > start) & (bins["end_step"] <= stop) & np.isfinite(bins["value"])
    return np.column_stack([bins["end_step"] - start, bins["value"]])[inside]


def _stacked(row: Row, name: str, points: Callable[[ScoredRun], Array]) -> Series:
    """At the steps of the seed that has the most points. The curve ends where any seed's does."""
    each = [points(run) for run in row.runs]
    x = max(each, key=len)[:, 0]
    values = [np.interp(x, own[:, 0], own[:, 1], right=np.nan) if len(own) else x * np.nan for own in each]
    return Series.over_seeds(name, x, np.array(values))


def _online_against_evaluation(contest: Contest, row: Row) -> Panel:
    solve, units = row.first.mode == "solve", _evaluation_units(row)
    series = [_stacked(row, "evaluation", _evaluated)]
    if units == _units(row):
        series.insert(0, _online(row, "online") if solve else _stacked(row, "online", _learning))
    if solve:
        series.append(_stacked(row, "best saved policy (validation)", _best_so_far))
        series.append(Series.over_seeds("chosen policy (test)", series[-1].x[-1:], row.headline[:, None], "points"))
    return Panel(STEPS, units.capitalize(), series, contest.references)


def _profile(suite: Suite) -> Chart:
    agents = sorted(list(suite.scores)[:MOST_ROWS])
    series = [Series(agent, EDGES, suite.profile(agent, EDGES)) for agent in agents]
    panel = Panel("Normalised score (worst run 0, best 1)", "Share of runs above it", series)
    title = f"{len(suite.contests)} environments, {suite.mode} mode"
    return Chart(f"profile-{suite.mode}", title, "Performance profiles: higher is better.", [panel])
