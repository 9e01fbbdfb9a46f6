"""The kernel that follows a program.

An instruction is a row of integers: its code, OPERANDS pairs of a buffer and an offset in it, then its sizes.
The result is the first operand, and only COPY takes strides. Values are float32, flags and bytes included. Under a code
with the INTEGER bit they are int64, as every index is. Offsets always count floats.
"""

import numpy as np

from harness.jit import inner, kernel
from harness.nn import descent
from harness.nn.kernels import backward_one, blend_one, forward_one
from harness.nn.pointwise import NO, column_sums, exp, precise_tanh
from harness.nn.simd import LANES, Pointer, address, at, largest, load, pointer, store, total, zeros
from harness.spec import Array

f32 = np.float32
OPERANDS, SIZES = 8, 12
ADD, SUB, MUL, DIV, MAXIMUM, MINIMUM, LT, LE, EQ, WHERE, EXP, LOG, LOG1P, SQRT, TANH, ABS, FLOOR = range(17)
COPY, TO_INT64, FROM_INT64, FROM_BYTE, SUM, AMAX, ARGMAX, TALLY, GATHER, SCATTER_ADD = range(17, 27)
FORWARD, BACKWARD, FOLLOW, SQUARES, RULE, STEP = range(27, 33)
INTEGER = 64
_FROM_NAN = 2**62  # No index is so large, unless it was made from a value that is not finite.


@kernel
def follow(code: Array, bases: Array, strides: Array, panel: int, progress: float, diverged: Array) -> tuple[int, int]:
    """Run r finds buffer b at the address `bases[b] + r * strides[b]`.

    It stops at an index that is out of range, and gives that and the length of its axis. Otherwise it gives (0, 0).
    """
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
            elif operation < GATHER:
                _move(operation, out, a, sizes)
            elif operation & ~INTEGER in (GATHER, SCATTER_ADD):
                stray = _stray(pointer(b, np.int64), sizes)
                if not stray:
                    _index(operation, out, a, pointer(b, np.int64), sizes)
                elif diverged[run] or not -_FROM_NAN < stray < _FROM_NAN:
                    diverged[run] = True
                    break
                else:
                    return stray, sizes[1]
            elif operation >= INTEGER:
                _integers(operation - INTEGER, out, a, b, c, sizes)
            elif not _learn(operation, places, sizes, pointer(panel, f32), progress):
                diverged[run] = True
    return 0, 0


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
    elif operation == LOG1P:
        for i in range(size):
            out[i] = np.log1p(a[i])
    elif operation == SQRT:
        for i in range(size):
            out[i] = np.sqrt(a[i])
    elif operation == TANH:
        for i in range(size):
            out[i] = precise_tanh(a[i])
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
def _move(operation: int, out: Pointer, a: Pointer, sizes: Pointer) -> None:
    if operation == COPY:  # Four lengths, then the strides of `out`, then those of `a`.
        for i in range(sizes[0]):
            for j in range(sizes[1]):
                target, source = at(out, i * sizes[4] + j * sizes[5]), at(a, i * sizes[8] + j * sizes[9])
                _copy(target, source, (sizes[2], sizes[3]), (sizes[6], sizes[7]), (sizes[10], sizes[11]))
    elif operation == TO_INT64:
        results = pointer(out, np.int64)
        for i in range(sizes[0]):
            results[i] = np.int64(a[i]) if abs(a[i]) < f32(2**63) else -(2**63)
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
    elif operation == TALLY:
        _tally(out, a, sizes[0])
    elif operation == AMAX and sizes[2] == 1 and sizes[1] >= LANES:
        for row in range(sizes[0]):
            out[row] = largest(at(a, row * sizes[1]), sizes[1])
    else:
        _largest(operation == ARGMAX, out, a, sizes[0], sizes[1], sizes[2])


@inner
def _integers(operation: int, out: Pointer, a: Pointer, b: Pointer, c: Pointer, sizes: Pointer) -> None:
    result, x, y, z = pointer(out, np.int64), pointer(a, np.int64), pointer(b, np.int64), pointer(c, np.int64)
    if operation == ADD:
        for i in range(sizes[0]):
            result[i] = x[i] + y[i]
    elif operation == WHERE:
        for i in range(sizes[0]):
            result[i] = y[i] if a[i] else z[i]
    elif operation in (LT, LE, EQ):
        for i in range(sizes[0]):
            out[i] = x[i] < y[i] if operation == LT else x[i] <= y[i] if operation == LE else x[i] == y[i]
    elif operation < COPY:
        for i in range(sizes[0]):
            extreme = max(x[i], y[i]) if operation == MAXIMUM else min(x[i], y[i])
            result[i] = x[i] - y[i] if operation == SUB else x[i] * y[i] if operation == MUL else extreme
    elif operation == COPY:
        for i, j, k in np.ndindex(sizes[0], sizes[1], sizes[2]):
            target = at(result, i * sizes[4] + j * sizes[5] + k * sizes[6])
            source = at(x, i * sizes[8] + j * sizes[9] + k * sizes[10])
            for m in range(sizes[3]):
                target[m * sizes[7]] = source[m * sizes[11]]
    elif operation == SUM:
        for row, column in np.ndindex(sizes[0], sizes[2]):
            running = 0
            for i in range(sizes[1]):
                running += x[(row * sizes[1] + i) * sizes[2] + column]
            result[row * sizes[2] + column] = running
    elif operation == TALLY:
        _tally(out, x, sizes[0])
    else:
        _largest(operation == ARGMAX, result, x, sizes[0], sizes[1], sizes[2])


@inner
def _tally(out: Pointer, a: Pointer, size: int) -> None:
    """Add the mean of `a` to one float64."""
    running = 0.0
    for i in range(size):
        running += np.float64(a[i])
    pointer(out, np.float64)[0] += running / size


@inner
def _copy(out: Pointer, a: Pointer, shape: tuple, out_strides: tuple, strides: tuple) -> None:
    rows, width = shape
    zero = zeros(LANES)
    ones = zero + f32(1)  # Adding to zero would lose the sign of -0.
    if out_strides[1] == 1 and strides[1] <= 1:
        for row in range(rows):
            target, source = at(out, row * out_strides[0]), at(a, row * strides[0])
            for i in range(0, width, LANES):
                values = load(at(source, i), width - i, zero) if strides[1] else ones * source[0]
                store(at(target, i), width - i, values)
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
    places = pointer(out, np.int64)
    for row in range(before):
        line = at(a, row * length * after)
        for column in range(after):
            best, place = line[column], 0
            for i in range(1, length):
                value = line[i * after + column]
                wins = (value > best) | ((value != value) & (best == best))  # The first NaN wins, as in torch.
                best, place = value if wins else best, i if wins else place
            if wants_index:
                places[row * after + column] = place
            else:
                out[row * after + column] = best


@inner
def _stray(index: Pointer, sizes: Pointer) -> int:
    """An index that is out of range, or else 0."""
    lowest = highest = 0
    for i in range(sizes[3] if sizes[4] else sizes[0] * sizes[3] * sizes[2]):
        lowest, highest = min(lowest, index[i]), max(highest, index[i])
    return lowest if highest < sizes[1] else highest


@inner
def _index(operation: int, out: Pointer, a: Pointer, index: Pointer, sizes: Pointer) -> None:
    """`index` is [before, count, after], or if `whole_rows` [count]."""
    before, length, after, count, whole_rows = sizes[0], sizes[1], sizes[2], sizes[3], sizes[4]
    scatter, zero = operation & ~INTEGER == SCATTER_ADD, zeros(LANES)
    if operation >= INTEGER:
        _index_each(scatter, pointer(out, np.int64), pointer(a, np.int64), index, sizes)
    elif not whole_rows:
        _index_each(scatter, out, a, index, sizes)
    else:
        for row, i in np.ndindex(before, count):
            listed, found = (row * count + i) * after, (row * length + index[i]) * after
            target, source = (at(out, found), at(a, listed)) if scatter else (at(out, listed), at(a, found))
            for j in range(0, after, LANES):
                values = load(at(source, j), after - j, zero)
                store(at(target, j), after - j, values + load(at(target, j), after - j, zero) if scatter else values)


@inner
def _index_each(scatter: bool, out: Pointer, a: Pointer, index: Pointer, sizes: Pointer) -> None:
    before, length, after, count, whole_rows = sizes[0], sizes[1], sizes[2], sizes[3], sizes[4]
    for row in range(before):
        for i in range(count):
            listed = (row * count + i) * after
            for j in range(after):
                found = (row * length + index[i if whole_rows else listed + j]) * after + j
                if scatter:
                    out[found] += a[listed + j]
                else:
                    out[listed + j] = a[found]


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
