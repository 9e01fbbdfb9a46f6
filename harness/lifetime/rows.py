"""Moving runs between packed objects: one run's winner was trial 2, another's was trial 5, and now they train together.

It rests on one rule: every array and tensor inside a packed object leads with the run axis, and all else is the same
for every run of the same shape and age. Pickle does the walking, so agents need no code of their own for this.
"""

import io
import pickle
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import cloudpickle
import numpy as np
import torch

Packed = TypeVar("Packed")


class Row(NamedTuple, Generic[Packed]):
    """Run `position` of an object that packs `runs` of them."""

    packed: Packed
    position: int
    runs: int


def gather(rows: Sequence[Row[Packed]]) -> Packed:
    """One object that packs `rows`, in order. If they already make up a whole one, that one itself."""
    first = rows[0]
    if len(rows) == first.runs and all(row.packed is first.packed and row.position == i for i, row in enumerate(rows)):
        return first.packed
    return copy_rows(rows)


def copy_rows(rows: Sequence[Row[Packed]]) -> Packed:
    sources = {id(row.packed): row for row in rows}
    parts = {key: _Dismantler(row) for key, row in sources.items()}
    pieces = [[array[row.position : row.position + 1] for array in parts[id(row.packed)].arrays] for row in rows]
    arrays = [_join(column) for column in zip(*pieces, strict=True)]

    class Assembler(pickle.Unpickler):
        def persistent_load(self, index: int) -> Any:
            return arrays[index]

    return Assembler(io.BytesIO(parts[id(rows[0].packed)].frame.getvalue())).load()


def _join(pieces: Sequence[Any]) -> Any:
    if isinstance(pieces[0], torch.Tensor):
        return torch.cat([piece.detach() for piece in pieces]).requires_grad_(pieces[0].requires_grad)
    joined = np.concatenate(pieces)
    return cloudpickle.loads(cloudpickle.dumps(joined)) if joined.dtype == object else joined


class _Dismantler(cloudpickle.Pickler):
    """Splits an object into its `arrays` and a pickled `frame` with a numbered gap for each."""

    def __init__(self, row: Row[Any]) -> None:
        self.frame, self.runs = io.BytesIO(), row.runs
        self.arrays: list[Any] = []
        self._numbers: dict[int, int] = {}
        super().__init__(self.frame)
        self.dump(row.packed)

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, np.ndarray | torch.Tensor):
            return None
        if value.shape[:1] != (self.runs,):
            raise ValueError(
                f"An agent for {self.runs} runs keeps an array of shape {list(value.shape)}. Whatever it keeps "
                "must lead with the run axis: make constants with context.constant()."
            )
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self.arrays)
            self.arrays.append(value)
        return self._numbers[id(value)]
