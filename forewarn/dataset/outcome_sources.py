"""When each machine failed or was worked on: from a log, a label, a countdown or a run to failure.

What needs all the machines is settled once, from an outline. The rest takes one partition.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array, runs
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Label, Log, Read
from forewarn.dataset.dataset import ACTIVE, IN_TEST_FILE, LABEL, LEFT, TIME, UNIT, Dataset
from forewarn.dataset.failure_log import Work, logged_work, read_entries, usual_downtime
from forewarn.dataset.intake import Intake
from forewarn.dataset.log_period import logged_period
from forewarn.sources.files import read_whole
from forewarn.sources.numbers import numbers

Machines = dict[str, slice]  # each one's rows in a table
_USUAL_UNITS = np.array([1, 60, 3_600, 86_400, 604_800])  # of a countdown, in seconds


@dataclass(frozen=True)
class Outline:
    """The little that must be known of all partitions before any is labelled."""

    machines: pd.DataFrame  # by name: rows, test_rows, starts_in_test, end
    active_rows: int
    times: Array  # of every so many readings, and of each machine's last
    countdown: Array  # how often it falls, and the time and the amount between falls

    @property
    def rows(self) -> int:
        """How many the table has."""
        return int(self.machines["rows"].sum())

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Of all these partitions."""
        return cls(
            pd.concat([part.machines for part in parts]),
            sum(part.active_rows for part in parts),
            np.concatenate([part.times for part in parts]),
            np.sum([part.countdown for part in parts], axis=0),
        )


def machines_in(table: pd.DataFrame) -> Machines:
    """Where each machine's rows lie in an ordered table."""
    codes, names = table[UNIT].cat.codes.to_numpy(), table[UNIT].cat.categories
    return {str(names[codes[run.start]]): run for run in runs(codes)}


def outline_of(table: pd.DataFrame, stride: int) -> Outline:
    """Of one ordered partition, with the time of every `stride`-th reading."""
    machines, time, tested = (
        machines_in(table),
        table[TIME].to_numpy(),
        table[IN_TEST_FILE].to_numpy(),
    )
    starts, ends = np.array([(run.start, run.stop) for run in machines.values()]).T
    summary = {
        "rows": ends - starts,
        "test_rows": np.add.reduceat(tested.astype(int), starts),
        "starts_in_test": tested[starts],
        "end": time[ends - 1],
    }
    noted = (np.arange(len(table)) - np.repeat(starts, ends - starts)) % stride == 0
    noted[ends - 1] = True
    countdown = _falls(table) if LEFT in table else np.zeros(3)
    return Outline(
        pd.DataFrame(summary, list(machines)), int(table[ACTIVE].sum()), time[noted], countdown
    )


def _falls(table: pd.DataFrame) -> Array:
    """From one fall to the next within a life, since a coarse countdown falls only now and then."""
    left, time = table[LEFT].to_numpy(), table[TIME].to_numpy()
    same_machine = np.diff(table[UNIT].cat.codes.to_numpy()) == 0
    falls = 1 + np.flatnonzero((np.diff(left) < 0) & same_machine)
    life = np.append(0, np.cumsum((np.diff(left) > 0) | ~same_machine))
    within = np.diff(life[falls]) == 0
    return np.array(
        [len(falls), np.diff(time[falls])[within].sum(), -np.diff(left[falls])[within].sum()]
    )


class Source:
    """No record of failures over time. Its subclasses have one."""

    period: tuple[float, float] = (-np.inf, np.inf)  # in which it was kept

    def work(
        self, table: pd.DataFrame, machines: Machines, counts: Counter[str]
    ) -> dict[str, list[Work]]:
        """Each machine's failures and planned work in order. `counts` learns of merged entries."""
        return {}

    def unknown(self, table: pd.DataFrame) -> Array:
        """The rows about which it says nothing."""
        return np.zeros(len(table), bool)


@dataclass
class _Logged(Source):
    entries: pd.DataFrame
    step: float
    downtime: float | None
    period: tuple[float, float]

    def work(
        self, table: pd.DataFrame, machines: Machines, counts: Counter[str]
    ) -> dict[str, list[Work]]:
        return logged_work(self.entries, table, machines, self.step, self.downtime, counts)


@dataclass
class _RunsToFailure(Source):
    ends: dict[str, float]

    def work(
        self, table: pd.DataFrame, machines: Machines, counts: Counter[str]
    ) -> dict[str, list[Work]]:
        return {name: [Work(self.ends[name], np.inf, True)] for name in machines}


@dataclass
class _Countdown(Source):
    unit: float  # of the countdown, in the clock's

    def work(
        self, table: pd.DataFrame, machines: Machines, counts: Counter[str]
    ) -> dict[str, list[Work]]:
        time, left = table[TIME].to_numpy(), table[LEFT].to_numpy() * self.unit
        return {name: _countdowns(time[run], left[run]) for name, run in machines.items()}

    def unknown(self, table: pd.DataFrame) -> Array:
        return ~(table[LEFT].to_numpy() >= 0)


class _Marked(Source):
    def work(
        self, table: pd.DataFrame, machines: Machines, counts: Counter[str]
    ) -> dict[str, list[Work]]:
        time, failed = table[TIME].to_numpy(), table[LABEL].to_numpy()
        return {name: _marked_failures(time[run], failed[run]) for name, run in machines.items()}

    def unknown(self, table: pd.DataFrame) -> Array:
        return table[LABEL].isna().to_numpy()


def outcome_source(
    outline: Outline, dataset: Dataset, label: Label, log: Log, root: Path, intake: Intake
) -> Source:
    """The source that the params name. `intake` learns what became of a log's entries."""
    schema = dataset.schema
    if label.log:
        paths, machines = [root / path for path in label.logs], list(outline.machines.index)
        entries = read_entries(paths, log, schema, machines, intake)
        period = Source.period
        if schema.clock.kind == "dates" and not log.complete:
            period = logged_period(entries["machine"], entries["start"], outline.times)
        # Planned work on one component is an input of the models, and the machine's life goes on.
        entries = entries[(entries["failed"] == 1) | (entries["component"] == "")]
        return _Logged(
            entries, schema.clock.step, usual_downtime(log, schema, dataset.horizon), period
        )
    if label.run_to_failure:
        remaining = root / label.test_remaining if label.test_remaining else None
        return _RunsToFailure(
            _failure_times(outline.machines, None if intake.sampled else remaining)
        )
    if label.remaining:
        return _Countdown(_countdown_unit(*outline.countdown))
    return _Marked() if dataset.horizon else Source()


def _countdown_unit(falls: float, elapsed: float, counted: float) -> float:
    """Remaining life may be in hours or days while time is in seconds; its slope tells."""
    if not falls:
        raise ForewarnError(
            "label.remaining never falls. Name the column that counts down to failure."
        )
    if not counted:
        return 1.0
    slope = elapsed / counted
    nearest = _USUAL_UNITS[np.abs(np.log(_USUAL_UNITS / slope)).argmin()]
    return float(nearest if 0.8 < nearest / slope < 1.25 else slope)


def _failure_times(machines: pd.DataFrame, remaining: Path | None) -> dict[str, float]:
    """Each machine's last reading, plus the life that a test machine had left."""
    ends, is_test = machines["end"].copy(), machines["starts_in_test"]
    tested, trained = machines["rows"][is_test], machines["rows"][~is_test]
    if not remaining and len(tested) >= 5 and tested.median() < 0.75 * trained.median():
        raise ForewarnError(
            f"The test machines end after a median of {tested.median():.0f} readings, the others "
            f"after {trained.median():.0f}, so they seem cut short of failure. Name a file of the "
            "life that each has left in label.test_remaining (init: --test-remaining)."
        )
    if remaining:
        cells = read_whole(remaining, Read())
        left = numbers(cells, list(cells.columns)[-1])
        if len(left) != len(tested) or np.isnan(left).any():
            raise ForewarnError(
                f"{remaining} has {np.isfinite(left).sum()} numbers, but data.test has "
                f"{len(tested)} machines. Give one for each, in the order of their names."
            )
        ends[is_test] += left
    return dict(ends.items())


def _marked_failures(time: Array, failed: Array) -> list[Work]:
    """Consecutive marked rows are one failure and its downtime."""
    known = np.flatnonzero(~np.isnan(failed))
    time, failed = np.append(time[known], np.inf), failed[known]
    return [
        Work(time[run.start], time[run.stop], True) for run in runs(failed) if failed[run.start]
    ]


def _countdowns(time: Array, left: Array) -> list[Work]:
    """A life ends where the remaining life rises again."""
    known = np.flatnonzero(left >= 0)
    time, left = np.append(time[known], np.inf), left[known]
    lives = np.cumsum(np.diff(left, prepend=np.inf) > 0)
    work = []
    for run in runs(lives):
        last = run.start + int(np.argmin(left[run])) if left[run.stop - 1] == 0 else run.stop - 1
        failure = time[last] + left[last]
        work.append(Work(min(failure, time[run.stop]), time[run.stop], failure <= time[run.stop]))
    return work
