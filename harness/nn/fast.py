"""The CPU kernels as one differentiable torch operation."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.nn import kernels
from harness.nn.layout import Layout
from harness.spec import Array

_NO_WEIGHTS, _NO_INPUTS = np.empty((0, 0), np.float32), np.empty((0, 0, 0), np.float32)


def infer(layout: Layout, weights: Array, inputs: Tensor) -> Tensor:
    """The forward pass alone."""
    x = _contiguous(inputs)
    scratch = np.empty((1, min(x.shape[1], kernels.BLOCK), layout.saved_size), np.float32)
    return _forward(layout, weights, x, scratch)


class Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weights: Tensor, layout: Layout) -> Tensor:
        x, w = _contiguous(inputs), _contiguous(weights)
        saved = np.empty((*x.shape[:2], layout.saved_size), np.float32)
        ctx.kept = layout, w, x, saved
        return _forward(layout, w, x, saved)

    @staticmethod
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        layout, w, x, saved = ctx.kept
        wants_inputs, wants_weights, _ = ctx.needs_input_grad
        dx = np.empty_like(x) if wants_inputs else _NO_INPUTS
        dw = np.empty_like(w) if wants_weights else _NO_WEIGHTS
        scratch = np.empty((2, x.shape[1] * layout.widest), np.float32)
        kernels.backward(layout.table, w, x, saved, _contiguous(output_grad), scratch, dw, dx)
        return torch.from_numpy(dx) if wants_inputs else None, torch.from_numpy(dw) if wants_weights else None, None


def _forward(layout: Layout, weights: Array, x: Array, saved: Array) -> Tensor:
    if x.shape[2] != layout.inputs or weights.shape != (len(x), layout.size):  # Kernels check no bounds.
        raise ValueError(f"This network takes inputs [{len(weights)}, B, {layout.inputs}], not {list(x.shape)}.")
    outputs = np.empty((*x.shape[:2], layout.outputs), np.float32)
    kernels.forward(layout.table, weights, x, saved, outputs)
    return torch.from_numpy(outputs)


def _contiguous(tensor: Tensor) -> Array:
    return np.ascontiguousarray((tensor.detach() if tensor.requires_grad else tensor).numpy(), np.float32)
