"""Uniform minibatches from each run's data set, in the form that replay gives them."""

from collections.abc import Sequence

import numpy as np

from harness.agents.replay import Transition
from harness.jit import kernel
from harness.nn import Context
from harness.offline.dataset import Dataset, column_types
from harness.spec import Array


def draw(datasets: Sequence[Dataset], uniform: Array, context: Context, reward_clip: float | None) -> Transition:
    """The transitions at the fractions `uniform` [R, B] of the way through each run's data set."""
    spec, n_step, clip = context.spec, context.config.n_step, reward_clip or np.inf
    obs = np.empty((2, *uniform.shape, *spec.obs_shape), spec.obs_dtype)
    actions = np.empty(uniform.shape, column_types(spec).actions)
    outcomes = np.empty((2, *uniform.shape), np.float32)
    obs_bytes = obs.reshape(2, *uniform.shape, spec.frame_stack, -1).view(np.uint8)
    action_bytes = actions.reshape(*uniform.shape, -1).view(np.uint8)
    for run, (dataset, gamma) in enumerate(zip(datasets, context.host.gamma, strict=True)):
        _gather(*dataset.flat, uniform, gamma, n_step, clip, run, obs_bytes, action_bytes, outcomes)
    actions = actions.astype(np.int64) if spec.discrete else spec.from_task(actions)
    return Transition(*map(context.tensor, (obs[0], actions, outcomes[0], outcomes[1], obs[1])))


@kernel
def _gather(
    frames: Array,
    actions: Array,
    rewards: Array,
    ends: Array,
    terminated: Array,
    uniform: Array,
    gamma: float,
    n_step: int,
    clip: float,
    run: int,
    obs: Array,
    taken: Array,
    outcomes: Array,
) -> None:
    """Fill one run's `obs` (before and after), actions `taken` and `outcomes` (reward and discount)."""
    stack = obs.shape[3]
    for i in range(uniform.shape[1]):
        start = int(uniform[run, i] * len(rewards))
        episode = np.searchsorted(ends, start, side="right")
        stop = min(start + n_step, ends[episode])
        reward, discount = 0.0, 1.0
        for step in range(start, stop):
            reward += discount * min(max(rewards[step], -clip), clip)
            discount *= gamma
        outcomes[0, run, i] = reward
        outcomes[1, run, i] = 0.0 if stop == ends[episode] and terminated[episode] else discount
        _copy(actions[start], taken[run, i])
        first = ends[episode - 1] if episode else 0  # A stack begins as copies of its episode's first frame.
        for place in range(stack):
            back = stack - 1 - place
            _copy(frames[max(start - back, first) + episode], obs[0, run, i, place])
            _copy(frames[max(stop - back, first) + episode], obs[1, run, i, place])


@kernel
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):  # Several times as fast as assigning to a slice.
        target[i] = source[i]
