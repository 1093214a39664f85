"""The start of the user's files, from which `init` tells what each column is."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from forewarn.core.errors import ForewarnError
from forewarn.core.params import Read
from forewarn.project.survey.columns import Column
from forewarn.project.survey.hints import Hints
from forewarn.project.survey.historian import long_form
from forewarn.project.survey.roles import RoleFinder, Roles
from forewarn.sources.cells import Cells, joined
from forewarn.sources.files import read_cells, tables_in
from forewarn.sources.names import find, listed
from forewarn.sources.units import in_other_unit

_SAMPLED_ROWS = 300_000
_SAMPLED_FILES = 60


def find_roles(path: Path, hints: Hints) -> Roles:
    """What each column of the readings is, and how their files must be read."""
    told = {"decimal": hints.decimal, "day_first": hints.day_first}
    read = Read.model_validate(told | {"timezone": hints.timezone or "UTC"})
    pieces = _first_rows(path, read)
    roles = Roles(
        {"path": str(path), "sensors": [], "categories": [], "identifiers": [], "modes": []}
    )
    absent: dict[str, str] = {}
    if found := long_form(pieces, path, hints, read):
        cells, schema = found
        read, file = schema.read, np.zeros(len(cells), int)
        hints = replace(hints, unit=schema.unit, time=schema.time)
    else:
        cells, absent = _shared_columns(pieces, path)
        file = np.repeat(range(len(pieces)), list(map(len, pieces)))
        if all(name == f"column {at}" for at, name in enumerate(cells.columns, 1)):
            read = read.model_copy(update={"header": list(cells.columns)})
    roles.read = read.model_dump()
    for name, source in absent.items():
        roles.leave_out(name, f"{Path(source).name} lacks it")
    RoleFinder([Column(cells, name, read) for name in cells.columns], file, hints, roles).find()
    roles.taken = {name: roles.taken[name] for name in [*cells.columns, *absent]}
    return roles


def _first_rows(path: Path, read: Read) -> list[Cells]:
    """One piece for each of the first files, or for each of their sheets."""
    files = tables_in(path)[:_SAMPLED_FILES]
    pieces = []
    for file in files:
        for cells in read_cells(path, read, None, [file]):
            pieces.append(cells.take(np.arange(min(len(cells), _SAMPLED_ROWS // len(files)))))
            if not cells.sheet:
                break
    if not any(map(len, pieces)):
        raise ForewarnError(f"{path} has a header but no rows. Export it again.")
    return [cells for cells in pieces if len(cells)]


def _shared_columns(pieces: list[Cells], path: Path) -> tuple[Cells, dict[str, str]]:
    """The columns that every piece has, in whatever unit, and a file that lacks each other one."""
    first, renamed = pieces[0], []
    for cells in pieces:
        others = list(cells.columns)
        names = {
            in_other_unit(name, others): name for name in first.columns if not find(name, others)
        }
        columns = {names.get(name, name): column for name, column in cells.columns.items()}
        renamed.append(replace(cells, columns=columns))
    shared = joined(renamed)
    absent = {}
    for name in dict.fromkeys(name for cells in renamed for name in cells.columns):
        if lacking := next((cells for cells in renamed if not cells.find(name)), None):
            absent[name] = lacking.source
    if absent and len(shared.columns) < 2:
        name, source = next(iter(absent.items()))
        raise ForewarnError(
            f"{source} has no column '{name}', and the files in {path} share only: "
            f"{listed(shared.columns) or 'nothing'}. Keep only readings of one kind there."
        )
    return replace(shared, source=str(path)), absent
