"""Recognising the columns of a maintenance log, and the kinds of entry in it."""

from typing import Any

import numpy as np

from forewarn.core.errors import ForewarnError
from forewarn.dataset.failure_log import match_machines, times_in
from forewarn.project.survey.columns import Column
from forewarn.sources.cells import Cells
from forewarn.sources.flags import FAILED
from forewarn.sources.names import find, fold, listed, vocabulary, words_in
from forewarn.sources.schema import Schema
from forewarn.sources.times import holds_serial_days

_STARTS = FAILED | vocabulary("start begin from stop stopped beginn von occurred")
_ENDS = vocabulary(
    "end to until finish finished back restart restarted repaired completed closed ende bis"
)
_KINDS = vocabulary("kind type event category work order class art typ")
_COMPONENTS = vocabulary(
    "component comp part subsystem assembly item bauteil komponente teil baugruppe"
)
_CAUSES = FAILED | vocabulary("mode cause ursache")
_MOST_COMPONENTS = 50
_FAILURES = FAILED | vocabulary("unplanned unscheduled corrective emergency cm ungeplant")
_IGNORED = vocabulary(
    "inspection check lubrication greasing calibration cleaning survey note inspektion cancelled"
)
_PLANNED = vocabulary(
    "planned scheduled preventive preventative pm overhaul service maintenance replacement "
    "revision wartung geplant"
)


def kind_of(word: str) -> str | None:
    """The list in the log section that an entry's word belongs to, if usage settles it."""
    meanings = {"failures": _FAILURES, "ignored": _IGNORED, "repairs": _PLANNED}
    words = words_in(word)
    if words & {"no", "not"}:
        return "ignored" if words & FAILED else "failures" if words & _PLANNED else None
    return next((key for key, known in meanings.items() if words & known), None)


def survey_log(cells: Cells, schema: Schema, machines: list[str]) -> dict[str, Any]:
    """The log section of the params."""
    places, rest = place_and_time(cells, schema, machines)
    kinds = kinds_of_entry(rest)
    return places | kinds | {"component": _component(rest, kinds)}


def machine_column(free: list[Column], schema: Schema, machines: list[str]) -> str | None:
    """Takes the column that names the data's machines out of `free`. One machine needs none."""
    matched = [len(match_machines(column.words.names, machines)) for column in free]
    names = [column.name for column in free]
    named = find(schema.unit or "", names)
    if max(matched) or named:  # a sample may lack all the log's machines
        return free.pop(names.index(named) if named else int(np.argmax(matched))).name
    if len(machines) > 1:
        raise ForewarnError(
            f"{free[0].cells.source}: no column names the data's machines "
            f"({listed(machines, 4)}). Add or correct one."
        )
    return None


def place_and_time(
    cells: Cells, schema: Schema, machines: list[str]
) -> tuple[dict[str, Any], list[Column]]:
    """The columns that say where and when each entry was, and the columns that are left."""
    path = cells.source
    if not len(cells):
        raise ForewarnError(f"{path} has no entries. Leave it out until it has.")
    free = [Column(cells, name, schema.read) for name in cells.columns]
    unit = machine_column(free, schema, machines)
    dated = schema.clock.kind == "dates"
    times = [column for column in free if (column.is_dates if dated else column.is_numeric)]
    times = times or [column for column in free if holds_serial_days(cells, column.name, dated)]
    if not times:
        kind = "dates" if dated else "numbers"
        raise ForewarnError(
            f"{path} has no column of {kind} like the data's '{schema.time}'. Add one."
        )
    start = min(
        times,
        key=lambda column: (
            column.is_named(_ENDS),
            not column.is_named(_STARTS),
            fold(column.name) != fold(str(schema.time)),
        ),
    )
    began = times_in(cells, start.name, schema)
    end = next(
        (
            column.name
            for column in times
            if column is not start
            and column.is_named(_ENDS)
            and (times_in(cells, column.name, schema) < began - 86_400 * dated).mean() < 0.2
        ),
        None,
    )
    hour = next(
        (column.name for column in free if column.is_time_of_day and not column.is_named(_ENDS)),
        None,
    )
    log = {"unit": unit, "time": start.name, "time_of_day": hour, "end": end}
    return log, [column for column in free if column.name not in log.values()]


def names_components(column: Column) -> bool:
    """Whether its name and its few values suit a column of components."""
    return column.is_named(_COMPONENTS) and 0 < column.distinct <= _MOST_COMPONENTS


def _component(columns: list[Column], kinds: dict[str, Any]) -> str | None:
    """A column of components or, failing that, of what kind of failure each was."""
    tells_planned_work = kinds.get("repairs") or kinds.get("ignored")
    causes = [
        column
        for column in columns
        if (column.is_named(_CAUSES) or column.name == kinds.get("kind"))
        and not (column.name == kinds.get("kind") and tells_planned_work)
        and not (column.is_numeric or column.is_dates)
        and 1 < column.distinct <= min(_MOST_COMPONENTS, len(column.cells) / 3)
        and any(kind_of(word) is None for word in column.words.names)
    ]
    return next((column.name for column in [*filter(names_components, columns), *causes]), None)


def kinds_of_entry(columns: list[Column]) -> dict[str, Any]:
    """From the column that best tells planned work from failures. Other words count as failures."""
    worded = [column for column in columns if not (column.is_dates or column.is_numeric)]

    def telling(column: Column) -> tuple[bool, float, int]:
        kinds = [kind_of(word) for word in column.words.names]
        understood = float(np.mean([kind is not None for kind in kinds]))
        return (
            bool({"ignored", "repairs"} & set(kinds)),
            understood + column.is_named(_KINDS),
            -len(kinds),
        )

    best = max((column for column in worded if column.distinct), key=telling, default=None)
    if best is None or not (telling(best)[0] or best.is_named(_KINDS)):
        return {}
    kinds: dict[str, Any] = {"kind": best.name, "failures": [], "repairs": [], "ignored": []}
    for word in sorted(best.words.names):
        kinds[kind_of(word) or "failures"].append(word)
    return kinds
