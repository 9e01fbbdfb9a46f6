"""Go-Explore's memory of one run: the best known way into each cell, and the steps seen between cells."""

import math
from array import array

import numpy as np

from harness.jit import kernel
from harness.simulation import Lookahead, Moment
from harness.spec import Array

TERMINAL, UNLISTED = -1, -2  # In place of a cell's number: no state follows, or the archive was full.
_SWEEPS, _TOLERANCE = 1000, 1e-3


class Archive:
    def __init__(self, max_cells: int) -> None:
        self.max_cells = max_cells
        self.numbers: dict[bytes, int] = {}
        self.moments: list[Moment | None] = []  # None for a cell that was only ever seen at an episode's end.
        self.standings: list[tuple[float, float]] = []  # Return, and minus the length: larger is better.
        self.counts = array("d")  # Times entered or returned to. Infinite while there is no moment to return to.
        self.edges: dict[tuple[int, int, int], list[float]] = {}  # Count and reward, by cell, choice and next cell.

    def number(self, key: bytes) -> int:
        if (cell := self.numbers.get(key)) is not None:
            return cell
        if len(self.numbers) == self.max_cells:
            return UNLISTED
        self.moments.append(None)
        self.standings.append((-math.inf, 0))
        self.counts.append(math.inf)
        return self.numbers.setdefault(key, len(self.numbers))

    def visit(self, cell: int, entered: bool, simulation: Lookahead, run: int, copy: int) -> None:
        """Keep the environment's present state if it is the best way into `cell` so far."""
        if cell < 0:
            return
        score, length = simulation.standing(run, copy)
        if (score, -length) > self.standings[cell]:
            self.moments[cell], self.standings[cell] = simulation.snapshot(run, copy), (score, -length)
            self.counts[cell] = 0
        self.counts[cell] += entered

    def note_step(self, cell: int, choice: int, reward: float, next_cell: int) -> None:
        if UNLISTED not in (cell, next_cell):
            edge = self.edges.setdefault((cell, choice, next_cell), [0, 0.0])
            edge[0] += 1
            edge[1] += reward

    def choose(self, rng: np.random.Generator) -> int:
        """A cell to return to, with weight 1 / √(1 + count). By rejection, so that a large archive costs no more."""
        while (cell := _first_accepted(np.frombuffer(self.counts), rng.random((64, 2)))) < 0:
            pass
        self.counts[cell] += 1
        return cell

    def best_choices(self, gamma: float) -> dict[bytes, int]:
        """By value iteration on the steps seen, among the choices that were tried in each cell."""
        if not self.edges:
            return {}
        edges, totals = np.array(list(self.edges), np.int64), np.array(list(self.edges.values()), float)
        order = np.lexsort((edges[:, 1], -edges[:, 0]))  # Values flow back from the cells that were found last.
        choices = _iterate_values(edges[order], totals[order], len(self.numbers), gamma).tolist()
        return {key: choices[cell] for key, cell in self.numbers.items() if choices[cell] >= 0}


@kernel
def _first_accepted(counts: Array, uniform: Array) -> int:
    for draw in range(len(uniform)):
        cell = int(uniform[draw, 0] * len(counts))
        if uniform[draw, 1] < 1 / np.sqrt(1 + counts[cell]):
            return cell
    return -1


@kernel
def _iterate_values(edges: Array, totals: Array, cells: int, gamma: float) -> Array:
    """`edges` are grouped by cell and choice. A cell that was never left is taken to be as bad as can be."""
    rewards = totals[:, 1] / totals[:, 0]
    values, choices = np.full(cells + 1, min(rewards.min(), 0) / (1 - gamma)), np.full(cells, -1)
    values[TERMINAL] = 0
    tolerance = _TOLERANCE * np.abs(rewards).max()
    for _ in range(_SWEEPS):
        change, best, count, total = 0.0, -np.inf, 0.0, 0.0
        for index in range(len(edges)):
            cell, choice, next_cell = edges[index, 0], edges[index, 1], edges[index, 2]
            count += totals[index, 0]
            total += totals[index, 1] + totals[index, 0] * gamma * values[next_cell]
            last_of_cell = index + 1 == len(edges) or edges[index + 1, 0] != cell
            if last_of_cell or edges[index + 1, 1] != choice:
                if total / count > best:
                    best, choices[cell] = total / count, choice
                count = total = 0.0
            if last_of_cell:
                change, values[cell], best = max(change, abs(best - values[cell])), best, -np.inf
        if change <= tolerance:
            break
    return choices
