"""The kernel that follows a program.

An instruction is a row of integers: its code, OPERANDS pairs of a buffer and an offset in it, then its sizes.
The result is the first operand. Every value is a float32, flags and indices included, and only COPY takes strides.
"""

import numpy as np

from harness.jit import inner, kernel
from harness.nn import descent
from harness.nn.kernels import backward_one, blend_one, forward_one
from harness.nn.pointwise import NO, column_sums, exp, tanh
from harness.nn.simd import LANES, Pointer, address, at, largest, load, pointer, store, total, zeros
from harness.spec import Array

f32 = np.float32
OPERANDS, SIZES = 8, 12
ADD, SUB, MUL, DIV, MAXIMUM, MINIMUM, LT, LE, EQ, WHERE, EXP, LOG, SQRT, TANH, ABS, FLOOR = range(16)
COPY, FROM_INT64, FROM_BYTE, SUM, AMAX, ARGMAX, GATHER, SCATTER_ADD = range(16, 24)
FORWARD, BACKWARD, FOLLOW, SQUARES, RULE, STEP = range(24, 30)


@kernel
def follow(code: Array, bases: Array, strides: Array, panel: int, progress: float, diverged: Array) -> None:
    """Run r finds buffer b at the address `bases[b] + r * strides[b]`."""
    starts = np.empty_like(bases)
    for run in range(len(diverged)):
        for buffer in range(len(bases)):
            starts[buffer] = bases[buffer] + run * strides[buffer]
        for line in range(len(code)):
            row = at(address(code), line * code.shape[1])
            operation, sizes, places = row[0], at(row, 1 + 2 * OPERANDS), (address(starts), at(row, 1))
            out, a, b, c = _floats(places, 0), _floats(places, 1), _floats(places, 2), _floats(places, 3)
            if operation < COPY:
                _elementwise(operation, out, a, b, c, sizes[0])
            elif operation < FORWARD:
                _move(operation, out, a, b, sizes)
            elif not _learn(operation, places, sizes, pointer(panel, f32), progress):
                diverged[run] = True


@inner
def _floats(places: tuple, operand: int) -> Pointer:
    starts, pairs = places
    return at(pointer(starts[pairs[2 * operand]], f32), pairs[2 * operand + 1])


@inner
def _elementwise(operation: int, out: Pointer, a: Pointer, b: Pointer, c: Pointer, size: int) -> None:
    # The compiler hoists these tests out of the loop only up to a point, hence a loop for each.
    if operation == ADD:
        for i in range(size):
            out[i] = a[i] + b[i]
    elif operation == SUB:
        for i in range(size):
            out[i] = a[i] - b[i]
    elif operation == MUL:
        for i in range(size):
            out[i] = a[i] * b[i]
    elif operation == DIV:
        for i in range(size):
            out[i] = a[i] / b[i]
    elif operation == MAXIMUM:
        for i in range(size):
            out[i] = _larger(a[i], b[i])
    elif operation == MINIMUM:
        for i in range(size):
            out[i] = -_larger(-a[i], -b[i])
    elif operation == LT:
        for i in range(size):
            out[i] = a[i] < b[i]
    elif operation == LE:
        for i in range(size):
            out[i] = a[i] <= b[i]
    elif operation == EQ:
        for i in range(size):
            out[i] = a[i] == b[i]
    elif operation == WHERE:
        for i in range(size):
            first, second = b[i], c[i]
            out[i] = first if a[i] else second
    else:
        _unary(operation, out, a, size)


@inner
def _unary(operation: int, out: Pointer, a: Pointer, size: int) -> None:
    if operation == EXP:
        for i in range(size):
            out[i] = exp(a[i])
    elif operation == LOG:
        for i in range(size):
            out[i] = np.log(a[i])
    elif operation == SQRT:
        for i in range(size):
            out[i] = np.sqrt(a[i])
    elif operation == TANH:
        for i in range(size):
            out[i] = tanh(a[i])
    elif operation == ABS:
        for i in range(size):
            out[i] = abs(a[i])
    else:
        for i in range(size):
            out[i] = np.floor(a[i])


@inner
def _larger(a: float, b: float) -> float:
    return a if (a > b) | (a != a) else b  # NaN wins, as in torch.


@inner
def _move(operation: int, out: Pointer, a: Pointer, b: Pointer, sizes: Pointer) -> None:
    if operation == COPY:  # Four lengths, then the strides of `out`, then those of `a`.
        for i in range(sizes[0]):
            for j in range(sizes[1]):
                target, source = at(out, i * sizes[4] + j * sizes[5]), at(a, i * sizes[8] + j * sizes[9])
                _copy(target, source, (sizes[2], sizes[3]), (sizes[6], sizes[7]), (sizes[10], sizes[11]))
    elif operation == FROM_INT64:
        integers = pointer(a, np.int64)
        for i in range(sizes[0]):
            out[i] = integers[i]
    elif operation == FROM_BYTE:
        octets = pointer(a, np.uint8)
        for i in range(sizes[0]):
            out[i] = octets[i]
    elif operation == SUM:
        _sum(out, a, sizes[0], sizes[1], sizes[2])
    elif operation in (AMAX, ARGMAX):
        _largest(operation == ARGMAX, out, a, sizes[0], sizes[1], sizes[2])
    else:
        _index(operation == SCATTER_ADD, out, a, b, sizes)


@inner
def _copy(out: Pointer, a: Pointer, shape: tuple, out_strides: tuple, strides: tuple) -> None:
    rows, width = shape
    zero = zeros(LANES)
    if out_strides[1] == 1 and strides[1] <= 1:
        for row in range(rows):
            target, source = at(out, row * out_strides[0]), at(a, row * strides[0])
            for i in range(0, width, LANES):
                store(
                    at(target, i), width - i, load(at(source, i), width - i, zero) if strides[1] else zero + source[0]
                )
    else:
        for row in range(rows):
            for i in range(width):
                out[row * out_strides[0] + i * out_strides[1]] = a[row * strides[0] + i * strides[1]]


@inner
def _sum(out: Pointer, a: Pointer, before: int, length: int, after: int) -> None:
    """Here and below, `a` is [before, length, after] and the middle axis is the one meant."""
    for row in range(before):
        if after > 1:
            column_sums(at(a, row * length * after), a, NO, at(out, row * after), length, after)
        else:
            sums = zeros(LANES)
            for i in range(0, length, LANES):
                sums += load(at(a, row * length + i), length - i, sums)
            out[row] = total(sums)


@inner
def _largest(wants_index: bool, out: Pointer, a: Pointer, before: int, length: int, after: int) -> None:
    for row in range(before):
        line = at(a, row * length * after)
        if after == 1 and length >= LANES and not wants_index:
            out[row] = largest(line, length)
            continue
        for column in range(after):
            best, place = line[column], 0
            for i in range(1, length):
                value = line[i * after + column]
                place = i if value > best else place
                best = _larger(value, best)
            out[row * after + column] = place if wants_index else best


@inner
def _index(scatter: bool, out: Pointer, a: Pointer, index: Pointer, sizes: Pointer) -> None:
    """`index` is [before, count, after], or if `whole_rows` [count]. It is clamped, as a diverged run's may be NaN."""
    before, length, after, count, whole_rows = sizes[0], sizes[1], sizes[2], sizes[3], sizes[4]
    zero = zeros(LANES)
    for row in range(before):
        for i in range(count):
            listed = (row * count + i) * after
            if whole_rows:
                found = (row * length + _clamped(index[i], length)) * after
                target, source = (at(out, found), at(a, listed)) if scatter else (at(out, listed), at(a, found))
                for j in range(0, after, LANES):
                    earlier = load(at(target, j), (after - j) * scatter, zero)
                    store(at(target, j), after - j, earlier + load(at(source, j), after - j, zero))
                continue
            for j in range(after):
                found = (row * length + _clamped(index[listed + j], length)) * after + j
                if scatter:
                    out[found] += a[listed + j]
                else:
                    out[listed + j] = a[found]


@inner
def _clamped(index: float, length: int) -> int:
    return int(index) if 0 <= index < f32(length) else 0


@inner
def _learn(operation: int, places: tuple, sizes: Pointer, panel: Pointer, progress: float) -> bool:
    """The primitives of `harness.nn`. False if the run's weights have stopped being finite."""
    out, a, b, c = _floats(places, 0), _floats(places, 1), _floats(places, 2), _floats(places, 3)
    d, e, f = _floats(places, 4), _floats(places, 5), _floats(places, 6)
    if operation in (FORWARD, BACKWARD):
        tables = pointer(sizes[0], np.int64), sizes[1], pointer(sizes[2], np.int64), sizes[3]
        if operation == FORWARD:
            forward_one(tables, a, b, c, out, sizes[4], panel)
        else:
            backward_one(tables, a, b, c, d, (out, sizes[5] > 0), (e, sizes[6] > 0), sizes[4], panel, f, sizes[7])
    elif operation == FOLLOW:
        calls = pointer(c, np.int64)
        calls[0] += 1
        if calls[0] % sizes[1] == 0:
            blend_one(out, a, b[0], sizes[0])
    elif operation == SQUARES:
        out[0] = descent.squares(a, sizes[0])
    elif operation == RULE:
        updates = pointer(f, np.int64)
        updates[0] += 1
        descent.write_rule(out, sizes[0], updates[0], a[0] * (1 - progress * sizes[1]), b[0], c[0], d[0], e[0])
    else:
        return descent.step(out, a, b, c, d[0], e, sizes[0])
    return True
