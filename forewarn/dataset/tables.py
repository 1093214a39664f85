"""Reading the plant's other tables: events, replaced components and the machine list."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from forewarn.core import params
from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.dataset.failure_log import (
    components_in,
    failed_in,
    known_at,
    match_machines,
    read_log,
    read_logs,
    times_in,
    with_hours,
)
from forewarn.dataset.records import (
    ENTRY_COLUMNS,
    EVENT,
    FAILURE,
    LOG,
    REPLACEMENT,
    Records,
    no_entries,
)
from forewarn.sources.cells import Cells, Words
from forewarn.sources.names import listed
from forewarn.sources.numbers import numbers
from forewarn.sources.schema import Schema

_UNCODED = "event"


def read_records(
    tables: params.Tables,
    label: params.Label,
    log: params.Log,
    schema: Schema,
    machines: list[str],
    root: Path,
) -> Records:
    """The tables that the params name, with machines spelt as in `machines`."""
    if not schema.time and (tables.events or tables.repairs):
        raise ForewarnError("Events and repairs need the time of each reading. Set data.time.")
    found = [no_entries()]
    for kind, described in ((EVENT, tables.events), (REPLACEMENT, tables.repairs)):
        for table in described:
            cells = read_log(root / table.path, schema)
            found.append(entries_in(cells, table, kind, schema, machines))
            _require_known(found[-1]["machine"], machines, cells)
    if label.log and log.component:
        cells = read_logs([root / path for path in label.logs], schema)
        found.append(logged_components(cells, log, schema, machines))
    listing = pd.DataFrame()
    if tables.machines:
        cells = read_log(root / tables.machines.path, schema)
        listing = machines_in(cells, tables.machines, schema, machines)
        _require_known(listing.index, machines, cells)
    return Records(pd.concat(found).drop_duplicates(ignore_index=True), listing, tables)


def table_name(table: params.EntryTable, kind: str) -> str:
    """Exports with the same columns are one table, whatever their files are called."""
    name = "table of events" if kind == EVENT else "table of repairs"
    return f"{name} ({table.code})" if table.code else name


def entries_in(
    cells: Cells, table: params.EntryTable, kind: str, schema: Schema, machines: list[str]
) -> pd.DataFrame:
    """One table of events or of repairs, as `Records.entries`."""
    cells = with_hours(cells, params.Log(time=table.time, time_of_day=table.time_of_day))
    if table.kind:
        ignored = Words.from_column(cells[table.kind]).recoded(table.ignored).codes >= 0
        cells = cells.take(np.flatnonzero(~ignored))
    if kind == REPLACEMENT:
        codes = components_in(cells, table.code)
    elif table.code:
        words = Words.from_column(cells[table.code])
        names = [name if name[0].isalpha() else f"{table.code} {name}" for name in words.names]
        codes = np.array([*names, _UNCODED], object)[words.codes]
    else:
        codes = np.full(len(cells), _UNCODED)
    entries = pd.DataFrame(
        {
            "table": table_name(table, kind),
            "kind": kind,
            "machine": _machine_names(cells, table.unit, machines),
            "code": codes,
            "time": known_at(cells, table.time, schema),
        }
    )
    if (unplaced := entries[["machine", "time"]].isna().any(axis=1).to_numpy()).any():
        raise cells.error(
            table.time, int(unplaced.argmax()), "lacks a time or a machine. Correct the row."
        )
    return entries.astype(ENTRY_COLUMNS)


def logged_components(
    cells: Cells, log: params.Log, schema: Schema, machines: list[str]
) -> pd.DataFrame:
    """What a failure log says failed or was replaced, as `Records.entries`."""
    if not (log.component and log.time):
        return no_entries()
    cells = with_hours(cells, log)
    entries = pd.DataFrame(
        {
            "table": LOG,
            "kind": pd.Series(failed_in(cells, log)).map({1: FAILURE, 0: REPLACEMENT}),
            "machine": _machine_names(cells, log.unit, machines),
            "code": components_in(cells, log.component),
            "time": known_at(cells, log.time, schema),
        }
    )
    return entries.dropna().astype(ENTRY_COLUMNS).drop_duplicates(ignore_index=True)


def machines_in(
    cells: Cells, table: params.MachineList, schema: Schema, machines: list[str]
) -> pd.DataFrame:
    """The machine list, as `Records.machines`."""
    columns: dict[str, Array] = {
        **{name: numbers(cells, name, schema.read.decimal) for name in table.numbers},
        **{name: times_in(cells, name, schema) for name in table.dates},
        **{
            name: np.array(Words.from_column(cells[name]).categorical(), object)
            for name in table.categories
        },
    }
    listing = pd.DataFrame(columns, index=_machine_names(cells, table.unit, machines))
    repeated = listing.index.duplicated() & listing.index.notna()
    if (conflicting := repeated & ~listing.reset_index().duplicated().to_numpy()).any():
        raise cells.error(
            table.unit, int(conflicting.argmax()), "is listed twice, differently. Keep one row."
        )
    return listing[listing.index.notna() & ~repeated]


def _machine_names(cells: Cells, column: str | None, machines: list[str]) -> Array:
    """Each row's machine, spelt as in `machines` if it is one of them; None for an empty cell."""
    if not column:
        if len(machines) != 1:
            raise ForewarnError(
                f"{cells.source} needs a column of machines. Name it as that table's `unit`."
            )
        return np.full(len(cells), machines[0], object)
    words = Words.from_column(cells[column])
    matches = match_machines(words.names, machines)
    return np.array([*(matches.get(name, name) for name in words.names), None], object)[words.codes]


def _require_known(named: Iterable[str], machines: list[str], cells: Cells) -> None:
    if (names := set(named)) and names.isdisjoint(machines):
        raise ForewarnError(
            f"{cells.source} names none of the data's machines. It has {listed(sorted(names))}; "
            f"the data has {listed(machines)}. Check that table's `unit`."
        )
