"""The W&B dashboard as code: one saved view for each environment and mode, so that no panel mixes them."""

import json
from typing import Any

import numpy as np
import wandb
import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as ws
from wandb_workspaces.expr import And, Or

from harness.analysis.rows import grouped
from harness.analysis.runs import ScoredRun
from harness.analysis.study import load
from harness.analysis.wording import differing, flatten
from harness.errors import HarnessError, StudyError
from harness.store.study import StudyFolder
from harness.tracking import names, results
from harness.tracking.session import is_online, study_name, study_tracker

_LEDGER = {"end_step", "reward", "updates", "cpu_seconds"}


def workspaces(folder: StudyFolder, entity: str) -> list[ws.Workspace]:
    """Each has panels for just the metrics that its finished runs logged."""
    study = load(folder.path)
    if not study.done:
        raise StudyError(f"No run of {folder.path} is done yet, and the panels follow what runs log. Try again later.")
    tables, done = results.tables(study), sorted(study.done, key=lambda run: (run.env, run.mode))
    return [
        ws.Workspace(
            entity=entity,
            project=study_tracker(folder).project,
            name=f"{study_name(folder)}: {runs[0].titles['env']}, {runs[0].mode} mode",
            sections=[_results(runs[0], list(tables)), *_curves(runs)],
            settings=ws.WorkspaceSettings(x_axis=names.STEP),
            runset_settings=_run_set(folder, runs),
        )
        for runs in grouped(done, lambda run: (run.titles["env"], run.mode))
    ]


def definition(folder: StudyFolder) -> str:
    """What would be sent to W&B, as JSON."""
    views = [each._to_model() for each in workspaces(folder, study_tracker(folder).entity or "your-entity")]
    specs = {view.display_name: view.spec.model_dump(mode="json", by_alias=True, exclude_none=True) for view in views}
    return json.dumps(specs, indent=1)


def save(folder: StudyFolder) -> list[str]:
    """Save new views, leaving any that were edited by hand as they are. Returns their addresses."""
    tracker = study_tracker(folder).model_copy(update={"mode": "auto"})
    if not is_online(tracker):
        raise HarnessError(
            "A dashboard lives on W&B's server, and W&B is not logged in here, or is set offline. Run `wandb login` "
            "and `harness sync`, then this again. `harness dashboard --print` and `harness report` need no account."
        )
    try:
        views = workspaces(folder, tracker.entity or wandb.Api().default_entity or "")
        results.log_results(folder, tracker, online=True)
        return [view.save().url for view in views]
    except (wandb.Error, OSError) as error:
        raise HarnessError(f"W&B failed: {error}\nThe study is intact. Run `harness dashboard` again.") from None


def _run_set(folder: StudyFolder, runs: list[ScoredRun]) -> ws.RunsetSettings:
    """Runs are averaged only with those that differ from them in nothing but the seed."""
    ours = ws.Config(names.STUDY_TOKEN) == folder.token
    lifetimes = And(ours, ws.Config(names.ENVIRONMENT) == runs[0].titles["env"], ws.Tags().isin([runs[0].mode]))
    varied = {
        key: None
        for agent in grouped(runs, lambda run: (run.titles["algo"], run.search))
        for own in differing([flatten(run.config) for run in agent])
        for key in own
        if key not in ("seed", "device")
    }
    return ws.RunsetSettings(
        filters=Or(lifetimes, And(ours, ws.Metric("JobType") == results.JOB_TYPE)),
        groupby=[ws.Config(key) for key in (names.AGENT, "search.name", *varied)],
    )


def _results(run: ScoredRun, tables: list[str]) -> ws.Section:
    bars = panels.CustomChart(
        query={"summaryTable": {"tableKey": results.bars_key(run.titles["env"], run.mode)}},
        chart_name="wandb/bar/v0",
        chart_fields={"label": "label", "value": "value"},
        chart_strings={"title": "Charged against uncharged" if run.mode == "proxy" else "Best return"},
    )
    shown = [name for name in (results.RESULTS, results.DIFFERENCES, results.BREAK_EVEN) if name in tables]
    listed = [panels.WeavePanelSummaryTable(table_name=name) for name in shown]
    return ws.Section(name="Results, as in the report", panels=[bars, *listed], is_open=True)


def _curves(runs: list[ScoredRun]) -> list[ws.Section]:
    def line(title: str, metric: str, x: str = names.STEP) -> panels.LinePlot:
        return panels.LinePlot(title=title, x=x, y=[metric], groupby_aggfunc="mean", groupby_rangefunc="stderr")

    proxy = runs[0].mode == "proxy"
    curves = [
        line("Online score", names.ONLINE_RETURN),
        line("Charged so far", names.CHARGED_SO_FAR) if proxy else line("Validation return", names.VALIDATION_RETURN),
        line("Online score against compute", names.ONLINE_RETURN, names.CPU_SECONDS),
    ]
    sections: dict[str, list[Any]] = {
        "Curves (mean and standard error over seeds)": curves,
        "Trials": [],
        "Learner": [],
    }
    if any(segment.purpose == "trial" for run in runs for segment in run.record.segments):
        table = panels.WeavePanelSummaryTable(table_name=names.TRIALS_TABLE)
        sections["Trials"] += [line("Online score of the trials", names.TRIAL_RETURN), table]
    reported = {name for run in runs for name, values in run.record.bins.items() if np.isfinite(values).any()}
    sections["Learner"] += [
        line(name, names.LEARNER_PREFIX + name) for name in sorted(reported - _LEDGER) if name.isidentifier()
    ]
    return [ws.Section(name=name, panels=shown, is_open=True) for name, shown in sections.items() if shown]
