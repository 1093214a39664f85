"""The training readings that the sensor map is drawn from, of bounded size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forewarn.analyses.prepared import PreparedData
from forewarn.core.arrays import Array, evenly
from forewarn.dataset.dataset import LABEL, UNIT
from forewarn.dataset.split import Folds

_MOST_READINGS = 1_000_000  # rows × sensors
_BLOCK_ROWS = 1_000  # kept together, so that lags still show
_LEAST_BLOCKS = 5


@dataclass(frozen=True)
class TrainingSample:
    """Rows in order of machine and time. Stuck and impossible readings are NaN."""

    readings: pd.DataFrame  # a column for each sensor
    corrected: pd.DataFrame  # the same, as they would read at typical operating conditions
    machine: Array
    label: Array  # NaN where it is not known
    folds: Folds


def training_sample(data: PreparedData) -> TrainingSample:
    """All training rows if they are few; else evenly spread blocks of them."""
    table, sensors = data.sample(), data.dataset.schema.sensors
    rows = np.flatnonzero(data.rows_on("train", table))
    block: Array = np.arange(len(rows)) // _BLOCK_ROWS
    most_blocks = max(_MOST_READINGS // (_BLOCK_ROWS * len(sensors)), _LEAST_BLOCKS)
    table = table.iloc[rows[np.isin(block, evenly(int(block[-1]) + 1, most_blocks))]]
    readings, corrected = np.full((2, len(table), len(sensors)), np.nan)
    for batch in data.batches(table):
        readings[batch.rows] = batch.sensors
        corrected[batch.rows] = batch.corrected[:, : len(sensors)]
    return TrainingSample(
        pd.DataFrame(readings, columns=sensors),
        pd.DataFrame(corrected, columns=sensors),
        table[UNIT].cat.codes.to_numpy(),
        table[LABEL].to_numpy(),
        data.split.sides(table).folds,
    )
