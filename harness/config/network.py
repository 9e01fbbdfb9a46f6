"""Settings of a learner's networks and optimiser."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from harness.config.algo import AlgoConfig
from harness.config.schema import Count, NonNegative, Positive, Real, Unit
from harness.errors import ConfigError
from harness.spec import Spec

Width = Annotated[Count, Field(le=65_536)]
Decay = Annotated[Real, Field(ge=0, le=0.999_999)]
MINATAR_CONV = [(16, 3, 1)]  # Young and Tian, 2019.
NATURE_CONV = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]  # Mnih et al., 2015.


class NetworkConfig(AlgoConfig):
    gamma: Unit
    hidden_sizes: Annotated[list[Width], Field(max_length=64)]
    conv: list[tuple[Width, Count, Count]] | None  # Filters, kernel and stride. None: by the image's size.
    activation: Literal["relu", "tanh", "silu"]
    layer_norm: bool
    init: Literal["torch", "orthogonal", "he", "lecun"]
    optimizer: Literal["adam", "radam", "rmsprop", "centered_rmsprop"]
    lr: Positive
    anneal_lr: bool
    beta1: Decay
    beta2: Decay
    optimizer_eps: Positive
    weight_decay: NonNegative
    max_grad_norm: Positive | None

    def check(self, spec: Spec, num_envs: int) -> None:
        super().check(spec, num_envs)
        if len(spec.obs_shape) == 1:
            if self.conv:
                raise ConfigError(f"algo.conv={self.conv} needs images, but observations are vectors. Set it to null.")
            return
        side = min(image_shape(spec)[:2])
        for _, kernel, stride in conv_layers(self.conv, spec):
            if kernel > side:
                raise ConfigError(
                    f"algo.conv={self.conv} does not fit images of shape {spec.obs_shape}: a kernel of {kernel} "
                    f"meets a side of {side}. Use fewer or smaller layers."
                )
            side = (side - kernel) // stride + 1

    def sizes(self, spec: Spec) -> tuple[int, int]:
        """Roughly, one network's weights, and its activations for one sample."""
        weights, activations, size = 0, spec.obs_size, spec.obs_size
        if len(spec.obs_shape) > 1:
            height, width, channels = image_shape(spec)
            for filters, kernel, stride in conv_layers(self.conv, spec):
                height, width = ((side - kernel) // stride + 1 for side in (height, width))
                weights, channels, size = weights + kernel**2 * channels * filters, filters, height * width * filters
                activations += size
        for units in [*self.hidden_sizes, self.outputs(spec)]:
            weights, activations, size = weights + size * units, activations + units, units
        return weights, activations

    def outputs(self, spec: Spec) -> int:
        return spec.num_actions + 2 * spec.action_size


def image_shape(spec: Spec) -> tuple[int, ...]:
    """Height, width and channels, as a network sees them."""
    return (*spec.obs_shape[1:], spec.frame_stack) if spec.frame_stack > 1 else spec.obs_shape


def conv_layers(conv: Sequence[Sequence[int]] | None, spec: Spec) -> Sequence[Sequence[int]]:
    if conv is not None:
        return conv
    side = min(image_shape(spec)[:2])
    return NATURE_CONV if side >= 36 else MINATAR_CONV if side >= 3 else []
