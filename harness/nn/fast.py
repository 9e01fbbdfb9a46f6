"""The CPU kernels, called one at a time from torch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from harness.nn import descent, kernels
from harness.nn.backend import Backend
from harness.nn.layout import Layout
from harness.nn.parameter import Parameter
from harness.spec import Array

if TYPE_CHECKING:
    from harness.nn.context import Context

_NO_WEIGHTS, _NO_INPUTS = np.empty((0, 0), np.float32), np.empty((0, 0, 0), np.float32)


class FastBackend(Backend):
    def forward(self, layout: Layout, weights: Tensor, inputs: Tensor) -> Tensor:
        return _Network.apply(inputs, weights, layout)

    def infer(self, layout: Layout, weights: Parameter, inputs: Tensor) -> Tensor:
        x = _contiguous(inputs)
        samples = min(x.shape[1], kernels.BLOCK)
        return _forward(layout, weights.array, x, samples, _scratch(samples * layout.saved_size), 0)

    def squares(self, grad: Tensor) -> Tensor:
        return torch.from_numpy(descent.all_squares(_contiguous(grad)))

    def step(self, context: "Context", state: Sequence[Parameter], grad: Tensor, factor: Tensor, rule: Tensor) -> None:
        weights, means, squares = (part.array for part in state)
        descent.step_all(weights, means, squares, _contiguous(grad), factor.numpy(), rule.numpy(), context.diverged)

    def _blend(self, context: "Context", target: Parameter, source: Parameter) -> None:
        kernels.blend(target.array, source.array, context.host.tau)


class _Network(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weights: Tensor, layout: Layout) -> Tensor:
        x, w = _contiguous(inputs), _contiguous(weights)
        runs, samples = x.shape[:2]
        saved_size = layout.saved_size or 1  # Even with no hidden layer, 0 would ask for inference.
        scratch = _scratch(runs * samples * saved_size)
        ctx.kept = layout, w, x, scratch, saved_size
        return _forward(layout, w, x, samples, scratch, saved_size)

    @staticmethod
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        layout, w, x, saved, saved_size = ctx.kept
        wants_inputs, wants_weights, _ = ctx.needs_input_grad
        dx = np.empty_like(x) if wants_inputs else _NO_INPUTS
        dw = np.empty_like(w) if wants_weights else _NO_WEIGHTS
        samples = x.shape[1]
        scratch = _scratch(3 * samples * layout.widest)
        table, offsets = layout.tables(samples)
        kernels.backward(table, offsets, w, x, saved, saved_size, _contiguous(output_grad), scratch, dw, dx)
        return torch.from_numpy(dx) if wants_inputs else None, torch.from_numpy(dw) if wants_weights else None, None


def _forward(layout: Layout, weights: Array, x: Array, block: int, scratch: Array, saved_size: int) -> Tensor:
    shape = x.shape
    layout.check(weights.shape, shape)
    outputs = np.empty((shape[0], shape[1], layout.outputs), np.float32)
    table, offsets = layout.tables(block)
    kernels.forward(table, offsets, weights, x, outputs, scratch, saved_size)
    return torch.from_numpy(outputs)


def _scratch(size: int) -> Array:
    return np.empty(kernels.SLACK + size, np.float32)


def _contiguous(tensor: Tensor) -> Array:
    return np.ascontiguousarray((tensor.detach() if tensor.requires_grad else tensor).numpy(), np.float32)
