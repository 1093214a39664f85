"""Which inputs have left the training distribution.

A day's readings are not a random sample of a year's, so a test for equal distributions would
always cry out. Here a mean is compared with the means of stretches of training rows as long.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from forewarn.core.arrays import Array, mean_and_scale, ratio
from forewarn.dataset.sentinels import find_sentinels
from forewarn.features.sensor_kinds import find_counters

_LEAST_ROWS = 16
_SHIFT = 1.0  # standard deviations from the training mean
_MARGIN = 0.25  # standard deviations beyond any training stretch's mean
_OUTSIDE = 0.1  # share of readings beyond the training range
_BLOCK = 64
_BLOCKS = 64


@dataclass(frozen=True)
class DriftReference:
    """How the sensors were spread in training. The last axis of each array is the sensors."""

    mean: Array
    scale: Array
    lengths: Array  # of stretches; the first is 1
    lowest: Array  # lengths × sensors: the lowest mean of any training stretch
    highest: Array

    @classmethod
    def from_readings(cls, values: Array, life: Array) -> Self:
        """From training rows × sensors, in order of machine and time. A counter never drifts."""
        values = np.where(find_sentinels(values), np.nan, values)
        mean, scale = mean_and_scale(values)
        lengths = 2 ** np.arange(max(len(values) // 4, 1).bit_length())
        ends = np.empty((2, len(lengths), values.shape[1]))
        for at, column in enumerate(values.T):
            totals = np.append(0, np.nan_to_num(column - mean[at]).cumsum())
            for row, length in enumerate(lengths):
                sums = totals[length:] - totals[:-length]
                ends[:, row, at] = mean[at] + np.array([sums.min(), sums.max()]) / length
        counters = find_counters(values, life)
        ends[0][:, counters], ends[1][:, counters] = -np.inf, np.inf
        constant = np.isclose(ends[0, 0], ends[1, 0], rtol=1e-9, atol=0)
        return cls(mean, np.where(constant, 0.01 * np.abs(mean) + 1e-9, scale), lengths, *ends)

    def tally(self, values: Array) -> Array:
        """By sensor: readings, their sum, and those far outside the range. Tallies add up."""
        usual_range = np.array([self.lowest[0], self.highest[0]])
        present = ~(np.isnan(values) | find_sentinels(values, usual_range))
        outside = (values < self.lowest[0] - self.scale) | (values > self.highest[0] + self.scale)
        parts = present, np.where(present, values, 0), present & outside
        return np.array([np.einsum("ij->j", part, dtype=float) for part in parts])

    def drifted(self, tally: Array, sensors: list[str]) -> dict[str, str]:
        """For each sensor that has, how."""
        count, total, outside = tally
        mean, every = ratio(total, count), np.arange(len(count))
        row = (np.searchsorted(self.lengths, count, side="right") - 1).clip(0)
        beyond = np.maximum(self.lowest[row, every] - mean, mean - self.highest[row, every])
        shift = (mean - self.mean) / self.scale
        moved = (np.abs(shift) >= _SHIFT) & (beyond > _MARGIN * self.scale) & (count >= _LEAST_ROWS)
        return {
            sensors[at]: (
                f"mean {mean[at]:.5g} against {self.mean[at]:.5g} in training"
                if moved[at]
                else f"{outside[at] / count[at]:.0%} of readings far outside the training range, "
                f"{self.lowest[0, at]:.5g} to {self.highest[0, at]:.5g}"
            )
            for at in np.flatnonzero(moved | (outside > _OUTSIDE * count))
        }


@dataclass
class RecentDrift:
    """Drift in a feed's latest readings, over spans from one block to many."""

    reference: DriftReference
    sensors: list[str]
    found: dict[str, str] = field(default_factory=dict)
    _blocks: deque[Array] = field(default_factory=lambda: deque(maxlen=_BLOCKS))
    _waiting: list[Array] = field(default_factory=list)

    def add(self, values: Array) -> None:
        """Rows × sensors. `found` changes after each whole block, however the rows are cut up."""
        self._waiting += list(values)
        if whole := len(self._waiting) // _BLOCK * _BLOCK:
            blocks = np.array(self._waiting[:whole]).reshape(-1, _BLOCK, values.shape[1])
            self._blocks.extend(map(self.reference.tally, blocks[-_BLOCKS:]))
            self._waiting = self._waiting[whole:]
            self._judge()

    def _judge(self) -> None:
        self.found = {}
        latest = np.cumsum(list(self._blocks)[::-1], axis=0)
        for blocks in sorted({min(4**power, len(latest)) for power in range(4)}):
            self.found |= self.reference.drifted(latest[blocks - 1], self.sensors)
