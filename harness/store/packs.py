"""Who has which runs in hand. Every unfinished run is in at most one pack, and every pack has one owner."""

import json
import os
import secrets
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from harness.store.files import read_json, write_json


@dataclass(frozen=True)
class Claim:
    """Written by a launch, under the study's lock."""

    runs: list[str]
    code: dict[str, str]  # The version of each package that the runs use.
    owner: str  # The name of an `Owner`.
    job: int  # Which of the owner's jobs.


@dataclass(frozen=True)
class State:
    """Written by the worker, or by its parent when it dies."""

    owner: str
    phase: Literal["running", "stopped", "crashed", "finished"]
    progress: float = 0.0
    cause: str = ""
    failures: dict[str, str] = field(default_factory=dict)  # Once finished: why each of its failed runs did.
    notes: list[str] = field(default_factory=list)  # For the launch to pass on to the user.


@dataclass(frozen=True)
class PackFolder:
    path: Path

    @classmethod
    def new(cls, study: Path) -> Self:
        return cls(study / "packs" / secrets.token_hex(6))

    @classmethod
    def all_in(cls, study: Path) -> dict[Self, Claim]:
        names = sorted(os.listdir(study / "packs")) if (study / "packs").is_dir() else []  # noqa: PTH208
        claims = {(pack := cls(study.joinpath("packs", name))): pack.read_claim() for name in names}
        return {pack: claim for pack, claim in claims.items() if claim}

    @property
    def study(self) -> Path:
        return self.path.parent.parent

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.pkl"

    @property
    def sources(self) -> Path:
        """The packages and files that the checkpoint's environments came from, as `Record.sources`."""
        return self.path / "sources.json"

    def read_sources(self) -> dict[str, dict[str, str]]:
        return (self.checkpoint.exists() and _read(self.sources, dict)) or {}

    @property
    def snapshot(self) -> Path:
        """The records so far, for the W&B mirror."""
        return self.path / "snapshot.pkl"

    @property
    def lock(self) -> Path:
        """Held by the worker that advances the pack."""
        return self.path / "lock"

    @property
    def log(self) -> Path:
        return self.path / "log.txt"

    def write_claim(self, claim: Claim) -> None:
        write_json(self.path / "claim.json", vars(claim), durable=False)

    def read_claim(self) -> Claim | None:
        return _read(self.path / "claim.json", Claim)

    def write_state(self, state: State) -> None:
        write_json(self.path / "state.json", vars(state), durable=False)

    def read_state(self) -> State | None:
        return _read(self.path / "state.json", State)

    def remove_partial_files(self) -> None:
        """What a worker that was killed while saving left behind."""
        for partial in self.path.glob(".*.pkl.*.partial"):
            partial.unlink(missing_ok=True)

    def remove_pickles(self) -> None:
        self.checkpoint.unlink(missing_ok=True)
        self.sources.unlink(missing_ok=True)
        self.snapshot.unlink(missing_ok=True)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


@dataclass(frozen=True)
class Owner:
    """One local launch, or one SLURM array, which has this name in the queue."""

    name: str
    kind: Literal["local", "slurm"]
    host: str
    process: int | None = None  # The local launch's id, or the array's once SLURM has given one.
    error: str = ""  # Why the submission failed.

    def folder(self, study: Path) -> Path:
        return study / "launches" / self.name

    def lock(self, study: Path) -> Path:
        """Held by a local launch for as long as it lives, and for an array until it is in the queue."""
        return self.folder(study) / "lock"

    def write(self, study: Path) -> None:
        write_json(self.folder(study) / "owner.json", asdict(self))

    @classmethod
    def all_in(cls, study: Path) -> dict[str, Self]:
        return {path.parent.name: cls(**read_json(path)) for path in (study / "launches").glob("*/owner.json")}


def _read(path: Path, kind: type) -> Any:
    """These files are not synced to disk, so a power cut can empty them. The runs then count as lost."""
    try:
        return kind(**json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
