"""Go-Explore (Ecoffet et al., 2021): archive the cells reached, return to a rarely seen one, and explore from it.

Departs from the paper in how it gets a policy for fresh episodes: by value iteration over the archive's cells.
"""

from dataclasses import dataclass

import numpy as np

from harness.agents.agent import Policy
from harness.agents.archive import TERMINAL, Archive
from harness.agents.planner import Planner, action_menu, from_menu
from harness.agents.unit_box import UnitBox
from harness.nn import Context
from harness.nn.rng import RunRng
from harness.spec import Array, Step


class GoExplore(Planner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        shape = context.runs, context.num_envs
        self.cells, self.menu = Cells(context), action_menu(context)
        self.archives = np.fromiter((Archive(context.config.max_cells) for _ in range(context.runs)), object)
        self.cell = np.zeros(shape, np.int64)  # Where each environment is,
        self.choice = np.zeros(shape, np.int64)  # what it last did,
        self.explored = np.zeros(shape, np.int64)  # and how long ago it returned.

    def act(self, obs: Array) -> Array:
        context = self.context
        if not context.steps:
            self._archive_starts(self.simulation.active)
        uniform = context.rng.uniform(context.num_envs, 2)
        repeats = (uniform[..., 0] < context.host.repeat_chance[:, None]) & (self.explored > 0)
        self.choice = np.where(repeats, self.choice, (uniform[..., 1] * self.menu.shape[1]).astype(np.int64))
        return from_menu(self.menu, self.choice)

    def observe(self, obs: Array, action: Array, step: Step) -> None:
        self.context.steps += self.context.num_envs
        self.explored += 1
        simulation, keys = self.simulation, self.cells(step.next_obs)
        for run, archive in enumerate(self.archives):
            for copy in range(self.context.num_envs if simulation.active[run, 0] else 0):
                cell = self.cell.item(run, copy)
                next_cell = TERMINAL if step.terminated[run, copy] else archive.number(keys[run, copy].tobytes())
                archive.note_step(cell, self.choice.item(run, copy), step.reward.item(run, copy), next_cell)
                if not step.ended[run, copy]:
                    archive.visit(next_cell, next_cell != cell, simulation, run, copy)
                    self.cell[run, copy] = next_cell
        done = step.ended | (self.explored == self.context.config.explore_steps)
        if np.count_nonzero(done):
            self._archive_starts(step.ended & simulation.active)
            for run, copy in np.argwhere(done & simulation.active).tolist():
                self._return(run, copy)

    def policy(self) -> Policy:
        gammas = self.context.host.gamma.tolist()
        tables = (archive.best_choices(gamma) for archive, gamma in zip(self.archives, gammas, strict=True))
        return CellPolicy(self.cells, self.menu, np.fromiter(tables, object), self.context.rng)

    def metrics(self) -> dict[str, Array]:
        return {"cells": np.array([len(archive.numbers) for archive in self.archives])}

    def _archive_starts(self, where: Array) -> None:
        keys = self.cells(self.simulation.obs)
        for run, copy in np.argwhere(where).tolist():
            self.cell[run, copy] = cell = self.archives[run].number(keys[run, copy].tobytes())
            self.archives[run].visit(cell, True, self.simulation, run, copy)

    def _return(self, run: int, copy: int) -> None:
        archive, rng = self.archives[run], self.context.rng.generators[run]
        self.cell[run, copy] = cell = archive.choose(rng)
        self.simulation.restore(run, copy, archive.moments[cell], int(rng.integers(2**63)))
        self.explored[run, copy] = 0


class Cells:
    """Coarsens observations [R, N, ...]: a vector to its place in a grid, an image to a few blocks and shades."""

    def __init__(self, context: Context) -> None:
        config, self.spec = context.config, context.spec
        self.box = UnitBox(context) if len(self.spec.obs_shape) == 1 else None
        self.cells, self.side, self.levels = config.cells, config.image_side, config.image_levels

    def __call__(self, obs: Array) -> Array:
        if self.box:
            return (self.box(obs) * self.cells).astype(np.uint16)
        image = obs[:, :, -1] if self.spec.frame_stack > 1 else obs
        area = 1
        for axis in (2, 3):
            block = -(-image.shape[axis] // self.side)
            image = np.add.reduceat(image, np.arange(0, image.shape[axis], block), axis, np.int64)
            area *= block
        return np.ceil(image * (self.spec.obs_scale * self.levels / area)).astype(np.uint16)


@dataclass
class CellPolicy:
    """In a cell that exploration never left, it acts at random."""

    cells: Cells
    menu: Array
    tables: Array  # For each run, the choice in each cell.
    rng: RunRng

    def __call__(self, obs: Array) -> Array:
        choice, keys = (self.rng.uniform(obs.shape[1]) * self.menu.shape[1]).astype(np.int64), self.cells(obs)
        for run, table in enumerate(self.tables):
            choice[run] = [table.get(key.tobytes(), other) for key, other in zip(keys[run], choice[run], strict=True)]
        return from_menu(self.menu, choice)
