"""From the user's files to one typed, ordered and labelled table."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import union_categoricals

from forewarn.core import limits
from forewarn.core.arrays import runs
from forewarn.core.clock import Clock, parse_duration
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Data, Label, Log, Read, Tables
from forewarn.dataset.dataset import (
    ACTIVE,
    IN_TEST_FILE,
    LABEL,
    LEFT,
    RUNNING,
    TIME,
    UNIT,
    Dataset,
)
from forewarn.dataset.labels import add_outcomes
from forewarn.dataset.lives import TEST_SUFFIX
from forewarn.dataset.order import ORDER, in_order, stacked, usual_step
from forewarn.dataset.readable import Unreadable
from forewarn.dataset.running import settled
from forewarn.dataset.tables import read_records
from forewarn.sources.cells import Cells, Words
from forewarn.sources.files import EXCEL, read_cells, suffix_of, tables_in
from forewarn.sources.flags import BLANK, flags
from forewarn.sources.names import fold, listed
from forewarn.sources.numbers import numbers
from forewarn.sources.periods import machines_of_periods, without_period
from forewarn.sources.pieces import wide_pieces, with_day_order
from forewarn.sources.schema import THE_MACHINE, Schema
from forewarn.sources.times import holds_dates, holds_serial_days, holds_unix_times


@dataclass
class Intake:
    """What was set aside or mended on the way in, for the quality report."""

    set_aside: Counter[str] = field(default_factory=Counter)
    statuses: dict[str, Counter[str]] = field(default_factory=dict)
    log: Counter[str] = field(default_factory=Counter)
    unmatched: list[str] = field(default_factory=list)  # machines that only the log names


def ingest(
    data: Data,
    label: Label,
    read: Read,
    log: Log,
    root: Path = Path(),
    tables: Tables | None = None,
) -> tuple[pd.DataFrame, Dataset, Intake]:
    _require_one_role_each(data, label)
    intake = Intake()
    schema = schema_for(data, label, read, root / data.path)
    table, schema = read_table(root / data.path, schema, data, label, intake)
    table, schema = _joined_if_periods(table, schema, label)
    table[IN_TEST_FILE] = False
    if data.test:
        test, _ = read_table(root / data.test, schema, data, label, intake)
        table = _with_test_file(table, test.assign(**{IN_TEST_FILE: True}), schema, label)
    table = in_order(table, schema, data.path, intake.set_aside)
    if data.test and not table[IN_TEST_FILE].any():
        raise ForewarnError(
            f"{data.test} only repeats {data.path}. Give other readings to test on."
        )
    if data.series is None and not data.time and table[UNIT].is_unique:
        schema = replace(schema, series=False)  # one row for each machine is no history
    schema = replace(schema, clock=Clock(schema.clock.kind, usual_step(table)))
    table[ACTIVE] = np.concatenate(
        [
            settled(table[RUNNING].to_numpy()[run], schema.startup)[0]
            for run in runs(table[UNIT].cat.codes.to_numpy())
        ]
    )
    if not table[ACTIVE].any():
        raise ForewarnError(f"No row meets data.running ({data.running}). Correct the condition.")
    horizon = schema.clock.span(label.horizon, "label.horizon") if label.horizon else None
    timed = [
        key for key in ("horizon", "log", "remaining", "run_to_failure") if getattr(label, key)
    ]
    if timed and not schema.series:
        raise ForewarnError(
            f"label.{timed[0]} needs readings over time. Set data.time or data.unit."
        )
    if horizon and horizon < schema.clock.step:
        raise ForewarnError(
            f"The horizon is {label.horizon}, but the rows of {data.path} come every "
            f"{schema.clock.say(schema.clock.step)}. Lengthen it, or give denser readings."
        )
    dataset = Dataset(
        schema,
        data.modes,
        bool(label.column or horizon),
        schema.series or bool(data.order),
        horizon,
        records=read_records(
            tables or Tables(), label, log, schema, list(table[UNIT].cat.categories), root
        ),
    )
    lives = add_outcomes(table, dataset, label, log, root, intake.log, intake.unmatched)
    return table, replace(dataset, lives=lives), intake


def _require_one_role_each(data: Data, label: Label) -> None:
    inputs = [*data.sensors, *data.categories]
    barred: dict[str, Sequence[str | None]] = {
        "data.identifiers": data.identifiers,
        "data.modes": data.modes,
        "data.unit": [data.unit],
        "data.time": [data.time],
        "label.column": [label.column],
        "label.remaining": [label.remaining],
    }
    for name, count in Counter(inputs).items():
        if count > 1:
            raise ForewarnError(
                f"'{name}' is listed twice among data.sensors and data.categories. Remove one."
            )
    folded = {fold(name) for name in inputs}
    for key, names in barred.items():
        for name in filter(None, names):
            if fold(name) in folded:
                raise ForewarnError(
                    f"'{name}' is in {key}, so it cannot be a model's input. "
                    "Remove it from one of the two."
                )
    limits.require_within(len(inputs), limits.COLUMNS, "inputs", "List fewer in data.sensors.")


def schema_for(data: Data, label: Label, read: Read, path: Path) -> Schema:
    """The params' description of the data, completed by what its first rows show."""
    files = tables_in(path)
    is_workbook = suffix_of(files[0]) in EXCEL
    sheets = (
        [cells.sheet for cells in read_cells(path, read, None, files[:1])] if is_workbook else []
    )
    per_sheet = len(sheets) > 1 and (len(files) == 1 or all(map(without_period, sheets)))
    per_file = (len(files) > 1 or per_sheet) and data.series is not False
    per_file &= not (data.unit or read.tag)  # a historian's files are periods or tags
    unit = data.unit or ("machine" if read.tag_separator else None)
    clock = Clock("rows")
    if data.time:
        first = next(read_cells(path, read, [data.time]))
        in_seconds = any(
            length and parse_duration(length)[1] for length in (label.horizon, read.step)
        )
        dates = holds_dates(first[data.time]) or holds_unix_times(numbers(first, data.time, "."))
        clock = Clock(
            "dates" if dates or holds_serial_days(first, data.time, in_seconds) else "counter",
            step=np.inf,  # not yet measured
        )
        read = with_day_order(path, read, data.time) if dates else read
    elif read.tag:
        raise ForewarnError("Long-form data needs data.time. Name its time column.")
    series = bool(data.time or unit or per_file) if data.series is None else data.series
    row_label = label.column if label.horizon is None else None
    return Schema(
        data.sensors, data.categories, data.identifiers, unit, data.time, per_file, series, clock,
        data.running, data.startup, row_label, label.failure, read, per_sheet=per_sheet,
    )  # fmt: skip


def read_table(
    path: Path, schema: Schema, data: Data, label: Label, intake: Intake
) -> tuple[pd.DataFrame, Schema]:
    """The typed columns, rows as they stand in the files."""
    extras = [*data.modes, data.order, label.column, label.remaining]
    wanted = [*schema.inputs, *schema.keys, *filter(None, extras)]
    statuses: defaultdict[str, Counter[str]] = defaultdict(Counter, intake.statuses)
    frames, label_words, rows = [], [], 0
    decimal: str | None = schema.read.decimal
    unreadable = Unreadable()
    for cells in wide_pieces(path, schema, wanted, intake.set_aside):
        rows += len(cells)
        limits.require_within(
            rows, limits.ROWS, f"rows in {path}", "Export a shorter time, or a coarser one."
        )
        limits.require_within(
            rows * len(schema.sensors),
            limits.READINGS,
            f"readings in {path}",
            "Export fewer rows or sensors.",
        )
        schema = replace(schema, units=schema.units_in(cells))
        frames.append(_typed(cells, schema, data, label, statuses))
        unreadable.add(
            cells, schema, frames[-1][UNIT].isna().to_numpy(), frames[-1][TIME].to_numpy()
        )
        decimal = decimal or cells.decimal
        if label.column:
            label_words.append(Words.of(cells[label.column]).categorical())
    if not rows:
        raise ForewarnError(f"{path} has a header but no rows. Export it again.")
    intake.statuses = {name: counts for name, counts in statuses.items() if counts}
    table = stacked(frames)
    for name in schema.sensors:
        if table[name].isna().all() and statuses[name]:
            raise ForewarnError(
                f"{path}, column '{name}' has no numbers, only {listed(statuses[name], 3)}. "
                "Move it from data.sensors to data.categories, or remove it."
            )
    unreadable.require_few(schema, statuses, str(path))
    for name in schema.categories:
        limits.require_within(
            len(table[name].cat.categories),
            limits.CATEGORIES,
            f"categories in '{name}'",
            "Move it to data.identifiers.",
        )
    if label.column:
        words = pa.array(
            union_categoricals(label_words).astype(object), pa.string(), from_pandas=True
        )
        table[LABEL] = _labels(Cells({label.column: words}, str(path), np.arange(rows)), label)
    return table, replace(schema, read=schema.read.model_copy(update={"decimal": decimal}))


def _joined_if_periods(
    table: pd.DataFrame, schema: Schema, label: Label
) -> tuple[pd.DataFrame, Schema]:
    """Files that hold a day or a month each become the history of their machine."""
    if not schema.per_file or schema.read.files == "machines":
        return table, schema
    if schema.read.files == "periods":  # their dates were dropped from their names already
        parts = table[UNIT].cat.categories
        machines = {name: name if len(parts) > 1 else "" for name in parts}
    elif schema.clock.kind != "dates" or label.run_to_failure:
        return table, schema
    else:
        spans = table.groupby(UNIT, observed=True)[TIME].agg(["min", "max"]).dropna()
        found = machines_of_periods(
            {name: (first, last) for name, first, last in spans.itertuples()},
            usual_step(table[[UNIT, TIME]].sort_values([UNIT, TIME])),
        )
        if found is None:
            return table, schema
        machines = found
    names = [machines.get(name) or THE_MACHINE for name in table[UNIT].cat.categories]
    table[UNIT] = Words(table[UNIT].cat.codes.to_numpy(), names).merged().categorical()
    read = schema.read.model_copy(update={"files": "periods"})
    return stacked([table]), replace(schema, per_file=any(machines.values()), read=read)


def _labels(cells: Cells, label: Label) -> np.ndarray:
    name = str(label.column)
    values = flags(cells, name, label.failure)
    words = Words.of(cells[name])
    unread = np.isnan(values) & (words.codes >= 0)
    strangers = [words.names[code] for code in np.unique(words.codes[unread])]
    strangers = [word for word in strangers if fold(word) not in BLANK]
    if strangers and (not (values == 1).any() or not (values == 0).any()):
        raise ForewarnError(
            f"{cells.source}, column '{name}' holds {listed(words.names)}: which is the failure? "
            "Set label.failure to that word (init: --failure)."
        )
    return values


def _typed(
    cells: Cells, schema: Schema, data: Data, label: Label, statuses: defaultdict[str, Counter[str]]
) -> pd.DataFrame:
    readings = schema.parse(cells, statuses)
    columns = {
        UNIT: readings.unit.categorical(),
        TIME: readings.time,
        RUNNING: readings.running.astype(np.float32),
        **{name: words.categorical() for name, words in readings.categories.items()},
        **{
            name: cells[name].cast(pa.string()).to_pandas().str.strip() for name in data.identifiers
        },
        **{name: flags(cells, name) for name in data.modes},
    }
    if data.order:
        is_date = holds_dates(cells[data.order])
        columns[ORDER] = replace(
            schema, time=data.order, clock=Clock("dates" if is_date else "counter"), series=False
        ).times(cells)
    if label.remaining:
        columns[LEFT] = numbers(cells, label.remaining, schema.read.decimal)
    return pd.concat(
        [pd.DataFrame(readings.values, columns=schema.sensors, copy=False), pd.DataFrame(columns)],
        axis=1,
    )


def _with_test_file(
    table: pd.DataFrame, test: pd.DataFrame, schema: Schema, label: Label
) -> pd.DataFrame:
    """A test machine is another one if its namesake had failed, or had counted past its start."""
    dated = schema.clock.kind == "dates"
    ends = table.groupby(UNIT, observed=True)[TIME].max().rename(index=fold)
    starts = test.groupby(UNIT, observed=True)[TIME].min()
    others = {
        name: name + TEST_SUFFIX
        for name, start in starts.items()
        if fold(name) in ends
        and schema.series
        and (label.run_to_failure or not (dated or start > ends[fold(name)]))
    }
    return stacked([table, test.assign(**{UNIT: test[UNIT].cat.rename_categories(others)})])
