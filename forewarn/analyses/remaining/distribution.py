"""The distribution of the life left, as a table of quantiles that a score looks up.

The typical life, the interval and the chance of failing within any time are all read from one
curve, so they cannot contradict each other.
"""

from dataclasses import dataclass

import numpy as np

from forewarn.core.arrays import Array

LOW, HIGH = 0.05, 0.95
_MOST_MEDIANS = 1.5  # the mean of purely random failures is 1.44 medians
_TAIL = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.035, LOW, 0.075])
# The chances of failure at which a curve is stored. They crowd the ends, where plans are made.
LEVELS = np.concatenate([[0], _TAIL, np.linspace(0.1, 0.9, 17), 1 - _TAIL[::-1], [1]]).round(3)


def quantiles_from_survival(times: Array, survival: Array) -> Array:
    """The times at which a falling survival curve passes each of LEVELS."""
    quantiles = np.interp(LEVELS, 1 - survival, times)
    quantiles[0] = 0
    quantiles[-1] = 2 * quantiles[-2] - quantiles[-3]
    return quantiles


def expected_life(quantiles: Array, cap: float | Array = np.inf) -> Array:
    """The mean of each curve, (rows, levels), with any life beyond `cap` counted as `cap`."""
    return np.trapezoid(np.minimum(quantiles, np.reshape(cap, (-1, 1))), LEVELS, axis=1)


def chance_within(quantiles: Array, time: float | Array) -> Array:
    """Each curve's chance of failing within a time, or within its own time. NaN stays NaN."""
    rows, time = np.arange(len(quantiles)), np.broadcast_to(time, len(quantiles))
    above = (quantiles <= time[:, None]).sum(axis=1).clip(1, len(LEVELS) - 1)
    start, end = quantiles[rows, above - 1], quantiles[rows, above]
    share = ((time - start) / np.maximum(end - start, 1e-12)).clip(0, 1)
    return LEVELS[above - 1] + share * np.diff(LEVELS)[above - 1]


def after_surviving(quantiles: Array, elapsed: Array) -> Array:
    """The curves of machines that have run on for `elapsed` since, without failing."""
    spent = chance_within(quantiles, elapsed)
    later = [
        np.interp(chance + (1 - chance) * LEVELS, LEVELS, curve)
        for chance, curve in zip(spent, quantiles, strict=True)
    ]
    return np.maximum(np.reshape(later, quantiles.shape) - elapsed[:, None], 0)


def at_least_as_likely(quantiles: Array, within: float, chance: Array) -> Array:
    """The curves, with each one's chance of failing within a time raised to `chance` if it is less.

    What is added falls evenly over that time.
    """
    own = chance_within(quantiles, within)
    raised = quantiles.copy()
    for row in np.flatnonzero(chance > own):
        added = (chance[row] - own[row]) / (1 - own[row])
        times = np.union1d(quantiles[row], [within])
        failed = np.interp(times, quantiles[row], LEVELS)
        mixed = added * np.minimum(times / within, 1) + (1 - added) * failed
        raised[row] = np.interp(LEVELS, mixed, times)
    return raised


def summary(quantiles: Array, cap: float = np.inf) -> tuple[Array, Array, Array]:
    """The typical life left and the ends of its 90% interval, none beyond `cap`.

    The typical life is the mean, unless a long tail pulls that far from where most lives end.
    """
    low, median, high = quantiles[:, np.searchsorted(LEVELS, [LOW, 0.5, HIGH])].T
    typical = np.minimum(expected_life(quantiles, cap), _MOST_MEDIANS * median)
    low, high = np.minimum(low, cap), np.minimum(high, cap)
    return np.clip(typical, low, high), low, high


def curves_at(curves: Array, position: Array) -> Array:
    """The curve at each fractional row of a table of curves. NaN gives a curve of NaN."""
    below = np.nan_to_num(position).astype(int).clip(0, len(curves) - 1)
    above, share = np.minimum(below + 1, len(curves) - 1), (position - below)[:, None]
    return np.asarray(curves[below] * (1 - share) + curves[above] * share)


@dataclass(frozen=True)
class LifeCurves:
    """One curve of the life left for each of some scores; scores between them are interpolated."""

    scores: Array  # (knots,), rising
    curves: Array  # (knots, levels): the life left at each of LEVELS, in clock units

    def position(self, scores: Array) -> Array:
        """Each score's fractional row in `curves`."""
        return np.interp(scores, self.scores, np.arange(len(self.scores)))

    def quantiles(self, scores: Array) -> Array:
        """The curve of each score, (rows, levels)."""
        return curves_at(self.curves, self.position(scores))
