"""The supervisor's end of the W&B mirror, which is a process of its own so that nothing it does can touch training."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.config.launch import TrackerConfig
from harness.store.packs import PackFolder
from harness.sweep.pool import send, spawn

_HURRIED_SECONDS = 3.0
_SILENT_SECONDS = 30.0  # Beyond W&B's own time-outs.


class Mirror:
    def __init__(self, study: Path, tracker: TrackerConfig, log: Path) -> None:
        self._study, self._tracker, self._log = study, tracker, log
        self._process: subprocess.Popen[bytes] | None = None
        self._followed: set[PackFolder] = set()

    def follow(self, pack: PackFolder) -> None:
        """The process starts with the first pack's first step, so that it does not delay it."""
        if pack not in self._followed:
            self._followed.add(pack)
            self._tell({"pack": str(pack.path.absolute())})

    def close(self, *, results: bool = False) -> None:
        """Have it close its runs, and then log the study's `results`. This returns at once."""
        if results:
            self._tell({"results": True})
        if self._process and self._process.stdin:
            self._process.stdin.close()

    def wait(self, *, hurried: bool = False) -> None:
        """For as long as its log shows signs of life, or for a moment only."""
        if self._process is None:
            return
        patience = _HURRIED_SECONDS if hurried else _SILENT_SECONDS + 2 * self._tracker.timeout_seconds
        size, heard = -1, time.monotonic()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_HURRIED_SECONDS)
            if self._process.returncode is None and not hurried:
                print("Waiting for W&B. After Ctrl-C, `harness sync` does the rest.", file=sys.stderr)
            while self._process.poll() is None and time.monotonic() - heard < patience:
                if not hurried and size != (size := self._log.stat().st_size if self._log.exists() else 0):
                    heard = time.monotonic()
                time.sleep(0.02)
        finally:
            self._process.kill()
        if self._process.wait() and not hurried:
            print(f"W&B lacks some of this launch (see {self._log}). `harness sync` uploads it.", file=sys.stderr)

    def _tell(self, message: dict[str, Any]) -> None:
        if self._tracker.name == "none":
            return
        if self._process is None:
            arguments = (self._study.absolute(), self._tracker.model_dump_json(), self._log.absolute(), os.getpid())
            self._process = spawn("harness.tracking.mirror", *map(str, arguments), stdout=subprocess.DEVNULL)
            assert self._process.stdin
            os.set_blocking(self._process.stdin.fileno(), False)  # What a stuck mirror has no room for is dropped.
        send(self._process, message)
