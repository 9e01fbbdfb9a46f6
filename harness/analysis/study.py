"""`harness.load`: a study as pandas tables."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from harness.analysis import archive, compare, formats, measures, results, sensitivity
from harness.analysis.aggregate import Suite, make_suites
from harness.analysis.chart import Chart
from harness.analysis.charts import make_charts
from harness.analysis.explain import explain
from harness.analysis.results import Contest, make_contests
from harness.analysis.rows import Item, Row, make_rows
from harness.analysis.runs import Run, ScoredRun, look_up_unfinished, read_run
from harness.analysis.view import View
from harness.errors import StudyError
from harness.spec import Array
from harness.store.record import Ending
from harness.store.study import StudyFolder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROW = "algo env mode search steps"


def load(
    study: Path | str | None = None,
    *,
    metric: str | None = None,
    window: tuple[float, float] = (0.0, 1.0),
    discount: float = 1.0,
) -> "Study":
    """Read the study in a folder or an archive, by default the latest under `studies/`.

    Scores are as the runs declared them, unless `metric` (`episode_return`, `reward_rate` or `episode_mean`),
    `window` (fractions of each run, such as `(0.5, 1)`) or `discount` asks for others.
    """
    return Study(study, View(metric, window, discount))


class Study:
    """A study as it stood when it was loaded. `docs/reports.md` describes every column."""

    def __init__(self, path: Path | str | None, view: View) -> None:
        archived = path is not None and Path(path).is_file()
        self.folder = archive.unpack(Path(str(path))) if archived else StudyFolder.open(path)
        self.name = self.folder.path.resolve().name
        self.view = view
        self.planned: list[Run] = [read_run(run, view) for run in self.folder.runs()]
        if not archived:
            look_up_unfinished(self.planned, self.folder.path)
        self.done = [run for run in self.planned if isinstance(run, ScoredRun)]
        self.contests = make_contests(make_rows(self.planned), view)

    def __repr__(self) -> str:
        return f"<Study {self.name}: {len(self.done)} of {len(self.planned)} runs done>"

    @cached_property
    def suites(self) -> list[Suite]:
        return make_suites(self.contests)

    @cached_property
    def charts(self) -> list[tuple[Contest | Suite, Chart]]:
        return make_charts(self.contests, self.suites)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """Every planned run with its own scores, before any charge for a search by hand, then its settings."""
        columns = (
            "run_id algo env mode search seed status steps charged uncharged final_return best_return search_steps "
            "failures budget num_envs updates cpu_seconds gpu_seconds simulator_steps transfer_steps update_path "
            "error code"
        )
        return _frame(map(_run_entry, self.planned), columns)

    @cached_property
    def segments(self) -> pd.DataFrame:
        """`score` is what the tuner saw; `charged` is the mean that the segment adds to its run's score."""
        entries = (
            {"run_id": run.run_id, **vars(s), "charged": float(run.curve.mean(s.start, s.start + s.steps))}
            for run in self.done
            for s in run.record.segments
        )
        columns = "run_id purpose start steps score status params trial won diverged_at reward charged"
        return _frame(entries, columns).astype({"score": float})

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """Every finished episode, with its raw, undiscounted return."""

        def finished(run: ScoredRun) -> dict[str, Array]:
            table = run.folder.read_table("episodes")
            ending = table.pop("ending")
            table["truncated"] = ending == Ending.TRUNCATED
            return {name: column[ending <= Ending.TRUNCATED] for name, column in table.items()}

        return self._stacked(finished, "end_step length episode_return copy truncated")

    @cached_property
    def bins(self) -> pd.DataFrame:
        """Reward, compute and the learner's own metrics, about 200 times a lifetime or trial."""
        return self._stacked(lambda run: run.record.bins, "end_step reward cpu_seconds updates")

    @cached_property
    def evaluations(self) -> pd.DataFrame:
        """Solve mode: frozen policies on separate copies."""
        entries = (
            {"run_id": run.run_id, **vars(each), "mean_return": np.mean(each.returns)}
            for run in self.done
            for each in run.record.evaluations
        )
        return _frame(entries, "run_id purpose trial step mean_return returns lengths cpu_seconds")

    @cached_property
    def training(self) -> pd.DataFrame:
        """Offline: what each candidate's learner reported, about 100 times in its training."""
        entries = (
            {"run_id": run.run_id, "trial": log["trial"], "value_bound": log["value_bound"]}
            | dict(zip(log["curves"], point, strict=True))
            for run in self.done
            for log in run.record.training
            for point in zip(*log["curves"].values(), strict=True)
        )
        return _frame(entries, "run_id trial updates value value_bound loss")

    def results(self) -> pd.DataFrame:
        """One row for each agent and problem. `score`, which the interval is of, is `charged` or `best_return`."""
        return self._each(Contest.results, results.COLUMNS)

    def seeds(self) -> pd.DataFrame:
        """The value of each seed behind `results()`, with any charge for a search by hand."""
        entries = (
            {**row.identity, "steps": row.steps, "seed": run.seed, "score": score, "run_id": run.run_id}
            for contest in self.contests
            for row in contest.rows
            for run, score in zip(row.runs, row.headline, strict=True)
        )
        return _frame(entries, f"{_ROW} seed score run_id")

    def differences(self) -> pd.DataFrame:
        """Between comparable rows, paired by seed and Holm-corrected."""
        return self._each(compare.differences, f"{_ROW} other_algo other_search paired n difference ci_low ci_high")

    def break_even(self) -> pd.DataFrame:
        """The step from which tuning has paid for itself, or NaN if it never did."""
        return self._each(compare.break_evens, f"{_ROW} search_steps break_even")

    def measures(self, target: float | None = None) -> pd.DataFrame:
        """Steps to reach the online score `target`, compute per step, and stability."""
        return self._each(lambda contest: measures.measures(contest, target), _ROW)

    def sensitivity(self) -> pd.DataFrame:
        """Every setting of each search by hand, with its own score. A search's trials are in `segments`."""
        return self._each(sensitivity.settings, f"{_ROW} setting reported n score ci_low ci_high")

    def by_metric(self) -> pd.DataFrame:
        """Proxy mode: the charged score and rank under each of the three metrics."""
        return self._each(compare.by_metric, _ROW)

    def by_length(self) -> pd.DataFrame:
        """The score and rank had the runs been stopped early."""
        return self._each(compare.by_length, _ROW)

    def aggregates(self) -> pd.DataFrame:
        """Across environments: mean, IQM, and the range of ranks over halves of the environments."""
        return _frame((each for suite in self.suites for each in suite.aggregates()), "mode agent envs mean iqm")

    def improvements(self) -> pd.DataFrame:
        """Across environments: the probability that a run of one agent beats a run of another."""
        return _frame((each for suite in self.suites for each in suite.improvements()), "mode agent other_agent")

    def score_matrices(self, mode: str = "proxy") -> dict[str, Array]:
        """For each agent, the normalised scores behind `aggregates()` as [seeds, environments], as rliable takes."""
        scores = next((suite.scores for suite in self.suites if suite.mode == mode), {})
        if uneven := [agent for agent, samples in scores.items() if len(set(map(len, samples))) > 1]:
            raise StudyError(f"{uneven[0]} has more seeds on some environments than on others. Use seeds() instead.")
        return {agent: np.column_stack(samples) for agent, samples in scores.items()}

    def figure_names(self) -> list[str]:
        return [chart.name for _, chart in self.charts]

    def figure(self, name: str) -> "Figure":
        """A matplotlib figure, by its name or the start of it, such as `lifetime`. A notebook shows it."""
        from harness.analysis import draw

        return draw.figure(_pick({chart.name: chart for _, chart in self.charts}, name, "figure"))

    def explain(self, run_id: str | None = None) -> None:
        """Print the account of one run, by its id or the start of it; by default, of each row's median run."""
        rows = [row for contest in self.contests for row in contest.scored]
        reported: dict[Run, Row] = {run: row for row in rows for run in row.runs}
        runs: list[Run] = [row.median_run for row in rows]
        if run_id is not None:
            runs = [_pick({run.run_id: run for run in self.planned}, run_id, "run")]
        if not runs:
            raise StudyError(f"No run of {self.name} is done yet. `harness status` says where they stand.")
        formats.show([block for run in runs for block in explain(run, reported.get(run))])

    def _each(self, table: Callable[[Contest], list[dict[str, Any]]], columns: str) -> pd.DataFrame:
        return _frame((entry for contest in self.contests for entry in table(contest)), columns)

    def _stacked(self, read: Callable[[ScoredRun], dict[str, Array]], columns: str) -> pd.DataFrame:
        tables = [read(run) for run in self.done]
        if not tables:
            return _frame([], f"run_id {columns}")
        sizes = [len(table["end_step"]) for table in tables]
        codes = np.repeat(np.arange(len(tables), dtype=np.int32), sizes)
        stacked: dict[str, Any] = {"run_id": pd.Categorical.from_codes(codes, pd.Index(r.run_id for r in self.done))}
        for name in dict.fromkeys([*columns.split(), *(name for table in tables for name in table)]):
            parts = zip(tables, sizes, strict=True)
            stacked[name] = np.concatenate([t[name] if name in t else np.full(size, np.nan) for t, size in parts])
        return pd.DataFrame(stacked, copy=False)


def _pick(named: dict[str, Item], start: str, kind: str) -> Item:
    matches = [start] if start in named else [name for name in named if name.startswith(start)]
    if len(matches) != 1:
        names = matches or list(named)
        listed = ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")
        problem = (
            f"{len(matches)} {kind}s start with {start}" if matches else f"No {kind} of this study is called {start}"
        )
        raise StudyError(f"{problem}. Choose from: {listed or 'none yet'}.")
    return named[matches[0]]


def _frame(entries: Iterable[dict[str, Any]], columns: str) -> pd.DataFrame:
    """A table that starts with `columns`, even when it is empty."""
    frame = pd.DataFrame(list(entries))
    return frame.reindex(columns=list(dict.fromkeys([*columns.split(), *frame.columns])))


def _run_entry(run: Run) -> dict[str, Any]:
    names = ("run_id", "algo", "env", "mode", "search", "seed", "status", "budget", "num_envs", "error", "code")
    entry = {name: getattr(run, name) for name in names} | run.setting
    if isinstance(run, ScoredRun):
        costs = ("steps", "updates", "cpu_seconds", "gpu_seconds", "simulator_steps", "update_path")
        entry |= {name: getattr(run.record, name) for name in costs} | asdict(run.scores)
        entry |= {"failures": run.diverged, "transfer_steps": run.transfer_steps}
    return entry
