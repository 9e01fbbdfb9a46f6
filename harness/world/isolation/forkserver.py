"""The small process that forks isolated environments, and clears up after each however it ends.

It imports the installed packages that they need once, so that they start in milliseconds and share that memory. The
user's own modules are imported by each instance. When the worker goes, it gives them time to close and ends the rest.
"""

import atexit
import gc
import importlib
import os
import resource
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from harness.errors import EnvError
from harness.world.isolation import folder, host

CLOSE_SECONDS = 30.0


class Client:
    """The worker's end."""

    def __init__(self) -> None:
        with suppress(ValueError, OSError):  # Each instance takes two descriptors.
            resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
        self._socket, theirs = socket.socketpair()
        self._connection = Connection(os.dup(self._socket.fileno()))
        code = f"import sys; sys.path[:] = {_import_path()!a}; from {__name__} import main; main({theirs.fileno()})"
        quiet: Any = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-c", code],
                env={"PYTHONHASHSEED": "0", **os.environ},  # Or the order of a set of strings would differ by launch.
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the worker, which needs its environments in order to save them.
                **quiet,
            )
        atexit.register(self._stop)

    def fork(self, shared: list[str]) -> tuple[int, int, int]:
        """A new host's id, and the pipes to it and from it. The server first imports the `shared` modules."""
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        try:
            order = "fork", (shared, Path.cwd(), dict(os.environ), _import_path())
            return self._ask(order, [their_requests, their_replies, 1, 2]), requests, replies
        finally:
            os.close(their_requests)
            os.close(their_replies)

    def wait(self, pid: int, seconds: float) -> int:
        """Its exit code, once it has ended and its files are in place. It is killed after `seconds`."""
        return self._ask(("wait", (pid, seconds)), [])

    def _ask(self, order: Any, descriptors: list[int]) -> Any:
        try:
            self._connection.send(order)
            if descriptors:
                socket.send_fds(self._socket, [b"f"], descriptors)
            answer = self._connection.recv()
        except (OSError, EOFError):
            client.cache_clear()
            raise EnvError("The process that starts isolated environments has died. Run the command again.") from None
        if isinstance(answer, OSError):
            raise EnvError(
                f"No process could be started for the environment ({answer}). Lower launcher.pack_size or "
                "mode.num_envs, or set env.isolate=false if `harness check` finds that safe."
            )
        return answer

    def _stop(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1.0)  # Any hosts that are left close once this process has gone.


client = cache(Client)


class _Server:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._connection = Connection(os.dup(descriptor))
        self._roots: dict[int, Path] = {}  # Of the living.
        self._codes: dict[int, int] = {}  # Of those that ended badly.
        self._woken, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self) -> None:
        parent = os.getppid()
        with suppress(EOFError, ConnectionError):
            while os.getppid() == parent:
                if self._pause(1.0, self._socket):
                    name, arguments = self._connection.recv()
                    self._connection.send(self._fork(*arguments) if name == "fork" else self._wait(*arguments))
        deadline = time.monotonic() + CLOSE_SECONDS
        for pid in list(self._roots):
            self._wait(pid, deadline - time.monotonic())

    def _fork(self, shared: list[str], home: Path, environment: dict[str, str], path: list[str]) -> int | OSError:
        _, descriptors, _, _ = socket.recv_fds(self._socket, 1, 4)
        try:
            os.chdir(home)
            os.environ.clear()
            os.environ.update(environment)
            sys.path[:] = path
            importlib.invalidate_caches()
            for name in shared:
                with suppress(Exception):  # Then each instance imports it, or finds out why it cannot.
                    importlib.import_module(name)
            gc.freeze()  # The collector would otherwise write to every shared page.
            root = Path(tempfile.mkdtemp(prefix="harness-env-")).resolve()
            if not (pid := os.fork()):
                self._become_host(descriptors, root)
            self._roots[pid] = root
            return pid
        except OSError as error:
            return error
        finally:
            for descriptor in descriptors:
                os.close(descriptor)

    def _become_host(self, descriptors: list[int], root: Path) -> None:
        try:
            os.setpgid(0, 0)
            for each in (self._socket, self._connection, self._woken, self._waker):
                each.close()
            requests, replies, *outputs = descriptors
            for number, output in enumerate(outputs, start=1):
                os.dup2(output, number)
                os.close(output)
            os.set_inheritable(requests, False)
            os.set_inheritable(replies, False)
            host.live(requests, replies, root)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    def _wait(self, pid: int, seconds: float) -> int:
        deadline = time.monotonic() + seconds
        while pid in self._roots:
            if time.monotonic() > deadline:
                os.kill(pid, signal.SIGKILL)
            self._pause(0.05)
        return self._codes.pop(pid, 0)

    def _pause(self, seconds: float, *sockets: socket.socket) -> bool:
        """Until one of `sockets` can be read, which it says, or a host ends."""
        ready, _, _ = select.select([self._woken, *sockets], [], [], seconds)
        if self._woken in ready:
            self._woken.recv(4096)
        while self._roots and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            pid, status = ended
            if pid in self._roots:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(pid, signal.SIGKILL)  # Whatever it started and left.
                folder.hand_back(self._roots.pop(pid))
                if status:
                    self._codes[pid] = os.waitstatus_to_exitcode(status)
        return any(each in ready for each in sockets)


def _import_path() -> list[str]:
    return [str(Path(entry).absolute()) for entry in sys.path]


def main(descriptor: int) -> None:
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGUSR2):
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    _Server(descriptor).serve()
    os._exit(0)
