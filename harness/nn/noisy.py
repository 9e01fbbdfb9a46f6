"""Networks that explore through learned noise on their weights (Fortunato et al., 2018)."""

import numpy as np
import torch
from torch import Tensor

from harness.nn.context import Context
from harness.nn.network import Network, follow
from harness.nn.parameter import Parameter


class NoisyNetwork(Network):
    """Every pass draws fresh factorised noise for the dense layers. `noiseless` uses the mean weights."""

    def __init__(self, context: Context, outputs: int) -> None:
        super().__init__(context, outputs, target=True)
        scale = torch.zeros_like(self.weights.tensor)
        for layer in self.layout.layers:
            if not layer.kernel:
                matrix, vectors = layer.split(scale)
                matrix[:] = vectors[:, :1] = context.config.noise_std.unsqueeze(2) / layer.fan_in**0.5
        self.target_scale = Parameter(scale.clone())
        self.scale = Parameter(scale.requires_grad_())

    @property
    def parameters(self) -> list[Parameter]:
        return [self.weights, self.scale]

    def __call__(self, x: Tensor) -> Tensor:
        return self.apply(self._perturb(self.weights, self.scale), x)

    @torch.no_grad()
    def detached(self, x: Tensor) -> Tensor:
        return self._infer(Parameter(self._perturb(self.weights, self.scale)), x)

    def target(self, x: Tensor) -> Tensor:
        return self._infer(Parameter(self._perturb(self.target_weights, self.target_scale)), x)

    def noiseless(self, x: Tensor) -> Tensor:
        return super().detached(x)

    def _move_target(self) -> None:
        super()._move_target()
        follow(self.context, self.target_scale, self.scale)

    def _perturb(self, weights: Parameter, scale: Parameter) -> Tensor:
        noise = torch.zeros_like(scale.tensor)
        for layer in self.layout.layers:
            if not layer.kernel:
                normal = self.context.rng.normal(layer.fan_in + 1 + layer.width)
                normal[:, layer.fan_in] = 1  # The bias is the weight of an input that is always 1.
                factors = self.context.tensor(np.copysign(np.sqrt(np.abs(normal)), normal))
                into, out_of = factors.split([layer.fan_in + 1, layer.width], dim=1)
                rows = noise.narrow(1, layer.offset, (layer.fan_in + 1) * layer.width).unflatten(1, (-1, layer.width))
                torch.mul(into.unsqueeze(2), out_of.unsqueeze(1), out=rows)
        return weights.tensor + scale.tensor * noise
