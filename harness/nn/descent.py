"""Adam, RAdam and RMSprop inside kernels, as cases of one formula, whose numbers make up a *rule*:

step = rate · lerp(mean, gradient, raw) / (sqrt(scale · square - centre · mean²) + eps)
"""

from typing import Any

import numpy as np

from harness.jit import inner, kernel
from harness.nn.simd import Pointer, address, at
from harness.spec import Array

f32: Any = np.float32
f64: Any = np.float64
ADAM, RADAM, RMSPROP, CENTERED_RMSPROP = range(4)
METHODS = {"adam": ADAM, "radam": RADAM, "rmsprop": RMSPROP, "centered_rmsprop": CENTERED_RMSPROP}
RULE_SIZE = 8


@inner
def write_rule(
    rule: Pointer, method: int, updates: int, lr: float, beta1: float, beta2: float, eps: float, decay: float
) -> None:
    first, second, floor = f64(beta1), f64(beta2), f64(eps)
    rate, raw, scale, centre = lr, 0.0, 1.0, 0.0
    if method in (RMSPROP, CENTERED_RMSPROP):
        first, raw, centre = second, 1.0, 1.0 if method == CENTERED_RMSPROP else 0.0
    else:
        faded = second**updates
        rate, scale = rate / (1 - first**updates), 1 / (1 - faded)
        if method == RADAM:
            limit = 2 / (1 - second) - 1
            length = limit - 2 * updates * faded * scale
            if length > 5:
                rate *= np.sqrt((length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length))
                floor *= np.sqrt(scale)
            else:
                scale, floor = 0.0, 1.0
    for index, value in enumerate((rate, first, second, raw, scale, centre, floor, f64(decay))):
        rule[index] = value


@inner
def squares(grads: Pointer, size: int) -> float:
    total = f32(0)
    for i in range(size):
        total += grads[i] * grads[i]
    return total


@inner
def step(
    weights: Pointer, means: Pointer, squares: Pointer, grads: Pointer, factor: float, rule: Pointer, size: int
) -> bool:
    """Descend on `factor` times `grads`. False if a weight or a moment is no longer finite."""
    rate, beta1, beta2, raw, scale, centre, eps, decay = (
        rule[0],
        rule[1],
        rule[2],
        rule[3],
        rule[4],
        rule[5],
        rule[6],
        rule[7],
    )
    total = f32(0)
    for i in range(size):
        grad = factor * grads[i] + decay * weights[i]
        mean = means[i] + (f32(1) - beta1) * (grad - means[i])
        square = squares[i] + (f32(1) - beta2) * (grad * grad - squares[i])
        spread = np.sqrt(abs(scale * square - centre * mean * mean)) + eps
        weight = weights[i] - rate * (mean + raw * (grad - mean)) / spread
        weights[i], means[i], squares[i] = weight, mean, square
        total += weight + square
    return abs(total) < np.inf  # Under fast maths, np.isfinite folds to True.


@kernel
def rules(
    method: int, updates: Array, share: float, lr: Array, beta1: Array, beta2: Array, eps: Array, decay: Array
) -> Array:
    """Count one more update, and give each run's rule for it [R, RULE_SIZE], at `share` of its rate."""
    table = np.empty((len(lr), RULE_SIZE), f32)
    for run in range(len(lr)):
        updates[run] += 1
        write_rule(
            address(table[run]), method, updates[run], lr[run] * share, beta1[run], beta2[run], eps[run], decay[run]
        )
    return table


@kernel
def all_squares(grads: Array) -> Array:
    result = np.empty((len(grads), 1), f32)
    for run in range(len(grads)):
        result[run, 0] = squares(address(grads[run]), grads.shape[1])
    return result


@kernel
def step_all(
    weights: Array, means: Array, squares: Array, grads: Array, factors: Array, table: Array, diverged: Array
) -> None:
    size = weights.shape[1]
    for run in range(len(weights)):
        w, m, v, g = address(weights), address(means), address(squares), address(grads)
        start = run * size
        if not step(at(w, start), at(m, start), at(v, start), at(g, start), factors[run, 0], address(table[run]), size):
            diverged[run] = True
