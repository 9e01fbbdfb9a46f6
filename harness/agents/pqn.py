"""PQN (Gallici et al., 2025): Q(λ) on fresh rollouts, with layer norm in place of replay and a target network."""

from typing import NamedTuple

from torch import Tensor

from harness.agents.agent import Metrics, RolloutLearner
from harness.agents.exploration import epsilon_greedy
from harness.agents.losses import select, td_loss
from harness.agents.rollout import Rollout
from harness.nn import Context, Network, Optimizer
from harness.spec import Array


class Samples(NamedTuple):
    obs: Tensor
    action: Tensor
    target: Tensor


class PQN(RolloutLearner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.q = Network(context, context.spec.num_actions)
        self.optimizer = Optimizer(context, self.q.parameters)

    def act(self, obs: Tensor) -> Array:
        return epsilon_greedy(self.context, self.q.detached(obs))

    def greedy(self, obs: Tensor) -> Tensor:
        return self.q.detached(obs).argmax(2)

    def prepare(self, rollout: Rollout) -> Samples:
        return Samples(rollout.obs, rollout.action, rollout.lambda_returns(self.q.detached(rollout.next_obs).amax(2)))

    def update(self, batch: Samples) -> Metrics:
        value = select(self.q(batch.obs), batch.action)
        loss = td_loss(value, batch.target, huber=False)
        self.optimizer.descend(loss)
        return {"loss": loss, "value": value}
