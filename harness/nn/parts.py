"""Taking a packed object apart into its arrays and the rest, and putting it together around other arrays.

It rests on one rule: every array and tensor inside a packed object leads with the run axis, and all else is the same
for every run of the same shape and age. Pickle does the walking, so agents need no code of their own for this.
"""

import io
import pickle
from collections.abc import Sequence
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import torch


class Parts(NamedTuple):
    frame: bytes  # The pickled object, with a numbered gap for each array.
    arrays: list[Any]


def dismantle(packed: Any, runs: int) -> Parts:
    arrays: list[Any] = []
    numbers: dict[int, int] = {}

    def number(value: Any) -> int | None:
        if not isinstance(value, np.ndarray | torch.Tensor):
            return None
        if value.shape[:1] != (runs,):
            raise ValueError(
                f"An agent for {runs} runs keeps an array of shape {list(value.shape)}. Whatever it keeps "
                "must lead with the run axis: make constants with context.constant()."
            )
        if id(value) not in numbers:
            numbers[id(value)] = len(arrays)
            arrays.append(value)
        return numbers[id(value)]

    frame = io.BytesIO()
    _Dismantler(frame, number).dump(packed)
    return Parts(frame.getvalue(), arrays)


def assemble(frame: bytes, arrays: Sequence[Any]) -> Any:
    return _Assembler(io.BytesIO(frame), arrays).load()


class _Dismantler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, number: Any) -> None:
        self._number = number
        super().__init__(file)

    def persistent_id(self, value: Any) -> int | None:
        return self._number(value)


class _Assembler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, arrays: Sequence[Any]) -> None:
        super().__init__(file)
        self._arrays = arrays

    def persistent_load(self, index: int) -> Any:
        return self._arrays[index]
