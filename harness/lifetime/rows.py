"""Moving runs between packed objects: one run's winner was trial 2, another's trial 5, and now they train together."""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import cloudpickle
import numpy as np
import torch

from harness.nn.parts import assemble, dismantle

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
    parts = {key: dismantle(row.packed, row.runs) for key, row in sources.items()}
    pieces = [[array[row.position : row.position + 1] for array in parts[id(row.packed)].arrays] for row in rows]
    return assemble(parts[id(rows[0].packed)].frame, [_join(column) for column in zip(*pieces, strict=True)])


def _join(pieces: Sequence[Any]) -> Any:
    if isinstance(pieces[0], torch.Tensor):
        return torch.cat([piece.detach() for piece in pieces]).requires_grad_(pieces[0].requires_grad)
    joined = np.concatenate(pieces)
    return cloudpickle.loads(cloudpickle.dumps(joined)) if joined.dtype == object else joined
