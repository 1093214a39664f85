"""Fitting the shared transforms."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array
from forewarn.core.params import Params
from forewarn.dataset.dataset import EVENT, LABEL, LEFT, LIFE, TIME, Dataset
from forewarn.features.conditions import OperatingConditions
from forewarn.features.derived import Derived
from forewarn.features.fit_conditions import fit_conditions
from forewarn.features.lives import KnownLives
from forewarn.features.tracker import Tracker
from forewarn.features.transforms import Transforms
from forewarn.features.validity import Validity
from forewarn.sources.names import find, require
from forewarn.sources.schema import Schema

_PAUSE_STEPS = 5
_ROUTINE_PAUSES = 1 / 2_000  # of readings; rarer pauses are outages
_LEAST_PAUSES = 5


def fit_transforms(train: pd.DataFrame, dataset: Dataset, params: Params) -> Transforms:
    """`train` holds training rows in service, in order of machine and time."""
    schema = dataset.schema
    transforms = Transforms(
        schema,
        fit_validity(train, schema),
        Derived(schema.sensors, params.features.derived),
        levels={
            name: list(train[name].cat.remove_unused_categories().cat.categories)
            for name in schema.categories
        },
        baseline=schema.clock.readings(params.history.baseline, "history.baseline"),
        routine_gap=_routine_gap(train, schema.clock.step),
        lives=_known_lives(dataset, params),
    )
    if not params.data.conditions:
        return transforms
    healthy = train[_far_from_failure(train)]
    return replace(
        transforms, conditions=_conditions(healthy, dataset, transforms, params.data.conditions)
    )


def fit_validity(rows: pd.DataFrame, schema: Schema) -> Validity:
    """From rows in service, in order of machine and time."""
    watched = [
        schema.series and find(name, schema.read.on_change) is None for name in schema.sensors
    ]
    values = rows[schema.sensors].to_numpy(float)
    return Validity.from_readings(values, rows[LIFE].to_numpy(), np.array(watched))


def _routine_gap(train: pd.DataFrame, step: float) -> float:
    """Twice the longest of the pauses that keep coming back, such as nights and weekends."""
    intervals = np.diff(train[TIME].to_numpy())[np.diff(train[LIFE].to_numpy()) == 0]
    pauses = intervals[intervals > _PAUSE_STEPS * step]
    if len(pauses) < max(_LEAST_PAUSES, _ROUTINE_PAUSES * len(intervals)):
        return 0
    return 2 * float(np.quantile(pauses, 0.9, method="higher"))


def _known_lives(dataset: Dataset, params: Params) -> KnownLives:
    clock, lives = dataset.schema.clock, dataset.lives[dataset.lives["readings"] > 0]
    if not dataset.schema.series:
        return KnownLives()
    baseline = clock.readings(params.history.baseline, "history.baseline") * clock.step
    # As in service: a life that is watched from its start ages from its first reading.
    watched = lives["first_reading"] - lives["start"] <= baseline
    starts = lives.groupby("machine")["first_reading"].min()
    counts_from_new = clock.kind == "counter" and starts.max() <= baseline
    return KnownLives(
        machines=list(lives["machine"]),
        first_reading=lives["first_reading"].to_numpy(),
        born=lives["first_reading"].where(watched, lives["start"]).to_numpy(),
        repairs=dataset.repairs,
        new_until=float(starts.max()) if counts_from_new else None,
    )


def _far_from_failure(train: pd.DataFrame) -> Array:
    """Rows that are not marked as failing, nor in the last third of a life that fails."""
    longest = train[LEFT].groupby(train[LIFE]).transform("max")
    worn = (train[EVENT] >= 0) & (train[LEFT] < longest / 3)
    return (~worn & (train[LABEL] != 1)).to_numpy()


def _conditions(
    healthy: pd.DataFrame, dataset: Dataset, transforms: Transforms, names: list[str]
) -> OperatingConditions:
    sensors, categories = transforms.schema.sensors, list(transforms.levels)
    names = [
        require(name, [*sensors, *categories], "data.conditions", "an input") for name in names
    ]
    batches = Tracker(transforms).batches(dataset.readings(healthy), np.zeros(len(healthy), int))
    values, codes = zip(*((batch.sensors, batch.categories) for batch in batches), strict=True)
    return fit_conditions(
        np.vstack(values),
        np.vstack(codes),
        [sensors.index(name) for name in names if name in sensors],
        [categories.index(name) for name in names if name in categories],
    )
