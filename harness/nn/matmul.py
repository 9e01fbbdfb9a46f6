"""The matrix product under every layer, forward and backward.

Its left operand is addressed through two lists of offsets, so that a matrix, its transpose and the patches of an
image are all read in place. At the sizes of RL networks, the copies that a BLAS needs cost as much as its arithmetic.
"""

from harness.jit import inner
from harness.nn.simd import (
    LANES,
    TILE_ROWS,
    Pointer,
    Vector,
    at,
    load,
    store,
    tile_product,
    total,
    transpose_square,
    zeros,
)

WIDE = 2 * LANES  # Columns of a tile.
DEPTH = 256  # Rows of a panel, which must fit the first-level cache.
PANEL_SIZE = WIDE * DEPTH
NARROW = 2  # Columns so few that most lanes of a tile would idle.
STRIP = 4 * LANES


@inner
def matmul(
    a: Pointer,
    rows: Pointer,
    depths: Pointer,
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
    """
    m, n, k = shape
    if m < TILE_ROWS // 2 and not transposed:
        for row in range(m):
            _row_product(at(a, rows[row]), depths, b, bias, biased, at(c, row * n), n, k)
        return
    if n <= NARROW and not transposed and k <= PANEL_SIZE:
        if _consecutive(depths, k):
            _dot_products(at(a, depths[0]), rows, b, bias, biased, c, shape, panel)
            return
        if _consecutive(rows, m) and not biased:
            _column_products(at(a, rows[0]), depths, b, c, shape, panel)
            return
    for left in range(0, n, WIDE):
        columns = min(WIDE, n - left)
        lanes = WIDE if columns > LANES else LANES
        for front in range(0, k, DEPTH):
            depth = min(DEPTH, k - front)
            if transposed:
                _pack_transposed(at(b, left * k + front), k, depth, columns, panel, lanes)
            else:
                _pack(at(b, front * n + left), n, depth, columns, panel, lanes)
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
            line, sums = at(a, rows[row]), zeros(STRIP)
            for depth in range(0, k, STRIP):
                sums += load(at(line, depth), k - depth, sums) * load(at(panel, depth), k - depth, sums)
            c[row * n + column] = total(sums) + bias[column] if biased else total(sums)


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
def _pack(b: Pointer, stride: int, depth: int, columns: int, panel: Pointer, lanes: int) -> None:
    for left in range(0, lanes, LANES):
        for row in range(depth):
            store(at(panel, row * lanes + left), LANES, load(at(b, row * stride + left), columns - left, zeros(LANES)))


@inner
def _pack_transposed(b: Pointer, stride: int, depth: int, columns: int, panel: Pointer, lanes: int) -> None:
    square_depth, square_columns = depth - depth % LANES, columns - columns % LANES
    for left in range(0, square_columns, LANES):
        for row in range(0, square_depth, LANES):
            transpose_square(at(b, left * stride + row), stride, at(panel, row * lanes + left), lanes)
    for column in range(columns):  # Lanes past them keep stale numbers, whose sums are never stored.
        for row in range(square_depth if column < square_columns else 0, depth):
            panel[row * lanes + column] = b[column * stride + row]
