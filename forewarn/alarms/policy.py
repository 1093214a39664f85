"""The alarm policy, shared by the risk, health and forecast alarms.

An alarm is *on* while k of the last n scores reach the threshold. It is *raised* when it is on and
none was raised within the hold-off, so one that stands is raised again and again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from forewarn.core import params
from forewarn.core.arrays import Array, runs
from forewarn.sources.schema import Schema

_READINGS_HELD_OFF = 60  # where no horizon suggests a hold-off


@dataclass(frozen=True)
class Policy:
    """`hold_off` is in the clock's units."""

    k: int = 1
    n: int = 1
    hold_off: float = 0

    @classmethod
    def from_params(cls, alarm: params.Alarm, schema: Schema, horizon: float | None) -> Self:
        """`horizon` is how far ahead this alarm warns, which is its usual hold-off."""
        if not schema.series:
            return cls()
        clock = schema.clock
        usual = horizon or _READINGS_HELD_OFF * clock.step
        hold_off = clock.span(alarm.hold_off, "alarm.hold_off") if alarm.hold_off else usual
        return cls(alarm.k, alarm.n, hold_off)

    def sustained(self, scores: Array, earlier: Sequence[float] = ()) -> Array:
        """The k-th highest of each score and the n - 1 before it.

        The alarm is on exactly where this reaches the threshold, so one pass serves every
        threshold. A missing score counts as no vote.
        """
        if self.n == 1:
            return scores
        padded = np.concatenate([np.full(self.n - 1, -np.inf), earlier, scores])[len(earlier) :]
        windows = sliding_window_view(np.where(np.isnan(padded), -np.inf, padded), self.n)
        return np.where(np.isnan(scores), np.nan, np.sort(windows, axis=1)[:, -self.k])

    def sustained_by_life(self, scores: Array, life: Array) -> Array:
        """As `sustained`, with the votes starting afresh in each life."""
        if self.n == 1 or not len(scores):
            return scores
        return np.concatenate([self.sustained(scores[run]) for run in runs(life)])

    def raised(self, on: Array, times: Array, last: float = -np.inf) -> Array:
        """Positions at which an alarm is raised. `times` must ascend."""
        candidates = np.flatnonzero(on)
        if not self.hold_off:
            return candidates
        when = times[candidates]
        following = np.searchsorted(when, when + self.hold_off)
        chosen, at = [], int(np.searchsorted(when, last + self.hold_off))
        while at < len(candidates):
            chosen.append(at)
            at = max(following[at], at + 1)
        return candidates[chosen]
