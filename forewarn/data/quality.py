"""Checks on the table. Each has a name, a severity and a remedy; an error stops the run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array, varying
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Quality
from forewarn.data.dataset import (
    ACTIVE,
    LABEL,
    LEFT,
    LIFE,
    TIME,
    UNIT,
    Dataset,
    count_failures,
    words_of,
)
from forewarn.data.ingest import Intake
from forewarn.data.leaks import find_leaks
from forewarn.read.expressions import Expression
from forewarn.read.names import find, listed, require

Severity = Literal["error", "warning", "note", "passed"]

_GAP_STEPS = 5
_STUCK_READINGS = 30


@dataclass(frozen=True)
class Finding:
    check: str
    severity: Severity
    message: str
    remedy: str = ""


@dataclass(frozen=True)
class Subject:
    table: pd.DataFrame
    dataset: Dataset
    intake: Intake
    settings: Quality

    @property
    def inputs(self) -> list[str]:
        return [*self.dataset.schema.sensors, *self.dataset.schema.categories]

    def sensor(self, name: str, key: str) -> Array:
        """Its readings while the machine runs."""
        column = self.table[require(name, self.dataset.schema.sensors, key)]
        return column.where(self.table[ACTIVE]).to_numpy()

    def breach(self, check: str, broken: Array, what: str, remedy: str) -> Finding:
        if not broken.any():
            return Finding(check, "passed", f"No row {what}.")
        first = self.dataset.keys(self.table.iloc[[broken.argmax()]]).iloc[0]
        place = ", ".join(f"{name} {value}" for name, value in first.items())
        severity: Severity = "error" if broken.mean() > self.settings.tolerance else "warning"
        return Finding(
            check, severity, f"{broken.sum():,} row(s): each {what} (first at {place}).", remedy
        )


def _verdict(
    check: str, problem: object, severity: Severity, message: str, remedy: str, passed: str
) -> Finding:
    return (
        Finding(check, severity, message, remedy) if problem else Finding(check, "passed", passed)
    )


def _counted(counts: dict[str, int], pattern: str = "{name} ({count:,})") -> str:
    ordered = sorted(counts.items(), key=lambda item: -item[1])
    return listed((pattern.format(name=name, count=count) for name, count in ordered if count), 8)


def rows_set_aside(subject: Subject) -> Iterator[Finding]:
    table, counts = subject.table, dict(subject.intake.set_aside)
    unlabelled = table[LABEL].isna() & table[ACTIVE] & subject.dataset.labelled
    if not subject.dataset.horizon:
        counts["without a usable label"] = int(unlabelled.sum())
    message = _counted(counts, "{count:,} {name}")
    yield _verdict(
        "rows set aside",
        message,
        "warning",
        f"{message}.",
        "Mend them at the source if they matter.",
        "Every row is usable.",
    )
    idle = {
        "while stopped or starting": int((~table[ACTIVE]).sum()),
        "in downtime": int((unlabelled & table[LEFT].isna()).sum())
        if subject.dataset.horizon
        else 0,
        "whose outcome is not known": int((unlabelled & table[LEFT].notna()).sum()),
    }
    if message := _counted(idle, "{count:,} rows {name}"):
        yield Finding("rows not learned from", "note", f"{message}.")


def missing_values(subject: Subject) -> Iterator[Finding]:
    missing = {name: int(subject.table[name].isna().sum()) for name in subject.inputs}
    worst = max(missing.values()) / len(subject.table)
    yield _verdict(
        "missing values",
        worst,
        "warning" if worst > 0.05 else "note",
        f"{_counted(missing)}.",
        "Models fill them with the training median; drop a sensor that is mostly empty.",
        "None.",
    )
    if subject.intake.statuses:
        words = pd.DataFrame(subject.intake.statuses).sum(axis=1).astype(int).to_dict()
        yield Finding(
            "status words",
            "note",
            f"Read as missing: {_counted(words)}, in {listed(subject.intake.statuses)}.",
            "Check the instruments if there are many.",
        )


def duplicates(subject: Subject) -> Iterator[Finding]:
    if subject.dataset.schema.series:
        return
    same_inputs = int(subject.table.duplicated(subject.inputs).sum())
    same_rows = int(subject.table.duplicated([*subject.inputs, LABEL]).sum())
    yield _verdict(
        "duplicates",
        same_inputs,
        "warning",
        f"{same_inputs:,} rows repeat another's inputs, {same_rows:,} of them its label too.",
        "Remove them if the export doubled them. The split keeps copies on one side.",
        "None.",
    )


def class_balance(subject: Subject) -> Iterator[Finding]:
    if subject.dataset.labelled:
        failures, label = count_failures(subject.table, subject.dataset), subject.table[LABEL]
        kind = "are within the horizon of" if subject.dataset.horizon else "are"
        message = (
            f"{np.nan_to_num(label.mean()):.2%} of {label.count():,} labelled rows {kind} the "
            f"{failures:,} failures."
        )
        yield _verdict(
            "class balance",
            failures < 30,
            "warning",
            message,
            "So few give wide intervals; add more history.",
            message,
        )


def physical_ranges(subject: Subject) -> Iterator[Finding]:
    for name, (low, high) in subject.settings.ranges.items():
        values = subject.sensor(name, "quality.ranges")
        sides = {"below": low, "above": high}
        beyond = " or ".join(f"{side} {end:g}" for side, end in sides.items() if end is not None)
        low, high = -np.inf if low is None else low, np.inf if high is None else high
        yield subject.breach(
            "physical range",
            (values < low) | (values > high),
            f"has {name} {beyond or 'out of range'}",
            "Check the unit and the sensor, or widen quality.ranges.",
        )


def row_rules(subject: Subject) -> Iterator[Finding]:
    categories = subject.dataset.schema.categories
    for rule in subject.settings.rules:
        holds = Expression(rule, "quality.rules")(
            lambda name: subject.sensor(name, "quality.rules"),
            lambda name: words_of(
                subject.table[require(name, categories, "quality.rules", "a category")]
            ),
        )
        yield subject.breach(
            "rule",
            holds == 0,
            f"breaks {rule}",
            "Check for swapped columns, or correct quality.rules.",
        )


def label_consistency(table: pd.DataFrame, dataset: Dataset) -> float:
    """Share of labelled rows whose label is the OR of the mode flags."""
    if not dataset.modes or dataset.horizon:
        return np.nan
    labelled = table[[LABEL, *dataset.modes]].dropna(subset=LABEL)
    return float((labelled[LABEL].eq(1) == labelled[dataset.modes].eq(1).any(axis=1)).mean())


def failure_modes(subject: Subject) -> Iterator[Finding]:
    agreement = label_consistency(subject.table, subject.dataset)
    if not np.isnan(agreement):
        message = f"The label equals the OR of the mode flags in {agreement:.2%} of the rows."
        yield _verdict(
            "label consistency",
            agreement < 1,
            "warning",
            message,
            "Find out which is right; the label is used.",
            message,
        )
        overlap = int((subject.table[subject.dataset.modes].sum(axis=1) > 1).sum())
        yield _verdict(
            "mode overlap",
            overlap,
            "note",
            f"{overlap:,} rows have several modes.",
            "They count under each.",
            "None.",
        )


def leaks(subject: Subject) -> Iterator[Finding]:
    trusted = [
        require(name, subject.inputs, "quality.trusted", "an input")
        for name in subject.settings.trusted
    ]
    found = find_leaks(
        subject.table, subject.dataset, [name for name in subject.inputs if name not in trusted]
    )
    for name, reason in found.items():
        yield Finding(
            "leak",
            "error",
            f"'{name}' gives the label away: {reason}.",
            "Take it out of the inputs or, if it is known beforehand, add it to quality.trusted.",
        )
    if subject.dataset.labelled and not found:
        yield Finding("leak", "passed", "No input gives the label away.")


def dead_sensors(subject: Subject) -> Iterator[Finding]:
    schema, active = subject.dataset.schema, subject.table[ACTIVE].to_numpy()
    life = subject.table[LIFE].to_numpy()[active]
    constant, stuck = [], {}
    for name in schema.sensors:
        values = subject.table[name].to_numpy()[active]
        if not varying(values):
            constant.append(name)
        elif schema.series and find(name, schema.read.on_change) is None:
            lengths = np.diff(
                np.flatnonzero(np.r_[True, (np.diff(values) != 0) | (np.diff(life) != 0), True])
            )
            # Stuck is what this sensor's own habit of repeating cannot explain.
            frozen = lengths >= max(
                _STUCK_READINGS, 10 * np.quantile(lengths, 0.99, method="lower")
            )
            stuck[name] = int(lengths[frozen].sum())
    yield _verdict(
        "constant sensors",
        constant,
        "note",
        f"{listed(constant)}.",
        "No model uses them; check the instruments.",
        "None.",
    )
    if schema.series:
        message = _counted(stuck, "{name} ({count:,} readings)")
        yield _verdict(
            "stuck sensors",
            message,
            "warning",
            f"{message}.",
            "Check the instruments for those periods.",
            "None.",
        )


def gaps(subject: Subject) -> Iterator[Finding]:
    clock, table = subject.dataset.schema.clock, subject.table
    if subject.dataset.schema.series and clock.kind != "rows":
        steps = np.diff(table[TIME].to_numpy())[np.diff(table[UNIT].cat.codes.to_numpy()) == 0]
        long = steps[steps > _GAP_STEPS * clock.step]
        yield _verdict(
            "gaps",
            len(long),
            "note",
            f"{len(long):,}, the longest {clock.say(long.max(initial=0))}.",
            "Nothing is judged during a gap.",
            f"Readings come every {clock.say(clock.step)}.",
        )


def failure_log(subject: Subject) -> Iterator[Finding]:
    intake = subject.intake
    if message := _counted(intake.log, "{name}: {count:,}"):
        yield Finding("failure records", "note", f"{message.capitalize()}.")
    if intake.unmatched:
        yield Finding(
            "failure records",
            "warning",
            f"The log names machines that the data lacks: {listed(intake.unmatched)}.",
            "If they are misspelt, correct the log: their failures now count as healthy time.",
        )


CHECKS: list[Callable[[Subject], Iterator[Finding]]] = [
    rows_set_aside,
    missing_values,
    duplicates,
    class_balance,
    physical_ranges,
    row_rules,
    failure_modes,
    leaks,
    dead_sensors,
    gaps,
    failure_log,
]


def check(subject: Subject) -> list[Finding]:
    """Every finding, the gravest first."""
    order = ["error", "warning", "note", "passed"]
    findings = [finding for run in CHECKS for finding in run(subject)]
    return sorted(findings, key=lambda finding: order.index(finding.severity))


def require_no_errors(findings: list[Finding], source: str) -> None:
    errors = [f"{item.message} {item.remedy}" for item in findings if item.severity == "error"]
    if errors:
        raise ForewarnError(f"{source}: " + "\n       ".join(errors))
