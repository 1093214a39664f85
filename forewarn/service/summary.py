"""What `score` says at the end: drift, what it achieved, and the machines to look at first."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from forewarn.alarms.events import Counts, Timeline
from forewarn.bundle.bundle import Bundle
from forewarn.core import limits
from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import (
    ACTIVE,
    IN_TEST_FILE,
    LABEL,
    LEFT,
    RUNNING,
    TIME,
    UNIT,
    Dataset,
    words_of,
)
from forewarn.dataset.intake import Intake
from forewarn.dataset.labels import Labeller
from forewarn.dataset.lives import Repairs
from forewarn.dataset.order import in_order
from forewarn.dataset.outcome_sources import outcome_source, outline_of
from forewarn.dataset.parsed import ORDER
from forewarn.scoring.model import Scores
from forewarn.scoring.scorer import Scorer
from forewarn.service.absence import (
    Failures,
    failures_of,
    gone_after,
    has_failed,
    joined,
    marked_failures,
)
from forewarn.service.output import records
from forewarn.service.status import ABSENCES, Row, machine_status
from forewarn.sources.cells import Cells, Words
from forewarn.sources.flags import flags
from forewarn.sources.names import fold, listed
from forewarn.sources.numbers import numbers
from forewarn.sources.schema import Readings

_SHOWN = 10
_CALM = ("ok", "stopped")


def verdict(row: Row, alarms: Mapping[str, str], silent: bool = False) -> str:
    """A scored row in a line. `alarms` gives each alarm column's reason column."""
    said = [
        f"{name.replace('_', ' ')}: {row[why]}" for name, why in alarms.items() if row.get(name)
    ]
    status = machine_status(row, alarms, silent)
    if said:
        return "; ".join(said) + (f" ({row['flags']})" if row["flags"] else "")
    if status.name in ("stuck", "silent"):
        judged = any(row.get(name) is not None for name in alarms)
        return f"{status.name}{'' if judged else ', not judged'}: {status.reason}"
    return "no alarm" if status.name == "ok" else f"not judged ({row['flags']})"


@dataclass
class Summary:
    """Of any number of rows, in memory that does not grow with them. Summaries add up."""

    rows: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    flags: Counter[str] = field(default_factory=Counter)
    alarmed: Counter[str] = field(default_factory=Counter)  # readings, by machine
    stuck: Counter[str] = field(default_factory=Counter)  # likewise
    remarks: list[str] = field(default_factory=list)
    silent: set[str] = field(default_factory=set)
    failures: Failures = field(default_factory=dict)
    absences: dict[str, str] = field(default_factory=dict)  # see `find_absences`
    tally: Any = 0
    latest: dict[str, tuple[tuple[bool, float], dict[str, Any]]] = field(default_factory=dict)
    outcomes: list[pd.DataFrame] = field(default_factory=list)  # events need whole histories

    def __iadd__(self, other: "Summary") -> "Summary":
        self.rows += other.rows
        self.counts += other.counts
        self.flags += other.flags
        self.alarmed += other.alarmed
        self.stuck += other.stuck
        self.remarks += other.remarks
        self.silent |= other.silent
        self.failures = joined(self.failures, other.failures)
        self.tally = self.tally + other.tally
        self.outcomes = self.outcomes + other.outcomes if self.rows <= limits.SNAPSHOTS // 4 else []
        for name, (recency, row) in other.latest.items():
            if name not in self.latest or recency >= self.latest[name][0]:
                self.latest[name] = recency, row
        return self

    def find_absences(self, bundle: Bundle, repairs: Repairs, logged: Failures) -> None:
        """Once all is added up: which machines have "failed", or are "out of service"."""
        if not (bundle.schema.series and bundle.schema.time):
            return
        last_times = {name: time for name, ((_, time), _) in self.latest.items()}
        now, failures = max(last_times.values(), default=0), joined(self.failures, logged)
        known, long_ago = bundle.scorer(repairs=repairs).tracker.repairs, now - gone_after(bundle)
        for name, last in last_times.items():
            repaired = known.get(fold(bundle.lives.identify(name)), [])
            until = now + bundle.schema.clock.step
            if has_failed(failures_of(name, failures, bundle), repaired, last, until):
                self.absences[name] = "failed"
            elif name in self.silent and last < long_ago:
                self.absences[name] = "out of service"

    def lines(self, bundle: Bundle, log: Path | None) -> list[str]:
        scorer = bundle.scorer()
        raised = [
            f"{name} on {self.counts[name]:,}"
            for name in scorer.alarms
            if f"has {name}" in self.counts
        ]
        lines = [f"Scored {self.rows:,} rows: {', '.join(raised) or 'none could be judged'}."]
        if self.flags:
            lines.append(
                f"Flagged: {', '.join(f'{n:,} {name}' for name, n in self.flags.most_common())}."
            )
        if ahead := self.flags["dated ahead"]:
            lines.append(
                f"{ahead:,} reading(s) are dated ahead of those around them, so their time seems "
                "wrong. The others are judged without them."
            )
        lines += self.remarks[:_SHOWN]
        if self.stuck:
            lines.append(f"A sensor was stuck on {listed(self.stuck)}.")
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
        drifted = bundle.drift_reference.drifted(self.tally, bundle.schema.sensors)
        lines += [f"Drift in {name}: {how}." for name, how in drifted.items()]
        absent = zip(bundle.schema.sensors, self.counts["running"] - self.tally[0], strict=True)
        if missing := [f"{name} ({count:,.0f})" for name, count in absent if count]:
            lines.append(f"Missing readings: {listed(missing)}.")
        return [*lines, *self._to_look_at(scorer, bundle.schema.series)]

    def _to_look_at(self, scorer: Scorer, series: bool) -> list[str]:
        alarms = {name: alarm.reason for name, alarm in scorer.alarms.items()}
        statuses = {
            name: machine_status(row, alarms, name in self.silent)
            for name, (_, row) in self.latest.items()
            if name not in self.absences
        }
        ranked = sorted(statuses, key=lambda name: statuses[name].urgency, reverse=True)
        pressing = [name for name in ranked if statuses[name].name not in _CALM]
        lines = ["Look first at, by their latest reading:" if series else "Look first at:"]
        for name in pressing[:_SHOWN]:
            row = self.latest[name][1]
            figures = [
                f"{key} {row[key]:.3g}" for key in scorer.main_figures if row[key] is not None
            ]
            said = verdict(row, alarms, name in self.silent)
            lines.append(f"  {'  '.join([name, *row['when'], *figures, said])}")
        if series and len(pressing) > _SHOWN:
            lines.append(f"  and {len(pressing) - _SHOWN:,} more")
        if not pressing:
            which = "machine in service" if self.absences else "machine"
            lines = [f"No {which} has an alarm at its latest reading."] if series else []
        if earlier := [name for name in ranked if self.alarmed[name] and name not in pressing]:
            lines.append(f"An alarm was on earlier, and is off now, on {listed(earlier)}.")
        latest_first = sorted(self.absences, key=lambda name: -self.latest[name][0][1])
        for absence in ABSENCES:
            if names := [name for name in latest_first if self.absences[name] == absence]:
                lines.append(f"{absence.capitalize()}, the latest first: {listed(names)}.")
        return lines

    def _achieved(self, bundle: Bundle, log: Path | None) -> Counts:
        if not self.outcomes:
            return Counts(*(self.counts[name] for name in ("caught", "missed", "false")))
        known, horizon = with_outcomes(self.outcomes, bundle, log)
        alarm = next(iter(bundle.scorer().alarms.values()))
        timeline = Timeline.from_rows(known, horizon, alarm.policy, alarm.min_lead)
        return timeline.outcomes(known["on"].to_numpy()).counts


def with_outcomes(
    pieces: list[pd.DataFrame], bundle: Bundle, log: Path | None
) -> tuple[pd.DataFrame, float]:
    """The rows whose outcome is known, in order and labelled as in training, and the horizon."""
    schema, label = bundle.schema, bundle.label
    horizon = schema.clock.span(label.horizon or 0, "label.horizon")
    table = pd.concat([piece.drop(columns=UNIT) for piece in pieces], ignore_index=True)
    table[UNIT] = Words.joined([words_of(piece[UNIT]) for piece in pieces]).categorical()
    table[ORDER] = table[TIME] if schema.time else table.index
    table[IN_TEST_FILE] = False
    table = in_order(table.dropna(subset=[UNIT, ORDER]).reset_index(drop=True), schema).table
    if table.empty:
        raise ForewarnError("No row has both a machine and a time. Check those columns.")
    dataset, outline = Dataset(schema, horizon=horizon), outline_of(table, stride=1)
    label = label.model_copy(update={"log": label.log and str(log)})
    source = outcome_source(outline, dataset, label, bundle.log, Path(), Intake())
    Labeller(dataset, label, source).add_outcomes(table, 0, Counter())
    return table[table[LABEL].notna()], horizon


def summarise(
    bundle: Bundle,
    scorer: Scorer,
    cells: Cells,
    readings: Readings,
    keys: dict[str, pa.Array],
    scores: Scores,
    has_log: bool,
) -> Summary:
    """Of one piece of the input."""
    alarms = list(scorer.alarms)
    judged = np.any([~np.isnan(scores[name]) for name in alarms], axis=0)
    running = readings.running == 1
    summary = Summary(
        len(readings),
        remarks=scorer.remarks(),
        failures=marked_failures(bundle, cells, readings),
        tally=bundle.drift_reference.tally(readings.values[running]),
    )
    for name in alarms:
        summary.counts.update(
            {name: int(np.nansum(scores[name])), f"has {name}": int(judged.any())}
        )
    kind, kinds = pd.factorize(scores["flags"])
    for words, count in zip(kinds, np.bincount(kind[kind >= 0]).tolist(), strict=True):
        summary.flags.update(dict.fromkeys(words.split("; "), count))

    def flagged(word: str) -> Array:
        return np.array([*(word in words for words in kinds), False])[kind]

    summary.stuck += _by_machine(readings, flagged("stuck"))
    blind = flagged("missing reading") & (readings.running != 0)
    telling = (judged | blind | flagged("stuck") | flagged("silent")) & ~flagged("dated ahead")
    rows, names = _notable(bundle, readings, keys, scores[scorer.figures[0]], telling)
    times = [keys[name] for name in keys if name == bundle.schema.time]
    notable = (
        record | {"when": [str(own[row]) for own in times if bundle.schema.series]}
        for row, record in zip(
            rows,
            records({}, {name: own[rows] for name, own in scores.items()}, alarms),
            strict=True,
        )
    )
    summary.counts["running"] = int(running.sum())
    any_on = np.any([scores[name] == 1 for name in alarms], axis=0) & bundle.schema.series
    summary.alarmed += _by_machine(readings, any_on)
    # A later piece replaces a machine's row only with one that tells at least as much.
    recency = zip(telling[rows].tolist(), np.nan_to_num(readings.time[rows]).tolist(), strict=True)
    summary.latest = dict(zip(names, zip(recency, notable, strict=True), strict=True))
    on = scores[alarms[0]] == 1
    if (label := bundle.schema.labels(cells)) is not None:
        failed, healthy = (label == 1) & running, label == 0
        marks = {"caught": failed & on, "missed": failed & ~on, "false": healthy & on}
        summary.counts.update({name: int(own.sum()) for name, own in marks.items()})
    elif (outcomes := outcome_columns(bundle, cells, has_log)) is not None:
        placed = {UNIT: readings.unit.categorical(), TIME: readings.time, RUNNING: readings.running}
        summary.outcomes.append(pd.DataFrame({**placed, ACTIVE: running, "on": on, **outcomes}))
    return summary


def _by_machine(readings: Readings, marked: Array) -> Counter[str]:
    return Counter(pd.Series(readings.unit.take(marked).categorical()).value_counts().to_dict())


def _notable(
    bundle: Bundle, readings: Readings, keys: dict[str, pa.Array], severity: Array, telling: Array
) -> tuple[Array, list[str]]:
    """Each machine's latest row in service or, among snapshots, the most alarming rows."""
    if bundle.schema.series:
        rows = np.flatnonzero(readings.unit.codes >= 0)
        telling = telling & (np.isfinite(readings.time) | (bundle.schema.time is None))
        rows = rows[np.lexsort((readings.time[rows], telling[rows], readings.unit.codes[rows]))]
        rows = rows[np.diff(readings.unit.codes[rows], append=-1) != 0]
        return rows, [readings.unit.names[code] for code in readings.unit.codes[rows]]
    rows = np.argsort(-severity, kind="stable")[:_SHOWN]
    return rows, [", ".join(f"{name} {own[row]}" for name, own in keys.items()) for row in rows]


def outcome_columns(bundle: Bundle, cells: Cells, has_log: bool) -> dict[str, Array] | None:
    """What these cells add to `with_outcomes`. None if nothing tells of failures."""
    label = bundle.label
    if label.column and cells.find(label.column):
        return {LABEL: flags(cells, label.column, label.failure)}
    if label.remaining and cells.find(label.remaining):
        return {LEFT: numbers(cells, label.remaining, bundle.schema.read.decimal)}
    return {} if has_log else None
