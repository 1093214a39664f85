"""The ingested, split and transformable readings, as every analysis is given them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import numpy as np
import pandas as pd

from forewarn.core import archive, outputs, parallel
from forewarn.core.arrays import Array, evenly
from forewarn.dataset.dataset import ACTIVE, UNIT, Dataset
from forewarn.dataset.partitions import Partitions
from forewarn.dataset.split import Split
from forewarn.features.batch import Batch
from forewarn.features.tracker import Tracker
from forewarn.features.transforms import Transforms
from forewarn.scoring.model import FrozenModel
from forewarn.scoring.scorer import Scorer

Result = TypeVar("Result")
Side = Literal["train", "test", "all"]


@dataclass(frozen=True)
class PreparedData:
    """Holds no readings. They come a partition at a time through `map`, or as a `sample`.

    A *table* is some of the ingested rows, in order of machine and time, with the columns that
    dataset/dataset.py names. `split.sides(table)` says which of them train and which test.
    """

    dataset: Dataset
    split: Split
    transforms: Transforms
    partitions: Partitions

    @classmethod
    def load(cls, project: Path = Path()) -> Self:
        """From the outputs of `ingest`, `split` and `features`."""
        return cls(
            archive.load(project / outputs.DATASET, Dataset),
            archive.load(project / outputs.SPLIT, Split),
            archive.load(project / outputs.TRANSFORMS, Transforms),
            Partitions.in_folder(project / outputs.READINGS),
        )

    def map(
        self, function: Callable[[Self, pd.DataFrame, Any], Result], shared: Any, doing: str
    ) -> Iterator[Result]:
        """`function(self, table, shared)` for each partition, on threads or on Dask's workers."""
        numbers = range(len(self.partitions))
        return parallel.each(_on_partition, numbers, (self, function, shared), doing)

    def in_part(self, most: int) -> Self:
        """With at most so many of its partitions, evenly spread."""
        files = [self.partitions.files[at] for at in evenly(len(self.partitions), most)]
        return replace(self, partitions=Partitions(files))

    def sample(self) -> pd.DataFrame:
        """A table of bounded size; all the rows if they are few. See `Partitions.sample`."""
        return self.partitions.sample()

    def rows_on(self, side: Side, table: pd.DataFrame) -> Array:
        """Which of a table's rows are in service and on this side."""
        sides = self.split.sides(table)
        return {"train": sides.train, "test": sides.test, "all": table[ACTIVE].to_numpy()}[side]

    def rows(self, side: Side) -> pd.DataFrame:
        """One side's rows without their sensors."""
        return pd.concat(self.map(_side, side, "partitions read"))

    def batches(self, table: pd.DataFrame, wanted: Array | None = None) -> Iterator[Batch]:
        """The rows in service, as a model gets them. `batch.rows` are positions in the table.

        Machines without a `wanted` row are skipped. Work on each batch before taking the next.
        """
        needed = self._with_their_past(table, wanted)
        readings = self.dataset.readings(table).take(needed)
        tracker = Tracker(self.transforms, records=self.dataset.records)
        for batch in tracker.batches(readings, np.zeros(len(readings), np.int32)):
            batch.rows = needed[batch.rows]
            yield batch

    def scored(
        self, table: pd.DataFrame, models: Sequence[FrozenModel], wanted: Array, reasons: bool
    ) -> pd.DataFrame:
        """The production scorer's columns for the `wanted` rows, with the table's index."""
        needed = self._with_their_past(table, wanted)
        readings = self.dataset.readings(table).take(needed)
        scorer = Scorer(self.transforms, models, records=self.dataset.records)
        scores = scorer.score(readings, reasons=reasons)
        return pd.DataFrame(scores, table.index[needed])[wanted[needed]]

    def score(
        self, models: Sequence[FrozenModel], side: Side = "test", reasons: bool = False
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """One side's rows without their sensors, and the scores that they would get in service."""
        parts = list(self.map(_scored_side, (models, side, reasons), "partitions scored"))
        return pd.concat([rows for rows, _ in parts]), pd.concat([scores for _, scores in parts])

    def _with_their_past(self, table: pd.DataFrame, wanted: Array | None) -> Array:
        """Positions. A row's features reach back through its machine's history, on any side."""
        if wanted is None:
            return np.arange(len(table))
        if not self.dataset.schema.series:
            return np.flatnonzero(wanted)
        machine, rows = table[UNIT].cat.codes.to_numpy(), np.arange(len(table))
        last = np.full(machine.max(initial=0) + 1, -1)
        np.maximum.at(last, machine[wanted], rows[wanted])
        return np.flatnonzero(rows <= last[machine])


def _on_partition(shared: tuple[PreparedData, Callable[..., Result], Any], number: int) -> Result:
    data, function, argument = shared
    return function(data, data.partitions.read(number), argument)


def _side(data: PreparedData, table: pd.DataFrame, side: Side) -> pd.DataFrame:
    return table.drop(columns=data.dataset.schema.sensors)[data.rows_on(side, table)]


def _scored_side(
    data: PreparedData, table: pd.DataFrame, shared: tuple[Sequence[FrozenModel], Side, bool]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    models, side, reasons = shared
    return _side(data, table, side), data.scored(table, models, data.rows_on(side, table), reasons)
