"""What lies ahead of each row.

Every source of outcomes is first turned into *work* (outcome_sources.py): for each machine, when
it failed or was taken out, and when it was back as new. One routine then labels the rows from that.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array
from forewarn.core.clock import Clock
from forewarn.core.params import Label
from forewarn.dataset.dataset import ACTIVE, EVENT, LABEL, LEFT, LIFE, TIME, Dataset
from forewarn.dataset.failure_log import Work, merged_work
from forewarn.dataset.lives import Life, lives_of_machine
from forewarn.dataset.outcome_sources import Machines, Source, machines_in

UNSEEN = "failures with no reading in the horizon before them"
OUTSIDE_THE_LOG = "readings outside the period of the log"
_STEPS_WHILE_NEW = 5


@dataclass(frozen=True)
class Labeller:
    """Labels one ordered partition at a time."""

    dataset: Dataset
    label: Label
    source: Source

    def count_lives(self, table: pd.DataFrame) -> int:
        """How many lives `add_outcomes` will find."""
        work = self._work(table, machines_in(table), Counter())
        return sum(len(entries) + 1 for entries in work.values())

    def add_outcomes(
        self, table: pd.DataFrame, lives_before: int, counts: Counter[str]
    ) -> list[Life]:
        """Adds LIFE, LABEL, LEFT and EVENT to the table, and returns its lives."""
        horizon, machines = self.dataset.horizon, machines_in(table)
        time, active = table[TIME].to_numpy(), table[ACTIVE].to_numpy()
        work, unknown = self._work(table, machines, counts), self.source.unknown(table)
        life, event = np.zeros((2, len(table)), np.int32)
        left = np.zeros(len(table))
        lives: list[Life] = []
        for name, run in machines.items():
            number, left[run], fails = _ahead(time[run], work[name], not self.label.log)
            life[run] = lives_before + len(lives) + number
            event[run] = np.where(fails, life[run], -1)
            born = _birth(float(time[run.start]), self.dataset.schema.clock, self.label)
            seen = active[run]
            lives += lives_of_machine(name, time[run][seen], number[seen], born, work[name])
        kept_from, kept_until = self.source.period
        if np.isfinite(self.source.period).any():
            unlogged = (time < kept_from) | (time > kept_until)
            counts[OUTSIDE_THE_LOG] += int(unlogged.sum())
            left = np.where(event >= 0, left, np.minimum(left, kept_until - time))
            left[unlogged & ~((event >= 0) & (left <= (horizon or 0)))] = np.nan
            lives = [
                entry._replace(end=min(entry.end, max(kept_until, entry.first_reading)))
                for entry in lives
            ]
        if not self.dataset.schema.series:
            left[:] = 0  # a snapshot has no future
        table[LIFE], table[LEFT], table[EVENT] = life, left, event
        if horizon is None:
            table[LABEL] = table[LABEL].where(active) if LABEL in table else np.nan
            return lives
        due = (event >= 0) & (left <= horizon)
        known = (due | (left >= horizon)) & ~unknown & active
        table[LABEL] = np.where(known, due, np.nan)
        failures = sum(entry.failed for entries in work.values() for entry in entries)
        if unseen := failures - len(np.unique(event[due & known])):
            counts[UNSEEN] += unseen
        return lives

    @cached_property
    def _overhauls(self) -> dict[str, list[float]]:
        return self.dataset.records.overhauls()

    def _work(
        self, table: pd.DataFrame, machines: Machines, counts: Counter[str]
    ) -> dict[str, list[Work]]:
        found = self.source.work(table, machines, counts)
        for name in machines.keys() & self._overhauls.keys():
            overhauls = [Work(time, time, False) for time in self._overhauls[name]]
            found[name] = merged_work(sorted([*found.get(name, []), *overhauls]), Counter())
        return {name: found.get(name, []) for name in machines}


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
