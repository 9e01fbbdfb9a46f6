"""Where each run stands: the study's own files, checked against the processes and jobs that are really there."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from harness.errors import StudyError
from harness.store.files import is_locked, read_json
from harness.store.packs import Claim, Owner, PackFolder, State
from harness.sweep import scheduler
from harness.sweep.scheduler import QueueEntry, look_up

Status = Literal["done", "running", "pending", "failed", "lost"]
STATUSES: tuple[Status, ...] = ("done", "running", "pending", "failed", "lost")


class Standing(NamedTuple):
    status: Status
    progress: float = 0.0
    cause: str = ""
    log: Path | None = None

    @property
    def in_hand(self) -> bool:
        return self.status in ("running", "pending")


@dataclass(frozen=True)
class Survey:
    runs: dict[str, Standing]
    planned: set[str]  # Those that have a folder.
    finished: set[str]  # Done, or failed for good: launching them again would change nothing.
    claims: dict[PackFolder, Claim]
    packs: dict[PackFolder, Standing]  # Those with runs left to do.
    owners: dict[str, Owner]


def survey(study: Path, *, causes: bool = True) -> Survey:
    """`causes` also asks SLURM's accounts, which can be slow, why jobs have gone."""
    claims, owners = PackFolder.all_in(study), Owner.all_in(study)
    names = set(os.listdir(study / "runs")) if (study / "runs").is_dir() else set()  # noqa: PTH208
    finished = _finished(study, names)
    waiting = {claim.owner for claim in claims.values() if not finished.issuperset(claim.runs)}
    jobs = _Jobs(study, [owners[name] for name in waiting & owners.keys()], causes)
    # Files are read after the queue: a job that ends in between has then finished, and is not taken for lost.
    finished |= _finished(study, names - finished)
    runs, packs = {}, {}
    for pack, claim in claims.items():
        state = pack.read_state()
        if not finished.issuperset(claim.runs):
            packs[pack] = jobs.standing(pack, claim, state)
        for run in claim.runs:
            if run not in finished:
                runs[run] = packs[pack]
            elif state and state.phase == "finished":
                runs[run] = _outcome(state.failures.get(run), pack.log)
    for run in names - runs.keys():
        if run in finished:
            runs[run] = _read_outcome(study / "runs" / run)
        elif (study / "runs" / run / "plan.json").exists():
            runs[run] = Standing("lost", cause="no job has it in hand")
    return Survey(runs, names, finished, claims, packs, owners)


class _Jobs:
    def __init__(self, study: Path, owners: list[Owner], causes: bool) -> None:
        self._study, self._owners = study, {owner.name: owner for owner in owners}
        self._launches = {owner.name for owner in owners if is_locked(owner.lock(study))}
        arrays = [owner for owner in owners if owner.kind == "slurm"]
        self._queue = scheduler.queue([owner.name for owner in arrays])
        self._history = scheduler.history({o.process: o.name for o in arrays if o.process and causes})

    def standing(self, pack: PackFolder, claim: Claim, state: State | None) -> Standing:
        owner = self._owners.get(claim.owner) or Owner(claim.owner, "local", "")
        entry = look_up(self._queue, claim.owner, claim.job)
        own = state if state and state.owner == claim.owner else None
        progress = state.progress if state else 0.0
        if state and state.phase == "running" and is_locked(pack.lock):
            return Standing("running", progress, log=pack.log)
        if own and own.phase == "crashed":
            return Standing("failed", progress, own.cause, pack.log)
        if owner.name in self._launches or (entry and not entry.ended):
            return _in_hand(entry, progress, pack.log if own else None)
        entry = entry or look_up(self._history, claim.owner, claim.job)
        if owner.kind == "local":
            cause = own.cause if own and own.cause else f"its launch on {owner.host} ended first"
            return Standing("lost", progress, cause, pack.log if own else None)
        if owner.process is None and entry is None:
            return Standing("lost", progress, owner.error or "its submission was cut short")
        cause = f"job {owner.process}_{claim.job} " + (f"ended as {entry.state}" if entry else "has left the queue")
        job_log = owner.folder(self._study) / f"{claim.job}.log"
        log = pack.log if own else job_log if job_log.exists() else None
        if own is None and log:  # It began, and never reached this pack: a set-up line or an import failed.
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2][:200]
            broke = entry is None or entry.state == "FAILED"
            return Standing("failed" if broke else "lost", progress, f"{cause}: {last_words}".rstrip(": "), log)
        return Standing("lost", progress, cause, log)


def _in_hand(entry: QueueEntry | None, progress: float, log: Path | None) -> Standing:
    if entry is None:
        return Standing("pending", progress, "waiting for a worker", log)
    if entry.state == "RUNNING":
        return Standing("running", progress, log=log)
    reason = "" if entry.reason in ("", "None") else f" ({entry.reason})"
    return Standing("pending", progress, f"{entry.state} in SLURM{reason}", log)


def _finished(study: Path, runs: Collection[str]) -> set[str]:
    return {run for run in runs if os.path.exists(f"{study}/runs/{run}/result.json")}  # noqa: PTH110 (a third the time)


def _outcome(error: str | None, log: Path | None) -> Standing:
    return Standing("done", 1.0) if error is None else Standing("failed", 1.0, error, log)


def _read_outcome(folder: Path) -> Standing:
    try:
        result = read_json(folder / "result.json")
    except StudyError as error:
        return _outcome(str(error), None)
    return _outcome(None if result["status"] == "done" else result["error"] or "failed", None)
