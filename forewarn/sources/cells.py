"""A piece of a table as it was stored, and where it came from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError, suggestion
from forewarn.sources.names import find, fold, listed


@dataclass(frozen=True)
class Words:
    """A text column: each row's position among `names`, or -1 where it is empty."""

    codes: Array
    names: list[str]

    @classmethod
    def of(cls, column: pa.Array) -> Self:
        encoded = column.dictionary_encode()
        names = [
            "" if value is None else str(value).strip() for value in encoded.dictionary.to_pylist()
        ]
        codes = pc.fill_null(encoded.indices, -1).to_numpy()
        return cls(codes, names).merged()

    @classmethod
    def repeated(cls, name: str, rows: int) -> Self:
        return cls(np.zeros(rows, np.int32), [name])

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        names = (
            cls(np.empty(0, int), [name for piece in pieces for name in piece.names]).merged().names
        )
        return cls(np.concatenate([piece.recoded(names).codes for piece in pieces]), names)

    def merged(self) -> Self:
        """Spellings of one word become its first spelling."""
        first: dict[str, str] = {}
        for name in self.names:
            first.setdefault(fold(name), name)
        first.pop("", None)
        return self.recoded(list(first.values()))

    def recoded(self, names: list[str]) -> Self:
        """The same column coded by other names; a word that is not among them becomes empty."""
        position = {fold(name): code for code, name in enumerate(names)}
        new = np.array([*(position.get(fold(name), -1) for name in self.names), -1], np.int32)
        return type(self)(new[self.codes], names)

    def lookup(self, values: Sequence[float]) -> Array:
        """Each row's value, given one for each name. Empty rows get NaN."""
        return np.array([*values, np.nan], float)[self.codes]

    def take(self, rows: Array | slice) -> Self:
        return type(self)(self.codes[rows], self.names)

    def categorical(self) -> pd.Categorical:
        return pd.Categorical.from_codes(self.codes, pd.Index(self.names, dtype="str"))


@dataclass(frozen=True)
class Cells:
    columns: dict[str, pa.Array]
    source: str  # the file, for messages
    lines: Array  # each row's line in the file
    run: str = ""  # the file's name within its folder
    decimal: str | None = None  # the decimal mark that the file shows
    units: dict[str, str] = field(default_factory=dict)  # by column, where the file says
    before: int = 0  # rows of the table that came in earlier pieces

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, source: str) -> Self:
        if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
            frame = frame.reset_index()
        columns = {str(name): _arrow(column) for name, column in frame.items()}
        if len(columns) < frame.shape[1]:
            raise ForewarnError(f"{source} has two columns of the same name. Rename one.")
        return cls(columns, source, np.arange(1, len(frame) + 1))

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str | None:
        return _find(name, tuple(self.columns))

    def __getitem__(self, name: str) -> pa.Array:
        if (found := self.find(name)) is None:
            hint = suggestion(name, self.columns) or f" It has: {listed(self.columns)}."
            raise ForewarnError(f"{self.source} has no column '{name}'.{hint}")
        return self.columns[found]

    def take(self, rows: Array) -> Self:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def error(self, column: str, row: int, problem: str) -> ForewarnError:
        value = self[column][int(row)].as_py()
        return ForewarnError(
            f"{self.source}, column '{column}', row {self.lines[row]}: '{value}' {problem}"
        )


_find = lru_cache(maxsize=8_192)(find)


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def plain(column: Any) -> pa.Array:
    """One contiguous array of plain values."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def as_text(value: Any) -> str | None:
    """A Python value as a cell. Three decimals get a fourth, or 28.625 could be read as 28625."""
    if pd.isna(value):
        return None
    text = str(value)
    return text + "0" * (not isinstance(value, str) and bool(re.fullmatch(r"-?\d+\.\d{3}", text)))


def _arrow(column: pd.Series) -> pa.Array:
    if (column := column.infer_objects()).dtype == object:
        return pa.array(map(as_text, column), pa.string())
    return plain(pa.array(column, from_pandas=True))
