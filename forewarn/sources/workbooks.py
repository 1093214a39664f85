"""Workbooks as cells: the visible sheet with the most rows, and those with the same columns."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from forewarn.core import limits
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Read
from forewarn.sources.cells import Cells, as_text, without_filler
from forewarn.sources.layout import HEAD_ROWS, find_layout
from forewarn.sources.names import require
from forewarn.sources.units import in_other_unit

Rows = dict[int, list[str]]  # the rows that hold anything, by their number from 0
Merge = tuple[tuple[int, int], tuple[int, int]]  # its first and last cell, as (row, column)

_SMALL_GRID = 5_000_000  # cells
_STRAY_AFTER = 1_000  # empty rows, beyond which a lone cell is no part of the table


def workbook_cells(file: Path, read: Read, wanted: Sequence[str] | None) -> Iterator[Cells]:
    """One piece for each sheet that is read."""
    state = file.stat()
    version = state.st_ino, state.st_size, state.st_mtime_ns
    yield from _read_once(file, version, read.sheet, tuple(read.header), read.files == "tags")


@lru_cache(maxsize=1)  # a workbook can only be read whole, and its start is looked at first
def _read_once(
    file: Path, version: object, sheet: str | None, header: tuple[str, ...], of_tags: bool
) -> list[Cells]:
    return list(
        _tables(file, Read(sheet=sheet, header=list(header), files="tags" if of_tags else None))
    )


def _tables(file: Path, read: Read) -> Iterator[Cells]:
    from python_calamine import CalamineError

    try:
        sheets = dict(_sheets(file, read.sheet))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ForewarnError(
            f"{file} is not a readable workbook ({error}). Save it again."
        ) from error
    if not sheets:
        raise ForewarnError(f"{file} has no visible sheet. Name one in read.sheet.")
    largest = max(sheets, key=lambda name: sum(map(len, sheets[name].values())))
    main = _table(sheets[largest], largest, str(file), read)
    for name, rows in sheets.items():
        try:
            cells = main if name == largest else _table(rows, name, f"{file}, sheet {name}", read)
        except ForewarnError:
            if len(rows) > len(sheets[largest]) / 10 > 2:
                raise
            continue  # a cover sheet or a note
        if cells is main or (len(cells) and _is_like(cells, main, read)):
            yield cells


def _is_like(cells: Cells, main: Cells, read: Read) -> bool:
    shared = [
        name for name in main.columns if cells.find(name) or in_other_unit(name, [*cells.columns])
    ]
    # A summary sheet has the same headings too, but not the first column's times or names.
    return next(iter(main.columns)) in shared and (
        read.files == "tags" or 3 * len(shared) > 2 * len(main.columns)
    )


def _table(rows: Rows, sheet: str, source: str, read: Read) -> Cells:
    lines, texts = np.array(list(rows), int), list(rows.values())
    far = np.flatnonzero(np.diff(lines) > _STRAY_AFTER) + 1
    if len(far) and all(sum(map(bool, row)) == 1 for row in texts[far[0] :]):
        lines, texts = lines[: far[0]], texts[: far[0]]
    width = max(map(len, texts[:HEAD_ROWS]), default=0)
    head = [row + [""] * (width - len(row)) for row in texts[:HEAD_ROWS]]
    layout = find_layout(head, source, read.header)
    named = [at for at, name in enumerate(layout.names) if name]
    body = [[row[at] if at < len(row) else "" for at in named] for row in texts[layout.first_row :]]
    cells = replace(layout, names=list(filter(None, layout.names))).cells(body, source, 0)
    return without_filler(replace(cells, lines=lines[layout.first_row :] + 1, sheet=sheet))


def _sheets(file: Path, only: str | None) -> Iterator[tuple[str, Rows]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sparse = file.suffix.lower() in (".xlsx", ".xlsm") and _is_sparse(file)
    with CalamineWorkbook.from_path(file) as book:
        names = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        if only:
            names = [require(only, book.sheet_names, "read.sheet", f"a sheet of {file}")]
        if sparse:
            yield from _sparse_sheets(file, names)
            return
        for name in names:
            has_merges = file.suffix.lower() != ".ods"  # calamine cannot read those of .ods
            sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
            limits.require_within(
                sheet.height * sheet.width,
                limits.SHEET_CELLS,
                f"cells in {file}, sheet {name}",
                "Clear any stray cell far from the table, or save it as CSV.",
            )
            rows = _filled_rows(sheet.to_python(skip_empty_area=False))
            yield name, _unmerged(rows, sheet.merged_cell_ranges if has_merges else [])


def _is_sparse(file: Path) -> bool:
    """Whether a sheet's grid is far larger than its contents. calamine would allocate all of it."""
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.require_within(size, limits.WORKBOOK_BYTES, f"bytes in {file}", "Save it as CSV.")
        for member in archive.infolist():
            if "worksheets/" in member.filename and member.filename.endswith(".xml"):
                xml = archive.read(member)
                last_row = re.match(rb'row r="(\d+)"', xml[xml.rfind(b'row r="') :][:20])
                letters = max(map(len, set(re.findall(rb'c r="([A-Z]{2,3})', xml))), default=1)
                grid = int(last_row[1] if last_row else 0) * 26**letters
                if grid > max(_SMALL_GRID, len(xml)):
                    return True
    return False


def _sparse_sheets(file: Path, names: list[str]) -> Iterator[tuple[str, Rows]]:
    """The slower reader, which spends nothing on empty cells."""
    from openpyxl import load_workbook
    from openpyxl.utils import range_boundaries

    book = load_workbook(file, read_only=True, data_only=True)
    try:
        for name in names:
            sheet = book[name]
            sheet.reset_dimensions()
            with zipfile.ZipFile(file) as archive:  # this mode does not list merged cells itself
                xml = archive.read(sheet._worksheet_path)
            ranges = re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml)
            merges = [
                ((top - 1, left - 1), (bottom - 1, right - 1))
                for left, top, right, bottom in (range_boundaries(ref.decode()) for ref in ranges)
            ]
            rows = sheet.iter_rows(values_only=True)
            yield name, _unmerged(_filled_rows(row[: limits.COLUMNS + 1] for row in rows), merges)
    finally:
        book.close()


def _filled_rows(rows: Iterable[Sequence[Any]]) -> Rows:
    texts = ((at, [_as_text(cell) for cell in row]) for at, row in enumerate(rows) if row)
    return {at: row for at, row in texts if any(row)}


def _as_text(cell: Any) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    return as_text(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) or ""


def _unmerged(rows: Rows, merges: Iterable[Merge]) -> Rows:
    """A cell that is merged down several rows holds for each of them."""
    lines = np.array(list(rows), int)
    for (top, column), (bottom, _) in merges:
        if column < len(rows.get(top, [])):
            for line in lines[slice(*np.searchsorted(lines, [top + 1, bottom + 1]))]:
                row = rows[line]
                row += [""] * (column + 1 - len(row))
                row[column] = rows[top][column]
    return rows
