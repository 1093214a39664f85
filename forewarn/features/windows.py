"""Windows that only look back.

Each row's sum is built from the same additions in the same order wherever the array begins, so a
live reading gets, bit for bit, the value that it gets in a batch. A running sum would not.
"""

import numpy as np

from forewarn.core.arrays import Array, ratio


def lagged(values: Array, rows: int, before: float = np.nan) -> Array:
    shifted = np.empty(values.shape)
    shifted[:rows] = before
    shifted[rows:] = values[: max(len(values) - rows, 0)]
    return shifted


def window_sum(values: Array, width: int) -> Array:
    """Each row plus the `width - 1` before it, by doubling: log(width) passes."""
    total, covered = np.zeros(values.shape), 0
    block, size = values, 1
    while True:
        if width & size:
            total[covered:] += block[: max(len(block) - covered, 0)]
            covered += size
        if covered == width:
            return total
        block, size = block + lagged(block, size, 0), size * 2


def window_mean(values: Array, width: int) -> Array:
    """The mean of the readings among the last `width` rows; NaN where there are none."""
    present = ~np.isnan(values)
    count = window_sum(present.astype(float), width)
    return ratio(window_sum(np.where(present, values, 0), width), count)


def window_spread(values: Array, width: int) -> Array:
    """The mean absolute step from one reading to the next: noise, whatever the level or trend."""
    return window_mean(np.abs(values - lagged(values, 1)), max(width - 1, 1))


def window_trend(values: Array, width: int) -> Array:
    """Change per reading: the later half of the window against the earlier half."""
    half = max(width // 2, 1)
    mean = window_mean(values, half)
    return (mean - lagged(mean, half)) / half
