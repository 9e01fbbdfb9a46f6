"""Mapping observations into the unit box, so that a grid can be laid over them."""

import numpy as np

from harness.jit import kernel
from harness.nn import Context
from harness.spec import Array

_HUGE = 1e9  # Environments often declare the largest float where they mean no bound.


class UnitBox:
    """Maps vectors [R, N, D] to [0, 1]: linearly between two bounds, and through tanh where one is missing."""

    def __init__(self, context: Context) -> None:
        config, spec = context.config, context.spec
        bounds = [config.obs_low or spec.obs_low, config.obs_high or spec.obs_high]
        self.bounds = np.tile(np.array(bounds, float), (context.runs, 1, 1))
        self.scale = context.host.unbounded_scale  # Fixed for life: what was learned is tied to the grid.

    def __call__(self, obs: Array) -> Array:
        return _to_unit(np.ascontiguousarray(obs, np.float32), self.bounds, self.scale)


@kernel
def _to_unit(obs: Array, bounds: Array, scales: Array) -> Array:
    unit = np.zeros(obs.shape)
    for run, env, axis in np.ndindex(obs.shape):
        x, low, high = obs[run, env, axis], bounds[run, 0, axis], bounds[run, 1, axis]
        scale = scales[run]
        if low < -_HUGE:
            share = (1 + np.tanh(x / scale)) / 2 if high > _HUGE else 1 + np.tanh((x - high) / scale)
        else:
            share = np.tanh((x - low) / scale) if high > _HUGE else (x - low) / (high - low)
        if share > 0:  # Not NaN either, as it is when the bounds are equal.
            unit[run, env, axis] = min(share, 1 - 1e-9)
    return unit
