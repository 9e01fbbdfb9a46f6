"""The protocol card: what a paper must state for its results to be understood, from the records of what ran."""

from collections.abc import Callable
from typing import Any

from harness.analysis import offline
from harness.analysis.document import Block, Heading, Notes, Table, column
from harness.analysis.results import Contest, marks, reported_setting
from harness.analysis.rows import Row
from harness.analysis.runs import ScoredRun
from harness.analysis.view import METRICS
from harness.analysis.wording import count, flatten, number, plural, seed_list, spell

DECLARATIONS = {
    "proxy": "Proxy: the simulator stands in for deployment. Each run has one environment, seeded once and reset only "
    "when an episode ends. Every step is charged, those of the search included.",
    "solve": "Solve: the simulator is the problem. Parallel environments, chosen states and separate evaluation are "
    "allowed and counted as compute. The results say nothing about learning in deployment.",
}
DESCRIBED = {
    "Observation": "observation",
    "Actions": "actions",
    "Termination": "termination",
    "Stochasticity": "stochasticity",
    "Reward processing": "reward",
}
MOST_SOURCES = 20
COLUMNS = [column("item", "item", str), column("as run", "value", str)]


def card(contests: list[Contest]) -> list[Block]:
    runs = [run for contest in contests for row in contest.rows for run in row.involved]
    blocks: list[Block] = [Heading("Protocol card")]
    if not runs:
        return [*blocks, Notes(["No run is done yet."])]
    for contest in contests:
        if contest.scored:
            blocks += [Heading(contest.title, 3), _table("Problem", _problem(contest))]
            blocks += [_table(f"Agent: {row.name}", _agent(row)) for row in contest.scored]
    names = sorted({name for run in runs for name in run.record.software})
    software = {name: "; ".join(sorted({run.record.software.get(name, "") for run in runs} - {""})) for name in names}
    return [
        *blocks,
        Heading("Software", 3),
        _table("Versions", {"code": _each(runs, lambda run: run.code), **software}),
    ]


def _table(caption: str, items: dict[str, str]) -> Table:
    return Table.of(caption, COLUMNS, [{"item": item, "value": value} for item, value in items.items() if value])


def _each(runs: list[ScoredRun], fact: Callable[[ScoredRun], Any]) -> str:
    """A fact about these runs, or each version of it if they differ."""
    return " | ".join(dict.fromkeys(str(fact(run)) for run in runs))


def _problem(contest: Contest) -> dict[str, str]:
    first, runs = contest.first, [run for row in contest.rows for run in row.runs]

    def described(key: str, words: Callable[[Any], str] = str) -> str:
        return _each(runs, lambda run: words(run.record.environment.get(key, "")))

    online = f"the {METRICS[first.metric]}, from raw rewards over all of a lifetime"
    if not contest.view.whole:
        online += ", then cut to {:.0%} to {:.0%} of each run".format(*contest.view.window)
    return {
        "Mode": DECLARATIONS[first.mode],
        "Test environment": spell({key: value for key, value in first.problem.items() if key != "metric"}),
        "Software layers": described("layers", ", ".join),
        "Packages": _sources(runs, "packages"),
        "Files read (digests)": _sources(runs, "files"),
        **{item: described(key) for item, key in DESCRIBED.items()},
        "Score": "The chosen policy's mean raw return on fresh episodes"
        if first.mode == "solve"
        else f"Online: {online}",
        "Evaluation discount": f"{contest.view.discount:g}",
    }


def _sources(runs: list[ScoredRun], kind: str) -> str:
    found = sorted({f"{name} {value}" for run in runs for name, value in run.record.sources.get(kind, {}).items()})
    return ", ".join(found[:MOST_SOURCES]) + (
        f", and {len(found) - MOST_SOURCES:,} more" if found[MOST_SOURCES:] else ""
    )


def _agent(row: Row) -> dict[str, str]:
    first, run = row.first, row.runs[0]
    algo, mode = first.config["algo"], first.config["mode"]
    settings = {key: value for key, value in first.hyperparameters.items() if key not in first.space}
    return {
        "Implementation": settings.pop("target"),
        "Fixed settings": spell(flatten(settings)),
        "Origin of the preset": algo["origin"] + (" Tuned on this very task." if algo.get("task_tuned") else ""),
        "Training discount": "Searched" if "gamma" in first.space else str(algo.get("gamma", "None")),
        "Run length": _length(run),
        "Chosen-state resets": spell(flatten(mode.get("resets") or {})),
        "Data": spell(flatten(first.data)),
        "Cost of the data": offline.describe([row]) if first.data else "",
        "Evaluation": _evaluation(run),
        "Search": _search(run),
        "Search space": "; ".join(f"{key}: {spell(flatten(values))}" for key, values in first.space.items()),
        "Search by hand": _by_hand(row),
        "Tuning environments": _tuning_environments(row),
        "Seeds": _seeds(row),
        "Compute": _compute(row),
        "Updates": _each(row.runs, lambda each: each.record.update_path or ""),
    }


def _length(run: ScoredRun) -> str:
    if not run.data:
        return f"{run.steps:,} steps a run, in {plural(run.num_envs, 'environment')} at a time"
    training = f"{plural(run.config['budget'].get('updates') or 0, 'update')} for each candidate, with no environment"
    return training if run.streamless else f"{training}; {run.steps:,} steps a run, frozen"


def _evaluation(run: ScoredRun) -> str:
    mode = run.config["mode"]
    if run.mode == "proxy":
        steps = sum(segment.steps for segment in run.record.segments if segment.purpose == "evaluation")
        return f"In the stream, charged: {steps:,} steps of a frozen policy" if steps else "None"
    validations, tests = ([e for e in run.record.evaluations if e.purpose == p] for p in ("validation", "test"))
    episodes = [plural(len(group[0].returns) if group else 0, "episode") for group in (validations, tests)]
    extras = spell(flatten({key: mode.get(key) for key in ("eval_kwargs", "eval_seeds")}))
    return (
        f"On separate copies: {plural(len(validations), 'validation')} of {episodes[0]}, "
        f"then the {mode.get('keep') or 'best'} checkpoint on a test of {episodes[1]}. {extras}"
    ).strip()


def _search(run: ScoredRun) -> str:
    if run.search == "none":
        return "None"
    trials = {segment.trial for segment in run.record.segments if segment.purpose == "trial"}
    steps = sum(segment.steps for segment in run.record.segments if segment.purpose == "trial")
    words = f"{run.search}, separately for every seed"
    if trials:
        cost = f"{run.record.updates:,} updates" if run.streamless else f"{steps:,} steps"
        words += f": {plural(len(trials), 'trial')}, {cost} in all"
    if trials and run.mode == "proxy":
        fresh = run.config["search"]["final"] == "fresh"
        words += ", then a fresh agent with the winning setting" if fresh else ", then the winner goes on"
    return words


def _by_hand(row: Row) -> str:
    if not row.charges:
        return "None in this study" if not (row.longer or row.unscored) else "Some, not charged: see the results' notes"
    others = plural(len(row.involved) - len(row.runs), "other run")
    return f"{others}, for {row.steps:,} steps a seed ({', '.join(marks(row))}). Reported: {reported_setting(row)}"


def _tuning_environments(row: Row) -> str:
    places = [f"{row.first.env}, the test environment"] if row.charges else []
    if transfer := row.runs[0].transfer:
        places.append(f"{', '.join(transfer['envs'])}: {transfer['steps']:,} steps a seed, not in the score")
    elif row.first.search != "none" and not places:
        places.append(f"{row.first.env}, the test environment")
    return "; ".join(places) or "None, beyond the origin of the preset"


def _seeds(row: Row) -> str:
    done = {run.seed for run in row.runs}
    absent = seed_list(run.seed for run in row.planned if run.seed not in done)
    return f"{len(done)}: {seed_list(done)}" + (f". Planned, but without a score: {absent}" if absent else "")


def _compute(row: Row) -> str:
    records = [run.record for run in row.involved]
    parts = [
        f"{number(sum(record.cpu_seconds for record in records))} CPU seconds",
        f"{number(sum(record.gpu_seconds for record in records))} GPU seconds",
        f"{count(sum(record.updates for record in records))} updates",
        f"{count(sum(record.steps + record.simulator_steps for record in records))} simulator steps",
    ]
    return f"{', '.join(parts)}, over all seeds"
