"""The bundle from Python."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from forewarn.bundle.bundle import Bundle, load_bundle
from forewarn.core.clock import Duration
from forewarn.dataset.lives import Repairs
from forewarn.features.drift import RecentDrift
from forewarn.scoring.recorded import score_record
from forewarn.service.absence import Failures, joined, marked_failures
from forewarn.service.output import key_columns, records, score_columns
from forewarn.service.planning import chance_of_failure, plan_readings, with_plan_options
from forewarn.service.repairs import failures_in, repairs_in
from forewarn.service.tables import with_tables
from forewarn.sources.cells import Cells, as_text
from forewarn.sources.long_form import is_long, widened
from forewarn.sources.names import find
from forewarn.sources.numbers import LARGEST
from forewarn.sources.schema import Readings

Tables: TypeAlias = pd.DataFrame | Sequence[pd.DataFrame] | None

_PLAIN_NUMBERS = {float, int, np.float64, type(None)}


def load(path: str | PathLike[str] = "models/model.forewarn") -> "Model":
    """Read a bundle. Nothing in the file is run as code."""
    return Model(load_bundle(Path(path)))


class Model:
    """A frozen risk model, health monitor and forecaster, as far as the bundle has them."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle

    @property
    def inputs(self) -> list[str]:
        """The columns that readings must have."""
        schema = self._bundle.schema
        return [*filter(None, [schema.unit, schema.time]), *schema.inputs]

    @property
    def provenance(self) -> dict[str, str | int]:
        return dict(self._bundle.provenance)

    def score(
        self,
        readings: pd.DataFrame,
        repairs: Tables = None,
        new: bool = False,
        *,
        events: Tables = None,
        machines: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """The columns of `forewarn score`, with the index of `readings`.

        `repairs` has a machine and a time in each row. With `new`, a machine that the bundle does
        not know is new at its first reading. Long-form readings give a row per machine and step.
        A model that was trained on `events`, `repairs` or `machines` takes today's, in like tables.
        """
        cells, index = self._cells(readings)
        bundle, repaired, _ = _with_frames(self._bundle, events, repairs, machines)
        scorer = bundle.scorer(new, repaired)
        scores = score_record(scorer, bundle.schema.parse(cells))
        for remark in scorer.remarks():
            warnings.warn(remark, stacklevel=2)
        table = pa.table(
            key_columns(cells, bundle.schema, scores) | score_columns(scores, scorer.alarms)
        )
        return table.to_pandas().set_axis(index)

    def chance_of_failure(self, scores: pd.DataFrame, within: Duration) -> pd.Series:
        """For rows that `score` gave: the chance of failing within a time such as "7d" or 30."""
        return chance_of_failure(self._bundle, scores, within)

    def plan(
        self,
        readings: pd.DataFrame,
        repairs: Tables = None,
        new: bool = False,
        *,
        events: Tables = None,
        machines: pd.DataFrame | None = None,
        jobs_per_week: int | None = None,
        cost_repair: float | None = None,
        cost_breakdown: float | None = None,
        cost_wasted_life: float | None = None,
    ) -> pd.DataFrame:
        """The table of `forewarn plan`. What is not given is as it was in training."""
        costs = cost_repair, cost_breakdown, cost_wasted_life
        bundle = with_plan_options(self._bundle, jobs_per_week, *costs)
        bundle, repaired, logged = _with_frames(bundle, events, repairs, machines)
        cells = self._cells(readings)[0]
        parsed = bundle.schema.parse(cells)
        failures = joined(logged, marked_failures(bundle, cells, parsed))
        return plan_readings(bundle, parsed, repaired, new, failures).table

    def drift(self, readings: pd.DataFrame) -> dict[str, str]:
        """The sensors that have left the training distribution, and how."""
        reference, schema = self._bundle.drift_reference, self._bundle.schema
        parsed = schema.parse(self._cells(readings)[0])
        return reference.drifted(
            reference.tally(parsed.values[parsed.running == 1]), schema.sensors
        )

    def monitor(self, new: bool = False) -> "Monitor":
        return Monitor(self._bundle, new)

    def _cells(self, readings: pd.DataFrame) -> tuple[Cells, pd.Index]:
        cells, schema = Cells.from_frame(readings, "The DataFrame"), self._bundle.schema
        if not is_long(cells, schema):
            return cells, readings.index
        cells = widened([cells], schema, cells.source, Counter())
        return cells, pd.RangeIndex(len(cells))


class Monitor:
    """Scores readings one at a time, remembering each machine's past. Made by `Model.monitor`."""

    def __init__(self, bundle: Bundle, new: bool = False) -> None:
        self._bundle, self._scorer, self._steps = bundle, bundle.scorer(new), 0
        self._drift = RecentDrift(bundle.drift_reference, bundle.schema.sensors)
        others = replace(bundle.schema, sensors=[])
        needed = {find(name, bundle.schema.sensors) for name in [*others.inputs, *others.keys]}
        self._only_sensors = set(bundle.schema.sensors) - needed

    def step(self, reading: Mapping[str, Any]) -> dict[str, Any]:
        """One row of `forewarn score`, with None for what is not judged."""
        self._steps += 1
        (cells, readings), schema = self._parsed(reading), self._bundle.schema
        scores = self._scorer.score(readings)
        for remark in self._scorer.remarks():
            warnings.warn(remark, stacklevel=2)
        self._drift.add(readings.values[readings.running == 1])
        return next(records(key_columns(cells, schema, scores), scores, self._scorer.alarms))

    def _parsed(self, reading: Mapping[str, Any]) -> tuple[Cells, Readings]:
        """Sensors that are given as plain numbers need no parsing, which would take most time."""
        schema = self._bundle.schema
        given = [reading.get(name, "") for name in schema.sensors]
        if schema.read.quality_of or not set(map(type, given)) <= _PLAIN_NUMBERS:
            cells = _row(reading, "The reading", self._steps)
            return cells, schema.parse(cells)
        others = {name: value for name, value in reading.items() if name not in self._only_sensors}
        cells, values = _row(others, "The reading", self._steps), np.array([given], float)
        readings = replace(schema, sensors=[]).parse(cells)
        return cells, replace(readings, values=np.where(np.abs(values) < LARGEST, values, np.nan))

    def repaired(self, machine: object, time: object) -> None:
        """The machine is as new from this time on."""
        cells = _row({"machine": machine, "time": time}, "The repair", 1)
        self._scorer.tracker.add_repairs(repairs_in(cells, self._bundle))

    def update(
        self, events: Tables = None, repairs: Tables = None, machines: pd.DataFrame | None = None
    ) -> None:
        """Takes the plant's tables, whole or only their new rows, for the readings from now on."""
        self._bundle, repaired, _ = _with_frames(self._bundle, events, repairs, machines)
        tracker = self._scorer.tracker
        tracker.records = self._bundle.records
        tracker.add_repairs(self._bundle.scorer(repairs=repaired).tracker.repairs)

    @property
    def drift(self) -> dict[str, str]:
        """The sensors whose latest readings have left the training distribution, and how."""
        return dict(self._drift.found)


def _with_frames(
    bundle: Bundle, events: Tables, repairs: Tables, machines: pd.DataFrame | None
) -> tuple[Bundle, Repairs, Failures]:
    def cells_of(tables: Tables, name: str) -> list[Cells]:
        frames = [tables] if isinstance(tables, pd.DataFrame) else tables or []
        return [Cells.from_frame(frame, name) for frame in frames]

    listing, work = next(iter(cells_of(machines, "machines")), None), cells_of(repairs, "repairs")
    bundle, log = with_tables(bundle, cells_of(events, "events"), work, listing)
    if log is None:
        return bundle, {}, {}
    return bundle, repairs_in(work[log], bundle), failures_in(work[log], bundle)


def _row(values: Mapping[str, Any], source: str, line: int) -> Cells:
    columns = {str(name): pa.array([as_text(value)], pa.string()) for name, value in values.items()}
    return Cells(columns, source, np.array([line]), before=line - 1)
