"""The ingested table: the user's columns, and those that the pipeline adds."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array, Table
from forewarn.dataset.lives import Repairs, lives_table, repairs_of
from forewarn.dataset.records import Records
from forewarn.sources.cells import Words
from forewarn.sources.schema import FILE, Readings, Schema
from forewarn.sources.times import as_dates

# The prefix keeps these apart from any name that a plant would use.
UNIT = "fw:unit"
TIME = "fw:time"  # the row's number within its machine, where the data has no time
RUNNING = "fw:running"
ACTIVE = "fw:active"  # running, and past its start-up
IN_TEST_FILE = "fw:in_test_file"
LIFE = "fw:life"  # its row in the table of lives
LABEL = "fw:label"  # NaN where the outcome is not known
LEFT = "fw:left"  # time until the life ends or the record does; NaN during downtime
EVENT = "fw:event"  # the failure that ends the life, or -1
OUTCOME_COLUMNS = [UNIT, TIME, LIFE, LABEL, LEFT, EVENT]


@dataclass(frozen=True)
class Dataset:
    """What the table is. Its rows are in order of machine and time."""

    schema: Schema
    modes: list[str] = field(default_factory=list)
    labelled: bool = False
    ordered: bool = False
    horizon: float | None = None
    lives: Table = field(default_factory=lives_table)  # dataset/lives.py describes it
    records: Records = field(default_factory=Records)  # the plant's other tables

    @cached_property
    def repairs(self) -> Repairs:
        """By machine, the times at which it was back in service as new."""
        return repairs_of(self.lives)

    @property
    def failed_lives(self) -> int:
        """How many lives with readings end in a failure. Counting them takes no horizon."""
        return int((~self.lives["censored"] & (self.lives["readings"] > 0)).sum())

    def readings(self, table: pd.DataFrame) -> Readings:
        """Rows of the table, as a scorer takes them."""
        return Readings(
            words_of(table[UNIT]),
            table[TIME].to_numpy(),
            table[self.schema.sensors].to_numpy(float),
            {name: words_of(table[name]) for name in self.schema.categories},
            table[RUNNING].to_numpy(float),
        )

    def shown_times(self, times: Array) -> Array | pd.DatetimeIndex:
        """As dates, where the clock has them."""
        return as_dates(times) if self.schema.clock.kind == "dates" else times

    def keys(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The columns by which a user finds these rows again."""
        keys = rows[self.schema.identifiers].reset_index(drop=True)
        if self.schema.unit or self.schema.per_file:
            keys[self.schema.unit or FILE] = rows[UNIT].astype(str).to_numpy()
        if self.schema.time:
            keys[self.schema.time] = self.shown_times(rows[TIME].to_numpy())
        elif not self.schema.identifiers:
            keys["row"] = rows[TIME].to_numpy().astype(int) + 1
        return keys


def words_of(column: pd.Series) -> Words:
    """A categorical column as words."""
    return Words(column.cat.codes.to_numpy(np.int32), list(column.cat.categories))


def count_failures(rows: pd.DataFrame, dataset: Dataset) -> int:
    """With a horizon, the failures that some row is due for; otherwise the failed rows.

    Where no row has a label, it is the lives that end in a failure.
    """
    if not dataset.labelled:
        return dataset.failed_lives
    due = rows[LABEL] == 1
    return int(rows[EVENT][due].nunique() if dataset.horizon else due.sum())


def occasions(rows: pd.DataFrame, dataset: Dataset) -> Array:
    """For each due row, a number shared by the failures that came at once; -1 for other rows.

    Machines that stop together, as in a site-wide trip, are one piece of evidence and not many.
    """
    due = rows[LABEL].to_numpy() == 1
    if not dataset.horizon:
        return np.where(due, np.arange(len(rows)), -1)
    if dataset.schema.clock.kind != "dates":
        return np.where(due, rows[EVENT], -1)
    by_row = np.full(len(rows), -1)
    by_row[due] = occasions_of((rows[TIME] + rows[LEFT]).to_numpy()[due], dataset.schema.clock.step)
    return by_row


def occasions_of(failed_at: Array, step: float) -> Array:
    """For each time of failure, a number shared by those within one `step` of the first."""
    times, position = np.unique(failed_at, return_inverse=True)
    numbers, number, began = np.empty(len(times), int), -1, -np.inf
    for at, time in enumerate(times.tolist()):
        if time - began >= step:
            number, began = number + 1, time
        numbers[at] = number
    return numbers[position]


def count_occasions(rows: pd.DataFrame, dataset: Dataset) -> int:
    """As `count_failures`, but failures that came at once count as one."""
    numbers = occasions(rows, dataset)
    return len(np.unique(numbers[numbers >= 0]))


def leakage_gap(dataset: Dataset, window: int) -> float:
    """The time that must part training rows from test rows, if windows are so many readings long.

    A label looks a horizon ahead, and a feature a window back.
    """
    if not dataset.schema.series:
        return 0
    return (dataset.horizon or 0) + window * dataset.schema.clock.step
