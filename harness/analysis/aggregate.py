"""Results across environments. They come second: a mean can hide which tasks got better and which worse."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from harness.analysis import stats
from harness.analysis.compare import ALL_PAIRS_UP_TO
from harness.analysis.results import Contest
from harness.analysis.rows import Row, grouped
from harness.spec import Array

MAX_SUBSETS = 1000


@dataclass(eq=False)
class Suite:
    """The agents of one mode that have a comparable score on each of several environments."""

    mode: str
    contests: list[Contest]  # One for each environment.
    # Best first. For each environment, seeds' scores scaled so that its worst run has 0 and its best 1.
    scores: dict[str, list[Array]]
    left_out: list[str]  # Agents that lack some environment.

    def aggregates(self) -> list[dict[str, Any]]:
        table = []
        for (agent, samples), ranks in zip(self.scores.items(), self._subset_ranks().T, strict=True):
            mean, iqm = (stats.stratified(statistic, samples) for statistic in (stats.mean_of_means, stats.iqm))
            table.append(
                {"mode": self.mode, "agent": agent, "envs": len(samples)}
                | dict(zip(("mean", "mean_low", "mean_high"), mean[:3], strict=True))
                | dict(zip(("iqm", "iqm_low", "iqm_high"), iqm[:3], strict=True))
                | {"best_rank": ranks.min(), "worst_rank": ranks.max(), "first_share": (ranks == 1).mean()}
            )
        return table

    def improvements(self) -> list[dict[str, Any]]:
        agents = list(self.scores)
        pairs = combinations(agents, 2) if len(agents) <= ALL_PAIRS_UP_TO else ((agents[0], b) for b in agents[1:])
        columns = ("probability", "ci_low", "ci_high")
        return [
            {"mode": self.mode, "agent": a, "other_agent": b}
            | dict(zip(columns, stats.improvement(self.scores[a], self.scores[b])[:3], strict=True))
            for a, b in pairs
        ]

    def profile(self, agent: str, levels: Array) -> Array:
        """The share of the agent's runs that score above each level. Each environment counts equally."""
        return stats.mean_of_means([sample > levels[:, None] for sample in self.scores[agent]])

    def _subset_ranks(self) -> Array:
        """[subsets, agents]: the ranking by mean on every half of the environments, or on a sample of the halves."""
        means = np.array([[sample.mean() for sample in samples] for samples in self.scores.values()]).T
        envs, size = len(means), math.ceil(len(means) / 2)
        if math.comb(envs, size) <= MAX_SUBSETS:
            subsets = np.array(list(combinations(range(envs), size)))
        else:
            subsets = np.random.default_rng(0).permuted(np.tile(np.arange(envs), (MAX_SUBSETS, 1)), axis=1)[:, :size]
        return np.array([stats.ranks(means[subset].mean(axis=0)) for subset in subsets])


def make_suites(contests: list[Contest]) -> list[Suite]:
    """For each mode, take each environment's largest contest, and of equally large ones the longest."""
    suites = []
    for same_mode in grouped(contests, lambda contest: (contest.first.mode, _only_offline(contest))):
        by_env = grouped((each for each in same_mode if len(_entrants(each)) > 1), lambda each: each.first.env)
        chosen = [max(group, key=lambda each: (len(_entrants(each)), each.rows[0].steps)) for group in by_env]
        entrants = [_entrants(contest) for contest in chosen]
        everyone = sorted({row.name for contest in same_mode for row in contest.rows})
        agents = [name for name in everyone if all(name in rows for rows in entrants)]
        if len(chosen) > 1 and len(agents) > 1:
            scaled = [_scaled([rows[name].headline for name in agents]) for rows in entrants]
            scores = {name: [samples[index] for samples in scaled] for index, name in enumerate(agents)}
            ordered = dict(sorted(scores.items(), key=lambda item: -float(stats.mean_of_means(item[1]))))
            suites.append(Suite(chosen[0].first.mode, chosen, ordered, [a for a in everyone if a not in agents]))
    return suites


def _only_offline(contest: Contest) -> bool:
    return bool(contest.first.data) and not contest.rows[0].declared


def _entrants(contest: Contest) -> dict[str, Row]:
    return {row.name: row for row in contest.scored if np.isfinite(row.headline).all()}


def _scaled(samples: list[Array]) -> list[Array]:
    low, high = min(map(np.min, samples)), max(map(np.max, samples))
    return [(sample - low) / (high - low) if high > low else np.full(len(sample), 0.5) for sample in samples]
