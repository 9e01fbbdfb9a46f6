"""Action values for continuous actions: what SAC and TD3 share."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor

from harness.agents.agent import Metrics
from harness.agents.losses import td_loss
from harness.agents.replay import Transition
from harness.nn import Context, Network, Optimizer


class Critics:
    """`count` networks Q(obs, action) with their targets. Actions are in [-1, 1]."""

    def __init__(self, context: Context, count: int) -> None:
        self.networks = [Network(context, 1, extra_inputs=context.spec.action_size, target=True) for _ in range(count)]
        self.optimizer = Optimizer(context, [network.weights for network in self.networks], lr="critic_lr")

    def target(self, obs: Tensor, action: Tensor) -> Tensor:
        """The lowest of the targets' values."""
        return _lowest([network.target for network in self.networks], obs, action)

    def frozen(self, obs: Tensor, action: Tensor, count: int | None = None) -> Tensor:
        """The lowest value among the first `count` critics, with a gradient for `action` alone."""
        return _lowest([network.frozen for network in self.networks[:count]], obs, action)

    def fit(self, batch: Transition, next_value: Tensor) -> Metrics:
        target = batch.reward + batch.discount * next_value
        inputs = _joined(batch.obs, batch.action)
        values = [network(inputs).squeeze(2) for network in self.networks]
        loss = functools.reduce(torch.add, (td_loss(value, target, huber=False) for value in values))
        self.optimizer.descend(batch.weigh(loss))
        return {"loss": loss, "value": values[0]}

    def update_targets(self) -> None:
        for network in self.networks:
            network.update_target()


def _lowest(networks: list[Callable[[Tensor], Tensor]], obs: Tensor, action: Tensor) -> Tensor:
    inputs = _joined(obs, action)
    return functools.reduce(torch.minimum, (network(inputs) for network in networks)).squeeze(2)


def _joined(obs: Tensor, action: Tensor) -> Tensor:
    return torch.cat([obs.flatten(2).float(), action], dim=2)
