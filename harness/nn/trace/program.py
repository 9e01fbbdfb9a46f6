"""A recorded update: its instructions, and where their values live."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.nn.matmul import PANEL_SIZE
from harness.nn.trace.machine import COPY, OPERANDS, SIZES, follow
from harness.spec import Array

STRIP = 1024  # Floats of a large value that go through a chain of elementwise instructions together.
_LINE = 16  # Floats in a cache line.


@dataclass(eq=False)
class Buffer:
    """One run's share of an outside tensor, or a constant, or else a temporary of `size` floats."""

    size: int
    outside: int | None = None  # Its place among the tensors that `Program.bind` is given.
    constant: Tensor | None = None  # As floats, which for integers are only their bits.
    repeats: bool = False  # A constant that stands for any number of copies of one value.


class Instruction(NamedTuple):
    code: int
    operands: Sequence[tuple[Buffer, int]]
    sizes: Sequence[int]


class Program:
    """Temporaries share one arena, which every run uses in turn, so that it stays in cache."""

    def __init__(self, instructions: Sequence[Instruction], outside: int, tables: Sequence[Array]) -> None:
        instructions = list(_in_strips(instructions))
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
        return np.array_equal(self._code, other._code) and self._arena.view(torch.int32).equal(
            other._arena.view(torch.int32)
        )

    def bind(self, place: int, tensor: Tensor) -> None:
        """Have the outside buffer at `place` be `tensor` [R, ...], which must be contiguous."""
        self._bound[place] = tensor
        self._bases[1 + place], self._strides[1 + place] = tensor.data_ptr(), tensor.nbytes // len(tensor)

    def rebind(self, tensors: Sequence[Tensor]) -> None:
        """Replace the first outside buffers with tensors of the same shapes and types."""
        self._bound[: len(tensors)] = tensors
        self._bases[1 : 1 + len(tensors)] = [tensor.data_ptr() for tensor in tensors]

    def run(self, progress: float, diverged: Array) -> None:
        index, length = follow(self._code, self._bases, self._strides, self._panel, progress, diverged)
        if index:
            raise IndexError(
                f"index {index} is out of bounds for a dimension with size {length}, in a gather, a scatter or an "
                "index_select of the learner's update. `harness check` shows the line."
            )


def _in_strips(instructions: Sequence[Instruction]) -> Iterator[Instruction]:
    """Take each elementwise chain strip by strip, so that its temporaries stay in the first cache."""
    last_use, line = _last_uses(instructions), 0
    for size, group in groupby(instructions, lambda each: each.sizes[0] if each.code < COPY else 0):
        chain = list(group)
        line += len(chain)
        if size <= STRIP:
            yield from chain
            continue
        results = [each.operands[0][0] for each in chain]
        for start in range(0, size, STRIP):
            local = {buffer: Buffer(STRIP) for buffer in results if last_use[buffer] < line}
            for code, operands, _ in chain:
                places = [(local[b], 0) if b in local else (b, 0 if b.repeats else at + start) for b, at in operands]
                yield Instruction(code, places, [min(STRIP, size - start)])


def _last_uses(instructions: Sequence[Instruction]) -> dict[Buffer, int]:
    return {buffer: line for line, each in enumerate(instructions) for buffer, _ in each.operands}


def _allocate(instructions: Sequence[Instruction]) -> tuple[dict[Buffer, int], int]:
    """Each buffer's offset in the arena, and its size. A temporary takes the room of the last to die of its size."""
    last_use = _last_uses(instructions)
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
