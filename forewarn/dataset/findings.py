"""What a check is given, and what it finds."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from forewarn.core.arrays import Array
from forewarn.core.params import Quality
from forewarn.dataset.dataset import (
    ACTIVE,
    Dataset,
)
from forewarn.dataset.ingest import Intake
from forewarn.sources.names import listed, require

Severity = Literal["error", "warning", "note", "passed"]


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


def verdict(
    check: str, problem: object, severity: Severity, message: str, remedy: str, passed: str
) -> Finding:
    return (
        Finding(check, severity, message, remedy) if problem else Finding(check, "passed", passed)
    )


def counted(counts: dict[str, int], pattern: str = "{name} ({count:,})") -> str:
    ordered = sorted(counts.items(), key=lambda item: -item[1])
    return listed((pattern.format(name=name, count=count) for name, count in ordered if count), 8)
