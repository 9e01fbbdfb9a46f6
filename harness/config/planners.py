"""Settings of the algorithms that use the simulator itself, and so run in solve mode only."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from harness.config.algo import AlgoConfig
from harness.config.network import Decay
from harness.config.schema import Count, NonNegative, Unit
from harness.config.tabular import GridConfig, Resolution
from harness.spec import Spec

_STATE_BYTES = 8000  # A cell's share of the model and its snapshot, less the observation. Atari's is about this large.


class PlannerConfig(AlgoConfig):
    """Its agent is lent a `harness.simulation.Simulation`."""

    needs_simulator = "snapshot and restore"
    learns: ClassVar[bool] = True  # If not, one validation at the end tells as much as ten.


class GoExploreConfig(PlannerConfig, GridConfig):
    cells: Resolution  # Along each dimension of a vector.
    image_side: Resolution
    image_levels: Resolution
    max_cells: Annotated[Count, Field(le=100_000_000)]
    explore_steps: Count
    repeat_chance: Unit
    gamma: Decay

    def memory_bytes(self, spec: Spec, steps: int, num_envs: int) -> int:
        grid = self.cells ** min(spec.obs_size, 32) if len(spec.obs_shape) == 1 else steps
        cell = _STATE_BYTES + 3 * spec.obs_size * np.dtype(spec.obs_dtype).itemsize
        return min(self.max_cells, steps, grid) * cell


class MCTSConfig(PlannerConfig):
    learns = False

    simulations: Annotated[Count, Field(le=100_000)]  # For each action taken.
    depth: Annotated[Count, Field(le=10_000)]  # Steps of each simulation, in the tree and beyond it.
    exploration: NonNegative
    gamma: Unit
