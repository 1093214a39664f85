"""The one account of failures caught and missed, false alarms and lead time."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from forewarn.alarms.policy import Policy
from forewarn.core.arrays import Array, ratio, runs
from forewarn.dataset.dataset import EVENT, LABEL, LEFT, LIFE, TIME

EARLY_HORIZONS = 2  # an alarm this far before a failure that is then caught is early, not false
_BRIDGED_DIP = 0.1  # horizons for which an alarm may lapse and still be the same one
_LONGEST_INTERVAL = 1.5  # of a machine's usual ones; any more is a gap, in which nobody watched


@dataclass(frozen=True)
class Counts:
    """An alarm's record."""

    caught: int
    missed: int
    false_alarms: int

    @property
    def failures(self) -> int:
        """Caught or not."""
        return self.caught + self.missed

    @property
    def recall(self) -> float:
        """The share of failures caught; NaN without any."""
        return float(ratio(self.caught, self.failures))

    @property
    def precision(self) -> float:
        """The share of alarms that were right; 0 without any."""
        return float(ratio(self.caught, self.caught + self.false_alarms, 0))

    def f_score(self, beta: float = 1) -> float:
        """Recall counts `beta` times as much as precision."""
        return float(f_score(self.caught, self.missed, self.false_alarms, beta))


def f_score(
    caught: Array | int, missed: Array | int, false_alarms: Array | int, beta: float = 1
) -> Array:
    """As `Counts.f_score`, for arrays of counts."""
    hits = (1 + beta**2) * caught
    return ratio(hits, hits + beta**2 * missed + false_alarms, 0)


@dataclass(frozen=True)
class Outcomes:
    """By row, so that any grouping can add them up. An event stands at its last row."""

    on: Array
    caught: Array
    missed: Array
    false_alarm: Array
    lead: Array  # at each caught event: how long before it the alarm that lasted came on

    @property
    def counts(self) -> Counts:
        """Over all the rows."""
        return Counts(int(self.caught.sum()), int(self.missed.sum()), int(self.false_alarm.sum()))

    def with_missed(self, count: int) -> Self:
        """With a further row for each of so many failures that no reading came before."""
        no, lead = np.zeros(count, bool), np.r_[self.lead, np.full(count, np.nan)]
        marks = [(self.on, no), (self.caught, no), (self.missed, ~no), (self.false_alarm, no)]
        on, caught, missed, false_alarm = map(np.concatenate, marks)
        return type(self)(on, caught, missed, false_alarm, lead)


@dataclass(frozen=True)
class Timeline:
    """Rows in order of life and time, and the failures ahead of them.

    Without a horizon each failed row is its own event. With one, a failure is one event, caught
    if the alarm is on at a reading within the horizon before it that leaves at least `min_lead`.
    """

    due: Array  # the row fails, or its failure is within the horizon
    life: Array
    time: Array
    event: Array  # the failure that ends this row's life; -1 for none
    left: Array  # time until it
    horizon: float | None = None
    policy: Policy = field(default_factory=Policy)
    min_lead: float = 0

    @classmethod
    def from_rows(
        cls, rows: pd.DataFrame, horizon: float | None, policy: Policy, min_lead: float = 0
    ) -> Self:
        """From ingested rows whose outcome is known."""
        life, time, event, left = (rows[name].to_numpy() for name in (LIFE, TIME, EVENT, LEFT))
        return cls(rows[LABEL].to_numpy() == 1, life, time, event, left, horizon, policy, min_lead)

    @classmethod
    def from_marked_rows(cls, rows: pd.DataFrame, policy: Policy) -> Self:
        """For labels that mark a failure while it lasts: a run of marked rows is one event."""
        due, life = rows[LABEL].to_numpy() == 1, rows[LIFE].to_numpy()
        begins = due & ~np.r_[False, due[:-1] & (np.diff(life) == 0)]
        event, left = np.where(due, begins.cumsum(), -1), np.where(due, 0, np.inf)
        return cls(due, life, rows[TIME].to_numpy(), event, left, 0, policy)

    @cached_property
    def timely(self) -> Array:
        """The rows at which an alarm catches a failure."""
        return self.due & ~(self.left < self.min_lead)

    @cached_property
    def durations(self) -> Array:
        """The machine-time that each row stands for, at its own life's rate of readings."""
        if self.horizon is None:
            return np.ones(len(self.due))
        intervals = pd.Series(self.time).groupby(self.life).diff(-1).abs()
        usual = intervals.groupby(self.life).transform("median").fillna(intervals.median())
        return intervals.where(intervals <= _LONGEST_INTERVAL * usual, usual).fillna(1).to_numpy()

    @cached_property
    def calm(self) -> Array:
        """The rows so far from any failure that an alarm there is of no use."""
        return ~self.due if self.horizon is None else self._announces < 0

    def time_in_alarm(self, on: Array, among: Array | slice = slice(None)) -> float:
        """The share of machine-time, or of snapshots, for which the alarm is on."""
        return float(ratio(self.durations[among] @ on[among], self.durations[among].sum(), 0))

    @cached_property
    def _due_rows(self) -> Array:
        return np.flatnonzero(self.due)

    @cached_property
    def _starts(self) -> Array:
        """Where each event begins among the due rows."""
        if self.horizon is None:
            return np.arange(len(self._due_rows))
        return np.array([run.start for run in runs(self.event[self._due_rows])], np.intp)

    @cached_property
    def event_rows(self) -> Array:
        """Each event's last row."""
        return self._due_rows[np.append(self._starts, len(self._due_rows))[1:] - 1]

    @cached_property
    def _announces(self) -> Array:
        """For each row, the event that an alarm there gives timely or early notice of, or -1."""
        position = pd.Index(self.event[self.event_rows]).get_indexer(self.event)
        return np.where(self.left <= EARLY_HORIZONS * (self.horizon or 0), position, -1)

    @cached_property
    def _clock(self) -> Array:
        """Times that ascend through all lives, with more than a hold-off between two."""
        steps = np.where(np.diff(self.life) == 0, np.diff(self.time), 2 * self.policy.hold_off)
        return np.concatenate([[0], np.cumsum(steps)])

    def level_exceeded(self, sustained: Array, share: float) -> float:
        """Any threshold above it keeps the alarm off for all but this share of the calm time."""
        if share >= 1 or not self.calm.any():
            return -np.inf
        levels, weights = np.fmax(sustained[self.calm], -np.inf), self.durations[self.calm]
        return float(np.quantile(levels, 1 - share, weights=weights, method="inverted_cdf"))

    def sustained(self, scores: Array) -> Array:
        """For each row, the highest threshold at which the alarm is on."""
        return self.policy.sustained_by_life(scores, self.life)

    def peaks(self, sustained: Array) -> Array:
        """For each event, the highest threshold that catches it."""
        if not len(self._starts):
            return np.empty(0)
        return np.fmax.reduceat(
            np.where(self.timely, sustained, -np.inf)[self._due_rows], self._starts
        )

    def false_alarms(self, on: Array, caught: Array) -> Array:
        """Rows at which an alarm is raised in vain, given which events are caught.

        One that comes too late catches nothing, but it is not false.
        """
        if self.horizon is None:
            return np.flatnonzero(on & ~self.due)
        raised = self.policy.raised(on, self._clock)
        return raised[~(np.append(caught, False)[self._announces[raised]] | self.due[raised])]

    def outcomes(self, on: Array) -> Outcomes:
        """Of an alarm that is on at these rows."""
        caught = self.peaks(on.astype(float)) > 0
        marks = np.zeros((3, len(on)), bool)
        marks[0, self.event_rows[caught]] = marks[1, self.event_rows[~caught]] = True
        marks[2, self.false_alarms(on, caught)] = True
        lead = np.full(len(on), np.nan)
        if self.horizon is not None and caught.any():
            lead[self.event_rows[caught]] = self._leads(on)[caught]
        return Outcomes(on, marks[0], marks[1], marks[2], lead)

    def _leads(self, on: Array) -> Array:
        """For each event, the time left when the last stretch of alarm that caught it began."""
        rows = np.flatnonzero(on & (self._announces >= 0))
        event = self._announces[rows]
        lapse = self.time[rows[1:]] - self.time[rows[:-1] + 1]
        begins = np.r_[True, (np.diff(event) != 0) | (lapse > _BRIDGED_DIP * (self.horizon or 0))]
        left_at_start = self.left[rows[begins]][begins.cumsum() - 1]
        leads, timely = np.full(len(self.event_rows), np.nan), self.timely[rows]
        np.fmin.at(leads, event[timely], left_at_start[timely])
        return leads

    def cuts(self, sustained: Array, most: int = 300) -> Array:
        """The thresholds worth trying, from the highest down.

        For rows, every distinct score. Events need a pass for each cut, so they get each event's
        peak, where a failure is gained, the highest peaks away from failures, and a grid.
        """
        cuts = np.unique(sustained[np.isfinite(sustained)])
        if self.horizon is not None and len(cuts):
            grid = np.searchsorted(cuts, np.linspace(cuts[0], cuts[-1], most // 3))
            gains = np.unique(self.peaks(sustained))
            away = pd.Series(sustained).where(self.calm)
            period = self.horizon or self.policy.hold_off or 1
            losses = away.groupby(self._clock // period).max().nlargest(most // 3)
            on_grid = cuts[np.minimum(grid, len(cuts) - 1)]
            cuts = np.unique(np.r_[on_grid, gains[:: 1 + len(gains) // (3 * most)], losses])
        return cuts[np.isfinite(cuts)][::-1]

    def counts_at(self, sustained: Array, cuts: Array) -> pd.DataFrame:
        """Caught, missed and false alarms at each of these thresholds."""
        peaks = self.peaks(sustained)
        if self.horizon is None:
            healthy = np.sort(sustained[~self.due])
            false_alarms = len(healthy) - np.searchsorted(healthy, cuts)
        else:
            false_alarms = np.array(
                [len(self.false_alarms(sustained >= cut, peaks >= cut)) for cut in cuts], int
            )
        missed = np.searchsorted(np.sort(np.nan_to_num(peaks, nan=-np.inf)), cuts)
        counts = {"caught": len(peaks) - missed, "missed": missed, "false_alarms": false_alarms}
        return pd.DataFrame(counts)
