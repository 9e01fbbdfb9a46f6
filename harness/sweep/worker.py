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
from pathlib import Path
from typing import Any

from harness.config.run import parse_run
from harness.errors import HarnessError
from harness.lifetime import start_pack
from harness.store import checkpoint
from harness.store.files import locked, redirect_output
from harness.store.packs import Claim, PackFolder, State
from harness.store.study import StudyFolder
from harness.sweep import signals
from harness.sweep.code import check_unchanged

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
        configs = [parse_run(run.read_plan()["config"]) for run in self._runs]
        self._resumable = configs[0].algo.resumable
        folder.write_state(State(claim.owner, "running", getattr(folder.read_state(), "progress", 0.0)))
        folder.remove_partial_files()
        self._pack: Any = checkpoint.load(folder.checkpoint) or start_pack(configs, study=folder.study)
        print(f"{time.ctime()}: advancing from {self._pack.progress:.1%}: {' '.join(claim.runs)}", flush=True)

    def run(self, checkpoint_seconds: float, tracked: bool, stop: Callable[[], str]) -> State:
        """Advance to the end, or until `stop` gives a reason."""
        saving, stating, mirroring = _Timer(checkpoint_seconds), _Timer(_STATE_SECONDS), _Timer(_SNAPSHOT_SECONDS)
        while not self._pack.finished:
            if reason := stop():
                self._save()
                return State(self._claim.owner, "stopped", self._pack.progress if self._resumable else 0.0, reason)
            saving.if_due(self._save)
            stating.if_due(lambda: self._folder.write_state(self._running()))
            if tracked:
                mirroring.if_due(self._snapshot, _SNAPSHOT_SHARE)
            self._report(self._running())
            self._pack.advance()
        return self._finish()

    def _running(self) -> State:
        return State(self._claim.owner, "running", self._pack.progress)

    def _save(self) -> None:
        if self._resumable:
            checkpoint.save(self._folder.checkpoint, self._pack)
            print(f"{time.ctime()}: saved at {self._pack.progress:.1%}", flush=True)

    def _snapshot(self) -> None:
        records = {run.run_id: self._pack.record(index) for index, run in enumerate(self._runs)}
        checkpoint.save(self._folder.snapshot, records, durable=False)

    def _finish(self) -> State:
        failures = {}
        for index, run in enumerate(self._runs):
            record = self._pack.record(index)
            if not run.finished:
                run.write(record, self._pack.attachments(index))
            if record.status != "done":
                failures[run.run_id] = record.error or "failed"
        self._folder.remove_pickles()
        return State(self._claim.owner, "finished", 1.0, failures=failures)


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
            folder.write_state(state)
            return state
    except Exception as error:
        with suppress(OSError):  # The disk may be full.
            traceback.print_exc()
        cause = str(error) if isinstance(error, HarnessError) else f"{type(error).__name__}: {error}"
        return State(owner, "crashed", cause=cause.strip().partition("\n")[0][:500])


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
