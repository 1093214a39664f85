"""A data set's files as pieces of one wide table, whatever form they are in."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from forewarn.core.params import Read
from forewarn.sources.cells import Cells, is_text, joined
from forewarn.sources.dates import three_numbers, unwrapped
from forewarn.sources.files import read_cells
from forewarn.sources.long_form import is_long, melted, time_columns, widened
from forewarn.sources.schema import Schema
from forewarn.sources.times import seconds, shown_order, with_time_of_day
from forewarn.sources.zones import occurs_twice


def wide_pieces(
    path: Path,
    schema: Schema,
    wanted: Sequence[str] | None,
    set_aside: Counter[str] | None = None,
    only: Sequence[Path] | None = None,
) -> Iterator[Cells]:
    """The table with a column for each sensor. `set_aside` learns of unusable long-form rows."""
    pieces = stored_pieces(path, schema, wanted, only)
    first = next(pieces)
    if is_long(first, schema):
        yield widened(
            chain([first], pieces), schema, str(path), Counter() if set_aside is None else set_aside
        )
    else:
        yield from chain([first], pieces)


def stored_pieces(
    path: Path, schema: Schema, wanted: Sequence[str] | None, only: Sequence[Path] | None = None
) -> Iterator[Cells]:
    """The table as it is stored, wide or long. Files of one tag each count as long."""
    read = schema.read
    wanted = None if read.tag or wanted is None else [*wanted, *read.quality_of.values()]
    pieces = read_cells(path, read, wanted, only)
    if schema.clock.kind == "dates" and (schema.may_spread or read.timezone != "UTC"):
        pieces = _cut_between_times(pieces, schema)
    for cells in pieces:
        is_whole = len(schema.inputs) > 1 and all(map(cells.find, schema.inputs))
        if read.files == "tags" and not is_long(cells, schema):
            cells = melted(cells, schema) if time_columns(cells) or not is_whole else cells
        yield cells


def _cut_between_times(pieces: Iterator[Cells], schema: Schema) -> Iterator[Cells]:
    """Moves each cut so that it parts neither rows that share a time nor the repeated hour."""
    cells = next(pieces)
    for following in pieces:
        if (
            following.before
            and following.sheet == cells.sheet
            and (cut := _safe_cut(cells, schema))
        ):
            rest = cells.take(np.arange(cut, len(cells)))
            yield cells.take(np.arange(cut))
            cells = replace(joined([rest, following]), before=cells.before + cut)
        else:
            yield cells
            cells = following
    yield cells


def _safe_cut(cells: Cells, schema: Schema) -> int:
    """The row from which the piece's end belongs with what may follow; 0 if there is none."""
    time, size = str(schema.time), 1_000
    as_written = schema.read.model_copy(update={"timezone": "UTC"})
    while len(cells):
        tail = cells.take(np.arange(max(len(cells) - size, 0), len(cells)))
        local = seconds(with_time_of_day(tail, time, as_written), time, as_written)
        tied = (local == local[-1]) | occurs_twice(local, schema.read.timezone)
        if not tied.all():
            return len(cells) - int(tied[::-1].argmin())
        if size >= len(cells):
            break
        size *= 16
    return 0


def with_day_order(path: Path, read: Read, column: str, first: Cells | None = None) -> Read:
    """Day, month or year first, settled from the whole column before any piece is parsed.

    `first` is the first piece, if that was read already. It is mostly enough.
    """
    for cells in chain([first] if first else [], read_cells(path, read, [column])):
        head = cells[column].drop_null()[:50]
        if not is_text(head) or (len(head) and np.isnan(three_numbers(unwrapped(head))[0]).all()):
            break
        if shown := shown_order(cells[column]):
            if read.year_first is not None:
                shown.pop("year_first", None)
            return read.model_copy(update=shown)
    return read
