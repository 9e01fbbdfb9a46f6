"""The supervisor's end of the W&B mirror, which is a process of its own so that nothing it does can touch training."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from harness.config.launch import TrackerConfig
from harness.store.packs import PackFolder
from harness.sweep.pool import send, spawn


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

    def log_results(self) -> None:
        self._tell({"results": True})

    def close(self, received: list[Any]) -> None:
        """Wait for as long as it shows signs of life, or for a moment only once a signal is `received`."""
        if self._process is None:
            return
        assert self._process.stdin
        self._process.stdin.close()
        size, heard = -1, time.monotonic()
        while self._process.poll() is None:
            if not received and size != (size := self._log.stat().st_size if self._log.exists() else 0):
                heard = time.monotonic()
            if time.monotonic() - heard > (3 if received else 30 + 2 * self._tracker.timeout_seconds):
                self._process.kill()
            time.sleep(0.02)
        if self._process.returncode and not received:
            print(f"W&B lacks some of this launch (see {self._log}). `harness sync` uploads it.", file=sys.stderr)

    def _tell(self, message: dict[str, Any]) -> None:
        if self._tracker.name == "none":
            return
        if self._process is None:
            arguments = (str(self._study.absolute()), self._tracker.model_dump_json(), str(self._log.absolute()))
            self._process = spawn("harness.tracking.mirror", *arguments, stdout=subprocess.DEVNULL)
            assert self._process.stdin
            os.set_blocking(self._process.stdin.fileno(), False)  # What a stuck mirror has no room for is dropped.
        send(self._process, message)
