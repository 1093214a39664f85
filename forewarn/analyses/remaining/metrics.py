"""How good curves of remaining life are, judged on lives that may have been cut short."""

from dataclasses import dataclass

import numpy as np

from forewarn.analyses.remaining.distribution import HIGH, LOW, chance_within
from forewarn.analyses.remaining.survival import kaplan_meier, survival_at
from forewarn.core.arrays import Array, ratio

# The bands of time that the log loss tells apart, in typical lives: each √2 times the one before.
_BANDS = np.concatenate([[0], 2 ** np.arange(-5, 2.5, 0.5), [1e9]])
_LEAST_FOLLOWED = 0.1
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
    places = chance_within(quantiles, outcomes.left)
    # Where hardly any life was followed so far, the rest can only be taken as the curves say.
    cut_at, followed = kaplan_meier(places, ~outcomes.failed)
    furthest = cut_at[followed < _LEAST_FOLLOWED].min(initial=HIGH)
    # Rounding must not move an outcome that lies on an end of the interval out of it.
    ends = np.array([min(LOW, furthest) - 1e-9, furthest + 1e-9])
    not_early, late = survival_at(kaplan_meier(places, outcomes.failed), ends) / (1 - ends)
    return float(not_early * (1 - LOW) - late * (1 - HIGH))
