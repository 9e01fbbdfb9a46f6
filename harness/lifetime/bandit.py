"""Adapting hyperparameters within one agent's life, from its online reward."""

import numpy as np

from harness.config.run import RunConfig
from harness.lifetime.samplers import Params
from harness.seeds import generator

MEMORY = 0.97  # What was best early in learning need not be best later, so each period fades older evidence.
EXPLORATION = 0.3


class Bandit:
    """Discounted UCB (Garivier and Moulines, 2011), once for each hyperparameter over a grid of its values.

    A value earns 1 when its period scores above the one before, 1/2 when level and 0 when below. That needs no scale,
    and does not credit late periods for the learning that went before. The first period uses the configured setting.
    """

    def __init__(self, config: RunConfig) -> None:
        self.values = {key: span.grid(config.search.points) for key, span in config.schedule.space.items()}
        self.pulls = {key: np.zeros(len(values)) for key, values in self.values.items()}
        self.earnings = {key: np.zeros(len(values)) for key, values in self.values.items()}
        self.rng = generator(config.seed, "bandit")
        self.arms: dict[str, int] = {}
        self.last_score: float | None = None

    @property
    def params(self) -> Params:
        return {key: self.values[key][arm] for key, arm in self.arms.items()}

    def report(self, score: float | None) -> None:
        """Credit the current values with this period's score, and choose the next."""
        if score is None:
            return
        for key, pulls in self.pulls.items():
            earnings = self.earnings[key]
            if self.last_score is not None:
                pulls *= MEMORY
                earnings *= MEMORY
                pulls[self.arms[key]] += 1
                earnings[self.arms[key]] += (1 + np.sign(score - self.last_score)) / 2
            counts = pulls + 1e-9
            bound = earnings / counts + EXPLORATION * np.sqrt(np.log(2 + pulls.sum()) / counts)
            self.arms[key] = int(self.rng.choice(np.flatnonzero(bound == bound.max())))
        self.last_score = score
