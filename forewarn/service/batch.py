"""`forewarn score`: a file or folder of any size, a piece at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from forewarn.bundle.bundle import Bundle
from forewarn.core import limits, parallel
from forewarn.core.errors import ForewarnError
from forewarn.core.files import write_text
from forewarn.dataset.lives import Repairs
from forewarn.scoring.model import Scores
from forewarn.scoring.recorded import Chronology, first_and_last_rows, score_record
from forewarn.scoring.scorer import Scorer
from forewarn.service.output import key_columns, require_output_kind, score_columns, write_tables
from forewarn.service.page.recorder import Recorder, require_page_name
from forewarn.service.repairs import read_work, remarks_on
from forewarn.service.summary import Summary, summarise
from forewarn.sources.cells import Cells, Words
from forewarn.sources.files import PARQUET, read_cells, suffix_of, tables_in
from forewarn.sources.names import fold
from forewarn.sources.pieces import wide_pieces
from forewarn.sources.schema import Readings

Scored = tuple[pa.Table, Summary]


@dataclass(frozen=True)
class _Job:
    bundle: Bundle
    path: Path
    repairs: Repairs
    new: bool
    has_log: bool
    recorder: Recorder | None  # for the fleet page
    remarks: dict[str, None] = field(default_factory=dict)  # on the columns, each once

    def pieces(self, files: list[Path] | None = None) -> Iterator[Cells]:
        schema, label = self.bundle.schema, self.bundle.label
        wanted = [*schema.inputs, *schema.keys, *filter(None, [label.column, label.remaining])]
        return wide_pieces(self.path, schema, wanted, only=files)

    def named(self, cells: Cells) -> Cells:
        return cells if self.path.is_dir() else replace(cells, run=self.bundle.run_in(self.path))

    def parse(self, cells: Cells) -> Readings:
        self.remarks.update({f"{said}.": None for said in self.bundle.schema.remarks_on(cells)})
        return self.bundle.schema.parse(self.named(cells))

    def scored(
        self,
        cells: Cells,
        readings: Readings,
        scorer: Scorer,
        scores: Scores,
        silent: Iterable[str],
    ) -> Scored:
        keys = key_columns(cells, self.bundle.schema, scores)
        if self.recorder:
            self.recorder.name_rows(keys)
        summary = summarise(self.bundle, scorer, cells, readings, keys, scores, self.has_log)
        summary.silent = set(silent)
        return pa.table(keys | score_columns(scores, scorer.alarms)), summary

    def streamed(self, chronology: Chronology, files: list[Path] | None = None) -> Iterator[Scored]:
        scorer = self.bundle.scorer(self.new, self.repairs)
        parsed = ((cells, self.parse(cells)) for cells in self.pieces(files))
        for cells, readings in parallel.prefetched(parsed):
            flags = chronology.silent_flags(readings)
            by_sensor = bool(self.recorder)
            scores = scorer.score(readings, flags, expected=by_sensor, stuck=by_sensor)
            if self.recorder:
                self.recorder.add(readings, scores)
            yield self.scored(cells, readings, scorer, scores, chronology.silent)

    def chronology(self) -> Chronology | None:
        """From a pass over the machines and times alone. None if they are out of order."""
        schema = self.bundle.schema
        if not (schema.series and schema.time):
            return Chronology(np.zeros(0, bool))
        machines, times = [], []
        for cells in map(self.named, wide_pieces(self.path, schema, schema.keys)):
            machine, time = schema.machines(cells), schema.times(cells)
            if (ends := first_and_last_rows(machine, time)) is None:
                return None
            machines.append(machine.take(ends))
            times.append(time[ends])
        chronology = Chronology.from_times(Words.joined(machines), np.concatenate(times), schema)
        return chronology if chronology.in_order else None

    def scored_pieces(self) -> Iterator[Scored]:
        first_two = list(islice(pieces := self.pieces(), 2))
        if len(first_two) < 2 or (chronology := self.chronology()) is None:
            return self.at_once(chain(first_two, pieces))
        if parallel.on_cluster() and not self.recorder and (files := self.independent_files()):
            job = replace(self, path=self.path.resolve())
            return _on_workers(job, chronology, [file.resolve() for file in files])
        return self.streamed(chronology)

    def at_once(self, every_piece: Iterable[Cells]) -> Iterator[Scored]:
        schema, pieces, rows = self.bundle.schema, [], 0
        for cells in every_piece:
            rows += len(cells)
            limits.require_within(
                rows * len(schema.sensors),
                limits.READINGS // 4,
                f"readings out of time order in {self.path}",
                "Sort the rows by time; sorted files can be of any size.",
            )
            kept = [*schema.keys, self.bundle.label.column, self.bundle.label.remaining]
            columns = {name: cells[name] for name in kept if name and cells.find(name)}
            pieces.append((replace(cells, columns=columns), self.parse(cells)))
        scorer = self.bundle.scorer(self.new, self.repairs)
        whole = Readings.joined([readings for _, readings in pieces])
        chronology = Chronology.from_times(whole.unit, whole.time, schema)
        scores = score_record(scorer, whole, bool(self.recorder), chronology)
        if self.recorder:
            self.recorder.add(whole, scores)
        start = 0
        for cells, readings in pieces:
            span = slice(start, start := start + len(cells))
            part = {name: column[span] for name, column in scores.items()}
            yield self.scored(cells, readings, scorer, part, chronology.silent)

    def independent_files(self) -> list[Path]:
        """The Parquet files of a folder, if no machine's history runs across two of them."""
        files, schema = tables_in(self.path), self.bundle.schema
        if len(files) < 2 or schema.read.tag or any(suffix_of(own) not in PARQUET for own in files):
            return []
        if not schema.series or schema.per_file:
            return files
        machines = list(parallel.each(_machines_in, files, self, "files listed"))
        return files if sum(map(len, machines)) == len(set().union(*machines)) else []


def _machines_in(job: _Job, file: Path) -> set[str]:
    schema = job.bundle.schema
    pieces = read_cells(job.path, schema.read, [schema.unit or str(schema.time)], [file])
    return {fold(name) for cells in pieces for name in schema.machines(cells).names}


def _scored_file(shared: tuple[_Job, Chronology], file: Path) -> list[Scored]:
    job, chronology = shared
    return list(job.streamed(chronology, [file]))


def _on_workers(
    job: _Job, chronology: Chronology, files: list[Path], at_once: int = 32
) -> Iterator[Scored]:
    for start in range(0, len(files), at_once):
        for pieces in parallel.each(
            _scored_file, files[start : start + at_once], (job, chronology), "files"
        ):
            yield from pieces


def score_file(
    bundle: Bundle,
    path: Path,
    out: Path,
    repairs: Path | None = None,
    new: bool = False,
    page: Path | None = None,
) -> list[str]:
    """Writes the scores and any fleet `page`, and returns what there is to say about them."""
    require_output_kind(out)
    if page:
        require_page_name(page)
    bundle = bundle.with_day_order_of(path)
    repaired, failures, has_log = read_work(repairs, bundle)
    recorder = Recorder(bundle, repaired) if page else None
    job = _Job(bundle, path, repaired, new, has_log, recorder)
    summary = _write(out, job.scored_pieces())
    summary.find_absences(bundle, repaired, failures)
    if page and recorder:
        write_text(page, recorder.page(summary, path))
    return [*job.remarks, *remarks_on(repaired, bundle), *summary.lines(bundle, repairs)]


def _write(out: Path, pieces: Iterable[Scored]) -> Summary:
    total = Summary()

    def tables() -> Iterator[pa.Table]:
        nonlocal total
        for table, summary in pieces:
            total += summary
            yield table
        if not total.rows:
            raise ForewarnError("The input has a header but no rows. Export it again.")

    write_tables(out, tables())
    return total
