"""What a check is given, and what it finds."""

from dataclasses import dataclass
from typing import Literal, Self

import pandas as pd

from forewarn.checks.tally import Tally, blank_sentinels, tally_of
from forewarn.core.params import Quality
from forewarn.dataset.dataset import ACTIVE, Dataset
from forewarn.dataset.intake import Intake
from forewarn.dataset.partitions import Partitions
from forewarn.features.fit_transforms import fit_validity
from forewarn.sources.names import listed

Severity = Literal["error", "warning", "note", "passed"]


@dataclass(frozen=True)
class Finding:
    """The result of one check, and what to do about it."""

    check: str
    severity: Severity
    message: str
    remedy: str = ""


@dataclass(frozen=True)
class Subject:
    """The data under check: counts of every row, and a bounded sample of the rows themselves."""

    tally: Tally
    sample: pd.DataFrame
    dataset: Dataset
    intake: Intake
    settings: Quality

    @classmethod
    def from_partitions(
        cls, partitions: Partitions, dataset: Dataset, intake: Intake, settings: Quality
    ) -> Self:
        """In one pass, besides that for the sample."""
        sample, tally = partitions.sample(), Tally()
        validity = fit_validity(sample[sample[ACTIVE]], dataset.schema)
        blank_sentinels(sample, dataset.schema.sensors, validity.usual_range)
        for part in partitions.map(tally_of, (dataset, settings, validity), "partitions checked"):
            tally.add(part)
        return cls(tally, sample, dataset, intake, settings)

    @property
    def inputs(self) -> list[str]:
        """The columns that a model may see."""
        return [*self.dataset.schema.sensors, *self.dataset.schema.categories]


def verdict(
    check: str, problem: object, severity: Severity, message: str, remedy: str, passed: str
) -> Finding:
    """A finding of this severity if there is a `problem`, and otherwise one that passed."""
    return (
        Finding(check, severity, message, remedy) if problem else Finding(check, "passed", passed)
    )


def counted(counts: dict[str, int], pattern: str = "{name} ({count:,})") -> str:
    """The counts above zero as a list, the largest first."""
    ordered = sorted(counts.items(), key=lambda item: -item[1])
    return listed((pattern.format(name=name, count=count) for name, count in ordered if count), 8)
