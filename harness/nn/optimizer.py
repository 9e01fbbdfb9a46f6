"""Adam, RAdam and RMSprop for R runs, each with its own rate, moments and gradient norm."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor

from harness.nn.context import Context
from harness.nn.parameter import Parameter


class Optimizer:
    """Descends on `parameters`, each [R, P], as the algorithm's settings say. `lr` names the rate's setting.

    A run whose gradient or weights stop being finite is marked in `context.diverged`.
    """

    def __init__(self, context: Context, parameters: Sequence[Parameter], *, lr: str = "lr") -> None:
        self.context = context
        self.lr = lr
        self.states = [(p, *(Parameter(torch.zeros_like(p.tensor)) for _ in range(2))) for p in parameters]
        self.updates = context.counter()
        self.one = context.constant(1.0)

    def descend(self, loss: Tensor) -> None:
        """One step on `loss` [R, ...], averaged over all but the runs."""
        context, backend = self.context, self.context.backend
        if loss.shape[:1] != (context.runs,):
            raise ValueError(f"A loss must keep its runs apart, as [R] or [R, B], not {list(loss.shape)}.")
        shares = torch.full_like(loss, len(loss) / loss.numel())
        grads = torch.autograd.grad(loss, [state[0].tensor for state in self.states], shares)
        factor = self.one
        if (limit := context.config.max_grad_norm) is not None:
            norm = functools.reduce(torch.add, map(backend.squares, grads)).sqrt()
            factor = torch.minimum(limit / (norm + 1e-6), factor) + 0 * norm  # NaN if the norm has overflowed.
        rule = backend.rule(context, self.lr, self.updates)
        for state, grad in zip(self.states, grads, strict=True):
            backend.step(context, state, grad, factor, rule)
