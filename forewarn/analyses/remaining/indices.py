"""Degradation indices: a few weighted sums of the sensors in which wear stands out from noise.

Wear moves many sensors a little. Summing them before the network sees them averages their noise
away, which a model left to itself learns poorly from a few dozen failures.
"""

import numpy as np
from scipy.linalg import block_diag, eigh

from forewarn.analyses.remaining.inputs import AGE_INPUTS, SCALES, Past
from forewarn.core.arrays import Array

_NOISY, _FAST, _MEDIUM, _SLOW, _SLOWEST, _BASELINE = np.eye(len(SCALES) + 1)
# What the network sees of each index: its level, its change since new, and its trends.
_WITH_TRENDS = np.column_stack(
    [
        *(_FAST, _BASELINE),
        *(_FAST - _BASELINE, _MEDIUM - _BASELINE, _SLOW - _BASELINE),
        *(_FAST - _MEDIUM, _MEDIUM - _SLOW, _SLOW - _SLOWEST, _FAST - _SLOW),
    ]
)
_VIEWS = {
    Past.WHOLE: _WITH_TRENDS,
    Past.START: np.column_stack([_FAST, _BASELINE, _FAST - _BASELINE]),
    Past.NONE: _FAST[:, None],
}
_NEAR = 0.25  # of a typical life: how long before a failure wear is looked for
_RIDGE = 0.5
_LEAST_SIGNAL_TO_NOISE = 3.0


def index_mixing(
    levels: Array, context: int, left: Array, failed: Array, most_slow: int, past: Past
) -> Array:
    """The matrix from the model's inputs to the views of the indices, and the context as it is.

    `levels` is (rows, scales + baseline, sensors), and `left` is in typical lives.
    """
    level, change = levels[:, 1], levels[:, 1] - levels[:, -1]
    noise = _covariance(levels[:, 0] - level)
    noise += (1e-3 * np.diag(_covariance(level)).mean() + 1e-9) * np.eye(len(noise))

    # Two indices are regressions on the nearness of failure, wherever that is known.
    known = failed | (left > 2 * _NEAR)
    nearness = np.exp(-left[known] / _NEAR) * failed[known]
    indices = [_regression(inputs[known], nearness, noise) for inputs in (change, level)]

    # The rest are slow features, which drift most for their noise. They tell faults apart.
    ratios, directions = eigh(_covariance(change), noise)
    slow = directions[:, ratios > _LEAST_SIGNAL_TO_NOISE][:, ::-1][:, :most_slow]
    kept = np.arange(context) < context - (AGE_INPUTS if past == Past.NONE else 0)
    return block_diag(np.kron(_VIEWS[past], np.column_stack([*indices, slow])), np.diag(kept))


def _covariance(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    return centred.T @ centred / len(values)


def _regression(inputs: Array, target: Array, noise: Array) -> Array:
    """Ridge regression that shuns noisy sensors, and so noisy estimates."""
    with_target = (inputs - inputs.mean(axis=0)).T @ target / len(target)
    return np.linalg.solve(_covariance(inputs) + _RIDGE * noise, with_target)
