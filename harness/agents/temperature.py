"""SAC's entropy weight, tuned towards a target entropy (Haarnoja et al., 2018b)."""

import math

from torch import Tensor

from harness.nn import Context, Optimizer, Parameter


class Temperature:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.log_value = Parameter(context.config.temperature.log().requires_grad_())
        self.optimizer = Optimizer(context, [self.log_value], lr="temperature_lr")

    @property
    def value(self) -> Tensor:
        """[R, 1]"""
        return self.log_value.tensor.detach().exp()

    def update(self, entropy: Tensor) -> None:
        """Rise while the policy's `entropy` [R, B] is below the target, and fall while it is above."""
        spec = self.context.spec
        unit = math.log(spec.num_actions) if spec.discrete else -spec.action_size
        excess = entropy.detach().mean(1, keepdim=True) - unit * self.context.config.target_entropy_scale
        self.optimizer.descend(self.log_value.tensor * excess)
