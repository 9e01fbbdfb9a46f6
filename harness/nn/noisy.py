"""Networks that explore through learned noise on their weights (Fortunato et al., 2018)."""

import torch
from torch import Tensor

from harness.nn.context import Context
from harness.nn.network import Network
from harness.nn.parameter import Parameter


class NoisyNetwork(Network):
    """Each pass of an update draws fresh factorised noise for the dense layers, and so does each update for acting."""

    def __init__(self, context: Context, outputs: int) -> None:
        super().__init__(context, outputs, target=True)
        scale = torch.zeros_like(self.weights.tensor)
        for layer in self.layout.layers:
            if not layer.kernel:
                matrix, vectors = layer.split(scale)
                matrix[:] = vectors[:, :1] = context.config.noise_std.unsqueeze(2) / layer.fan_in**0.5
        self.target_scale, self.scale_calls = Parameter(scale.clone()), context.counter()
        self.scale = Parameter(scale.requires_grad_())
        self.acting_weights = Parameter(self._perturb(self.weights, self.scale).detach())

    @property
    def parameters(self) -> list[Parameter]:
        return [self.weights, self.scale]

    def __call__(self, x: Tensor) -> Tensor:
        return self.apply(self._perturb(self.weights, self.scale), x)

    def detached(self, x: Tensor) -> Tensor:
        return self._infer(self.acting_weights, x)

    def target(self, x: Tensor) -> Tensor:
        return self.apply(self._perturb(self.target_weights, self.target_scale), x.detach())

    def noiseless(self, x: Tensor) -> Tensor:
        return super().detached(x)

    @torch.no_grad()
    def update_target(self) -> None:
        super().update_target()
        self.context.backend.follow(self.context, self.target_scale, self.scale, self.scale_calls)
        self.acting_weights.tensor.copy_(self._perturb(self.weights, self.scale))

    def _perturb(self, weights: Parameter, scale: Parameter) -> Tensor:
        noise = torch.zeros_like(scale.tensor)
        for layer in self.layout.layers:
            if not layer.kernel:
                normal = self.context.normal(layer.fan_in + layer.width)
                into, out_of = (normal.sign() * normal.abs().sqrt()).split([layer.fan_in, layer.width], dim=1)
                matrix, vectors = layer.split(noise)
                matrix.copy_(into.unsqueeze(2) * out_of.unsqueeze(1))
                vectors[:, 0] = out_of
        return weights.tensor + scale.tensor * noise
