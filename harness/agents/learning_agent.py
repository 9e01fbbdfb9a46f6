"""What the replay and rollout shells share: a learner, its policy and its metrics."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from harness.agents.agent import Agent, Learner, Metrics, Policy, to_host
from harness.agents.normalizers import ObsNormalizer
from harness.nn import Context
from harness.nn.trace.compiled import CompiledUpdate
from harness.spec import Array

AnyLearner = TypeVar("AnyLearner", bound=Learner)
_METRIC_PERIOD = 16  # Updates between those that are logged. Reducing every one would cost a tenth of the speed.


@dataclass
class GreedyPolicy:
    learner: Learner
    normalizer: ObsNormalizer | None

    @torch.no_grad()
    def __call__(self, obs: Array) -> Array:
        obs = self.normalizer(obs) if self.normalizer else obs
        return to_host(self.learner.greedy(self.learner.context.tensor(obs)))


class LearningAgent(Agent, Generic[AnyLearner]):
    def __init__(self, context: Context, learner: type[AnyLearner]) -> None:
        super().__init__(context)
        self.learner = learner(context)
        self.update = CompiledUpdate(self.learner, context)
        self.normalizer: ObsNormalizer | None = None
        self._sums: dict[str, Tensor] = {}
        self._logged = 0

    def policy(self) -> Policy:
        return GreedyPolicy(self.learner, self.normalizer)

    def metrics(self) -> dict[str, Array]:
        means = {name: to_host(total) / self._logged for name, total in self._sums.items()}
        self._sums, self._logged = {}, 0
        return means

    def learn(self, batch: Any) -> Metrics:
        self.context.updates = self.updates = self.updates + 1
        metrics = self.update(batch)
        if not self._logged or self.updates % _METRIC_PERIOD == 0:
            self._logged += 1
            for name, values in metrics.items():
                mean = values.detach().reshape(self.context.runs, -1).mean(1, dtype=torch.float32)
                self._sums[name] = self._sums.get(name, 0) + mean
        return metrics
