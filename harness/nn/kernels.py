"""A network's forward and backward passes on the CPU, one run at a time.

Going run by run keeps each run's numbers in cache, and makes them the same bits alone and in any pack.
`backend.py` computes the same function in torch, and the tests hold the two together. Arrays are contiguous.
"""

from harness.jit import inner, kernel
from harness.nn.layout import DEPTHS, IDENTITY, OUTPUT_ROWS, RELU, ROWS, SILU, Layer
from harness.nn.matmul import PANEL_SIZE, matmul
from harness.nn.pointwise import NO, YES, activate, activation_backward, column_sums, normalize, normalize_backward
from harness.nn.simd import LANES, Pointer, address, aligned, at, load, store, zeros
from harness.spec import Array

LAYER_FIELDS = len(Layer._fields)
BLOCK = 256  # Samples at a time, where nothing is kept for a backward pass.
SLACK = PANEL_SIZE + 16  # Scratch space starts with room to align it and a panel for `matmul`.


@kernel
def forward(
    table: Array, offsets: Array, weights: Array, inputs: Array, outputs: Array, scratch: Array, saved_size: int
) -> None:
    """`inputs` [R, B, D] to `outputs` [R, B, O].

    `scratch` keeps `saved_size` floats of every sample for `backward`. If that is 0, it needs room for only BLOCK.
    """
    runs, samples, size = inputs.shape
    tables = address(table), len(table), address(offsets), offsets.shape[2]
    panel, block = aligned(address(scratch)), samples if saved_size else BLOCK
    for run in range(runs):
        w, saved = at(address(weights), run * weights.shape[1]), at(panel, PANEL_SIZE + run * samples * saved_size)
        for start in range(0, samples, block):
            first = run * samples + start
            x, y = at(address(inputs), first * size), at(address(outputs), first * outputs.shape[2])
            forward_one(tables, w, x, saved, y, min(block, samples - start), panel)


@kernel
def backward(
    table: Array,
    offsets: Array,
    weights: Array,
    inputs: Array,
    forward_scratch: Array,
    saved_size: int,
    output_grad: Array,
    scratch: Array,
    weight_grad: Array,
    input_grad: Array,
) -> None:
    """Fill `weight_grad` [R, P] and `input_grad` [R, B, D], or skip one that is empty.

    `scratch` has room for three times the widest layer, over all B samples.
    """
    runs, samples, size = inputs.shape
    tables = address(table), len(table), address(offsets), offsets.shape[2]
    panel, room = aligned(address(scratch)), (len(scratch) - SLACK) // 3
    for run in range(runs):
        w, x = at(address(weights), run * weights.shape[1]), at(address(inputs), run * samples * size)
        saved = at(aligned(address(forward_scratch)), PANEL_SIZE + run * samples * saved_size)
        dy = at(address(output_grad), run * samples * output_grad.shape[2])
        dw = at(address(weight_grad), run * weights.shape[1]), weight_grad.size > 0
        dx = at(address(input_grad), run * samples * size), input_grad.size > 0
        backward_one(tables, w, x, saved, dy, dw, dx, samples, panel, at(panel, PANEL_SIZE), room)


@kernel
def blend(target: Array, source: Array, share: Array) -> None:
    for run in range(len(target)):
        blend_one(address(target[run]), address(source[run]), share[run], target.shape[1])


@inner
def forward_one(
    tables: tuple, w: Pointer, x: Pointer, saved: Pointer, out: Pointer, samples: int, panel: Pointer
) -> None:
    """`tables` is the address and length of the table of layers, then the address and width of their offsets."""
    for index in range(tables[1]):
        layer, lists = _layer(tables, index), _lists(tables, index)
        y = out if index == tables[1] - 1 else at(saved, layer.saved_offset * samples)
        _layer_forward(layer, lists, at(w, layer.offset), x, y, samples, panel)
        x = y


@inner
def backward_one(
    tables: tuple,
    weights: Pointer,
    inputs: Pointer,
    saved: Pointer,
    dy: Pointer,
    weight_grad: tuple,
    input_grad: tuple,
    samples: int,
    panel: Pointer,
    scratch: Pointer,
    room: int,
) -> None:
    """Each gradient is a pointer, and whether it is wanted. `scratch` has three times `room`."""
    for index in range(tables[1] - 1, -1, -1):
        layer, lists = _layer(tables, index), _lists(tables, index)
        x = at(saved, _layer(tables, index - 1).saved_offset * samples) if index else inputs
        dx = at(scratch, index % 2 * room) if index else input_grad[0]
        w, dw, y = at(weights, layer.offset), at(weight_grad[0], layer.offset), at(saved, layer.saved_offset * samples)
        _weights_backward(layer, lists, w, x, y, dy, dw, weight_grad[1], samples * layer.positions, panel)
        if index or input_grad[1]:
            _input_backward(layer, lists, w, dy, dx, samples, panel, at(scratch, 2 * room))
        dy = dx


@inner
def blend_one(target: Pointer, source: Pointer, share: float, size: int) -> None:
    """Move `target` that share of the way to `source`. A share of 1 makes an exact copy."""
    for i in range(size):
        target[i] = source[i] if share == 1 else target[i] + share * (source[i] - target[i])


@inner
def _layer(tables: tuple, index: int) -> Layer:
    row = at(tables[0], index * LAYER_FIELDS)
    return Layer(
        row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8], row[9], row[10], row[11], row[12]
    )


@inner
def _lists(tables: tuple, index: int) -> tuple:
    start, size = at(tables[2], 4 * index * tables[3]), tables[3]
    return start, at(start, size), at(start, 2 * size), at(start, 3 * size)


@inner
def _norm_space(layer: Layer, y: Pointer, rows: int) -> Pointer:
    return at(y, rows * layer.width * (1 + (layer.activation == SILU)))


@inner
def _layer_forward(
    layer: Layer, lists: tuple, w: Pointer, x: Pointer, y: Pointer, samples: int, panel: Pointer
) -> None:
    rows, width = samples * layer.positions, layer.width
    bias = at(w, layer.fan_in * width)
    matmul(x, lists[ROWS], lists[DEPTHS], layer.sparse > 0, w, NO, bias, YES, y, (rows, width, layer.fan_in), panel)
    if layer.norm:
        normalize(at(bias, width), y, _norm_space(layer, y, rows), rows, width)
    activate(layer.activation, y, rows * width)


@inner
def _weights_backward(
    layer: Layer,
    lists: tuple,
    w: Pointer,
    x: Pointer,
    y: Pointer,
    dy: Pointer,
    dw: Pointer,
    wanted: bool,
    rows: int,
    panel: Pointer,
) -> None:
    """Take `dy` back through the activation and the norm, and if `wanted` fill `dw`."""
    width, bias = layer.width, layer.fan_in * layer.width
    activation_backward(layer.activation, y, dy, rows * width)
    if layer.norm:
        normal = _norm_space(layer, y, rows)
        if wanted:
            column_sums(dy, normal, YES, at(dw, bias + width), rows, width)
            column_sums(dy, dy, NO, at(dw, bias + 2 * width), rows, width)
        normalize_backward(at(w, bias + width), normal, dy, rows, width)
    if wanted:
        column_sums(dy, dy, NO, at(dw, bias), rows, width)
        matmul(x, lists[DEPTHS], lists[ROWS], layer.sparse > 0, dy, NO, w, NO, dw, (layer.fan_in, width, rows), panel)


@inner
def _input_backward(
    layer: Layer, lists: tuple, w: Pointer, dy: Pointer, dx: Pointer, samples: int, panel: Pointer, patches: Pointer
) -> None:
    rows, fan_in = samples * layer.positions, layer.fan_in
    result, shape = patches if layer.kernel else dx, (rows, fan_in, layer.width)
    sparse = layer.activation == RELU and not layer.norm
    matmul(dy, lists[OUTPUT_ROWS], lists[IDENTITY], sparse, w, YES, w, NO, result, shape, panel)
    if layer.kernel:  # Patches overlap, so their gradients add up. Each line of a patch is contiguous in the image.
        span = fan_in // layer.kernel
        for i in range(samples * layer.in_height * layer.in_width * span // layer.kernel):
            dx[i] = 0
        for row in range(rows):
            for start in range(0, fan_in, span):
                _add(at(dx, lists[ROWS][row] + lists[DEPTHS][start]), at(patches, row * fan_in + start), span)


@inner
def _add(target: Pointer, source: Pointer, size: int) -> None:
    zero = zeros(LANES)
    for i in range(0, size, LANES):
        store(at(target, i), size - i, load(at(target, i), size - i, zero) + load(at(source, i), size - i, zero))
