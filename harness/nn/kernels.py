"""A network's forward and backward passes on the CPU, one run at a time.

Going run by run keeps each run's numbers in cache, and makes them the same bits alone and in any pack.
`plain.py` computes the same function in torch, and the tests hold the two together.
All arrays are contiguous float32; those below `forward` and `backward` are flat.
"""

import numpy as np

from harness.jit import kernel, vector_kernel
from harness.nn.blas import AS_IS, TRANSPOSED, gemm
from harness.nn.layout import NORM_EPS, RELU, SILU, TANH, Layer
from harness.spec import Array

f32 = np.float32
BLOCK = 256  # Samples at a time, where nothing is kept for a backward pass.


@kernel
def forward(table: Array, weights: Array, inputs: Array, saved: Array, outputs: Array) -> None:
    """`inputs` [R, B, D] to `outputs` [R, B, O], keeping what `backward` needs in `saved` [R, B, saved size].

    `saved` may instead be [1, BLOCK, saved size], and is then only scratch space.
    """
    runs, samples, _ = inputs.shape
    block = saved.shape[1]
    for run in range(runs):
        kept = saved[run % len(saved)].ravel()
        for start in range(0, samples, block):
            count = min(block, samples - start)
            x = inputs[run, start : start + count].ravel()
            for index in range(len(table)):
                layer = _layer(table, index)
                last = index == len(table) - 1
                y = outputs[run, start : start + count].ravel() if last else kept[layer.saved_offset * count :]
                _layer_forward(layer, weights[run, layer.offset :], x, y, count)
                x = y


@kernel
def backward(
    table: Array,
    weights: Array,
    inputs: Array,
    saved: Array,
    output_grad: Array,
    scratch: Array,
    weight_grad: Array,
    input_grad: Array,
) -> None:
    """Fill `weight_grad` [R, P] and `input_grad` [R, B, D], or skip one that is empty. `scratch` is [2, B·widest]."""
    runs, samples, _ = inputs.shape
    nothing = scratch[0, :0]
    for run in range(runs):
        kept = saved[run].ravel()
        dy = output_grad[run].ravel()
        for index in range(len(table) - 1, -1, -1):
            layer = _layer(table, index)
            if index:
                x, dx = kept[_layer(table, index - 1).saved_offset * samples :], scratch[index % 2]
            else:
                x, dx = inputs[run].ravel(), input_grad[run].ravel() if input_grad.size else nothing
            dw = weight_grad[run, layer.offset :] if weight_grad.size else nothing
            y = kept[layer.saved_offset * samples :]
            _layer_backward(layer, weights[run, layer.offset :], x, y, dy, dw, dx, samples)
            dy = dx


@vector_kernel
def blend(target: Array, source: Array, share: Array) -> None:
    """Move `target` [R, P] towards `source` by `share` [R]. A share of 1 makes an exact copy."""
    for run in range(len(target)):
        taken, left = share[run], f32(1) - share[run]
        for i in range(target.shape[1]):
            target[run, i] = left * target[run, i] + taken * source[run, i]


@kernel
def _layer(table: Array, index: int) -> Layer:
    row = table[index]
    return Layer(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8], row[9], row[10])


@kernel
def _layer_forward(layer: Layer, w: Array, x: Array, y: Array, samples: int) -> None:
    fan_in, width, positions = layer.fan_in, layer.width, layer.positions
    rows = samples * positions
    size = rows * width
    vectors = w[fan_in * width :]
    _tile(vectors, y, rows, width)
    if layer.kernel:
        patches = np.empty(positions * fan_in, f32)
        for sample in range(samples):
            _move_patches(layer, x, sample, patches, False)
            gemm(patches, AS_IS, w, AS_IS, y[sample * positions * width :], positions, width, fan_in, 1.0)
    else:
        gemm(x, AS_IS, w, AS_IS, y, rows, width, fan_in, 1.0)
    if layer.norm:
        _norm_forward(vectors[width:], y, y[size * (1 + (layer.activation == SILU)) :], rows, width)
    _activate(layer.activation, y[:size], y[size:])


@kernel
def _layer_backward(layer: Layer, w: Array, x: Array, y: Array, dy: Array, dw: Array, dx: Array, samples: int) -> None:
    fan_in, width, positions = layer.fan_in, layer.width, layer.positions
    rows = samples * positions
    size, bias = rows * width, fan_in * width
    _activation_backward(layer.activation, y, dy[:size])
    if layer.norm:
        kept = y[size * (1 + (layer.activation == SILU)) :]
        _norm_backward(w[bias + width :], kept, dy, dw[bias + width :], rows, width)
    if dw.size:
        _column_sums(dy, dw[bias:], rows, width)
    if not layer.kernel:
        if dw.size:
            gemm(x, TRANSPOSED, dy, AS_IS, dw, fan_in, width, rows, 0.0)
        if dx.size:
            gemm(dy, AS_IS, w, TRANSPOSED, dx, rows, fan_in, width, 0.0)
        return
    patches = np.empty(positions * fan_in, f32)
    for sample in range(samples):
        sample_dy = dy[sample * positions * width :]
        if dw.size:
            _move_patches(layer, x, sample, patches, False)
            gemm(patches, TRANSPOSED, sample_dy, AS_IS, dw, fan_in, width, positions, 1.0 if sample else 0.0)
        if dx.size:
            gemm(sample_dy, AS_IS, w, TRANSPOSED, patches, positions, fan_in, width, 0.0)
            _move_patches(layer, dx, sample, patches, True)


@vector_kernel
def _move_patches(layer: Layer, images: Array, sample: int, patches: Array, back: bool) -> None:
    """Copy one image's patches into the rows of `patches`, or with `back` make the image their overlapping sum."""
    channels = layer.fan_in // (layer.kernel * layer.kernel)
    line, span = layer.in_width * channels, np.uint64(layer.kernel * channels)
    image = images[sample * layer.in_height * line : (sample + 1) * layer.in_height * line]
    if back:
        image[:] = 0
    cursor = np.uint64(0)  # Unsigned indices spare the loops Python's wrap-around test.
    for top in range(0, layer.in_height - layer.kernel + 1, layer.stride):
        for left in range(0, layer.in_width - layer.kernel + 1, layer.stride):
            for row in range(top, top + layer.kernel):
                source = np.uint64(row * line + left * channels)
                if back:
                    for i in range(span):
                        image[source + i] += patches[cursor + i]
                else:
                    for i in range(span):
                        patches[cursor + i] = image[source + i]
                cursor += span


@vector_kernel
def _tile(vector: Array, y: Array, rows: int, width: int) -> None:
    for row in range(rows):
        start = np.uint64(row * width)
        for i in range(np.uint64(width)):
            y[start + i] = vector[i]


@vector_kernel
def _column_sums(matrix: Array, sums: Array, rows: int, width: int) -> None:
    sums[:width] = 0
    for row in range(rows):
        start = np.uint64(row * width)
        for i in range(np.uint64(width)):
            sums[i] += matrix[start + i]


@vector_kernel
def _activate(activation: int, y: Array, slope: Array) -> None:
    if activation == RELU:
        for i in range(len(y)):
            y[i] = f32(0) if y[i] < 0 else y[i]
    elif activation == TANH:
        for i in range(len(y)):
            y[i] = f32(1) - f32(2) / (_exp(f32(2) * y[i]) + f32(1))
    elif activation == SILU:
        for i in range(len(y)):
            gate = f32(1) / (f32(1) + _exp(-y[i]))
            y[i] *= gate
            slope[i] = gate + y[i] * (f32(1) - gate)


@vector_kernel
def _activation_backward(activation: int, y: Array, dy: Array) -> None:
    if activation == RELU:
        for i in range(len(dy)):
            passed = dy[i]
            dy[i] = f32(0) if y[i] <= 0 else passed
    elif activation == TANH:
        for i in range(len(dy)):
            dy[i] *= f32(1) - y[i] * y[i]
    elif activation == SILU:
        slope = y[len(dy) :]
        for i in range(len(dy)):
            dy[i] *= slope[i]


@vector_kernel
def _exp(x: float) -> float:
    """e^x as 2^n times a Taylor series of the remainder. Unlike a call to libm, it vectorises."""
    clamped = f32(-80) if x < -80 else (f32(80) if x > 80 else x)
    power = np.rint(clamped * f32(1 / np.log(2)))
    rest = clamped - power * f32(np.log(2))
    series = f32(1 / 720)
    for coefficient in (f32(1 / 120), f32(1 / 24), f32(1 / 6), f32(1 / 2), f32(1), f32(1)):
        series = series * rest + coefficient
    # Adding 2^23 leaves the biased exponent in the low bits; the shift moves it into place.
    return series * np.int32(f32(power + f32(2**23 + 127)).view(np.int32) << 23).view(f32)


@vector_kernel
def _norm_forward(affine: Array, y: Array, kept: Array, rows: int, width: int) -> None:
    shift, inverse_deviations = affine[width:], kept[rows * width :]
    share = f32(1 / width)
    for row in range(rows):
        start = np.uint64(row * width)
        total, squares = f32(0), f32(0)
        for i in range(np.uint64(width)):
            total += y[start + i]
        mean = total * share
        for i in range(np.uint64(width)):
            squares += (y[start + i] - mean) * (y[start + i] - mean)
        inverse = f32(1) / np.sqrt(squares * share + f32(NORM_EPS))
        inverse_deviations[row] = inverse
        for i in range(np.uint64(width)):
            normal = (y[start + i] - mean) * inverse
            kept[start + i] = normal
            y[start + i] = normal * affine[i] + shift[i]


@vector_kernel
def _norm_backward(gain: Array, kept: Array, dy: Array, affine_grad: Array, rows: int, width: int) -> None:
    inverse_deviations = kept[rows * width :]
    share = f32(1 / width)
    if affine_grad.size:
        affine_grad[:width] = 0
        _column_sums(dy, affine_grad[width:], rows, width)
    for row in range(rows):
        start = np.uint64(row * width)
        if affine_grad.size:
            for i in range(np.uint64(width)):
                affine_grad[i] += dy[start + i] * kept[start + i]
        total, along = f32(0), f32(0)
        for i in range(np.uint64(width)):
            total += dy[start + i] * gain[i]
            along += dy[start + i] * gain[i] * kept[start + i]
        inverse = inverse_deviations[row]
        for i in range(np.uint64(width)):
            dy[start + i] = inverse * (dy[start + i] * gain[i] - share * (total + along * kept[start + i]))
