"""A data set as flat files, which every process on a machine maps into the same memory.

An episode of L transitions has L + 1 frames, so transition t of episode e starts at frame t + e and ends at the next.
A frame is an observation, or the newest screen of a stack.
"""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from harness.spec import Array, Spec
from harness.store.files import damaged, read_json, unwritable, write_json

_BUFFER_BYTES = 1 << 20


@dataclass
class Provenance:
    """Where a data set came from, and what it cost. None stands for unknown."""

    id: str
    transitions: int
    episodes: int
    largest_reward: float  # In size, before any clipping.
    recorded: dict[str, float]  # The score of the episodes in it under each metric: the behaviour policy with noise.
    greedy: dict[str, float] | None = None  # That policy's score without noise.
    steps: int | None = None  # All that making it took: the sums of `parts`.
    reward: float | None = None
    parts: dict[str, dict[str, float]] = field(default_factory=dict)
    cpu_seconds: float | None = None
    diverged: bool = False  # The behaviour agent did, so the actions are random.
    error: str | None = None  # The environment failed, so no run on this data has a score.
    sources: dict[str, dict[str, str]] = field(default_factory=dict)  # As `Record.sources`, when it was recorded.


def scores_of(returns: Array, lengths: Array) -> dict[str, float]:
    """What whole episodes score under each metric."""
    return {
        "episode_return": float(np.average(returns, weights=lengths)),
        "reward_rate": float(returns.sum() / lengths.sum()),
        "episode_mean": float(returns.mean()),
    }


class Columns(NamedTuple):
    frames: Any  # [transitions + episodes, ...]
    actions: Any  # [transitions, ...]
    rewards: Any  # [transitions], raw.
    ends: Any  # [episodes]: the transitions up to the end of each.
    terminated: Any  # [episodes]: if not, it was truncated, and its last value is bootstrapped.


def column_types(spec: Spec) -> Columns:
    """The type of one entry of each column."""
    frame = spec.obs_shape[1:] if spec.frame_stack > 1 else spec.obs_shape
    action = np.dtype(np.int16) if spec.discrete else np.dtype((np.float32, (spec.action_size,)))
    return Columns(np.dtype((spec.obs_dtype, frame)), action, *map(np.dtype, (np.float32, np.int64, np.bool_)))


class Dataset:
    """Pickles as its path."""

    def __init__(self, folder: Path, spec: Spec) -> None:
        self.folder, self.spec = folder, spec

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self.folder, self.spec)

    @cached_property
    def provenance(self) -> Provenance:
        return Provenance(**read_json(self.folder / "provenance.json"))

    @cached_property
    def columns(self) -> Columns:
        transitions, episodes = self.provenance.transitions, self.provenance.episodes
        lengths = transitions + episodes, transitions, transitions, episodes, episodes
        return Columns(*map(self._map, Columns._fields, column_types(self.spec), lengths))

    @cached_property
    def flat(self) -> Columns:
        """With frames and actions as rows of bytes, so that one kernel serves every type."""
        frames, actions, *rest = self.columns
        return Columns(*(each.reshape(len(each), -1).view(np.uint8) for each in (frames, actions)), *rest)

    def _map(self, name: str, kind: np.dtype, length: int) -> Array:
        path = self.folder / f"{name}.bin"
        try:
            if (size := path.stat().st_size) != length * kind.itemsize:
                raise ValueError(f"it has {size:,} bytes, and should have {length * kind.itemsize:,}")
            return np.asarray(np.memmap(path, kind.base, "r", shape=(length, *kind.shape)))
        except (OSError, ValueError) as error:
            raise damaged(path, error) from error


class Writer:
    """Builds a data set in `folder`. It can be pickled, and then overwrites whatever was written after that."""

    def __init__(self, folder: Path, spec: Spec) -> None:
        self.folder, self.spec = folder, spec
        self._types = column_types(spec)._asdict()
        self._buffers = {name: bytearray() for name in Columns._fields}
        self._written = dict.fromkeys(Columns._fields, 0)

    def count(self, column: str) -> int:
        return (self._written[column] + len(self._buffers[column])) // self._types[column].itemsize

    def add(self, column: str, entries: ArrayLike) -> None:
        """One entry, or several along a leading axis."""
        buffer = self._buffers[column]
        buffer += np.asarray(entries, self._types[column].base).tobytes()
        if len(buffer) > _BUFFER_BYTES:
            self._flush(column)

    def end_episode(self, terminated: bool) -> None:
        self.add("ends", self.count("actions"))
        self.add("terminated", terminated)

    def finish(self, provenance: Provenance) -> Dataset:
        for column in Columns._fields:
            self._flush(column)
        write_json(self.folder / "provenance.json", vars(provenance))
        return Dataset(self.folder, self.spec)

    def _flush(self, column: str) -> None:
        path, buffer = self.folder / f"{column}.bin", self._buffers[column]
        try:
            self.folder.mkdir(exist_ok=True)
            with path.open("ab") as file:
                file.truncate(self._written[column])
                file.write(buffer)
                file.flush()
                os.fsync(file.fileno())  # A checkpoint may come to rely on it.
        except OSError as error:
            raise unwritable(path, error) from error
        self._written[column] += len(buffer)
        buffer.clear()
