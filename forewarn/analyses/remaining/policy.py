"""When to service a machine, given its curve of life left and what things cost."""

from dataclasses import dataclass

import numpy as np

from forewarn.analyses.remaining.distribution import LEVELS, chance_within, expected_life
from forewarn.core.arrays import Array

_AS_GOOD_AS_NEVER = 0.95  # a date by which it has this surely failed is no date


@dataclass(frozen=True)
class ServiceCosts:
    """The costs of a planned repair, of a breakdown, and of each clock unit of life thrown away."""

    repair: float
    breakdown: float
    wasted_life: float
    patience: float = 0  # of the times that cost at most this much extra, the latest is taken

    def expected(self, quantiles: Array, time: float | Array) -> Array:
        """For each curve, the expected cost of a service booked for `time` from now."""
        wasted = expected_life(quantiles) - expected_life(quantiles, time)
        return self._total(chance_within(quantiles, time), wasted)

    def service_in(self, quantiles: Array, earliest: float = 0, latest: float = np.inf) -> Array:
        """For each curve, the cheapest time to service within these bounds.

        Without a `latest`, it is NaN where it is cheapest to run to failure.
        """
        running = _running_times(quantiles)
        costs = self._total(LEVELS, running[:, -1:] - running)
        costs[(quantiles < earliest) | (quantiles > latest)] = np.inf
        cheapest = costs.argmin(axis=1)
        pays = np.isfinite(costs.min(axis=1)) & (LEVELS[cheapest] < _AS_GOOD_AS_NEVER)
        if self.patience:
            near = (costs < costs.min(axis=1, keepdims=True) + self.patience) & (LEVELS <= 0.5)
            cheapest = np.maximum(cheapest, (near * np.arange(len(LEVELS))).max(axis=1))
        best = quantiles[np.arange(len(quantiles)), cheapest].clip(earliest, latest)
        if np.isfinite(latest):
            options = np.array(np.broadcast_arrays(earliest, best, latest))
            pick = np.argmin([self.expected(quantiles, time) for time in options], axis=0)
            return options[pick, np.arange(len(best))]
        return np.where(pays, best, np.nan)

    def _total(self, breakdown_chance: Array, wasted: Array) -> Array:
        extra = (self.breakdown - self.repair) * breakdown_chance
        return self.repair + extra + self.wasted_life * wasted


def cost_of_running(new_machine: Array, repair: float, breakdown: float) -> float:
    """What a clock unit of life costs under the best replacement age, from a new machine's curve.

    Life that is thrown away has to be bought again at this price.
    """
    running = _running_times(new_machine[None])[0]
    per_life = repair + (breakdown - repair) * LEVELS
    return float((per_life[running > 0] / running[running > 0]).min())


def _running_times(quantiles: Array) -> Array:
    """How long each machine is expected to have run by the time of each of its quantiles."""
    still_running = 1 - (LEVELS[1:] + LEVELS[:-1]) / 2
    return (np.diff(quantiles, prepend=0) * np.append(1, still_running)).cumsum(axis=1)
