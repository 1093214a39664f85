"""Scored rows as a table, beside the columns that say which rows they are."""

from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from forewarn.core.errors import ForewarnError
from forewarn.core.files import atomic, inert
from forewarn.scoring.model import Scores
from forewarn.sources.cells import Cells, is_text
from forewarn.sources.files import PARQUET
from forewarn.sources.schema import FILE, Schema


def key_columns(cells: Cells, schema: Schema, taken: Iterable[str]) -> dict[str, pa.Array]:
    """The columns that say which row is which, renamed where a name is `taken`."""
    keys = {name: cells[name] for name in schema.keys if cells.find(name)}
    numbered = {} if keys else {"row": pa.array(cells.before + 1 + np.arange(len(cells)))}
    file = (
        {FILE: pa.repeat(schema.part(cells), len(cells))} if schema.per_file and cells.run else {}
    )
    return {
        f"{name} (input)" if name in taken else name: column
        for name, column in (file | keys | numbered).items()
    }


def score_columns(scores: Scores, alarms: Container[str]) -> dict[str, pa.Array]:
    """`alarms` names the columns that hold only 0 and 1."""
    columns = {}
    for name, values in scores.items():
        column = pa.array(values, pa.string() if values.dtype == object else None, from_pandas=True)
        columns[name] = column.cast(pa.int8()) if name in alarms else column
    return columns


def records(
    keys: dict[str, pa.Array], scores: Scores, alarms: Container[str]
) -> Iterator[dict[str, Any]]:
    """Plain values for each row, with None where there is nothing to say."""
    columns = {name: column.to_pylist() for name, column in keys.items()}
    for name, values in scores.items():
        kind = int if name in alarms else float
        listed = values.tolist()
        columns[name] = (
            listed if values.dtype == object else [None if np.isnan(v) else kind(v) for v in listed]
        )
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def require_output_kind(path: Path) -> None:
    """Refuses a name that is neither CSV's nor Parquet's."""
    if path.suffix.lower() not in {".csv", *PARQUET}:
        raise ForewarnError(
            f"Cannot write {path}. Give --out a name that ends in .csv or .parquet."
        )


def write_tables(path: Path, tables: Iterator[pa.Table]) -> None:
    """One after another into one file, atomically."""
    is_csv = path.suffix.lower() == ".csv"
    tables = map(_inert, tables) if is_csv else tables
    with atomic(path) as partial, partial.open("wb") as file:
        first = next(tables)
        kind = pyarrow.csv.CSVWriter if is_csv else pyarrow.parquet.ParquetWriter
        with kind(file, first.schema) as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(_like(table, first.schema))


def _like(table: pa.Table, schema: pa.Schema) -> pa.Table:
    try:
        return table.cast(schema)
    except (ValueError, NotImplementedError) as error:
        raise ForewarnError(
            "The files differ in their identifying columns. Score each kind by itself."
        ) from error


def _inert(table: pa.Table) -> pa.Table:
    columns = [
        pa.array(map(inert, column.to_pylist()), pa.string())
        if is_text(column) and pc.any(pc.match_substring_regex(column, r"^[\s=+\-@]")).as_py()
        else column
        for column in table.columns
    ]
    return pa.table(columns, names=list(map(inert, table.column_names)))
