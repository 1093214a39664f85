"""The ingested readings on disk: Parquet files of whole machines, read one at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from forewarn.core.arrays import evenly
from forewarn.core.files import atomic
from forewarn.dataset.dataset import UNIT

CELLS_PER_PARTITION = 10_000_000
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

    def sample(self) -> pd.DataFrame:
        """All the rows if they are few; else whole machines, or runs of snapshots, spread evenly.

        The choice rests on the partitions' sizes alone, never on what the rows hold.
        """
        chosen = evenly(len(self), _MOST_SAMPLED_PARTITIONS)
        share = min(_PARTITIONS_IN_A_SAMPLE / len(chosen), 1)
        return pd.concat([_leading_share(self.read(number), share) for number in chosen])

    def whole(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """Every row at once, so name few columns unless the data is known to be small."""
        return pd.concat([self.read(number, columns) for number in range(len(self))])


def _leading_share(table: pd.DataFrame, share: float) -> pd.DataFrame:
    """Up to the end of the machine in which that share of the rows ends, or of the rows alone."""
    if share == 1:
        return table
    machine, end = table[UNIT].cat.codes.to_numpy(), max(int(share * len(table)), 1)
    whole = np.searchsorted(machine, machine[end - 1], side="right")
    return table.iloc[: whole if whole <= 2 * end else end].copy()


def write_partitions(folder: Path, table: pd.DataFrame, series: bool) -> None:
    """A machine's history is never cut in two; snapshots are cut anywhere."""
    rows = max(CELLS_PER_PARTITION // table.shape[1], 1)
    starts = np.arange(0, len(table), rows)
    if series:
        machine = table[UNIT].cat.codes.to_numpy()
        starts = np.unique(np.searchsorted(machine, machine[starts]))
    written = []
    for number, (start, end) in enumerate(pairwise([*starts, len(table)])):
        written.append(path := folder / f"part-{number:05}.parquet")
        with atomic(path) as partial:
            table.iloc[start:end].to_parquet(partial)
    for stale in set(folder.glob("part-*.parquet")) - set(written):
        stale.unlink()
