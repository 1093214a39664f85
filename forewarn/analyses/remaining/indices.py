"""Degradation indices: a few weighted sums of the sensors in which wear stands out from noise.

Wear moves many sensors a little. Summing them before the network sees them averages their noise
away, which a model left to itself learns poorly from a few dozen failures.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, eigh

from forewarn.analyses.remaining.inputs import AGE_INPUTS, SCALES, Past
from forewarn.core.arrays import Array, ratio

_NEAR = 0.25  # of a typical life: how long before a failure wear is looked for
_RIDGE = 0.5
_LEAST_SIGNAL_TO_NOISE = 3.0

# What a network may see of an index, as combinations of its exponential means and its baseline.
_NOISY, _FAST, _MEDIUM, _SLOW, _SLOWEST, _BASELINE = np.eye(len(SCALES) + 1)
_TRENDS = [_FAST - _MEDIUM, _FAST - _SLOW]
_FROM_NEW = [_BASELINE, _FAST - _BASELINE]
_FINER = [_MEDIUM - _BASELINE, _SLOW - _BASELINE, _MEDIUM - _SLOW, _SLOW - _SLOWEST]


@dataclass(frozen=True)
class Indices:
    """Which indices a network gets, and in how much detail."""

    most: int  # 1: the best single sensor; 2: two regressions; more: slow features besides
    detailed: bool  # with the baseline and every trend, which few lives cannot afford
    past: Past = Past.WHOLE

    def mixing(self, levels: Array, context: int, left: Array, failed: Array) -> Array:
        """The matrix from the model's inputs to the views of the indices, and the context.

        `levels` is (rows, scales + baseline, sensors), and `left` is in typical lives.
        """
        views = [_NOISY if self.past == Past.NONE else _FAST]
        if self.past <= Past.START and self.detailed:
            views += _FROM_NEW
        if self.past == Past.WHOLE:
            views += _TRENDS + _FINER if self.detailed else _TRENDS
        kept = np.arange(context) < context - (AGE_INPUTS if self.past > Past.START else 0)
        of_levels = np.kron(np.column_stack(views), self._weights(levels, left, failed))
        return np.asarray(block_diag(of_levels, np.diag(kept)))

    def _weights(self, levels: Array, left: Array, failed: Array) -> Array:
        """(sensors, indices)."""
        level, change = levels[:, 1], levels[:, 1] - levels[:, -1]
        known = failed | (left > 2 * _NEAR)
        nearness = np.exp(-left[known] / _NEAR) * failed[known]
        if self.most == 1:
            agreement = ratio(_covariance(change[known], nearness), change[known].std(axis=0), 0)
            return np.eye(len(agreement))[:, [np.abs(agreement).argmax()]]

        noise = _covariance(levels[:, 0] - level, levels[:, 0] - level)
        noise += (1e-3 * level.var(axis=0).mean() + 1e-9) * np.eye(len(noise))
        # The ridge is on the noise, so that the index does not jitter.
        regressions = [
            np.linalg.solve(_covariance(each, each) + _RIDGE * noise, _covariance(each, nearness))
            for each in (change[known], level[known])
        ]
        # Slow features are the directions that drift most for their noise. They tell faults apart.
        drift, directions = eigh(_covariance(change, change), noise)
        slow = directions[:, drift > _LEAST_SIGNAL_TO_NOISE][:, ::-1]
        return np.column_stack([*regressions, slow])[:, : self.most]


def _covariance(columns: Array, other: Array) -> Array:
    return np.asarray((columns - columns.mean(axis=0)).T @ other / len(columns))
