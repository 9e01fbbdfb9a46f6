"""Proportional prioritised replay (Schaul et al., 2016), as one sum tree for each run."""

import numpy as np

from harness.jit import kernel
from harness.nn import Context
from harness.spec import Array

_FLOOR = 1e-6


class Priorities:
    def __init__(self, context: Context, capacity: int) -> None:
        self.context = context
        self.tree = np.zeros((context.runs, 2 << (capacity - 1).bit_length()))  # Node i sums nodes 2i and 2i + 1.
        self.largest = np.ones((context.runs, 1))

    def add(self, start: int, count: int) -> None:
        """New transitions take the largest priority so far."""
        positions = np.arange(start, start + count)[None].repeat(len(self.tree), 0)
        self.update(positions, self.largest.repeat(count, 1))

    def update(self, positions: Array, priorities: Array) -> None:
        _update(self.tree, self.largest, positions, priorities.astype(np.float64), self.context.host.priority_exponent)

    def draw(self, uniform: Array) -> tuple[Array, Array]:
        """Positions [R, B], and importance weights [R, B] whose largest in each run is 1."""
        return _draw(self.tree, uniform, self.context.host.importance_exponent, self.context.progress)


@kernel
def _update(tree: Array, largest: Array, positions: Array, priorities: Array, exponent: Array) -> None:
    for run in range(len(tree)):
        for i in range(positions.shape[1]):
            priority = max(priorities[run, i], _FLOOR) if np.isfinite(priorities[run, i]) else _FLOOR
            largest[run, 0] = max(largest[run, 0], priority)
            node = tree.shape[1] // 2 + positions[run, i]
            tree[run, node] = priority ** exponent[run]
            while node > 1:
                node //= 2
                tree[run, node] = tree[run, 2 * node] + tree[run, 2 * node + 1]


@kernel
def _draw(tree: Array, uniform: Array, initial_exponent: Array, progress: float) -> tuple[Array, Array]:
    leaves = tree.shape[1] // 2
    positions, weights = np.empty(uniform.shape, np.int64), np.empty(uniform.shape, np.float32)
    for run in range(len(tree)):
        rarest = np.inf
        for i in range(uniform.shape[1]):
            node, mass = 1, uniform[run, i] * tree[run, 1]
            while node < leaves:
                node *= 2
                if mass >= tree[run, node] and tree[run, node + 1] > 0:
                    mass -= tree[run, node]
                    node += 1
            positions[run, i] = node - leaves
            rarest = min(rarest, tree[run, node])
        exponent = initial_exponent[run] + (1 - initial_exponent[run]) * progress
        for i in range(uniform.shape[1]):
            weights[run, i] = (rarest / tree[run, leaves + positions[run, i]]) ** exponent
    return positions, weights
