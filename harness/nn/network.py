"""R independent networks of one shape."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from harness.config.network import conv_layers, images_of
from harness.nn.context import Context
from harness.nn.layout import Layout
from harness.nn.parameter import Parameter
from harness.spec import Image

_ACTIVATIONS = {"relu": torch.relu, "tanh": torch.tanh, "silu": lambda x: x * x.sigmoid()}
_FEATURES = 64  # From an image beside a vector, if the network has no hidden layer to take the number from.


class Network:
    """Maps observations [R, B, ...] to [R, B, `outputs`], with the shape that the algorithm's settings give.

    Images pass through convolutions first. Where an observation holds more than an image, each image has a tower that
    ends in a few features, and the hidden layers take those beside the other numbers.

    With `extra_inputs`, it takes flat float observations followed by that many numbers. With `inputs`, it takes float
    vectors of that size in place of observations. With `target`, it keeps a lagging copy of its weights, which
    `update_target` moves.
    """

    towers: Sequence[tuple[Image, Layout]] = ()  # Their weights follow those of `layout`.

    def __init__(
        self,
        context: Context,
        outputs: int,
        *,
        inputs: int | None = None,
        extra_inputs: int = 0,
        hidden_sizes: Sequence[int] | None = None,
        output_gain: float = 1.0,
        target: bool = False,
    ) -> None:
        config, spec = context.config, context.spec
        self.context = context
        hidden_sizes = config.hidden_sizes if hidden_sizes is None else hidden_sizes
        images, size = () if inputs else images_of(spec), inputs or spec.obs_size + extra_inputs
        self.takes_images = bool(images) and len(spec.obs_shape) > 1 and not extra_inputs
        if self.takes_images:
            self.layout = self._convolutional(images[0], hidden_sizes, outputs)
        else:
            features = hidden_sizes[0] if hidden_sizes else _FEATURES
            self.towers = [(image, self._convolutional(image, (), features)) for image in images]
            size += sum(features - (image.stop - image.start) for image in images)
            self.layout = Layout((size,), (), hidden_sizes, outputs, config.activation, config.layer_norm)
        generators = context.rng.child().generators
        gains = [(self.layout, output_gain), *((tower, math.sqrt(2)) for _, tower in self.towers)]
        initial = np.block(
            [[layout.initial_weights(rng, config.init, gain) for layout, gain in gains] for rng in generators]
        )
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
        forward = self.context.backend.forward
        if not self.towers:
            return forward(self.layout, weights, self._flatten(x))
        head, *others = weights.split([self.layout.size, *(tower.size for _, tower in self.towers)], dim=1)
        activate, parts, done = _ACTIVATIONS[self.context.config.activation], [], 0
        for (image, tower), own in zip(self.towers, others, strict=True):
            parts += [x[:, :, done : image.start], activate(forward(tower, own, _pixels(x, image)))]
            done = image.stop
        return forward(self.layout, head, torch.cat([part for part in (*parts, x[:, :, done:]) if part.numel()], dim=2))

    def update_target(self) -> None:
        """Call after each update: every `target_period_updates` calls, the copy moves `tau` of the way."""
        self.context.backend.follow(self.context, self.target_weights, self.weights, self.target_calls)

    def _infer(self, weights: Parameter, x: Tensor) -> Tensor:
        if self.towers:
            return self.apply(weights.tensor.detach(), x.detach())
        return self.context.backend.infer(self.layout, weights, self._flatten(x))

    def _convolutional(self, image: Image, hidden_sizes: Sequence[int], outputs: int) -> Layout:
        config, planar = self.context.config, image.shape[0] > 1 == image.shape[3]
        shape, conv = (*image.sides, image.channels), conv_layers(config.conv, image)
        return Layout(shape, conv, hidden_sizes, outputs, config.activation, config.layer_norm, planar)

    def _flatten(self, x: Tensor) -> Tensor:
        if not self.takes_images:
            return x
        x, scale = x.detach().flatten(2), self.context.spec.obs_scale  # Pixels take no gradient.
        return x.float() if scale == 1 else x * scale


def _pixels(x: Tensor, image: Image) -> Tensor:
    """Scaled, flat, and with all the channels together, first or last. They take no gradient."""
    pixels = x.detach()[:, :, image.start : image.stop]
    before, _, _, after = image.shape
    if before > 1 and after > 1:
        pixels = pixels.unflatten(2, (before, -1, after)).transpose(2, 3)
    return (pixels * image.scale).flatten(2)
