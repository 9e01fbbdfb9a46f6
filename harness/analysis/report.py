"""What a report says, and in which order: each environment's results first, aggregates after."""

from collections.abc import Callable
from typing import Any

from harness.analysis import compare, measures, offline, sensitivity
from harness.analysis.aggregate import Suite
from harness.analysis.document import Block, Column, Entry, Heading, Notes, Table, column
from harness.analysis.notes import contest_notes, reference_notes, study_notes
from harness.analysis.results import Contest
from harness.analysis.study import Study
from harness.analysis.view import METRICS
from harness.analysis.wording import NOTHING, count, fraction, interval, number, percent, plural


def _interval(low: str = "ci_low", high: str = "ci_high", spell: Callable[[float], str] = number) -> Column:
    return Column("95% interval", lambda entry: interval(entry[low], entry[high], spell))


def _ranked(header: str, key: str) -> Column:
    def cell(entry: Entry) -> str:
        return NOTHING if number(entry[key]) == NOTHING else f"{number(entry[key])} ({count(entry[f'rank_{key}'])})"

    return Column(header, cell)


def _cost(header: str, key: str, spell: Callable[[float], str] = count) -> Column:
    return column(header, key, lambda value: spell(value) if value else NOTHING, optional=True)


AGENT = [column("algo", "algo", str), column("search", "search", str)]
RESULTS = {
    "proxy": [
        *AGENT,
        column("n", "n", count),
        column("charged", "charged", number),
        _interval(),
        column("uncharged", "uncharged", number),
        column("final", "final_return", number),
        _cost("trials", "search_share", percent),
        column("diverged", "failures", count),
    ],
    "solve": [
        *AGENT,
        column("n", "n", count),
        column("best return", "best_return", number),
        _interval(),
        _cost("steps", "steps"),
        Column("updates", lambda entry: count(entry["updates"]) if entry["data"] else NOTHING, optional=True),
        column("CPU s", "cpu_seconds", number),
        _cost("GPU s", "gpu_seconds", number),
        column("diverged", "failures", count),
    ],
}
GAP = column("to optimum", "optimality_gap", number, optional=True)
SOLVE_ONLINE = [
    *AGENT,
    column("online", "uncharged", number),
    column("final", "final_return", number),
    column("evaluation and planning steps", "simulator_steps", count),
]
DIFFERENCES = [
    *AGENT,
    column("against", "other_algo", str),
    column("search", "other_search", str),
    Column("n", lambda entry: f"{entry['n']}{'' if entry['paired'] else ' unpaired'}"),
    column("difference", "difference", number),
    _interval(),
    column("Holm p", "p_holm", lambda p: "<0.001" if p < 0.001 else fraction(p)),
    Column("claim", lambda e: "none" if not e["significant"] else "better" if e["difference"] > 0 else "worse", True),
]
MEASURES = [
    *AGENT,
    column("to target", "steps_to_target", count),
    Column("reached", lambda entry: f"{entry['reached']}/{entry['n']}"),
    column("CPU ms/step", "cpu_seconds_per_step", lambda seconds: number(1000 * seconds)),
    column("updates/step", "updates_per_step", number),
    column("worst episode", "worst_episode", number),
    column("fall", "fall_from_peak", number),
]
SETTINGS = [
    *AGENT,
    Column("setting", lambda entry: entry["setting"] + (" (reported)" if entry["reported"] else ""), text=True),
    column("n", "n", count),
    column("score", "score", number),
    _interval(),
]
BESIDE = [column("policy", "policy", str), column("n", "n", count), column("score", "score", number), _interval()]
VALUES = [
    *AGENT,
    column("final (median)", "final_value", number),
    column("peak", "peak_value", number),
    column("rewards allow", "value_bound", number),
    Column("seeds beyond", lambda entry: f"{entry['flagged']}/{entry['n']}"),
]
BY_METRIC = [*AGENT, *(_ranked(metric, metric) for metric in METRICS)]
BY_LENGTH = [*AGENT, *(_ranked(f"first {f:.0%}", f"first_{f:.0%}") for f in compare.FRACTIONS)]
AGGREGATES = [
    column("agent", "agent", str),
    column("mean", "mean", fraction),
    _interval("mean_low", "mean_high", fraction),
    column("IQM", "iqm", fraction),
    _interval("iqm_low", "iqm_high", fraction),
    Column("ranks", lambda entry: f"{count(entry['best_rank'])} to {count(entry['worst_rank'])}"),
    column("first in", "first_share", percent),
]
IMPROVEMENTS = [
    column("agent", "agent", str),
    column("beats", "other_agent", str),
    column("probability", "probability", fraction),
    _interval(spell=fraction),
]
KEY = {
    "proxy": [
        "charged: the online score over every step. uncharged: with the trials left out.",
        "final: over the last tenth. trials: the search's share of the steps.",
    ],
    "solve": ["best return: the chosen policy on fresh episodes. Costs are per seed."],
}


def summary(study: Study) -> list[Block]:
    """The results and their caveats, as printed at the end of a launch."""
    blocks = [block for contest in study.contests for block in _results(contest, contest.title)]
    return [*blocks, Notes(["", *_preface(study)])]


def full(study: Study, target: float | None = None, pictures: dict[Any, list[Block]] | None = None) -> list[Block]:
    """`pictures` go after the contest or the suite that they belong to."""
    pictures = pictures or {}
    progress = f"{len(study.done):,} of {plural(len(study.planned), 'run')} done."
    blocks: list[Block] = [Heading(f"Study {study.name}", 1), Notes([progress, *_preface(study)])]
    for contest in study.contests:
        blocks += [Heading(contest.title), *_results(contest, "Results", GAP), Notes(reference_notes(contest))]
        blocks += pictures.get(contest, [])
        blocks += _details(contest, target) if contest.scored else []
    for suite in study.suites:
        blocks += [*_across(suite), *pictures.get(suite, [])]
    return blocks


def _preface(study: Study) -> list[str]:
    if not study.planned:
        return [f"There are no runs in {study.name} yet."]
    modes = {contest.first.mode for contest in study.contests}
    return [*(line for mode in sorted(modes) for line in KEY[mode]), *study_notes(study.contests, study.view)]


def _results(contest: Contest, caption: str, *extra: Column) -> list[Block]:
    first = contest.first
    units = "" if first.metric == "episode_return" or first.mode == "solve" else f" ({METRICS[first.metric]})"
    table = Table.of(caption + units, [*RESULTS[first.mode], *extra], contest.results())
    blocks: list[Block] = [table, Notes(contest_notes(contest))]
    for rows in offline.by_data(contest.rows):
        if beside := offline.beside(rows, contest.view):
            blocks.append(Table.of("To read the offline results against (unranked)", BESIDE, beside))
        blocks.append(Notes(list(offline.data_notes(rows))))
    return blocks


def _details(contest: Contest, target: float | None) -> list[Block]:
    blocks: list[Block] = []
    solve, measured = contest.first.mode == "solve", measures.measures(contest, target)
    if estimates := offline.values(contest.rows):
        blocks.append(Table.of("Value estimates in offline training", VALUES, estimates))
    if solve and measured:
        blocks.append(Table.of("Online score of the chosen trial", SOLVE_ONLINE, contest.results()))
    if differences := compare.differences(contest):
        blocks.append(Table.of("Differences, paired by seed", DIFFERENCES, differences))
    if measured:
        key = (
            f"to target: the median steps until the online score, over a tenth of the run, reaches "
            f"{number(measured[0]['target'])}. fall: from its peak to the last tenth."
        )
        blocks += [Table.of("Sample efficiency, compute and stability", MEASURES, measured), Notes([key])]
    if len(contest.scored) > 1:
        if not solve:
            blocks.append(Table.of("Score (and rank) under each metric", BY_METRIC, compare.by_metric(contest)))
        caption = f"{'Best validation return' if solve else 'Charged score'} (and rank) if stopped early"
        blocks.append(Table.of(caption, BY_LENGTH, compare.by_length(contest)))
    if settings := sensitivity.settings(contest):
        blocks.append(Table.of("Each setting tried by hand, on its own", SETTINGS, settings))
    values = Column("seed: score", lambda entry: entry["values"], text=True)
    seeds = [
        row.identity
        | {"values": ", ".join(f"{r.seed}: {number(v)}" for r, v in zip(row.runs, row.headline, strict=True))}
        for row in contest.scored
    ]
    return [*blocks, Table.of("Each seed", [*AGENT, values], seeds)]


def _across(suite: Suite) -> list[Block]:
    notes = [
        f"Covers {'; '.join(contest.title for contest in suite.contests)}.",
        "On each environment the worst run counts as 0 and the best as 1. Intervals are stratified bootstraps, which "
        "are too narrow with few seeds. ranks, first in: the ranking by mean on halves of the environments.",
    ]
    if suite.left_out:
        notes.append(f"Left out, for want of a comparable score on every environment: {'; '.join(suite.left_out)}.")
    return [
        Heading(f"Across {len(suite.contests)} environments, {suite.mode} mode"),
        Table.of("Normalised score", AGGREGATES, suite.aggregates()),
        Notes(notes),
        Table.of("Probability of improvement", IMPROVEMENTS, suite.improvements()),
    ]
