"""Readings that are no measurement, such as a sentinel or a frozen transmitter's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.core.arrays import Array
from forewarn.dataset.sentinels import find_sentinels
from forewarn.features.memory import Memory

LEAST_STUCK = 12  # equal readings in a row
_MARGIN = 4  # times the longest rest in training
_FREEZE = 10  # times the 99th percentile of rests: a longer one in training was itself a freeze
_MOSTLY_AT_REST = 20  # readings in the mean rest of a set-point or a state, which is never stuck
_MOST_FROZEN = 0.3  # share of training readings; if there are more, freezing is the sensor's habit


@dataclass(frozen=True)
class Validity:
    """How each sensor behaved in training. The last axis of every array is the sensors."""

    stuck_after: Array  # equal readings in a row; infinite for a sensor that may rest for good
    rests_at: Array  # a few values at which it may rest, such as zero or its end stops; else NaN
    usual_range: Array  # its lowest and highest reading

    @classmethod
    def from_readings(cls, values: Array, life: Array, watched: Array) -> Self:
        """From training rows × sensors in time order. Only `watched` sensors can be stuck."""
        values = np.where(find_sentinels(values), np.nan, values)
        lowest = np.fmin.reduce(values, initial=np.inf)
        highest = np.fmax.reduce(values, initial=-np.inf)
        stuck_after, rests_at = np.full(len(lowest), np.inf), np.full((3, len(lowest)), np.nan)
        for sensor in np.flatnonzero(watched & (highest > lowest)):
            stops = np.array([lowest[sensor], 0, highest[sensor]])
            stuck_after[sensor], rests_at[:, sensor] = _resting(values[:, sensor], life, stops)
        return cls(stuck_after, rests_at, np.array([lowest, highest]))

    def without_sentinels(self, values: Array) -> Array:
        """Rows × sensors, with NaN for a logger's codes such as -9999."""
        sentinels = find_sentinels(values, self.usual_range)
        return np.where(sentinels, np.nan, values) if sentinels.any() else values

    def screen(self, values: Array, memory: Memory) -> tuple[Array, Array]:
        """Rows × sensors: the readings with NaN for those that say nothing, and which are stuck.

        A sensor that rests beyond its usual range is stuck, but keeps its reading: a flow that
        has stopped or a valve at its end is news of the machine.
        """
        values, stuck = self.without_sentinels(values), np.zeros(values.shape, bool)
        if not (watched := np.isfinite(self.stuck_after)).any():
            return values, stuck
        readings = values[:, watched]
        same = readings == memory.previous("readings", readings)
        # A missing reading neither ends a rest nor adds to it.
        repeats = memory.streak("rests", same, np.isnan(readings))
        stuck[:, watched] = same & (repeats + 1 >= self.stuck_after[watched])
        if not stuck.any():
            return values, stuck
        stuck &= ~(values == self.rests_at[:, None]).any(axis=0)
        lowest, highest = self.usual_range
        return np.where(stuck & (values >= lowest) & (values <= highest), np.nan, values), stuck


def _resting(readings: Array, life: Array, stops: Array) -> tuple[float, Array]:
    """After how many equal readings a sensor is stuck, and those of `stops` at which it rests."""
    present = ~np.isnan(readings)
    readings, life = readings[present], life[present]
    starts = np.flatnonzero(np.r_[True, (np.diff(readings) != 0) | (np.diff(life) != 0)])
    lengths, at_stop = np.diff(starts, append=len(readings)), readings[starts] == stops[:, None]
    rests = np.array([lengths[at].max(initial=0) >= LEAST_STUCK / _MARGIN for at in at_stop])
    lengths = lengths[~at_stop[rests].any(axis=0)]
    if len(lengths) < LEAST_STUCK:
        return np.inf, np.full(len(stops), np.nan)
    frozen = lengths > _FREEZE * np.quantile(lengths, 0.99, method="lower")
    if lengths[~frozen].mean() > _MOSTLY_AT_REST or lengths @ frozen > _MOST_FROZEN * len(readings):
        return np.inf, np.full(len(stops), np.nan)
    longest = int(lengths[~frozen].max())
    return max(LEAST_STUCK, _MARGIN * longest), np.where(rests, stops, np.nan)
