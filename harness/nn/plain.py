"""A network's forward pass in plain torch: the GPU's path, and the oracle for the CPU kernels."""

import torch
from torch import Tensor
from torch.nn import functional

from harness.nn.layout import LINEAR, NORM_EPS, RELU, SILU, TANH, Layout

_FUNCTIONS = {LINEAR: lambda x: x, RELU: torch.relu, TANH: torch.tanh, SILU: functional.silu}


def forward(layout: Layout, weights: Tensor, inputs: Tensor) -> Tensor:
    """`inputs` [R, B, D] to [R, B, O]."""
    runs, samples, _ = inputs.shape
    x = inputs
    for layer in layout.layers:
        matrix, vectors = layer.split(weights)
        x = torch.baddbmm(vectors[:, :1], layer.patches(x) if layer.kernel else x, matrix)
        if layer.norm:
            x = functional.layer_norm(x, (layer.width,), eps=NORM_EPS) * vectors[:, 1:2] + vectors[:, 2:]
        x = _FUNCTIONS[layer.activation](x).reshape(runs, samples, -1)
    return x
