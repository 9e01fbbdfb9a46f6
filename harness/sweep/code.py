"""Which code a run uses, ours and the user's: its version, and a frozen copy for queued jobs."""

import hashlib
import secrets
import shutil
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from harness.errors import StudyError
from harness.origins import TARGET, top_level_imports, user_places
from harness.store.files import unwritable

_OURS = Path(__file__).parents[1]
# These read results or arrange work, and cannot change an episode.
_NOT_IN_RESULTS = {"analysis", "check", "check.py", "cli.py", "__main__.py", "playback.py", "sweep", "tracking"}
# Python puts a script's folder first on the path, so this one runs the copy that it lies in.
_START_JOB = "from harness.sweep.job import main\n\nmain()\n"


class Code:
    def __init__(self) -> None:
        self.used: dict[str, str] = {}  # The version of each top-level package or module seen so far.
        self._places = cache(user_places)
        self._imports = cache(self._imported_by)

    def versions(self, config_json: str) -> dict[str, str]:
        """Of the harness, the user's modules that a config names, and those of theirs that they import."""
        names, queue = {"harness"}, TARGET.findall(config_json)
        while queue:
            if (name := queue.pop()) not in names and self._places(name):
                names.add(name)
                queue += self._imports(name)
        return {name: self.version(name) for name in sorted(names)}

    def version(self, name: str) -> str:
        if name not in self.used:
            self.used[name] = _digest(pair for pair in self._sources(name) if _in_results(name, pair[0]))
        return self.used[name]

    def frozen_folder(self, study: Path) -> Path:
        return study / "code" / _digest(pair for name in sorted(self.used) for pair in self._sources(name))

    def freeze(self, study: Path) -> None:
        """Copy the source into the study. Whatever lies beside it is linked, so that modules find their data."""
        folder = self.frozen_folder(study)
        if folder.exists():
            return
        partial = folder.with_name(f".{secrets.token_hex(4)}.partial")
        try:
            sources = [pair for name in self.used for pair in self._sources(name)]
            for relative, file in sources:
                (partial / relative).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, partial / relative)
            for relative, source in {r.parent: f.parent for r, f in sources}.items():
                _link_data(source, partial / relative, study)
            (partial / "start_job.py").write_text(_START_JOB)
            partial.rename(folder)
        except OSError as error:
            shutil.rmtree(partial, ignore_errors=True)
            raise unwritable(folder, error) from error

    def _sources(self, name: str) -> list[tuple[Path, Path]]:
        """Each file's path from the import root, and its real one."""
        places = [_OURS] if name == "harness" else self._places(name)
        files = [(place, file) for place in places for file in (place.rglob("*.py") if place.is_dir() else [place])]
        return sorted((file.relative_to(place.parent), file) for place, file in files if file.is_file())

    def _imported_by(self, name: str) -> list[str]:
        names = []
        for relative, file in self._sources(name):
            if _in_results(name, relative):
                names += top_level_imports(file)
        return names


def check_unchanged(versions: dict[str, str]) -> None:
    """A local launch runs the user's files where they lie. Those not yet imported must be as they were planned."""
    for name, version in versions.items():
        if name not in sys.modules and Code().version(name) != version:
            raise StudyError(f"{name} was edited after this launch began. Run the command again.")


def describe(versions: dict[str, str]) -> str:
    return " ".join(f"{name}@{version}" for name, version in versions.items())


def _in_results(name: str, relative: Path) -> bool:
    if name == "harness":
        return relative.parts[1] not in _NOT_IN_RESULTS
    return not {"docs", "tests"} & set(relative.parts[1:])


def _link_data(source: Path, frozen: Path, study: Path) -> None:
    for entry in source.iterdir():
        link = frozen / entry.name
        skipped = entry.name.startswith((".", "__pycache__")) or entry.suffix == ".py"
        if not skipped and not link.exists() and not study.resolve().is_relative_to(entry.resolve()):
            link.symlink_to(entry)


def _digest(sources: Iterable[tuple[Path, Path]]) -> str:
    digest = hashlib.sha256()
    for relative, file in sources:
        digest.update(bytes(relative) + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:10]
