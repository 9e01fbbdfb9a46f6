"""Your own packed learner: Munchausen DQN (Vieillard et al., 2020), for R runs at once.

From the folder that holds this file:

    harness check --config-dir conf algo=munchausen
    harness run --config-dir conf algo=munchausen 'seed=range(10)'
"""

from torch import Tensor

from harness.agents import Learner, Transition
from harness.agents.exploration import epsilon_greedy
from harness.agents.losses import select, td_loss
from harness.nn import Context, Network, Optimizer


class Munchausen(Learner):
    def __init__(self, context: Context):
        super().__init__(context)
        self.q = Network(context, context.spec.num_actions, target=True)  # R networks, side by side.
        self.optimizer = Optimizer(context, self.q.parameters)

    def act(self, obs: Tensor):
        return epsilon_greedy(self.context, self.q.detached(obs))

    def greedy(self, obs: Tensor):
        return self.q.detached(obs).argmax(2)

    def update(self, batch: Transition):
        config = self.config  # Each float is a tensor [R, 1], since runs may differ in it.
        temperature = config.temperature.unsqueeze(2)
        advantage = temperature * (self.q.target(batch.obs) / temperature).log_softmax(2)  # [R, B, A]
        bonus = config.bonus_scale * select(advantage, batch.action).clamp(min=-1)
        next_value = config.temperature * (self.q.target(batch.next_obs) / temperature).logsumexp(2)
        value = select(self.q(batch.obs), batch.action)
        loss = td_loss(value, batch.reward + bonus + batch.discount * next_value, huber=True)  # [R, B]
        self.optimizer.descend(batch.weigh(loss))  # Averages over the minibatch, never over runs.
        self.q.update_target()
        return {"loss": loss, "value": value}
