"""R independent networks of one shape."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from harness.config.network import conv_layers, image_shape
from harness.nn.context import Context
from harness.nn.layout import Layout
from harness.nn.parameter import Parameter


class Network:
    """Maps observations [R, B, ...] to [R, B, `outputs`], with the shape that the algorithm's settings give.

    Images pass through convolutions first. With `inputs`, it takes float vectors of that size in place of
    observations. With `target`, it keeps a lagging copy of its weights, which `update_target` moves.
    """

    def __init__(
        self,
        context: Context,
        outputs: int,
        *,
        inputs: int | None = None,
        hidden_sizes: Sequence[int] | None = None,
        output_gain: float = 1.0,
        target: bool = False,
    ) -> None:
        config, spec = context.config, context.spec
        self.context = context
        self.takes_images = inputs is None and len(spec.obs_shape) > 1
        self.layout = Layout(
            image_shape(spec) if self.takes_images else (inputs or spec.obs_size,),
            conv_layers(config.conv, spec) if self.takes_images else (),
            config.hidden_sizes if hidden_sizes is None else hidden_sizes,
            outputs,
            config.activation,
            config.layer_norm,
            planar=spec.frame_stack > 1,
        )
        generators = context.rng.child().generators
        initial = np.stack([self.layout.initial_weights(rng, config.init, output_gain) for rng in generators])
        self.weights = Parameter(context.tensor(initial).clone().requires_grad_())
        if target:
            self.target_weights = Parameter(self.weights.tensor.detach().clone())
            self.target_calls = context.counter()

    @property
    def parameters(self) -> list[Parameter]:
        return [self.weights]

    def __call__(self, x: Tensor) -> Tensor:
        return self.apply(self.weights.tensor, x) if torch.is_grad_enabled() else self._infer(self.weights, x)

    def detached(self, x: Tensor) -> Tensor:
        """The outputs, with no gradient."""
        return self._infer(self.weights, x)

    def target(self, x: Tensor) -> Tensor:
        """The lagging copy's outputs, with no gradient."""
        return self._infer(self.target_weights, x)

    def frozen(self, x: Tensor) -> Tensor:
        """The outputs, with a gradient for `x` alone."""
        return self.apply(self.weights.tensor.detach(), x)

    def apply(self, weights: Tensor, x: Tensor) -> Tensor:
        """The outputs under any weights [R, P]."""
        return self.context.backend.forward(self.layout, weights, self._flatten(x))

    def update_target(self) -> None:
        """Call after each update: every `target_period_updates` calls, the copy moves `tau` of the way."""
        self.context.backend.follow(self.context, self.target_weights, self.weights, self.target_calls)

    def _infer(self, weights: Parameter, x: Tensor) -> Tensor:
        return self.context.backend.infer(self.layout, weights, self._flatten(x))

    def _flatten(self, x: Tensor) -> Tensor:
        if not self.takes_images:
            return x
        x, scale = x.detach().flatten(2), self.context.spec.obs_scale  # Pixels take no gradient.
        return x.float() if scale == 1 else x * scale
