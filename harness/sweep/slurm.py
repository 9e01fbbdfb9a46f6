"""Submitting jobs as SLURM arrays. submitit writes and submits the script; it passes no pickles and keeps no state."""

import math
import os
import secrets
import shlex
import shutil
import socket
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import submitit

from harness.config.launch import SlurmConfig
from harness.errors import ConfigError
from harness.store.files import atomic, locked, write_json
from harness.store.packs import Owner
from harness.store.study import StudyFolder
from harness.sweep import scheduler
from harness.sweep.claims import Work, claim
from harness.sweep.packing import GB, Job, resources, split
from harness.sweep.plan import Plan
from harness.sweep.scheduler import SlurmError

_OURS = {"array", "chdir", "error", "job-name", "open-mode", "output", "signal", "nodes", "ntasks", "wait"}


@dataclass(frozen=True)
class Array:
    owner: Owner
    launcher: SlurmConfig
    jobs: Sequence[Job]
    at_once: int
    after: int | None  # The index of the array that must end first, so that the cap holds across arrays.


class _Executor(submitit.SlurmExecutor):
    """Its folder is a temporary one, because submitit reads `%j` and `%t` in a path as patterns."""

    @classmethod
    def affinity(cls) -> int:
        return 1  # A dry run shows the script where there is no SLURM.

    def script(self, command: str) -> str:
        return self._make_submission_file_text(command, "")

    def submit_script(self, command: str) -> int:
        try:
            return int(self._submit_command(command).job_id)
        except (submitit.core.utils.FailedJobError, submitit.core.utils.FailedSubmissionError) as error:
            raise SlurmError(f"sbatch failed: {str(error).strip()}") from None


def make_arrays(jobs: list[Job]) -> list[Array]:
    by_resources = defaultdict(list)
    for job in jobs:
        by_resources[resources(job.packs[0][0])].append(job)
    chunks: list[Sequence[Job]] = []
    for alike in by_resources.values():
        size = _settings(alike[0]).max_array or scheduler.array_limit()
        chunks += split(alike, math.ceil(len(alike) / size))
    cap = min((_settings(job).max_jobs for job in jobs), default=1)
    lanes = min(cap, len(chunks))
    shares = [(cap + lane) // lanes for lane in reversed(range(lanes))]
    return [
        Array(
            Owner(f"harness-{secrets.token_hex(6)}", "slurm", socket.gethostname()),
            _settings(chunk[0]),
            chunk,
            at_once=len(chunk) if len(jobs) <= cap else shares[index % lanes],
            after=index - lanes if index >= lanes else None,
        )
        for index, chunk in enumerate(chunks)
    ]


def one_of_each_kind(arrays: list[Array]) -> list[Array]:
    return [next(alike) for _, alike in groupby(arrays, lambda array: resources(array.jobs[0].packs[0][0]))]


def script(plan: Plan, array: Array) -> str:
    with _executor(plan, array, None) as (executor, command):
        return executor.script(command)


def check(plan: Plan, arrays: list[Array]) -> None:
    """Have SLURM judge each kind of job before anything is written."""
    if not shutil.which("sbatch"):
        raise ConfigError("launcher=slurm needs sbatch, which is not on the PATH. Run this on the cluster.")
    for array in one_of_each_kind(arrays):
        try:
            with _outside_any_job():
                scheduler.call("sbatch", "--test-only", stdin=script(plan, array))
        except SlurmError as error:
            raise SlurmError(f"{error}\nCheck the launcher's settings; dry_run=true shows the script.") from None


def submit(plan: Plan, study: StudyFolder, work: Work, arrays: list[Array]) -> Iterator[int]:
    """Each array's id. Its packs are claimed first, so a launch that dies here leaves nothing to run twice."""
    ids: list[int] = []
    for array in arrays:
        plan.code.freeze(study.path)
        with locked(array.owner.lock(study.path)):
            orders = {
                "launcher": array.launcher.model_dump(),
                "tracker": plan.launch.tracker.model_dump(),
                "folder": str(Path.cwd()),
                "jobs": [[pack.path.name for pack in job] for job in claim(study, work, array.owner, array.jobs)],
            }
            write_json(array.owner.folder(study.path) / "jobs.json", orders)
            try:
                ids.append(_sbatch(plan, array, None if array.after is None else ids[array.after]))
            except SlurmError as error:
                replace(array.owner, error=" ".join(str(error).split())).write(study.path)
                submitted = f"{len(ids)} of {len(arrays)} arrays were submitted"
                raise SlurmError(f"{error}\n{submitted}. The same command submits the rest.") from None
            replace(array.owner, process=ids[-1]).write(study.path)
        yield ids[-1]


def _sbatch(plan: Plan, array: Array, after: int | None) -> int:
    with _executor(plan, array, after) as (executor, command), _outside_any_job():
        with atomic(array.owner.folder(plan.study) / "sbatch.sh") as file:
            file.write(os.fsencode(executor.script(command)))
        return executor.submit_script(command)


@contextmanager
def _executor(plan: Plan, array: Array, after: int | None) -> Iterator[tuple[_Executor, str]]:
    study, launcher = plan.study.absolute(), array.launcher
    folder = array.owner.folder(study)
    extra: dict[str, Any] = {key.replace("_", "-"): value for key, value in launcher.sbatch.items() if value}
    if clash := sorted(_OURS & extra.keys()):
        raise ConfigError(f"launcher.sbatch.{clash[0]} is set by the harness, which needs it as it is. Remove it.")
    if "\\" in str(study):
        raise ConfigError(f"study={study} has a backslash, which SLURM drops from the path of a log. Choose another.")
    if after is not None:
        extra["dependency"] = ",".join(filter(None, [extra.get("dependency"), f"afterany:{after}"]))
    extra["array"] = f"0-{len(array.jobs) - 1}%{array.at_once}"
    extra["output"] = str(folder).replace("%", "%%") + "/%a.log"
    start = str(plan.code.frozen_folder(study) / "start_job.py")
    python = shlex.join([sys.executable, "-u", start, str(study), array.owner.name])
    with tempfile.TemporaryDirectory() as scratch:
        executor = _Executor(scratch)
        executor.update_parameters(
            job_name=array.owner.name,
            partition=launcher.partition,
            account=launcher.account,
            qos=launcher.qos,
            constraint=launcher.constraint,
            time=launcher.time_minutes,
            signal_delay_s=min(launcher.warning_seconds, 15 * launcher.time_minutes),
            ntasks_per_node=1,
            cpus_per_task=launcher.cpus,
            gpus_per_node=(int(_needs_gpu(array.jobs[0])) if launcher.gpus is None else launcher.gpus) or None,
            mem=None if any(key.startswith("mem") for key in extra) else f"{round(_memory_gb(array) * 1024)}M",
            setup=launcher.setup or None,
            wckey=None,
            stderr_to_stdout=True,
            use_srun=False,  # submitit's own srun line would send the output to its folder.
            additional_parameters={"requeue": True, **extra},
        )
        # The warning signal reaches only what srun started. Some versions of srun do not inherit the CPUs.
        yield executor, f"srun --unbuffered --export=ALL --cpus-per-task={launcher.cpus} {python}"


@contextmanager
def _outside_any_job() -> Iterator[None]:
    """Submitted from an allocation, a job would inherit its variables. Those that locate the cluster must stay."""
    kept = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_CLUSTERS")
    prefixes = ("SLURM_", "SLURMD_", "SRUN_", "SUBMITIT_") if "SLURM_JOB_ID" in os.environ else ()
    hidden = {key: os.environ.pop(key) for key in list(os.environ) if key.startswith(prefixes) and key not in kept}
    # These would override the script's own lines.
    hidden |= {key: os.environ.pop(key) for key in ("SBATCH_JOB_NAME", "SBATCH_OUTPUT") if key in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _memory_gb(array: Array) -> float:
    """Unless it is set, half as much again as the estimate, which cannot know what a user's own agent holds."""
    return array.launcher.mem_gb or max(4, math.ceil(1.5 * max(job.memory_bytes for job in array.jobs) / GB))


def _settings(job: Job) -> SlurmConfig:
    assert isinstance(job.launcher, SlurmConfig)
    return job.launcher


def _needs_gpu(job: Job) -> bool:
    return job.packs[0][0].config.device != "cpu"
