"""Recognising the columns of a maintenance log, and the kinds of entry in it."""

from pathlib import Path
from typing import Any

import numpy as np

from forewarn.core.errors import ForewarnError
from forewarn.dataset.failure_log import match_machines, read_log, times_in
from forewarn.project.survey.columns import Column, vocabulary
from forewarn.sources.flags import FAILED
from forewarn.sources.names import find, fold, listed, words_in
from forewarn.sources.schema import Schema
from forewarn.sources.times import holds_serial_days

_STARTS = FAILED | vocabulary("start begin from stop stopped beginn von occurred")
_ENDS = vocabulary(
    "end to until finish finished back restart restarted repaired completed closed ende bis"
)
_KINDS = vocabulary("kind type event category work order class art typ")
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


def survey_log(path: Path, schema: Schema, machines: list[str]) -> dict[str, Any]:
    """The log section of the params."""
    cells, read = read_log(path, schema), schema.read
    if not len(cells):
        raise ForewarnError(f"{path} has no entries. Leave out --failures until it has.")
    free = [Column(cells, name, read) for name in cells.columns]
    matched = [len(match_machines(own.words.names, machines)) for own in free]
    named = find(schema.unit or "", list(cells.columns))
    unit = None
    if max(matched):
        unit = free.pop(list(cells.columns).index(named) if named else int(np.argmax(matched))).name
    elif len(machines) > 1:
        raise ForewarnError(
            f"{path}: no column names the data's machines ({listed(machines, 4)}). Add or mend one."
        )
    dated = schema.clock.kind == "dates"
    times = [own for own in free if (own.is_dates if dated else own.is_numeric)]
    times = times or [own for own in free if holds_serial_days(cells, own.name, dated)]
    if not times:
        kind = "dates" if dated else "numbers"
        raise ForewarnError(
            f"{path} has no column of {kind} like the data's '{schema.time}'. Add one."
        )
    start = min(
        times,
        key=lambda own: (
            own.is_named(_ENDS),
            not own.is_named(_STARTS),
            fold(own.name) != fold(str(schema.time)),
        ),
    )
    began = times_in(cells, start.name, schema)
    end = next(
        (
            own.name
            for own in times
            if own is not start
            and own.is_named(_ENDS)
            and (times_in(cells, own.name, schema) < began - 86_400 * dated).mean() < 0.2
        ),
        None,
    )
    hour = next((own.name for own in free if own.is_time_of_day and not own.is_named(_ENDS)), None)
    log = {"unit": unit, "time": start.name, "time_of_day": hour, "end": end}
    return log | _kinds([own for own in free if not (own.is_dates or own.is_numeric)])


def _kinds(worded: list[Column]) -> dict[str, Any]:
    """From the column that best tells planned work from failures. Other words count as failures."""

    def telling(column: Column) -> tuple[bool, float, int]:
        kinds = [kind_of(word) for word in column.words.names]
        understood = float(np.mean([kind is not None for kind in kinds]))
        return (
            bool({"ignored", "repairs"} & set(kinds)),
            understood + column.is_named(_KINDS),
            -len(kinds),
        )

    best = max((own for own in worded if own.distinct), key=telling, default=None)
    if best is None or not (telling(best)[0] or best.is_named(_KINDS)):
        return {}
    kinds: dict[str, Any] = {"kind": best.name, "failures": [], "repairs": [], "ignored": []}
    for word in sorted(best.words.names):
        kinds[kind_of(word) or "failures"].append(word)
    return kinds
