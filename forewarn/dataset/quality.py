"""Checks on the table. Each has a name, a severity and a remedy; an error stops the run."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import (
    ACTIVE,
    LABEL,
    LEFT,
    Dataset,
    count_failures,
    words_of,
)
from forewarn.dataset.findings import Finding, Subject, counted, verdict
from forewarn.dataset.leaks import find_leaks
from forewarn.dataset.time_checks import dead_sensors, failure_log, gaps, log_coverage
from forewarn.sources.expressions import Expression
from forewarn.sources.names import listed, require


def rows_set_aside(subject: Subject) -> Iterator[Finding]:
    table, counts = subject.table, dict(subject.intake.set_aside)
    unlabelled = table[LABEL].isna() & table[ACTIVE] & subject.dataset.labelled
    if not subject.dataset.horizon:
        counts["without a usable label"] = int(unlabelled.sum())
    message = counted(counts, "{count:,} {name}")
    yield verdict(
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
    if message := counted(idle, "{count:,} rows {name}"):
        yield Finding("rows not learned from", "note", f"{message}.")


def missing_values(subject: Subject) -> Iterator[Finding]:
    missing = {name: int(subject.table[name].isna().sum()) for name in subject.inputs}
    worst = max(missing.values()) / len(subject.table)
    yield verdict(
        "missing values",
        worst,
        "warning" if worst > 0.05 else "note",
        f"{counted(missing)}.",
        "Models fill them with the training median; drop a sensor that is mostly empty.",
        "None.",
    )
    if subject.intake.statuses:
        words = pd.DataFrame(subject.intake.statuses).sum(axis=1).astype(int).to_dict()
        yield Finding(
            "status words",
            "note",
            f"Read as missing: {counted(words)}, in {listed(subject.intake.statuses)}.",
            "Check the instruments if there are many.",
        )


def duplicates(subject: Subject) -> Iterator[Finding]:
    if subject.dataset.schema.series:
        return
    same_inputs = int(subject.table.duplicated(subject.inputs).sum())
    same_rows = int(subject.table.duplicated([*subject.inputs, LABEL]).sum())
    yield verdict(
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
        yield verdict(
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
        yield verdict(
            "label consistency",
            agreement < 1,
            "warning",
            message,
            "Find out which is right; the label is used.",
            message,
        )
        overlap = int((subject.table[subject.dataset.modes].sum(axis=1) > 1).sum())
        yield verdict(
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
    for name, leak in found.items():
        yield Finding(
            "leak",
            "error",
            f"'{name}' gives the label away: {leak.reason}.",
            "Take it out of the inputs or, if it is known beforehand, add it to quality.trusted.",
        )
    if subject.dataset.labelled and not found:
        yield Finding("leak", "passed", "No input gives the label away.")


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
    log_coverage,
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
