"""What the commands print: help, plans, progress and the standing of runs. Users' text is never read as markup."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.sweep.status import STATUSES, Standing

_LINE_SECONDS = 15.0  # Between lines of progress, where there is no terminal to redraw.
_GROUPS_SHOWN = 20


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def columns(rows: Sequence[Sequence[object]]) -> str:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(f"{c!s:<{w}}" for c, w in zip(row, widths, strict=True)).rstrip() for row in rows)


def tally(runs: Mapping[str, Standing]) -> str:
    counts = Counter(standing.status for standing in runs.values())
    return ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status]) or "no runs"


def not_done(runs: Mapping[str, Standing], *, every: bool = False) -> str:
    """The runs that are not done, the worst first. Those that share a fate share a paragraph."""
    groups = defaultdict(list)
    logs: dict[Standing, Path | None] = {}
    for name, standing in sorted(runs.items()):
        if standing.status == "failed" and not every:  # One log shows a cause that several packs share.
            standing = standing._replace(log=logs.setdefault(standing._replace(log=None), standing.log))
        groups[standing].append(name)
    lines = []
    for status in ("failed", "lost", "running", "pending", *(("done",) if every else ())):
        alike = [(standing, names) for standing, names in groups.items() if standing.status == status]
        for standing, names in alike if every else alike[:_GROUPS_SHOWN]:
            cause = f": {standing.cause}" if standing.cause else ""
            lines.append(f"{count(len(names), 'run')} {status} at {standing.progress:.0%}{cause}")
            shown = names if every or len(names) <= 3 else [*names[:2], f"and {len(names) - 2:,} more"]
            lines += [f"    {name}" for name in shown] + ([f"    log: {standing.log}"] if standing.log else [])
        if not every and (rest := sum(len(names) for _, names in alike[_GROUPS_SHOWN:])):
            lines.append(f"{rest:,} more {status}; `harness status --all` lists them.")
    return "\n".join(lines)


class News:
    """Prints each thing that a launch has to say once, however many packs say it."""

    def __init__(self) -> None:
        self._told: set[str] = set()
        self._due: dict[str, float] = {}

    def tell(self, lines: Iterable[str]) -> None:
        for line in (*lines, *(line for line, due in self._due.items() if time.monotonic() > due)):
            if line not in self._told:
                self._told.add(line)
                print(line, file=sys.stderr)

    def tell_later(self, line: str) -> None:
        """Only if the launch goes on for a while, since its end says the same."""
        self._due.setdefault(line, time.monotonic() + _LINE_SECONDS)


@contextmanager
def progress() -> Iterator[Callable[[float, str], None]]:
    """A function to call with the fraction done and a few words. It draws a bar, or now and then prints a line."""
    if not sys.stderr.isatty():
        due = time.monotonic()

        def print_line(fraction: float, words: str) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + _LINE_SECONDS
                print(f"{fraction:4.0%}  {words}", file=sys.stderr, flush=True)

        yield print_line
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    parts = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "{task.description}")
    with Progress(*parts, console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
        task = bar.add_task("starting", total=1.0)
        yield lambda fraction, words: bar.update(task, completed=fraction, description=words)
