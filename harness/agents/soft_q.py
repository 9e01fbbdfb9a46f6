"""Soft Q-learning (Haarnoja et al., 2017). Actions are discrete, so the soft value and policy are exact."""

from torch import Tensor

from harness.agents.dqn import DQN
from harness.agents.exploration import sample
from harness.agents.losses import soft_value
from harness.spec import Array


class SoftQ(DQN):
    def act(self, obs: Tensor) -> Array:
        return sample(self.context, self.q.detached(obs) / self.config.temperature.unsqueeze(2))

    def next_value(self, next_obs: Tensor) -> Tensor:
        return soft_value(self.q.target(next_obs), self.config.temperature.unsqueeze(2))
