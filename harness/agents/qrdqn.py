"""QR-DQN (Dabney et al., 2018)."""

from torch import Tensor

from harness.agents.agent import Learner, Metrics
from harness.agents.exploration import epsilon_greedy
from harness.agents.losses import quantile_loss, select
from harness.agents.q_network import QNetwork
from harness.agents.replay import Transition
from harness.nn import Context
from harness.spec import Array


class QRDQN(Learner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.q = QNetwork(context, self.config.quantiles)

    def act(self, obs: Tensor) -> Array:
        return epsilon_greedy(self.context, self.q.detached(obs).mean(3))

    def greedy(self, obs: Tensor) -> Tensor:
        return self.q.noiseless(obs).mean(3).argmax(2)

    def update(self, batch: Transition) -> Metrics:
        next_quantiles = self.q.target(batch.next_obs)
        chooser = self.q.detached(batch.next_obs) if self.config.double else next_quantiles
        chosen = select(next_quantiles, chooser.mean(3).argmax(2))
        targets = batch.reward.unsqueeze(2) + batch.discount.unsqueeze(2) * chosen
        quantiles = select(self.q(batch.obs), batch.action)
        loss = quantile_loss(quantiles, targets)
        self.q.descend(batch.weigh(loss))
        return {"loss": loss, "value": quantiles, "target": targets}

    def priority(self, metrics: Metrics) -> Tensor:
        return (metrics["target"].unsqueeze(3) - metrics["value"].detach().unsqueeze(2)).abs().flatten(2).mean(2)
