"""Per-environment results: what may be ranked together, and the figures of each row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from harness.analysis import offline, stats
from harness.analysis.payback import break_even
from harness.analysis.rows import Row, grouped
from harness.analysis.runs import Run, fingerprint
from harness.analysis.view import View
from harness.analysis.wording import differing, flatten, seed_list, spell

COLUMNS = (
    "algo env mode search n steps rank score ci_low ci_high charged uncharged final_return best_return failures "
    "failed_seeds missing_seeds search_share budget num_envs metric settings setting marks optimality_gap "
    "simulator_steps cpu_seconds gpu_seconds transfer_steps median_run "
    "data updates data_steps data_reward behaviour_noisy behaviour_greedy value_flags"
)


@dataclass(eq=False)
class Contest:
    """Rows that may be ranked together, best first: equal in environment, metric, mode and lifetime."""

    rows: list[Row]
    view: View
    apart: str = ""  # Why they are not ranked with the environment's other rows.

    @property
    def first(self) -> Run:
        return self.rows[0].first

    @property
    def scored(self) -> list[Row]:
        return [row for row in self.rows if row.runs]

    @property
    def title(self) -> str:
        first, terms = self.first, _terms(self.rows[0])
        unit = "updates" if first.streamless and not self.rows[0].declared else "steps"
        length = f"{terms['lifetime']:,} {unit}{' a trial' if first.mode == 'solve' else ''}"
        return ", ".join(
            filter(None, [first.env, f"{first.mode} mode", length, spell(terms["conditions"] | terms["data"])])
        )

    @property
    def short_title(self) -> str:
        """For the names of files."""
        terms = _terms(self.rows[0])
        extras = (
            [terms["mode"], str(terms["lifetime"]), spell(terms["conditions"] | terms["data"])] if self.apart else []
        )
        return "-".join(filter(None, [self.first.env, *extras]))

    @cached_property
    def ranks(self) -> list[float]:
        return stats.ranks(np.array([stats.mean(row.headline) for row in self.rows])).tolist()

    @cached_property
    def baselines(self) -> dict[Row, Row]:
        """For each row that ran a search, the same agent on its generic preset, if that ran too."""
        untuned = {row.first.algo: row for row in self.scored if row.untuned}
        tuned = [row for row in self.scored if row.first.search != "none"]
        return {row: untuned[row.first.algo] for row in tuned if row.first.algo in untuned}

    @cached_property
    def paybacks(self) -> dict[Row, float]:
        """The break-even step of each tuned row that has an untuned one to overtake. NaN: not reached."""
        if self.first.mode != "proxy" or self.first.metric == "episode_mean":  # That one has no g_t to add up.
            return {}
        return {
            row: break_even([run.curve for run in row.runs], [run.curve for run in other.runs], row.search_steps)
            for row, other in self.baselines.items()
            if not row.charges
        }

    @property
    def references(self) -> dict[str, float]:
        """The expected returns of known policies, where the scores are in the same units."""
        if (
            not self.scored
            or self.view.discount != 1
            or (self.first.metric, self.first.mode) == ("reward_rate", "proxy")
        ):
            return {}
        environment = self.scored[0].runs[0].record.environment
        return flatten({**environment.get("references", {}), "optimal": environment.get("optimal_return")})

    def results(self) -> list[dict[str, Any]]:
        optimum = self.references.get("optimal", np.nan)
        return [
            {**result, "rank": rank, "optimality_gap": optimum - result["score"], **_offline(row, self.view)}
            for row, result, rank in zip(self.rows, map(_result, self.rows), self.ranks, strict=True)
        ]


def _terms(row: Row) -> dict[str, Any]:
    """What must be equal, besides the environment. Solve mode pays for more trials in compute, not in lifetime."""
    first = row.first
    trial = first.data["size"] if row.declared else first.budget  # The paper's comparison: as many steps as data.
    return {
        "mode": first.mode,
        "lifetime": trial if first.mode == "solve" else row.steps,
        "conditions": flatten(first.config["mode"].get("eval_kwargs") or {}, "mode.eval_kwargs.", verbatim=True),
        "data": {} if row.declared else first.data_terms,
    }


def make_contests(rows: list[Row], view: View) -> list[Contest]:
    contests = []
    for same_env in grouped(rows, lambda row: row.first.env):
        groups = grouped(same_env, lambda row: fingerprint(_terms(row)))
        reasons = " and ".join(differing([_terms(group[0]) for group in groups])[0])
        for group in groups:
            group.sort(key=lambda row: -np.nan_to_num(stats.mean(row.headline), nan=-np.inf))
            contests.append(Contest(group, view, reasons))
    return contests


def marks(row: Row) -> list[str]:
    """What a reader must know before trusting this row."""
    found = {
        "restarted trials": bool(row.charges) and row.first.mode == "proxy",
        "hand search": bool(row.charges) and row.first.mode == "solve",
        "one shared search": row.shared,
        "task-tuned preset": row.first.config["algo"].get("task_tuned"),
        "tuned elsewhere": any(run.transfer for run in row.runs),
        "impossible values": offline.impossible(row),
    }
    return [mark for mark, applies in found.items() if applies]


def reported_setting(row: Row) -> str:
    """How the reported setting differs from the others of its hand search."""
    others = [*(runs[0] for runs in row.settings), *(charge.runs[0] for charge in row.charges)]
    return spell(differing([run.setting for run in (row.first, *others)])[0])


def _offline(row: Row, view: View) -> dict[str, Any]:
    """NaN where a row is online, or the figure is unknown."""
    return {
        "data": spell(row.first.data_terms),
        "updates": stats.mean(row.total(lambda run: run.record.updates)),
        "data_steps": offline.cost([row], "steps"),
        "data_reward": offline.cost([row], "reward"),
        "behaviour_noisy": stats.mean(offline.behaviour([row], "recorded", view)),
        "behaviour_greedy": stats.mean(offline.behaviour([row], "greedy", view)),
        "value_flags": len(offline.impossible(row)),
    }


def _result(row: Row) -> dict[str, Any]:
    first, estimate = row.first, stats.estimate(row.headline)
    done = {run.seed for run in row.runs}
    absent = [run for run in row.planned if run.seed not in done]
    return {
        **row.identity,
        "n": len(row.runs),
        "steps": row.steps,
        "score": estimate.mean,
        "ci_low": estimate.low,
        "ci_high": estimate.high,
        "charged": stats.mean(row.charged),
        "uncharged": stats.mean(row.own(lambda run: run.scores.uncharged)),
        "final_return": stats.mean(row.own(lambda run: run.scores.final_return)),
        "best_return": stats.mean(row.own(lambda run: run.scores.best_return)),
        "failures": sum(run.diverged for run in row.involved),
        "failed_seeds": seed_list(run.seed for run in absent if run.status == "failed"),
        "missing_seeds": seed_list(run.seed for run in absent if run.status != "failed"),
        "search_share": 1
        - stats.mean(row.own(lambda run: run.steps - run.scores.search_steps)) / (row.steps or np.nan),
        "budget": first.budget,
        "num_envs": first.num_envs,
        "metric": first.metric,
        "settings": len({fingerprint(run.setting) for run in (first, *row.involved)}),
        "setting": reported_setting(row),
        "marks": ", ".join(marks(row)),
        "simulator_steps": stats.mean(row.total(lambda run: run.record.simulator_steps)),
        "cpu_seconds": stats.mean(row.total(lambda run: run.record.cpu_seconds)),
        "gpu_seconds": stats.mean(row.total(lambda run: run.record.gpu_seconds)),
        "transfer_steps": stats.mean(row.total(lambda run: run.transfer_steps)),
        "median_run": row.median_run.run_id if row.runs else "",
    }
