"""Action values with their target network and optimiser: what every value-based learner holds."""

from torch import Tensor

from harness.nn import Context, Network, Optimizer
from harness.nn.noisy import NoisyNetwork


class QNetwork:
    """Maps observations to [R, B, A], or to [R, B, A, `size`] when each action has a vector, such as atoms."""

    def __init__(self, context: Context, size: int | None = None, *, lr: str = "lr") -> None:
        self.dueling: bool = context.config.dueling
        self.size = size
        outputs = (context.spec.num_actions + self.dueling) * (size or 1)
        noisy = context.config.noise_std is not None
        self.network = NoisyNetwork(context, outputs) if noisy else Network(context, outputs, target=True)
        self.optimizer = Optimizer(context, self.network.parameters, lr=lr)

    def __call__(self, obs: Tensor) -> Tensor:
        return self._head(self.network(obs))

    def detached(self, obs: Tensor) -> Tensor:
        return self._head(self.network.detached(obs))

    def target(self, obs: Tensor) -> Tensor:
        return self._head(self.network.target(obs))

    def noiseless(self, obs: Tensor) -> Tensor:
        return self._head(self.network.noiseless(obs)) if isinstance(self.network, NoisyNetwork) else self.detached(obs)

    def descend(self, loss: Tensor) -> None:
        self.optimizer.descend(loss)
        self.network.update_target()

    def _head(self, outputs: Tensor) -> Tensor:
        if self.size:
            outputs = outputs.unflatten(2, (-1, self.size))
        if not self.dueling:
            return outputs
        value, advantage = outputs.split([1, outputs.shape[2] - 1], dim=2)
        return advantage + (value - advantage.mean(2, keepdim=True))
