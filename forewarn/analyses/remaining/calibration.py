"""From out-of-fold scores to distributions: what became of the readings that scored alike?

This is Beran's estimator, a Kaplan-Meier curve among neighbours, so censored lives count for as
long as they were seen.
"""

import numpy as np
from scipy.optimize import isotonic_regression

from forewarn.analyses.remaining.distribution import LifeCurves, quantiles_from_survival
from forewarn.analyses.remaining.survival import kaplan_meier, survival_at
from forewarn.core.arrays import Array

_KNOTS = 40
_LEAST_ROWS = 20  # from one knot to the next
# Each curve is mixed with a very wide one that weighs as much as this many lives. A few lives
# cannot show their own 5% tails, and with many it fades away.
_PRIOR_LIVES = 1.0


def calibrate(score: Array, left: Array, failed: Array, life: Array) -> LifeCurves:
    """The table for scores that rise with the life left. Each argument has one entry a reading.

    `left` is the time until the reading's life failed or, if it did not, was last seen.
    """
    order = np.argsort(score, kind="stable")
    # Knots crowd the low scores, where the life left changes fastest and matters most.
    knots = int(np.clip(len(score) // _LEAST_ROWS, 3, _KNOTS))
    even = np.linspace(0, 1, knots + 2)
    least = min(_LEAST_ROWS * (knots + 1), len(score))
    edges = np.round(least * even + (len(score) - least) * even**2).astype(int)
    windows = [order[start:stop] for start, stop in zip(edges, edges[2:], strict=False)]
    windows = [rows for rows in windows if len(rows)]
    longest = max(float(left.max()), 1e-9)
    curves = np.array([_curve(left[rows], failed[rows], life[rows], longest) for rows in windows])
    sizes = [len(rows) for rows in windows]
    rising = np.column_stack([isotonic_regression(level, weights=sizes).x for level in curves.T])
    scores, first = np.unique([score[rows].mean() for rows in windows], return_index=True)
    return LifeCurves(scores, rising[first])


def _curve(left: Array, failed: Array, life: Array, longest: float) -> Array:
    times = np.geomspace(1e-5, 100, 1_200) * longest
    survival = survival_at(kaplan_meier(left, failed), times)
    # Past the last reading's follow-up, failures go on at the rate of its later part.
    later = np.quantile(left, 0.75)
    rows_per_life = np.unique(life, return_counts=True)[1]
    failures = max((failed & (left > later)).sum(), rows_per_life.mean() / 8)
    rate = failures / max(np.maximum(left - later, 0).sum(), times[0])
    survival = survival * np.exp(-rate * np.maximum(times - left.max(), 0))

    median = times[min(int(np.searchsorted(-survival, -0.5)), len(times) - 1)]
    wide = 1 / (1 + times / median) * np.exp(-times / (10 * median))
    lives = rows_per_life.sum() ** 2 / (rows_per_life**2).sum()  # Kish's effective number
    mixed = (lives * survival + _PRIOR_LIVES * wide) / (lives + _PRIOR_LIVES)
    return quantiles_from_survival(times, mixed)
