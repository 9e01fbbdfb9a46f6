"""The few statistics that reports use. Resampling has a fixed seed, so that reports are reproducible."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from harness.spec import Array

RESAMPLES = 2000


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    p_value: float = np.nan  # Two-sided, against a true mean of 0.


def mean(values: Array | Sequence[float]) -> float:
    """The mean, or NaN of nothing."""
    return float(np.mean(values)) if len(values) else np.nan


def band(values: Array) -> tuple[Array, Array, Array]:
    """The mean over the first axis, and the ends of its 95% Student-t interval, which are NaN at n = 1."""
    n, centre = len(values), values.mean(axis=0)
    half = stdtrit(n - 1, 0.975) * values.std(axis=0, ddof=1) / np.sqrt(n) if n > 1 else np.nan
    return centre, centre - half, centre + half


def estimate(values: Array) -> Estimate:
    """The mean of independent values, such as seeds' scores or their paired differences."""
    n = len(values)
    if n < 2:
        return Estimate(mean(values), np.nan, np.nan)
    return _student(values.mean(), values.var(ddof=1) / n, n - 1)


def welch(first: Array, second: Array) -> Estimate:
    """The difference between the means of two samples that share no seeds."""
    if min(len(first), len(second)) < 2:
        return Estimate(mean(first) - mean(second), np.nan, np.nan)
    sizes = np.array([len(first), len(second)])
    variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum() if variances.any() else 1
    return _student(first.mean() - second.mean(), variances.sum(), freedom)


def _student(centre: float, variance: float, freedom: float) -> Estimate:
    error = np.sqrt(variance)
    half = stdtrit(freedom, 0.975) * error
    p_value = 2 * stdtr(freedom, -abs(centre) / error) if error else centre == 0
    return Estimate(float(centre), float(centre - half), float(centre + half), float(p_value))


def holm(p_values: Array, family: int) -> Array:
    """Holm's adjusted p-values, for tests drawn from a family of `family`. NaN stays NaN."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * (family - np.arange(len(p_values))))
    return np.minimum(adjusted, 1)


def ranks(scores: Array) -> Array:
    """1 for the highest along the last axis. Ties share the better rank, and NaN has none."""
    beaten_by = (scores[..., None, :] > scores[..., :, None] + 1e-12 * np.abs(scores[..., :, None])).sum(axis=-1)
    return np.where(np.isnan(scores), np.nan, beaten_by + 1)


def mean_of_means(samples: Sequence[Array]) -> Array:
    """Each environment counts equally. `samples` has one [..., seeds] array for each."""
    return np.mean([sample.mean(axis=-1) for sample in samples], axis=0)


def iqm(samples: Sequence[Array]) -> Array:
    """The mean of the middle half of all runs (Agarwal et al., 2021). Each environment counts equally."""
    values = np.concatenate(samples, axis=-1)
    order = np.argsort(values, axis=-1)
    weights = np.concatenate([np.full(sample.shape[-1], 1 / sample.shape[-1]) for sample in samples]) / len(samples)
    inside = np.diff(np.clip(np.cumsum(weights[order], axis=-1), 0.25, 0.75), prepend=0.25, axis=-1)
    return 2 * (np.take_along_axis(values, order, axis=-1) * inside).sum(axis=-1)


def stratified(statistic: Callable[[Sequence[Array]], Array], samples: Sequence[Array]) -> Estimate:
    """A statistic with its 95% percentile-bootstrap interval, seeds being resampled within each environment."""
    rng = np.random.default_rng(0)
    draws = statistic([rng.choice(sample, (RESAMPLES, len(sample))) for sample in samples])
    return _percentiles(float(statistic(samples)), draws, min(map(len, samples)))


def improvement(first: Sequence[Array], second: Sequence[Array]) -> Estimate:
    """The chance that a run of `first` beats one of `second` on an environment picked at random. Ties count half."""
    rng = np.random.default_rng(0)
    point, draws = 0.0, np.zeros(RESAMPLES)
    for ours, theirs in zip(first, second, strict=True):
        wins = (np.sign(ours[:, None] - theirs) + 1) / 2
        left, right = (_resampled_shares(rng, n) for n in wins.shape)
        point += wins.mean() / len(first)
        draws += (left @ wins * right).sum(axis=1) / len(first)
    return _percentiles(point, draws, min(map(len, [*first, *second])))


def _resampled_shares(rng: np.random.Generator, n: int) -> Array:
    """[RESAMPLES, n]: the share of each resample that each of n seeds makes up."""
    drawn = rng.integers(n, size=(RESAMPLES, n)) + n * np.arange(RESAMPLES)[:, None]
    return np.bincount(drawn.ravel(), minlength=RESAMPLES * n).reshape(RESAMPLES, n) / n


def _percentiles(point: float, draws: Array, fewest_seeds: int) -> Estimate:
    low, high = np.quantile(draws, [0.025, 0.975]) if fewest_seeds > 1 else (np.nan, np.nan)
    return Estimate(float(point), float(low), float(high))
