"""What a reader must be told beside a table, so that nothing is dropped or flattered in silence."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from harness.analysis import compare, offline
from harness.analysis.results import Contest, reported_setting
from harness.analysis.rows import Row, grouped
from harness.analysis.view import METRICS, View
from harness.analysis.wording import count, number, percent, plural, seed_list

TAIL_LIMIT = 0.1
ENOUGH_SEEDS = 10


def contest_notes(contest: Contest) -> list[str]:
    notes = []
    for row, step in contest.paybacks.items():
        when = f"not reached by step {row.steps:,}" if np.isnan(step) else f"at step {count(step)}"
        notes.append(f"{row.name}: break-even with untuned {when}.")
    for row in contest.rows:
        own = *_search_notes(row), *_absences(row), *_cautions(row), *offline.row_notes(row)
        notes += [f"{row.name}: {note}" for note in own]
    notes += _disagreement(contest)
    if contest.apart and contest.scored:
        notes.append(f"Not ranked with the other rows of {contest.first.env}, which differ in {contest.apart}.")
    return notes


def reference_notes(contest: Contest) -> list[str]:
    known = ", ".join(f"{name} {number(value)}" for name, value in contest.references.items())
    return [f"Expected returns of known policies: {known}."] if known else []


def study_notes(contests: list[Contest], view: View) -> list[str]:
    notes = []
    if view.metric:
        notes.append(f"Online scores are the {METRICS[view.metric]}.")
    if not view.whole:
        first, last = map(percent, view.window)
        notes.append(f"Online scores cover only {first} to {last} of each run, so they are not the full charge.")
    if view.discount != 1:
        notes.append(f"Online and test returns are discounted by {view.discount:g} a step; validation returns are not.")
    if any(len(row.runs) < ENOUGH_SEEDS for contest in contests for row in contest.scored):
        notes.append(f"With fewer than {ENOUGH_SEEDS} seeds an interval is only a rough guide; one seed has none.")
    return notes


def _search_notes(row: Row) -> Iterator[str]:
    if row.charges:
        others = plural(len(row.involved) - len(row.runs), "other run")
        chosen = f" The reported setting is {setting}." if (setting := reported_setting(row)) else ""
        if row.first.mode == "proxy":
            yield f"restarted trials, by hand: {others} are charged, for a lifetime of {row.steps:,} steps.{chosen}"
        else:
            yield f"a search by hand: {others} count in its steps and compute.{chosen}"
    if row.shared:
        yield "one shared search, so the interval leaves out the luck of that search."
    if row.unscored:
        yield f"not charged, for want of a score: {plural(len(row.unscored), 'run')} of its search by hand."
    if row.longer:
        yield f"not charged for {plural(row.longer, 'other setting')} that ran only at longer budgets."
    if tuned := [run.transfer for run in row.runs if run.transfer]:
        envs, steps = ", ".join(tuned[0]["envs"]), row.total(lambda run: run.transfer_steps).mean()
        yield f"tuned on {envs} for {count(steps)} steps a seed, which are not in this score."
    if row.first.config["algo"].get("task_tuned"):
        yield f"its preset was tuned on this task, at a cost not shown. Origin: {row.first.config['algo']['origin']}"


def _absences(row: Row) -> Iterator[str]:
    done = {run.seed for run in row.runs}
    waiting = [run for run in row.planned if run.seed not in done and run.status != "failed"]
    for runs in grouped(waiting, lambda run: run.status):
        yield f"no score yet for seed {seed_list(run.seed for run in runs)} ({runs[0].status})."
    failed = [run for setting in row.settings for run in setting if run.status == "failed"]
    for runs in grouped(failed, lambda run: run.error):
        names = ", ".join(run.run_id for run in runs[:3]) + (", ..." if len(runs) > 3 else "")
        yield f"seed {seed_list(run.seed for run in runs)} failed and has no score ({names}). {runs[0].error or ''}"
    if repeats := sum(run.status == "done" for run in row.planned) - len(row.runs):
        yield f"each seed counts once, which leaves out {plural(repeats, 'repeat')} of the same setting."


def _cautions(row: Row) -> Iterator[str]:
    tails = [run for run in row.runs if run.tail_share > TAIL_LIMIT]
    if tails and (row.first.mode, row.first.metric) in (("proxy", "episode_return"), ("proxy", "episode_mean")):
        seeds, share = seed_list(run.seed for run in tails), percent(max(run.tail_share for run in tails))
        yield f"an unfinished episode is up to {share} of the lifetime (seed {seeds}). Consider reward_rate."
    if blank := [run.seed for run, score in zip(row.runs, row.headline, strict=True) if np.isnan(score)]:
        yield f"seed {seed_list(blank)} has no episode to score, so the row has no mean."
    if broken := [run.seed for run in row.runs if run.record.breaks]:
        yield f"a resume could not restore the environment, which broke the stream (seed {seed_list(broken)})."
    if len(versions := {run.code for run in row.runs}) > 1:
        yield f"its runs come from {len(versions)} versions of the code."


def _disagreement(contest: Contest) -> list[str]:
    """A metric disagrees if it reverses some pair. One that ties them, as reward rate does on CartPole, does not."""
    own, table = contest.first.metric, compare.by_metric(contest)
    ranks = {metric: [row[f"rank_{metric}"] for row in table] for metric in METRICS}
    pairs = {metric: combinations(zip(ranks[own], ranks[metric], strict=True), 2) for metric in METRICS}
    others = [metric for metric in METRICS if any((a[0] - b[0]) * (a[1] - b[1]) < 0 for a, b in pairs[metric])]
    return [f"The ranking by {' and by '.join(others)} disagrees with that by {own}."] if others else []
