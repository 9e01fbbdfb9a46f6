"""A network's forward and backward passes on the CPU, one run at a time.

Going run by run keeps each run's numbers in cache, and makes them the same bits alone and in any pack.
`plain.py` computes the same function in torch, and the tests hold the two together. Arrays are contiguous.
"""

import numpy as np

from harness.jit import inner, kernel, vector_kernel
from harness.nn.layout import DEPTHS, IDENTITY, OUTPUT_ROWS, ROWS, SILU, Layer
from harness.nn.matmul import PANEL_SIZE, matmul
from harness.nn.pointwise import activate, activation_backward, column_sums, normalize, normalize_backward
from harness.nn.simd import LANES, Pointer, address, aligned, at, load, store, zeros
from harness.spec import Array

YES, NO = np.True_, np.False_  # Numba would compile a callee again for each literal True or False.
BLOCK = 256  # Samples at a time, where nothing is kept for a backward pass.
SLACK = PANEL_SIZE + 16  # Scratch space starts with room to align it and a panel for `matmul`.


@kernel
def forward(
    table: Array, offsets: Array, weights: Array, inputs: Array, outputs: Array, scratch: Array, saved_size: int
) -> None:
    """`inputs` [R, B, D] to `outputs` [R, B, O].

    `scratch` keeps `saved_size` floats of every sample for `backward`. If that is 0, it needs room for only BLOCK.
    """
    runs, samples, _ = inputs.shape
    panel, block = aligned(address(scratch)), samples if saved_size else BLOCK
    for run in range(runs):
        saved = at(panel, PANEL_SIZE + run * samples * saved_size)
        for start in range(0, samples, block):
            first, count = run * samples + start, min(block, samples - start)
            x = at(address(inputs), first * inputs.shape[2])
            for index in range(len(table)):
                layer = _layer(at(address(table), index * table.shape[1]))
                last = index == len(table) - 1
                y = at(address(outputs), first * layer.width) if last else at(saved, layer.saved_offset * count)
                w = at(address(weights), run * weights.shape[1] + layer.offset)
                _layer_forward(layer, _lists(offsets, index), w, x, y, count, panel)
                x = y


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
    panel, room = aligned(address(scratch)), (len(scratch) - SLACK) // 3
    for run in range(runs):
        saved = at(aligned(address(forward_scratch)), PANEL_SIZE + run * samples * saved_size)
        dy = at(address(output_grad), run * samples * output_grad.shape[2])
        for index in range(len(table) - 1, -1, -1):
            layer, lists = _layer(at(address(table), index * table.shape[1])), _lists(offsets, index)
            if index:
                x = at(saved, _layer(at(address(table), (index - 1) * table.shape[1])).saved_offset * samples)
                dx = at(panel, PANEL_SIZE + index % 2 * room)
            else:
                x, dx = at(address(inputs), run * samples * size), at(address(input_grad), run * samples * size)
            w = at(address(weights), run * weights.shape[1] + layer.offset)
            dw = at(address(weight_grad), run * weights.shape[1] + layer.offset)
            y, rows = at(saved, layer.saved_offset * samples), samples * layer.positions
            _weights_backward(layer, lists, w, x, y, dy, dw, weight_grad.size > 0, rows, panel)
            if index or input_grad.size:
                _input_backward(layer, lists, w, dy, dx, samples, panel, at(panel, PANEL_SIZE + 2 * room))
            dy = dx


@vector_kernel
def blend(target: Array, source: Array, share: Array) -> None:
    """Move `target` [R, P] towards `source` by `share` [R]. A share of 1 makes an exact copy."""
    for run in range(len(target)):
        taken, left = share[run], np.float32(1) - share[run]
        for i in range(target.shape[1]):
            target[run, i] = left * target[run, i] + taken * source[run, i]


@inner
def _layer(row: Pointer) -> Layer:
    return Layer(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8], row[9], row[10], row[11])


@inner
def _lists(offsets: Array, index: int) -> tuple:
    size = offsets.shape[2]
    start = at(address(offsets), 4 * index * size)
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
    matmul(x, lists[ROWS], lists[DEPTHS], w, NO, bias, YES, y, (rows, width, layer.fan_in), panel)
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
        matmul(x, lists[DEPTHS], lists[ROWS], dy, NO, w, NO, dw, (layer.fan_in, width, rows), panel)


@inner
def _input_backward(
    layer: Layer, lists: tuple, w: Pointer, dy: Pointer, dx: Pointer, samples: int, panel: Pointer, patches: Pointer
) -> None:
    rows, fan_in = samples * layer.positions, layer.fan_in
    result, shape = patches if layer.kernel else dx, (rows, fan_in, layer.width)
    matmul(dy, lists[OUTPUT_ROWS], lists[IDENTITY], w, YES, w, NO, result, shape, panel)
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
