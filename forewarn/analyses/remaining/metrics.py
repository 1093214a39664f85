"""How good curves of remaining life are, judged on lives that may have been cut short."""

from dataclasses import dataclass

import numpy as np

from forewarn.analyses.remaining.distribution import HIGH, LOW, chance_within
from forewarn.analyses.remaining.survival import kaplan_meier, survival_at
from forewarn.core.arrays import Array, ratio

# The bands of time that the log loss tells apart, in typical lives: each √2 times the one before.
_BANDS = np.concatenate([[0], 2 ** np.arange(-5, 2.5, 0.5), [1e9]])
_LEAST_CHANCE = 1e-3  # bounds what one surprise can cost


@dataclass(frozen=True)
class Outcomes:
    """For each reading: the time until its life failed or was last seen, and which it was."""

    left: Array
    failed: Array


def log_loss(quantiles: Array, outcomes: Outcomes, typical_life: float) -> Array:
    """Each reading's negative log chance of what was seen: failing in that band, or lasting."""
    edges = _BANDS * typical_life
    band = np.searchsorted(edges, outcomes.left, side="right")
    in_band = chance_within(quantiles, edges[band]) - chance_within(quantiles, edges[band - 1])
    lasted = 1 - chance_within(quantiles, outcomes.left)
    return -np.log(np.where(outcomes.failed, in_band, lasted) + _LEAST_CHANCE)


def rmse(estimate: Array, outcomes: Outcomes, cap: float = np.inf) -> float:
    """Over the readings whose true life left, or that it exceeds `cap`, is known."""
    known = outcomes.failed | (outcomes.left >= cap)
    errors = (estimate - np.minimum(outcomes.left, cap))[known]
    return float(np.sqrt(ratio((errors**2).sum(), len(errors))))


def coverage(quantiles: Array, outcomes: Outcomes) -> float:
    """The share of readings whose life ends inside their 90% interval.

    Leaving out the lives that were cut short would favour short ones. So this is a Kaplan-Meier
    estimate over where each outcome falls on its own curve. Without censoring it is the plain
    share.
    """
    if not outcomes.failed.any():
        return np.nan
    curve = kaplan_meier(chance_within(quantiles, outcomes.left), outcomes.failed)
    # Rounding must not move an outcome that lies on an end of the interval out of it.
    not_early, late = survival_at(curve, np.array([LOW - 1e-9, HIGH + 1e-9]))
    furthest = chance_within(quantiles, outcomes.left).max()
    if furthest < HIGH:  # nothing was followed that far, so the rest is as the curves say
        late *= (1 - HIGH) / (1 - furthest)
    return float(not_early - late)
