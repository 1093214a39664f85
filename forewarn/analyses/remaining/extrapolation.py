"""With too few failures to learn from: following a degrading signal's trend to its known limit."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from forewarn.analyses.remaining.distribution import HIGH, LEVELS, LifeCurves
from forewarn.core.arrays import Array, ratio
from forewarn.features.batch import Batch
from forewarn.features.memory import Scope

_FAST, _SLOW = 0.03, 0.15  # the time constants of the two means, in typical lives
_LEAST_PROGRESS = 0.1  # of the way from its baseline to the limit; less may be noise
_FURTHEST = 5  # typical lives
# The 90% interval around the straight line's answer. Wear tends to speed up, so it is lopsided.
_SOONER, _LATER = 5.0, 2.0


@dataclass(frozen=True)
class Extrapolation:
    """Nothing in it is fitted to failures, so its interval is a rule of thumb."""

    column: int  # of `batch.corrected`
    limit: float
    direction: float  # 1 if the signal rises to its limit, -1 if it falls
    typical_life: float

    @property
    def curves(self) -> LifeCurves:
        """The life left for each answer of `time_to_limit`."""
        normal = NormalDist()
        z = np.array([normal.inv_cdf(level) for level in LEVELS.clip(1e-4, 1 - 1e-4)])
        factors = np.where(z < 0, _SOONER, _LATER) ** (z / normal.inv_cdf(HIGH)) * (LEVELS > 0)
        times = np.append(0, np.geomspace(1e-3, _FURTHEST, 50)) * self.typical_life
        return LifeCurves(times, np.outer(times, factors))

    def time_to_limit(self, batch: Batch) -> Array:
        """For each row; NaN until the signal is clearly on its way."""
        margin = self.direction * (self.limit - batch.corrected[:, self.column])
        at_first = self.direction * (self.limit - batch.baseline[:, self.column])
        # A mean of the readings belongs to the same mean of their times, so two give a slope.
        points = np.column_stack([margin, np.where(np.isnan(margin), np.nan, batch.observed)])
        (fast, fast_time), (slow, slow_time) = (
            batch.exponential_mean(
                f"remaining trend {share}", points, share * self.typical_life, True, Scope.LIFE
            ).T
            for share in (_FAST, _SLOW)
        )
        speed = ratio(slow - fast, fast_time - slow_time)
        left = np.maximum(ratio(fast, speed) - (batch.observed - fast_time), 0)
        # Without a baseline, the slow mean stands for where the signal came from.
        progressed = fast < (1 - _LEAST_PROGRESS) * np.where(np.isnan(at_first), slow, at_first)
        left = np.where(progressed & (speed > 0), left, np.nan)
        return np.where(fast <= 0, 0, left)
