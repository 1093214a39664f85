"""Repairs since the bundle was made, which restart a machine's history."""

from pathlib import Path

import numpy as np

from forewarn.core.durations import DAY
from forewarn.core.errors import ForewarnError
from forewarn.data.failure_log import date_only, match_machines, times_in, with_hours
from forewarn.history.lives import Repairs
from forewarn.read.cells import Cells, Words
from forewarn.read.files import read_whole
from forewarn.read.names import fold
from forewarn.read.schema import THE_MACHINE
from forewarn.serve.bundle import Bundle


def read_repairs(path: Path, bundle: Bundle) -> Repairs:
    read = bundle.schema.read.model_copy(update={"header": [], "sheet": None})
    return repairs_in(read_whole(path, read), bundle)


def repairs_in(cells: Cells, bundle: Bundle) -> Repairs:
    """From a log like the training one, or from a list of machines and times."""
    schema, log = bundle.schema, bundle.log
    if not schema.time:
        raise ForewarnError("Repairs need times, but the model's data had none. Start a new file.")

    cells = with_hours(cells, log)

    def column(*names: str | None) -> str | None:
        return next(filter(None, (name and cells.find(name) for name in names)), None)

    unit, start = column(log.unit, schema.unit, "machine"), column(log.time, schema.time, "time")
    if len(cells.columns) == 2 and not (unit and start):
        unit, start = cells.columns
    if not start or (not unit and (schema.unit or schema.per_file)):
        raise ForewarnError(
            f"{cells.source} needs the columns '{schema.unit or 'machine'}' and '{schema.time}'."
        )
    # Given only a day, the baseline starts after it: readings before the repair would hide wear.
    started, ended = (
        times_in(cells, name, schema) + DAY * date_only(cells, name, schema)
        for name in (start, column(log.end) or start)
    )
    times = np.fmax(started, ended)
    names = Words.of(cells[unit]) if unit else Words.repeated(THE_MACHINE, len(cells))
    if (unplaced := np.isnan(times) | (names.codes < 0)).any():
        raise cells.error(start, unplaced.argmax(), "lacks a time or a machine. Mend the row.")
    counts = np.ones(len(cells), bool)
    if kind := column(log.kind):
        kinds, ignored = Words.of(cells[kind]), set(map(fold, log.ignored))
        counts = kinds.lookup([fold(word) in ignored for word in kinds.names]) != 1
    known = match_machines(names.names, set(bundle.lives.machines))
    repairs: Repairs = {}
    for code, name in enumerate(names.names):
        own, machine = counts & (names.codes == code), known.get(name, name)
        for stored in bundle.lives.repairs.get(machine, []) if bundle.label.log else []:
            own &= started > stored + DAY * (schema.clock.kind == "dates")  # the bundle has these
        repairs.setdefault(machine, []).extend(times[own].tolist())
    return repairs
