"""The recent past of each reading on a regular grid, smoothed by a causal EWMA."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forewarn.core.arrays import Array, evenly, ratio

_SIGNAL_LAGS = 10


@dataclass(frozen=True)
class Recent:
    """Rows × sensors, the signal first and turned so that up is towards its limit."""

    last: Array  # the latest raw reading
    smooth: Array  # with a last axis of grid steps, the oldest first


@dataclass(frozen=True)
class Grid:
    """`step` and `max_gap` are in the clock's units, and the other lengths in steps."""

    step: float
    lookback: int
    ahead: int
    span: int  # of the EWMA
    max_gap: float

    @property
    def window(self) -> int:
        """The steps that a state describes."""
        return self.lookback + self.ahead

    @property
    def gathered(self) -> int:
        """The window, and a run-in for the EWMA."""
        return self.window + 2 * self.span

    @property
    def reach(self) -> int:
        """In readings, which may come faster than the grid."""
        return 2 * self.gathered

    @cached_property
    def _ewma(self) -> Array:
        """Started anew in each window, so that no reading depends on how much came before it."""
        alpha, at = 2 / (self.span + 1), np.arange(self.gathered)
        age = at - at[:, None]
        weights = np.where(age >= 0, (1 - alpha) ** age.clip(0), 0)
        return (weights / weights.sum(axis=0))[:, -self.window :]

    def segment_starts(self, times: Array) -> Array:
        """For each row, the first row since the last gap."""
        after_gap = np.diff(times, prepend=times[0]) > self.max_gap
        return np.maximum.accumulate(np.where(after_gap, np.arange(len(times)), 0))

    def positions(self, times: Array, rows: Array, steps: Array) -> Array:
        """The latest reading at so many steps from each row."""
        return np.searchsorted(times, times[rows, None] + (steps + 0.5) * self.step) - 1

    def recent(self, times: Array, values: Array, rows: Array) -> Recent:
        """A window never reaches over a gap: the first reading after it stands for those before."""
        first = max(rows[0] - self.reach, 0)
        times, values, rows = times[first : rows[-1] + 1], values[first:], rows - first
        oldest = np.maximum(self.segment_starts(times)[rows], rows - self.reach)
        at = self.positions(times, rows, np.arange(1 - self.gathered, 1))
        at[:, -1] = rows
        raw = values[np.maximum(at, oldest[:, None])].transpose(0, 2, 1)
        if np.isnan(raw).any():
            raw = _carried(_carried(raw)[..., ::-1])[..., ::-1]
        smooth = raw.reshape(-1, self.gathered) @ self._ewma
        return Recent(raw[..., -1], smooth.reshape(len(rows), -1, self.window))

    def inputs(self, recent: Recent) -> Array:
        """What a model sees: the signal's lags, and each other sensor's level and moves."""
        smooth = recent.smooth[..., -self.lookback :]
        lags = smooth[:, 0, evenly(self.lookback, _SIGNAL_LAGS)] - recent.last[:, :1]
        moves = smooth[:, 1:, -1:] - smooth[:, 1:, [0, 2 * (self.lookback - 1) // 3]]
        return np.hstack([smooth[..., -1], moves.reshape(len(smooth), -1), lags])

    def sensor_of_inputs(self, sensors: int) -> Array:
        """For each column of `inputs`, the sensor that it comes from."""
        lags = np.zeros(min(self.lookback, _SIGNAL_LAGS), int)
        return np.concatenate([np.arange(sensors), np.arange(1, sensors).repeat(2), lags])


def _carried(raw: Array) -> Array:
    """Each missing value replaced by the one before it, along the last axis."""
    latest = np.maximum.accumulate(np.where(np.isnan(raw), 0, np.arange(raw.shape[-1])), axis=-1)
    return np.take_along_axis(raw, latest, axis=-1)


def line_through(windows: Array) -> tuple[Array, Array, Array]:
    """Each window's least-squares slope per step, the line's last value, and its R²."""
    at = np.arange(windows.shape[1]) - (windows.shape[1] - 1) / 2
    mean = windows.mean(axis=1)
    centred = windows - mean[:, None]
    slope = centred @ at / (at @ at)
    slope[np.abs(slope) < 1e-12 * np.abs(mean)] = 0  # rounding must not decide what is rising
    return slope, mean + slope * at[-1], ratio(slope**2 * (at @ at), (centred**2).sum(axis=1), 0)
