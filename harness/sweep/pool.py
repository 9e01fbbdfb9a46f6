"""Running packs on this machine, for a local launch or inside a SLURM job. The parent process only supervises."""

import json
import os
import selectors
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.errors import StudyError
from harness.store.packs import PackFolder, State
from harness.sweep import signals

_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_GRACE_SECONDS = 5.0


def spawn(module: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    """A process that runs `module.main()` on one thread, and finds the same modules as this one."""
    path = [str(Path(entry).absolute()) for entry in sys.path]
    # Imports make half a million lasting objects, which the garbage collector is kept from ever walking.
    imports = f"gc.disable(); from {module} import main; gc.freeze(); gc.enable()"
    code = f"import gc, sys; sys.path[:] = {path!a}; {imports}; main()"
    environment = {**os.environ, **dict.fromkeys(_ONE_THREAD, "1")}
    with signals.deferred():
        command = [sys.executable, "-u", "-c", code, *arguments]
        return subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, bufsize=0, **options)


def send(process: subprocess.Popen[bytes], message: Any) -> None:
    assert process.stdin
    with suppress(BrokenPipeError):  # Its end is noticed where it is read from or waited for.
        process.stdin.write(json.dumps(message).encode() + b"\n")


class _Worker:
    def __init__(self) -> None:
        self.process = spawn("harness.sweep.worker", str(os.getpid()), stdout=subprocess.PIPE)
        self.pack: PackFolder | None = None
        self._unread = b""

    def fileno(self) -> int:
        assert self.process.stdout
        return self.process.stdout.fileno()

    def read(self) -> list[State] | None:
        """Its reports since the last call, or None once it has gone."""
        if not (data := os.read(self.fileno(), 65536)):
            return None
        *lines, self._unread = (self._unread + data).split(b"\n")
        return [State(**json.loads(line)) for line in lines if line.startswith(b'{"owner"')]

    def close(self) -> int:
        try:
            self.process.communicate(timeout=_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.communicate()
        return self.process.returncode


@dataclass(frozen=True)
class Pool:
    owner: str
    workers: int
    checkpoint_seconds: float
    tracked: bool
    frozen: bool = False  # Does it run a copy of the code, which nobody edits?

    def run(
        self, packs: Sequence[PackFolder], received: list[signal.Signals], watch: Callable[[PackFolder, State], None]
    ) -> None:
        """Until all have ended, or a signal is `received` and those in hand are saved. A crash ends only its pack."""
        waiting, passed_on = deque(packs), 0
        progress: dict[PackFolder, float] = {}
        with selectors.DefaultSelector() as selector:
            busy: set[_Worker] = set()
            while busy or (waiting and not received):
                while waiting and len(busy) < self.workers and not received:
                    busy.add(worker := _Worker())
                    selector.register(worker, selectors.EVENT_READ, worker)
                    self._order(worker, waiting.popleft())
                for number in received[passed_on:]:
                    passed_on += 1
                    if number == signal.SIGINT and passed_on == 1:
                        print("\nSaving checkpoints. Ctrl-C again stops without them.", file=sys.stderr)
                    for worker in busy:  # A second Ctrl-C gives up on the checkpoints.
                        worker.process.send_signal(signal.SIGKILL if received.count(signal.SIGINT) > 1 else number)
                for key, _ in selector.select(timeout=0.2):
                    worker = key.data
                    ended = self._hear(worker, progress, watch, stopping=bool(received))
                    if ended == "finished" and waiting and not received:
                        self._order(worker, waiting.popleft())
                    elif ended:
                        selector.unregister(worker)
                        busy.remove(worker)
                        worker.close()

    def _order(self, worker: _Worker, pack: PackFolder) -> None:
        worker.pack = pack
        send(worker.process, {**vars(self), "pack": str(pack.path.absolute())})

    def _hear(
        self,
        worker: _Worker,
        progress: dict[PackFolder, float],
        watch: Callable[[PackFolder, State], None],
        stopping: bool,
    ) -> str:
        """How the worker's pack ended, if it has."""
        assert worker.pack
        states = worker.read()
        if states is None:
            states = [State(self.owner, "stopped" if stopping else "crashed", cause=_death(worker.process.wait()))]
        for state in states:
            if state.phase == "crashed":
                state = replace(state, progress=progress.get(worker.pack, 0.0))
                with suppress(StudyError):  # The disk may be full; `watch` still hears of it.
                    worker.pack.write_state(state)
            progress[worker.pack] = state.progress
            watch(worker.pack, state)
        return states[-1].phase if states and states[-1].phase != "running" else ""


def _death(code: int) -> str:
    if code == -signal.SIGKILL:
        return "its worker was killed; if for memory, lower launcher.pack_size or raise launcher.mem_gb"
    return f"its worker died of {signal.Signals(-code).name}" if code < 0 else f"its worker exited with status {code}"
