"""One lifetime's W&B run. The live mirror and `harness sync` both go through this."""

from pathlib import Path

import wandb

from harness.config.launch import TrackerConfig
from harness.config.run import parse_run
from harness.config.verbatim import decode
from harness.store.files import read_json, write_json
from harness.store.record import Record
from harness.store.runs import RunFolder
from harness.store.study import StudyFolder
from harness.tracking import names, rows
from harness.tracking.session import NAME_LIMIT, open_run, study_name


class LifetimeRun:
    def __init__(self, study: StudyFolder, folder: RunFolder, tracker: TrackerConfig, *, online: bool) -> None:
        self._folder, self._online = folder, online
        self._config = config = parse_run(decode(folder.read_plan()["config"]))
        _receipt(folder, online).unlink(missing_ok=True)
        self._run = open_run(
            study,
            folder.run_id,
            tracker,
            online=online,
            name=f"{config.algo_title} {config.env.title}"[: NAME_LIMIT - 20] + f" seed {config.seed}",
            job_type=names.JOB_TYPE,
            tags=[config.mode.name, *tracker.tags],
            config=rows.settings(config)
            | {names.STUDY: study_name(study), names.STUDY_TOKEN: study.token, "run_id": folder.run_id},
        )
        self._run.define_metric(names.STEP)
        self._run.define_metric("*", step_metric=names.STEP)
        # Row n is W&B's step n, so the server itself says how far a requeued run had got.
        self._logged = self._run.step if online else 0

    def update(self, record: Record) -> None:
        for row in rows.history(self._config, record)[self._logged :]:
            self._run.log(row)
            self._logged += 1

    def finish(self) -> None:
        """Log the rest of a finished run from its files, and close."""
        record = self._folder.read()
        self.update(record)
        self._run.summary.update(rows.summary(self._config, record))
        if trials := rows.trials(self._config, record):
            self._run.summary[names.TRIALS_TABLE] = wandb.Table(columns=[*rows.TRIAL_COLUMNS], data=[*trials])
        receipt = {"id": self._run.id, "folder": Path(self._run.dir).parent.name}
        self._run.finish(exit_code=0 if record.status == "done" else 1)
        write_json(_receipt(self._folder, self._online), receipt)

    def abandon(self, *, crashed: bool) -> None:
        """Close a run that has not finished, so that it never looks as if it had."""
        if not crashed:
            self._run.mark_preempting()
        self._run.finish(exit_code=1)


def is_mirrored(study: StudyFolder, folder: RunFolder, *, online: bool) -> bool:
    """Whether the whole run is on the server or, where that will do, in an offline folder."""
    if _receipt(folder, online=True).exists():
        return True
    offline = _receipt(folder, online=False)
    if online or not offline.exists():
        return False
    return (study.path / "wandb" / read_json(offline, expendable=True)["folder"]).is_dir()


def _receipt(folder: RunFolder, online: bool) -> Path:
    return folder.path / f"wandb-{'online' if online else 'offline'}.json"
