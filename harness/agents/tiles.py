"""Action values that are linear in tile-coded features (Sutton and Barto, 2018, section 9.5.4)."""

import numpy as np

from harness.agents.unit_box import UnitBox
from harness.config.tabular import table_slots
from harness.jit import kernel
from harness.nn import Context
from harness.spec import Array

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio.


class TiledQ:
    """`weights` is [R, tilings, slots, A]. Tiling t is displaced by t·(1, 3, 5, ...) / tilings of a tile."""

    def __init__(self, context: Context) -> None:
        config, spec = context.config, context.spec
        slots = table_slots(config.tiles, config.table_size, spec)
        self.box, self.tiles = UnitBox(context), config.tiles
        self.hashed = slots < (config.tiles + 1) ** spec.obs_size
        self.weights = np.empty((context.runs, config.tilings, slots, spec.num_actions), np.float32)
        self.weights.T[...] = context.host.initial_value / config.tilings

    def __call__(self, obs: Array) -> tuple[Array, Array]:
        """The values [R, N, A] of `obs` [R, N, D], and its slot in each tiling [R, N, tilings]."""
        return _look_up(self.box(obs), self.weights, self.tiles, self.hashed)

    def greedy(self, obs: Array) -> Array:
        return self(obs)[0].argmax(2)


@kernel
def _look_up(unit: Array, weights: Array, tiles: int, hashed: bool) -> tuple[Array, Array]:
    (runs, envs, size), (_, tilings, slots, actions) = unit.shape, weights.shape
    values, active = np.zeros((runs, envs, actions), np.float32), np.empty((runs, envs, tilings), np.int32)
    base = _MIXER if hashed else np.uint64(tiles + 1)
    for run, env, tiling in np.ndindex(active.shape):
        key = np.uint64(0)
        for axis in range(size):
            offset = tiling * (2 * axis + 1) % tilings / tilings
            key = key * base + np.uint64(unit[run, env, axis] * tiles + offset)
        if hashed:
            key = ((key ^ key >> np.uint64(32)) * _MIXER >> np.uint64(32)) % np.uint64(slots)
        active[run, env, tiling] = key
        for action in range(actions):
            values[run, env, action] += weights[run, tiling, key, action]
    return values, active
