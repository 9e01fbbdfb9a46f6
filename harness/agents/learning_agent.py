"""What the replay and rollout shells share: a learner, its policy and its metrics."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from harness.agents.agent import Agent, Learner, Metrics, Policy, to_host
from harness.agents.normalizers import ObsNormalizer
from harness.agents.sharing import require_own_weights
from harness.nn import Context
from harness.nn.reach import Reach
from harness.nn.settings import Settings
from harness.nn.trace.compiled import CompiledUpdate
from harness.spec import Array
from harness.store.record import RECORDED

AnyLearner = TypeVar("AnyLearner", bound=Learner)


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
        self._check_weights()

    @property
    def update_path(self) -> str | None:  # type: ignore[override]
        if not self.updates:
            return None
        obstacle = self.update.obstacle if self.context.fast else "it runs on a GPU"
        return f"as written: {obstacle}" if obstacle else RECORDED

    def policy(self) -> Policy:
        return GreedyPolicy(self.learner, self.normalizer)

    def metrics(self) -> dict[str, Array]:
        if self.update.obstacle:  # It may have made a module since.
            self._check_weights()
        return self.update.take_means()

    def live_settings(self) -> set[str]:
        held = {
            leaf.data_ptr()
            for leaf in Reach(self.learner, (), (Context, Settings, Tensor)).leaves
            if torch.is_tensor(leaf)
        }
        return {
            key
            for key, value in vars(self.context.config).items()
            if torch.is_tensor(value) and value.data_ptr() in held
        }

    def learn(self, batch: Any) -> Metrics:
        self.context.updates = self.updates = self.updates + 1
        return self.update(batch)

    def _check_weights(self) -> None:
        if not type(self.learner).__module__.startswith("harness."):
            require_own_weights(self.learner, self.context.runs)
