"""The process of one isolated environment. It answers its worker until that hangs up, and then closes it."""

import atexit
import gc
import io
import os
import pickle
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from harness.errors import EnvError, HarnessError
from harness.origins import is_users
from harness.world import generators, sources
from harness.world.catalog import build_here, import_code
from harness.world.isolation import folder, wire
from harness.world.mentions import noting_mentions
from harness.world.simulator import Simulator

_TRAITS = ("spec", "limit", "snapshots", "stochastic", "reusable", "eval_width", "packages", "state_size")
_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_CLOCK_STEPS = 16  # Reading the CPU clock is a system call.
_FROM_SLURM = (signal.SIGTERM, signal.SIGUSR2)


def live(requests: int, replies: int, root: Path) -> None:
    _set_signals()
    os.register_at_fork(after_in_child=lambda: _leave(requests, replies))
    with suppress(OSError, AttributeError):  # Waking it then leaves the worker running, to wake the others.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    host = Host(requests, replies, root)
    try:
        with suppress(EOFError, BrokenPipeError):
            host.serve()
    finally:
        host.close()
        del host
        _exit_tidily()


class Host:
    simulator: Simulator

    def __init__(self, requests: int, replies: int, root: Path) -> None:
        self._requests, self._replies, self._root = requests, replies, root
        self._open = False

    def serve(self) -> None:
        """The loop is kept short, since it runs with cold caches: every other host has had a turn in between."""
        if not self._answer(lambda: self._build(wire.read_framed(self._requests))):
            return
        simulator, requests, replies, pack = self.simulator, self._requests, self._replies, wire.HEAD.pack
        size, step, read, write = wire.action_type(simulator.spec).itemsize + 1, simulator.step, os.read, os.write
        actions = {request: action for action, request in enumerate(wire.step_requests(simulator.spec))}
        record_size, seconds = wire.record_type(simulator.spec).itemsize, time.process_time()
        while True:
            if (action := actions.get(request := read(requests, size))) is None:
                request += wire.read_exactly(requests, size - len(request))
                if request.endswith(wire.CALL):
                    name, arguments = wire.read_framed(requests)
                    self._answer(partial(getattr(self, name, None) or getattr(simulator, name), *arguments))
                    seconds = time.process_time()
                    continue
            try:
                if action is None and request.endswith(wire.RESET):
                    obs, reward, bits = simulator.reset(), 0.0, 0
                else:
                    obs, reward, bits = step(np.frombuffer(request[:-1], np.float32) if action is None else action)
            except BaseException as error:  # Even `sys.exit()`.
                record = pack(wire.RAISED, 0, 0, 0, 0).ljust(record_size, b"\0")
                wire.write_all(replies, record + wire.framed(_portable(error)))
                continue
            if bits or not simulator.length % _CLOCK_STEPS:
                seconds = time.process_time()
            record = pack(bits, simulator.length, reward, simulator.episode_return, seconds) + obs.tobytes()
            if (written := write(replies, record)) < record_size:
                wire.write_all(replies, record[written:])

    def restore(self, snapshot: Any) -> bool:
        self.simulator.restore(snapshot)
        return self.simulator.intact

    def sources(self) -> Any:
        return self.simulator.sources(), sources.digests

    def close(self) -> Any:
        if not self._open:
            return None
        self._open = False
        self.simulator.close()
        return self.sources()

    def _build(self, order: wire.Order) -> dict[str, Any]:
        generators.private = True
        sources.digests.update(order.digests)
        footprint = folder.enter(self._root)
        footprint.__enter__()  # For good, so that the environment's threads are heard too.
        generators.seed(order.seed, "import")
        scout = _Scout(footprint) if order.first else None
        if order.registration:
            registration = pickle.loads(order.registration)
            gymnasium.registry[registration.id] = registration
        with noting_mentions(footprint.note_names):
            import_code(order.config)
        shareable, had_torch = scout and scout.shareable(), "torch" in sys.modules
        self.simulator, self._open = build_here(order.config, order.seed, order.render, footprint), True
        if "torch" in sys.modules and not had_torch:  # Its constructor imported torch, and so found it unseeded.
            self.simulator.close()
            self.simulator = build_here(order.config, order.seed, order.render, footprint)
        shareable = (scout and scout.shareable()) or shareable or []
        traits = {name: getattr(self.simulator, name) for name in (*_TRAITS, "known_policies")}
        about = {"traits": traits, "card": self.simulator.card(), "spaces": pickle.dumps(self.simulator.spaces())}
        return about | {"digests": sources.digests, "shareable": shareable}

    def _answer(self, action: Callable[[], Any]) -> bool:
        """Send its result, or else its error, with where the episode stands."""
        try:
            result = action()
            standing = self.simulator.length, self.simulator.episode_return, time.process_time()
            answer, succeeded = wire.framed((result, standing)), True
        except BaseException as error:
            answer, succeeded = wire.framed((_portable(error), None)), False
        sys.stdout.flush()
        wire.write_all(self._replies, answer)
        return succeeded


def _portable(error: BaseException) -> HarnessError:
    """One of ours, since the worker may be unable to import the class of any other."""
    ours = isinstance(error, HarnessError) and type(error).__module__.startswith("harness.")
    portable: Any = type(error)(str(error)) if ours else EnvError(f"{type(error).__name__}: {error}")
    portable.add_note("In the environment's process:\n" + "".join(traceback.format_exception(error)).rstrip())
    return portable


class _Scout:
    """Finds the modules that the server can import for all later instances: installed ones, if nothing else changed."""

    def __init__(self, footprint: sources.Footprint) -> None:
        self._footprint, self._known, self._before = footprint, set(sys.modules), self._holdings()

    def shareable(self) -> list[str]:
        if self._footprint.read or self._holdings() != self._before:
            return []
        new = ((name, module) for name, module in [*sys.modules.items()] if name not in self._known)
        files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in new}
        return [name for name, file in files.items() if isinstance(file, str) and not is_users(name, file)]

    @staticmethod
    def _holdings() -> Any:
        """Threads, children and open files, which a fork would lose or share."""
        try:
            tasks = Path("/proc/self/task")
            children = [listing.read_text() for listing in tasks.glob("*/children")]
            return children, len([*tasks.iterdir()]), len(os.listdir("/proc/self/fd")), Path.cwd()  # noqa: PTH208
        except OSError:
            return object()


def _set_signals() -> None:
    """Python's defaults. But SLURM warns every process of a job, and the worker needs this one in order to save it."""
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGCHLD, signal.SIGHUP, *_FROM_SLURM):
        shielded = number in _FROM_SLURM and "SLURM_JOB_ID" in os.environ
        signal.signal(number, _shrug if shielded else signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)


def _shrug(*_: object) -> None:
    pass


def _leave(*descriptors: int) -> None:
    """In a process that the environment forks. Were it to hold the pipes, the worker would not see this one die."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nothing, descriptor, inheritable=False)
    os.close(nothing)
    for number in _FROM_SLURM:
        if signal.getsignal(number) is _shrug:
            signal.signal(number, signal.SIG_DFL)


def _exit_tidily() -> None:
    """What matters of Python's own exit, which would take ten times as long to free every module."""
    atexit._run_exitfuncs()
    gc.collect()
    for file in (sys.stdout, sys.stderr, *(each for each in gc.get_objects() if type(each) in _FILES)):
        with suppress(OSError, ValueError):
            file.flush()
