"""A process that follows packs through their files and mirrors them. Its parent names them, one JSON line each."""

import json
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness.config.launch import TrackerConfig
from harness.store import checkpoint
from harness.store.files import redirect_output
from harness.store.packs import PackFolder
from harness.store.record import Record
from harness.store.study import StudyFolder
from harness.tracking.lifetime import LifetimeRun, is_mirrored
from harness.tracking.session import end_session, is_online

_POLL_SECONDS = 1.0
_MAX_FAILURES = 4  # Then the rest is left to `harness sync`.
_ORPHAN_SECONDS = 30.0  # To close its runs, once no parent is left to end it if W&B hangs.


class Follower:
    def __init__(self, study: StudyFolder, tracker: TrackerConfig) -> None:
        self._study, self._tracker = study, tracker
        self.online = is_online(tracker)
        self.complete = self.online or tracker.mode != "online"
        self._failures = 0
        self._packs: dict[PackFolder, list[str]] = {}
        self._seen: dict[PackFolder, float] = {}
        self._open: dict[str, LifetimeRun] = {}
        if not self.complete:
            _note("tracker.mode=online, but W&B has no key here. Runs are kept offline.")

    def add(self, pack: PackFolder) -> None:
        if claim := pack.read_claim():
            self._packs[pack] = claim.runs

    def poll(self, *, last: bool = False) -> None:
        for pack, names in list(self._packs.items()):
            state = pack.read_state()
            phase = state.phase if state else "running"
            ended = last or phase != "running"
            records = self._new_records(pack)
            for name in names:
                self._attempt(partial(self._mirror, name, records.get(name), ended=ended, crashed=phase == "crashed"))
            if ended:
                del self._packs[pack]

    def log_results(self) -> None:
        from harness.tracking.results import log_results  # It needs pandas, which most mirrors do not.

        self._attempt(lambda: log_results(self._study, self._tracker, online=self.online))

    def _attempt(self, action: Callable[[], object]) -> None:
        while self._failures < _MAX_FAILURES:
            try:
                action()
                return
            except Exception:
                traceback.print_exc()
            self._failures += 1
            self._open.clear()
            end_session()
            if self.online:
                _note("W&B cannot be reached. From here on, runs are kept offline.")
                self.online = self.complete = False
        self.complete = False

    def _new_records(self, pack: PackFolder) -> dict[str, Record]:
        try:
            written = pack.snapshot.stat().st_mtime
        except FileNotFoundError:
            return {}
        if self._seen.get(pack) == written:
            return {}
        self._seen[pack] = written
        return checkpoint.load(pack.snapshot) or {}

    def _mirror(self, name: str, record: Record | None, *, ended: bool, crashed: bool) -> None:
        folder = self._study.run(name)
        if folder.finished:
            if not is_mirrored(self._study, folder, online=self.online):
                self._run(name).finish()
                _note(f"Mirrored {name}.")
            self._open.pop(name, None)
        elif crashed or (ended and name in self._open):
            self._run(name).abandon(crashed=crashed)
            del self._open[name]
            _note(f"Closed {name}, unfinished.")
        elif not ended:
            run = self._run(name)
            if record:
                run.update(record)

    def _run(self, name: str) -> LifetimeRun:
        if name not in self._open:
            self._open[name] = LifetimeRun(self._study, self._study.run(name), self._tracker, online=self.online)
        return self._open[name]


def _note(text: str) -> None:
    print(f"{time.ctime()}: {text}", flush=True)


def _listen(messages: queue.Queue[str], parent: int) -> None:
    for line in sys.stdin:
        messages.put(line)
    messages.put("")
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    time.sleep(_ORPHAN_SECONDS)
    os._exit(1)


def main() -> None:
    """Signals stay blocked: it ends when its parent closes the pipe or dies. Exits with 1 if W&B lacks something."""
    redirect_output(Path(sys.argv[3]))
    study, tracker = StudyFolder.open(sys.argv[1]), TrackerConfig.model_validate_json(sys.argv[2])
    follower, results = Follower(study, tracker), False
    messages: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_listen, args=(messages, int(sys.argv[4])), daemon=True).start()
    while True:
        try:
            if not (line := messages.get(timeout=_POLL_SECONDS)):
                break
        except queue.Empty:
            follower.poll()
            continue
        message = json.loads(line)
        results |= "results" in message
        if "pack" in message:
            follower.add(PackFolder(Path(message["pack"])))
    follower.poll(last=True)
    if results:
        follower.log_results()
    end_session()
    os._exit(0 if follower.complete else 1)
