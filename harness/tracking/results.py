"""A study's results as one more W&B run, since no single lifetime knows what a sweep made by hand has cost it."""

import hashlib
import json
from typing import Any

import pandas as pd
import wandb

from harness.analysis.output import records
from harness.analysis.study import Study, load
from harness.config.launch import TrackerConfig
from harness.store.files import read_json, write_json
from harness.store.study import StudyFolder
from harness.tracking import names
from harness.tracking.session import is_online, offline_folders, open_run, study_name, study_tracker

JOB_TYPE = "results"
RESULTS, DIFFERENCES, BREAK_EVEN = "results", "differences", "break_even"


def bars_key(env: str, mode: str) -> str:
    """The table of `label` and `value` behind one environment's bar chart."""
    return f"scores_{mode}_{hashlib.sha256(env.encode()).hexdigest()[:8]}"


def tables(study: Study) -> dict[str, pd.DataFrame]:
    """The report's own tables, under their keys in the run's summary. Empty ones are left out."""
    found = {RESULTS: study.results(), DIFFERENCES: study.differences(), BREAK_EVEN: study.break_even()}
    bars: dict[str, list[dict[str, Any]]] = {}
    for contest in study.contests:
        first = contest.first
        for row, result in zip(contest.rows, contest.results(), strict=True):
            name = f"{row.name} ({contest.title})" if contest.apart or first.env != first.titles["env"] else row.name
            bars.setdefault(bars_key(first.titles["env"], first.mode), []).extend(
                {"label": f"{name}: {score}", "value": result[score]}
                for score in (("charged", "uncharged") if first.mode == "proxy" else ("best_return",))
            )
    found |= {key: pd.DataFrame(entries) for key, entries in bars.items()}
    return {key: frame for key, frame in found.items() if len(frame)}


def log_results(study: StudyFolder, tracker: TrackerConfig | None = None, *, online: bool | None = None) -> bool:
    """Log the tables unless W&B has them as they are. Returns whether it did."""
    tracker, loaded = tracker or study_tracker(study), load(study.path)
    if not loaded.done:
        return False
    online = is_online(tracker) if online is None else online
    content = {key: records(frame) for key, frame in tables(loaded).items()}
    digest = hashlib.sha256(json.dumps([tracker.entity, tracker.project, content]).encode()).hexdigest()
    receipt = study.path / "wandb" / f"results-{'online' if online else 'offline'}.json"
    if receipt.exists() and read_json(receipt) == digest and (online or offline_folders(study, JOB_TYPE)):
        return False
    config = {names.STUDY: study_name(study), names.STUDY_TOKEN: study.token}
    with open_run(study, JOB_TYPE, tracker, online=online, name="results", job_type=JOB_TYPE, config=config) as run:
        for key, entries in content.items():
            run.summary[key] = wandb.Table(columns=list(entries[0]), data=[list(each.values()) for each in entries])
    write_json(receipt, digest)
    return True
