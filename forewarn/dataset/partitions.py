"""The ingested readings on disk: Parquet files of whole machines, read one at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
import pyarrow.parquet

from forewarn.core import parallel
from forewarn.core.arrays import evenly
from forewarn.core.files import atomic
from forewarn.dataset.dataset import LIFE, UNIT

Result = TypeVar("Result")

_PARTITIONS_IN_A_SAMPLE = 2  # its size
_MOST_SAMPLED_PARTITIONS = 16


@dataclass(frozen=True)
class Partitions:
    """Each holds rows in order of machine and time, indexed by their place among all rows."""

    files: list[Path]

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        """By absolute paths, which Dask's workers can open too."""
        return cls(sorted(folder.resolve().glob("part-*.parquet")))

    def __len__(self) -> int:
        return len(self.files)

    def read(self, number: int, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """One partition."""
        return pd.read_parquet(self.files[number], columns=columns and list(columns))

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return map(self.read, range(len(self)))

    @property
    def rows(self) -> int:
        """In all the partitions."""
        return sum(pyarrow.parquet.read_metadata(file).num_rows for file in self.files)

    def map(
        self,
        function: Callable[[pd.DataFrame, Any], Result],
        shared: Any,
        doing: str,
        columns: Sequence[str] | None = None,
    ) -> Iterator[Result]:
        """`function(table, shared)` for each partition, on threads or on Dask's workers."""
        job, numbers = (self, function, shared, columns), range(len(self))
        if len(self) == 1:
            return iter([_on_partition(job, 0)])
        return parallel.each(_on_partition, numbers, job, doing)

    def sample(self) -> pd.DataFrame:
        """All the rows if they are few; else a stretch from each of some evenly spread partitions.

        The stretches are staggered, so that long histories are not all sampled in their first
        season. The choice never rests on the readings.
        """
        chosen = evenly(len(self), _MOST_SAMPLED_PARTITIONS)
        share = min(_PARTITIONS_IN_A_SAMPLE / len(chosen), 1)
        starts = np.linspace(0, 1 - share, len(chosen))
        stretches = zip(chosen, starts, strict=True)
        return pd.concat([_stretch(self.read(number), start, share) for number, start in stretches])

    def whole(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """Every row at once, so name few columns unless the data is known to be small."""
        return pd.concat([self.read(number, columns) for number in range(len(self))])


def _on_partition(
    job: tuple[Partitions, Callable[..., Result], Any, Sequence[str] | None], number: int
) -> Result:
    partitions, function, shared, columns = job
    return function(partitions.read(number, columns), shared)


def _stretch(table: pd.DataFrame, start: float, share: float) -> pd.DataFrame:
    """About this share of the rows, from a life's start and to a machine's end if they are near."""
    if share == 1:
        return table
    machine, life = table[UNIT].cat.codes.to_numpy(), table[LIFE].to_numpy()
    first, size = int(start * len(table)), max(int(share * len(table)), 1)
    life_start = int(np.searchsorted(life, life[first]))
    first = life_start if first - life_start <= size else first
    end = min(first + size, len(table))
    machine_end = np.searchsorted(machine, machine[end - 1], side="right")
    return table.iloc[first : machine_end if machine_end <= end + size else end].copy()


def partition_file(folder: Path, number: int) -> Path:
    """Where a partition is stored."""
    return folder / f"part-{number:05}.parquet"


def write_partition(folder: Path, number: int, table: pd.DataFrame) -> None:
    """Atomically, so that a task that is run twice does no harm."""
    with atomic(partition_file(folder, number)) as partial:
        table.to_parquet(partial)
