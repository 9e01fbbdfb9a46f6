"""Random ensemble mixture (Agarwal et al., 2020): every convex combination of K heads must satisfy Bellman."""

from torch import Tensor

from harness.agents.agent import Learner, Metrics
from harness.agents.losses import select
from harness.agents.offline_losses import rem_loss
from harness.agents.q_network import QNetwork
from harness.agents.replay import Transition
from harness.nn import Context


class REM(Learner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.q = QNetwork(context, self.config.heads)

    def act(self, obs: Tensor) -> Tensor:
        return self.greedy(obs)

    def greedy(self, obs: Tensor) -> Tensor:
        return self.q.noiseless(obs).mean(3).argmax(2)

    def update(self, batch: Transition) -> Metrics:
        draws = self.context.uniform(1, self.config.heads)  # One mixture for the whole minibatch.
        mixture = draws / draws.sum(2, keepdim=True)
        values = select(self.q(batch.obs), batch.action)
        loss = rem_loss(values, batch.reward, batch.discount, self.q.target(batch.next_obs), mixture)
        self.q.descend(loss)
        return {"loss": loss, "value": values}
