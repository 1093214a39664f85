"""A piece of a table as it was stored, and where it came from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError, suggestion
from forewarn.sources.names import find, fold, listed

TIME_INDEX = "time"  # what an index of times is called when it has no name


@dataclass(frozen=True)
class Words:
    """A text column: each row's position among `names`, or -1 where it is empty."""

    codes: Array
    names: list[str]

    @classmethod
    def from_column(cls, column: pa.Array) -> Self:
        """The words in a column, with the spellings of each merged."""
        return cls.as_written(column).merged()

    @classmethod
    def as_written(cls, column: pa.Array) -> Self:
        """The words in a column, each spelling by itself."""
        encoded = column.dictionary_encode()
        names = [
            "" if value is None else str(value).strip() for value in encoded.dictionary.to_pylist()
        ]
        codes = pc.fill_null(encoded.indices, -1).to_numpy()
        return cls(codes, names)

    @classmethod
    def repeated(cls, name: str, rows: int) -> Self:
        """One word in every row."""
        return cls(np.zeros(rows, np.int32), [name])

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        """The pieces, one after the other."""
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
        """These rows alone."""
        return type(self)(self.codes[rows], self.names)

    def categorical(self) -> pd.Categorical:
        """The same column for pandas."""
        return pd.Categorical.from_codes(self.codes, pd.Index(self.names, dtype="str"))


@dataclass(frozen=True)
class Cells:
    """Columns of equal length, as text or with the types that their file gave them."""

    columns: dict[str, pa.Array]
    source: str  # the file, for messages
    lines: Array  # each row's line in the file
    run: str = ""  # the file's name within its folder
    decimal: str | None = None  # the decimal mark that the file shows
    units: dict[str, str] = field(default_factory=dict)  # by column, where the file says
    before: int = 0  # rows of the table that came in earlier pieces
    sheet: str = ""  # its name, in a workbook
    recorded: bool = False  # from a stored table, whose order of rows says something; not a feed

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, source: str) -> Self:
        """A DataFrame's columns, with its index if that has a name or holds times."""
        if isinstance(frame.index, pd.DatetimeIndex) and not frame.index.name:
            frame = frame.rename_axis(TIME_INDEX)
        if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
            frame = frame.reset_index()
        columns = {str(name): _arrow(column) for name, column in frame.items()}
        if len(columns) < frame.shape[1]:
            raise ForewarnError(f"{source} has two columns of the same name. Rename one.")
        return cls(columns, source, np.arange(1, len(frame) + 1), recorded=True)

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str | None:
        """The column that `name` means, if there is exactly one."""
        return _find(name, tuple(self.columns))

    def __getitem__(self, name: str) -> pa.Array:
        if (found := self.find(name)) is None:
            hint = suggestion(name, self.columns) or f" It has: {listed(self.columns)}."
            raise ForewarnError(f"{self.source} has no column '{name}'.{hint}")
        return self.columns[found]

    def take(self, rows: Array) -> Self:
        """These rows alone."""
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def error(self, column: str, row: int, problem: str) -> ForewarnError:
        """An error that names the file, the column, the line and the cell."""
        value = self[column][int(row)].as_py()
        return ForewarnError(
            f"{self.source}, column '{column}', row {self.lines[row]}: '{value}' {problem}"
        )


def joined(pieces: Sequence[Cells]) -> Cells:
    """The first piece's columns, as far as every piece has them, with all the rows."""
    columns = {}
    for name in pieces[0].columns:
        if all(piece.find(name) for piece in pieces):
            parts = [piece[name] for piece in pieces]
            if len({part.type for part in parts}) > 1:
                parts = [part.cast(pa.string()) for part in parts]
            columns[name] = pa.concat_arrays(parts)
    return replace(pieces[0], columns=columns, lines=np.concatenate([p.lines for p in pieces]))


def without_filler(cells: Cells) -> Cells:
    """Drops empty rows, and the header where a joined export repeats it."""
    filler = np.arange(len(cells))
    for name, column in cells.columns.items():
        if len(filler) and is_text(column):
            text = pc.utf8_trim(column.take(filler).fill_null(""), " \t\u00a0\ufeff\x1a")
            blanks = pa.array(["", name, cells.units.get(name, "")])
            filler = filler[pc.is_in(text, blanks).to_numpy(zero_copy_only=False)]
    return cells.take(np.delete(np.arange(len(cells)), filler)) if len(filler) else cells


def chosen(names: Sequence[str], wanted: Sequence[str] | None) -> list[str]:
    """The columns to read. If a wanted one is missing, all: the error then suggests the nearest."""
    names = [name for name in names if name]
    found = set(names) if wanted is None else {find(name, names) for name in wanted}
    return [name for name in names if name in found or None in found]


_find = lru_cache(maxsize=8_192)(find)


def is_text(column: pa.Array) -> bool:
    """Whether the column's type is text."""
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def plain(column: Any) -> pa.Array:
    """One contiguous array of numbers, times or text."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if isinstance(column, pa.ExtensionArray) and column.type != pa.uuid():
        column = column.storage
    kind = column.type
    if pa.types.is_string_view(kind) or pa.types.is_null(kind):
        return column.cast(pa.string())
    if pa.types.is_duration(kind):
        micros = column.cast(pa.duration("us"), safe=False).cast(pa.int64())
        return pc.divide(micros.cast(pa.float64(), safe=False), 1e6)
    if pa.types.is_float16(kind):
        return column.cast(pa.float32())
    if kind == pa.uuid() or "binary" in str(kind):
        return pa.array(map(as_text, column.to_pylist()), pa.string())
    return column


def _bytes_as_text(raw: bytes) -> str:
    """Older Parquet writers store text as bytes. Other bytes are shown as a UUID or in hex."""
    text = raw.decode(errors="replace")
    if text.isprintable() and "\ufffd" not in text:
        return text
    return str(UUID(bytes=raw)) if len(raw) == 16 else raw.hex()


def as_text(value: Any) -> str | None:
    """A Python value as a cell. Three decimals get a fourth, or 28.625 could be read as 28625."""
    if pd.isna(value):
        return None
    if isinstance(value, str | bytes):
        return value if isinstance(value, str) else _bytes_as_text(value)
    text = str(value)
    return text + "0" if re.fullmatch(r"-?\d+\.\d{3}", text) else text


def _arrow(column: pd.Series) -> pa.Array:
    if (column := column.infer_objects()).dtype == object:
        return pa.array(map(as_text, column), pa.string())
    return plain(pa.array(column, from_pandas=True))
