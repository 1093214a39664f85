"""The hold-out and the CV folds that all later stages share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array
from forewarn.dataset.dataset import (
    UNIT,
    Dataset,
)

Kind = Literal["machine", "time", "row"]

LEAST_MACHINES = 5
_BLOCKS = 20
UNUSED, FIT, VALIDATE = 0, 1, 2


@dataclass(frozen=True)
class Folds:
    """For each fold and row: UNUSED, FIT or VALIDATE. Forward in time, many rows are unused."""

    roles: Array

    def __len__(self) -> int:
        return len(self.roles)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        for roles in self.roles:
            yield np.flatnonzero(roles == FIT), np.flatnonzero(roles == VALIDATE)

    def take(self, rows: Array) -> Self:
        return type(self)(self.roles[:, rows])

    def only(self, usable: list[bool]) -> Self:
        return type(self)(self.roles[usable])

    @classmethod
    def partition(cls, fold: Array, count: int) -> Self:
        """Each row validates in its own fold and fits in the others; fold -1 does neither."""
        own = fold == np.arange(count)[:, None]
        return cls(np.where(fold < 0, UNUSED, np.where(own, VALIDATE, FIT)).astype(np.int8))


@dataclass(frozen=True)
class Split:
    kind: Kind
    train: Array
    test: Array
    folds: Folds
    gap: float = 0  # time left out between earlier and later rows
    test_file: bool = False
    no_risk_model: str | None = None  # why the labels cannot support one


def resampling_groups(rows: pd.DataFrame, dataset: Dataset) -> Array | None:
    """What an interval takes as independent: machines, else blocks of time, else rows (None)."""
    unit = rows[UNIT].cat.codes.to_numpy()
    if rows[UNIT].nunique() >= LEAST_MACHINES:
        return unit
    if not dataset.schema.series:
        return None
    return np.arange(len(rows)) * _BLOCKS // len(rows)
