"""Following machines through time, in pieces of any size.

Training, batch scoring and the live monitor all feed readings to a Tracker and compute their
features from the stretches that it returns. How the readings were cut up changes nothing.
"""

from bisect import bisect_right
from dataclasses import dataclass, field
from enum import IntFlag, auto
from functools import cached_property

import numpy as np

from forewarn.core import limits
from forewarn.core.arrays import Array, ratio, runs
from forewarn.dataset.running import settled
from forewarn.features.lives import Lives, Repairs
from forewarn.sources.names import fold
from forewarn.sources.schema import Readings, Schema

_PATIENCE = 3  # baselines' lengths for which a sensor that is missing at first is waited for
_LEAP = 50  # steps


class Flag(IntFlag):
    """What a reader of a scored row should know about it."""

    NO_MACHINE_OR_TIME = auto()
    REPEATED = auto()
    LATE = auto()
    NOT_RUNNING = auto()
    WARM_UP = auto()
    NEW_MACHINE = auto()
    NO_BASELINE = auto()
    MISSING_READING = auto()
    UNSEEN_CATEGORY = auto()


@dataclass
class Life:
    """A machine's memory since it was new or last repaired."""

    born: float  # NaN when its early life was never seen
    baseline_rows: int
    totals: Array
    counts: Array
    times: Array  # the last readings, as far as any window reaches
    values: Array
    votes: dict[str, list[float]] = field(default_factory=dict)  # by alarm: its last scores
    raised: dict[str, float] = field(default_factory=dict)  # by alarm: when it was last raised


@dataclass
class Track:
    machine: str
    last: float = -np.inf
    since_stop: int | None = None
    stopped_since: float | None = None  # start of the readings skipped before its life's first
    repaired: float = -np.inf
    life: Life | None = None


@dataclass(frozen=True)
class Stretch:
    """Consecutive readings of one life, preceded by as many earlier ones as windows need."""

    machine: str
    life: Life
    rows: Array  # where the new readings stand in the batch
    times: Array
    values: Array
    in_baseline: Array  # of the new readings
    early_baselines: Array  # the running mean at each of those in which it may still change
    final_baseline: Array

    @property
    def past(self) -> int:
        return len(self.times) - len(self.rows)

    @property
    def age(self) -> Array:
        return self.times[self.past :] - self.life.born

    @property
    def has_baseline(self) -> bool:
        return not np.isnan(self.life.born)

    @cached_property
    def baseline(self) -> Array:
        baseline = np.tile(self.final_baseline, (len(self.rows), 1))
        baseline[: len(self.early_baselines)] = self.early_baselines
        return baseline

    @property
    def lacks_baseline(self) -> Array:
        """Which new rows have a reading of a sensor that was missing all through the early life."""
        return np.asarray((np.isnan(self.baseline) & ~np.isnan(self.values[self.past :])).any(1))

    def lacks_past(self, readings: int) -> Array:
        """Which new rows have fewer than `readings` before them."""
        return self.past + np.arange(len(self.rows)) < readings


def _snapshots(readings: Readings) -> list[Stretch]:
    """Rows without a past: one stretch holds them all."""
    rows = np.flatnonzero(readings.running == 1)
    values = readings.values if len(rows) == len(readings) else readings.values[rows]
    none, unknown = values[:0], np.full(values.shape[1], np.nan)
    life = Life(np.nan, 0, unknown, unknown, np.empty(0), none)
    never = np.zeros(len(rows), bool)
    stretch = Stretch("", life, rows, rows.astype(float), values, never, none, unknown)
    return [stretch] if len(rows) else []


@dataclass
class Tracker:
    schema: Schema
    reach: int  # readings that the longest window looks back
    baseline: int  # readings in a baseline
    known: Lives | None = None  # None in training, where each machine starts as new
    repairs: Repairs = field(default_factory=dict)
    tracks: dict[str, Track] = field(default_factory=dict)

    def __post_init__(self) -> None:
        given, self.repairs = self.repairs, {}
        for repairs in (self.known.repairs if self.known else {}, given):
            self.add_repairs(repairs)

    def add_repairs(self, repairs: Repairs) -> None:
        for machine, times in repairs.items():
            self.repairs[fold(machine)] = sorted({*self.repairs.get(fold(machine), []), *times})

    def goes_back(self, readings: Readings) -> bool:
        """Whether any of these readings is older than its machine's last."""
        tracks = (self.tracks.get(fold(name)) for name in readings.unit.names)
        return bool(
            (readings.time < readings.unit.lookup([t.last if t else np.nan for t in tracks])).any()
        )

    def advance(self, readings: Readings) -> tuple[list[Stretch], Array]:
        """Take the next readings, in any order. Returns their stretches and each row's flags."""
        flags = np.zeros(len(readings), np.int32)
        if not self.schema.series:
            flags[readings.running != 1] = Flag.NOT_RUNNING
            return _snapshots(readings), flags
        placed = (readings.unit.codes >= 0) & (
            np.isfinite(readings.time) | (self.schema.time is None)
        )
        flags[~placed] = Flag.NO_MACHINE_OR_TIME
        order = np.flatnonzero(placed)
        order = order[np.lexsort((readings.time[order], readings.unit.codes[order]))]
        stretches = []
        for run in runs(readings.unit.codes[order]):
            rows = order[run]
            track = self._track(
                readings.unit.names[readings.unit.codes[rows[0]]], readings.values[rows[0]]
            )
            stretches += self._follow(track, readings, rows, flags)
        return stretches, flags

    def _track(self, name: str, first_reading: Array) -> Track:
        if (key := fold(name)) not in self.tracks:
            limits.require_within(
                len(self.tracks) + 1, limits.MACHINES, "machines", "Check data.unit."
            )
            self.tracks[key] = Track(
                self.known.identify(name, first_reading) if self.known else name
            )
        return self.tracks[key]

    def _follow(self, track: Track, readings: Readings, rows: Array, flags: Array) -> list[Stretch]:
        times = (
            readings.time[rows]
            if self.schema.time
            else max(track.last, -1) + 1 + np.arange(len(rows))
        )
        if times[0] < track.last:
            self._undo_leap(track, float(times[0]))
        before = np.maximum(np.concatenate([[track.last], times[:-1]]), track.last)
        fresh = times > before
        if not fresh.all():
            recent = track.life.times if track.life else times[:0]
            repeated = (times == before) | np.isin(times, recent)
            flags[rows[~fresh]] = np.where(repeated, Flag.REPEATED, Flag.LATE)[~fresh]
            rows, times = rows[fresh], times[fresh]
            if not len(rows):
                return []
        active, track.since_stop = settled(
            readings.running[rows], self.schema.startup, track.since_stop
        )
        flags[rows[~active]] |= Flag.NOT_RUNNING
        if self.known and self.schema.unit and track.machine not in self.known:
            flags[rows] |= Flag.NEW_MACHINE
        repairs = self.repairs.get(fold(track.machine), [])
        stretches = []
        for run in runs(np.searchsorted(repairs, times, side="right")):
            start = float(times[run.start])
            done = bisect_right(repairs, start)
            if done and repairs[done - 1] != track.repaired:
                track.repaired, track.life, track.stopped_since = repairs[done - 1], None, None
            if track.stopped_since is None:
                # A repair since the previous reading was watched from the start.
                track.stopped_since = (
                    track.repaired if -np.inf < track.last < track.repaired else start
                )
            track.last = float(times[run.stop - 1])
            if (kept := active[run]).any():
                own = rows[run][kept]
                stretches.append(self._extend(track, own, times[run][kept], readings.values[own]))
        return stretches

    def _undo_leap(self, track: Track, time: float) -> None:
        """Forgets readings dated far ahead once the feed carries on from before them."""
        if life := track.life:
            seen = np.append(life.times, track.last)
            kept = int(np.searchsorted(seen, time))
            if kept and seen[kept] - time > _LEAP * max(
                time - seen[kept - 1], self.schema.clock.step
            ):
                life.times, life.values = life.times[:kept], life.values[:kept]
                life.raised = {name: when for name, when in life.raised.items() if when < time}
                track.last = float(seen[kept - 1])

    def _begin(self, track: Track, time: float, sensors: int) -> Life:
        """A life for a machine's first reading: new, resumed from what is stored, or unknown."""
        life = Life(
            time, 0, np.zeros(sensors), np.zeros(sensors), np.empty(0), np.empty((0, sensors))
        )
        known, watched_since = self.known, track.stopped_since or 0.0
        if (
            known is None
            or self.schema.time is None
            or known.was_born_between(track.machine, time, time)
        ):
            return life
        if (stored := known.life_at(track.machine, track.repaired, time)) is not None:
            life.born, life.baseline_rows = float(known.born[stored]), int(known.seen[stored])
            life.totals, life.counts = known.totals[stored], known.counts[stored]
            return life
        just_repaired = watched_since - track.repaired <= self.baseline * self.schema.clock.step
        if not just_repaired and (known.new_until is None or watched_since > known.new_until):
            life.born, life.baseline_rows = np.nan, _PATIENCE * self.baseline
        return life

    def _extend(self, track: Track, rows: Array, times: Array, values: Array) -> Stretch:
        life = track.life = track.life or self._begin(track, float(times[0]), values.shape[1])
        in_baseline = life.baseline_rows + np.arange(len(rows)) < self.baseline
        early = values[: max(_PATIENCE * self.baseline - life.baseline_rows, 0)]
        early_baselines = early
        if len(early):
            present = ~np.isnan(early)
            taken = present & (life.counts + present.cumsum(axis=0) <= self.baseline)
            totals = np.cumsum(np.vstack([life.totals, np.where(taken, early, 0)]), axis=0)[1:]
            counts = life.counts + taken.cumsum(axis=0)
            early_baselines = ratio(totals, counts)
            life.totals, life.counts = totals[-1].copy(), counts[-1].copy()
            life.baseline_rows += len(early)
        times, values = np.concatenate([life.times, times]), np.concatenate([life.values, values])
        life.times, life.values = times[-self.reach :].copy(), values[-self.reach :].copy()
        final = ratio(life.totals, life.counts)
        return Stretch(
            track.machine, life, rows, times, values, in_baseline, early_baselines, final
        )
