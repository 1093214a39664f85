"""Following machines through time, in pieces of any size.

Training, batch scoring and live scoring all feed readings to a Tracker, and compute their features
from the batches that it makes. How the readings were cut up changes nothing.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from forewarn.core import limits
from forewarn.core.arrays import Array, runs
from forewarn.dataset.lives import Repairs
from forewarn.dataset.records import Records
from forewarn.dataset.running import settled
from forewarn.features.batch import PATIENCE, Batch, Stretch, stored_baseline
from forewarn.features.branches import LEAP, MOST_BRANCHES, OUTAGE, SILENCE, Branch, Life, Track
from forewarn.features.flags import Flag
from forewarn.features.memory import Remembered, Scope, Segment, surviving
from forewarn.features.transforms import Transforms
from forewarn.sources.names import fold
from forewarn.sources.schema import Readings

_CELLS_PER_BATCH = 200_000  # so that a batch's arrays fit the processor's cache
_LEAST_ROWS_PER_BATCH = 1_000
_FALSE_START = 3  # readings: so few before an outage were more likely dated wrongly
_MOST_REMARKS = 100


class Tracker:
    """Remembers each machine. `tracks` is all of its state, and an archive can store it."""

    def __init__(
        self,
        transforms: Transforms,
        new: bool = False,
        repairs: Repairs | None = None,
        records: Records | None = None,
    ) -> None:
        """With `new`, a machine that is not known is new at its first reading."""
        self.transforms, self.records = transforms, records
        self.tracks: dict[str, Track] = {}
        self.repairs: Repairs = {}
        self.remarks: list[str] = []  # for the user; whoever shows them empties the list
        self._schema, self._known = transforms.schema, transforms.lives
        self._new_until = np.inf if new else self._known.new_until
        self.add_repairs(self._known.repairs)
        self.add_repairs(repairs or {})

    def add_repairs(self, repairs: Repairs) -> None:
        """From these times on, the machines are as new."""
        for machine, times in repairs.items():
            self.repairs[fold(machine)] = sorted({*self.repairs.get(fold(machine), []), *times})

    def silent(self, at_least: float = 0) -> dict[str, float]:
        """The machines that have stopped reporting while others go on, and their last times.

        `at_least` is for how long, in the clock's units.
        """
        if self._schema.clock.kind != "dates" or not self.tracks:
            return {}
        tracks, step = list(self.tracks.values()), self._schema.clock.step
        # One reading far ahead proves nothing, so it takes two in step to move the present.
        leaders = [track.leader for track in tracks]
        steady = [leader.intervals[1] <= LEAP * leader.pace(step) for leader in leaders]
        last = np.array([leader.last for leader in leaders])
        first = np.array([track.first_heard for track in tracks])
        pace = np.array([leader.pace(step) for leader in leaders])
        quiet = silent_machines(first, last, np.maximum(pace, at_least / SILENCE), np.array(steady))
        return {tracks[at].machine: float(last[at]) for at in np.flatnonzero(quiet)}

    def batches(self, readings: Readings, flags: Array) -> Iterator[Batch]:
        """The readings in service, taken in their order of arrival. Sets each row's `flags`.

        Each batch must be worked on before the next is asked for, which starts from its memory.
        """
        return chain.from_iterable(self.lanes(readings, flags))

    def lanes(self, readings: Readings, flags: Array) -> list[Iterator[Batch]]:
        """As `batches`, in series that share no machine and so can be worked on side by side."""
        size = max(_CELLS_PER_BATCH // readings.values.shape[1], _LEAST_ROWS_PER_BATCH)
        if not self._schema.series:
            flags[readings.running != 1] |= Flag.NOT_RUNNING
            order = np.flatnonzero(readings.running == 1)
            starts = np.arange(0, len(order), size)
        else:
            timed = np.isfinite(readings.time) | (self._schema.time is None)
            placed = (readings.unit.codes >= 0) & timed
            flags[~placed] |= Flag.NO_MACHINE_OR_TIME
            order = np.flatnonzero(placed)
            order = order[np.argsort(readings.unit.codes[order], kind="stable")]
            machine = readings.unit.codes[order]
            starts = np.unique(np.searchsorted(machine, machine[::size]))
        lanes = (order[start:end] for start, end in pairwise([*starts.tolist(), len(order)]))
        return [self._lane(readings, rows, size, flags) for rows in lanes]

    def _lane(self, readings: Readings, rows: Array, size: int, flags: Array) -> Iterator[Batch]:
        if not self._schema.series:
            yield Batch(self.transforms, readings, rows, [], self.records)
            return
        for part in np.array_split(rows, max(round(len(rows) / size), 1)):
            yield from self._batches_of(readings, part, flags)

    def _batches_of(self, readings: Readings, order: Array, flags: Array) -> Iterator[Batch]:
        """One batch, and one more each time that some machine's readings change branch."""
        codes = readings.unit.codes[order]
        waiting = [
            self._arrivals(readings.unit.names[codes[run.start]], readings, order[run], flags)
            for run in runs(codes)
        ]
        while waiting:
            stretches: list[Stretch] = []
            left = []
            for track, rows, times in waiting:
                taken = self._follow(track, rows, times, readings.running, flags, stretches)
                if taken < len(rows):
                    left.append((track, rows[taken:], times[taken:]))
            waiting = left
            if stretches:
                rows = np.concatenate([stretch.rows for stretch in stretches])
                yield Batch(self.transforms, readings, rows, stretches, self.records)

    def _arrivals(
        self, name: str, readings: Readings, rows: Array, flags: Array
    ) -> tuple[Track, Array, Array]:
        """A machine's track, and its rows and their times without those that repeat the last."""
        track = self._track(name)
        if self._schema.unit and track.machine not in self._known:
            flags[rows] |= Flag.NEW_MACHINE
        if self._schema.time:
            times = readings.time[rows]
        else:
            times = max(track.leader.last, -1) + 1.0 + np.arange(len(rows))
        repeated = times == np.concatenate([[track.previous], times[:-1]])
        track.previous = float(times[-1])
        if repeated.any():
            flags[rows[repeated]] |= Flag.REPEATED
            rows, times = rows[~repeated], times[~repeated]
        return track, rows, times

    def _track(self, name: str) -> Track:
        if (key := fold(name)) not in self.tracks:
            count = len(self.tracks) + 1
            limits.require_within(count, limits.MACHINES, "machines", "Check data.unit.")
            self.tracks[key] = Track(self._known.identify(name))
            if self._schema.unit and fold(spelling := self._known.spelling_of(name)) != key:
                self._remark(f"'{name}' is taken for the machine '{spelling}'.")
        return self.tracks[key]

    def _remark(self, text: str) -> None:
        if len(self.remarks) < _MOST_REMARKS:
            self.remarks.append(text)

    def _follow(
        self,
        track: Track,
        rows: Array,
        times: Array,
        running: Array,
        flags: Array,
        stretches: list[Stretch],
    ) -> int:
        """Takes the next readings that continue one branch. Returns how many are dealt with."""
        for first, time in enumerate(map(float, times)):
            if branch := track.branch_for(time, self._schema.clock.step):
                break
            seen = any(other.last == time for other in track.branches)
            flags[rows[first]] |= Flag.REPEATED if seen else Flag.LATE
        else:
            return len(rows)
        if (latest := track.branches[-1]) is not branch and time < latest.last:
            before, now = map(self._schema.clock.say_time, (latest.last, time))
            self._remark(
                f"{track.machine}: the time went back from {before} to {now}, so one of them is "
                "wrong. Readings on either side of the leap are judged apart."
            )
        end = first + 1
        if end < len(times):
            later = times[end:]
            breaks = (later <= times[first:-1]) | (later > track.uncontested_until(branch))
            end += int(breaks.argmax()) if breaks.any() else len(later)
        rows, times = rows[first:end], times[first:end]
        track.first_heard = min(track.first_heard, time)
        for part, leap, outage, repaired in self._parts(track, branch, times):
            child = self._extend(
                track.machine,
                self._resumed(branch, float(times[part.start]), outage, repaired),
                rows[part],
                times[part],
                running,
                flags,
                stretches,
            )
            recent = [branch.last, *times[part][-3:].tolist()]
            steps = [later - earlier for earlier, later in pairwise(recent) if earlier > -np.inf]
            child = replace(child, intervals=(*branch.intervals, *steps)[-2:])  # type: ignore[arg-type]
            track.continue_with(branch, child, float(times[part.start]) if leap else None)
            branch = child
        return end

    def _parts(
        self, track: Track, branch: Branch, times: Array
    ) -> Iterator[tuple[slice, bool, bool, float]]:
        """Rising times cut at repairs, outages and the leaps whose branches will be kept.

        With each part come whether a leap and an outage lead to it, and the last repair before it.
        """
        intervals = times - np.concatenate([[branch.last], times[:-1]])
        earlier = np.concatenate([branch.intervals, np.where(intervals < np.inf, intervals, 0)])
        pace = np.maximum(np.minimum(earlier[:-2], earlier[1:-1]), self._schema.clock.step)
        leap = intervals > LEAP * pace
        outage = (intervals > np.maximum(OUTAGE * pace, self.transforms.routine_gap)) & (
            intervals < np.inf
        )
        repairs = [-np.inf, *self.repairs.get(fold(track.machine), [])]
        repair = np.searchsorted(repairs, times, side="right") - 1
        starts = [0]
        if len(times) > 1:
            cuts = outage | (np.diff(repair, prepend=-1) != 0)
            cuts[np.flatnonzero(leap)[-MOST_BRANCHES:]] = True
            starts = np.flatnonzero(cuts).tolist()
        for start, end in pairwise([*starts, len(times)]):
            yield slice(start, end), bool(leap[start]), bool(outage[start]), repairs[repair[start]]

    @staticmethod
    def _resumed(branch: Branch, time: float, outage: bool, repaired: float) -> Branch:
        """The branch as a reading finds it, after any repair or outage since the last one."""
        if outage and branch.readings <= _FALSE_START:
            branch = Branch(until=branch.until, readings=branch.readings)
        if repaired != branch.repaired or branch.last == -np.inf:
            # A repair since the previous reading was watched from the start.
            watched = repaired if -np.inf < branch.last < repaired else time
            return replace(branch, repaired=repaired, watched_since=watched, life=None, position=0)
        if outage and branch.life:
            return replace(branch, position=0, resumed=True, after_outage=True)
        return branch

    def _extend(
        self,
        machine: str,
        branch: Branch,
        rows: Array,
        times: Array,
        running: Array,
        flags: Array,
        stretches: list[Stretch],
    ) -> Branch:
        """The branch after these readings. Those in service become a stretch of the batch."""
        active, since_stop = settled(running[rows], self._schema.startup, branch.since_stop)
        heard: dict[str, Any] = {
            "last": float(times[-1]),
            "readings": branch.readings + len(rows),
            "since_stop": since_stop,
        }
        if not active.all():
            flags[rows[~active]] |= Flag.NOT_RUNNING
            rows, times = rows[active], times[active]
            if not len(rows):
                return replace(branch, **heard)
        shares, stored = (Scope.RUN if branch.position else Scope.LIFE), Remembered()
        if (life := branch.life) is None:
            life, stored, resumed = self._begin(machine, branch, float(times[0]))
            shares, branch = Scope.MACHINE, replace(branch, resumed=resumed, after_outage=False)
        if stretches and stretches[-1].segment.after is branch.memory:
            segment = Segment(len(rows), shares, stored)
        else:
            segment = Segment(len(rows), Scope.NOTHING, surviving(branch.memory, shares) | stored)
        stretches.append(Stretch(machine, rows, times, life, branch, segment))
        return replace(
            branch,
            life=replace(life, readings=life.readings + len(rows)),
            position=branch.position + len(rows),
            memory=segment.after,
            **heard,
        )

    def _begin(self, machine: str, branch: Branch, time: float) -> tuple[Life, Remembered, bool]:
        """The life of a first reading, its stored baseline, and whether it is joined midway."""
        known, as_new = self._known, Life(time, time, True, 0)
        if self._schema.time is None:
            return as_new, {}, False
        if (stored := known.life_at(machine, branch.repaired, time)) is not None:
            life = Life(float(known.born[stored]), float(known.first_reading[stored]), True, 0)
            if life.first_seen == time or not len(known.seen):
                return life, {}, False
            baseline = stored_baseline(known.totals[stored], known.counts[stored])
            return replace(life, readings=int(known.seen[stored])), baseline, True
        since_repair = branch.watched_since - branch.repaired
        counts_from_new = self._new_until is not None and branch.watched_since <= self._new_until
        if since_repair <= self.transforms.baseline * self._schema.clock.step or counts_from_new:
            return as_new, {}, False
        # No baseline is taken from a slice of a life, because that would hide its wear.
        born = branch.repaired if branch.repaired > -np.inf else np.nan
        return Life(born, time, False, PATIENCE * self.transforms.baseline), {}, True


def silent_machines(first: Array, last: Array, pace: Array, steady: Array) -> Array:
    """By machine, from the times of its first and last reading and its usual interval.

    One is silent if another, which was already reporting by then, has gone on for long since.
    Runs that merely follow each other are not. Only the `steady` machines' times are trusted.
    """
    order = np.argsort(first, kind="stable")
    furthest = np.maximum.accumulate(np.where(steady, last, -np.inf)[order])
    others_reach = furthest[np.maximum(np.searchsorted(first[order], last, side="right") - 1, 0)]
    return np.isfinite(last) & (others_reach > last + SILENCE * pace)
