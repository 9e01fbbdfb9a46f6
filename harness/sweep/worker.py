"""A process that advances one pack after another, on one core. Orders come in and reports go out as JSON lines."""

import gc
import json
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from harness.config.secrets import Secret, conceal
from harness.errors import EnvError, HarnessError, StudyError
from harness.lifetime import start_pack
from harness.store import checkpoint
from harness.store.files import locked, redirect_output, write_json
from harness.store.packs import Claim, PackFolder, State
from harness.store.record import RECORDED, Record
from harness.store.study import StudyFolder
from harness.sweep import signals
from harness.sweep.code import check_unchanged
from harness.sweep.stored import read_config
from harness.world.sources import changes, merge

_STATE_SECONDS = 5.0
_SNAPSHOT_SECONDS = 10.0
_SNAPSHOT_SHARE = 0.005  # Of the time, at most, however long the records grow.


class _Timer:
    def __init__(self, period: float) -> None:
        self._period, self._due = period, time.monotonic() + period

    def if_due(self, action: Callable[[], None], share: float = 1.0) -> None:
        if (start := time.monotonic()) >= self._due:
            action()
            now = time.monotonic()
            self._due = now + max(self._period, (now - start) * (1 / share - 1))


class PackRunner:
    def __init__(self, folder: PackFolder, claim: Claim, report: Callable[[State], None]) -> None:
        self._folder, self._claim, self._report = folder, claim, report
        self._runs = [StudyFolder.open(folder.study).run(name) for name in claim.runs]
        configs = [read_config(run) for run in self._runs]
        self._algo, self._secrets = configs[0].algo, [secret for config in configs for secret in config.secrets]
        folder.write_state(State(claim.owner, "running", getattr(folder.read_state(), "progress", 0.0)))
        folder.remove_partial_files()
        if changed := changes(folder.read_sources()):
            raise StudyError(
                f"Since its checkpoint, {' and '.join(changed)}, so going on would blend two problems. Put that back "
                "and run the same command, or add mix_code=true to start these runs again."
            )
        self._configs = configs
        self._pack: Any = None

    def run(self, checkpoint_seconds: float, tracked: bool, stop: Callable[[], str]) -> State:
        """Advance to the end, or until `stop` gives a reason. Its environments are closed however it ends."""
        try:
            self._pack = checkpoint.load(self._folder.checkpoint) or start_pack(self._configs, self._folder.study)
            print(f"{time.ctime()}: advancing from {self._pack.progress:.1%}: {' '.join(self._claim.runs)}", flush=True)
            state = self._advance(checkpoint_seconds, tracked, stop)
            print(*state.notes, sep="\n", end="\n" * bool(state.notes), flush=True)
            return state
        except Exception as error:
            if isinstance(error, EnvError) and (reason := stop()):  # The signal reached the environment too.
                traceback.print_exc()
                return State(self._claim.owner, "stopped", cause=reason)
            return _crash(self._claim.owner, error, self._secrets)
        finally:
            if self._pack:
                self._pack.close()

    def _advance(self, checkpoint_seconds: float, tracked: bool, stop: Callable[[], str]) -> State:
        saving, stating, mirroring = _Timer(checkpoint_seconds), _Timer(_STATE_SECONDS), _Timer(_SNAPSHOT_SECONDS)
        while not self._pack.finished:
            if reason := stop():
                self._save()
                return State(self._claim.owner, "stopped", self._pack.progress if self._algo.resumable else 0.0, reason)
            saving.if_due(self._save)
            stating.if_due(lambda: self._folder.write_state(self._running()))
            if tracked:
                mirroring.if_due(self._snapshot, _SNAPSHOT_SHARE)
            self._report(self._running())
            self._pack.advance()
        return self._finish()

    def _running(self) -> State:
        return State(self._claim.owner, "running", self._pack.progress, notes=self._notes())

    def _notes(self) -> list[str]:
        slow = sorted(self._pack.update_paths - {RECORDED}) if self._configs[0].device == "cpu" else []
        notes = [f"algo={self._algo.name} updates in plain torch, more slowly, {path}." for path in slow]
        return conceal(notes, self._secrets)

    def _record(self, index: int) -> Record:
        """With no secret in any text that came from the user's settings or code."""
        record, hide = self._pack.record(index), partial(conceal, secrets=self._secrets)
        segments = [replace(segment, params=hide(segment.params)) for segment in record.segments]
        texts = {name: hide(getattr(record, name)) for name in ("error", "sources", "transfer", "update_path")}
        return replace(
            record, segments=segments, data=record.data and record.data | hide({"id": record.data["id"]}), **texts
        )

    def _save(self) -> None:
        if self._algo.resumable:
            write_json(self._folder.sources, merge(*(self._record(index).sources for index in range(len(self._runs)))))
            checkpoint.save(self._folder.checkpoint, self._pack)
            print(f"{time.ctime()}: saved at {self._pack.progress:.1%}", flush=True)

    def _snapshot(self) -> None:
        records = {run.run_id: self._record(index) for index, run in enumerate(self._runs)}
        checkpoint.save(self._folder.snapshot, records, durable=False)

    def _finish(self) -> State:
        failures = {}
        for index, run in enumerate(self._runs):
            record = self._record(index)
            if not run.finished:
                run.write(record, self._pack.attachments(index))
            if record.status != "done":
                failures[run.run_id] = record.error or "failed"
        self._folder.remove_pickles()
        return State(self._claim.owner, "finished", 1.0, failures=failures, notes=self._notes())


def _obey(order: dict[str, Any], report: Callable[[State], None], stop: Callable[[], str]) -> State:
    folder, owner = PackFolder(Path(order["pack"])), order["owner"]
    try:
        redirect_output(folder.log)
        with locked(folder.lock):
            claim = folder.read_claim()
            if claim is None or claim.owner != owner:  # An old job, brought back after its runs were given away.
                return State(owner, "finished", 1.0)
            if not order["frozen"]:
                check_unchanged(claim.code)
            state = PackRunner(folder, claim, report).run(order["checkpoint_seconds"], order["tracked"], stop)
            if state.phase != "crashed":  # The supervisor writes those.
                folder.write_state(state)
            return state
    except Exception as error:
        return _crash(owner, error, [])


def _crash(owner: str, error: Exception, secrets: list[Secret]) -> State:
    with suppress(OSError):  # The disk may be full.
        traceback.print_exception(error)
    cause = str(error) if isinstance(error, HarnessError) else f"{type(error).__name__}: {error}"
    return State(owner, "crashed", cause=conceal(cause, secrets).strip().partition("\n")[0][:600])


def main() -> None:
    # The user's code gets neither of the parent's pipes.
    orders, reports = os.fdopen(os.dup(0)), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    parent = int(sys.argv[1])

    def report(state: State) -> None:
        with suppress(BrokenPipeError):
            os.write(reports, json.dumps(vars(state)).encode() + b"\n")

    with signals.noted() as received:

        def stop() -> str:
            if received:
                return f"stopped by {'Ctrl-C' if received[0] == signal.SIGINT else received[0].name}"
            return "" if os.getppid() == parent else "its launch was killed"

        for line in orders:
            report(state := _obey(json.loads(line), report, stop))
            gc.collect()
            if state.phase != "finished":
                break
