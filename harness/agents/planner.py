"""What agents that use the simulator itself have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from harness.agents.agent import Agent
from harness.nn import Context
from harness.simulation import Simulation
from harness.spec import Array


class Planner(Agent):
    """Has a `simulation` while it acts and observes, and never in between, when it might be pickled."""

    simulation: Simulation

    @contextmanager
    def turn(self, simulation: Simulation) -> Iterator[None]:
        self.simulation = simulation
        try:
            yield
        finally:
            del self.simulation


def action_menu(context: Context) -> Array:
    """The actions to choose among, [R, choices, ...]. If continuous: the centre, and each dimension at either end."""
    spec = context.spec
    if spec.discrete:
        return np.tile(np.arange(spec.num_actions), (context.runs, 1))
    low, high = np.array([spec.action_low, spec.action_high], np.float32)
    reach = np.diag((high - low) / 2)
    menu = (low + high) / 2 + np.concatenate([np.zeros_like(reach[:1]), -reach, reach])
    return np.tile(menu, (context.runs, 1, 1))


def from_menu(menu: Array, choice: Array) -> Array:
    """The actions for `choice` [R, N]."""
    return menu[np.arange(len(menu))[:, None], choice]
