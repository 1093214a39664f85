"""What `score` says at the end: drift, what it achieved, and the machines to look at first."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from forewarn.alarms.events import Counts
from forewarn.bundle.bundle import Bundle
from forewarn.core import limits
from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import ACTIVE, LABEL, LEFT, RUNNING, TIME, UNIT, Dataset
from forewarn.dataset.labels import add_outcomes
from forewarn.dataset.order import in_order, stacked
from forewarn.scoring.scorer import ALARMS, Scores
from forewarn.service.output import records
from forewarn.sources.cells import Cells
from forewarn.sources.flags import flags
from forewarn.sources.names import listed
from forewarn.sources.numbers import numbers
from forewarn.sources.schema import Readings

_SHOWN = 10


def urgency(row: dict[str, Any]) -> tuple[float, ...]:
    """Alarms first, then what could not be judged for want of readings."""
    alarms, figures = (
        [row.get(name) or 0 for name in names]
        for names in (("warning", "alarm", "health_alarm"), ("risk", "health"))
    )
    blind = all(row.get(name) is None for name in ALARMS) and "not running" not in (
        row["flags"] or ""
    )
    return (*alarms, blind, *figures)


def verdict(row: dict[str, Any]) -> str:
    """A scored row in a line."""
    said = [
        f"{name.replace('_', ' ')}: {row[why]}" for name, why in ALARMS.items() if row.get(name)
    ]
    judged = any(row.get(name) is not None for name in ALARMS)
    return "; ".join(said) or ("no alarm" if judged else f"not judged ({row['flags']})")


@dataclass
class Summary:
    """Of any number of rows, in memory that does not grow with them. Summaries add up."""

    rows: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    flags: Counter[str] = field(default_factory=Counter)
    alarmed: Counter[str] = field(default_factory=Counter)  # readings, by machine
    tally: Any = 0
    latest: dict[str, tuple[float, dict[str, Any]]] = field(default_factory=dict)
    outcomes: list[pd.DataFrame] = field(default_factory=list)  # events need whole histories

    def __iadd__(self, other: "Summary") -> "Summary":
        self.rows += other.rows
        self.counts += other.counts
        self.flags += other.flags
        self.alarmed += other.alarmed
        self.tally = self.tally + other.tally
        self.outcomes = self.outcomes + other.outcomes if self.rows <= limits.ROWS // 4 else []
        for name, (time, row) in other.latest.items():
            if name not in self.latest or not time < self.latest[name][0]:
                self.latest[name] = time, row
        return self

    def lines(self, bundle: Bundle, log: Path | None) -> list[str]:
        raised = [
            f"{name} on {self.counts[name]:,}" for name in ALARMS if f"has {name}" in self.counts
        ]
        lines = [f"Scored {self.rows:,} rows: {', '.join(raised) or 'none could be judged'}."]
        if self.flags:
            lines.append(
                f"Flagged: {', '.join(f'{n:,} {name}' for name, n in self.flags.most_common())}."
            )
        try:
            counts = self._achieved(bundle, log)
        except ForewarnError as error:  # the scores stand without it
            counts = Counts(0, 0, 0)
            lines.append(f"Recall and precision are not known: {error}")
        if counts.failures:
            lines.append(
                f"Against the labels: recall {counts.recall:.3f}, precision {counts.precision:.3f} "
                f"({counts.caught} caught, {counts.missed} missed, "
                f"{counts.false_alarms} false alarms). "
                "Any rows that it was trained on flatter these."
            )
        drifted = bundle.usual.drifted(self.tally, bundle.schema.sensors)
        lines += [f"Drift in {name}: {how}." for name, how in drifted.items()]
        absent = zip(bundle.schema.sensors, self.counts["running"] - self.tally[0], strict=True)
        if missing := [f"{name} ({count:,.0f})" for name, count in absent if count]:
            lines.append(f"Missing readings: {listed(missing)}.")
        ranked = sorted(self.latest.items(), key=lambda item: urgency(item[1][1]), reverse=True)
        if ranked:
            lines.append(f"Look first at{', by their latest reading' * bundle.schema.series}:")
        for name, (_, row) in ranked[:_SHOWN]:
            figures = [
                f"{key} {row[key]:.2f}" for key in ("risk", "health") if row.get(key) is not None
            ]
            earlier = self.alarmed[name] * (not any(row.get(alarm) for alarm in ALARMS))
            past = f"; an alarm was on at {earlier:,} earlier readings" * bool(earlier)
            lines.append(f"  {'  '.join([name, *row['when'], *figures, verdict(row)])}{past}")
        return lines

    def _achieved(self, bundle: Bundle, log: Path | None) -> Counts:
        if not self.outcomes:
            return Counts(*(self.counts[name] for name in ("caught", "missed", "false")))
        schema, label = bundle.schema, bundle.label
        dataset = Dataset(schema, horizon=schema.clock.span(label.horizon or 0, "label.horizon"))
        table = in_order(stacked(self.outcomes), schema, "the scored rows", Counter())
        label = label.model_copy(update={"log": label.log and str(log)})
        add_outcomes(table, dataset, label, bundle.log, Path(), Counter(), [])
        known = table[table[LABEL].notna()]
        return dataset.timeline(known, bundle.policy).outcomes(known["on"].to_numpy()).counts


def summarise(
    bundle: Bundle,
    cells: Cells,
    readings: Readings,
    keys: dict[str, pa.Array],
    scores: Scores,
    has_log: bool,
) -> Summary:
    alarms = [name for name in ALARMS if name in scores]
    judged = np.any([~np.isnan(scores[name]) for name in alarms], axis=0)
    running = readings.running == 1
    summary = Summary(len(readings), tally=bundle.usual.tally(readings.values[running]))
    for name in alarms:
        summary.counts.update(
            {name: int(np.nansum(scores[name])), f"has {name}": int(judged.any())}
        )
    for words, count in pd.Series(scores["flags"], dtype=object).value_counts().items():
        summary.flags.update(dict.fromkeys(words.split("; "), count))
    rows, names = _notable(bundle, readings, keys, scores, judged)
    times = [keys[name] for name in keys if name == bundle.schema.time]
    notable = (
        record | {"when": [str(own[row]) for own in times if bundle.schema.series]}
        for row, record in zip(
            rows, records({}, {name: own[rows] for name, own in scores.items()}), strict=True
        )
    )
    summary.counts["running"] = int(running.sum())
    any_on = np.any([scores[name] == 1 for name in alarms], axis=0) & bundle.schema.series
    summary.alarmed.update(
        pd.Series(readings.unit.take(any_on).categorical()).value_counts().to_dict()
    )
    summary.latest = dict(zip(names, zip(readings.time[rows], notable, strict=True), strict=True))
    on = scores[alarms[0]] == 1
    if (label := bundle.schema.labels(cells)) is not None:
        failed, healthy = (label == 1) & running, label == 0
        marks = {"caught": failed & on, "missed": failed & ~on, "false": healthy & on}
        summary.counts.update({name: int(own.sum()) for name, own in marks.items()})
    elif (outcomes := _outcome_columns(bundle, cells, has_log)) is not None:
        placed = {UNIT: readings.unit.categorical(), TIME: readings.time, RUNNING: readings.running}
        summary.outcomes.append(pd.DataFrame({**placed, ACTIVE: running, "on": on, **outcomes}))
    return summary


def _notable(
    bundle: Bundle, readings: Readings, keys: dict[str, pa.Array], scores: Scores, judged: Array
) -> tuple[Array, list[str]]:
    """Each machine's latest row in service or, among snapshots, the most alarming rows."""
    if bundle.schema.series:
        rows = np.flatnonzero(readings.unit.codes >= 0)
        blind = np.isnan(readings.values).any(axis=1) & (readings.running != 0)
        telling = judged | (blind & ~np.isnan(readings.time))
        rows = rows[np.lexsort((readings.time[rows], telling[rows], readings.unit.codes[rows]))]
        rows = rows[np.diff(readings.unit.codes[rows], append=-1) != 0]
        return rows, [readings.unit.names[code] for code in readings.unit.codes[rows]]
    rows = np.argsort(-scores.get("risk", scores.get("health")), kind="stable")[:_SHOWN]  # type: ignore[operator]
    return rows, [", ".join(f"{name} {own[row]}" for name, own in keys.items()) for row in rows]


def _outcome_columns(bundle: Bundle, cells: Cells, has_log: bool) -> dict[str, Array] | None:
    label = bundle.label
    if label.column and cells.find(label.column):
        return {LABEL: flags(cells, label.column, label.failure)}
    if label.remaining and cells.find(label.remaining):
        return {LEFT: numbers(cells, label.remaining, bundle.schema.read.decimal)}
    return {} if has_log else None
