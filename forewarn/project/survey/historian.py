"""Recognising a long-form export, and choosing its time grid."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forewarn.core.clock import Clock
from forewarn.core.params import Read
from forewarn.project.survey.columns import Column, vocabulary
from forewarn.project.survey.hints import Hints
from forewarn.sources.cells import Cells
from forewarn.sources.files import read_cells
from forewarn.sources.long_form import CARRIED_STEPS, entries_of, gathered, on_grid, split_tag
from forewarn.sources.names import find, words_in
from forewarn.sources.pieces import with_day_order
from forewarn.sources.schema import Schema

_TAGS = vocabulary("tag tagname sensor signal variable parameter point channel metric messstelle")
_VALUES = vocabulary("value val reading measurement wert messwert valor valeur")
_QUALITY = vocabulary("quality qual status flag qualität")
_GOOD = vocabulary("good ok gut")
_MOST_COLUMNS = 8
_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 20, 30] + [60 * n for n in (1, 2, 3, 5, 10, 15, 20, 30)]
_STEPS += [3_600 * n for n in (1, 2, 3, 4, 6, 8, 12, 24, 168)]


def long_form(
    columns: list[Column], path: Path, hints: Hints, read: Read
) -> tuple[Cells, Schema] | None:
    """The export as a wide table, and the schema that makes it one. None if it is wide already."""
    names = [column.name for column in columns]
    time = (
        find(hints.time, names)
        if hints.time
        else next((c.name for c in columns if c.is_dates), None)
    )
    unit = hints.unit and find(hints.unit, names)
    others = [column for column in columns if column.name not in (time, unit)]
    quality = next(
        (own for own in others if own.is_named(_QUALITY) and 0 < own.distinct < 30), None
    )
    others = [column for column in others if column is not quality]
    worded = [own for own in others if not (own.is_numeric or own.is_dates or own.is_time_of_day)]
    numeric = [own for own in others if own.is_numeric]
    tag = next((own for own in worded if own.is_named(_TAGS)), None)
    value = next((own for own in others if own.is_named(_VALUES) and own is not tag), None)
    if len(numeric) == len(worded) == 1 and (value or tag):
        tag, value = worded[0], numeric[0]
    if not (time and tag and value) or len(columns) > _MOST_COLUMNS or len(numeric) > 2:
        return None
    separator = None if unit else _separator(path, read, tag.name)
    if not unit and not separator:
        unit = _machine_column([own for own in worded if own not in (tag, value)], tag)
    hour = next((own.name for own in others if own.is_time_of_day), None)
    dated = columns[names.index(time)].is_dates
    read = (with_day_order(path, read, time) if dated else read).model_copy(
        update={
            "tag": tag.name,
            "value": value.name,
            "tag_separator": separator,
            "time_of_day": hour,
            **({"quality": quality.name, "good": _good_codes(quality)} if quality else {}),
        }
    )
    unit = unit or ("machine" if separator else None)
    schema = Schema(
        [], unit=unit, time=time, clock=Clock("dates" if dated else "counter"), read=read
    )
    pieces = (entries_of(cells, schema) for cells in read_cells(path, read))
    entries = gathered(pieces, str(path), Counter())
    schema = replace(schema, read=read.model_copy(update=_grid(entries, dated)))
    return on_grid(entries, schema, str(path), columns[0].cells.decimal), schema


def _good_codes(column: Column) -> list[str]:
    """The usual code, and any other that calls itself good."""
    counts = pd.Series(column.words.categorical()).value_counts()
    return [code for at, code in enumerate(counts.index) if not at or words_in(code) & _GOOD]


def _separator(path: Path, read: Read, column: str) -> str | None:
    """The mark after which several machines have the same sensors, as in P101_VIB and P102_VIB."""
    tags = {
        str(tag)
        for cells in read_cells(path, read, [column])
        for tag in cells[column].drop_null().unique()
    }
    for separator in ("_", ".", "/", "\\", ":", " ", "-"):
        parts = {split_tag(tag.strip().casefold(), separator) for tag in tags}
        machines = Counter(sensor for machine, sensor in parts if machine)
        if len(machines) > 1 and sum(n for n in machines.values() if n > 1) >= 0.7 * len(parts):
            return separator
    return None


def _machine_column(worded: list[Column], tag: Column) -> str | None:
    """One whose words each log most tags, unlike a column of engineering units or quality codes."""
    for column in worded:
        counts = pd.crosstab(column.words.codes, tag.words.codes).to_numpy()
        even = counts.sum(axis=1).max() < 0.8 * counts.sum()
        if column.distinct > 1 and (counts > 0).mean() > 0.6 and even:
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
