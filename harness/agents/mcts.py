"""UCT (Kocsis and Szepesvári, 2006), with the simulator as its model.

The tree is open-loop: a node stands for a sequence of actions, and each simulation draws a new random future. So the
search never sees the future that the real environment holds, and a whole simulation is one call of the simulator.
"""

import numpy as np

from harness.agents.agent import Policy
from harness.agents.planner import Planner, action_menu, from_menu
from harness.errors import ModeError
from harness.jit import kernel
from harness.nn import Context
from harness.spec import Array, Step

VISITS, TOTAL, LOWEST, HIGHEST = range(4)  # A node's total counts the action into it. Its extremes do not.


class MCTS(Planner):
    """It learns nothing, so it is its own policy."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.menu = action_menu(context)

    def act(self, obs: Array) -> Array:
        if not hasattr(self, "simulation"):
            raise ModeError("algo=mcts plans with the simulator, so its policy cannot act from observations alone.")
        choice = np.zeros(obs.shape[:2], np.int64)
        for run, copy in np.argwhere(self.simulation.active).tolist():
            choice[run, copy] = self._search(run, copy)
        return from_menu(self.menu, choice)

    __call__ = act

    def observe(self, obs: Array, action: Array, step: Step) -> None:
        self.context.steps += self.context.num_envs

    def policy(self) -> Policy:
        return self

    def _search(self, run: int, copy: int) -> int:
        config, host, rng = self.context.config, self.context.host, self.context.rng.generators[run]
        menu, moment, imagine = self.menu[run], self.simulation.snapshot(run, copy), self.simulation.imagine
        exploration, gamma = float(host.exploration[run]), float(host.gamma[run])
        children = np.zeros((config.simulations + 1, len(menu)), np.int32)  # Node 0 is the root, and no one's child.
        stats = np.tile([0, 0, np.inf, -np.inf], (len(children), 1))
        for node, seed in enumerate(rng.integers(2**63, size=config.simulations).tolist(), start=1):
            plan = _descend(children, stats, node, rng.random(config.depth), exploration)
            _back_up(children, stats, plan, imagine(run, moment, menu[plan], seed), gamma)
        tried = rng.permutation(np.flatnonzero(children[0]))  # So that ties favour no action.
        outcomes = stats[children[0, tried]]
        return int(tried[np.argmax(outcomes[:, TOTAL] / outcomes[:, VISITS])])


@kernel
def _descend(children: Array, stats: Array, new_node: int, uniform: Array, exploration: float) -> Array:
    """The next sequence of choices to try: by UCB down the tree, to which it adds `new_node`, and then at random."""
    choices = children.shape[1]
    plan, node = (uniform * choices).astype(np.int64), 0
    for depth in range(len(plan)):
        first, best, spread = plan[depth], -np.inf, stats[node, HIGHEST] - stats[node, LOWEST]
        for turn in range(choices):
            choice = (first + turn) % choices
            child = children[node, choice]
            if not child:
                plan[depth], children[node, choice] = choice, new_node
                return plan
            value = stats[child, TOTAL] / stats[child, VISITS] / spread if spread > 0 else 0.0
            bound = value + exploration * np.sqrt(np.log(stats[node, VISITS]) / stats[child, VISITS])
            if bound > best:
                plan[depth], best = choice, bound
        node = children[node, plan[depth]]
    return plan


@kernel
def _back_up(children: Array, stats: Array, plan: Array, rewards: Array, gamma: float) -> None:
    returns = np.zeros(len(plan) + 1)
    for depth in range(len(rewards) - 1, -1, -1):
        returns[depth] = rewards[depth] + gamma * returns[depth + 1]
    node = 0
    stats[node, VISITS] += 1
    for depth in range(len(plan)):
        child = children[node, plan[depth]]
        if not child:
            return
        stats[node, LOWEST] = min(stats[node, LOWEST], returns[depth])
        stats[node, HIGHEST] = max(stats[node, HIGHEST], returns[depth])
        stats[child, VISITS] += 1
        stats[child, TOTAL] += returns[depth]
        node = child
