"""`forewarn score`: a file or folder of any size, a piece at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from forewarn.bundle.bundle import Bundle
from forewarn.core import limits, parallel
from forewarn.core.errors import ForewarnError
from forewarn.dataset.failure_log import read_log
from forewarn.features.lives import Repairs
from forewarn.scoring.scorer import Scorer, Scores
from forewarn.service.output import key_columns, require_output_kind, score_columns, write_tables
from forewarn.service.repairs import is_log, remarks_on, repairs_in
from forewarn.service.summary import Summary, summarise
from forewarn.sources.cells import Cells
from forewarn.sources.files import PARQUET, read_cells, suffix_of, tables_in
from forewarn.sources.names import fold
from forewarn.sources.pieces import wide_pieces, with_day_order
from forewarn.sources.schema import Readings

Scored = tuple[pa.Table, Summary]


class _OutOfOrderError(Exception):
    """A later piece holds readings from before those already scored."""


@dataclass(frozen=True)
class _Job:
    bundle: Bundle
    path: Path
    repairs: Repairs
    new: bool
    has_log: bool

    def pieces(self, files: list[Path] | None = None) -> Iterator[Cells]:
        schema, label = self.bundle.schema, self.bundle.label
        wanted = [*schema.inputs, *schema.keys, *filter(None, [label.column, label.remaining])]
        return wide_pieces(self.path, schema, wanted, only=files)

    def parse(self, cells: Cells) -> Readings:
        if not self.path.is_dir():
            cells = replace(cells, run=self.bundle.run_in(self.path))
        return self.bundle.schema.parse(cells)

    def scorer(self) -> Scorer:
        return Scorer(self.bundle, self.new, self.repairs)

    def scored(self, cells: Cells, readings: Readings, scores: Scores) -> Scored:
        keys = key_columns(cells, self.bundle.schema, scores)
        summary = summarise(self.bundle, cells, readings, keys, scores, self.has_log)
        return pa.table(keys | score_columns(scores)), summary

    def streamed(self, files: list[Path] | None = None) -> Iterator[Scored]:
        scorer = self.scorer()
        for cells in self.pieces(files):
            readings = self.parse(cells)
            if scorer.tracker.goes_back(readings):
                raise _OutOfOrderError
            yield self.scored(cells, readings, scorer.score(readings))

    def at_once(self) -> Iterator[Scored]:
        schema, pieces, rows = self.bundle.schema, [], 0
        for cells in self.pieces():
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
        scores = self.scorer().score(Readings.joined([readings for _, readings in pieces]))
        start = 0
        for cells, readings in pieces:
            own = slice(start, start := start + len(cells))
            yield self.scored(cells, readings, {name: part[own] for name, part in scores.items()})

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


def _scored_file(job: _Job, file: Path) -> list[Scored]:
    return list(job.streamed([file]))


def _on_workers(job: _Job, files: list[Path], at_once: int = 32) -> Iterator[Scored]:
    for start in range(0, len(files), at_once):
        for pieces in parallel.each(_scored_file, files[start : start + at_once], job, "files"):
            yield from pieces


def score_file(
    bundle: Bundle, path: Path, out: Path, repairs: Path | None = None, new: bool = False
) -> list[str]:
    """Writes the scores, and returns what there is to say about them."""
    require_output_kind(out)
    if any(own and out.resolve() == own.resolve() for own in [*tables_in(path), repairs]):
        raise ForewarnError(f"--out {out} would overwrite an input. Give another name.")
    schema = bundle.schema
    if schema.time and schema.clock.kind == "dates":
        schema = replace(schema, read=with_day_order(path, schema.read, schema.time))
        bundle = replace(bundle, schema=schema)
    entries = read_log(repairs, schema) if repairs else None
    repaired = repairs_in(entries, bundle) if entries else {}
    job = _Job(bundle, path, repaired, new, bool(entries and is_log(entries, bundle)))
    try:
        if parallel.on_cluster() and (files := job.independent_files()):
            summary = _write(
                out, _on_workers(replace(job, path=path.resolve()), [f.resolve() for f in files])
            )
        else:
            summary = _write(out, job.streamed())
    except _OutOfOrderError:
        summary = _write(out, job.at_once())
    return [*remarks_on(repaired, bundle), *summary.lines(bundle, repairs)]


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
