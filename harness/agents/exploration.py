"""Drawing discrete actions. This happens on the host, where the actions are needed anyway.

A run whose values are not finite is marked in `context.diverged`.
"""

import numpy as np
from torch import Tensor

from harness.agents.agent import to_host
from harness.jit import kernel
from harness.nn import Context
from harness.spec import Array


def epsilon_greedy(context: Context, values: Tensor | Array) -> Array:
    """The best of `values` [R, E, A], or with the scheduled chance a random action."""
    host = context.host
    if (decay_steps := context.config.epsilon_decay_steps) is None:
        clock, horizon = context.steps / context.planned_steps, host.epsilon_decay_share
    else:
        clock, horizon = context.steps / decay_steps, np.ones_like(host.epsilon_decay_share)
    array = np.ascontiguousarray(to_host(values))
    uniform = context.rng.uniform(array.shape[1])
    return _epsilon_greedy(array, uniform, host.epsilon_start, host.epsilon_end, clock, horizon, context.diverged)


def sample(context: Context, logits: Tensor) -> Array:
    """Actions [R, E] drawn from the softmax of `logits` [R, E, A]."""
    array = np.ascontiguousarray(to_host(logits))
    return _sample(array, context.rng.uniform(array.shape[1]), context.diverged)


@kernel
def _epsilon_greedy(
    values: Array, uniform: Array, start: Array, end: Array, clock: float, horizon: Array, diverged: Array
) -> Array:
    runs, envs, choices = values.shape
    actions = np.empty((runs, envs), np.int64)
    for run in range(runs):
        epsilon = end[run] if clock >= horizon[run] else start[run] + (end[run] - start[run]) * clock / horizon[run]
        for env in range(envs):
            best = _best(values, run, env, diverged)
            draw = uniform[run, env]  # Below epsilon, it is uniform again once divided by epsilon.
            actions[run, env] = min(int(draw / epsilon * choices), choices - 1) if draw < epsilon else best
    return actions


@kernel
def _sample(logits: Array, uniform: Array, diverged: Array) -> Array:
    runs, envs, choices = logits.shape
    actions, cumulative = np.empty((runs, envs), np.int64), np.empty(choices)
    for run in range(runs):
        for env in range(envs):
            top, total = logits[run, env, _best(logits, run, env, diverged)], 0.0
            for action in range(choices):
                total += np.exp(logits[run, env, action] - top)
                cumulative[action] = total
            action = 0
            while action < choices - 1 and cumulative[action] <= uniform[run, env] * total:
                action += 1
            actions[run, env] = action
    return actions


@kernel
def _best(values: Array, run: int, env: int, diverged: Array) -> int:
    best = 0
    for action in range(values.shape[2]):
        if values[run, env, action] > values[run, env, best]:
            best = action
        elif np.isnan(values[run, env, action]):
            diverged[run] = True
    if np.isinf(values[run, env, best]):  # Minus infinity elsewhere only masks an action.
        diverged[run] = True
    return best
