"""What the sensors beyond one of each group are worth for telling failures apart."""

import numpy as np
import pandas as pd

from forewarn.alarms.ranking import average_precision
from forewarn.analyses.structure.results import SensorMap
from forewarn.analyses.structure.sample import TrainingSample
from forewarn.core.arrays import Array, weighted_sample

_MOST_ROWS = 4_000
_MOST_FOLDS = 3
_MOST_READINGS = 200_000  # rows × sensors
_LEAST_ROWS = 600
_ROUNDS = 40
_QUICK = {"objective": "binary:logistic", "max_depth": 4, "eta": 0.25, "max_bin": 64, "nthread": 1}


def one_per_group(sample: TrainingSample, sensors: SensorMap) -> pd.DataFrame:
    """A small XGBoost on single readings, with every sensor and with one of each group.

    It is empty where the sample's folds hold too few failures to compare the two.
    """
    labelled = np.flatnonzero(np.isfinite(sample.label))
    most = int(np.clip(_MOST_READINGS // len(sensors.sensors), _LEAST_ROWS, _MOST_ROWS))
    chosen, weight = weighted_sample(sample.label[labelled], most)
    rows = labelled[chosen]
    label = sample.label[rows]
    folds = [fold for fold in sample.folds.take(rows) if all(label[side].any() for side in fold)]
    if len(folds) < 2:
        return pd.DataFrame()
    table = []
    for name, inputs in [("every sensor", sensors.sensors), ("one of each group", sensors.kept)]:
        values = sample.corrected[inputs].to_numpy()[rows]
        found = [_precision(values, label, weight, *fold) for fold in folds[-_MOST_FOLDS:]]
        figures = {"average precision": np.mean(found), "spread": np.std(found)}
        table.append({"inputs": name, "sensors": len(inputs), **figures})
    return pd.DataFrame(table)


def _precision(values: Array, label: Array, weight: Array, fitted: Array, held_out: Array) -> float:
    import xgboost

    booster = xgboost.train(_QUICK, xgboost.DMatrix(values[fitted], label[fitted]), _ROUNDS)
    scores = booster.inplace_predict(values[held_out])
    return average_precision(label[held_out], scores, weight[held_out])
