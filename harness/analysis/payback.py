"""When tuning has paid for itself. Cumulative scores are piecewise linear, so the step is found exactly."""

import math

import numpy as np

from harness.scores import Curve


def break_even(tuned: list[Curve], untuned: list[Curve], search_steps: int) -> float:
    """The first step after the search from which the tuned mean cumulative score never again trails; else NaN."""
    signed = [(curve, sign / len(curves)) for curves, sign in ((tuned, 1), (untuned, -1)) for curve in curves]
    knots = np.concatenate([curve.knots for curve, _ in signed])
    slopes = (weight * np.diff(curve.total) / np.diff(curve.knots).clip(min=1) for curve, weight in signed)
    bends = [np.diff(each, prepend=0, append=0) for each in slopes]
    order = np.argsort(knots, kind="stable")
    knots, slope = knots[order], np.concatenate(bends)[order].cumsum()
    lead = np.append(0, np.cumsum(slope[:-1] * np.diff(knots)))
    rounding = 1e-9 * max(np.abs(curve.total).max() for curve, _ in signed)
    behind = np.flatnonzero(lead < -rounding)
    if len(behind) == 0:
        return float(search_steps)
    last = behind[-1]
    if last == len(knots) - 1:
        return np.nan
    return float(max(search_steps, math.ceil(knots[last] + (-rounding - lead[last]) / slope[last])))
