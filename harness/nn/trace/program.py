"""A recorded update: its instructions, and where their values live."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.nn.matmul import PANEL_SIZE
from harness.nn.trace.machine import OPERANDS, SIZES, follow
from harness.spec import Array

_LINE = 16  # Floats in a cache line.


@dataclass(eq=False)
class Buffer:
    """One run's share of an outside tensor, or a constant, or else a temporary of `size` floats."""

    size: int
    outside: int | None = None  # Its place among the tensors that `Program.bind` is given.
    constant: Tensor | None = None


class Instruction(NamedTuple):
    code: int
    operands: Sequence[tuple[Buffer, int]]
    sizes: Sequence[int]


class Program:
    """Temporaries share one arena, which every run uses in turn, so that it stays in cache."""

    def __init__(self, instructions: Sequence[Instruction], outside: int, tables: Sequence[Array]) -> None:
        offsets, size = _allocate(instructions)
        self._tables = tables  # Instructions hold their addresses.
        self._arena = torch.zeros(size)  # Torch aligns it to a cache line.
        for buffer, offset in offsets.items():
            if buffer.constant is not None:
                self._arena[offset : offset + buffer.size] = buffer.constant
        self._code = np.zeros((len(instructions), 1 + 2 * OPERANDS + SIZES), np.int64)
        for row, (code, operands, sizes) in zip(self._code, instructions, strict=True):
            pairs = [(0, offsets[b] + start) if b.outside is None else (1 + b.outside, start) for b, start in operands]
            row[: 1 + 2 * len(pairs)] = code, *(number for pair in pairs for number in pair)
            row[1 + 2 * OPERANDS :][: len(sizes)] = sizes
        self._bases, self._strides = np.zeros(1 + outside, np.int64), np.zeros(1 + outside, np.int64)
        self._bases[0] = self._panel = self._arena.data_ptr()
        self._bound: list[Any] = [None] * outside

    def same_as(self, other: "Program") -> bool:
        return np.array_equal(self._code, other._code) and np.array_equal(self._arena, other._arena, equal_nan=True)

    def bind(self, place: int, tensor: Tensor) -> None:
        """Have the outside buffer at `place` be `tensor` [R, ...], which must be contiguous."""
        self._bound[place] = tensor
        self._bases[1 + place], self._strides[1 + place] = tensor.data_ptr(), tensor.nbytes // len(tensor)

    def rebind(self, tensors: Sequence[Tensor]) -> None:
        """Replace the first outside buffers with tensors of the same shapes and types."""
        self._bound[: len(tensors)] = tensors
        self._bases[1 : 1 + len(tensors)] = [tensor.data_ptr() for tensor in tensors]

    def run(self, progress: float, diverged: Array) -> None:
        follow(self._code, self._bases, self._strides, self._panel, progress, diverged)


def _allocate(instructions: Sequence[Instruction]) -> tuple[dict[Buffer, int], int]:
    """Each buffer's offset in the arena, and its size. A temporary takes the room of the last to die of its size."""
    last_use = {buffer: line for line, each in enumerate(instructions) for buffer, _ in each.operands}
    offsets: dict[Buffer, int] = {}
    free: dict[int, list[int]] = defaultdict(list)
    end = PANEL_SIZE
    for line, instruction in enumerate(instructions):
        buffers = dict.fromkeys(buffer for buffer, _ in instruction.operands if buffer.outside is None)
        for buffer in (buffer for buffer in buffers if buffer not in offsets):
            if buffer.constant is None and free[buffer.size]:
                offsets[buffer] = free[buffer.size].pop()
            else:
                offsets[buffer], end = end, end + buffer.size + -buffer.size % _LINE
        for buffer in buffers:
            if buffer.constant is None and last_use[buffer] == line:
                free[buffer.size].append(offsets[buffer])
    return offsets, end
