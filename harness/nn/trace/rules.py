"""Torch's operations in terms of the few that the machine has. Names and arguments are those of `torch.ops.aten`."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor

Dims = Sequence[int] | None


def _number(value: Any, like: Tensor) -> Tensor:
    """A Python number as a tensor, of the type in which torch would combine it with `like`."""
    return value if isinstance(value, Tensor) else torch.scalar_tensor(value, dtype=torch.result_type(like, value))


def _clamp(x: Tensor, low: Any = None, high: Any = None) -> Tensor:
    x = x if low is None else torch.maximum(x, _number(low, x))
    return x if high is None else torch.minimum(x, _number(high, x))


def _mean(x: Tensor, dims: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    sums = torch.ops.aten.sum.dim_IntList(x, dims, keepdim, dtype=dtype)
    return sums * (sums.numel() / x.numel())


def _variance(x: Tensor, dims: Dims = None, *, correction: float | None = None, keepdim: bool = False) -> Tensor:
    centred = x - _mean(x, dims, True)
    sums = torch.ops.aten.sum.dim_IntList(centred * centred, dims, keepdim)
    return sums / (x.numel() // sums.numel() - (1 if correction is None else correction))


def _softmax(x: Tensor, dim: int, _half: bool) -> Tensor:
    weights = (x - x.amax(dim, True)).exp()
    return weights * (1 / weights.sum(dim, True))


def _log_softmax(x: Tensor, dim: int, _half: bool) -> Tensor:
    shifted = x - x.amax(dim, True)
    return shifted - shifted.exp().sum(dim, True).log()


def _logsumexp(x: Tensor, dims: Sequence[int], keepdim: bool = False) -> Tensor:
    top = x.amax(tuple(dims), True)
    top = top.masked_fill(top.abs() == math.inf, 0)
    result = top + (x - top).exp().sum(tuple(dims), True).log()
    return result if keepdim else result.squeeze(tuple(dims))


def _reduced(loss: Tensor, reduction: int) -> Tensor:
    return loss if reduction == 0 else loss.mean() if reduction == 1 else loss.sum()


def _spread(grad: Tensor, x: Tensor, reduction: int) -> Tensor:
    return grad / x.numel() if reduction == 1 else grad


def _huber(x: Tensor, target: Tensor, reduction: int = 1, delta: float = 1.0) -> Tensor:
    error = x - target
    clipped = error.clamp(-delta, delta)
    return _reduced(clipped * (error - 0.5 * clipped), reduction)


def _huber_backward(grad: Tensor, x: Tensor, target: Tensor, reduction: int, delta: float) -> Tensor:
    return _spread(grad, x, reduction) * (x - target).clamp(-delta, delta)


def _squared_error(x: Tensor, target: Tensor, reduction: int = 1) -> Tensor:
    error = x - target
    return _reduced(error * error, reduction)


def _power(x: Tensor, exponent: Any) -> Tensor:
    if isinstance(exponent, Tensor) or not 0 < abs(exponent) <= 4 or 2 * exponent % 1:
        raise NotImplementedError(f"pow with exponent {exponent}")
    x = x.to(torch.result_type(x, exponent))
    result = math.prod([x] * int(abs(exponent)), start=x.sqrt() if exponent % 1 else torch.ones_like(x))
    return result if exponent > 0 else 1 / result


def _cat(parts: Sequence[Tensor], dim: int = 0) -> Tensor:
    lengths, shape = [part.shape[dim] for part in parts], list(parts[0].shape)
    shape[dim] = sum(lengths)
    result = torch.empty(shape, dtype=reduce(torch.promote_types, (part.dtype for part in parts)))
    for piece, part in zip(result.split(lengths, dim), parts, strict=True):
        piece.copy_(part)
    return result


def _embed(view: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The gradient of a view: zeros, but for the part that was viewed."""

    def backward(grad: Tensor, shape: Sequence[int], *where: int) -> Tensor:
        result = grad.new_zeros(shape)
        view(result, *where).copy_(grad)
        return result

    return backward


def _nan_to_num(
    x: Tensor, nan: float | None = None, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    if not x.is_floating_point():
        return x.clone()
    if posinf is not None or neginf is not None:
        raise NotImplementedError("nan_to_num with values for infinity")
    return torch.where(x == x, x, _number(nan or 0, x)).clamp(torch.finfo(x.dtype).min, torch.finfo(x.dtype).max)


def _norm(x: Tensor, order: float = 2, dims: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    if order != 2:
        raise NotImplementedError(f"a norm of order {order}")
    return torch.ops.aten.sum.dim_IntList(x * x, dims, keepdim, dtype=dtype).sqrt()


def _scatter(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    if index.shape[dim] != 1:
        raise NotImplementedError("scatter to positions that may repeat")
    hit = torch.zeros_like(x).scatter_add(dim, index, torch.ones_like(source))
    return torch.where(hit > 0, source, x)


def _sigmoid(x: Tensor) -> Tensor:
    return 1 / (1 + (-x).exp())


def _softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    return torch.where(beta * x > threshold, x, (beta * x).exp().log1p() / beta)


def _softplus_backward(grad: Tensor, x: Tensor, beta: float, threshold: float) -> Tensor:
    return torch.where(beta * x > threshold, grad, grad * _sigmoid(beta * x))


def _lerp(x: Tensor, y: Tensor, weight: Any) -> Tensor:
    """From the nearer end, so that both ends are exact."""
    if isinstance(weight, Tensor):
        return torch.where(weight.abs() < 0.5, x + weight * (y - x), y - (y - x) * (1 - weight))
    return x + weight * (y - x) if abs(weight) < 0.5 else y - (y - x) * (1 - weight)


def _reversed(x: Tensor) -> Tensor:
    """In the opposite order. The lowest integer has no negative."""
    return -x if x.is_floating_point() else -1 - x


def _both(x: Tensor, y: Tensor) -> Tensor:
    return x.bool() * y.bool()


def _either(x: Tensor, y: Tensor) -> Tensor:
    return torch.maximum(x.bool(), y.bool())


RULES: dict[str, Callable[..., Any]] = {
    "neg": lambda x: x * -1,
    "rsub": lambda x, y, alpha=1: torch.sub(_number(y, x), x, alpha=alpha),
    "reciprocal": lambda x: torch.scalar_tensor(1.0) / x,
    "rsqrt": lambda x: 1 / x.sqrt(),
    "pow": _power,
    "sign": lambda x: (x > 0).to(x.dtype) - (x < 0).to(x.dtype),
    "sgn": torch.sign,
    "ceil": lambda x: -(-x).floor(),
    "lerp": _lerp,
    "addcmul": lambda x, y, z, value=1: torch.add(x, y * z, alpha=value),
    "gt": lambda x, y: torch.lt(_number(y, x), x),
    "ge": lambda x, y: torch.le(_number(y, x), x),
    "ne": lambda x, y: (x == y) == 0,
    "isnan": lambda x: x != x,
    "logical_not": lambda x: x == 0,
    "logical_and": _both,
    "logical_or": _either,
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda x, high: _clamp(x, None, high),
    "nan_to_num": _nan_to_num,
    "masked_fill": lambda x, mask, value: torch.where(mask, _number(value, x).to(x.dtype), x),
    "relu": lambda x: _clamp(x, 0),
    "threshold_backward": lambda grad, x, threshold: grad.masked_fill(x <= threshold, 0),
    "tanh_backward": lambda grad, y: grad * (1 - y * y),
    "sigmoid": _sigmoid,
    "sigmoid_backward": lambda grad, y: grad * y * (1 - y),
    "softplus": _softplus,
    "softplus_backward": _softplus_backward,
    "mean": _mean,
    "var": _variance,
    "std": lambda *args, **options: _variance(*args, **options).sqrt(),
    "linalg_vector_norm": _norm,
    "amin": lambda x, dims=(), keepdim=False: _reversed(_reversed(x).amax(dims, keepdim)),
    "argmin": lambda x, dim, keepdim=False: _reversed(x).argmax(dim, keepdim),
    "max": lambda x, dim, keepdim=False: (x.amax(dim, keepdim), x.argmax(dim, keepdim)),
    "min": lambda x, dim, keepdim=False: (x.amin(dim, keepdim), x.argmin(dim, keepdim)),
    "logsumexp": _logsumexp,
    "_softmax": _softmax,
    "_softmax_backward_data": lambda grad, y, dim, _type: y * (grad - (grad * y).sum(dim, True)),
    "_log_softmax": _log_softmax,
    "_log_softmax_backward_data": lambda grad, y, dim, _type: grad - y.exp() * grad.sum(dim, True),
    "huber_loss": _huber,
    "huber_loss_backward": _huber_backward,
    "mse_loss": _squared_error,
    "mse_loss_backward": lambda grad, x, target, reduction: _spread(grad, x, reduction) * (x - target) * 2,
    "scatter": _scatter,
    "cat": _cat,
    "stack": lambda parts, dim=0: _cat([part.unsqueeze(dim) for part in parts], dim),
    "slice_backward": _embed(torch.ops.aten.slice),
    "select_backward": _embed(torch.select),
    "zero": torch.zeros_like,
    "fill": lambda x, value: _number(value, x).to(x.dtype).expand(x.shape).clone(),
}
BOOLEAN_RULES = {"bitwise_not": RULES["logical_not"], "bitwise_and": _both, "bitwise_or": _either}
