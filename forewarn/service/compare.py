"""`forewarn compare`: the deployed bundle and a candidate, on the same later readings."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from forewarn.alarms.events import Timeline
from forewarn.alarms.intervals import Resampler
from forewarn.analyses.verdicts import LEVEL, Difference
from forewarn.bundle.bundle import Bundle
from forewarn.core import limits
from forewarn.core.arrays import Array, ratio
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import ACTIVE, EVENT, LABEL, LEFT, LIFE, RUNNING, TIME, UNIT
from forewarn.dataset.failure_log import read_log
from forewarn.scoring.model import Scores
from forewarn.scoring.recorded import score_record
from forewarn.service.repairs import is_log, repairs_in
from forewarn.service.summary import outcome_columns, with_outcomes
from forewarn.sources.cells import Cells
from forewarn.sources.pieces import wide_pieces
from forewarn.sources.schema import Readings

_DRAWS = 4_000
_ROW = "fw:row"


@dataclass(frozen=True)
class Comparison:
    """A difference's `base` is the deployed bundle's figure, and its `rev` the candidate's."""

    basis: list[str]  # what was compared, and what could not be
    differences: list[Difference]
    unjudged: dict[str, tuple[float, float]]  # each alarm's share of the time, without failures
    lost: list[str]  # alarms that only the deployed bundle has

    @property
    def is_worse(self) -> bool:
        """A loss counts unless a gain makes it a trade, as when the threshold was moved."""
        verdicts = {found.verdict for found in self.differences if found.decisive}
        return bool(self.lost) or ("worse" in verdicts and "better" not in verdicts)


def compare(
    deployed: Bundle, candidate: Bundle, path: Path, log: Path | None, new: bool
) -> Comparison:
    """Readings that either was trained on only fill its windows. The deployed one labels them."""
    entries = read_log(log, deployed.schema) if log else None
    pieces, readings, before = _scored(deployed, path, entries, new)
    _, others, after = _scored(candidate, path, entries, new)
    if len(others) != len(readings):
        raise ForewarnError("The two models put the readings on different time grids.")
    judged, basis = _later_rows(readings, deployed, candidate)
    alarms = deployed.scorer().alarms
    on = {name: (before[name] == 1, after[name] == 1) for name in alarms if name in after}
    lost = [name for name in alarms if name not in after]
    failure_log = log if entries and is_log(entries, deployed) else None
    rows, horizon = _labelled(deployed, pieces, readings, failure_log)
    rows = rows[judged[rows[_ROW]]]
    if not (on and (rows[LABEL] == 1).any()):
        basis.append("No failure is known, so there is no verdict. Pass the log as --repairs.")
        shares = {
            name: (float(old[judged].mean()), float(now[judged].mean()))
            for name, (old, now) in on.items()
        }
        return Comparison(basis, [], shares, lost)
    differences: list[Difference] = []
    order = rows[_ROW].to_numpy()
    for name, (old, now) in on.items():
        timeline = Timeline.from_rows(rows, horizon, alarms[name].policy, alarms[name].min_lead)
        is_main = not differences
        differences += _differences(name, timeline, old[order], now[order], is_main)
    basis.append(f"They hold {len(timeline.event_rows):,} failure(s).")
    return Comparison(basis, differences, {}, lost)


def _later_rows(readings: Readings, *bundles: Bundle) -> tuple[Array, list[str]]:
    """Which readings are in service and newer than all training, and a sentence on them."""
    since = max(map(_trained_until, bundles))
    judged = (readings.running == 1) & ~(readings.time <= since)
    after = f" after {bundles[0].schema.clock.say_time(since)}" if since > -np.inf else ""
    if not judged.any():
        raise ForewarnError(
            f"There is no reading in service{after}. Give some from after training."
        )
    basis = [f"Paired on {judged.sum():,} readings in service{after}."]
    if not all("trained_until" in bundle.provenance for bundle in bundles):
        basis.append("Any that a model was trained on flatter it.")
    return judged, basis


def _scored(
    bundle: Bundle, path: Path, entries: Cells | None, new: bool
) -> tuple[list[Cells], Readings, Scores]:
    pieces, count = [], 0
    for cells in wide_pieces(path, bundle.schema, None):
        count += len(cells) * len(cells.columns)
        limits.require_within(
            count, limits.READINGS // 4, f"cells in {path}", "Give a shorter time."
        )
        pieces.append(cells if path.is_dir() else replace(cells, run=bundle.run_in(path)))
    readings = Readings.joined([bundle.schema.parse(cells) for cells in pieces])
    scorer = bundle.scorer(new, repairs_in(entries, bundle) if entries else None)
    return pieces, readings, score_record(scorer, readings)


def _trained_until(bundle: Bundle) -> float:
    """Only dates tell later readings from earlier ones. An older bundle shows only a bound."""
    if bundle.schema.clock.kind != "dates":
        return -np.inf
    if until := bundle.provenance.get("trained_until"):
        return pd.Timestamp(until, tz="UTC").timestamp()
    return float(bundle.lives.first_reading.max(initial=-np.inf))


def _labelled(
    bundle: Bundle, pieces: list[Cells], readings: Readings, log: Path | None
) -> tuple[pd.DataFrame, float | None]:
    """The rows whose outcome is known, in order of machine and time, and the horizon."""
    placed = {UNIT: readings.unit.categorical(), TIME: readings.time, RUNNING: readings.running}
    table = pd.DataFrame(placed | {ACTIVE: readings.running == 1, _ROW: np.arange(len(readings))})
    labels = [bundle.schema.labels(cells) for cells in pieces]
    if all(label is not None for label in labels):
        table[LABEL] = np.concatenate([label for label in labels if label is not None])
        table = table.dropna(subset=LABEL).sort_values([UNIT, TIME], kind="stable")
        # A stretch of one label stands or falls together, so it is resampled as one.
        changes = table[[UNIT, LABEL]].ne(table[[UNIT, LABEL]].shift()).any(axis=1)
        table[LIFE] = changes.cumsum() if bundle.schema.series else table[_ROW]
        return table.assign(**{EVENT: -1, LEFT: np.inf}), None
    found = [outcome_columns(bundle, cells, log is not None) for cells in pieces]
    if not bundle.label.horizon or any(columns is None for columns in found):
        return table.assign(**{LABEL: np.nan}), None
    for name in found[0] or ():
        table[name] = np.concatenate([columns[name] for columns in found if columns])
    return with_outcomes([table], bundle, log)


def _differences(
    alarm: str, timeline: Timeline, before: Array, after: Array, is_main: bool
) -> list[Difference]:
    old, new = timeline.outcomes(before), timeline.outcomes(after)
    is_snapshots = len(np.unique(timeline.life)) == len(timeline.life)
    resampler = Resampler(None if is_snapshots else timeline.life, _DRAWS)
    failures, healthy = old.caught | old.missed, ~timeline.due
    name = alarm.replace("_", " ")

    def paired(metric: str, base: Array, rev: Array, total: int, is_good: bool) -> Difference:
        # As in `alarms/intervals.py`, each bound allows for one more life that went the other way.
        change = resampler.total(rev & ~base) - resampler.total(base & ~rev)
        contrary, tail = resampler.imagined(base != rev), (1 - LEVEL) / 2
        bounds = np.quantile(change - contrary, tail), np.quantile(change + contrary, 1 - tail)
        was, now, low, high = ratio(np.array([base.sum(), rev.sum(), *bounds]), total, 0).tolist()
        return Difference(f"{name}: {metric}", was, now, low, high, is_good, 0, decisive=is_main)

    caught = paired("share of failures caught", old.caught, new.caught, int(failures.sum()), True)
    false = paired("false alarms", old.false_alarm, new.false_alarm, 1, False)
    healthy_rows = int(healthy.sum())
    on = paired("share of healthy time on", before & healthy, after & healthy, healthy_rows, False)
    return [caught, replace(false, digits=",.0f"), replace(on, decisive=False)]
