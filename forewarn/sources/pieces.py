"""A data set's files as pieces of one wide table, whatever form they are in."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from forewarn.core.params import Read
from forewarn.sources.cells import Cells, is_text
from forewarn.sources.files import read_cells
from forewarn.sources.long_form import is_long, widened
from forewarn.sources.schema import Schema
from forewarn.sources.times import shown_day_first


def wide_pieces(
    path: Path,
    schema: Schema,
    wanted: Sequence[str] | None,
    set_aside: Counter[str] | None = None,
    only: Sequence[Path] | None = None,
) -> Iterator[Cells]:
    pieces = read_cells(path, schema.read, None if schema.read.tag else wanted, only)
    first = next(pieces)
    if is_long(first, schema):
        yield widened(
            chain([first], pieces), schema, str(path), Counter() if set_aside is None else set_aside
        )
    else:
        yield from chain([first], pieces)


def with_day_order(path: Path, read: Read, column: str) -> Read:
    """Day or month first, settled from the whole column before any piece of it is parsed."""
    for cells in read_cells(path, read, [column]):
        head = cells[column].drop_null()[:50].to_pylist()
        if not is_text(cells[column]) or all(cell[:4].isdigit() for cell in head):
            break
        if (shown := shown_day_first(cells[column])) is not None:
            return read.model_copy(update={"day_first": shown})
    return read
