"""Parsing the user's files, each by itself, and never again while it stays the same.

A parsed file is named after a digest of all that it depends on: the file's bytes and name, the
params, and the code. So finding one changes no result, and deleting one only costs time.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from forewarn.core import archive, limits, parallel
from forewarn.core.clock import Clock
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import LABEL, LEFT, RUNNING, TIME, UNIT
from forewarn.dataset.parsed import ORDER, Notes, Parsed, store
from forewarn.sources.cells import Cells, Words
from forewarn.sources.files import run_name
from forewarn.sources.flags import flags
from forewarn.sources.long_form import entries_of, is_long
from forewarn.sources.numbers import numbers
from forewarn.sources.pieces import stored_pieces
from forewarn.sources.schema import Schema
from forewarn.sources.times import holds_dates

_LIBRARIES = ["numpy", "pandas", "pyarrow", "python-calamine", "openpyxl", "pint", "tzdata"]


@dataclass(frozen=True)
class Parser:
    """How to turn cells into typed rows, and where to keep them."""

    schema: Schema
    modes: list[str]
    order: str | None
    label: str | None
    remaining: str | None
    folder: Path
    here: bool = False  # use no cluster, as the folder is this machine's own

    @property
    def extras(self) -> list[str]:
        """The columns that training reads, and scoring does not."""
        return list(filter(None, [*self.modes, self.order, self.label, self.remaining]))

    def with_schema(self, **changes: Any) -> Self:
        """The same, but for these fields of the schema."""
        return replace(self, schema=replace(self.schema, **changes))

    def each(
        self, function: Callable[..., Any], tasks: Sequence[Any], shared: Any, doing: str
    ) -> Iterator[Any]:
        """As `parallel.each`, which is not worth starting for one task."""
        if self.here or len(tasks) < 2:
            return (function(shared, task) for task in tasks)
        return parallel.each(function, tasks, shared, doing)

    def parse(self, root: Path, file: Path, most_cells: float = np.inf) -> Parsed:
        """One file of the data set in `root`, or as many pieces as make up `most_cells`."""
        with file.open("rb") as stream:
            content = hashlib.file_digest(stream, "sha256").hexdigest() if not self.here else file
        wanted = [*self.schema.inputs, *self.schema.keys, *self.extras]
        return self.stored(
            [content, run_name(file, root), file.name, most_cells],
            lambda: stored_pieces(root, self.schema, wanted, [file]),
            most_cells,
        )

    def stored(
        self, origin: object, pieces: Callable[[], Iterable[Cells]], most_cells: float = np.inf
    ) -> Parsed:
        """The typed rows of `pieces()`, which is called only if `origin` is not known already."""
        # These three are applied later, so changing them parses nothing anew.
        schema = replace(self.schema, startup=0, label=None, failure=None)
        recipe = (origin, schema, self.modes, self.order, self.label, self.remaining)
        digest = hashlib.sha256(repr((recipe, limits.PIECE_CELLS, _code())).encode()).hexdigest()
        rows, summary = (self.folder / f"{digest[:32]}.{suffix}" for suffix in ("arrow", "zip"))
        with suppress(ForewarnError, OSError, pa.ArrowInvalid):
            parsed = archive.load(summary, Parsed)
            with pa.memory_map(str(rows)) as mapped:
                if not parsed.rows or pa.ipc.open_file(mapped).num_record_batches:
                    return parsed
        notes = Notes(units=dict(self.schema.units))
        parsed = store(self._frames(iter(pieces()), notes, most_cells), notes, rows)
        archive.save(summary, parsed)
        return parsed

    def _frames(
        self, pieces: Iterator[Cells], notes: Notes, most_cells: float
    ) -> Iterator[pd.DataFrame]:
        statuses: defaultdict[str, Counter[str]] = defaultdict(Counter)
        first, schema, done = next(pieces), self.schema, 0
        notes.is_long = is_long(first, schema)
        for cells in chain([first], pieces):
            if done * cells_per_row(schema, notes.is_long) >= most_cells:
                notes.cut_short = True
                break
            if notes.is_long:
                frame = entries_of(cells, schema).rename(columns={"unit": UNIT, "time": TIME})
                frame[ORDER] = frame[TIME]
            else:
                notes.units = schema.units_in(cells)
                schema = replace(schema, units=notes.units)
                notes.remarks += schema.remarks_on(cells) if cells.sheet or not done else []
                frame = self._typed(cells, schema, statuses, done)
            done += len(cells)
            limits.require_within(done, limits.ROWS, f"rows in {cells.source}", "Export fewer.")
            notes.decimal = notes.decimal or cells.decimal
            yield _placed(frame, cells, schema, notes)
        notes.statuses = {name: words for name, words in statuses.items() if words}

    def _typed(
        self, cells: Cells, schema: Schema, statuses: defaultdict[str, Counter[str]], before: int
    ) -> pd.DataFrame:
        readings = schema.parse(cells, statuses)
        columns = {
            UNIT: readings.unit.categorical(),
            TIME: readings.time,
            ORDER: readings.time if schema.time else self._order(cells, before),
            RUNNING: readings.running.astype(np.float32),
            **{name: words.categorical() for name, words in readings.categories.items()},
            **{name: flags(cells, name) for name in self.modes},
        }
        for name in schema.identifiers:
            columns[name] = cells[name].cast(pa.string()).to_pandas().str.strip()
        if self.label:
            columns[LABEL] = Words.from_column(cells[self.label]).categorical()
        if self.remaining:
            columns[LEFT] = numbers(cells, self.remaining, schema.read.decimal)
        sensors = pd.DataFrame(readings.values, columns=schema.sensors, copy=False)
        return pd.concat([sensors, pd.DataFrame(columns)], axis=1)

    def _order(self, cells: Cells, before: int) -> np.ndarray:
        if not self.order:
            return before + np.arange(len(cells), dtype=float)
        clock = Clock("dates" if holds_dates(cells[self.order]) else "counter")
        keys = replace(self.schema, time=self.order, clock=clock, series=False).times(cells)
        return np.nan_to_num(keys, nan=np.finfo(float).max)  # rows without one come last


def cells_per_row(schema: Schema, is_long: bool) -> int:
    """About how many numbers' worth of memory a row takes, with the columns that are added."""
    return 8 if is_long else len(schema.inputs) + 2 * len(schema.identifiers) + 8


def _placed(frame: pd.DataFrame, cells: Cells, schema: Schema, notes: Notes) -> pd.DataFrame:
    """Without the rows that have no machine, no time or no tag."""
    no_machine = frame[UNIT].isna().to_numpy()
    no_time = frame[TIME].isna().to_numpy() & bool(schema.time)
    # A tag such as AMBIENT, with no machine in it, is not unreadable.
    notes.unreadable.add(cells, schema, no_machine & (not schema.read.tag_separator), no_time)
    reasons = {"without a machine": no_machine, "without a time": no_time}
    if notes.is_long:
        reasons["without a tag"] = frame["tag"].isna().to_numpy()
    lost = np.zeros(len(frame), bool)
    for reason, rows in reasons.items():
        notes.set_aside[reason] += int((rows & ~lost).sum())
        lost |= rows
    return frame[~lost].copy() if lost.any() else frame


@cache
def _code() -> str:
    """A digest of the code and the libraries that parse."""
    library = Path(__file__).parents[1]
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for package in ("core", "sources", "dataset"):
        for module in sorted((library / package).glob("*.py")):
            digest.update(module.read_bytes())
    return digest.hexdigest()
