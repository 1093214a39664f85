"""The training rows' features, and what goes with them from stage to stage."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from forewarn.analyses.risk.features import Features
from forewarn.core import parallel, params
from forewarn.core.arrays import Array, Table, at_random, medians, runs, varying
from forewarn.core.errors import UnsupportedError
from forewarn.core.files import atomic
from forewarn.dataset.dataset import LABEL, LIFE, OUTCOME_COLUMNS, Dataset, words_of
from forewarn.dataset.split import Folds, Split, resampling_groups
from forewarn.features.derived import Derived
from forewarn.features.lives import LEAST_LIVES
from forewarn.features.tracker import Stretch

KEY = "fw:key"  # a hash that finds the same row in another revision
GROUP = "fw:group"  # what an interval may resample; -1 where each row stands alone

_ROWS_PER_TASK = 50_000


@dataclass(frozen=True)
class Training:
    """Describes the feature matrix, which lies beside it so that it can be memory-mapped."""

    dataset: Dataset
    features: Features
    rows: Table
    folds: Folds
    typical: Array
    summary: Table
    baseline: int

    @property
    def label(self) -> Array:
        return self.rows[LABEL].to_numpy().astype(np.int8)


def choose_features(
    rows: pd.DataFrame, dataset: Dataset, formulas: dict[str, str], history: params.History
) -> Features:
    """From the training rows alone."""
    schema, clock = dataset.schema, dataset.schema.clock
    derived = Derived(schema.sensors, formulas)
    levels = {
        name: list(rows[name].cat.remove_unused_categories().cat.categories)
        for name in schema.categories
    }
    if not schema.series:
        return Features(derived, levels, [])
    has_lives = schema.time is not None and rows[LIFE].nunique() >= LEAST_LIVES
    return Features(
        derived,
        levels,
        followed=np.flatnonzero(
            varying(derived.extend(rows[schema.sensors].to_numpy(float)))
        ).tolist(),
        window=clock.readings(history.window, "history.window"),
        smoothing=clock.readings(history.smoothing, "history.smoothing"),
        from_baseline=has_lives,
        age=clock.unit_for(dataset.horizon) if has_lives and dataset.horizon else None,
    )


def _features_of(shared: tuple[Features, list[Array]], stretches: list[Stretch]) -> Array:
    features, coded = shared
    return np.vstack([features.of(stretch, coded) for stretch in stretches])


def feature_rows(
    table: pd.DataFrame, dataset: Dataset, features: Features, baseline: int
) -> Iterator[tuple[Array, Array]]:
    """The active rows' positions and their features, a few machines at a time."""
    stretches = dataset.stretches(table, features.reach, baseline)
    coded = features.coded({name: words_of(table[name]) for name in features.levels})
    task = np.cumsum([len(stretch.rows) for stretch in stretches]) // _ROWS_PER_TASK
    tasks = [stretches[run] for run in runs(task)]
    matrices = parallel.each(_features_of, tasks, (features, coded), "features")
    for own, matrix in zip(tasks, matrices, strict=True):
        yield np.concatenate([stretch.rows for stretch in own]), matrix


def prepare(
    table: pd.DataFrame,
    dataset: Dataset,
    split: Split,
    formulas: dict[str, str],
    history: params.History,
) -> tuple[Training, Array]:
    if split.no_risk_model:
        raise UnsupportedError(split.no_risk_model)
    wanted = split.train & table[LABEL].notna().to_numpy()
    rows = table[wanted]
    features = choose_features(rows, dataset, formulas, history)
    baseline = dataset.baseline_readings(history)
    matrix, position = np.empty((len(rows), len(features.described))), np.cumsum(wanted) - 1
    for own, values in feature_rows(table, dataset, features, baseline):
        matrix[position[own[wanted[own]]]] = values[wanted[own]]
    outcomes = rows[OUTCOME_COLUMNS].reset_index(drop=True)
    outcomes[KEY] = pd.util.hash_pandas_object(dataset.keys(rows), index=False)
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
        split.folds.take(wanted),
        typical,
        _summary(matrix, features),
        baseline,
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
