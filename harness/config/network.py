"""Settings of a learner's networks and optimiser."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from harness.config.algo import AlgoConfig
from harness.config.schema import Count, NonNegative, Positive, Real, Unit
from harness.errors import ConfigError
from harness.spec import Image, Spec

Width = Annotated[Count, Field(le=65_536)]
Decay = Annotated[Real, Field(ge=0, le=0.999_999)]
MINATAR_CONV = [(16, 3, 1)]  # Young and Tian, 2019.
NATURE_CONV = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]  # Mnih et al., 2015.


class NetworkConfig(AlgoConfig):
    unit_actions = True
    read_once: ClassVar[tuple[str, ...]] = ("noise_std",)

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
        if self.conv and not images_of(spec):
            raise ConfigError(f"algo.conv={self.conv} needs images, but observations are vectors. Set it to null.")
        for image in images_of(spec):
            side = min(image.sides)
            for _, kernel, stride in conv_layers(self.conv, image):
                if kernel > side:
                    raise ConfigError(
                        f"algo.conv={self.conv} does not fit images of {image.sides[0]}×{image.sides[1]}: a kernel of "
                        f"{kernel} meets a side of {side}. Use fewer or smaller layers."
                    )
                side = (side - kernel) // stride + 1

    def sizes(self, spec: Spec) -> tuple[int, int]:
        """Roughly, one network's weights, and its activations for one sample."""
        weights, activations, size = 0, spec.obs_size, spec.obs_size
        for image in images_of(spec):
            (height, width), channels = image.sides, image.channels
            for filters, kernel, stride in conv_layers(self.conv, image):
                height, width = ((side - kernel) // stride + 1 for side in (height, width))
                weights, channels = weights + kernel**2 * channels * filters, filters
                activations += height * width * filters
            size += height * width * channels - (image.stop - image.start)
        for units in [*self.hidden_sizes, self.outputs(spec)]:
            weights, activations, size = weights + size * units, activations + units, units
        return weights, activations

    def outputs(self, spec: Spec) -> int:
        return spec.num_actions + 2 * spec.action_size


def images_of(spec: Spec) -> tuple[Image, ...]:
    """The pictures in an observation once it is flat, whether it is one or holds some."""
    if len(spec.obs_shape) == 1:
        return spec.images
    shape: Any = (*spec.obs_shape, 1) if spec.frame_stack > 1 else (1, *spec.obs_shape)
    return (Image(0, shape, spec.obs_scale),)


def conv_layers(conv: Sequence[Sequence[int]] | None, image: Image) -> Sequence[Sequence[int]]:
    if conv is not None:
        return conv
    side = min(image.sides)
    return NATURE_CONV if side >= 36 else MINATAR_CONV if side >= 3 else []
