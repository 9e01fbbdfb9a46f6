"""Random numbers for a pack, in which every run draws from a generator of its own."""

import math
from collections.abc import Sequence

import numpy as np

from harness.spec import Array

_BLOCK = 2048  # Numbers drawn ahead for each run, since a call for each run and step would dominate.


class RunRng:
    """Every draw has shape [R, *shape]."""

    def __init__(self, generators: Sequence[np.random.Generator]) -> None:
        self.generators = np.fromiter(generators, object)
        self._ahead = {"random": np.empty((len(generators), 0)), "standard_normal": np.empty((len(generators), 0))}
        self._used = dict.fromkeys(self._ahead, 0)

    def child(self) -> "RunRng":
        """An independent stream, so that one part's draws do not shift another's."""
        return RunRng([generator.spawn(1)[0] for generator in self.generators])

    def uniform(self, *shape: int) -> Array:
        """float64 in [0, 1)."""
        return self._take("random", np.float64, shape)

    def normal(self, *shape: int) -> Array:
        """float32, standard."""
        return self._take("standard_normal", np.float32, shape)

    def permutation(self, size: int) -> Array:
        return np.stack([generator.permutation(size) for generator in self.generators])

    def _take(self, method: str, dtype: type, shape: tuple[int, ...]) -> Array:
        count, start, ahead = math.prod(shape), self._used[method], self._ahead[method]
        if start + count > ahead.shape[1]:
            start, ahead = 0, np.empty((len(ahead), max(count, _BLOCK)), dtype)
            for generator, row in zip(self.generators, ahead, strict=True):
                getattr(generator, method)(out=row, dtype=dtype)
            self._ahead[method] = ahead
        self._used[method] = start + count
        return ahead[:, start : start + count].copy().reshape(len(ahead), *shape)
