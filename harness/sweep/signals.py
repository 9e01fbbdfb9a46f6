"""The signals that ask for a checkpoint and a stop: Ctrl-C, a lost terminal, and SLURM's warning and TERM."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOPS = (signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGUSR2)


@contextmanager
def noted() -> Iterator[list[signal.Signals]]:
    """A list that these signals are added to, instead of ending the process."""
    received: list[signal.Signals] = []
    on_main_thread = threading.current_thread() is threading.main_thread()
    # Under nohup, HUP is ignored and stays so.
    wanted = [s for s in STOPS if on_main_thread and (s, signal.getsignal(s)) != (signal.SIGHUP, signal.SIG_IGN)]
    earlier = {s: signal.signal(s, lambda number, _: received.append(signal.Signals(number))) for s in wanted}
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)

    def restore() -> None:
        while earlier:
            signal.signal(*earlier.popitem())

    os.register_at_fork(after_in_child=restore)  # Or a process that the user's code forks could not be terminated.
    try:
        yield received
    finally:
        restore()


@contextmanager
def deferred() -> Iterator[None]:
    """A process started within hears none of them until it calls `noted`, so none can kill it as it starts."""
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
