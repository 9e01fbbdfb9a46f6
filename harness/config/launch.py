"""Where runs go and who watches them. None of this changes a result, so none of it is part of a run's identity."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SerializeAsAny

from harness.config.schema import Count, Natural, Positive, Schema

MAX_RUNS = 100_000  # In one command.
_PROJECT = "rl-harness"


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("it must be one line of printable text")
    return text


def _project_name(name: str) -> str:
    if set(name) & set("/\\#?%:"):
        raise ValueError("names of W&B projects cannot hold any of / \\ # ? % :")
    return name


Line = Annotated[str, Field(min_length=1), AfterValidator(_one_line)]


class LauncherConfig(Schema):
    name: Literal["local"]
    workers: Annotated[Count, Field(le=4096)] | None  # Packs that advance at once, on one core each.
    pack_size: Annotated[Count, Field(le=4096)] | None
    mem_gb: Positive | None  # For all the workers of a machine or job together.
    wait: bool
    checkpoint_seconds: Positive


class SlurmConfig(LauncherConfig):
    name: Literal["slurm"]  # type: ignore[assignment]
    partition: Line | None
    account: Line | None
    qos: Line | None
    constraint: Line | None
    time_minutes: Annotated[Count, Field(ge=2)]  # SLURM's warning can come a minute early.
    warning_seconds: Annotated[Count, Field(le=65_535)]
    cpus: Annotated[Count, Field(le=4096)]
    gpus: Natural | None
    setup: list[str]
    sbatch: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], Line | bool]
    max_jobs: Count
    max_array: Count | None
    max_requeues: Natural


class TrackerConfig(Schema):
    name: Literal["wandb", "none"] = "wandb"
    mode: Literal["auto", "online", "offline"] = "auto"
    project: Annotated[Line, Field(max_length=128), AfterValidator(_project_name)] = _PROJECT
    entity: Line | None = None
    tags: tuple[Annotated[Line, Field(max_length=64)], ...] = ()
    timeout_seconds: Positive = 20


class LaunchConfig(Schema):
    launcher: SerializeAsAny[LauncherConfig]
    tracker: TrackerConfig
    study: Line | None = None
    dry_run: bool = False
    mix_code: bool = False


def parse_launch(values: Mapping[str, Any]) -> LaunchConfig:
    """Check the keys of `LaunchConfig`, as composed from `conf/`."""
    schema = SlurmConfig if values["launcher"].get("name") == "slurm" else LauncherConfig
    launcher = schema.parse(values["launcher"], "launcher.")
    project = values["tracker"].get("project") or os.environ.get("WANDB_PROJECT") or _PROJECT
    tracker = TrackerConfig.parse({**values["tracker"], "project": project}, "tracker.")
    return LaunchConfig.parse({**values, "launcher": launcher, "tracker": tracker})
