"""The plant's other tables as they are now, read like those that the model was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from forewarn.bundle.bundle import Bundle
from forewarn.core import params
from forewarn.core.errors import ForewarnError
from forewarn.dataset.failure_log import read_log
from forewarn.dataset.records import EVENT, LOG, REPLACEMENT, Records, no_entries
from forewarn.dataset.tables import entries_in, logged_components, machines_in, table_name
from forewarn.service.repairs import is_log
from forewarn.sources.cells import Cells
from forewarn.sources.files import tables_in
from forewarn.sources.names import listed
from forewarn.sources.schema import THE_MACHINE


@dataclass(frozen=True)
class TableFiles:
    """The files of --events, --repairs and --machines."""

    events: Sequence[Path] = ()
    repairs: Sequence[Path] = ()
    machines: Path | None = None

    @property
    def paths(self) -> list[Path]:
        """All of them."""
        return [*self.events, *self.repairs, *filter(None, [self.machines])]

    def require_apart_from(self, out: Path, readings: Path) -> None:
        """Refuses an output that is one of them, or of the readings' files."""
        if out.resolve() in [path.resolve() for path in [*self.paths, *tables_in(readings)]]:
            raise ForewarnError(f"--out {out} would overwrite an input. Give another name.")

    def read_into(self, bundle: Bundle, unused_is_fine: bool = False) -> tuple[Bundle, Path | None]:
        """As `with_tables`, giving the file of the log or list of repairs."""
        events, repairs = (
            [read_log(path, bundle.schema) for path in paths]
            for paths in (self.events, self.repairs)
        )
        machines = read_log(self.machines, bundle.schema) if self.machines else None
        if unused_is_fine:
            described = bundle.records.tables
            events = [cells for cells in events if _described_as(cells, described.events)]
            machines = machines if described.machines else None
        bundle, log = with_tables(bundle, events, repairs, machines)
        return bundle, None if log is None else self.repairs[log]


def with_tables(
    bundle: Bundle, events: Sequence[Cells], repairs: Sequence[Cells], machines: Cells | None
) -> tuple[Bundle, int | None]:
    """The bundle with these tables' entries, and which of `repairs` is left for `repairs_in`.

    That one is a failure log or a plain list of repairs. The others are like `tables.repairs`.
    """
    described, schema = bundle.records.tables, bundle.schema
    known = list(dict.fromkeys(bundle.lives.machines)) or [THE_MACHINE]
    found, given, others = [no_entries()], [], []

    def add(cells: Cells, table: params.EntryTable, kind: str) -> None:
        found.append(entries_in(cells, table, kind, schema, known))
        given.append(table_name(table, kind))

    for cells in events:
        if not (table := _described_as(cells, described.events)):
            raise _unlike_any(cells, described.events)
        add(cells, table, EVENT)
    for at, cells in enumerate(repairs):
        table = _described_as(cells, described.repairs)
        if table and not (is_log(cells, bundle) and _fits_log_better(cells, table, bundle.log)):
            add(cells, table, REPLACEMENT)
            continue
        others.append(at)
        if is_log(cells, bundle) and cells.find(bundle.log.component or ""):
            found.append(logged_components(cells, bundle.log, schema, known))
            given.append(LOG)
    if len(others) > 1:
        raise ForewarnError(
            f"{listed(repairs[at].source for at in others)} each say when machines were as new. "
            "Join them into one table."
        )
    listing = pd.DataFrame()
    if machines is not None:
        if not described.machines:
            raise ForewarnError(
                f"The model was trained without a machine list. Leave out {machines.source}."
            )
        listing = machines_in(machines, described.machines, schema, known)
    if given or machines is not None:
        newer = Records(pd.concat(found), listing, given=given)
        bundle = replace(bundle, records=bundle.records.updated(newer))
    return bundle, others[0] if others else None


def _columns(table: params.EntryTable) -> list[str]:
    return list(filter(None, (table.unit, table.time, table.time_of_day, table.code, table.kind)))


def _described_as(cells: Cells, tables: list[params.EntryTable]) -> params.EntryTable | None:
    """Of the tables whose columns it has, the one with the most."""
    fitting = [table for table in tables if all(map(cells.find, _columns(table)))]
    return max(fitting, key=lambda table: len(_columns(table)), default=None)


def _fits_log_better(cells: Cells, table: params.EntryTable, log: params.Log) -> bool:
    named = (log.unit, log.time, log.time_of_day, log.end, log.kind, log.component)
    return sum(bool(name and cells.find(name)) for name in named) > len(_columns(table))


def _unlike_any(cells: Cells, tables: list[params.EntryTable]) -> ForewarnError:
    if not tables:
        return ForewarnError(f"The model was trained without events. Leave out {cells.source}.")
    wanted = " or ".join(listed(_columns(table)) for table in tables)
    return ForewarnError(
        f"{cells.source} lacks the columns of the events that the model was trained on: {wanted}. "
        f"It has {listed(cells.columns)}."
    )
