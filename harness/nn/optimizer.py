"""Adam, RAdam and RMSprop for R runs, each with its own rate, moments and gradient norm."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from harness.jit import kernel, vector_kernel
from harness.nn.context import Context
from harness.nn.parameter import Parameter
from harness.spec import Array

f32 = np.float32
ADAM, RADAM, RMSPROP, CENTERED_RMSPROP = range(4)
_METHODS = {"adam": ADAM, "radam": RADAM, "rmsprop": RMSPROP, "centered_rmsprop": CENTERED_RMSPROP}
_CHECK_PERIOD = 64  # Updates between looks for divergence on a GPU, where each look stalls the device.


class Optimizer:
    """Descends on `parameters`, each [R, P], as the algorithm's settings say. `lr` names the rate's setting.

    A run whose gradient or weights stop being finite is marked in `context.diverged`.
    """

    def __init__(self, context: Context, parameters: Sequence[Parameter], *, lr: str = "lr") -> None:
        self.context = context
        self.lr = lr
        self.parameters = list(parameters)
        self.moments = [[Parameter(torch.zeros_like(p.tensor)) for _ in range(2)] for p in parameters]
        self.updates = 0
        self._mean_weights: Tensor | None = None

    def descend(self, loss: Tensor) -> None:
        """One step on `loss` [R, ...], averaged over all but the runs."""
        if self._mean_weights is None or self._mean_weights.shape != loss.shape:
            if loss.shape[:1] != (self.context.runs,):
                raise ValueError(f"A loss must keep its runs apart, as [R] or [R, B], not {list(loss.shape)}.")
            self._mean_weights = torch.full_like(loss, len(loss) / loss.numel())
        grads = torch.autograd.grad(loss, [p.tensor for p in self.parameters], self._mean_weights)
        self.updates += 1
        config, host = self.context.config, self.context.host
        rule = _rule(
            _METHODS[config.optimizer],
            self.updates,
            1 - self.context.progress if config.anneal_lr else 1.0,
            getattr(host, self.lr),
            host.beta1,
            host.beta2,
            host.optimizer_eps,
            host.weight_decay,
        )
        (self._fast_step if self.context.fast else self._plain_step)(grads, rule)

    def _fast_step(self, grads: Sequence[Tensor], rule: Array) -> None:
        arrays = [np.ascontiguousarray(grad.numpy()) for grad in grads]
        clip = np.ones(len(rule), f32)
        if self.context.config.max_grad_norm is not None:
            norms = np.zeros(len(rule), f32)
            for grad in arrays:
                _add_squares(grad, norms, self.context.host.max_grad_norm, clip)
        for parameter, (means, squares), grad in zip(self.parameters, self.moments, arrays, strict=True):
            _step(parameter.array, means.array, squares.array, grad, clip, rule, self.context.diverged)

    @torch.no_grad()
    def _plain_step(self, grads: Sequence[Tensor], rule: Array) -> None:
        rate, beta1, beta2, raw, scale, centre, eps, decay = self.context.tensor(rule).unsqueeze(2).unbind(1)
        if (limit := self.context.config.max_grad_norm) is not None:
            norm = torch.cat(list(grads), dim=1).norm(dim=1, keepdim=True)
            grads = [grad * (limit / (norm + 1e-6)).clamp(max=1) for grad in grads]
        for parameter, moments, clipped in zip(self.parameters, self.moments, grads, strict=True):
            grad = clipped + decay * parameter.tensor
            mean, square = (moment.tensor for moment in moments)
            mean.lerp_(grad, 1 - beta1)
            square.lerp_(grad * grad, 1 - beta2)
            spread = (scale * square - centre * mean * mean).abs().sqrt() + eps
            parameter.tensor.sub_(rate * mean.lerp(grad, raw) / spread)
            if self.updates % _CHECK_PERIOD == 1:
                self.context.diverged |= ~(parameter.tensor + square).isfinite().all(1).cpu().numpy()


@kernel
def _rule(
    method: int, updates: int, annealing: float, lr: Array, beta1: Array, beta2: Array, eps: Array, decay: Array
) -> Array:
    """The numbers [R, 8] that make this update's method a case of one formula:

    step = rate · lerp(mean, gradient, raw) / (sqrt(scale · square - centre · mean²) + eps)
    """
    rule = np.empty((len(lr), 8), f32)
    for run in range(len(lr)):
        first, second = np.float64(beta1[run]), np.float64(beta2[run])
        rate, raw, scale, centre, floor = lr[run] * annealing, 0.0, 1.0, 0.0, np.float64(eps[run])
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
        for index, value in enumerate((rate, first, second, raw, scale, centre, floor, np.float64(decay[run]))):
            rule[run, index] = value
    return rule


@vector_kernel
def _add_squares(grad: Array, squares: Array, limit: Array, clip: Array) -> None:
    """Add `grad` to each run's squared norm, and set `clip` to the factor that keeps the norm within `limit`."""
    for run in range(len(grad)):
        total = f32(0)
        for i in range(grad.shape[1]):
            total += grad[run, i] * grad[run, i]
        squares[run] += total
        clip[run] = min(limit[run] / (np.sqrt(squares[run]) + f32(1e-6)), f32(1)) if squares[run] < np.inf else np.nan


@vector_kernel
def _step(
    weights: Array, means: Array, squares: Array, grads: Array, clip: Array, rule: Array, diverged: Array
) -> None:
    for run in range(len(weights)):
        rate, beta1, beta2, raw, scale, centre, eps, decay = rule[run]
        factor, total = clip[run], f32(0)
        for i in range(weights.shape[1]):
            grad = factor * grads[run, i] + decay * weights[run, i]
            mean = means[run, i] + (f32(1) - beta1) * (grad - means[run, i])
            square = squares[run, i] + (f32(1) - beta2) * (grad * grad - squares[run, i])
            spread = np.sqrt(abs(scale * square - centre * mean * mean)) + eps
            weight = weights[run, i] - rate * (mean + raw * (grad - mean)) / spread
            weights[run, i], means[run, i], squares[run, i] = weight, mean, square
            total += weight + square
        if not np.isfinite(total):
            diverged[run] = True
