"""Repairs since the bundle was made, which restart a machine's history."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from forewarn.bundle.bundle import Bundle
from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Log
from forewarn.dataset.failure_log import (
    components_in,
    failed_in,
    known_at,
    match_machines,
    read_log,
    times_in,
    usual_downtime,
    with_hours,
)
from forewarn.dataset.lives import Repairs
from forewarn.service.absence import Failure, Failures
from forewarn.sources.cells import Cells, Words
from forewarn.sources.names import fold, listed
from forewarn.sources.schema import THE_MACHINE, Schema


class Work(NamedTuple):
    """What a log or a list of repairs says."""

    repairs: Repairs
    failures: Failures
    is_log: bool


def read_work(path: Path | None, bundle: Bundle) -> Work:
    """Nothing, without a file."""
    if path is None:
        return Work({}, {}, False)
    cells = read_log(path, bundle.schema)
    return Work(repairs_in(cells, bundle), failures_in(cells, bundle), is_log(cells, bundle))


def is_log(cells: Cells, bundle: Bundle) -> bool:
    """Whether it has the columns of the log that the model was trained on."""
    log = bundle.log
    named = filter(None, (log.unit, log.time, log.end, log.kind))
    return bool(bundle.label.log) and all(cells.find(name) for name in named)


def repairs_in(cells: Cells, bundle: Bundle) -> Repairs:
    """From a log like the training one, or from a list of machines and times."""
    if not bundle.schema.time:
        raise ForewarnError("Repairs need times, but the model's data had none. Start a new file.")
    logged = is_log(cells, bundle)
    names, started, ended = (_logged if logged else _listed)(cells, bundle)
    known = match_machines(names.names, set(bundle.lives.machines))
    repairs: Repairs = {}
    for code, name in enumerate(names.names):
        rows, machine = (names.codes == code) & ~np.isnan(started), known.get(name, name)
        if logged:  # the bundle has the earlier entries, placed with the help of the readings
            rows &= started > max(bundle.lives.repairs.get(machine, [-np.inf]))
        repairs.setdefault(machine, []).extend(ended[rows].tolist())
    return repairs


def failures_in(cells: Cells | None, bundle: Bundle) -> Failures:
    """From a log like the training one. A list of repairs tells of none."""
    if cells is None or not is_log(cells, bundle):
        return {}
    names, started, ended = _logged(cells, bundle)
    known, end = match_machines(names.names, set(bundle.lives.machines)), bundle.log.end
    has_end = (
        known_at(with_hours(cells, bundle.log), end, bundle.schema) >= started if end else False
    )
    assumed_back = np.where(has_end, -np.inf, ended)
    failures: Failures = {}
    for row in np.flatnonzero((_failed_in(cells, bundle.log) == 1) & (names.codes >= 0)):
        name = names.names[names.codes[row]]
        failure = Failure(started[row], assumed_back[row])
        failures.setdefault(fold(known.get(name, name)), []).append(failure)
    return failures


def remarks_on(repairs: Repairs, bundle: Bundle) -> list[str]:
    """What the user should hear of them."""
    strangers = [name for name in repairs if name not in bundle.lives]
    said = f"The repairs name machines that the model does not know: {listed(strangers)}."
    return [said] if strangers else []


def _failed_in(cells: Cells, log: Log) -> Array:
    """The kinds are frozen in the bundle, so editing params.yaml alone would not mend a new one."""
    known = listed([*log.failures, *log.repairs, *log.ignored], most=12)
    remedy = (
        f"Change it to one that the model knows ({known}), or delete the row if nothing was "
        "renewed. Or add it to log.failures, log.repairs or log.ignored and run `dvc repro`."
    )
    return failed_in(cells, log, remedy)


def _machines(cells: Cells, column: str | None, schema: Schema) -> Words:
    if column and (schema.unit or schema.per_file):
        return Words.from_column(cells[column])
    return Words.repeated(THE_MACHINE, len(cells))


def _logged(cells: Cells, bundle: Bundle) -> tuple[Words, Array, Array]:
    schema, log = bundle.schema, bundle.log
    cells, start = with_hours(cells, log), str(log.time)
    horizon = schema.clock.span(bundle.label.horizon or 0, "label.horizon")
    back = known_at(cells, start, schema) + (usual_downtime(log, schema, horizon) or 0)
    started = np.where(np.isnan(_failed_in(cells, log)), np.nan, times_in(cells, start, schema))
    if log.component and cells.find(log.component):  # planned work on a part renews only that
        started[(_failed_in(cells, log) == 0) & (components_in(cells, log.component) != "")] = (
            np.nan
        )
    ended = known_at(cells, log.end, schema) if log.end else back
    return _machines(cells, log.unit, schema), started, np.where(ended >= started, ended, back)


def _listed(cells: Cells, bundle: Bundle) -> tuple[Words, Array, Array]:
    schema, log = bundle.schema, bundle.log

    def column(*names: str | None) -> str | None:
        return next(filter(None, (name and cells.find(name) for name in names)), None)

    several = bool(schema.unit or schema.per_file)
    unit = column(log.unit, schema.unit, "machine")
    time = column(log.end, log.time, schema.time, "time")
    if len(cells.columns) == 1 + several and not (time and (unit or not several)):
        unit, time = next(iter(cells.columns)), list(cells.columns)[-1]
    if not time or (several and not unit):
        raise ForewarnError(
            f"{cells.source} needs the columns '{schema.unit or 'machine'}' and '{schema.time}'."
        )
    names, times = _machines(cells, unit, schema), known_at(cells, time, schema)
    if (unplaced := np.isnan(times) | (names.codes < 0)).any():
        raise cells.error(time, int(unplaced.argmax()), "lacks a time or a machine. Mend the row.")
    if column(log.kind):
        return names, np.where(np.isnan(_failed_in(cells, log)), np.nan, times), times
    return names, times, times
