"""The ingested table: the user's columns, and those that the pipeline adds."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from forewarn.alarms.events import Timeline
from forewarn.alarms.policy import Policy
from forewarn.core import params
from forewarn.core.arrays import Array
from forewarn.features.lives import Repairs
from forewarn.features.tracker import Stretch, Tracker
from forewarn.sources.cells import Words
from forewarn.sources.schema import FILE, Readings, Schema
from forewarn.sources.times import as_dates

# The prefix keeps these apart from any name that a plant would use.
UNIT = "fw:unit"
TIME = "fw:time"  # the row's number within its machine, where the data has no time
RUNNING = "fw:running"
ACTIVE = "fw:active"  # running, and past its start-up
IN_TEST_FILE = "fw:in_test_file"
LIFE = "fw:life"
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
    repairs: Repairs = field(default_factory=dict)

    def readings(self, table: pd.DataFrame) -> Readings:
        return Readings(
            words_of(table[UNIT]),
            table[TIME].to_numpy(),
            table[self.schema.sensors].to_numpy(float),
            {name: words_of(table[name]) for name in self.schema.categories},
            table[RUNNING].to_numpy(float),
        )

    def stretches(self, table: pd.DataFrame, reach: int, baseline: int) -> list[Stretch]:
        """Each life's active readings, as scoring would see them."""
        return Tracker(self.schema, reach, baseline, repairs=self.repairs).advance(
            self.readings(table)
        )[0]

    def baseline_readings(self, history: params.History) -> int:
        return self.schema.clock.readings(history.baseline, "history.baseline")

    def timeline(self, rows: pd.DataFrame, policy: Policy) -> Timeline:
        """For rows of known outcome. Rows that are events by themselves need no policy."""
        life, time, event, left = (rows[name].to_numpy() for name in (LIFE, TIME, EVENT, LEFT))
        policy = policy if self.horizon else Policy()
        return Timeline(rows[LABEL].to_numpy() == 1, life, time, event, left, self.horizon, policy)

    def shown_times(self, times: Array) -> Array | pd.DatetimeIndex:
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
    return Words(column.cat.codes.to_numpy(np.int32), list(column.cat.categories))


def count_failures(rows: pd.DataFrame, dataset: Dataset) -> int:
    due = rows[LABEL] == 1
    return int(rows[EVENT][due].nunique() if dataset.horizon else due.sum())
