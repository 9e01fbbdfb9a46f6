"""An instance's own working folder: a view of the launch's, in which what it writes stays its own until it closes.

The view is a tree of links under a scratch folder, at the same path as the real one, so that `../data` leads on too.
A link becomes the instance's own file or folder just before Python writes through it.
"""

import os
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.world.sources import LAUNCHES, Footprint, unheard

_CROWDED = 1000  # Entries. The view reaches no higher than a folder with more.
_SMALL_BYTES = 1 << 18  # Files that are copied before another program starts, since its writes cannot be foreseen,
_COPIED_BYTES = 1 << 23  # up to this much in all. A larger file that is changed in place stays shared.
_UNCHANGED = 0  # The time of modification that marks a copy.


def enter(root: Path) -> "ViewFootprint":
    """Build the view of the working folder under `root`, and move into it."""
    home = Path.cwd()
    view = _inside(root, home)
    view.mkdir(parents=True, exist_ok=True)
    _link_entries(home, view)
    with suppress(OSError):  # A folder that cannot be listed.
        for parent in home.parents:
            if len(os.listdir(parent)) > _CROWDED:  # noqa: PTH208
                break
            _link_entries(parent, _inside(root, parent))
    os.chdir(view)
    sys.addaudithook(_Guard(root, view))
    return ViewFootprint(str(home), root=str(root))


def hand_back(root: Path) -> None:
    """Move what the instance wrote to where it would have been alone, and remove the view."""
    for folder, _, files in os.walk(root):
        real = Path("/", os.path.relpath(folder, root))
        try:
            real.mkdir(exist_ok=True)
            for file in (Path(folder, name) for name in files):
                if _is_own(file):
                    partial = shutil.move(file, real / f".{file.name}.{root.name}.partial")
                    Path(partial).replace(real / file.name)
        except OSError as error:
            print(
                f"An environment's files could not be moved to {real} ({error}). They are in {root}.", file=sys.stderr
            )
            return
    shutil.rmtree(root, ignore_errors=True)


@dataclass
class ViewFootprint(Footprint):
    root: str = ""

    def locate(self, path: str) -> str | None:
        real = os.path.realpath(path)
        if not real.startswith(f"{self.root}/"):
            return super().locate(real)
        copied = os.path.isfile(real) and Path(real).stat().st_mtime == _UNCHANGED  # noqa: PTH113
        return super().locate(real.removeprefix(self.root)) if copied else None

    def note_written(self, path: str) -> None:
        self.written.add(os.path.realpath(path).removeprefix(self.root))

    def is_output(self, path: str) -> bool:
        file = Path(self.root + path)  # Behind a link to a folder, it is the real one.
        return (file.resolve() == file and _is_own(file)) or super().is_output(path)


def _is_own(file: Path) -> bool:
    """Is it a file in the view that the instance has written?"""
    return not file.is_symlink() and file.is_file() and file.stat().st_mtime != _UNCHANGED


class _Guard:
    """An audit hook."""

    def __init__(self, root: Path, view: Path) -> None:
        self._root, self._view = root, view
        self._busy = self._launched = False

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if self._busy or not (writes or event == "shutil.rmtree" or event in LAUNCHES):
            return
        self._busy = True
        try:
            with unheard():
                if event in LAUNCHES:
                    self._copy_small_files()
                elif not isinstance(arguments[0], int):
                    path = Path(os.path.abspath(os.fsdecode(arguments[0])))  # noqa: PTH100
                    self._prepare(path, arguments[2] if writes else 0)
        finally:
            self._busy = False

    def _prepare(self, path: Path, flags: int) -> None:
        if not path.is_relative_to(self._root):
            return
        if flags & os.O_APPEND:  # A log, to which every instance adds its lines as it goes.
            if not os.path.lexists(path) and path.parent.is_dir() and path.parent.resolve().is_relative_to(self._root):
                (real := "/" / path.relative_to(self._root)).parent.mkdir(parents=True, exist_ok=True)
                path.symlink_to(real)
            return
        for place in (*reversed(path.parents), path):
            if place.is_relative_to(self._root) and place.is_symlink():
                _unlink(place, keep=not flags & os.O_TRUNC)

    def _copy_small_files(self) -> None:
        if self._launched:
            return
        self._launched, left = True, _COPIED_BYTES
        links = (path for path in self._view.iterdir() if path.is_symlink() and path.is_file() and path.suffix != ".py")
        for size, link in sorted((link.stat().st_size, link) for link in links):
            if size <= _SMALL_BYTES and (left := left - size) > 0:
                with suppress(PermissionError):
                    _unlink(link, keep=True)


def _unlink(link: Path, *, keep: bool) -> None:
    """Put a folder of links in place of a link to a folder, and a copy, if it is to `keep` it, in place of a file."""
    real = link.readlink()
    if real.is_dir():
        link.unlink()
        link.mkdir()
        _link_entries(real, link)
    elif real.is_file() and not keep:
        link.unlink()
    elif real.is_file() and real.stat().st_size <= _COPIED_BYTES:
        copy = Path(shutil.copy(real, link.with_name(f".{link.name}.copy")))
        os.utime(copy, (_UNCHANGED, _UNCHANGED))
        copy.replace(link)


def _link_entries(real: Path, view: Path) -> None:
    for name in os.listdir(real):  # noqa: PTH208
        with suppress(FileExistsError):
            os.symlink(os.path.join(real, name), f"{view}/{name}")  # noqa: PTH118, PTH211


def _inside(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")
