"""Text, Excel and Parquet files and folders of them, read as cells a piece at a time."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from forewarn.core import limits
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Read
from forewarn.sources.cells import Cells, as_text, is_text, plain
from forewarn.sources.layout import (
    HEAD_ROWS,
    WHITESPACE,
    Layout,
    find_layout,
    find_separator,
    split_lines,
)
from forewarn.sources.names import find, natural_order, require

TEXT = {".csv", ".tsv", ".txt", ".dat", ".tab"}
EXCEL = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET = {".parquet", ".pq"}
PIECE_CELLS = 4_000_000
_ENCODING_BYTES = 2**25


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def tables_in(path: Path) -> list[Path]:
    """The file itself, or the tables in a folder and its subfolders."""
    if not path.exists():
        raise ForewarnError(f"{path} does not exist. Check the path.")
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in path.rglob("*")
        if file.is_file()
        and suffix_of(file) in TEXT | EXCEL | PARQUET
        and not file.name.lower().startswith(("readme", "license", "licence", "~$"))
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise ForewarnError(f"{path} holds no CSV, text, Excel or Parquet file. Check the path.")
    return sorted(found, key=lambda file: natural_order(file.as_posix()))


def run_name(file: Path, root: Path) -> str:
    name = (file.relative_to(root) if root.is_dir() else Path(file.name)).as_posix()
    return str(Path(name.removesuffix(".gz")).with_suffix("").as_posix())


def read_cells(
    path: Path, read: Read, wanted: Sequence[str] | None = None, only: Sequence[Path] | None = None
) -> Iterator[Cells]:
    """Pieces of the table in `path`, in order. Columns not in `wanted` may be left unread."""
    for file in tables_in(path) if only is None else only:
        suffix = suffix_of(file)
        reader = _parquet if suffix in PARQUET else _excel if suffix in EXCEL else _text
        run = run_name(file, path)
        partitions = dict(part.split("=", 1) for part in run.split("/")[:-1] if "=" in part)
        before = 0
        try:
            for cells in reader(file, read, wanted):
                named = {key: pa.repeat(value, len(cells)) for key, value in partitions.items()}
                yield replace(cells, columns=named | cells.columns, run=run, before=before)
                before += len(cells)
        except (
            pa.ArrowInvalid,
            gzip.BadGzipFile,
            zlib.error,
            EOFError,
            csv.Error,
            UnicodeError,
        ) as error:
            raise ForewarnError(
                f"{file} is damaged or is not a table ({str(error)[:120]}). Export it again."
            ) from error


def read_whole(path: Path, read: Read) -> Cells:
    """A small table, such as a log, in one piece."""
    return joined(list(read_cells(path, read)))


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


def _chosen(names: Sequence[str], wanted: Sequence[str] | None) -> list[str]:
    names = [name for name in names if name]
    found = set(names) if wanted is None else {find(name, names) for name in wanted}
    # With a column missing, keep them all: the error then suggests the nearest.
    return [name for name in names if name in found or None in found]


def _parquet(file: Path, read: Read, wanted: Sequence[str] | None) -> Iterator[Cells]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as parquet:
        names = [field.name for field in parquet.schema_arrow if not pa.types.is_nested(field.type)]
        names = _chosen([name for name in names if not name.startswith("__index_level")], wanted)
        limits.require_within(len(names), limits.COLUMNS, f"columns in {file}", "Export fewer.")
        line = 1
        batches = parquet.iter_batches(PIECE_CELLS // max(len(names), 8), columns=names)
        for batch in batches if parquet.metadata.num_rows else [parquet.read(names)]:
            columns = {name: plain(batch[name]) for name in names}
            yield Cells(columns, str(file), line + np.arange(len(batch)))
            line += len(batch)


def _excel(file: Path, read: Read, wanted: Sequence[str] | None) -> Iterator[Cells]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(file)
        names = (
            [require(read.sheet, book.sheet_names, "read.sheet", f"a sheet of {file}")]
            if read.sheet
            else book.sheet_names
        )
        sheet = max(map(book.get_sheet_by_name, names), key=lambda s: s.height * s.width)
        rows = [[_as_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    except CalamineError as error:
        raise ForewarnError(
            f"{file} is not a readable workbook ({error}). Save it again."
        ) from error
    layout = find_layout(rows[:HEAD_ROWS], str(file), read.header)
    cells = layout.cells(rows[layout.first_row :], str(file), layout.first_row + 1)
    yield without_filler(cells)


def _as_text(cell: Any) -> str:
    return as_text(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) or ""


def _open(file: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb")


def encoding_of(raw: bytes, source: str) -> str:
    best = charset_normalizer.from_bytes(
        raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if best is None:
        raise ForewarnError(
            f"{source} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV."
        )
    return "utf_8_sig" if best.encoding == "utf_8" else best.encoding


def _text(file: Path, read: Read, wanted: Sequence[str] | None) -> Iterator[Cells]:
    with _open(file) as stream:
        sample = stream.read(_ENCODING_BYTES)
    with _open(file) as stream, io.TextIOWrapper(stream, encoding_of(sample, str(file))) as text:
        head = _records(text, HEAD_ROWS)
        separator = find_separator(head)
        layout = find_layout(split_lines(head, separator), str(file), read.header)
        names, line = _chosen(layout.names, wanted), layout.first_row + 1
        size = PIECE_CELLS // max(len(layout.names), 8)
        records = head[layout.first_row :] + _records(text, size)
        while True:
            yield without_filler(_split(records, separator, layout, names, str(file), line))
            line += len(records)
            if not (records := _records(text, size)):
                return


def _records(text: Iterator[str], count: int) -> list[str]:
    """About `count` lines, those of a quoted cell with line breaks being joined into one."""
    lines = list(islice(text, count))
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
    return layout.cells(split_lines(records, separator), source, line)


def without_filler(cells: Cells) -> Cells:
    """Drops empty rows, and the header where a joined export repeats it."""
    filler = np.arange(len(cells))
    for name, column in cells.columns.items():
        if len(filler) and is_text(column):
            text = pc.utf8_trim(column.take(filler).fill_null(""), " \t\u00a0\ufeff\x1a")
            filler = filler[pc.is_in(text, pa.array(["", name])).to_numpy(zero_copy_only=False)]
    return cells.take(np.delete(np.arange(len(cells)), filler)) if len(filler) else cells
