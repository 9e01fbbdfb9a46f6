"""A study's folder, which holds everything that its runs write."""

import secrets
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from harness.errors import StudyError
from harness.store.files import locked, read_json, write_json
from harness.store.runs import RunFolder

FORMAT = 2
DEFAULT_ROOT = Path("studies")


@dataclass(frozen=True)
class StudyFolder:
    path: Path
    token: str  # Random, so that a study deleted and run again does not reuse its W&B ids.

    @classmethod
    def create(cls, path: Path) -> Self:
        """Open the study at `path`, starting it if it is new. It becomes the latest."""
        with locked(path / ".lock"):
            token = cls.open(path).token if (path / "study.json").exists() else secrets.token_hex(4)
            write_json(path / "study.json", {"format": FORMAT, "token": token})  # What is added to it has this format.
        return cls(path, token)

    @classmethod
    def open(cls, path: Path | str | None = None) -> Self:
        """Open the study at `path`, or the latest under `studies/`."""
        path = _latest() if path is None else Path(path)
        if not (path / "study.json").is_file():
            raise StudyError(f"{path} is not a study: it has no study.json. Give the folder that a launch printed.")
        header = read_json(path / "study.json", expendable=True)
        if header["format"] > FORMAT:
            raise StudyError(f"{path} has format {header['format']}; this version reads up to {FORMAT}. Upgrade it.")
        return cls(path, header["token"])

    def lock(self) -> AbstractContextManager[None]:
        """Held by a launch while it decides which runs are its to do."""
        return locked(self.path / ".lock")

    def write_tracker(self, settings: dict[str, Any]) -> None:
        write_json(self.path / "tracker.json", settings)

    def read_tracker(self) -> dict[str, Any]:
        path = self.path / "tracker.json"
        return read_json(path, expendable=True) if path.exists() else {}

    def run(self, run_id: str) -> RunFolder:
        return RunFolder(self.path / "runs" / run_id)

    def runs(self) -> list[RunFolder]:
        """Every run that was ever planned here, finished or not."""
        return [RunFolder(plan.parent) for plan in sorted((self.path / "runs").glob("*/plan.json"))]


def _latest() -> Path:
    headers = list(DEFAULT_ROOT.glob("*/study.json"))
    if not headers:
        raise StudyError(f"There is no study under {DEFAULT_ROOT}/. Launch one, or name its folder.")
    return max(headers, key=lambda header: header.stat().st_mtime).parent
