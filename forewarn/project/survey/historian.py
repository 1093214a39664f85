"""Recognising a long-form export, and choosing its time grid."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forewarn.core.clock import Clock
from forewarn.core.params import Read
from forewarn.project.survey.columns import Column
from forewarn.project.survey.hints import Hints
from forewarn.project.survey.quality import QUALITY_NAMES, good_codes, quality_column
from forewarn.project.survey.roles import MACHINES, names_machines
from forewarn.sources.cells import Cells
from forewarn.sources.long_form import (
    CARRIED_STEPS,
    entries_of,
    gathered,
    is_value_name,
    on_grid,
    split_tag,
    time_columns,
    with_machines_in_tags,
)
from forewarn.sources.names import find, fold, vocabulary, words_in
from forewarn.sources.periods import without_period
from forewarn.sources.pieces import stored_pieces, with_day_order
from forewarn.sources.quality_codes import flag_meaning
from forewarn.sources.schema import Schema
from forewarn.sources.times import holds_unix_times, seconds

_TAGS = vocabulary(
    "tag tagname sensor signal variable parameter point channel metric messstelle field "
    "measurement item node nodeid attribute tagpath var topic entity"
)
_VALUES = vocabulary("value val reading measurement wert messwert valor valeur floatvalue payload")
_STATE = vocabulary("state")  # a value, if it is the only column of numbers
_UNITS = vocabulary("unit units uom eu eng engineering engunits of measure einheit")
_TIMES = vocabulary("time timestamp stamp ts epoch")
_MARKS = vocabulary("substituted annotated")  # say how a value came about, not that it is bad
_TAGS_APART: dict[str, Any] = {"files": "tags", "tag": "tag", "value": "value"}
_MOST_COLUMNS = 14
_SURVEYED_ENTRIES = 3_000_000
_ENTRIES_OF_A_TAG = 200
_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 20, 30] + [60 * n for n in (1, 2, 3, 5, 10, 15, 20, 30)]
_STEPS += [3_600 * n for n in (1, 2, 3, 4, 6, 8, 12, 24, 168)]


def long_form(
    pieces: list[Cells], path: Path, hints: Hints, read: Read
) -> tuple[Cells, Schema] | None:
    """The export as a wide table, and the schema that makes it one. None if it is wide already.

    `pieces` has the start of each of the first files or sheets.
    """
    columns = [Column(pieces[0], name, read) for name in pieces[0].columns]
    is_paired = _has_times_for_each(pieces[0], read)
    time = _time_column(columns, hints) if is_paired or len(columns) <= _MOST_COLUMNS else None
    if time is None:
        return None
    dated = time.is_dates or holds_unix_times(time.values)
    hour = next((column.name for column in columns if column.is_time_of_day), None)
    read = with_day_order(path, read, time.name, pieces[0]) if dated else read
    read = read.model_copy(update={"time_of_day": hour})
    unit = hints.unit and find(hints.unit, list(pieces[0].columns))
    others = [column for column in columns if column.name not in (time.name, hour, unit)]
    found = dict(_TAGS_APART) if is_paired else _tag_columns(others, unit)
    if found is None and dated:
        found = _tag_files(pieces, others, time.name, read)
    if found is None:
        return None
    unit = found.pop("unit", unit)
    read = read.model_copy(update=found)
    clock = Clock("dates" if dated else "counter")
    per_sheet = len({piece.sheet for piece in pieces}) > 1
    schema = Schema(
        [], unit=unit, time=time.name, series=True, clock=clock, read=read, per_sheet=per_sheet
    )
    logged = (entries_of(cells, schema) for cells in stored_pieces(path, schema, None))
    entries = gathered(_first_of_each_tag(logged), str(path), Counter())
    if not unit and (separator := _separator(list(entries["tag"].cat.categories))):
        schema = replace(schema, unit="machine")
        read = read.model_copy(update={"tag_separator": separator})
        entries = with_machines_in_tags(entries, separator).dropna(subset=["unit", "tag"])
    schema = replace(schema, read=read.model_copy(update=_grid(entries, dated)))
    return on_grid(entries, schema, str(path), pieces[0].decimal), schema


def _has_times_for_each(cells: Cells, read: Read) -> bool:
    """Whether each sensor has its own column of times, and not one such as its last service."""
    clocks = [Column(cells, name, read).words for name in time_columns(cells).values()]
    return bool(clocks) and all(2 * len(w.names) > (w.codes >= 0).sum() for w in clocks)


def _first_of_each_tag(pieces: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """All the entries of a small export. Of a large one its start, and some of each later tag."""
    rows, seen = 0, set()
    for entries in pieces:
        rows += len(entries)
        series = entries.groupby(["unit", "tag"], observed=True, dropna=False)
        keys = list(series.size().index)
        is_new = np.array([key not in seen for key in keys], bool)
        seen.update(keys)
        if rows > _SURVEYED_ENTRIES:
            entries = entries[is_new[series.ngroup()] & (series.cumcount() < _ENTRIES_OF_A_TAG)]
        yield entries


def _time_column(columns: list[Column], hints: Hints) -> Column | None:
    if hints.time:
        name = find(hints.time, [column.name for column in columns])
        return next((column for column in columns if column.name == name), None)
    dates = [column for column in columns if column.is_dates] or [
        column for column in columns if column.is_named(_TIMES) and holds_unix_times(column.values)
    ]
    # Some exports repeat the start and end of the query in every row.
    return max(dates, key=lambda column: len(column.cells[column.name].unique()) > 1, default=None)


def _without_remarks(columns: list[Column]) -> list[Column]:
    """The columns that say something other than how good a value is."""
    quality = quality_column(columns)
    return [
        column
        for column in columns
        if column is not quality
        and not column.is_named(QUALITY_NAMES | _TIMES)
        and flag_meaning(column.name) is None
        and not column.is_named(_MARKS)
        and not column.is_dates
    ]


def _about_values(columns: list[Column], value: Column, unit: str | None) -> dict[str, Any]:
    """The params for a value's quality and engineering unit."""
    found: dict[str, Any] = {}
    if quality := quality_column(columns):
        found |= {"quality": quality.name, "good": good_codes(quality, value)}
    units = (c for c in columns if c.is_named_only(_UNITS) and not c.is_numeric and c.name != unit)
    return found | {"value_unit": next((column.name for column in units), None)}


def _tag_columns(columns: list[Column], unit: str | None) -> dict[str, Any] | None:
    """The params for a table in which one column names the tag and another holds its value."""
    others = _without_remarks(columns)
    worded = [column for column in others if not column.is_numeric]
    numeric = [column for column in others if column.is_numeric and not names_machines(column)]
    named = [column for column in others if column.is_named(_VALUES)]
    named = named or [c for c in numeric if len(numeric) == 1 and c.is_named_only(_STATE)]
    value = max(
        named, key=lambda c: (c.is_numeric, is_value_name(c.name), c.distinct), default=None
    )
    tags = [column for column in worded if column.is_named(_TAGS) and column is not value]
    tag = max(tags, key=lambda c: (c.distinct > 1, not c.is_named(_VALUES)), default=None)
    names = [column for column in worded if not column.is_named_only(_UNITS)]
    if len(numeric) == len(names) == 1 and (tag or (value and not names_machines(names[0]))):
        tag, value = names[0], numeric[0]
    if not (tag and value) or sum(c.distinct > 1 and c not in named for c in numeric) > 1:
        return None
    candidates = [c for c in others if c not in (tag, value) and (c in worded or names_machines(c))]
    unit = unit or _machine_column(candidates, tag)
    found = {"tag": tag.name, "value": value.name, "unit": unit}
    return found | _about_values(columns, value, unit)


def _tag_files(
    pieces: list[Cells], columns: list[Column], time: str, read: Read
) -> dict[str, Any] | None:
    """The params for files or sheets that hold different tags over the same time."""
    parts = {without_period(f"{piece.run}/{piece.sheet}"): piece for piece in reversed(pieces)}
    measured = [column for column in _without_remarks(columns) if column.is_numeric]
    if len(parts) < 2 or not measured or not all(piece.find(time) for piece in pieces):
        return None
    if len(measured) == 1 and is_value_name(measured[0].name):
        if all(set() < words_in(name.rpartition("/")[2]) <= MACHINES for name in parts):
            return None  # pump 1, pump 2
    elif any(all(piece.find(column.name) for piece in pieces) for column in measured):
        return None
    times = [seconds(piece, time, read) for piece in parts.values() if len(piece)]
    spans = sorted((np.fmin.reduce(part), np.fmax.reduce(part)) for part in times)
    if not any(later[0] <= earlier[1] for earlier, later in pairwise(spans)):
        return None
    return _TAGS_APART | _about_values(columns, measured[0], None)


def _separator(tags: list[str]) -> str | None:
    """The mark after which several machines have the same sensors, as in P101_VIB and P102_VIB."""
    for separator in ("/", "\\", "_", ".", ":", " ", "-"):
        parts = {tuple(map(fold, split_tag(tag, separator))) for tag in tags}
        machines = Counter(sensor for machine, sensor in parts if machine)
        if len(machines) > 1 and sum(n for n in machines.values() if n > 1) >= 0.7 * len(parts):
            return separator
    return None


def _machine_column(columns: list[Column], tag: Column) -> str | None:
    """One whose words each log most tags, unlike a column of engineering units or descriptions."""
    for column in sorted(columns, key=lambda c: (c.distinct < 2, not names_machines(c))):
        counts = pd.crosstab(column.words.codes, tag.words.codes).to_numpy()
        even = counts.sum(axis=1).max() < 0.8 * counts.sum()
        is_named = names_machines(column) and not column.is_named_only(_UNITS)
        if column.distinct and (is_named or (even and (counts > 0).mean() > 0.6)):
            return column.name
    return None


def _grid(entries: pd.DataFrame, dated: bool) -> dict[str, Any]:
    entries = entries.drop_duplicates(["unit", "tag", "time"]).sort_values("time", kind="stable")
    gaps = (
        entries.groupby(["unit", "tag"], observed=True)["time"]
        .diff()
        .groupby(entries["tag"], observed=True)
    )
    low, usual, high = (gaps.quantile(share) for share in (0.2, 0.5, 0.9))
    regular = high <= 2.5 * low
    step = float(np.nan_to_num(usual[usual <= 3 * usual.min()].median(), nan=1))
    if dated:
        step = min(_STEPS, key=lambda nice: abs(np.log(nice / step)))
    slow = usual[regular & (usual <= 30 * step)].max()
    carry = float(np.fmax(CARRIED_STEPS, np.ceil(1.5 * slow / step)) * step)
    on_change = [str(tag) for tag in high.index[~(high <= carry)]]
    return {
        "step": _length(step, dated),
        "max_carry": _length(carry, dated),
        "on_change": on_change,
    }


def _length(amount: float, dated: bool) -> str | float:
    units = [("d", 86_400), ("h", 3_600), ("min", 60)]
    name, size = next((unit for unit in units if amount % unit[1] == 0), ("s", 1))
    return f"{amount / size:g}{name}" if dated else amount
