"""What defines a problem besides its settings: the packages that its environment comes from, and the files it reads.

Files are noted as Python opens them. One that only C code or another program opens is noted if something names it:
the environment's settings or attributes, the user's code as the environment starts, or that program's command line.
"""

import hashlib
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, Self

from harness.config.secrets import unconceal
from harness.origins import is_installed, top_level_imports, user_places

Recorded = dict[str, dict[str, str]]  # As `Record.sources`.
WRITES = os.O_TRUNC | os.O_APPEND | os.O_CREAT
LAUNCHES = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn")
# Imported by most, and the source of no task.
_INCIDENTAL = {"farama_notifications", "harness", "matplotlib", "numpy", "pygame"}
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib/", "/usr/share/", "/usr/bin/")
_CACHES = tuple(os.path.expanduser(f"~/{name}/") for name in (".cache", ".config"))  # noqa: PTH111
_PACKAGING = ("/__pycache__/", ".egg-info/", ".dist-info/")
_MOST_NAMES = 1000  # Looked at in one list of settings or attributes.

digests: dict[tuple[Any, ...], str] = {}  # By path, size and time, so that a large file is read once.
_listening: list["Footprint"] = []


@dataclass(frozen=True)
class Sources:
    packages: frozenset[str] = frozenset()  # Names to import them by.
    modules: frozenset[str] = frozenset()  # Files of code, whose imports count as packages too.
    files: frozenset[tuple[str, str]] = frozenset()  # Each name, with each digest that it was read with.

    def __or__(self, other: Self) -> "Sources":
        return Sources(self.packages | other.packages, self.modules | other.modules, self.files | other.files)

    @classmethod
    def of_code(cls, classes: Iterable[type], module: str) -> Self:
        """From the module that registers an environment, and the classes of the environment and its wrappers."""
        names = {base.__module__ for kind in classes for base in kind.__mro__} | {module or "gymnasium"}
        files = {getattr(sys.modules.get(name), "__file__", None) for name in names if not name.startswith("harness.")}
        modules = frozenset(file for file in files if file and file.endswith(".py") and not _is_plumbing(file))
        return cls(frozenset(name.partition(".")[0] for name in names), modules)

    def recorded(self) -> Recorded:
        names = self.packages.union(*map(_imported_by, self.modules)) - _INCIDENTAL - sys.stdlib_module_names
        packages = {"packages": dict(pair for name in sorted(names) for pair in _versions(name))}
        return merge(packages, *({"files": {name: digest}} for name, digest in sorted(self.files)))


def merge(*records: Recorded) -> Recorded:
    """Where they differ, as for a file that changed between two reads, the result has both values."""
    values: dict[str, dict[str, set[str]]] = {"packages": {}, "files": {}}
    for record in records:
        for kind, entries in record.items():
            for name, value in entries.items():
                values[kind].setdefault(name, set()).update(value.split(" and "))
    return {kind: {name: " and ".join(sorted(each)) for name, each in found.items()} for kind, found in values.items()}


def changes(recorded: Recorded) -> list[str]:
    """Each package or file that is no longer as recorded, in words. One that is not here cannot be judged."""
    now = {name: _version(name) for name in recorded.get("packages", {})}
    now |= {name: digest_of(unconceal(name)) for name in recorded.get("files", {})}
    then = recorded.get("packages", {}) | recorded.get("files", {})
    return [f"{name} was {then[name]} and is {value}" for name, value in now.items() if value not in (None, then[name])]


def digest_of(path: str) -> str | None:
    """None unless it is a readable, regular file."""
    try:
        if not stat.S_ISREG((status := os.stat(path)).st_mode):  # noqa: PTH116
            return None
        if (key := (os.path.realpath(path), status.st_size, status.st_ctime_ns)) not in digests:
            with open(path, "rb") as file:  # noqa: PTH123
                digests[key] = hashlib.file_digest(file, "sha256").hexdigest()[:10]
    except (OSError, ValueError):
        return None
    return digests[key]


@dataclass
class Footprint:
    """The files that one environment reads within `with` blocks. Those that it writes itself define nothing."""

    home: str = field(default_factory=os.getcwd)  # Names are relative to this, the folder of the launch.
    read: dict[str, set[str]] = field(default_factory=dict)  # Digests, by real path.
    written: set[str] = field(default_factory=set)
    named: set[str] = field(default_factory=set)  # Those of `read` that Python was not seen to open.
    launched: bool = False  # It has started another program, whose writes are out of sight.
    born: float = field(default_factory=time.time)

    def __enter__(self) -> None:
        _listen()
        _listening.append(self)

    def __exit__(self, *_: object) -> None:
        _listening.pop()

    def locate(self, path: str) -> str | None:
        """The user's file that `path` stands for, if any."""
        real = os.path.realpath(path)
        foreign = is_installed(real) or real.startswith(_SYSTEM + _CACHES) or real.endswith((".py", ".pyc"))
        foreign |= real == os.path.realpath(sys.executable)
        return None if foreign or any(part in real for part in _PACKAGING) else real

    def note_read(self, path: str, *, seen: bool = True) -> None:
        if (real := self.locate(path)) and real not in self.written and (digest := digest_of(real)):
            if seen:
                self.named.discard(real)
            elif real not in self.read:
                self.named.add(real)
            self.read.setdefault(real, set()).add(digest)

    def note_written(self, path: str) -> None:
        self.written.add(os.path.realpath(path))

    def note_names(self, names: Iterable[str]) -> None:
        with unheard():
            for name in filter(os.path.isfile, names):
                self.note_read(name, seen=False)

    def sources(self) -> Sources:
        read = {path: found for path, found in self.read.items() if not self.is_output(path)}
        names = {path: path.removeprefix(f"{os.path.realpath(self.home)}/") for path in read}
        return Sources(files=frozenset((names[path], each) for path in read for each in read[path]))

    def is_output(self, path: str) -> bool:
        """Has it been written by Python or, as far as can be told, by C code or a program that it started?"""
        unseen = self.launched or path in self.named
        changed = not os.path.exists(path) or os.path.getmtime(path) > self.born  # noqa: PTH110, PTH204
        return path in self.written or (unseen and changed)


@contextmanager
def unheard() -> Iterator[None]:
    """For the harness's own reads and writes."""
    listening, _listening[:] = _listening[:], []
    try:
        yield
    finally:
        _listening[:] = listening


@cache
def _listen() -> None:
    """An audit hook cannot be removed, so there is none until an environment needs it."""

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if not _listening or (event not in ("open", "os.rename") and event not in LAUNCHES):
            return
        footprint = _listening[-1]
        with unheard():
            if event in LAUNCHES:
                footprint.launched = True
                commands = [os.fsdecode(each).split() if isinstance(each, str | bytes) else each for each in arguments]
                footprint.note_names(names_in(commands[:2]))
            elif event == "os.rename":
                footprint.note_written(os.fsdecode(arguments[1]))
            elif not isinstance(arguments[0], int):
                (footprint.note_written if arguments[2] & WRITES else footprint.note_read)(os.fsdecode(arguments[0]))

    sys.addaudithook(hear)


def names_in(value: Any, depth: int = 4) -> Iterator[str]:
    """The text within some settings, any of which may name a file."""
    if isinstance(value, str | Path):
        yield str(value)
    elif depth and isinstance(value, Mapping | list | tuple):
        for item in islice(value.values() if isinstance(value, Mapping) else value, _MOST_NAMES):
            yield from names_in(item, depth - 1)


def _is_plumbing(file: str) -> bool:
    """Python's own and Gymnasium's, but for its tasks, which import their engines."""
    return is_installed(file) and ("-packages/" not in file or ("/gymnasium/" in file and "/envs/" not in file))


@cache
def _imported_by(module: str) -> frozenset[str]:
    """Top-level names. The user's own modules are followed to what they import."""
    names: set[str] = set()
    files = [Path(module)]
    while files:
        for name in set(top_level_imports(files.pop())) - names - _INCIDENTAL:
            names.add(name)
            for place in [] if is_installed(module) else user_places(name):
                files += place.rglob("*.py") if place.is_dir() else [place]
    return frozenset(names)


@cache
def _versions(name: str) -> list[tuple[str, str]]:
    """Of the distributions that provide a top-level name. Looking through them all is slow, and rarely needed."""
    if not _version(name) and (name == "__main__" or user_places(name) or find_spec(name) is None):
        return []
    found = [name] if _version(name) else _distributions().get(name, [])
    return [(each.lower().replace("_", "-"), version) for each in found if (version := _version(each))]


_distributions = cache(metadata.packages_distributions)


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None
