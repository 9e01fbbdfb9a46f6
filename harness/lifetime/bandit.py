"""Adapting hyperparameters within one agent's life, from its online reward."""

import numpy as np

from harness.config.run import RunConfig
from harness.lifetime.samplers import Params
from harness.seeds import generator
from harness.spec import Array

MEMORY = 0.97  # What was best early in learning need not be best later, so each period fades older evidence.
RIDGE = 0.1


class Bandit:
    """Thompson sampling on a linear model (Agrawal and Goyal, 2013) in which each value of each setting has an effect.

    The model explains the *change* in score from one period to the next, as the change in effects plus a steady drift,
    so late periods get no credit for the learning that went before. The first period uses the configured setting,
    and the next ones try every value once.
    """

    def __init__(self, config: RunConfig) -> None:
        self.values = {key: span.grid(config.search.points) for key, span in config.schedule.space.items()}
        self.rng = generator(config.seed, "bandit")
        self.untried = {key: self.rng.permutation(len(values)).tolist() for key, values in self.values.items()}
        self.arms: dict[str, int] = {}
        self.last: Array | None = None  # The previous period's features, then its score.
        size = sum(map(len, self.values.values())) + 2
        self.products = np.zeros((size, size))  # Faded sums over periods, of the drift, the features and the score.

    @property
    def params(self) -> Params:
        return {key: self.values[key][arm] for key, arm in self.arms.items()}

    def report(self, score: float | None) -> None:
        """Take in the score of the period just ended, and choose the next one's values."""
        if score is None:
            return
        chosen = [np.arange(len(values)) == self.arms.get(key, -1) for key, values in self.values.items()]
        now = np.concatenate([*chosen, [score]])
        if self.last is not None:
            change = np.append(1, now - self.last)
            self.products = MEMORY * self.products + np.outer(change, change)
        self.last, effects = now, self._draw_effects()
        for key, values in self.values.items():
            own, effects = effects[: len(values)], effects[len(values) :]
            self.arms[key] = self.untried[key].pop() if self.untried[key] else int(own.argmax())

    def _draw_effects(self) -> Array:
        products = self.products
        covariance = np.linalg.inv(products[:-1, :-1] + RIDGE * np.eye(len(products) - 1))
        mean = covariance @ products[:-1, -1]
        variance = max(products[-1, -1] - mean @ products[:-1, -1], 1e-12) / max(products[0, 0], 1)
        return self.rng.multivariate_normal(mean, variance * covariance, method="cholesky")[1:]
