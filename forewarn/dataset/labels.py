"""What lies ahead of each row, from a label, a remaining life, a run to failure or a log.

Every source is first turned into *work*: for each machine, when it failed or was
taken out, and when it was back as new. One routine then labels the rows from that.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array, runs
from forewarn.core.clock import Clock
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Label, Log, Read
from forewarn.dataset.dataset import (
    ACTIVE,
    EVENT,
    IN_TEST_FILE,
    LABEL,
    LEFT,
    LIFE,
    TIME,
    UNIT,
    Dataset,
)
from forewarn.dataset.failure_log import Work, logged_work, merged_work
from forewarn.dataset.lives import Life, lives_of_machine, lives_table
from forewarn.sources.files import read_whole
from forewarn.sources.numbers import numbers

OUTSIDE_THE_LOG = "readings outside the period of the log"
_STEPS_WHILE_NEW = 5


def add_outcomes(
    table: pd.DataFrame,
    dataset: Dataset,
    label: Label,
    log: Log,
    root: Path,
    counts: Counter[str],
    unmatched: list[str],
) -> pd.DataFrame:
    """Adds LIFE, LABEL, LEFT and EVENT to the table, and returns the table of lives."""
    codes, time = table[UNIT].cat.codes.to_numpy(), table[TIME].to_numpy()
    names, active = table[UNIT].cat.categories, table[ACTIVE].to_numpy()
    machines = {str(names[codes[run.start]]): run for run in runs(codes)}
    work: dict[str, list[Work]] = {}
    unknown = np.zeros(len(table), bool)
    period = -np.inf, np.inf
    if label.log:
        logs = [root / path for path in label.logs]
        work, period = logged_work(logs, log, dataset, table, machines, counts, unmatched)
    elif label.run_to_failure:
        work = _runs_to_failure(
            table, machines, root / label.test_remaining if label.test_remaining else None
        )
    elif label.remaining:
        left = _in_clock_units(table[LEFT].to_numpy(), time, codes)
        work = {name: _countdowns(time[run], left[run]) for name, run in machines.items()}
        unknown = ~(left >= 0)
    elif dataset.horizon:
        failed = table[LABEL].to_numpy()
        work = {name: _marked_failures(time[run], failed[run]) for name, run in machines.items()}
        unknown = np.isnan(failed)
    for name, times in dataset.records.overhauls().items():
        overhauls = [Work(time, time, False) for time in times]
        work[name] = merged_work(sorted([*work.get(name, []), *overhauls]), Counter())
    life, event = np.zeros((2, len(table)), np.int32)
    left = np.zeros(len(table))
    lives: list[Life] = []
    for name, run in machines.items():
        entries = work.get(name, [])
        number, left[run], fails = _ahead(time[run], entries, at_failure_runs=not label.log)
        life[run] = len(lives) + number
        event[run] = np.where(fails, life[run], -1)
        born = _birth(float(time[run.start]), dataset.schema.clock, label)
        seen = active[run]
        lives += lives_of_machine(name, time[run][seen], number[seen], born, entries)
    if (unlogged := (time < period[0]) | (time > period[1])).any():
        counts[OUTSIDE_THE_LOG] = int(unlogged.sum())
        left = np.where(event >= 0, left, np.minimum(left, period[1] - time))
        left[unlogged & ~((event >= 0) & (left <= (dataset.horizon or 0)))] = np.nan
        lives = [
            life._replace(end=min(life.end, max(period[1], life.first_reading))) for life in lives
        ]
    table[LIFE], table[LEFT], table[EVENT] = life, left, event
    if dataset.horizon is None:
        table[LABEL] = table[LABEL].where(active) if LABEL in table else np.nan
        return lives_table(lives)
    due = (event >= 0) & (left <= dataset.horizon)
    known = (due | (left >= dataset.horizon)) & ~unknown & active
    table[LABEL] = np.where(known, due, np.nan)
    failures = sum(entry.failed for entries in work.values() for entry in entries)
    if unseen := failures - len(np.unique(event[due & known])):
        counts["failures with no reading in the horizon before them"] = unseen
    return lives_table(lives)


def _birth(first_time: float, clock: Clock, label: Label) -> float:
    """When a machine was new, if its record shows it: a counter from zero, or a run to failure."""
    if clock.kind == "counter":
        return first_time if 0 <= first_time <= _STEPS_WHILE_NEW * clock.step else np.nan
    return first_time if label.run_to_failure else np.nan


def _ahead(time: Array, entries: list[Work], at_failure_runs: bool) -> tuple[Array, Array, Array]:
    """For one machine's rows: the life, the time left in it, and whether it ends in a failure."""
    starts = np.array([*(entry.start for entry in entries), time[-1]])
    failed = np.array([*(entry.failed for entry in entries), False])
    life = np.searchsorted([entry.end for entry in entries], time, side="right")
    left = starts[life] - time
    down = (left < 0) if at_failure_runs else (left <= 0) & (life < len(entries))
    return life, np.where(down, np.nan, left), failed[life] & ~down


def _marked_failures(time: Array, failed: Array) -> list[Work]:
    """Consecutive marked rows are one failure and its downtime."""
    known = np.flatnonzero(~np.isnan(failed))
    time, failed = np.append(time[known], np.inf), failed[known]
    return [
        Work(time[run.start], time[run.stop], True) for run in runs(failed) if failed[run.start]
    ]


def _in_clock_units(left: Array, time: Array, codes: Array) -> Array:
    """Remaining life may be in hours or days while time is in seconds; its slope tells."""
    falling = (np.diff(left) < 0) & (np.diff(codes) == 0)
    if not falling.any():
        raise ForewarnError(
            "label.remaining never falls. Name the column that counts down to failure."
        )
    # From one fall to the next within a life, since a coarse countdown falls only now and then.
    falls = 1 + np.flatnonzero(falling)
    life = np.append(0, np.cumsum((np.diff(left) > 0) | (np.diff(codes) != 0)))
    within = np.diff(life[falls]) == 0
    if not within.any():
        return left
    slope = np.diff(time[falls])[within].sum() / -np.diff(left[falls])[within].sum()
    usual = np.array([1, 60, 3_600, 86_400, 604_800])
    nearest = usual[np.abs(np.log(usual / slope)).argmin()]
    return left * (nearest if 0.8 < nearest / slope < 1.25 else slope)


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


def _runs_to_failure(
    table: pd.DataFrame, machines: dict[str, slice], remaining: Path | None
) -> dict[str, list[Work]]:
    ends = {name: float(table[TIME].iloc[run.stop - 1]) for name, run in machines.items()}
    cut_short = [name for name, run in machines.items() if table[IN_TEST_FILE].iloc[run.start]]
    lengths = pd.Series({name: run.stop - run.start for name, run in machines.items()})
    tested, trained = lengths[cut_short], lengths.drop(cut_short)
    if not remaining and len(tested) >= 5 and tested.median() < 0.75 * trained.median():
        raise ForewarnError(
            f"The test machines end after a median of {tested.median():.0f} readings, the others "
            f"after {trained.median():.0f}, so they seem cut short of failure. Name a file of the "
            "life that each has left in label.test_remaining (init: --test-remaining)."
        )
    if remaining:
        cells = read_whole(remaining, Read())
        left = numbers(cells, list(cells.columns)[-1])
        if len(left) != len(cut_short) or np.isnan(left).any():
            raise ForewarnError(
                f"{remaining} has {np.isfinite(left).sum()} numbers, but data.test has "
                f"{len(cut_short)} machines. Give one for each, in the order of their names."
            )
        ends |= {name: ends[name] + extra for name, extra in zip(cut_short, left, strict=True)}
    return {name: [Work(end, np.inf, True)] for name, end in ends.items()}
