"""TD3 (Fujimoto et al., 2018). With one critic, no delay and no target noise, it is DDPG (Lillicrap et al., 2016)."""

from torch import Tensor

from harness.agents.agent import Learner, Metrics
from harness.agents.critics import Critics
from harness.agents.replay import Transition
from harness.nn import Context, Network, Optimizer


class TD3(Learner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.actor = Network(context, context.spec.action_size, target=True)
        self.optimizer = Optimizer(context, self.actor.parameters)
        self.critics = Critics(context, self.config.critics)

    def act(self, obs: Tensor) -> Tensor:
        action = self.actor.detached(obs).tanh()
        noise = self.config.exploration_noise.unsqueeze(2) * self.context.normal(*action.shape[1:])
        return (action + noise).clamp(-1, 1)

    def greedy(self, obs: Tensor) -> Tensor:
        return self.actor.detached(obs).tanh()

    def update(self, batch: Transition) -> Metrics:
        limit = self.config.target_noise_clip.unsqueeze(2)
        noise = self.config.target_noise.unsqueeze(2) * self.context.normal(*batch.action.shape[1:])
        next_action = (self.actor.target(batch.next_obs).tanh() + noise.clamp(-limit, limit)).clamp(-1, 1)
        next_value = self.critics.target(batch.next_obs, next_action)
        metrics = self.critics.fit(batch, next_value)

        if self.context.every(self.config.policy_delay_updates):
            self.optimizer.descend(-self.critics.frozen(batch.obs, self.actor(batch.obs).tanh(), count=1))
            self.actor.update_target()
            self.critics.update_targets()
        return metrics
