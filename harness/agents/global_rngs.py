"""A private set of the global random generators, for agents written to draw from those."""

import pickle
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


class GlobalRngs:
    """The states of Python's, NumPy's and torch's, the last also on `device`. A copy of it has its own."""

    def __init__(self, rng: np.random.Generator, device: torch.device) -> None:
        python_seed, numpy_seed, torch_seed = rng.integers(2**32, size=3).tolist()
        self._installed = False
        self._gpus = [] if device.type == "cpu" else [device]
        self._states = (
            random.Random(python_seed).getstate(),
            np.random.RandomState(numpy_seed).get_state(),
            *(torch.Generator(each).manual_seed(torch_seed).get_state() for each in [torch.device("cpu"), *self._gpus]),
        )

    @contextmanager
    def installed(self) -> Iterator[None]:
        if self._installed:
            yield
            return
        outside, self._installed = self._swap(self._states), True
        try:
            yield
        finally:
            self._states, self._installed = self._swap(outside), False

    def _swap(self, states: tuple[Any, ...]) -> tuple[Any, ...]:
        before = (*_global_states(), *map(torch.cuda.get_rng_state, self._gpus))
        random.setstate(states[0])
        np.random.set_state(states[1])
        torch.set_rng_state(states[2])
        for gpu, state in zip(self._gpus, states[3:], strict=True):
            torch.cuda.set_rng_state(state, gpu)
        return before


def _global_states() -> tuple[Any, ...]:
    return random.getstate(), np.random.get_state(), torch.get_rng_state()


def global_fingerprints() -> dict[str, bytes]:
    """Values that change when a global generator is used."""
    python, numpy, tensor = _global_states()
    return {"Python": pickle.dumps(python), "NumPy": pickle.dumps(numpy), "torch": tensor.numpy().tobytes()}
