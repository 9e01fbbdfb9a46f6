"""Discrete BCQ (Fujimoto et al., 2019): Double DQN over the actions that the behaviour policy might have taken.

Departs from the paper: on images, too, the values and the clone are separate networks.
"""

from torch import Tensor

from harness.agents.agent import Metrics, to_host
from harness.agents.bc import Clone
from harness.agents.dqn import DQN
from harness.agents.losses import select
from harness.agents.offline_losses import constrained_action
from harness.agents.replay import Transition
from harness.nn import Context
from harness.spec import Array


class BCQ(DQN):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.clone = Clone(context)

    def act(self, obs: Tensor) -> Array:
        return to_host(self.greedy(obs))

    def greedy(self, obs: Tensor) -> Tensor:
        return self.best_allowed(self.q.noiseless(obs), obs)

    def update(self, batch: Transition) -> Metrics:
        return super().update(batch) | {"cloning_loss": self.clone.update(batch)[0]}

    def next_value(self, next_obs: Tensor) -> Tensor:
        return select(self.q.target(next_obs), self.best_allowed(self.q.detached(next_obs), next_obs))

    def best_allowed(self, q: Tensor, obs: Tensor) -> Tensor:
        return constrained_action(q, self.clone.logits(obs), self.config.threshold.unsqueeze(2))
