"""PPO (Schulman et al., 2017). With one unclipped step on each rollout, it is A2C (Mnih et al., 2016)."""

from typing import NamedTuple

import torch
from torch import Tensor

from harness.agents.actors import GaussianActor, SoftmaxActor
from harness.agents.agent import Metrics, RolloutLearner
from harness.agents.losses import clipped_policy_loss, clipped_value_loss
from harness.agents.rollout import Rollout
from harness.nn import Context, Network, Optimizer
from harness.spec import Array


class Samples(NamedTuple):
    obs: Tensor
    action: Tensor
    log_prob: Tensor
    value: Tensor
    target: Tensor
    advantage: Tensor


class PPO(RolloutLearner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.actor = SoftmaxActor(context) if context.spec.discrete else GaussianActor(context)
        self.critic = Network(context, 1)
        self.optimizer = Optimizer(context, self.actor.parameters + self.critic.parameters)

    def act(self, obs: Tensor) -> Tensor | Array:
        return self.actor.draw(obs)

    def greedy(self, obs: Tensor) -> Tensor:
        return self.actor.mode(obs)

    @torch.no_grad()
    def prepare(self, rollout: Rollout) -> Samples:
        log_prob, _ = self.actor.judge(rollout.obs, rollout.action)
        value = self.critic(rollout.obs).squeeze(2)
        target = rollout.lambda_returns(self.critic(rollout.next_obs))
        advantage = standardize(target - value) if self.config.normalize_advantage == "rollout" else target - value
        return Samples(rollout.obs, rollout.action, log_prob, value, target, advantage)

    def update(self, batch: Samples) -> Metrics:
        config = self.config
        advantage = standardize(batch.advantage) if config.normalize_advantage == "minibatch" else batch.advantage
        log_prob, entropy = self.actor.judge(batch.obs, batch.action)
        policy_loss = clipped_policy_loss((log_prob - batch.log_prob).exp(), advantage, config.clip)
        value = self.critic(batch.obs).squeeze(2)
        value_loss = clipped_value_loss(value, batch.value, batch.target, config.value_clip)
        loss = policy_loss + config.value_weight * value_loss - config.entropy_weight * entropy
        self.optimizer.descend(loss)
        return {"loss": loss, "policy_loss": policy_loss, "value_loss": value_loss, "value": value, "entropy": entropy}


def standardize(values: Tensor) -> Tensor:
    """To mean 0 and sample deviation 1 within each run."""
    centred = values - values.mean(1, keepdim=True)
    deviation = torch.linalg.vector_norm(centred, dim=1, keepdim=True) / (values.shape[1] - 1) ** 0.5
    return centred / (deviation + 1e-8)
