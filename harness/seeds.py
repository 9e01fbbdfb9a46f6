"""Random streams, derived from the seed and a role: never from job order, the pack or `seed + i`."""

import hashlib

import numpy as np


def sequence(seed: int, *path: int | str) -> np.random.SeedSequence:
    """The stream that `path`, such as ("agent", 2), names within the run seeded `seed`."""
    name = repr([int(seed), *(part if isinstance(part, str) else int(part) for part in path)])
    return np.random.SeedSequence(int.from_bytes(hashlib.sha256(name.encode()).digest()))


def generator(seed: int, *path: int | str) -> np.random.Generator:
    return np.random.default_rng(sequence(seed, *path))
