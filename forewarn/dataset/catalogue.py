"""Which machines and words the parsed files hold between them, and fetching some of their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from forewarn.core.arrays import Array
from forewarn.dataset.dataset import IN_TEST_FILE, UNIT
from forewarn.dataset.parsed import ORDER, Parsed
from forewarn.sources.cells import Words
from forewarn.sources.names import natural_order


class Group(NamedTuple):
    """The rows of one partition: some whole machines, or a stretch of one machine's snapshots."""

    machines: range
    keys: tuple[float, float] = (-np.inf, np.inf)  # of ORDER, from and below


@dataclass(frozen=True)
class Catalogue:
    """Parsed files that are read as one table. The last `test_files` of them are the test data."""

    folder: Path
    files: list[Parsed]
    test_files: int = 0
    numbered: bool = False  # ORDER is the row's number within its file

    @cached_property
    def words(self) -> dict[str, list[str]]:
        """By column, each word in its first spelling, in natural order."""
        merged = {}
        for column in self.files[0].words:
            names = [name for file in self.files for name in file.words[column]]
            merged[column] = sorted(
                Words(np.empty(0, int), names).merged().names, key=natural_order
            )
        return merged

    @cached_property
    def _codes(self) -> list[dict[str, Array]]:
        """For each file and column, where each of its words stands among all the words."""
        codes: list[dict[str, Array]] = [{} for _ in self.files]
        for column, words in self.words.items():
            names = [name for file in self.files for name in file.words[column]]
            every = Words(np.arange(len(names)), names).recoded(words).codes
            ends = np.cumsum([len(file.words[column]) for file in self.files])
            for of_file, part in zip(codes, np.split(every, ends[:-1]), strict=True):
                of_file[column] = part
        return codes

    @cached_property
    def _rows_before(self) -> Array:
        rows = [file.notes.unreadable.rows for file in self.files]
        return (np.cumsum(rows) - rows) * self.numbered

    def counts(self, column: str) -> Array:
        """The empty rows of a column of words, then the rows of each of its words."""
        total = np.zeros(len(self.words[column]) + 1, np.int64)
        for file, codes in zip(self.files, self._codes, strict=True):
            np.add.at(total, np.concatenate([[0], codes[column] + 1]), file.counts[column])
        return total

    def spans(self) -> dict[str, tuple[float, float]]:
        """Each machine's first and last time."""
        spans = np.full((len(self.words[UNIT]), 2), np.nan)
        for file, codes in zip(self.files, self._codes, strict=True):
            np.fmin.at(spans[:, 0], codes[UNIT], file.spans[:, 0])
            np.fmax.at(spans[:, 1], codes[UNIT], file.spans[:, 1])
        return dict(zip(self.words[UNIT], map(tuple, spans.tolist()), strict=True))

    def groups(self, rows: int, whole_machines: bool) -> list[Group]:
        """Groups of about so many rows. With `whole_machines`, a longer history is one group."""
        groups, start, held = [], 0, 0
        sizes = self.counts(UNIT)[1:].tolist()
        for machine, size in enumerate(sizes):
            if held and held + size > rows:
                groups.append(Group(range(start, machine)))
                start, held = machine, 0
            held += size
            if size > rows and not whole_machines:
                cuts = pairwise(self._cuts(-(-size // rows)))
                groups += [Group(range(machine, machine + 1), keys) for keys in cuts]
                start, held = machine + 1, 0
        return [*groups, Group(range(start, len(sizes)))] if held else groups

    def _cuts(self, parts: int) -> list[float]:
        shifted = zip(self.files, self._rows_before, strict=True)
        keys = np.concatenate([file.sampled_keys + before for file, before in shifted])
        inner = np.quantile(keys, np.arange(1, parts) / parts, method="lower")
        return [-np.inf, *np.unique(inner).tolist(), np.inf]

    def fetch(self, group: Group, without: Sequence[str] = ()) -> pd.DataFrame | None:
        """A group's rows, each machine's in the files' order. None if it has none."""
        pieces = []
        for number, (file, codes) in enumerate(zip(self.files, self._codes, strict=True)):
            before, (low, high) = self._rows_before[number], group.keys
            is_wanted = (codes[UNIT] >= group.machines.start) & (codes[UNIT] < group.machines.stop)
            if not is_wanted.any():
                continue
            is_test = number >= len(self.files) - self.test_files
            keys = low - before, high - before
            for piece in file.fetch(self.folder, np.flatnonzero(is_wanted), keys, without):
                pieces.append(_in_common_terms(piece, codes, before, is_test))
        if not any(map(len, pieces)):
            return None
        table = pa.Table.from_batches(pieces).to_pandas()
        for column in self.words.keys() & set(table.columns):
            table[column] = Words(table[column].to_numpy(), self.words[column]).categorical()
        return table


def _in_common_terms(
    piece: pa.RecordBatch, codes: Mapping[str, Array], rows_before: int, is_test: bool
) -> pa.RecordBatch:
    columns = dict(zip(piece.schema.names, piece.columns, strict=True))
    for name in codes.keys() & columns.keys():
        columns[name] = np.concatenate([codes[name], [-1]]).astype(np.int32)[
            columns[name].to_numpy()
        ]
    columns[ORDER] = columns[ORDER].to_numpy() + rows_before
    return pa.record_batch(columns | {IN_TEST_FILE: np.full(len(piece), is_test)})
