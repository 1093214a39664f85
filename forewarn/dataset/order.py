"""Putting typed rows in order of machine and time."""

from collections import Counter

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from forewarn.core import limits
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import LABEL, TIME, UNIT, words_of
from forewarn.sources.names import natural_order
from forewarn.sources.schema import Schema

ORDER = "fw:order"
_MOST_CLASHES = 0.1  # share of rows that may repeat a time with other readings


def stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """One table, each word in one spelling and the words in natural order."""
    worded = frames[0].select_dtypes("category").columns
    table = pd.concat([frame.drop(columns=worded) for frame in frames], ignore_index=True)
    for name in worded:
        words = words_of(pd.Series(union_categoricals([frame[name] for frame in frames]))).merged()
        table[name] = words.recoded(sorted(words.names, key=natural_order)).categorical()
    return table


def in_order(
    table: pd.DataFrame, schema: Schema, source: str, set_aside: Counter[str]
) -> pd.DataFrame:
    """Sorted by machine and time, without rows that cannot be placed or that repeat a time."""
    unit, time = table[UNIT].cat.codes.to_numpy(), table[TIME].to_numpy()
    placed = (unit >= 0) & (np.isfinite(time) | (schema.time is None))
    set_aside["without a machine"] += int((unit < 0).sum())
    set_aside["without a time"] += int((~placed & (unit >= 0)).sum())
    key = table.pop(ORDER).to_numpy() if ORDER in table and schema.time is None else time
    rows = np.flatnonzero(placed)
    rows = rows[np.lexsort((key[rows], unit[rows]))]
    repeated = (
        np.append(False, (np.diff(unit[rows]) == 0) & (np.diff(time[rows]) == 0)) & schema.series
    )
    if repeated.mean() > _MOST_CLASHES:
        readings = table.filter(schema.sensors).take(rows).diff().abs().gt(0).any(axis=1)
        if (share := (repeated & readings.to_numpy()).mean()) > _MOST_CLASHES:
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
    if LABEL in table and repeated.any():  # a failure marked on the repeat must not be lost
        table.loc[rows[~repeated], LABEL] = np.fmax.reduceat(
            table[LABEL].to_numpy()[rows], np.flatnonzero(~repeated)
        )
    set_aside["repeating a time"] += int(repeated.sum())
    table = table.take(rows[~repeated]).reset_index(drop=True)
    table[UNIT] = table[UNIT].cat.remove_unused_categories()
    limits.require_within(
        len(table[UNIT].cat.categories), limits.MACHINES, "machines", "Check data.unit."
    )
    if schema.time is None:
        table[TIME] = table.groupby(UNIT, observed=True).cumcount().astype(float)
    return table


def usual_step(table: pd.DataFrame) -> float:
    steps = np.diff(table[TIME].to_numpy())[np.diff(table[UNIT].cat.codes.to_numpy()) == 0]
    steps = steps[steps > 0]
    return float(f"{np.median(steps):.6g}") if len(steps) else 1.0
