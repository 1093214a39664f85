"""Windows that only look back.

Each row's sum is built from the same additions in the same order wherever the array begins, so a
live reading gets, bit for bit, the value that it gets in a batch. A running sum would not.
"""

from dataclasses import dataclass

import numpy as np

from forewarn.core.arrays import Array


def lagged(values: Array, rows: int, before: float = np.nan) -> Array:
    """Each row's value from `rows` rows earlier, and `before` where there is none."""
    shifted = np.empty(values.shape)
    shifted[:rows] = before
    shifted[rows:] = values[: max(len(values) - rows, 0)]
    return shifted


def plus_lagged(values: Array, rows: int, earlier: Array | None = None) -> Array:
    """Each row plus the row of `earlier`, or else its own, from `rows` rows before, if any."""
    total, earlier = np.empty_like(values), values if earlier is None else earlier
    total[:rows] = values[:rows]
    np.add(values[rows:], earlier[: max(len(values) - rows, 0)], out=total[rows:])
    return total


def window_sum(values: Array, width: int) -> Array:
    """Each row plus the `width - 1` before it, by doubling: log(width) passes."""
    total, covered = values, 0
    block, size = values, 1
    while True:
        if width & size:
            total = plus_lagged(total, covered, block) if covered else block
            covered += size
        if covered == width:
            return total
        block, size = plus_lagged(block, size), size * 2


def window_mean(values: Array, width: int) -> Array:
    """The mean of the readings among the last `width` rows; NaN where there are none."""
    missing, readings = np.isnan(values), values.copy()
    readings[missing] = 0
    count = window_sum((~missing).astype(np.min_scalar_type(width)), width)
    with np.errstate(invalid="ignore"):
        return np.asarray(window_sum(readings, width) / count)


def window_spread(values: Array, width: int) -> Array:
    """The mean absolute step from one reading to the next: noise, whatever the level or trend."""
    return window_mean(np.abs(values - lagged(values, 1)), max(width - 1, 1))


def window_trend(values: Array, width: int) -> Array:
    """Change per reading: the later half of the window against the earlier half."""
    half = max(width // 2, 1)
    mean = window_mean(values, half)
    return (mean - lagged(mean, half)) / half


@dataclass(frozen=True)
class Window:
    """A batch's rows, with `rows` earlier readings in front of each machine's.

    The methods give one row for each of the batch's. Their width may be at most `rows + 1`.
    """

    values: Array  # earlier and new rows × columns
    new: Array | slice  # where the batch's rows stand in `values`
    starts: Array  # where each machine's earlier readings begin
    rows: int

    def lag(self, rows: int) -> Array:
        """The value so many readings earlier."""
        if isinstance(self.new, slice):
            return self.values[self.rows - rows : len(self.values) - rows]
        return self.values[self.new - rows]

    def mean(self, width: int) -> Array:
        """As `window_mean`."""
        return window_mean(self.values, width)[self.new]

    def spread(self, width: int) -> Array:
        """As `window_spread`."""
        return window_spread(self.values, width)[self.new]

    def trend(self, width: int) -> Array:
        """As `window_trend`."""
        return window_trend(self.values, width)[self.new]
