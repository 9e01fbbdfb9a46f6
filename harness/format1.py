"""What it takes to read a study of format 1. Its files are never rewritten, so each is recognised by what it holds."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from harness.errors import HarnessError
from harness.store.files import read_json
from harness.store.record import Ending, Record

if TYPE_CHECKING:
    from harness.config.run import RunConfig


def folder_names(study: Path, run_ids: set[str]) -> dict[str, str]:
    """The folders of those of these runs that the study holds under another id, which hashed every key."""
    from harness.config.run import parse_run

    names = set(os.listdir(study / "runs")) if os.path.isdir(study / "runs") else set()  # noqa: PTH112, PTH208
    missing = run_ids - names
    stems = {run_id.rpartition("-")[0] for run_id in missing}
    found: dict[str, str] = {}
    for name in sorted(name for name in names - run_ids if name.rpartition("-")[0] in stems):
        with suppress(HarnessError):  # Then it is no run that could be planned today.
            config = read_json(study / "runs" / name / "plan.json")["config"]
            if "isolate" not in config["env"] and (run_id := parse_run(config).run_id) in missing:
                found.setdefault(run_id, name)
    return found


def dataset_digest(config: "RunConfig", groups: tuple[str, ...]) -> str | None:
    """The digest in the name of a run's data set, unless the run uses a setting that format 1 lacks."""
    settings = config.model_dump(mode="json", include=set(groups), exclude={"data": {"compare_online"}})
    if any(settings["env"].pop(key) is not None for key in ("wrappers", "isolate")):
        return None
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:10]


def credit_breaks(record: Record) -> Record:
    """An episode that a break had ended was booked as cut, and so had no score."""
    if not record.breaks:
        return record
    episodes = record.episodes
    broken = (episodes.ending == Ending.CUT) & np.isin(episodes.end_step, record.breaks)
    return replace(record, episodes=replace(episodes, ending=np.where(broken, Ending.UNFINISHED, episodes.ending)))
