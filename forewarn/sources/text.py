"""Text files as cells: delimited tables and JSON Lines, gzipped or not."""

import codecs
import csv
import gzip
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from forewarn.core import limits
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Read
from forewarn.sources.cells import Cells, chosen, plain, without_filler
from forewarn.sources.layout import (
    HEAD_ROWS,
    WHITESPACE,
    Layout,
    find_layout,
    find_separator,
    split_lines,
)

_ENCODING_BYTES = 2**25
_PIECE_CHARACTERS = 2**26
_INFLUX_ANNOTATIONS = ("#group,", "#datatype,", "#default,")
_INFLUX_BOOKKEEPING = {"column 1", "result", "table", "_start", "_stop"}  # these describe the query


def _open(file: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb")


def encoding_of(raw: bytes, source: str) -> str:
    """The encoding of a file that starts with these bytes."""
    with suppress(UnicodeDecodeError):  # other text is hardly ever valid UTF-8 by chance
        if b"\0" not in raw[:1_000] and codecs.getincrementaldecoder("utf_8")().decode(raw):
            return "utf_8_sig"
    best = charset_normalizer.from_bytes(
        raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if best is None:
        raise ForewarnError(
            f"{source} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV."
        )
    return "utf_8_sig" if best.encoding == "utf_8" else best.encoding


@contextmanager
def _lines_in(file: Path) -> Iterator[Iterator[str]]:
    with _open(file) as stream:
        encoding = encoding_of(stream.read(_ENCODING_BYTES), str(file))
    with _open(file) as stream, io.TextIOWrapper(stream, encoding) as text:
        yield chain.from_iterable(_blocks_of_lines(text, file))


def _blocks_of_lines(text: IO[str], file: Path) -> Iterator[list[str]]:
    """Never more than two blocks' worth in memory, however long a line is."""
    while block := text.read(limits.LINE):
        rest = text.readline(limits.LINE + 1)
        if len(rest) > limits.LINE:
            raise ForewarnError(
                f"{file} has a line past the limit of {limits.LINE:,} characters. "
                "Export a table with one row in each line."
            )
        yield io.StringIO(block + rest).readlines()


def _some(lines: Iterator[str], count: int) -> list[str]:
    """Up to `count` lines, and fewer if they are very long."""
    taken: list[str] = []
    size = 0
    while len(taken) < count and size < _PIECE_CHARACTERS:
        if not (more := list(islice(lines, min(64, count - len(taken))))):
            break
        taken += more
        size += sum(map(len, more))
    return taken


def text_cells(file: Path, read: Read, wanted: Sequence[str] | None) -> Iterator[Cells]:
    """A delimited text file, a piece at a time."""
    with _lines_in(file) as lines:
        head = _records(lines, HEAD_ROWS)
        annotated = bool(head) and head[0].startswith(_INFLUX_ANNOTATIONS)
        head = _without_annotations(head) if annotated else head
        separator = find_separator(head)
        layout = find_layout(split_lines(head, separator), str(file), read.header)
        names = layout.names
        if {"result", "table", "_time"} <= set(names):
            names = [name for name in names if name not in _INFLUX_BOOKKEEPING]
        names, line = chosen(names, wanted), layout.first_row + 1
        size = limits.PIECE_CELLS // max(len(layout.names), 8)
        records = head[layout.first_row :] + _records(lines, size)
        while True:
            records = _without_annotations(records) if annotated else records
            yield without_filler(_split(records, separator, layout, names, str(file), line))
            line += len(records)
            if not (records := _records(lines, size)):
                return


def _without_annotations(records: list[str]) -> list[str]:
    return ["\n" if record.startswith("#") else record for record in records]


def json_cells(file: Path, read: Read, wanted: Sequence[str] | None) -> Iterator[Cells]:
    """JSON Lines, a piece at a time. A nested object's keys are joined to its own with a dot."""
    names: dict[str, None] = {}
    line = 1
    with _lines_in(file) as lines:
        while texts := _some(lines, limits.PIECE_CELLS // 32):
            numbered = [(at, text) for at, text in enumerate(texts, line) if text.strip()]
            rows = [_flat(_json_object(text, file, at)) for at, text in numbered]
            for row in rows:
                names |= dict.fromkeys(row)
                limits.require_within(len(names), limits.COLUMNS, f"keys in {file}", "Log fewer.")
            columns = {
                name: pa.array([row.get(name) for row in rows], pa.string())
                for name in chosen(list(names), wanted)
            }
            yield Cells(columns, str(file), np.array([at for at, _ in numbered], int), decimal=".")
            line += len(texts)
    if not names:
        raise ForewarnError(f"{file} is empty. Export it again.")


def _json_object(text: str, file: Path, line: int) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(text, parse_float=str, parse_int=str), dict):
            return found
    raise ForewarnError(
        f"{file}, row {line} is not one whole JSON object. Write one object in each line."
    )


def _flat(row: dict[str, Any], prefix: str = "") -> dict[str, str | None]:
    flat: dict[str, str | None] = {}
    for key, value in row.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            flat[prefix + key] = None if value is None else str(value)
    return flat


def _records(text: Iterator[str], count: int) -> list[str]:
    """About `count` lines, those of a quoted cell with line breaks being joined into one."""
    lines = _some(text, count)
    if '"' not in "".join(lines):
        return lines
    records, rest = [], iter(lines)
    for line in rest:
        record = line
        while record.count('"') % 2 and _opens_quote(record):
            if not (more := next(chain(rest, text), "")) or len(record) > csv.field_size_limit():
                raise csv.Error(f"a quote is never closed: {line[:40].strip()}")
            record += more
        records.append(record)
    return records


def _opens_quote(record: str) -> bool:
    """False for a mark within a cell, as in 6" pipe."""
    before = record.replace('""', "").rpartition('"')[0].rstrip(" ")
    return not before or before[-1] in ",;\t|"


def _split(
    records: list[str], separator: str, layout: Layout, names: list[str], source: str, line: int
) -> Cells:
    """Arrow's parser where rows are regular, which is ten times faster than the one that pads."""
    text = "".join(records)
    if separator != WHITESPACE and f'{separator} "' not in text:
        every = [name or f"\0{at}" for at, name in enumerate(layout.names)]
        try:
            table = pyarrow.csv.read_csv(
                io.BytesIO(text.encode()),
                pyarrow.csv.ReadOptions(column_names=every, block_size=2**23),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=names,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            pass
        else:
            columns = {name: plain(table[name]) for name in names}
            return Cells(
                columns,
                source,
                line + np.arange(len(table)),
                decimal=layout.decimal,
                units=layout.units,
            )
    cells = layout.cells(split_lines(records, separator), source, line)
    return replace(cells, columns={name: cells.columns[name] for name in names})
