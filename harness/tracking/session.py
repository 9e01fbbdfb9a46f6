"""Opening W&B runs: never a prompt, and nothing recorded about the machine, its environment or the source."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import wandb
from wandb.sdk.lib.wbauth import read_netrc_auth

from harness.config.launch import TrackerConfig
from harness.store.study import StudyFolder

NAME_LIMIT = 128  # The server's, for groups and names. Offline runs meet it only when they are uploaded.
_PRIVATE: dict[str, Any] = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "host": "harness",
    "save_code": False,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


def is_online(tracker: TrackerConfig) -> bool:
    """Whether runs go to the server. Unless `tracker.mode` says, they do when W&B has a key and is not set offline."""
    if tracker.mode != "auto":
        return tracker.mode == "online" and _has_key()
    return _user_settings().mode not in ("offline", "dryrun", "disabled") and _has_key()


def open_run(
    study: StudyFolder, key: str, tracker: TrackerConfig | None = None, *, online: bool | None = None, **fields: Any
) -> wandb.Run:
    """The study's one W&B run for `key`, which the caller must finish. `fields` go to `wandb.init`.

    Online, an earlier run of that key is continued, and `run.step` counts the rows that it has. Offline it is
    replaced, because the pieces of one offline run can overwrite each other when they are uploaded.
    """
    tracker = tracker or study_tracker(study)
    online = is_online(tracker) if online is None else online
    run_id = wandb_id(study, key)
    if not online:
        for earlier in offline_folders(study, key):
            shutil.rmtree(earlier)
    _keep_files_in(study.path.absolute() / "wandb")
    settings = wandb.Settings(
        **_PRIVATE,
        silent=True,
        symlink=False,
        init_timeout=tracker.timeout_seconds,
        finish_timeout=tracker.timeout_seconds,
        finish_timeout_raises=True,
    )
    return wandb.init(
        id=run_id,
        dir=study.path,
        mode="online" if online else "offline",
        resume="allow" if online else None,
        reinit="create_new",
        project=tracker.project,
        entity=tracker.entity,
        settings=settings,
        **{"group": study_name(study), **fields},
    )


def end_session() -> None:
    """Stop W&B's service, failing any run still open. The next run starts a new one, even if this one had crashed."""
    with suppress(Exception, SystemExit):  # W&B raises either when its service is dead.
        wandb.teardown(exit_code=1)


def study_tracker(study: StudyFolder) -> TrackerConfig:
    """The tracker settings of the study's latest launch."""
    return TrackerConfig.parse(study.read_tracker(), "tracker.")


def study_name(study: StudyFolder) -> str:
    return study.path.resolve().name[:NAME_LIMIT]


def wandb_id(study: StudyFolder, key: str) -> str:
    """Known before the job starts, and new for a study that is deleted and run again: W&B refuses deleted ids."""
    return study.token + hashlib.sha256(key.encode()).hexdigest()[:16]


def offline_folders(study: StudyFolder, key: str) -> list[Path]:
    return sorted((study.path / "wandb").glob(f"offline-run-*-{wandb_id(study, key)}"))


def _keep_files_in(folder: Path) -> None:
    # Tables are staged in the data folder, and an offline run cannot be uploaded without them.
    os.environ["WANDB_DATA_DIR"] = str(folder / "data")
    os.environ["WANDB_CACHE_DIR"] = str(folder / "cache")
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")


def _user_settings() -> wandb.Settings:
    settings = wandb.Settings()
    settings.update_from_system_settings()
    settings.update_from_env_vars(dict(os.environ))
    return settings


def _has_key() -> bool:
    settings = _user_settings()
    return bool(settings.api_key or settings.identity_token_file or read_netrc_auth(host=settings.base_url))
