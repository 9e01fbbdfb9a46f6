"""A stretch of recent experience, and the multi-step returns over it."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from harness.agents.agent import to_host
from harness.jit import kernel
from harness.nn import Context
from harness.spec import Array


@dataclass
class Rollout:
    """T steps of E environments. Tensors are [R, T·E, ...], in order of time; arrays are [R, T, E]."""

    context: Context
    obs: Tensor
    action: Tensor
    next_obs: Tensor
    reward: Array
    terminated: Array
    ended: Array  # By termination, a time limit or a hand-over.

    def lambda_returns(self, next_value: Tensor) -> Tensor:
        """G = r + γ·((1 - λ)·V(next) + λ·G(next)), as [R, T·E]. Less V(obs), it is the GAE advantage.

        Where an episode or the rollout ends, G(next) is V(next); after termination both are 0.
        """
        values = np.ascontiguousarray(to_host(next_value)).reshape(self.reward.shape)
        host = self.context.host
        returns = _lambda_returns(self.reward, self.terminated, self.ended, values, host.gamma, host.trace_decay)
        return self.context.tensor(returns).flatten(1)


@kernel
def _lambda_returns(
    reward: Array, terminated: Array, ended: Array, next_value: Array, gamma: Array, trace_decay: Array
) -> Array:
    runs, steps, envs = reward.shape
    returns = np.empty_like(reward)
    for run in range(runs):
        for time in range(steps - 1, -1, -1):
            for env in range(envs):
                ahead = 0.0 if terminated[run, time, env] else next_value[run, time, env]
                if time < steps - 1 and not ended[run, time, env]:
                    ahead += trace_decay[run] * (returns[run, time + 1, env] - ahead)
                returns[run, time, env] = reward[run, time, env] + gamma[run] * ahead
    return returns
