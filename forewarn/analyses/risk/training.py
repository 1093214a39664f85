"""The training rows' features, and what goes with them from stage to stage."""

from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from forewarn.analyses.prepared import PreparedData, Side
from forewarn.analyses.risk.feature_choice import choose_features
from forewarn.analyses.risk.features import Features
from forewarn.analyses.risk.kinds import failure_kinds
from forewarn.core import params
from forewarn.core.arrays import Array, Table, at_random, medians
from forewarn.core.errors import UnsupportedError
from forewarn.core.files import atomic
from forewarn.dataset.dataset import (
    ACTIVE,
    LABEL,
    LIFE,
    OUTCOME_COLUMNS,
    TIME,
    Dataset,
    count_failures,
)
from forewarn.dataset.split import Folds, resampling_groups
from forewarn.features.combinations import with_combinations
from forewarn.models.params import Compare
from forewarn.models.problem import Problem

KEY = "fw:key"  # a hash that finds the same row in another revision
GROUP = "fw:group"  # what an interval may resample; -1 where each row stands alone

_MOST_CELLS = 25_000_000  # rows × features; a longer history is thinned
_LEAST_ROWS_IN_A_HORIZON = 12
_MOST_THINNED_CELLS = 50_000_000  # beyond them, only some of the lives are learned from ...
_LEAST_FAILURES = 500  # ... as long as those hold so many
_LEAST_BLOCKS = 100  # of neighbouring lives, that are kept
_ROWS_FOR_MEDIANS = 20_000


@dataclass(frozen=True)
class Training:
    """Describes the feature matrix, which lies beside it so that it can be memory-mapped."""

    dataset: Dataset
    features: Features
    rows: Table
    folds: Folds
    typical: Array  # each feature's median on healthy rows
    summary: Table  # of the derived features
    gap: float  # that must part earlier from later rows
    kinds: Table  # rows × components, as `failure_kinds` gives them
    spacing: float  # the time between the rows that were kept; 0 if all were
    kept_every: int  # of so many lives, one was kept
    found_in: Array  # (each fold, then all rows) × combinations: where the search found each

    @property
    def label(self) -> Array:
        """1 for a row that fails or is due to, and otherwise 0."""
        return self.rows[LABEL].to_numpy().astype(np.int8)

    @property
    def combinations(self) -> pd.DataFrame:
        """Those that the deployed model has, and in how many folds each was found as well."""
        formulas = [
            found.formula(self.features.derived.columns) for found in self.features.combinations
        ]
        table = pd.DataFrame({"formula": formulas, "folds": self.found_in[:-1].sum(axis=0)})
        return table[self.found_in[-1]]

    def problem(self, matrix: Array, settings: Compare) -> Problem:
        """The rows made ready for fitting. A fold has the combinations found in its own rows."""
        features = self.features.described
        allowed = np.ones((len(self.folds) + 1, len(features)), bool)
        allowed[:, self.features.of_kinds("combination")] = self.found_in
        is_history = bool(self.dataset.horizon)
        weight = np.ones(len(matrix))
        return Problem(
            matrix, self.label, weight, self.folds, features, allowed, settings, is_history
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


def prepare(
    data: PreparedData, history: params.History, combine: bool = False
) -> tuple[Training, Array]:
    """The labelled training rows, and their features. `combine` adds combinations that pay."""
    dataset, split = data.dataset, data.split
    if split.no_risk_model:
        raise UnsupportedError(split.no_risk_model)
    sample = data.sample()
    sample = sample[labelled_rows(data, sample, "train")]
    features = choose_features(sample, dataset, data.transforms, history)
    del sample
    thinning = _thinning(data, split.training_rows * len(features.described))
    parts = list(data.map(_training_rows, (features, thinning), "features"))
    rows, matrix = pd.concat([rows for rows, _ in parts]), np.vstack([part for _, part in parts])
    del parts
    folds, label = split.sides(rows).folds, rows[LABEL].to_numpy().astype(np.int8)
    found_in = np.zeros((len(folds) + 1, 0), bool)
    if combine and not dataset.schema.series:
        from forewarn.models.combination_search import combinations_by_fold

        combinations, found_in = combinations_by_fold(matrix, label, folds, features.described)
        features = replace(features, combinations=combinations)
        matrix = with_combinations(matrix, combinations)
    outcomes = rows.drop(columns=ACTIVE).reset_index(drop=True)
    groups = resampling_groups(rows, dataset)
    outcomes[GROUP] = -1 if groups is None else groups
    training = Training(
        dataset,
        features,
        outcomes,
        folds,
        _typical(matrix[at_random(np.flatnonzero(label == 0), _ROWS_FOR_MEDIANS)], features),
        _summary(matrix, features),
        split.gap,
        failure_kinds(rows, dataset),
        thinning.spacing,
        thinning.every,
        found_in,
    )
    return training, matrix


class _Thinning(NamedTuple):
    spacing: float  # in the clock's units; 0 to keep every reading
    every: int  # one block of lives in so many is kept
    block: int  # lives; neighbours share a machine, whose features are computed from its start

    def kept(self, time: Array, life: Array) -> Array:
        kept = life // self.block % self.every == 0
        if self.spacing:
            ends_period = np.diff(time // self.spacing, append=np.inf) != 0
            kept &= ends_period | (np.diff(life, append=-1) != 0)
        return np.asarray(kept)


def _thinning(data: PreparedData, cells: int) -> _Thinning:
    """Neighbouring readings say the same, so a long history keeps one in so much time.

    Where that leaves too many, whole lives are left out, which biases neither risks nor costs.
    """
    dataset, step = data.dataset, data.dataset.schema.clock.step
    if not dataset.horizon:
        return _Thinning(0, 1, 1)
    spacing = max(min(step * cells / _MOST_CELLS, dataset.horizon / _LEAST_ROWS_IN_A_HORIZON), step)
    every = ceil(cells * step / spacing / _MOST_THINNED_CELLS)
    if every > 1:
        failures = sum(data.map(_training_failures, None, "failures counted"))
        every = max(min(every, failures // _LEAST_FAILURES), 1)
    block = max(len(dataset.lives) // (every * _LEAST_BLOCKS), 1)
    return _Thinning(spacing if spacing > step else 0, every, block)


def _training_failures(data: PreparedData, table: pd.DataFrame, _: None) -> int:
    return count_failures(table[OUTCOME_COLUMNS][labelled_rows(data, table, "train")], data.dataset)


def _training_rows(
    data: PreparedData, table: pd.DataFrame, shared: tuple[Features, _Thinning]
) -> tuple[pd.DataFrame, Array]:
    features, thinning = shared
    wanted = labelled_rows(data, table, "train")
    wanted[wanted] = thinning.kept(table[TIME].to_numpy()[wanted], table[LIFE].to_numpy()[wanted])
    keys = pd.util.hash_pandas_object(data.dataset.keys(table[wanted]), index=False).to_numpy()
    rows = table.loc[wanted, [*OUTCOME_COLUMNS, ACTIVE]].assign(**{KEY: keys})
    return rows, feature_matrix(data, table, features, wanted)


def _typical(healthy: Array, features: Features) -> Array:
    typical = np.where(np.isnan(healthy).all(axis=0), np.nan, medians(healthy))
    coded = np.array([feature.levels is not None for feature in features.described])
    return np.where(coded, np.floor(typical), typical)


def _summary(matrix: Array, features: Features) -> pd.DataFrame:
    first = len(features.derived.sensors)
    formulas = enumerate(features.derived.formulas, first)
    columns = {name: pd.Series(matrix[:, at]).describe() for at, name in formulas}
    return pd.DataFrame(columns).T.rename_axis("derived feature").reset_index()


def save_matrix(path: Path, matrix: Array) -> None:
    """As a .npy file."""
    with atomic(path) as partial, partial.open("wb") as file:
        np.save(file, matrix)


def load_matrix(path: Path) -> Array:
    """Memory-mapped, so that only the rows in use are read."""
    return np.load(path, mmap_mode="r")
