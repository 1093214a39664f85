"""The table of lives: each machine from new or repaired to its failure, overhaul or last reading.

A life's index is the readings' LIFE column. Times are in the clock's units.

| Column | Meaning |
|---|---|
| machine | Its name |
| start, start_known | When it was as new. Most records begin in mid-life, and then this is NaN |
| repaired | It began with logged work, not with the record |
| end, cause | When it ended, and whether by FAILURE, PLANNED_WORK or END_OF_RECORD |
| censored | It would have lasted longer: its cause is no failure |
| first_reading, last_reading, readings | Of its readings in service; there may be none |
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array

FAILURE, PLANNED_WORK, END_OF_RECORD = "failure", "planned work", "end of record"
TEST_SUFFIX = " (test)"  # tells a test file's machine from its namesake in the training data

Repairs = dict[str, list[float]]  # by machine, the times at which it was back in service as new


class Life(NamedTuple):
    """A row of the table."""

    machine: str
    start: float
    repaired: bool
    end: float
    cause: str
    first_reading: float
    last_reading: float
    readings: int


def lives_of_machine(
    machine: str, times: Array, life: Array, born: float, work: Sequence[tuple[float, float, bool]]
) -> list[Life]:
    """From the `times` of its readings in service and the `life` of each, counted from 0.

    `born` is its first life's start, or NaN. `work` gives when it was taken out, when it was back,
    and whether it had failed.
    """
    starts = [born, *(back for _, back, _ in work)]
    edges = np.searchsorted(life, np.arange(len(starts) + 1))
    lives = []
    for number, start in enumerate(starts):
        seen = times[edges[number] : edges[number + 1]]
        first, last = (float(seen[0]), float(seen[-1])) if len(seen) else (np.nan, np.nan)
        end, cause = last, END_OF_RECORD
        if number < len(work):
            end, cause = work[number][0], FAILURE if work[number][2] else PLANNED_WORK
        lives.append(Life(machine, start, number > 0, end, cause, first, last, len(seen)))
    return lives


def lives_table(lives: Sequence[Life] = ()) -> pd.DataFrame:
    """The table that this module describes. A life that would begin after the last is left out."""
    table = pd.DataFrame(lives, columns=Life._fields).astype({"start": float, "repaired": bool})
    table = table[table["start"] != np.inf]
    return table.assign(start_known=table["start"].notna(), censored=table["cause"] != FAILURE)


def repairs_of(lives: pd.DataFrame) -> Repairs:
    """The starts of the lives that began with logged work."""
    starts = lives["start"][lives["repaired"]].groupby(lives["machine"], sort=False)
    return {str(machine): times.tolist() for machine, times in starts}
