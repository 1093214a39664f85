"""Scoring a record rather than a feed: its rows may stand in any order, and its end is known."""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import compress
from typing import Self

import numpy as np

from forewarn.core.arrays import Array, runs
from forewarn.core.clock import Clock
from forewarn.features.branches import LEAP
from forewarn.features.flags import Flag
from forewarn.features.tracker import silent_machines
from forewarn.scoring.model import Scores
from forewarn.scoring.scorer import Scorer
from forewarn.sources.cells import Words
from forewarn.sources.names import fold
from forewarn.sources.schema import Readings, Schema

_PACE_ROWS = 3  # a machine's last, which give its usual interval
_IN_STEP = 1.5  # steps within which a reading follows on from another
_MOST_MISDATED = 0.2  # share of a machine's rows; with more out of place, it is merely unsorted


@dataclass(frozen=True)
class Chronology:
    """What the machines and times of a whole record say of it."""

    ahead: Array  # by row: its time seems wrong
    in_order: bool = True  # each machine's times never fall
    silent: dict[str, float] = field(default_factory=dict)  # by machine, when it last reported

    @classmethod
    def from_times(cls, machine: Words, time: Array, schema: Schema) -> Self:
        """For rows in the order of the file."""
        ahead = np.zeros(len(time), bool)
        if not (schema.series and schema.time):
            return cls(ahead)
        order = _by_machine(machine, time)
        in_order, ends, step = True, {}, schema.clock.step
        for run in runs(machine.codes[order]):
            rows = order[run]
            times = time[rows]
            if (np.diff(times) < 0).any():
                in_order, ahead[rows] = False, _dated_ahead(times, schema.clock)
                times = np.sort(times[~ahead[rows]])
            intervals = [0, *np.diff(times[-_PACE_ROWS:])][-2:]
            pace = max(step, min(intervals))
            name = machine.names[machine.codes[rows[0]]]
            ends[name] = times[0], times[-1], pace, intervals[-1] <= LEAP * pace
        if not ends or schema.clock.kind != "dates":
            return cls(ahead, in_order)
        quiet = silent_machines(*map(np.array, zip(*ends.values(), strict=True)))
        return cls(ahead, in_order, {name: ends[name][1] for name in compress(ends, quiet)})

    def silent_flags(self, readings: Readings) -> Array:
        """For any piece of the record: SILENT on a silent machine's last reading, if it ran."""
        since = {fold(name): time for name, time in self.silent.items()}
        last = readings.unit.lookup([since.get(fold(name), np.nan) for name in readings.unit.names])
        return np.int32(Flag.SILENT) * ((readings.time == last) & (readings.running != 0))


def _by_machine(machine: Words, time: Array) -> Array:
    """The rows that have a machine and a time, each machine's in the order of the file."""
    rows = np.flatnonzero((machine.codes >= 0) & np.isfinite(time))
    return rows[np.argsort(machine.codes[rows], kind="stable")]


def first_and_last_rows(machine: Words, time: Array) -> Array | None:
    """The few rows of a piece that `Chronology` needs of it; None if a machine's times fall."""
    order = _by_machine(machine, time)
    codes = machine.codes[order]
    if ((np.diff(time[order]) < 0) & (np.diff(codes) == 0)).any():
        return None
    later = np.append(codes, np.full(_PACE_ROWS, -1))[_PACE_ROWS:]
    return order[(np.diff(codes, prepend=-1) != 0) | (later != codes)]


def _dated_ahead(times: Array, clock: Clock) -> Array:
    """The few rows of a record in time order whose times lie ahead of the rows around them.

    A run of them is taken to be wrong if it leaps ahead, and then meets other rows' times or lies
    apart beyond the end. Overlapping exports and rows out of place are merely sorted in.
    """
    ahead = times > np.minimum.accumulate(times[::-1])[::-1]
    if ahead.mean() > _MOST_MISDATED:  # a row dated back puts all before it ahead
        if (np.diff(times) < 0).mean() > _MOST_MISDATED:
            return np.zeros(len(times), bool)
        ahead &= ~_longest_rising(times)
    if ahead.mean() > _MOST_MISDATED:
        return np.zeros(len(times), bool)
    others = np.unique(times[~ahead])
    for run in runs(ahead):
        if ahead[run.start]:
            first = times[run.start]
            leaps = first - times[run.stop :][:1].sum() > LEAP * clock.step
            collides = others[np.searchsorted(others, first).clip(max=len(others) - 1)] == first
            ahead[run] = leaps and (collides or first > others[-1] + _IN_STEP * clock.step)
    return ahead


def _longest_rising(times: Array) -> Array:
    """Which of the times form their longest rising subsequence."""
    tails: list[float] = []
    lengths = []
    for time in times.tolist():
        lengths.append(length := bisect_left(tails, time))
        tails[length : length + 1] = [time]
    chosen, wanted = np.zeros(len(times), bool), len(tails) - 1
    for row in reversed(range(len(times))):
        if lengths[row] == wanted:
            chosen[row], wanted = True, wanted - 1
    return chosen


def score_record(
    scorer: Scorer, readings: Readings, expected: bool = False, chronology: Chronology | None = None
) -> Scores:
    """Each machine's readings are taken in time order. The scores are in the order of the rows.

    With `expected`, they hold both EXPECTED and STUCK.
    """
    schema = scorer.tracker.transforms.schema
    chronology = chronology or Chronology.from_times(readings.unit, readings.time, schema)
    flags = chronology.ahead * np.int32(Flag.DATED_AHEAD) | chronology.silent_flags(readings)
    if chronology.in_order:
        return scorer.score(readings, flags, expected=expected, stuck=expected)
    # Of two rows with one time, the first is judged and the second flagged as repeated.
    order = np.lexsort((chronology.ahead, readings.time))
    scores = scorer.score(readings.take(order), flags[order], expected=expected, stuck=expected)
    back = np.argsort(order)
    return {name: values[back] for name, values in scores.items()}
