"""The global random generators of a process that holds one environment. In any other, these leave them alone."""

import ctypes
import random
import sys
from typing import Any

import numpy as np

from harness.seeds import sequence

private = False  # Set in an environment's own process.


def seed(number: int, role: str) -> None:
    """Python's, NumPy's and C's, and torch's if it is in use."""
    if private:
        python, numpy, c, tensor = sequence(number, "global generators", role).generate_state(4).tolist()
        random.seed(python)
        np.random.seed(numpy)
        ctypes.CDLL(None).srand(c)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(tensor)


def save() -> Any:
    if not private:
        return None
    torch = sys.modules.get("torch")
    return random.getstate(), np.random.get_state(), torch and torch.get_rng_state()


def load(states: Any) -> None:
    if private:
        random.setstate(states[0])
        np.random.set_state(states[1])
        if states[2] is not None:
            sys.modules["torch"].set_rng_state(states[2])
