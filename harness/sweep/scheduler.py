"""Asking SLURM what it knows. A study's arrays are found by their random names, as job ids are reused."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection
from typing import NamedTuple

from harness.errors import HarnessError

_ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
}


class SlurmError(HarnessError):
    """A SLURM command that failed, in SLURM's own words."""


class QueueEntry(NamedTuple):
    state: str
    reason: str = ""

    @property
    def ended(self) -> bool:
        return self.state in _ENDED


# By array name and index. Jobs that were cancelled before they started share one entry, with no index.
Entries = dict[tuple[str, int | None], QueueEntry]


def look_up(entries: Entries, name: str, index: int) -> QueueEntry | None:
    return entries.get((name, index)) or entries.get((name, None))


def call(*command: str, stdin: str = "") -> str:
    # Defaults such as SQUEUE_STATES would hide jobs, and a hidden job would be submitted twice.
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=environment, timeout=120)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SlurmError(f"{command[0]} failed: {error}") from None
    if done.returncode:
        raise SlurmError(f"{command[0]} failed: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout


def queue(names: Collection[str]) -> Entries:
    """Jobs that have ended stay for a few minutes."""
    if not names or not shutil.which("squeue"):  # As for a study copied off the cluster.
        return {}
    text = call("squeue", "--all", "--array", "-h", "--states=all", f"--name={','.join(names)}", "-o", "%j|%K|%T|%r")
    rows = [line.split("|", 3) for line in text.splitlines()]
    return {(name, _index(index)): QueueEntry(state, reason) for name, index, state, reason in rows}


def history(arrays: dict[int, str]) -> Entries:
    """How the jobs of these arrays (id to name) ended, on clusters that keep accounts."""
    try:
        ids = ",".join(map(str, arrays))
        text = call("sacct", "-X", "-n", "-P", "-j", ids, "-o", "JobName,JobID,State") if arrays else ""
    except SlurmError:
        return {}
    rows = re.findall(r"^([^|]+)\|\d+_?([^|]*)\|(\w+)", text, re.MULTILINE)
    return {(name, _index(index)): QueueEntry(state) for name, index, state in rows}


def array_limit() -> int:
    """The most jobs that one array may hold. SLURM's default stands in for a dry run away from the cluster."""
    try:
        config = call("scontrol", "show", "config")
    except SlurmError:
        config = ""
    return min(map(int, re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)([1-9]\d*)", config)), default=1001)


def _index(text: str) -> int | None:
    return int(text) if text.isdigit() else None
