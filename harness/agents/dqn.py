"""DQN (Mnih et al., 2015), with the double target (van Hasselt et al., 2016) as an option."""

from torch import Tensor

from harness.agents.agent import Learner, Metrics
from harness.agents.exploration import epsilon_greedy
from harness.agents.losses import select, td_loss
from harness.agents.q_network import QNetwork
from harness.agents.replay import Transition
from harness.nn import Context
from harness.spec import Array


class DQN(Learner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.q = QNetwork(context)

    def act(self, obs: Tensor) -> Array:
        return epsilon_greedy(self.context, self.q.detached(obs))

    def greedy(self, obs: Tensor) -> Tensor:
        return self.q.noiseless(obs).argmax(2)

    def update(self, batch: Transition) -> Metrics:
        target = batch.reward + batch.discount * self.next_value(batch.next_obs)
        value = select(self.q(batch.obs), batch.action)
        loss = td_loss(value, target, huber=self.config.loss == "huber")
        self.q.descend(batch.weigh(loss))
        return {"loss": loss, "value": value, "target": target}

    def next_value(self, next_obs: Tensor) -> Tensor:
        next_q = self.q.target(next_obs)
        return select(next_q, self.q.detached(next_obs).argmax(2)) if self.config.double else next_q.amax(2)

    def priority(self, metrics: Metrics) -> Tensor:
        return (metrics["target"] - metrics["value"].detach()).abs()
