"""Checks on the table. Each has a name, a severity and a remedy; an error stops the run."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from forewarn.checks.findings import Finding, Severity, Subject, counted, verdict
from forewarn.checks.tally import RANGE, RULE
from forewarn.checks.time_checks import (
    daily_readings,
    dead_sensors,
    failure_log,
    gaps,
    log_coverage,
)
from forewarn.core.errors import ForewarnError
from forewarn.dataset.leaks import find_leaks
from forewarn.sources.names import listed, require

_MANY_MISSING = 0.05
_FEW_FAILURES = 30
_REMEDIES = {
    RANGE: "Check the unit and the sensor, or widen quality.ranges.",
    RULE: "Check for swapped columns, or correct quality.rules.",
}


def rows_set_aside(subject: Subject) -> Iterator[Finding]:
    """Rows that could not be placed or labelled, and those that teach nothing."""
    rows = subject.tally.rows
    counts = {**subject.intake.set_aside, "without a usable label": rows["unlabelled"]}
    message = counted(counts, "{count:,} {name}")
    remedy = "Correct them at the source if they matter."
    yield verdict(
        "rows set aside", message, "warning", f"{message}.", remedy, "Every row is usable."
    )
    idle = {
        "while stopped or starting": rows["idle"],
        "in downtime": rows["down"],
        "whose outcome is not known": rows["open"],
    }
    if message := counted(idle, "{count:,} rows {name}"):
        yield Finding("rows not learned from", "note", f"{message}.")


def missing_values(subject: Subject) -> Iterator[Finding]:
    """Empty cells, and codes or words in place of a reading."""
    missing = {name: subject.tally.missing[name] for name in subject.inputs}
    worst = max(missing.values()) / subject.tally.rows["all"]
    yield verdict(
        "missing values",
        worst,
        "warning" if worst > _MANY_MISSING else "note",
        f"{counted(missing)}.",
        "Models fill them with the training median; drop a sensor that is mostly empty.",
        "None.",
    )
    codes = {
        f"{code:g} in {name}": count for (name, code), count in subject.tally.sentinels.items()
    }
    if message := counted(codes, "{count:,} readings of {name}"):
        remedy = "Loggers write such a number when they have no reading."
        yield Finding("logger codes", "note", f"Read as missing: {message}.", remedy)
    if subject.intake.statuses:
        words = sum(subject.intake.statuses.values(), Counter())
        yield Finding(
            "status words",
            "note",
            f"Read as missing: {counted(words)}, in {listed(subject.intake.statuses)}.",
            "Check the instruments if there are many.",
        )


def other_spellings(subject: Subject) -> Iterator[Finding]:
    """Columns that some files name differently, or give in another unit."""
    if remarks := subject.intake.remarks:
        yield Finding(
            "names", "warning", f"In some files, {listed(remarks)}.", "Check that it is so."
        )


def duplicates(subject: Subject) -> Iterator[Finding]:
    """Snapshots with the same inputs."""
    if subject.dataset.schema.series:
        return
    tally = subject.tally
    rows = pd.DataFrame(
        {"inputs": np.concatenate(tally.hashes), "label": np.concatenate(tally.labels)}
    )
    rows = rows[rows["inputs"].duplicated(keep=False)]
    same_inputs, same_rows = int(rows["inputs"].duplicated().sum()), int(rows.duplicated().sum())
    yield verdict(
        "duplicates",
        same_inputs,
        "warning",
        f"{same_inputs:,} rows repeat another's inputs, {same_rows:,} of them its label too.",
        "Remove them if the export doubled them. The split keeps copies on one side.",
        "None.",
    )


def class_balance(subject: Subject) -> Iterator[Finding]:
    """Whether there are enough failures."""
    if subject.dataset.labelled:
        rows = subject.tally.rows
        kind = "are within the horizon of" if subject.dataset.horizon else "are"
        message = (
            f"{rows['failed'] / max(rows['labelled'], 1):.2%} of {rows['labelled']:,} labelled "
            f"rows {kind} the {rows['failures']:,} failures."
        )
        are_few, remedy = (
            rows["failures"] < _FEW_FAILURES,
            "So few give wide intervals; add more history.",
        )
        yield verdict("class balance", are_few, "warning", message, remedy, message)


def ranges_and_rules(subject: Subject) -> Iterator[Finding]:
    """What the params require of every row."""
    tally = subject.tally
    for requirement, count in tally.breaches.items():
        check, breach = requirement
        if not count:
            yield Finding(check, "passed", f"No row {breach}.")
            continue
        is_tolerated = count <= subject.settings.tolerance * tally.rows["all"]
        severity: Severity = "warning" if is_tolerated else "error"
        message = f"{count:,} row(s): each {breach} (first at {tally.first_breach[requirement]})."
        yield Finding(check, severity, message, _REMEDIES[check])


def label_consistency(subject: Subject) -> float:
    """Share of labelled rows whose label is the OR of the mode flags."""
    rows = subject.tally.rows
    if not subject.dataset.modes or subject.dataset.horizon or not rows["labelled"]:
        return np.nan
    return rows["like their modes"] / rows["labelled"]


def failure_modes(subject: Subject) -> Iterator[Finding]:
    """Whether the label and the mode flags agree."""
    if np.isnan(agreement := label_consistency(subject)):
        return
    message = f"The label equals the OR of the mode flags in {agreement:.2%} of the rows."
    remedy = "Find out which is right; the label is used."
    yield verdict("label consistency", agreement < 1, "warning", message, remedy, message)
    overlap = sum(rows for modes, rows in subject.tally.modes_at_once.items() if modes > 1)
    message = f"{overlap:,} rows have several modes."
    yield verdict("mode overlap", overlap, "note", message, "They count under each.", "None.")


def leaks(subject: Subject) -> Iterator[Finding]:
    """Inputs that give the label away."""
    trusted = [
        require(name, subject.inputs, "quality.trusted", "an input")
        for name in subject.settings.trusted
    ]
    found = find_leaks(
        subject.sample, subject.dataset, [name for name in subject.inputs if name not in trusted]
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
    other_spellings,
    duplicates,
    class_balance,
    ranges_and_rules,
    failure_modes,
    leaks,
    dead_sensors,
    gaps,
    failure_log,
    daily_readings,
    log_coverage,
]


def check(subject: Subject) -> list[Finding]:
    """Every finding, the gravest first."""
    order = ["error", "warning", "note", "passed"]
    findings = [finding for run in CHECKS for finding in run(subject)]
    return sorted(findings, key=lambda finding: order.index(finding.severity))


def require_no_errors(findings: list[Finding], source: str) -> None:
    """Stops the run if any finding is an error."""
    errors = [f"{item.message} {item.remedy}" for item in findings if item.severity == "error"]
    if errors:
        raise ForewarnError(f"{source}: " + "\n       ".join(errors))
