"""Files of any accepted format, and folders of them, read as cells a piece at a time."""

import csv
import gzip
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from forewarn.core import limits
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Read
from forewarn.sources.cells import TIME_INDEX, Cells, chosen, joined, plain
from forewarn.sources.names import natural_order
from forewarn.sources.text import json_cells, text_cells
from forewarn.sources.workbooks import workbook_cells

TEXT = {".csv", ".tsv", ".txt", ".dat", ".tab"}
JSON_LINES = {".jsonl", ".ndjson"}
EXCEL = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET = {".parquet", ".pq"}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_DAMAGE = (pa.ArrowInvalid, gzip.BadGzipFile, zlib.error, EOFError, csv.Error, UnicodeError)


def suffix_of(path: Path) -> str:
    """The suffix that tells the format: .csv for a.CSV.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def tables_in(path: Path) -> list[Path]:
    """The file itself, or the tables in a folder and its subfolders."""
    if not path.exists():
        raise ForewarnError(f"{path} does not exist. Check the path.")
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if file.is_file()
        and not file.name.lower().startswith(("readme", "license", "licence", "~$"))
        and not any(
            part.startswith((".", "_delta_log", "_temporary", "__MACOSX"))
            for part in file.relative_to(path).parts
        )
    ]
    found = [file for file in files if suffix_of(file) in TEXT | JSON_LINES | EXCEL | PARQUET]
    found = found or [file for file in files if suffix_of(file) == ".json"]  # else they are notes
    if not found:
        raise ForewarnError(
            f"{path} holds no CSV, text, JSON Lines, Excel or Parquet file. Check the path."
        )
    return sorted(found, key=lambda file: natural_order(file.as_posix()))


def run_name(file: Path, root: Path) -> str:
    """The file's path within the folder `root`, without its suffix."""
    name = (file.relative_to(root) if root.is_dir() else Path(file.name)).as_posix()
    return str(Path(name.removesuffix(".gz")).with_suffix("").as_posix())


def read_cells(
    path: Path, read: Read, wanted: Sequence[str] | None = None, only: Sequence[Path] | None = None
) -> Iterator[Cells]:
    """Pieces of the table in `path`, in order. Columns not in `wanted` may be left unread."""
    for file in tables_in(path) if only is None else only:
        run, before = run_name(file, path), 0
        keys = _partition_keys(run)
        in_file = wanted and ([name for name in wanted if name not in keys] or None)
        try:
            for cells in _reader(file)(file, read, in_file):
                named = {key: pa.repeat(value, len(cells)) for key, value in keys.items()}
                columns = named | cells.columns
                yield replace(cells, columns=columns, run=run, before=before, recorded=True)
                before += len(cells)
        except _DAMAGE as error:
            raise ForewarnError(
                f"{file} is damaged or is not a table ({str(error)[:120]}). Export it again."
            ) from error


def read_whole(path: Path, read: Read) -> Cells:
    """A small table, such as a log, in one piece."""
    return joined(list(read_cells(path, read)))


def _reader(file: Path) -> Callable[[Path, Read, Sequence[str] | None], Iterator[Cells]]:
    suffix = suffix_of(file)
    if suffix in JSON_LINES | {".json"}:
        return json_cells
    return (
        _parquet_cells if suffix in PARQUET else workbook_cells if suffix in EXCEL else text_cells
    )


def _partition_keys(run: str) -> dict[str, pa.Scalar]:
    """The columns that folders such as machine=Pump%201 stand for."""
    pairs = (folder.split("=", 1) for folder in run.split("/")[:-1] if "=" in folder)
    return {
        unquote(key): pa.scalar(None if value == _HIVE_NULL else unquote(value), pa.string())
        for key, value in pairs
    }


def _parquet_cells(file: Path, read: Read, wanted: Sequence[str] | None) -> Iterator[Cells]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as parquet:
        stored = _parquet_columns(parquet.schema_arrow)
        names = chosen(list(stored), wanted)
        limits.require_within(len(names), limits.COLUMNS, f"columns in {file}", "Export fewer.")
        fields, line = [stored[name] for name in names], 1
        batches = parquet.iter_batches(limits.PIECE_CELLS // max(len(names), 8), columns=fields)
        for batch in batches if parquet.metadata.num_rows else [parquet.read(fields)]:
            columns = {name: plain(batch[stored[name]]) for name in names}
            yield Cells(columns, str(file), line + np.arange(len(batch)))
            line += len(batch)


def _parquet_columns(schema: pa.Schema) -> dict[str, str]:
    """The stored name of each column. Of pandas' unnamed indexes, only one of times is kept."""
    stored: dict[str, str] = {}
    for field in schema:
        if not field.name.startswith("__index_level"):
            stored |= {} if pa.types.is_nested(field.type) else {field.name: field.name}
        elif pa.types.is_temporal(field.type) and TIME_INDEX not in schema.names:
            stored = {TIME_INDEX: field.name} | stored
    return stored
