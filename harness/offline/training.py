"""The offline training loop. It has data sets and an agent, and no environment."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.agents.offline_agent import OfflineAgent
from harness.config.algo import AlgoConfig
from harness.config.offline import KLControlConfig
from harness.config.replay import EntropyConfig, SoftQConfig
from harness.lifetime.life import renamed
from harness.offline import minibatches
from harness.offline.dataset import Dataset

POINTS = 100  # Of a candidate's curves.


@dataclass
class Log:
    """What one candidate's learner reported while it was trained."""

    trial: int | None
    value_bound: float | None
    curves: dict[str, list[float | None]] = field(default_factory=dict)  # Against `updates`. None: not finite.


def value_bound(algo: AlgoConfig, largest_reward: float) -> float | None:
    """The size that no discounted return can exceed. Soft values hold entropy as well, and so have none here."""
    gamma = algo.hyperparameters["gamma"]
    soft = isinstance(algo, KLControlConfig | SoftQConfig | EntropyConfig)
    return None if soft or gamma == 1 else largest_reward / (1 - gamma)


@dataclass
class Training:
    """A packed agent, with a data set and a log for each of its rows."""

    agent: OfflineAgent
    datasets: Sequence[Dataset]
    logs: Sequence[Log]
    reward_clip: float | None

    @property
    def updates_left(self) -> int:
        return self.agent.context.planned_steps - self.agent.context.steps

    def advance(self, deadline: float, most: int) -> int:
        """Make `most` updates, or stop when `time.perf_counter()` passes `deadline`. Gives the number made."""
        agent, context = self.agent, self.agent.context
        for made in range(1, most + 1):
            uniform = agent.minibatch_rng.uniform(context.config.batch_size)
            agent.train(minibatches.draw(self.datasets, uniform, context, self.reward_clip))
            if context.steps * POINTS % context.planned_steps < POINTS:
                self._note()
            if time.perf_counter() > deadline:
                return made
        return most

    def _note(self) -> None:
        metrics = self.agent.metrics()
        for row, log in enumerate(self.logs):
            values = renamed({name: float(column[row]) for name, column in metrics.items()}, ["updates"])
            # Finite weights can give infinite values, and a frozen policy would act on those unnoticed.
            self.agent.context.diverged[row] |= not all(map(math.isfinite, values.values()))
            values, points = {"updates": self.agent.context.steps, **values}, len(log.curves.get("updates", []))
            for name in log.curves | values:  # A learner need not report every metric every time.
                value = values.get(name, math.nan)
                log.curves.setdefault(name, [None] * points).append(value if math.isfinite(value) else None)
