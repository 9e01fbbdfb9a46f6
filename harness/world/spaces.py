"""Translations between Gymnasium's spaces and the plain arrays of a `Spec`."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from harness.errors import ConfigError
from harness.spec import Array

MAX_ACTIONS = 4096


class Translation(NamedTuple):
    convert: Callable[[Any], Any]
    spec: dict[str, Any]  # Its fields of the `Spec`.
    sentence: str


def translate_observations(space: Space) -> Translation:
    """`convert` always gives a new array, since an environment may write to its own again."""
    if isinstance(space, spaces.Box) and len(space.shape) == 3 and space.dtype in (np.uint8, np.bool_):
        return _images(space)
    if not space.is_np_flattenable:
        raise ConfigError(
            f"observations in {space} have no fixed size. Register the environment with a wrapper that gives them one."
        )
    flat: Any = spaces.flatten_space(space)
    low, high = (tuple(bound.astype(float).tolist()) for bound in (flat.low, flat.high))
    spec = {"obs_shape": flat.shape, "obs_low": low, "obs_high": high}
    if isinstance(space, spaces.Box):
        return Translation(lambda obs: np.array(obs, np.float32).ravel(), spec, f"A vector of {len(low)} numbers.")
    return Translation(
        lambda obs: np.array(spaces.flatten(space, obs), np.float32),
        spec,
        f"A {type(space).__name__} space flattened to {len(low)} numbers, with discrete values one-hot.",
    )


def _images(space: spaces.Box) -> Translation:
    axes = (1, 2, 0) if space.shape[0] <= 4 < space.shape[2] else (0, 1, 2)  # Channels go last.
    shape = tuple(space.shape[axis] for axis in axes)
    return Translation(
        lambda obs: np.asarray(obs).transpose(axes).astype(np.uint8, order="C"),
        {"obs_shape": shape, "obs_dtype": "uint8", "obs_scale": 1 / 255 if space.high.max() == 255 else 1.0},
        "An image of {}×{} cells with {} channels.".format(*shape),
    )


def translate_actions(space: Space) -> Translation:
    """`convert` takes a Python int or a float32 vector."""
    if isinstance(space, spaces.Discrete):
        start, count = int(space.start), int(space.n)
        return Translation(lambda action: start + action, {"num_actions": count}, f"One of {count} actions.")
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return _combinations(space)
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating) and space.is_bounded():
        low, high, shape, dtype = space.low.ravel(), space.high.ravel(), space.shape, space.dtype
        return Translation(
            lambda action: np.minimum(np.maximum(action, low), high).astype(dtype, copy=False).reshape(shape),
            {"action_low": tuple(low.tolist()), "action_high": tuple(high.tolist())},
            f"A vector of {low.size} numbers, clipped to the environment's bounds.",
        )
    raise ConfigError(
        f"actions in {space} are not supported. Register the environment with a wrapper that makes them "
        "Discrete, MultiDiscrete, MultiBinary, or a Box of floats with finite bounds."
    )


def _combinations(space: spaces.MultiDiscrete | spaces.MultiBinary) -> Translation:
    sizes = getattr(space, "nvec", np.full(space.shape, 2)).ravel().tolist()
    count, start = math.prod(sizes), getattr(space, "start", 0)
    if count > MAX_ACTIONS:
        raise ConfigError(
            f"{space} has {count} combinations of actions, and the limit is {MAX_ACTIONS}. "
            "Register the environment with a wrapper that offers fewer."
        )

    def convert(action: int) -> Array:
        return (np.reshape(np.unravel_index(action, sizes), space.shape) + start).astype(space.dtype)

    return Translation(convert, {"num_actions": count}, f"One of the {count} combinations in {space}.")
