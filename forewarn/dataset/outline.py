"""The split of a table that is too large to hold, made from a few of its rows and columns."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forewarn.core import limits, params
from forewarn.dataset.dataset import (
    ACTIVE,
    EVENT,
    IN_TEST_FILE,
    LABEL,
    OUTCOME_COLUMNS,
    TIME,
    UNIT,
    Dataset,
)
from forewarn.dataset.partitions import Partitions
from forewarn.dataset.split import Split
from forewarn.dataset.splitters import ROW_HASH, row_hashes
from forewarn.dataset.splitting import make_split

_COLUMNS = [*OUTCOME_COLUMNS, ACTIVE, IN_TEST_FILE]
_LEAST_TESTED_MACHINES = 20


def split_partitions(
    partitions: Partitions, dataset: Dataset, settings: params.Split, window: int
) -> Split:
    """As `make_split`. Long histories are thinned, and each row goes with the last one kept."""
    schema = dataset.schema
    if not schema.series or settings.by == "row":
        limits.require_within(
            partitions.rows, limits.SNAPSHOTS, "rows to split one by one", "Set split.by to auto."
        )
        return make_split(
            pd.concat(partitions.map(_hashed, dataset, "read")), dataset, settings, window
        )
    stride = -(-partitions.rows // limits.OUTLINED_ROWS)
    if stride == 1:
        return make_split(partitions.whole(_COLUMNS), dataset, settings, window)
    slack = stride * schema.clock.step
    outline = pd.concat(partitions.map(_thinned, slack, "read", _COLUMNS))
    # A row may lie this much later than the one that it goes with, so every gap grows as much.
    if dataset.horizon:
        split = make_split(
            outline, replace(dataset, horizon=dataset.horizon + slack), settings, window
        )
    else:
        split = make_split(outline, dataset, settings, window + stride)
    split = _with_bounded_test(split, stride)
    trained, tested = np.sum(list(partitions.map(_sizes, split, "counted", _COLUMNS)), axis=0)
    return replace(split, training_rows=int(trained), test_rows=int(tested), gap=split.gap - slack)


def _with_bounded_test(split: Split, stride: int) -> Split:
    """Test figures need their rows in memory, so a large fleet is tested on every n-th machine."""
    every = -(-split.test_rows * stride // limits.TESTED_ROWS)
    machine, test = split.spans["machine"].cat.codes.to_numpy(), split.of_span.test
    tested = np.unique(machine[test])
    every = min(every, len(tested) // _LEAST_TESTED_MACHINES)
    if every < 2:
        return split
    kept = test & np.isin(machine, tested[::every])
    return replace(split, of_span=replace(split.of_span, test=kept), tested_every=every)


def _hashed(table: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    return table[_COLUMNS].assign(**{ROW_HASH: row_hashes(table, dataset)})


def _thinned(table: pd.DataFrame, period: float) -> pd.DataFrame:
    """The first row of each period, and the rows on both sides of any change of outcome."""
    marks = [
        table[UNIT].cat.codes,
        table[LABEL].fillna(-1),
        *(table[name] for name in (EVENT, ACTIVE, IN_TEST_FILE)),
    ]
    changes = np.any([np.diff(mark.to_numpy()) != 0 for mark in marks], axis=0)
    new_period = np.diff(table[TIME].to_numpy() // period) != 0
    return table[np.append(True, changes | new_period) | np.append(changes, True)]


def _sizes(table: pd.DataFrame, split: Split) -> tuple[int, int]:
    sides = split.sides(table)
    return int(sides.train.sum()), int(sides.test.sum())
