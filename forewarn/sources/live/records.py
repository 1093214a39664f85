"""Readings that come as JSON objects or database rows, as cells."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from forewarn.core import limits
from forewarn.core.errors import ForewarnError
from forewarn.sources.cells import Cells, as_text
from forewarn.sources.live.source import Say
from forewarn.sources.names import find, listed
from forewarn.sources.schema import Schema

Record = Mapping[str, Any]


def needed_columns(schema: Schema) -> list[list[str]]:
    """The columns that a wide feed must have and, if the model knows one, a long-form feed."""
    read = schema.read
    wide = [*filter(None, (schema.unit, schema.time)), *schema.inputs]
    if not read.tag:
        return [wide]
    machine = None if read.tag_separator else schema.unit
    return [wide, list(filter(None, (read.tag, read.value, machine, schema.time)))]


def records_in(text: str | bytes | bytearray, source: str) -> list[Record]:
    """One JSON object, or a list of them."""
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ForewarnError(f"{source} is not JSON.") from error
    records = parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(record, dict) for record in records):
        raise ForewarnError(f"{source} must be a JSON object for each reading, or a list of them.")
    return records


class RecordReader:
    """Gives records the model's column names, however each sender spells them."""

    def __init__(self, schema: Schema) -> None:
        self._needed, self._inputs = needed_columns(schema), set(schema.inputs)
        needed = [name for names in self._needed for name in names]
        self._wanted = list(dict.fromkeys([*schema.keys, *needed]))
        self._spellings = lru_cache(maxsize=1_000)(self._other_spellings)
        self._reported: set[str] = set()

    def strictly(self, records: Sequence[Record], source: str) -> list[Record]:
        """For a sender who hears our answer: a column that no record has is refused."""
        renamed, missing = self._renamed(records, source)
        if missing:
            raise _no_column(source, missing[0])
        return renamed

    def leniently(self, records: Sequence[Record], source: str, say: Say) -> list[Record]:
        """For a feed, whose messages may leave out a sensor that has no value just now."""
        renamed, missing = self._renamed(records, source)
        if not missing:
            return renamed
        if not set(missing) < self._inputs:
            raise _no_column(source, missing[0])
        if news := [name for name in missing if name not in self._reported]:
            self._reported.update(news)
            say(f"{source} has no {listed(news)}. What a reading leaves out counts as missing.")
        return [dict(record) | dict.fromkeys(missing) for record in renamed]

    def _renamed(self, records: Sequence[Record], source: str) -> tuple[list[Record], list[str]]:
        """The records, and the needed columns that none of them has."""
        present: set[str] = set()
        renamed = []
        for record in records:
            if spellings := self._spellings(tuple(record)):
                record = {spellings.get(key, key): value for key, value in record.items()}
            present.update(record)
            limits.require_within(len(present), limits.COLUMNS, f"keys in {source}", "Send fewer.")
            renamed.append(record)
        missing = ([name for name in names if name not in present] for names in self._needed)
        return renamed, min(missing, key=len) if records else []

    def _other_spellings(self, keys: tuple[str, ...]) -> dict[str, str]:
        """The model's name for each key that spells it differently."""
        found = {find(name, keys[: limits.COLUMNS]): name for name in self._wanted}
        return {key: name for key, name in found.items() if key and key not in self._wanted}


def _no_column(source: str, name: str) -> ForewarnError:
    return ForewarnError(f"{source} has no column '{name}'. Send it, as null if it has no value.")


def as_cells(records: Sequence[Record], source: str, first_row: int = 1) -> Cells:
    """Records as a table. A key that a record lacks is an empty cell."""
    names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, records)) for name in keys)
    columns = {name: _column([record.get(name) for record in records]) for name in names}
    return Cells(columns, source, first_row + np.arange(len(records)))


def _column(values: list[Any]) -> pa.Array:
    """Numbers stay numbers. Anything else is read as a file's text would be."""
    if {type(value) for value in values} <= {int, float, type(None)}:
        try:
            return pa.array(values, from_pandas=True)
        except (OverflowError, pa.ArrowInvalid):
            pass  # a whole number of more than 64 bits
    return pa.array(map(_text, values), pa.string())


def _text(value: Any) -> bytes | None:
    text = json.dumps(value) if isinstance(value, list | dict) else as_text(value)
    return None if text is None else text.encode(errors="replace")  # JSON allows half a character
