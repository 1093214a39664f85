"""Turning out-of-fold scores into probabilities."""

import numpy as np
from scipy.optimize import isotonic_regression

from forewarn.core.arrays import Array
from forewarn.models.predictors import Calibration


def calibrate(scores: Array, label: Array) -> Calibration:
    """Isotonic regression, its steps joined at their centres so that it never ties two scores."""
    distinct, position, rows = np.unique(scores, return_inverse=True, return_counts=True)
    failed = np.bincount(position, label)
    starts = isotonic_regression(failed / rows, weights=rows).blocks[:-1]
    total, failed, rows = (
        np.add.reduceat(part, starts) for part in (distinct * rows, failed, rows)
    )
    # Half a failure and half a healthy row keep a small step from claiming certainty.
    smoothed = isotonic_regression((failed + 0.5) / (rows + 1), weights=rows)
    starts = smoothed.blocks[:-1]
    centres = np.add.reduceat(total, starts) / np.add.reduceat(rows, starts)
    rates = smoothed.x[starts]
    inner = (centres > 0) & (centres < 1)
    lowest = rates[0] if centres[0] <= 0 else rates[0] / 2
    highest = rates[-1] if centres[-1] >= 1 or rates[-1] < 0.5 else (1 + rates[-1]) / 2
    return Calibration(np.r_[0, centres[inner], 1], np.r_[lowest, rates[inner], highest])
