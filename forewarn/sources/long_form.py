"""Historian exports (time, tag, value) put on a time grid, using only the past."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import union_categoricals

from forewarn.core import limits
from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError, suggestion
from forewarn.core.params import Read
from forewarn.sources.cells import Cells, Words, joined, plain
from forewarn.sources.names import find, fold, unit_in, vocabulary, without_unit, words_in
from forewarn.sources.numbers import WITH_UNIT
from forewarn.sources.periods import without_period
from forewarn.sources.quality_codes import flag_meaning, poor_by_code, poor_by_flags
from forewarn.sources.schema import Schema
from forewarn.sources.times import holds_dates

CARRIED_STEPS = 3
_VALUE_NAMES = vocabulary("value values val v reading measurement wert messwert valor valeur")


def split_tag(tag: str, separator: str | None) -> tuple[str, str]:
    """The machine and the sensor in a tag."""
    machine, found, sensor = tag.partition(separator) if separator else ("", "", tag)
    return (machine.strip(), sensor.strip()) if found else ("", tag)


def is_long(cells: Cells, schema: Schema) -> bool:
    """Whether these cells are in the long form that the schema describes."""
    return bool(schema.read.tag and cells.find(schema.read.tag))


def melted(cells: Cells, schema: Schema) -> Cells:
    """A file that holds one tag, or a few, in long form. A column called Value takes its name."""
    read = schema.read
    kept = [*schema.keys, read.quality, read.value_unit]
    shared = {cells.find(name) for name in kept if name}
    shared |= {name for name in cells.columns if flag_meaning(name) is not None}
    clocks = time_columns(cells)
    measured = [name for name in cells.columns if name not in {*shared, *clocks.values()}]
    if plain_values := [name for name in measured if is_value_name(name) and not clocks]:
        measured = plain_values[:1]
    if not measured:
        raise ForewarnError(f"{cells.source} has no column of values. Move it out of the folder.")
    part = without_period(cells.sheet if schema.per_sheet else cells.run)
    parts = []
    for name in measured:
        named_by_file = len(measured) == 1 and (
            plain_values or fold(without_unit(name)) in fold(part)
        )
        tag = part if named_by_file else "".join(part.rpartition("/")[:2]) + name
        values = cells[name].cast(pa.string())
        if unit := cells.units.get(name) or (named_by_file and unit_in(name)):
            values = _with_unit(values, pa.repeat(unit, len(cells)))
        columns = {other: cells[other] for other in shared if other}
        if name in clocks:
            columns[cells.find(str(schema.time)) or str(schema.time)] = cells[clocks[name]]
        columns |= {str(read.tag): pa.repeat(tag, len(cells)), str(read.value): values}
        rows = replace(cells, columns=columns, units={})
        # Side by side, a tag with fewer values than the others ends in empty cells.
        is_logged = cells[clocks[name]].is_valid() if name in clocks else None
        parts.append(rows.take(np.flatnonzero(is_logged)) if is_logged else rows)
    return joined(parts)


def time_columns(cells: Cells) -> dict[str, str]:
    """By column of values, the column of times before it, if the whole table is such pairs."""
    names = list(cells.columns)
    pairs = dict(zip(names[1::2], names[::2], strict=False))
    is_paired = len(names) == 2 * len(pairs) > 2 and all(
        (holds_dates(cells[time]) or cells[time].null_count == len(cells))
        and not holds_dates(cells[value])
        for value, time in pairs.items()
    )
    return pairs if is_paired else {}


def is_value_name(name: str) -> bool:
    """Whether a column's name says only that it holds values, and not of what."""
    return set() < words_in(without_unit(name)) <= _VALUE_NAMES


def _with_unit(values: pa.Array, units: pa.Array) -> pa.Array:
    """'61.3 °C', so that a tag whose unit changes is converted like any other column."""
    written = pc.binary_join_element_wise(values, units.cast(pa.string()), " ")
    return pc.if_else(
        pc.match_substring_regex(written, WITH_UNIT).fill_null(False), written, values
    )


def _values(cells: Cells, read: Read) -> pd.Series:
    """A value of poor quality becomes a status word, and so a missing reading."""
    written = cells[str(read.value)].cast(pa.string())
    if read.value_unit and cells.find(read.value_unit):
        written = _with_unit(written, cells[read.value_unit])
    values = written.to_pandas().mask(poor_by_flags(cells), "flagged as bad")
    if not (read.quality and cells.find(read.quality)):
        return values
    codes = Words.from_column(cells[read.quality])
    named = Words(codes.codes, [f"quality {code}" for code in codes.names]).categorical()
    return values.mask(poor_by_code(codes, read.good), pd.Series(named).astype("str"))


def entries_of(cells: Cells, schema: Schema) -> pd.DataFrame:
    """One row for each logged value: machine, time, tag, and the value as it was written."""
    read = schema.read
    tags = Words.from_column(cells[str(read.tag)])
    machines = Words.repeated("", len(cells)) if read.tag_separator else schema.machines(cells)
    series = machines.codes.astype(np.int64) * (len(tags.names) + 1) + tags.codes
    entries = pd.DataFrame(
        {
            "unit": machines.categorical(),
            "time": schema.times(cells, series),
            "tag": tags.categorical(),
            "value": _values(cells, read),
        }
    )
    return with_machines_in_tags(entries, read.tag_separator) if read.tag_separator else entries


def with_machines_in_tags(entries: pd.DataFrame, separator: str) -> pd.DataFrame:
    """The entries with each tag split into its machine and its sensor."""
    codes, tags = entries["tag"].cat.codes.to_numpy(), entries["tag"].cat.categories
    parts = [split_tag(tag, separator) for tag in tags]
    machines = Words(codes, [machine for machine, _ in parts]).merged()
    sensors = Words(codes, [sensor for _, sensor in parts]).merged()
    return entries.assign(unit=machines.categorical(), tag=sensors.categorical())


def gathered(pieces: Iterable[pd.DataFrame], source: str, set_aside: Counter[str]) -> pd.DataFrame:
    """The entries that have a machine, a time and a tag."""
    frames, rows = [], 0
    for piece in pieces:
        frames.append(piece)
        rows += len(piece)
        limits.require_within(rows, limits.ENTRIES, f"values in {source}", "Export a shorter time.")
    entries = pd.concat([frame[["time", "value"]] for frame in frames], ignore_index=True)
    for name in ("unit", "tag"):
        column = union_categoricals([frame[name] for frame in frames])
        entries[name] = Words(column.codes, list(column.categories)).merged().categorical()
    usable = entries[["unit", "time", "tag"]].notna().all(axis=1)
    set_aside["without a machine, time or tag"] += int((~usable).sum())
    return entries[usable]


def widened(
    pieces: Sequence[Cells] | Iterable[Cells], schema: Schema, source: str, set_aside: Counter[str]
) -> Cells:
    """A whole long-form export as a wide table."""
    marks = []

    def entries(cells: Cells) -> pd.DataFrame:
        marks.append(cells.decimal)
        return entries_of(cells, schema)

    logged = gathered(map(entries, pieces), source, set_aside)
    tags = list(logged["tag"].cat.categories)
    for name in schema.inputs:
        if find(name, tags) is None:
            raise ForewarnError(f"{source} has no tag '{name}'.{suggestion(name, tags)}")
    return on_grid(logged, schema, source, next(filter(None, marks), None))


def grid_step(schema: Schema) -> float:
    """The spacing of the grid, in the clock's unit."""
    return schema.clock.span(schema.read.step or 0, "read.step")


def on_grid(
    entries: pd.DataFrame,
    schema: Schema,
    source: str,
    decimal: str | None,
    within: Mapping[str, tuple[float, float]] | None = None,
    wanted: Sequence[str] = (),
) -> Cells:
    """Each tag's latest value at each step. `within` keeps each machine's steps in (start, end].

    The schema's inputs and the `wanted` tags get a column even if they were not logged.
    """
    read, step = schema.read, grid_step(schema)
    carry = (
        schema.clock.span(read.max_carry, "read.max_carry")
        if read.max_carry
        else CARRIED_STEPS * step
    )
    tags = [str(tag) for tag in entries["tag"].unique()]
    entries = entries.sort_values(["time", "value"], kind="stable")  # ties ignore file order
    for name in [*wanted, *schema.inputs]:
        if find(name, tags) is None:
            tags.append(name)
    held = {find(name, tags) for name in read.on_change}
    times, values = entries["time"].to_numpy(), plain(pa.array(entries["value"], pa.string()))
    codes = pd.Categorical(entries["tag"].astype(str), tags).codes
    machines, grids, picks, total = [], [], [], 0
    for machine, rows in entries.groupby("unit", observed=True).indices.items():
        grid = _steps(times[rows], step, carry)
        if within is not None:
            grid = grid[(grid > within[machine][0]) & (grid <= within[machine][1])]
        total += len(grid) * len(tags)
        limits.require_within(
            total, limits.READINGS, f"grid cells from {source}", "Raise read.step."
        )
        pick = np.full((len(grid), len(tags)), -1)
        by_tag = rows[np.argsort(codes[rows], kind="stable")]
        edges = np.searchsorted(codes[by_tag], np.arange(1, len(tags)))
        for code, of_tag in enumerate(np.split(by_tag, edges)):
            if len(of_tag):
                latest = np.searchsorted(times[of_tag], grid, side="right") - 1
                fresh = (grid - times[of_tag[latest]] <= carry) | (tags[code] in held)
                pick[:, code] = np.where((latest >= 0) & fresh, of_tag[latest], -1)
        machines += [machine] * len(grid)
        grids.append(grid)
        picks.append(pick)
    if not grids:
        raise ForewarnError(
            f"{source} has no row with a time, a tag and a machine. Check the export."
        )
    grid, pick = np.concatenate(grids), np.concatenate(picks)
    columns = {
        tag: values.take(pa.array(pick[:, at], mask=pick[:, at] < 0)) for at, tag in enumerate(tags)
    }
    stamps = pa.array(np.round(grid * 1e6).astype(np.int64)).cast(pa.timestamp("us", "UTC"))
    columns[str(schema.time)] = stamps if schema.clock.kind == "dates" else pa.array(grid)
    if schema.unit:
        columns[schema.unit] = pa.array(machines, pa.string())
    return Cells(columns, source, np.arange(1, len(grid) + 1), decimal=decimal)


def _steps(times: Array, step: float, carry: float) -> Array:
    """The grid from a machine's first entry to its last, without the steps when it was silent."""
    breaks = np.flatnonzero(np.diff(times) > carry)
    starts = np.ceil(times[np.r_[0, breaks + 1]] / step)
    ends = np.r_[np.floor((times[breaks] + carry) / step), np.ceil(times[-1] / step)]
    limits.require_within((ends - starts).sum(), limits.READINGS, "grid steps", "Raise read.step.")
    return (
        np.unique(np.concatenate([np.arange(a, b + 1) for a, b in zip(starts, ends, strict=True)]))
        * step
    )
