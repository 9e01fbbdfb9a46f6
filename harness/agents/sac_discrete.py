"""SAC for discrete actions (Christodoulou, 2019): expectations over actions are sums, not samples."""

import numpy as np
import torch
from torch import Tensor

from harness.agents.agent import Learner, Metrics
from harness.agents.exploration import epsilon_greedy, sample
from harness.agents.losses import select, td_loss
from harness.agents.q_network import QNetwork
from harness.agents.replay import Transition
from harness.agents.temperature import Temperature
from harness.nn import Context, Network, Optimizer
from harness.spec import Array


class DiscreteSAC(Learner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.actor = Network(context, context.spec.num_actions)
        self.optimizer = Optimizer(context, self.actor.parameters)
        self.critics = [QNetwork(context, lr="critic_lr") for _ in range(2)]
        self.temperature = Temperature(context)

    def act(self, obs: Tensor) -> Array:
        drawn = sample(self.context, self.actor.detached(obs))
        return epsilon_greedy(self.context, np.eye(self.context.spec.num_actions, dtype=np.float32)[drawn])

    def greedy(self, obs: Tensor) -> Tensor:
        return self.actor.detached(obs).argmax(2)

    def update(self, batch: Transition) -> Metrics:
        next_q = torch.minimum(*(critic.target(batch.next_obs) for critic in self.critics))
        next_value, _ = self.soft_value(self.actor.detached(batch.next_obs), next_q)
        target = batch.reward + batch.discount * next_value
        error = torch.zeros_like(target)
        for critic in self.critics:
            value = select(critic(batch.obs), batch.action)
            loss = td_loss(value, target, huber=True)
            critic.descend(batch.weigh(loss))
            error += (target - value.detach()).abs() / 2

        q = torch.minimum(*(critic.detached(batch.obs) for critic in self.critics))
        objective, entropy = self.soft_value(self.actor(batch.obs), q)
        self.optimizer.descend(-objective)
        self.temperature.update(entropy)
        return {"loss": loss, "value": value, "error": error, "entropy": entropy, "temperature": self.temperature.value}

    def soft_value(self, logits: Tensor, q: Tensor) -> tuple[Tensor, Tensor]:
        """The policy's expected `q` plus its weighted entropy, and that entropy."""
        log_probs = logits.log_softmax(2)
        probs = log_probs.exp()
        entropy = -(probs * log_probs).sum(2)
        return (probs * q).sum(2) + self.temperature.value * entropy, entropy

    def priority(self, metrics: Metrics) -> Tensor:
        return metrics["error"]
