"""Activations and layer norm inside the CPU kernels, each in place and with its derivative."""

from typing import Any, cast

import numpy as np

from harness.jit import inner
from harness.nn.layout import NORM_EPS, RELU, SILU, TANH
from harness.nn.simd import LANES, Pointer, at, load, store, total, zeros

f32: Any = np.float32
# Numba would compile a callee again for each literal True or False.
YES, NO = cast(bool, np.True_), cast(bool, np.False_)
PAIR = 2 * LANES


@inner
def activate(activation: int, y: Pointer, size: int) -> None:
    """SiLU leaves its slopes just after the outputs."""
    if activation == RELU:
        for i in range(size):
            y[i] = f32(0) if y[i] < 0 else y[i]
    elif activation == TANH:
        for i in range(size):
            y[i] = tanh(y[i])
    elif activation == SILU:
        for i in range(size):
            gate = f32(1) / (f32(1) + exp(-y[i]))
            y[i] *= gate
            y[size + i] = gate + y[i] * (f32(1) - gate)


@inner
def activation_backward(activation: int, y: Pointer, dy: Pointer, size: int) -> None:
    if activation == RELU:
        for i in range(size):
            dy[i] *= f32(y[i] > 0)
    elif activation == TANH:
        for i in range(size):
            dy[i] *= f32(1) - y[i] * y[i]
    elif activation == SILU:
        for i in range(size):
            dy[i] *= y[size + i]


@inner
def tanh(x: float) -> float:
    return f32(1) - f32(2) / (exp(f32(2) * x) + f32(1))


@inner
def precise_tanh(x: float) -> float:
    """`tanh` is good to 1e-7, which is no digit at all of a result that small."""
    square = x * x
    return x + x * square * (f32(-1 / 3) + square * f32(2 / 15)) if abs(x) < f32(0.06) else tanh(x)


@inner
def exp(x: float) -> float:
    """e^x as 2^n times a Taylor series of the remainder. Unlike a call to libm, it vectorises. It has no denormals."""
    power = np.rint(x * f32(1 / np.log(2)))
    rest = x - power * f32(np.log(2))
    series = f32(1 / 720)
    for coefficient in (f32(1 / 120), f32(1 / 24), f32(1 / 6), f32(1 / 2), f32(1), f32(1)):
        series = series * rest + coefficient
    # Adding 2^23 + 2^22 leaves n in the low bits; the shift moves it to the exponent.
    exponent = np.int32(f32(power + f32(2**23 + 2**22)).view(np.int32) << 23)
    result = np.int32(f32(series).view(np.int32) + exponent).view(f32)
    return f32(0) if x < f32(-87.3365) else result if x < f32(88.72283) else x * f32(np.inf)


@inner
def normalize(affine: Pointer, y: Pointer, kept: Pointer, rows: int, width: int) -> None:
    """`affine` is the gain, then the shift. `kept` receives the normalised rows, then their inverse deviations."""
    zero, share, inverse = zeros(LANES), f32(1 / width), at(kept, rows * width)
    for row in range(rows):
        line, centred, sums = at(y, row * width), at(kept, row * width), zero
        for i in range(0, width, LANES):
            sums += load(at(line, i), width - i, zero)
        mean = total(sums) * share
        for i in range(0, width, LANES):
            store(at(centred, i), width - i, load(at(line, i), width - i, zero) - mean)
    for row in range(rows):
        centred, squares = at(kept, row * width), zero
        for i in range(0, width, LANES):
            values = load(at(centred, i), width - i, zero)
            squares += values * values
        inverse[row] = total(squares)
    for row in range(rows):
        inverse[row] = f32(1) / np.sqrt(inverse[row] * share + f32(NORM_EPS))
    for i in range(0, width, LANES):
        count = width - i
        gain, shift = load(at(affine, i), count, zero), load(at(affine, width + i), count, zero)
        for row in range(rows):
            normal = load(at(kept, row * width + i), count, zero) * inverse[row]
            store(at(kept, row * width + i), count, normal)
            store(at(y, row * width + i), count, normal * gain + shift)


@inner
def normalize_backward(gain: Pointer, kept: Pointer, dy: Pointer, rows: int, width: int) -> None:
    zero, share, inverse = zeros(LANES), f32(1 / width), at(kept, rows * width)
    for row in range(rows):
        line, normal, sums, products = at(dy, row * width), at(kept, row * width), zero, zero
        for i in range(0, width, LANES):
            scaled = load(at(line, i), width - i, zero) * load(at(gain, i), width - i, zero)
            sums += scaled
            products += scaled * load(at(normal, i), width - i, zero)
        mean, along = total(sums) * share, total(products) * share
        for i in range(0, width, LANES):
            scaled = load(at(line, i), width - i, zero) * load(at(gain, i), width - i, zero)
            store(at(line, i), width - i, (scaled - mean - load(at(normal, i), width - i, zero) * along) * inverse[row])


@inner
def column_sums(matrix: Pointer, weights: Pointer, weighted: bool, sums: Pointer, rows: int, width: int) -> None:
    """Of `matrix`, or if `weighted` of its elementwise product with `weights`."""
    for i in range(0, width, PAIR):
        running = zeros(PAIR)
        for row in range(rows):
            values = load(at(matrix, row * width + i), width - i, running)
            running += values * load(at(weights, row * width + i), width - i, running) if weighted else values
        store(at(sums, i), width - i, running)
