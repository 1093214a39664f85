"""The training rows' features, and what goes with them from stage to stage."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from forewarn.analyses.prepared import PreparedData, Side
from forewarn.analyses.risk.features import Features
from forewarn.core import params
from forewarn.core.arrays import Array, Table, at_random, medians, varying
from forewarn.core.errors import UnsupportedError
from forewarn.core.files import atomic
from forewarn.dataset.dataset import ACTIVE, LABEL, LIFE, OUTCOME_COLUMNS, Dataset
from forewarn.dataset.split import Folds, resampling_groups
from forewarn.features.lives import LEAST_LIVES
from forewarn.models.params import Compare
from forewarn.models.problem import Problem

KEY = "fw:key"  # a hash that finds the same row in another revision
GROUP = "fw:group"  # what an interval may resample; -1 where each row stands alone


@dataclass(frozen=True)
class Training:
    """Describes the feature matrix, which lies beside it so that it can be memory-mapped."""

    dataset: Dataset
    features: Features
    rows: Table
    folds: Folds
    typical: Array
    summary: Table
    gap: float  # that must part earlier from later rows

    @property
    def label(self) -> Array:
        return self.rows[LABEL].to_numpy().astype(np.int8)

    def problem(self, matrix: Array, settings: Compare) -> Problem:
        """The rows made ready for fitting, all of equal weight and with every feature allowed."""
        features = self.features.described
        weight, allowed = np.ones(len(matrix)), np.ones(len(features), bool)
        return Problem(matrix, self.label, weight, self.folds, features, allowed, settings)


def choose_features(data: PreparedData, history: params.History) -> Features:
    """From the training rows alone."""
    dataset, transforms = data.dataset, data.transforms
    schema, clock, derived = dataset.schema, dataset.schema.clock, transforms.derived
    if not schema.series:
        return Features(derived, transforms.levels, [])
    sample = data.sample()
    rows = sample[labelled_rows(data, sample, "train")]
    has_lives = schema.time is not None and rows[LIFE].nunique() >= LEAST_LIVES
    moving = varying(derived.extend(rows[schema.sensors].to_numpy(float)))
    return Features(
        derived,
        transforms.levels,
        followed=np.flatnonzero(moving).tolist(),
        window=clock.readings(history.window, "history.window"),
        smoothing=clock.readings(history.smoothing, "history.smoothing"),
        from_baseline=has_lives,
        age=clock.unit_for(dataset.horizon) if has_lives and dataset.horizon else None,
    )


def labelled_rows(data: PreparedData, table: pd.DataFrame, side: Side) -> Array:
    """Which of a table's rows are on this side, and have a known outcome."""
    return data.rows_on(side, table) & table[LABEL].notna().to_numpy()


def feature_matrix(
    data: PreparedData, table: pd.DataFrame, features: Features, wanted: Array
) -> Array:
    """The `wanted` rows × features."""
    matrix, position = np.empty((wanted.sum(), len(features.described))), np.cumsum(wanted) - 1
    for batch in data.batches(table, wanted):
        kept = wanted[batch.rows]
        matrix[position[batch.rows[kept]]] = features.transform(batch)[kept]
    return matrix


def _training_rows(
    data: PreparedData, table: pd.DataFrame, features: Features
) -> tuple[pd.DataFrame, Array]:
    wanted = labelled_rows(data, table, "train")
    keys = pd.util.hash_pandas_object(data.dataset.keys(table[wanted]), index=False).to_numpy()
    rows = table.loc[wanted, [*OUTCOME_COLUMNS, ACTIVE]].assign(**{KEY: keys})
    return rows, feature_matrix(data, table, features, wanted)


def prepare(data: PreparedData, history: params.History) -> tuple[Training, Array]:
    """The labelled training rows, and their features."""
    dataset, split = data.dataset, data.split
    if split.no_risk_model:
        raise UnsupportedError(split.no_risk_model)
    features = choose_features(data, history)
    parts = list(data.map(_training_rows, features, "features"))
    rows, matrix = pd.concat([rows for rows, _ in parts]), np.vstack([part for _, part in parts])
    outcomes = rows.drop(columns=ACTIVE).reset_index(drop=True)
    groups = resampling_groups(rows, dataset)
    outcomes[GROUP] = -1 if groups is None else groups
    healthy = matrix[at_random(np.flatnonzero(outcomes[LABEL] == 0), 20_000)]
    typical = np.where(np.isnan(healthy).all(axis=0), np.nan, medians(healthy))
    coded = np.array([feature.levels is not None for feature in features.described])
    typical[coded] = np.floor(typical[coded])
    training = Training(
        dataset,
        features,
        outcomes,
        split.sides(rows).folds,
        typical,
        _summary(matrix, features),
        split.gap,
    )
    return training, matrix


def _summary(matrix: Array, features: Features) -> pd.DataFrame:
    derived = np.flatnonzero(features.of_kinds("derived"))
    columns = {features.names[at]: pd.Series(matrix[:, at]).describe() for at in derived}
    return pd.DataFrame(columns).T.rename_axis("derived feature").reset_index()


def save_matrix(path: Path, matrix: Array) -> None:
    with atomic(path) as partial, partial.open("wb") as file:
        np.save(file, matrix)


def load_matrix(path: Path) -> Array:
    return np.load(path, mmap_mode="r")
