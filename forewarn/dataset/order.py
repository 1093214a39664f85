"""Putting typed rows in order of machine and time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import LABEL, TIME, UNIT
from forewarn.dataset.parsed import ORDER
from forewarn.sources.expressions import rounded
from forewarn.sources.schema import Schema

_MOST_CLASHES = 0.1  # share of rows that may repeat a time with other readings
_STEP_DIGITS = 6


class Ordered(NamedTuple):
    """A table in order, and the rows that it lost."""

    table: pd.DataFrame
    repeats: int  # rows with the machine and time of an earlier one
    clashes: int  # those of them with other readings


def in_order(table: pd.DataFrame, schema: Schema, rows_before: int = 0) -> Ordered:
    """Sorted by machine and ORDER, keeping the first of the rows that share a time.

    Without a time column, TIME numbers each machine's rows, from `rows_before`.
    """
    machine, key = table[UNIT].cat.codes.to_numpy(), table.pop(ORDER).to_numpy()
    rows = np.lexsort((key, machine))
    same = (np.diff(machine[rows]) == 0) & (np.diff(table[TIME].to_numpy()[rows]) == 0)
    repeated, clashes = np.append(False, same) & schema.series, 0
    if repeated.any():
        readings, at = table.filter(schema.sensors).to_numpy(), np.flatnonzero(repeated)
        clashes = int((np.abs(readings[rows[at]] - readings[rows[at - 1]]) > 0).any(axis=1).sum())
        if LABEL in table:  # a failure marked on the repeat must not be lost
            labels = table[LABEL].to_numpy()[rows]
            table.loc[rows[~repeated], LABEL] = np.fmax.reduceat(labels, np.flatnonzero(~repeated))
    table = table.take(rows[~repeated]).reset_index(drop=True)
    if schema.time is None:
        table[TIME] = table.groupby(UNIT, observed=True).cumcount() + float(rows_before)
    return Ordered(table, int(repeated.sum()), clashes)


def require_few_clashes(share: float, schema: Schema, source: str) -> None:
    """Many rows with one time and different readings are different machines, or lives."""
    if share > _MOST_CLASHES:
        remedy = (
            "If it restarts after a repair, give each life its own name in data.unit."
            if schema.clock.kind == "counter"
            else "If they are different machines, set data.unit (init: --unit). If the times "
            "lost their seconds, set read.spread_times."
        )
        raise ForewarnError(
            f"{source}: '{schema.time}' repeats with other readings in {share:.0%} of the "
            f"rows. {remedy}"
        )


def step_counts(table: pd.DataFrame) -> pd.Series:
    """How often each time between a machine's readings occurs in an ordered table."""
    steps = np.diff(table[TIME].to_numpy())[np.diff(table[UNIT].cat.codes.to_numpy()) == 0]
    return pd.Series(rounded(steps[steps > 0], _STEP_DIGITS)).value_counts()


def usual_step(counts: pd.Series) -> float:
    """The median of `step_counts`."""
    if counts.empty:
        return 1.0
    counts = counts.sort_index()
    up_to, total = counts.cumsum().to_numpy(), counts.sum()
    middle = np.searchsorted(up_to, [(total - 1) // 2, total // 2], side="right")
    return float(f"{counts.index.to_numpy()[middle].mean():.{_STEP_DIGITS}g}")
