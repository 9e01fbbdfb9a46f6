"""One run as analysis sees it. Its config is plain data, so a study stays readable without the code that made it."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from harness.analysis import stats
from harness.analysis.view import View
from harness.analysis.wording import flatten
from harness.config.verbatim import readable
from harness.scores import Curve, Scores, kept_window
from harness.store.record import Ending, Episodes, Record, Segment
from harness.store.runs import RunFolder
from harness.sweep.scheduler import SlurmError
from harness.sweep.status import survey

_BOOKKEEPING = ("name", "kind", "origin", "task_tuned", "space")


def fingerprint(*values: Any) -> str:
    return json.dumps(values, sort_keys=True)


@dataclass(eq=False)
class Run:
    """A run that was planned. It has no score unless it is a `ScoredRun`."""

    folder: RunFolder
    config: dict[str, Any]
    code: str
    titles: dict[str, str]  # As planned.
    algo: str  # Titles as tables show them, which tell apart whatever shares a planned one.
    env: str
    metric: str
    status: str
    error: str | None
    # Enough of `data` to tell it from the study's other data sets. Rows set it, as they do the titles.
    data_terms: dict[str, Any] = field(default_factory=dict, kw_only=True)
    # Those of its `sources` in which the study's runs of this environment differ. Rows set it too.
    version: dict[str, str] = field(default_factory=dict, kw_only=True)

    @property
    def run_id(self) -> str:
        return self.folder.run_id

    @property
    def seed(self) -> int:
        return self.config["seed"]

    @property
    def mode(self) -> str:
        return self.config["mode"]["name"]

    @property
    def num_envs(self) -> int:
        return self.config["mode"]["num_envs"]

    @property
    def search(self) -> str:
        return self.config["search"]["name"]

    @property
    def budget(self) -> int:
        """What makes one run of a hand search a pilot for another."""
        return self.config["budget"]["updates" if self.streamless else "steps"]

    @property
    def data(self) -> dict[str, Any]:
        """The data set that an offline run learns from. Empty for an online one."""
        data = {key: value for key, value in (self.config.get("data") or {}).items() if key != "compare_online"}
        if "behaviour" in data:
            data["behaviour"] = {key: value for key, value in data["behaviour"].items() if key != "origin"}
        return data

    @property
    def declared(self) -> bool:
        """Is it an offline run that may be ranked with online ones?"""
        return bool(self.data and self.config["data"].get("compare_online"))

    @property
    def streamless(self) -> bool:
        """An offline run in solve mode takes no steps but those of evaluation, and its budget is in updates."""
        return self.mode == "solve" and self.config["budget"]["steps"] is None

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return {key: value for key, value in self.config["algo"].items() if key not in _BOOKKEEPING}

    @property
    def space(self) -> dict[str, Any]:
        """What this run's search explored."""
        return {} if self.search == "none" else self.config["search"].get("space") or self.config["algo"]["space"]

    @cached_property
    def setting(self) -> dict[str, Any]:
        """What a hand search may vary, under the keys that users type."""
        search = {} if self.search == "none" else {**self.config["search"], "space": self.space}
        # How long to train before deploying is a choice like any other. In solve mode it is the budget.
        updates = None if self.streamless else self.config["budget"].get("updates")
        return flatten({"algo": self.hyperparameters, "search": search, "budget.updates": updates})

    @property
    def sources(self) -> dict[str, str]:
        """The version of each package that its environment came from, and the digest of each file that it read."""
        return {}

    @property
    def problem(self) -> dict[str, Any]:
        return self.definition | self.version

    @cached_property
    def definition(self) -> dict[str, Any]:
        """The environment's settings, whichever preset it was reached through."""
        env = {key: value for key, value in self.config["env"].items() if key not in ("name", "picklable", "kwargs")}
        if env.get("isolate"):  # Only opting out can change what it does.
            del env["isolate"]
        return flatten(env) | flatten(self.config["env"].get("kwargs", {}), "kwargs.", verbatim=True)

    @cached_property
    def conditions(self) -> dict[str, Any]:
        """What else gives a run a row of its own, besides its label, search and budget."""
        updates = self.budget if self.streamless and self.declared else None  # Its table no longer says.
        agent = {"algo": self.config["algo"]["name"], "mode": self.config["mode"]}
        return flatten({**agent, **self.data_terms, "budget.updates": updates})

    @property
    def family(self) -> str:
        """Equal for the runs of one hand search."""
        config = self.config
        agent = config["algo"]["name"], config.get("label") or config["algo"]["name"], self.search
        return fingerprint(agent, self.problem, self.data, self.streamless, config["mode"].get("resets"))

    @property
    def arm(self) -> str:
        """Equal for the runs of one hand search that share a row."""
        return fingerprint(self.conditions, self.budget)


@dataclass(eq=False)
class ScoredRun(Run):
    record: Record  # Less its episodes, which `curve` and the fields below sum up.
    curve: Curve
    scores: Scores
    episodes: int  # Finished ones.
    by_metric: dict[str, float]  # The whole run's score under each metric.
    worst_episode: float
    tail_share: float  # Of the steps, in episodes that never finished.

    @property
    def steps(self) -> int:
        return self.record.steps

    @property
    def sources(self) -> dict[str, str]:
        return self.record.sources.get("packages", {}) | self.record.sources.get("files", {})

    @property
    def kept(self) -> tuple[int, int]:
        return kept_window(self.record, self.mode)

    @property
    def kept_segment(self) -> Segment:
        """The one that starts where the kept steps do."""
        if self.streamless:  # They all start at 0.
            return next((s for s in self.record.segments if s.won), self.record.segments[0])
        return next((s for s in self.record.segments if s.start >= self.kept[0]), self.record.segments[-1])

    @property
    def diverged(self) -> int:
        return sum(segment.status == "diverged" for segment in self.record.segments)

    @property
    def transfer(self) -> dict[str, Any]:
        """The search on other environments, if there was one: a cost shown beside the score, never in it."""
        return self.record.transfer or {}

    @property
    def transfer_steps(self) -> int:
        return self.transfer.get("steps", 0)

    @property
    def merit(self) -> float:
        """What a setting is chosen on. Test episodes never take part."""
        score = self.kept_segment.score if self.mode == "solve" else self.scores.charged
        return -np.inf if score is None or np.isnan(score) else score


def read_run(folder: RunFolder, view: View) -> Run:
    plan = folder.read_plan()
    config, titles = readable(plan["config"]), plan["titles"]
    metric = view.metric or config["env"]["metric"]
    run = Run(folder, config, plan["code"], titles, titles["algo"], titles["env"], metric, "pending", None)
    if not folder.finished:
        return run
    record = folder.read()
    run.status, run.error = record.status, record.error
    return _score(run, record, view) if record.status == "done" else run


def look_up_unfinished(runs: list[Run], study: Path) -> None:
    """Say of each run without a result whether it is running, pending, lost, or stopped by an exception."""
    unfinished = [run for run in runs if run.status == "pending"]
    try:
        standings = survey(study, causes=False).runs if unfinished else {}
    except SlurmError:  # Results can be read while the scheduler is down.
        return
    for run in unfinished:
        standing = standings.get(run.run_id)
        if standing and standing.status != "done":  # It may have finished since it was read.
            run.status, run.error = standing.status, standing.cause if standing.status == "failed" else None


def _score(run: Run, record: Record, view: View) -> ScoredRun:
    record = view.discounted(record, run.folder, run.num_envs)
    curve = view.curve(record, run.folder, run.metric, run.num_envs)
    episodes, steps = record.episodes, record.steps or np.nan
    returns = episodes.episode_return[episodes.ending <= Ending.TRUNCATED].astype(float)
    weighted = curve if run.metric == "episode_return" else Curve.of_episodes(episodes, run.num_envs)
    return ScoredRun(
        **vars(run),
        record=replace(record, episodes=Episodes(*np.empty((5, 0)))),
        curve=curve,
        scores=view.score(record, curve, run.mode),
        episodes=len(returns),
        by_metric={
            "episode_return": float(weighted.mean(0, record.steps)),
            "reward_rate": float(record.bins["reward"].sum(dtype=float) / steps),
            "episode_mean": stats.mean(returns),
        },
        worst_episode=float(returns.min()) if len(returns) else np.nan,
        tail_share=float(episodes.length[episodes.ending == Ending.UNFINISHED].sum() / steps),
    )
