"""Stochastic policies for on-policy learners: a softmax over discrete actions, or a Gaussian over continuous ones."""

import math

from torch import Tensor

from harness.agents.exploration import sample
from harness.agents.losses import select
from harness.nn import Context, Network, Parameter
from harness.spec import Array

_OUTPUT_GAIN = 0.01  # An orthogonally initialised policy starts close to uniform.


class SoftmaxActor:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.network = Network(context, context.spec.num_actions, output_gain=_OUTPUT_GAIN)
        self.parameters = self.network.parameters

    def draw(self, obs: Tensor) -> Array:
        return sample(self.context, self.network.detached(obs))

    def mode(self, obs: Tensor) -> Tensor:
        return self.network.detached(obs).argmax(2)

    def judge(self, obs: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """The log probability of `action`, and the entropy."""
        log_probs = self.network(obs).log_softmax(2)
        return select(log_probs, action), -(log_probs.exp() * log_probs).sum(2)


class GaussianActor:
    """Its deviation does not depend on the state. Actions are not squashed: the environment clips them."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.network = Network(context, context.spec.action_size, output_gain=_OUTPUT_GAIN)
        self.log_std = Parameter(context.config.initial_log_std.repeat(1, context.spec.action_size).requires_grad_())
        self.parameters = [self.network.weights, self.log_std]

    def draw(self, obs: Tensor) -> Tensor:
        mean = self.network.detached(obs)
        return mean + self.log_std.tensor.detach().exp().unsqueeze(1) * self.context.normal(*mean.shape[1:])

    def mode(self, obs: Tensor) -> Tensor:
        return self.network.detached(obs)

    def judge(self, obs: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        log_std = self.log_std.tensor
        noise = (action - self.network(obs)) / log_std.exp().unsqueeze(1)
        log_scale = (log_std + 0.5 * math.log(2 * math.pi)).sum(1, keepdim=True)
        return -0.5 * (noise * noise).sum(2) - log_scale, log_scale + 0.5 * action.shape[2]
