"""From the user's files to typed, ordered and labelled partitions, never all in memory at once.

The files are parsed one by one (gathering.py). Each partition is then fetched up to three times:
to measure its times, to count its lives, and with its sensors to be labelled and written.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from forewarn.core import limits
from forewarn.core.arrays import runs
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Data, Label, Log, Read, Tables
from forewarn.dataset.catalogue import Catalogue, Group
from forewarn.dataset.dataset import ACTIVE, LABEL, RUNNING, UNIT, Dataset, words_of
from forewarn.dataset.gathering import Gathering, schema_for
from forewarn.dataset.intake import Intake
from forewarn.dataset.labels import Labeller
from forewarn.dataset.lives import Life, lives_table
from forewarn.dataset.order import Ordered, in_order, require_few_clashes, step_counts, usual_step
from forewarn.dataset.outcome_sources import Outline, outcome_source, outline_of
from forewarn.dataset.parsing import Parser, cells_per_row
from forewarn.dataset.partitions import partition_file, write_partition
from forewarn.dataset.running import settled
from forewarn.dataset.tables import read_records
from forewarn.sources.flags import BLANK, as_flags, label_meanings
from forewarn.sources.names import fold, listed
from forewarn.sources.schema import Schema


class Settings(NamedTuple):
    """The params that say what to ingest. Their paths are relative to `root`."""

    data: Data
    label: Label
    read: Read
    log: Log
    tables: Tables
    root: Path = Path()


def ingest_to_folder(settings: Settings, folder: Path, parsed: Path) -> tuple[Dataset, Intake]:
    """Writes the partitions to `folder`. `parsed` keeps each file's typed rows for the next run."""
    dataset, intake, _ = _ingest(settings, parsed.resolve(), folder.resolve())
    return dataset, intake


def ingest(
    data: Data,
    label: Label,
    read: Read,
    log: Log,
    root: Path = Path(),
    tables: Tables | None = None,
    most_cells: float = np.inf,
) -> tuple[pd.DataFrame, Dataset, Intake]:
    """The whole table in memory or, if it is larger than `most_cells`, that much of its start."""
    settings = Settings(data, label, read, log, tables or Tables(), root)
    with TemporaryDirectory() as scratch:
        dataset, intake, parts = _ingest(settings, Path(scratch), None, most_cells)
    return pd.concat(parts), dataset, intake


class _Part(NamedTuple):
    """A partition, and how much comes before it."""

    group: Group
    number: int = 0
    rows_before: int = 0
    machine_rows_before: int = 0  # of its machine, where that is cut in several
    lives_before: int = 0


@dataclass(frozen=True)
class _Job:
    catalogue: Catalogue
    schema: Schema
    meanings: dict[str, float]  # of the label's words

    def rows(self, part: _Part, with_sensors: bool) -> Ordered | None:
        schema = self.schema
        unwanted = [] if with_sensors else [*schema.sensors, *schema.identifiers]
        if (table := self.catalogue.fetch(part.group, unwanted)) is None:
            return None
        if LABEL in table:
            table[LABEL] = as_flags(words_of(table[LABEL]), self.meanings)
        ordered = in_order(table, schema, part.machine_rows_before)
        machine, running = ordered.table[UNIT].cat.codes, ordered.table[RUNNING].to_numpy()
        ordered.table[ACTIVE] = np.concatenate(
            [settled(running[run], schema.startup)[0] for run in runs(machine.to_numpy())]
        )
        return ordered


class _Built(NamedTuple):
    lives: list[Life]
    counts: Counter[str]
    repeats: int
    clashes: int
    table: pd.DataFrame | None  # unless it was written


def _ingest(
    settings: Settings, parsed: Path, folder: Path | None, most_cells: float = np.inf
) -> tuple[Dataset, Intake, list[pd.DataFrame]]:
    data, label, read, log, tables, root = settings
    _require_one_role_each(data, label)
    schema, intake = schema_for(data, label, read, root / data.path), Intake()
    extras = data.modes, data.order, label.column, label.remaining
    gathering = Gathering(Parser(schema, *extras, parsed, here=not folder), intake, most_cells)
    catalogue = gathering.catalogue(
        root / data.path, root / data.test if data.test else None, label
    )
    schema, each = gathering.parser.schema, gathering.parser.each
    if data.series is None and not data.time and catalogue.counts(UNIT).max() == 1:
        schema = replace(schema, series=False)  # one row for each machine is no history
    _require_within_limits(catalogue, schema, data.path)
    job = _Job(catalogue, schema, _meanings(catalogue, label, data.path))

    parts, outline, step = _measured(job, gathering.parser)
    schema = replace(schema, clock=replace(schema.clock, step=step))
    dataset = _described(schema, outline, settings, catalogue.test_files > 0)
    if not intake.sampled:
        machines = catalogue.words[UNIT]
        dataset = replace(dataset, records=read_records(tables, label, log, schema, machines, root))
    labeller = Labeller(dataset, label, outcome_source(outline, dataset, label, log, root, intake))

    counted = each(_count_lives, parts[:-1], (job, labeller), "lives counted")
    continued = [bool(part.machine_rows_before) for part in parts]  # the life of the part before
    before = (np.cumsum([0, *counted]) - np.cumsum(continued)).tolist()
    parts = [part._replace(lives_before=count) for part, count in zip(parts, before, strict=True)]
    built = list(each(_build, parts, (job, labeller, folder), "partitions written"))
    for part in built:
        intake.log.update(part.counts)
        intake.set_aside["repeating a time"] += part.repeats
    all_rows = outline.rows + intake.set_aside["repeating a time"]
    require_few_clashes(sum(part.clashes for part in built) / all_rows, schema, data.path)
    if folder:
        _remove_others(folder, {partition_file(folder, part.number).stem for part in parts})
        _remove_others(parsed, {Path(name).stem for name in gathering.used})
    lives = lives_table(_lives(parts, built))
    return replace(dataset, lives=lives), intake, [part.table for part in built]


def _measured(job: _Job, parser: Parser) -> tuple[list[_Part], Outline, float]:
    """The partitions, their outline, and the usual time between a machine's readings."""
    schema, catalogue = job.schema, job.catalogue
    size = max(limits.PARTITION_CELLS // cells_per_row(schema, is_long=False), 1)
    groups = catalogue.groups(size, whole_machines=schema.series or bool(schema.startup))
    stride = -(-int(catalogue.counts(UNIT).sum()) // limits.OUTLINED_ROWS)
    parts: list[_Part] = []
    outlines: list[Outline] = []
    steps, measured = pd.Series(dtype=int), parser.each(_measure, groups, (job, stride), "measured")
    for group, found in zip(groups, measured, strict=True):
        if found:
            parts.append(_next_part(group, parts, outlines))
            outlines.append(found[0])
            steps = steps.add(found[1], fill_value=0)
    return parts, Outline.joined(outlines), usual_step(steps)


def _next_part(group: Group, parts: list[_Part], outlines: list[Outline]) -> _Part:
    if not parts:
        return _Part(group)
    last, rows = parts[-1], outlines[-1].rows
    same_machine = last.group.machines == group.machines
    of_machine = last.machine_rows_before + rows if same_machine else 0
    return _Part(group, len(parts), last.rows_before + rows, of_machine)


def _measure(shared: tuple[_Job, int], group: Group) -> tuple[Outline, pd.Series] | None:
    job, stride = shared
    ordered = job.rows(_Part(group), with_sensors=False)
    return ordered and (outline_of(ordered.table, stride), step_counts(ordered.table))


def _count_lives(shared: tuple[_Job, Labeller], part: _Part) -> int:
    job, labeller = shared
    ordered = job.rows(part, with_sensors=False)
    assert ordered
    return labeller.count_lives(ordered.table)


def _build(shared: tuple[_Job, Labeller, Path | None], part: _Part) -> _Built:
    job, labeller, folder = shared
    ordered = job.rows(part, with_sensors=True)
    assert ordered
    table, counts = ordered.table, Counter[str]()
    lives = labeller.add_outcomes(table, part.lives_before, counts)
    table.index += part.rows_before
    if folder:
        write_partition(folder, part.number, table)
    return _Built(lives, counts, ordered.repeats, ordered.clashes, None if folder else table)


def _lives(parts: list[_Part], built: list[_Built]) -> list[Life]:
    """One machine's snapshots are one life, also where they fill several partitions."""
    lives: list[Life] = []
    for part, (found, *_) in zip(parts, built, strict=True):
        if part.machine_rows_before:
            earlier, [later] = lives.pop(), found
            last = np.fmax(earlier.last_reading, later.last_reading)
            first = np.fmin(earlier.first_reading, later.first_reading)
            readings = earlier.readings + later.readings
            found = [
                earlier._replace(
                    end=last, first_reading=first, last_reading=last, readings=readings
                )
            ]
        lives += found
    return lives


def _remove_others(folder: Path, stems: set[str]) -> None:
    for file in folder.iterdir():
        if file.stem not in stems and file.suffix in (".parquet", ".arrow", ".zip", ".partial"):
            file.unlink()


def _described(schema: Schema, outline: Outline, settings: Settings, has_test: bool) -> Dataset:
    """What the table is, once its times are known to suit the params."""
    data, label = settings.data, settings.label
    if has_test and not outline.machines["test_rows"].any():
        raise ForewarnError(
            f"{data.test} only repeats {data.path}. Give other readings to test on."
        )
    if not outline.active_rows:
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
    labelled, ordered = bool(label.column or horizon), schema.series or bool(data.order)
    return Dataset(schema, data.modes, labelled, ordered, horizon)


def _meanings(catalogue: Catalogue, label: Label, source: str) -> dict[str, float]:
    if not label.column:
        return {}
    words = catalogue.words[LABEL]
    counts = zip(["", *map(fold, words)], catalogue.counts(LABEL).tolist(), strict=True)
    meanings = label_meanings({word: count for word, count in counts if count}, label.failure)
    unclear = [word for word, means in meanings.items() if np.isnan(means) and word not in BLANK]
    if any(unclear) and not {0, 1} <= set(meanings.values()):
        raise ForewarnError(
            f"{source}, column '{label.column}' holds {listed(words)}: which is the failure? "
            "Set label.failure to that word (init: --failure)."
        )
    return meanings


def _require_within_limits(catalogue: Catalogue, schema: Schema, source: str) -> None:
    sizes, shorter = catalogue.counts(UNIT), "Export a shorter time, or a coarser one."
    limits.require_within(len(sizes) - 1, limits.MACHINES, "machines", "Check data.unit.")
    limits.require_within(sizes.sum(), limits.ROWS, f"rows in {source}", shorter)
    if schema.series:
        readings = sizes.max() * len(schema.sensors)
        limits.require_within(
            readings, limits.READINGS, f"readings of one machine in {source}", shorter
        )
    else:
        limits.require_within(
            sizes.sum(), limits.SNAPSHOTS, f"snapshots in {source}", "Give a sample."
        )
    for name in schema.categories:
        count, remedy = len(catalogue.words[name]), "Move it to data.identifiers."
        limits.require_within(count, limits.CATEGORIES, f"categories in '{name}'", remedy)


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
