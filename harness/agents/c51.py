"""C51 (Bellemare et al., 2017). With every option on, it is Rainbow (Hessel et al., 2018)."""

import numpy as np
from torch import Tensor

from harness.agents.agent import Learner, Metrics
from harness.agents.exploration import epsilon_greedy
from harness.agents.losses import categorical_loss, select
from harness.agents.q_network import QNetwork
from harness.agents.replay import Transition
from harness.nn import Context
from harness.spec import Array


class C51(Learner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.q = QNetwork(context, self.config.atoms)
        span = (self.config.value_max - self.config.value_min).unsqueeze(2)
        self.atoms = self.config.value_min.unsqueeze(2) + span * context.constant(np.linspace(0, 1, self.config.atoms))

    def act(self, obs: Tensor) -> Array:
        return epsilon_greedy(self.context, self.mean(self.q.detached(obs).softmax(3)))

    def greedy(self, obs: Tensor) -> Tensor:
        return self.mean(self.q.noiseless(obs).softmax(3)).argmax(2)

    def update(self, batch: Transition) -> Metrics:
        next_probs = self.q.target(batch.next_obs).softmax(3)
        chooser = self.q.detached(batch.next_obs).softmax(3) if self.config.double else next_probs
        next_value, next_action = self.mean(chooser).max(2)
        logits = select(self.q(batch.obs), batch.action)
        loss = categorical_loss(logits, self.atoms, batch.reward, batch.discount, select(next_probs, next_action))
        self.q.descend(batch.weigh(loss))
        return {"loss": loss, "value": next_value}

    def mean(self, probs: Tensor) -> Tensor:
        """Action values [R, B, A] from distributions [R, B, A, K]."""
        return (probs * self.atoms.unsqueeze(2)).sum(3)
