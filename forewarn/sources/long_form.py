"""Historian exports (time, tag, value) put on a time grid, using only the past."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import union_categoricals

from forewarn.core import limits
from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError, suggestion
from forewarn.core.params import Read
from forewarn.sources.cells import Cells, Words, plain
from forewarn.sources.names import find, fold
from forewarn.sources.schema import Schema

CARRIED_STEPS = 3


def split_tag(tag: str, separator: str | None) -> tuple[str, str]:
    """The machine and the sensor in a tag."""
    machine, found, sensor = tag.partition(separator) if separator else ("", "", tag)
    return (machine.strip(), sensor.strip()) if found else ("", tag)


def is_long(cells: Cells, schema: Schema) -> bool:
    return bool(schema.read.tag and cells.find(schema.read.tag))


def _values(cells: Cells, read: Read) -> pd.Series:
    """A value of poor quality becomes a status word, and so a missing reading."""
    values = cells[str(read.value)].cast(pa.string()).to_pandas()
    if not (read.quality and cells.find(read.quality)):
        return values
    codes, good = Words.of(cells[read.quality]), set(map(fold, read.good))
    poor = codes.lookup([fold(code) not in good for code in codes.names]) == 1
    return values.mask(poor, "quality " + pd.Series(codes.categorical()).astype("str"))


def entries_of(cells: Cells, schema: Schema) -> pd.DataFrame:
    """One row for each logged value: machine, time, tag, and the value as it was written."""
    read = schema.read
    tags = Words.of(cells[str(read.tag)])
    parts = [split_tag(tag, read.tag_separator) for tag in tags.names]
    sensors = Words(tags.codes, [sensor for _, sensor in parts]).merged()
    in_tag = Words(tags.codes, [machine for machine, _ in parts]).merged()
    return pd.DataFrame(
        {
            "unit": (in_tag if read.tag_separator else schema.machines(cells)).categorical(),
            "time": schema.times(cells),
            "tag": sensors.categorical(),
            "value": _values(cells, read),
        }
    )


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
    return schema.clock.span(schema.read.step or 0, "read.step")


def on_grid(
    entries: pd.DataFrame,
    schema: Schema,
    source: str,
    decimal: str | None,
    within: Mapping[str, tuple[float, float]] | None = None,
) -> Cells:
    """Each tag's latest value at each step. `within` keeps each machine's steps in (start, end]."""
    read, step = schema.read, grid_step(schema)
    carry = (
        schema.clock.span(read.max_carry, "read.max_carry")
        if read.max_carry
        else CARRIED_STEPS * step
    )
    entries = entries.sort_values(["time", "value"], kind="stable")  # ties ignore file order
    logged = [str(tag) for tag in entries["tag"].unique()]
    tags = [*logged, *(name for name in schema.inputs if find(name, logged) is None)]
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
        for code, own in enumerate(np.split(by_tag, edges)):
            if len(own):
                latest = np.searchsorted(times[own], grid, side="right") - 1
                fresh = (grid - times[own[latest]] <= carry) | (tags[code] in held)
                pick[:, code] = np.where((latest >= 0) & fresh, own[latest], -1)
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
    limits.require_within((ends - starts).sum(), limits.ROWS, "grid steps", "Raise read.step.")
    return (
        np.unique(np.concatenate([np.arange(a, b + 1) for a, b in zip(starts, ends, strict=True)]))
        * step
    )
