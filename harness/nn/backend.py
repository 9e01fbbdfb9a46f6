"""The few operations that speed rests on, as one interface with a version in plain torch.

`fast.FastBackend` does the same with CPU kernels, and `trace.backend.TraceBackend` records them.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional

from harness.nn import descent
from harness.nn.layout import LINEAR, NORM_EPS, RELU, SILU, TANH, Layout
from harness.nn.parameter import Parameter

if TYPE_CHECKING:
    from harness.nn.context import Context

_ACTIVATIONS = {LINEAR: lambda x: x, RELU: torch.relu, TANH: torch.tanh, SILU: functional.silu}
_CHECK_PERIOD = 64  # Updates between looks for divergence, since each look stalls a GPU.


class Backend:
    """Plain torch: the GPU's path, and the oracle for the others."""

    def forward(self, layout: Layout, weights: Tensor, inputs: Tensor) -> Tensor:
        """`inputs` [R, B, D] to [R, B, O], differentiably."""
        runs, samples, _ = inputs.shape
        x = inputs
        for layer in layout.layers:
            matrix, vectors = layer.split(weights)
            x = torch.baddbmm(vectors[:, :1], layer.patches(x) if layer.kernel else x, matrix)
            if layer.norm:
                x = functional.layer_norm(x, (layer.width,), eps=NORM_EPS) * vectors[:, 1:2] + vectors[:, 2:]
            x = _ACTIVATIONS[layer.activation](x).reshape(runs, samples, -1)
        return x

    def infer(self, layout: Layout, weights: Parameter, inputs: Tensor) -> Tensor:
        return self.forward(layout, weights.tensor.detach(), inputs.detach())

    def follow(self, context: "Context", target: Parameter, source: Parameter, calls: Parameter) -> None:
        """Count a call. Every `target_period_updates` of them, move `target` the share `tau` towards `source`."""
        calls.array += 1
        if calls.array[0] % context.config.target_period_updates == 0:
            self._blend(context, target, source)

    def squares(self, grad: Tensor) -> Tensor:
        """Each run's squared norm [R, 1]."""
        return (grad * grad).sum(1, keepdim=True)

    def rule(self, context: "Context", lr: str, updates: Parameter) -> Tensor:
        """Count an update, and give the numbers of its formula (`descent`)."""
        config, host = context.config, context.host
        share = 1 - context.progress if config.anneal_lr else 1.0
        settings = getattr(host, lr), host.beta1, host.beta2, host.optimizer_eps, host.weight_decay
        return context.tensor(descent.rules(descent.METHODS[config.optimizer], updates.array, share, *settings))

    @torch.no_grad()
    def step(self, context: "Context", state: Sequence[Parameter], grad: Tensor, factor: Tensor, rule: Tensor) -> None:
        """Descend on `factor` [R, 1] times `grad`. `state` is the weights and their two moments."""
        weights, mean, square = (part.tensor for part in state)
        rate, beta1, beta2, raw, scale, centre, eps, decay = rule.unsqueeze(2).unbind(1)
        grad = factor * grad + decay * weights
        mean.lerp_(grad, 1 - beta1)
        square.lerp_(grad * grad, 1 - beta2)
        weights.sub_(rate * mean.lerp(grad, raw) / ((scale * square - centre * mean * mean).abs().sqrt() + eps))
        if context.updates % _CHECK_PERIOD == 0:
            context.diverged |= ~(weights + square).isfinite().all(1).cpu().numpy()

    def random(self, context: "Context", method: str, shape: tuple[int, ...]) -> Tensor:
        """A float32 draw [R, *shape] by that method of `RunRng`."""
        return context.tensor(getattr(context.rng, method)(*shape).astype("float32", copy=False))

    def every(self, context: "Context", period: int) -> bool:
        return context.updates % period == 0

    def _blend(self, context: "Context", target: Parameter, source: Parameter) -> None:
        target.tensor.lerp_(source.tensor.detach(), context.config.tau)
