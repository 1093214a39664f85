"""Recognising the columns of the plant's other tables: events, repairs and the machine list."""

from pathlib import Path
from typing import Any

from forewarn.core import limits, params
from forewarn.core.errors import ForewarnError
from forewarn.dataset.failure_log import read_log
from forewarn.project.survey.columns import Column
from forewarn.project.survey.hints import Hints
from forewarn.project.survey.log import (
    kind_of,
    kinds_of_entry,
    machine_column,
    names_components,
    place_and_time,
)
from forewarn.sources.names import listed, vocabulary
from forewarn.sources.schema import Schema

_CODES = vocabulary("code error err alarm event fault warning fehler meldung")
_REPLACED = vocabulary("replaced replacement changed renewed ersetzt getauscht")
_SERIAL_NUMBERS = vocabulary("id serial no nr")
_LEAST_MACHINES_PER_LEVEL = 2


def survey_tables(hints: Hints, schema: Schema, machines: list[str]) -> dict[str, Any]:
    """The tables section of the params, with the paths as they were given."""
    return {
        "events": [_events(path, schema, machines) for path in hints.events],
        "repairs": [_repairs(path, schema, machines) for path in hints.repairs],
        "machines": hints.machines and _machine_list(hints.machines, schema, machines),
    }


def described_in(section: dict[str, Any]) -> list[dict[str, Any]]:
    """Each table of that section."""
    tables = [*section.get("events", []), *section.get("repairs", []), section.get("machines")]
    return [table for table in tables if table]


def tables_account(tables: params.Tables) -> list[str]:
    """What `init` took each table to hold."""
    lines = []
    for table in tables.events:
        told_apart = f"told apart by '{table.code}'" if table.code else "all alike"
        lines.append(f"{Path(table.path).name}: events at '{table.time}', {told_apart}.")
    for table in tables.repairs:
        renewed = f"the component in '{table.code}'" if table.code else "the whole machine"
        lines.append(f"{Path(table.path).name}: repairs at '{table.time}', renewing {renewed}.")
    if listing := tables.machines:
        columns = listed([*listing.categories, *listing.numbers, *listing.dates], 12)
        lines.append(f"{Path(listing.path).name}: each machine's {columns}.")
    return lines


def _entries(
    path: Path, schema: Schema, machines: list[str]
) -> tuple[dict[str, Any], list[Column]]:
    """Where and when each entry was, and the columns whose values recur like codes."""
    places, rest = place_and_time(read_log(path, schema), schema, machines)
    recurring = [
        column
        for column in rest
        if not column.is_dates
        and (column.is_whole or not column.is_numeric)
        and 0 < column.distinct <= max(len(column.cells) / 2, 1)
    ]
    return {"path": str(path)} | places, recurring


def _events(path: Path, schema: Schema, machines: list[str]) -> dict[str, Any]:
    table, columns = _entries(path, schema, machines)
    del table["end"]
    codes = [column for column in columns if column.is_named(_CODES) or not column.is_numeric]
    code = max(codes, key=lambda column: (column.is_named(_CODES), column.distinct), default=None)
    return table | {"code": code.name if code else None}


def _repairs(path: Path, schema: Schema, machines: list[str]) -> dict[str, Any]:
    table, columns = _entries(path, schema, machines)
    if end := table.pop("end"):
        table |= {"time": end, "time_of_day": None}
    kinds = kinds_of_entry(columns)
    if kinds.get("ignored"):
        table |= {"kind": kinds["kind"], "ignored": kinds["ignored"]}
    # Only a column that says so names components: one of technicians would hide every overhaul.
    components = [
        *filter(names_components, columns),
        *(
            column
            for column in columns
            if (column.is_named(_REPLACED) or column.name == kinds.get("kind"))
            and not any(map(kind_of, column.words.names))
        ),
    ]
    return table | {"code": components[0].name if components else None}


def _machine_list(path: Path, schema: Schema, machines: list[str]) -> dict[str, Any]:
    cells = read_log(path, schema)
    columns = [Column(cells, name, schema.read) for name in cells.columns]
    unit = machine_column(columns, schema, machines)
    most_levels = min(len(cells) / _LEAST_MACHINES_PER_LEVEL, limits.CATEGORIES)
    found: dict[str, list[str]] = {"numbers": [], "categories": [], "dates": []}
    for column in columns:
        is_serial = column.is_named(_SERIAL_NUMBERS) and column.distinct == len(cells)
        if column.is_dates:
            found["dates"] += [column.name] if schema.clock.kind == "dates" else []
        elif column.is_numeric:
            found["numbers"] += [column.name] if column.distinct > 1 and not is_serial else []
        elif 1 < column.distinct <= most_levels:
            found["categories"].append(column.name)
    if not (unit and any(found.values())):
        raise ForewarnError(
            f"{path} has no column that tells kinds of machine apart. Leave out --machines."
        )
    return {"path": str(path), "unit": unit} | found
