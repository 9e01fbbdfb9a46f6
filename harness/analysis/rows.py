"""The rows of a results table, and the charge for sweeps made by hand.

Runs of one algorithm, environment and search option that differ in their settings are one hand search. Each of its
rows reports one setting, and each seed of that setting pays for the runs that it took to find it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from harness.analysis import stats
from harness.analysis.runs import Run, ScoredRun, fingerprint
from harness.analysis.wording import differing, flatten, told_apart
from harness.spec import Array

Item = TypeVar("Item")


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def scored(runs: Iterable[Run]) -> list[ScoredRun]:
    """The runs that are done, in order of seed. A seed that ran twice, as on two devices, counts once."""
    done = (run for run in runs if isinstance(run, ScoredRun))
    return sorted((repeats[0] for repeats in grouped(done, lambda run: run.seed)), key=lambda run: run.seed)


def by_setting(runs: Iterable[Run]) -> list[list[Run]]:
    return grouped(runs, lambda run: fingerprint(run.setting))


@dataclass
class Charge:
    """Runs that take one place in every seed's lifetime. `shares` [seeds, runs] is how much of each a seed pays."""

    runs: list[ScoredRun]
    shares: Array

    @property
    def steps(self) -> float:
        return (self.shares @ [run.steps for run in self.runs]).mean()


@dataclass(eq=False)
class Row:
    planned: list[Run]  # The reported setting's runs, done or not.
    settings: list[list[Run]]  # Every setting that ran under this row's conditions, the reported one included.
    runs: list[ScoredRun]  # One for each seed that is done.
    charges: list[Charge] = field(default_factory=list)
    unscored: list[Run] = field(default_factory=list)  # Runs that would be charged, if they had a score.
    longer: int = 0  # Other settings that ran only at longer budgets, which the rule leaves uncharged.
    online_peers: list["Row"] = field(default_factory=list)  # Offline: DQN online, for as many steps as the data has.
    simulated: int = 0  # Offline: other settings that ran in solve mode, where there is no online reward to charge.

    @property
    def first(self) -> Run:
        """Stands for what all the row's runs have in common."""
        return self.planned[0]

    @property
    def name(self) -> str:
        return self.first.algo if self.first.search == "none" else f"{self.first.algo}, {self.first.search} search"

    @property
    def identity(self) -> dict[str, Any]:
        first = self.first
        return {"algo": first.algo, "env": first.env, "mode": first.mode, "search": first.search}

    @property
    def declared(self) -> bool:
        return any(run.declared for run in self.planned)

    @property
    def involved(self) -> list[ScoredRun]:
        """Every run that some seed pays for."""
        others = (charge.runs[index] for charge in self.charges for index in np.flatnonzero(charge.shares.sum(axis=0)))
        return [*self.runs, *others]

    @property
    def shared(self) -> bool:
        """Do seeds pay for runs in common? Then the interval leaves out the luck of the search."""
        return any(((charge.shares > 0).sum(axis=0) > 1).any() for charge in self.charges)

    @property
    def untuned(self) -> bool:
        return self.first.search == "none" and not self.charges and not self.first.config["algo"].get("task_tuned")

    def own(self, quantity: Callable[[ScoredRun], Any]) -> Array:
        """[seeds]: of each seed's own run."""
        return np.array([quantity(run) for run in self.runs], dtype=float)

    def total(self, quantity: Callable[[ScoredRun], float]) -> Array:
        """[seeds]: summed over all that each seed pays for."""
        others = (charge.shares @ [quantity(run) for run in charge.runs] for charge in self.charges)
        return sum(others, self.own(quantity))

    def pooled(self, score: Callable[[ScoredRun], float], metric: str) -> Array:
        """[seeds]: the mean of a score over all that each seed pays for, weighted as `metric` weighs."""

        def weight(run: ScoredRun) -> float:
            return 0 if np.isnan(score(run)) else run.episodes if metric == "episode_mean" else run.steps

        if not self.charges:
            return self.own(score)
        with np.errstate(invalid="ignore"):
            return self.total(lambda run: weight(run) and weight(run) * score(run)) / self.total(weight)

    @cached_property
    def charged(self) -> Array:
        return self.pooled(lambda run: run.scores.charged, self.first.metric)

    @cached_property
    def headline(self) -> Array:
        """[seeds]: what this row is ranked on."""
        return self.own(lambda run: run.scores.best_return) if self.first.mode == "solve" else self.charged

    @cached_property
    def steps(self) -> int:
        """A seed's true lifetime."""
        if self.first.streamless:
            return 0
        return round(self.total(lambda run: run.steps).mean()) if self.runs else self.first.budget

    @property
    def search_steps(self) -> int:
        """Of the search within a run."""
        return max(run.scores.search_steps for run in self.runs)

    @property
    def median_run(self) -> ScoredRun:
        """The run nearest the median, and of those the lowest seed."""
        distance = np.abs(self.headline - np.median(self.headline))
        return self.runs[int(np.argmax(np.isclose(distance, distance.min(), rtol=1e-9, atol=0)))]

    def online(self, start: Array, stop: Array) -> Array:
        """[seeds, windows]: the mean of g_t in windows of the true lifetime, in which charged runs come first."""

        def sums(runs: list[ScoredRun], offset: float) -> Array:
            return np.array([run.curve.sums(start - offset, stop - offset) for run in runs])

        offset, total = 0.0, np.zeros(1)
        for charge in self.charges:
            total = total + np.tensordot(charge.shares, sums(charge.runs, offset), axes=1)
            offset += charge.steps
        total = total + sums(self.runs, offset)
        with np.errstate(invalid="ignore", divide="ignore"):
            return total[:, 0] / total[:, 1]


def make_rows(runs: list[Run]) -> list[Row]:
    """Group runs into rows, giving different things that share a title different titles."""
    for same_settings in grouped(runs, lambda run: fingerprint(run.definition)):
        _tell_versions_apart(same_settings)
    for same_problem in grouped(runs, lambda run: fingerprint(run.problem)):
        _retitle([same_problem], "env", [min(run.env for run in same_problem)])
    for same_title in grouped(runs, lambda run: run.env):
        problems = grouped(same_title, lambda run: fingerprint(run.problem))
        _retitle(problems, "env", told_apart(same_title[0].env, [group[0].problem for group in problems]))
    for same_source in grouped((run for run in runs if run.data), lambda run: (run.env, run.data.get("name"))):
        sets = grouped(same_source, lambda run: fingerprint(run.data))
        own = differing([flatten(group[0].data, "data.") for group in sets])
        _retitle(sets, "data_terms", [flatten({"data": same_source[0].data.get("name"), **terms}) for terms in own])
    for same_title in grouped(runs, lambda run: (run.algo, run.env, run.mode)):
        agents = grouped(same_title, lambda run: fingerprint(run.conditions))
        conditions = [dict(group[0].conditions) for group in agents]
        if len({each["budget.updates"] for each in conditions if "budget.updates" in each}) == 1:
            conditions = [{key: each[key] for key in each if key != "budget.updates"} for each in conditions]
        _retitle(agents, "algo", told_apart(same_title[0].algo, conditions))
    families = grouped(runs, lambda run: run.family)
    rows = [_make_row(arm, family) for family in families for arm in grouped(family, lambda run: run.arm)]
    for row in (row for row in rows if row.first.data):
        _relate_offline(row, [other for other in rows if other.first.env == row.first.env])
    return sorted(rows, key=lambda r: (r.first.env, r.first.mode, r.first.budget, r.first.algo, not r.untuned, r.name))


def _tell_versions_apart(runs: list[Run]) -> None:
    """Runs may have read different files, but two that differ in the content of one were not on the same problem."""
    values = defaultdict(set)
    for name, value in {pair for run in runs for pair in run.sources.items()}:
        values[name].add(value)
    disputed = sorted(name for name, found in values.items() if len(found) > 1)
    for run in runs if disputed else ():
        run.version = {name: run.sources[name] for name in disputed if name in run.sources}


def _retitle(groups: list[list[Run]], attribute: str, titles: list[Any]) -> None:
    for group, title in zip(groups, titles, strict=True):
        for run in group:
            setattr(run, attribute, title)


def _relate_offline(row: Row, others: list[Row]) -> None:
    first = row.first
    for other in others:
        run = other.first
        if not run.data and (run.config["algo"]["name"], run.search, run.mode) == ("dqn", "none", first.mode):
            row.online_peers += [other] * (run.budget == first.data.get("size"))
        elif run.streamless and first.mode == "proxy" and (run.titles, run.data) == (first.titles, first.data):
            row.simulated += sum(runs[0].hyperparameters != first.hyperparameters for runs in other.settings)


def _make_row(arm: list[Run], family: list[Run]) -> Row:
    settings = by_setting(arm)
    reported = max(settings, key=lambda runs: (len(scored(runs)), stats.mean([run.merit for run in scored(runs)])))
    row = Row(reported, settings, scored(reported))
    tried = by_setting(family)
    if len(tried) == 1 or not row.runs:
        return row
    budget, others = row.first.budget, [runs for runs in tried if runs[0].setting != row.first.setting]
    pilots = [run for run in family if run.budget < budget]
    rivals = [[run for run in runs if run.budget == budget] for runs in others]
    row.charges = [Charge([run], np.ones((len(row.runs), 1))) for run in pilots if isinstance(run, ScoredRun)]
    row.charges += [_one_run_each(row, runs) for runs in rivals if scored(runs)]
    row.unscored = [run for runs in (pilots, *rivals) for run in runs if not isinstance(run, ScoredRun)]
    row.longer = sum(all(run.budget > budget for run in runs) for runs in others)
    return row


def _one_run_each(row: Row, rival: list[Run]) -> Charge:
    """Each seed pays for its own run of another setting, or else for the mean of that setting's runs."""
    arm = row.first.arm
    runs = scored(sorted(rival, key=lambda run: run.arm != arm))
    own = row.own(lambda run: run.seed)[:, None] == [run.seed for run in runs]
    return Charge(runs, np.where(own.any(axis=1, keepdims=True), own, 1 / len(runs)))
