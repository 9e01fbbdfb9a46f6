"""Where a network's layers lie in its one flat vector of weights, and how they start."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from harness.spec import Array

LINEAR, RELU, TANH, SILU = range(4)
ACTIVATIONS = {"relu": RELU, "tanh": TANH, "silu": SILU}
NORM_EPS = 1e-5
ROWS, DEPTHS, OUTPUT_ROWS, IDENTITY = range(4)


class Layer(NamedTuple):
    """A dense layer, or a convolution seen as a dense layer over each patch of an image."""

    fan_in: int
    width: int
    activation: int
    norm: int  # 1 for a layer norm over `width`, ahead of the activation.
    offset: int  # Of its weights: a [fan_in, width] matrix, the bias, then the norm's gain and shift.
    saved_offset: int  # Of what the fast path keeps of each sample for the backward pass.
    sparse: int  # 1 for a dense layer whose input may be mostly zeros: an observation, or what a ReLU gave.
    positions: int = 1  # Patches in a sample.
    kernel: int = 0  # 0 for a dense layer.
    stride: int = 0
    in_height: int = 0
    in_width: int = 0
    planar: int = 0  # 1 if its input is stored channels first.

    @property
    def size(self) -> int:
        return (self.fan_in + 1 + 2 * self.norm) * self.width

    @property
    def saved_size(self) -> int:
        """Outputs, slopes (SiLU only), then normalised values and inverse deviations (norm only)."""
        if self.activation == LINEAR:
            return 0
        return self.positions * (self.width * (1 + (self.activation == SILU) + self.norm) + self.norm)

    def offsets(self, samples: int) -> tuple[Array, ...]:
        """Input k of row i lies at ROWS[i] + DEPTHS[k], and output j of it at OUTPUT_ROWS[i] + IDENTITY[j]."""
        outputs = np.arange(samples * self.positions) * self.width, np.arange(self.width)
        if not self.kernel:
            return np.arange(samples) * self.fan_in, np.arange(self.fan_in), *outputs
        channels, sides = self.fan_in // self.kernel**2, (self.in_height, self.in_width)
        image: Array = np.arange(channels * math.prod(sides))
        image = np.moveaxis(image.reshape(channels, *sides), 0, 2) if self.planar else image.reshape(*sides, channels)
        corners = image[: sides[0] - self.kernel + 1 : self.stride, : sides[1] - self.kernel + 1 : self.stride, 0]
        rows = np.arange(samples)[:, None] * image.size + corners.ravel()
        return rows.ravel(), image[: self.kernel, : self.kernel].ravel(), *outputs

    def patches(self, images: Tensor) -> Tensor:
        """Flat `images` [R, B, D] as rows [R, B·positions, fan_in], ordered by line, column and channel."""
        sides = self.in_height, self.in_width
        images = images.unflatten(2, (-1, *sides)) if self.planar else images.unflatten(2, (*sides, -1)).movedim(4, 2)
        windows = images.unfold(3, self.kernel, self.stride).unfold(4, self.kernel, self.stride)
        return windows.movedim(2, -1).reshape(len(images), -1, self.fan_in)

    def split(self, weights: Any) -> tuple[Any, Any]:
        """Views of `weights` [R, P]: the matrix [R, fan_in, width], and the vectors after it [R, 1 or 3, width]."""
        rows = weights[:, self.offset : self.offset + self.size].reshape(len(weights), -1, self.width)
        return rows[:, : self.fan_in], rows[:, self.fan_in :]


class Layout:
    def __init__(
        self,
        input_shape: tuple[int, ...],
        conv: Sequence[Sequence[int]],
        hidden_sizes: Sequence[int],
        outputs: int,
        activation: str,
        layer_norm: bool,
        planar: bool = False,
    ) -> None:
        self.inputs, self.outputs = math.prod(input_shape), outputs
        self.layers: list[Layer] = []
        hidden = ACTIVATIONS[activation], int(layer_norm)
        for filters, kernel, stride in conv:
            height, width, channels = input_shape
            input_shape = ((height - kernel) // stride + 1, (width - kernel) // stride + 1, filters)
            geometry = input_shape[0] * input_shape[1], kernel, stride, height, width, int(planar and not self.layers)
            self.layers.append(Layer(kernel * kernel * channels, filters, *hidden, *self.ends, 0, *geometry))
        fan_in = math.prod(input_shape)
        for size, finish in [*((size, hidden) for size in hidden_sizes), (outputs, (LINEAR, 0))]:
            self.layers.append(Layer(fan_in, size, *finish, *self.ends, int(hidden[0] == RELU or not self.layers)))
            fan_in = size
        self.size, self.saved_size = self.ends
        self.widest = max(
            layer.positions * max(layer.width, layer.fan_in * (layer.offset > 0)) for layer in self.layers
        )
        self._tables: dict[int, tuple[Array, Array]] = {}

    def check(self, weights: Sequence[int], inputs: Sequence[int]) -> None:
        """Of their shapes, since kernels check no bounds."""
        if inputs[2:] != (self.inputs,) or weights != (inputs[0], self.size):
            raise ValueError(f"This network takes inputs [{weights[0]}, B, {self.inputs}], not {list(inputs)}.")

    def tables(self, samples: int) -> tuple[Array, Array]:
        """For kernels: the layers as rows of integers, and their `offsets` [layer, 4, ...] for `samples` samples."""
        if samples not in self._tables:
            lists = [layer.offsets(samples) for layer in self.layers]
            offsets = np.zeros((len(lists), 4, max(len(each) for four in lists for each in four)), np.int64)
            for index, which in np.ndindex(offsets.shape[:2]):
                offsets[index, which, : len(lists[index][which])] = lists[index][which]
            self._tables[samples] = np.array(self.layers, np.int64), offsets
        return self._tables[samples]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_tables": {}}  # They have no run axis.

    @property
    def ends(self) -> tuple[int, int]:
        return sum(layer.size for layer in self.layers), sum(layer.saved_size for layer in self.layers)

    def initial_weights(self, generator: np.random.Generator, scheme: str, output_gain: float) -> Array:
        """One run's weights [P]. `output_gain` is for the orthogonal scheme."""
        weights = np.zeros((1, self.size), np.float32)
        for layer in self.layers:
            (matrix,), (vectors,) = layer.split(weights)
            if scheme == "orthogonal":
                gain = output_gain if layer.activation == LINEAR else math.sqrt(2)
                matrix[:] = gain * _orthogonal(generator, *matrix.shape)
            elif scheme == "torch":
                matrix[:] = generator.uniform(-1, 1, matrix.shape) / math.sqrt(layer.fan_in)
                vectors[0] = generator.uniform(-1, 1, layer.width) / math.sqrt(layer.fan_in)
            else:
                gain = 2 if scheme == "he" and layer.activation != LINEAR else 1
                matrix[:] = generator.uniform(-1, 1, matrix.shape) * math.sqrt(3 * gain / layer.fan_in)
            if layer.norm:
                vectors[1] = 1
        return weights[0]


def _orthogonal(generator: np.random.Generator, rows: int, columns: int) -> Array:
    q, r = np.linalg.qr(generator.standard_normal((max(rows, columns), min(rows, columns))))
    q *= np.sign(np.diag(r))
    return q if rows >= columns else q.T
