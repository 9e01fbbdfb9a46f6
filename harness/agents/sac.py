"""Soft actor-critic with a tuned temperature (Haarnoja et al., 2018b)."""

import math

from torch import Tensor

from harness.agents.agent import Learner, Metrics
from harness.agents.critics import Critics
from harness.agents.replay import Transition
from harness.agents.temperature import Temperature
from harness.nn import Context, Network, Optimizer

LOG_STD_RANGE = (-20.0, 2.0)


class SAC(Learner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.actor = Network(context, 2 * context.spec.action_size)
        self.optimizer = Optimizer(context, self.actor.parameters)
        self.critics = Critics(context, 2)
        self.temperature = Temperature(context)

    def act(self, obs: Tensor) -> Tensor:
        return self.draw(self.actor.detached(obs))[0]

    def greedy(self, obs: Tensor) -> Tensor:
        mean, _ = self.actor.detached(obs).chunk(2, dim=2)
        return mean.contiguous().tanh()

    def update(self, batch: Transition) -> Metrics:
        temperature = self.temperature.value
        next_action, next_entropy = self.draw(self.actor.detached(batch.next_obs))
        next_value = self.critics.target(batch.next_obs, next_action) + temperature * next_entropy
        metrics = self.critics.fit(batch, next_value)
        self.critics.update_targets()

        action, entropy = self.draw(self.actor(batch.obs))
        self.optimizer.descend(-(self.critics.frozen(batch.obs, action) + temperature * entropy))
        self.temperature.update(entropy)
        return {**metrics, "entropy": entropy, "temperature": temperature}

    def draw(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """A squashed Gaussian action [R, B, A], and minus its log density [R, B]."""
        mean, log_std = outputs.chunk(2, dim=2)
        log_std = log_std.clamp(*LOG_STD_RANGE)
        noise = self.context.normal(*mean.shape[1:])
        action = (mean + log_std.exp() * noise).tanh()
        surprise = 0.5 * (noise * noise + math.log(2 * math.pi)) + log_std + (1 + 1e-6 - action * action).log()
        return action, surprise.sum(2)
