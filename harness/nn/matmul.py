"""The matrix product under every layer, forward and backward.

Its left operand is addressed through two lists of offsets, so that a matrix, its transpose and the patches of an
image are all read in place. At the sizes of RL networks, the copies that a BLAS needs cost as much as its arithmetic.
What has been through a ReLU is about half zeros at first and more later, and wide products can skip those.
"""

import numpy as np

from harness.jit import inner
from harness.nn.simd import (
    HAS_AVX512,
    LANES,
    TILE_ROWS,
    Pointer,
    Vector,
    at,
    load,
    lowest_bit,
    nonzero_bits,
    pointer,
    store,
    tile_product,
    total,
    transpose_square,
    zeros,
)

WIDE = 2 * LANES  # Columns of a tile.
DEPTH = 256  # Rows of a panel, which must fit the first-level cache.
SPARSE_ROWS, SPARSE_COLUMNS, SPARSE_DEPTH = 256, 8 * LANES, 64  # A block of `_sparse_columns`.
PANEL_SIZE = max(WIDE * DEPTH, SPARSE_COLUMNS * SPARSE_DEPTH + 2 * SPARSE_ROWS)  # With room for a mask for each row.
SKIPS_ZEROS = not HAS_AVX512  # There a block would fill many a first-level cache, and its speed is unmeasured.
NARROW = 2  # Columns so few that most lanes of a tile would idle.
STRIP = 4 * LANES


@inner
def matmul(
    a: Pointer,
    rows: Pointer,
    depths: Pointer,
    sparse: bool,
    b: Pointer,
    transposed: bool,
    bias: Pointer,
    biased: bool,
    c: Pointer,
    shape: tuple[int, int, int],
    panel: Pointer,
) -> None:
    """c[i, j] = Σ a[rows[i] + depths[k]] · b[k, j], plus bias[j] if `biased`, for `shape` = the sizes of i, j and k.

    `b` and `c` are row-major, and `b` is stored as [j, k] if `transposed`. `panel` is scratch space.
    `sparse` promises that `rows` or `depths` are consecutive, and that `a` has enough zeros to be worth skipping.
    """
    m, n, k = shape
    if m < TILE_ROWS // 2 and not transposed:
        for row in range(m):
            _row_product(at(a, rows[row]), depths, b, bias, biased, at(c, row * n), n, k)
        return
    if m == 1 and not biased and _consecutive(depths, k):  # Transposed, as going backward from one sample.
        for column in range(n):
            c[column] = _dot(at(a, rows[0] + depths[0]), at(b, column * k), k)
        return
    if n <= NARROW and not transposed and k <= PANEL_SIZE:
        if _consecutive(depths, k):
            _dot_products(at(a, depths[0]), rows, b, bias, biased, c, shape, panel)
            return
        if _consecutive(rows, m) and not biased:
            _column_products(at(a, rows[0]), depths, b, c, shape, panel)
            return
    done = 0
    if SKIPS_ZEROS and sparse:
        done = _sparse_columns(a, rows, depths, b, transposed, bias, biased, c, shape, panel)
    for left in range(done, n, WIDE):
        columns = min(WIDE, n - left)
        lanes = WIDE if columns > LANES else LANES
        for front in range(0, k, DEPTH):
            depth = min(DEPTH, k - front)
            _pack(b, transposed, (n, k), (left, front), (columns, depth), panel, lanes)
            # The first panel's sums start from the bias or from nothing, and later ones from what `c` has so far.
            base, stride, count = (at(c, left), n, columns) if front else (at(bias, left), 0, columns * biased)
            block = m, n, depth, columns, stride, count
            if lanes == WIDE:
                _tiles(a, rows, at(depths, front), panel, base, at(c, left), block, zeros(WIDE))
            else:
                _tiles(a, rows, at(depths, front), panel, base, at(c, left), block, zeros(LANES))


@inner
def _consecutive(offsets: Pointer, count: int) -> bool:
    strays = 0
    for i in range(count):
        strays += offsets[i] != offsets[0] + i
    return not strays


@inner
def _tiles(
    a: Pointer, rows: Pointer, depths: Pointer, panel: Pointer, base: Pointer, c: Pointer, block: tuple, zero: Vector
) -> None:
    m, n, depth, columns, base_stride, base_count = block
    for top in range(0, m, TILE_ROWS):
        sums = tile_product(a, at(rows, top), m - 1 - top, depths, depth, panel, zero)
        for i in range(TILE_ROWS):
            if top + i < m:
                start = load(at(base, (top + i) * base_stride), base_count, zero)
                store(at(c, (top + i) * n), columns, sums[i] + start)


@inner
def _sparse_columns(
    a: Pointer,
    rows: Pointer,
    depths: Pointer,
    b: Pointer,
    transposed: bool,
    bias: Pointer,
    biased: bool,
    c: Pointer,
    shape: tuple,
    panel: Pointer,
) -> int:
    """Fill as many columns as make whole blocks, and say how many.

    A row's sums stay in registers while a mask picks the lines of the panel that count. Even with no zeros to skip,
    this is only about a sixth slower than `_tiles`.
    """
    m, n, k = shape
    done, masks = n - n % SPARSE_COLUMNS, pointer(at(panel, SPARSE_COLUMNS * SPARSE_DEPTH), np.int64)
    for top in range(0, m if done else 0, SPARSE_ROWS):
        for front in range(0, k, SPARSE_DEPTH):
            height, depth, places = min(SPARSE_ROWS, m - top), min(SPARSE_DEPTH, k - front), at(depths, front)
            _mark_nonzero(a, at(rows, top), height, places, depth, masks)
            for left in range(0, done, SPARSE_COLUMNS):
                _pack(b, transposed, (n, k), (left, front), (SPARSE_COLUMNS, depth), panel, SPARSE_COLUMNS)
                for row in range(height):
                    line, out, bits = at(a, rows[top + row]), at(c, (top + row) * n + left), masks[row]
                    sums = zeros(SPARSE_COLUMNS)
                    if front or biased:
                        sums = load(out if front else at(bias, left), SPARSE_COLUMNS, sums)
                    while bits:
                        bit = lowest_bit(bits)
                        sums += load(at(panel, bit * SPARSE_COLUMNS), SPARSE_COLUMNS, sums) * line[places[bit]]
                        bits &= bits - 1
                    store(out, SPARSE_COLUMNS, sums)
    return done


@inner
def _mark_nonzero(a: Pointer, rows: Pointer, height: int, depths: Pointer, depth: int, masks: Pointer) -> None:
    """Bit k of `masks[i]` says that a[rows[i] + depths[k]] is not zero."""
    if _consecutive(depths, depth):
        for row in range(height):
            masks[row] = nonzero_bits(load(at(a, rows[row] + depths[0]), depth, zeros(SPARSE_DEPTH)))
        return
    for row in range(height):
        masks[row] = 0
    for bit in range(depth):
        line = at(a, rows[0] + depths[bit])
        for row in range(height):
            masks[row] |= (line[row] != 0) << bit


@inner
def _row_product(
    a: Pointer, depths: Pointer, b: Pointer, bias: Pointer, biased: bool, c: Pointer, n: int, k: int
) -> None:
    """One row, as in acting: `b` is read once, so packing it would not pay."""
    for left in range(0, n, STRIP):
        sums = load(at(bias, left), (n - left) * biased, zeros(STRIP))
        for depth in range(k):
            sums += load(at(b, depth * n + left), n - left, sums) * a[depths[depth]]
        store(at(c, left), n - left, sums)


@inner
def _dot_products(
    a: Pointer, rows: Pointer, b: Pointer, bias: Pointer, biased: bool, c: Pointer, shape: tuple, panel: Pointer
) -> None:
    """A narrow result, where the rows of `a` are contiguous."""
    m, n, k = shape
    for column in range(n):
        for depth in range(k):
            panel[depth] = b[depth * n + column]
        for row in range(m):
            product = _dot(at(a, rows[row]), panel, k)
            c[row * n + column] = product + bias[column] if biased else product


@inner
def _dot(a: Pointer, b: Pointer, size: int) -> float:
    sums = zeros(STRIP)
    for i in range(0, size, STRIP):
        sums += load(at(a, i), size - i, sums) * load(at(b, i), size - i, sums)
    return total(sums)


@inner
def _column_products(a: Pointer, depths: Pointer, b: Pointer, c: Pointer, shape: tuple, panel: Pointer) -> None:
    """A narrow result, where the columns of `a` are contiguous."""
    m, n, k = shape
    for top in range(0, m, STRIP):
        for column in range(n):
            sums = zeros(STRIP)
            for depth in range(k):
                sums += load(at(a, depths[depth] + top), m - top, sums) * b[depth * n + column]
            store(panel, STRIP, sums)
            for row in range(min(STRIP, m - top)):
                c[(top + row) * n + column] = panel[row]


@inner
def _pack(b: Pointer, transposed: bool, shape: tuple, corner: tuple, block: tuple, panel: Pointer, lanes: int) -> None:
    """Copy a block of `b` to rows of `lanes` floats. Each pair is of columns, then of depths."""
    (n, k), (first, front), (columns, depth) = shape, corner, block
    if transposed:
        _pack_transposed(at(b, first * k + front), k, depth, columns, panel, lanes)
        return
    for row in range(depth):
        line = at(b, (front + row) * n + first)
        for left in range(0, lanes, LANES):
            store(at(panel, row * lanes + left), LANES, load(at(line, left), columns - left, zeros(LANES)))


@inner
def _pack_transposed(b: Pointer, stride: int, depth: int, columns: int, panel: Pointer, lanes: int) -> None:
    square_depth, square_columns = depth - depth % LANES, columns - columns % LANES
    for left in range(0, square_columns, LANES):
        for row in range(0, square_depth, LANES):
            transpose_square(at(b, left * stride + row), stride, at(panel, row * lanes + left), lanes)
    for column in range(columns):  # Lanes past them keep stale numbers, whose sums are never stored.
        for row in range(square_depth if column < square_columns else 0, depth):
            panel[row * lanes + column] = b[column * stride + row]
