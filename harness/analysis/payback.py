"""When tuning has paid for itself. Cumulative scores are piecewise linear, so the step is found exactly."""

import math

import numpy as np

from harness.scores import Curve


def break_even(tuned: list[Curve], untuned: list[Curve], search_steps: int) -> float:
    """The first step after the search from which the tuned mean cumulative score never again trails; else NaN."""
    knots, *sides = Curve.sum(tuned).beside(Curve.sum(untuned))
    ours, theirs = sides[0][0] / len(tuned), sides[1][0] / len(untuned)
    # Subtracted before they are added up, so that a huge reward that both share hides nothing that follows.
    slope = np.where(np.isclose(ours, theirs, rtol=1e-12, atol=0), 0, ours - theirs)
    gains = slope * np.diff(knots)
    lead = np.append(0, np.cumsum(gains + 1e-9 * np.abs(gains)))  # A lead of 0, but for rounding, does not trail.
    behind = np.flatnonzero(lead < 0)
    if len(behind) == 0:
        return float(search_steps)
    last = behind[-1]
    if last == len(knots) - 1:
        return np.nan
    return float(max(search_steps, min(math.ceil(knots[last] - lead[last] / slope[last]), knots[last + 1])))
