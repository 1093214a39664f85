"""Operating modes and sensor groups of the training rows, and what the groups are worth."""

import numpy as np
import pandas as pd

from forewarn.analyses.risk.compare import candidates, cross_validate
from forewarn.analyses.risk.features import Features
from forewarn.analyses.structure import params
from forewarn.analyses.structure.modes import CLUSTERED_ROWS, find_modes
from forewarn.analyses.structure.results import Modes, SensorMap
from forewarn.analyses.structure.sensors import map_sensors
from forewarn.core.arrays import at_random, varying
from forewarn.core.errors import UnsupportedError
from forewarn.dataset.dataset import LABEL, UNIT, Dataset
from forewarn.models.problem import Problem
from forewarn.sources.expressions import expression
from forewarn.sources.names import find


def study_structure(
    train: pd.DataFrame, dataset: Dataset, settings: params.Cluster
) -> tuple[Modes, SensorMap | None]:
    sensors = dataset.schema.sensors
    moving = [name for name in sensors if varying(train[name].to_numpy())]
    if not moving:
        raise UnsupportedError("no sensor varies among the training rows.")
    sample = train.iloc[at_random(np.arange(len(train)), CLUSTERED_ROWS)]
    constant = [name for name in sensors if name not in moving]
    machine = train[UNIT].cat.codes.to_numpy()
    return (
        find_modes(sample[moving], sample[LABEL].to_numpy(), settings),
        map_sensors(train[moving], machine, constant, dataset.schema.series, settings),
    )


def one_per_group(whole: Problem, features: Features, sensors: SensorMap) -> pd.DataFrame:
    """What the risk model loses without the redundant sensors and all that derives from them."""
    dropped = set(sensors.sensors) - set(sensors.kept)
    if not dropped:
        return pd.DataFrame()
    for name, formula in features.derived.formulas.items():
        used = expression(formula, name).numbers
        if dropped & {find(column, features.derived.columns) for column in used}:
            dropped.add(name)
    problem = whole.sampled(whole.settings.max_rows)
    fewer = problem.restricted(np.array([own.source not in dropped for own in features.described]))
    recipe = candidates(problem.settings)["xgboost"]
    trials = cross_validate([problem, fewer], [(0, recipe), (1, recipe)])
    return pd.DataFrame(
        {
            "inputs": ["every sensor", "one of each group"],
            "sensors": [len(sensors.sensors), len(sensors.kept)],
            "average precision": [trial.average_precision for trial in trials],
            "spread": [trial.fold_precisions.std() for trial in trials],
        }
    )
