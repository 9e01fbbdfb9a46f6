"""Running statistics that rescale what an agent sees. The ledger never sees their output."""

import numpy as np

from harness.jit import kernel
from harness.nn import Context
from harness.spec import Array, Image

_LIMIT, _EPS = 10.0, 1e-8
_COUNT, _MEAN, _VARIANCE = range(3)


def _prior(runs: int, size: int) -> Array:
    """Statistics [R, size, 3] that start at mean 0 and variance 1, with next to no weight."""
    return np.tile([1e-4, 0.0, 1.0], (runs, size, 1))


class ObsNormalizer:
    """Standardises each entry of vector observations [R, E, D], and clips the result to ±10. Images are left alone."""

    images: tuple[Image, ...] = ()

    def __init__(self, context: Context) -> None:
        self.statistics, self.images = _prior(context.runs, context.spec.obs_size), context.spec.images

    def __call__(self, obs: Array, *, learn: bool = False) -> Array:
        result = _standardize(self.statistics, np.ascontiguousarray(obs, np.float32), learn)
        for image in self.images:
            result[..., image.start : image.stop] = obs[..., image.start : image.stop]
        return result


class RewardNormalizer:
    """Divides rewards by the deviation of the discounted return so far, and clips the result to ±10."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.statistics = _prior(context.runs, 1)
        self.returns = np.zeros((context.runs, context.num_envs))

    def __call__(self, reward: Array, ended: Array) -> Array:
        """Scale a rollout's rewards [R, T, E], each by the statistics as they stood at its step."""
        return _scale(self.statistics, self.returns, reward, ended, self.context.host.gamma)


@kernel
def _count(statistics: Array, run: int, index: int, value: float) -> None:
    statistics[run, index, _COUNT] += 1
    share, gap = 1 / statistics[run, index, _COUNT], value - statistics[run, index, _MEAN]
    statistics[run, index, _MEAN] += share * gap
    statistics[run, index, _VARIANCE] = (1 - share) * (statistics[run, index, _VARIANCE] + share * gap * gap)


@kernel
def _standardize(statistics: Array, obs: Array, learn: bool) -> Array:
    result = np.empty_like(obs)
    for run in range(len(obs)):
        for index in range(obs.shape[2]):
            for env in range(obs.shape[1] if learn else 0):
                _count(statistics, run, index, np.float64(obs[run, env, index]))
            mean, scale = statistics[run, index, _MEAN], 1 / np.sqrt(statistics[run, index, _VARIANCE] + _EPS)
            for env in range(obs.shape[1]):
                result[run, env, index] = min(max((obs[run, env, index] - mean) * scale, -_LIMIT), _LIMIT)
    return result


@kernel
def _scale(statistics: Array, returns: Array, reward: Array, ended: Array, gamma: Array) -> Array:
    result = np.empty_like(reward)
    for run, time in np.ndindex(reward.shape[:2]):
        for env in range(reward.shape[2]):
            total = returns[run, env] * gamma[run] + reward[run, time, env]
            _count(statistics, run, 0, total)
            returns[run, env] = 0 if ended[run, time, env] else total
        scale = 1 / np.sqrt(statistics[run, 0, _VARIANCE] + _EPS)
        for env in range(reward.shape[2]):
            result[run, time, env] = min(max(reward[run, time, env] * scale, -_LIMIT), _LIMIT)
    return result
