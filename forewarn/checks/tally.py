"""Counts over every row, made a partition at a time and added up."""

from collections import Counter
from dataclasses import dataclass, field, fields
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array
from forewarn.core.params import Quality
from forewarn.dataset.dataset import (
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
from forewarn.dataset.sentinels import find_sentinels
from forewarn.dataset.splitters import row_hashes
from forewarn.features.validity import Validity
from forewarn.sources.cells import Words
from forewarn.sources.expressions import Expression
from forewarn.sources.names import require

RANGE, RULE = "physical range", "rule"
GAP = "fw:gap"  # the time between two readings of a machine
_GAP_STEPS = 5


class Requirement(NamedTuple):
    """A range or a rule of the params."""

    check: str
    breach: str  # completes 'each row ...'


@dataclass
class Tally:
    """Every Counter adds up over partitions."""

    rows: Counter[str] = field(default_factory=Counter)  # by the kinds that `_kinds_of_row` names
    missing: Counter[str] = field(default_factory=Counter)  # by column
    sentinels: Counter[tuple[str, float]] = field(default_factory=Counter)  # by sensor and code
    stuck: Counter[str] = field(default_factory=Counter)  # readings, by sensor
    modes_at_once: Counter[int] = field(default_factory=Counter)  # rows, by their number of modes
    labelled: Counter[tuple[str, str]] = field(default_factory=Counter)  # by column and category
    failed: Counter[tuple[str, str]] = field(default_factory=Counter)
    breaches: Counter[Requirement] = field(default_factory=Counter)
    first_breach: dict[Requirement, str] = field(default_factory=dict)  # the row's keys
    lowest: pd.Series = field(default_factory=pd.Series)  # by sensor, TIME and GAP
    highest: pd.Series = field(default_factory=pd.Series)
    hashes: list[Array] = field(default_factory=list)  # of each snapshot's inputs
    labels: list[Array] = field(default_factory=list)  # of each snapshot

    def add(self, other: Self) -> None:
        """Takes in the next partition's tally."""
        for name in (entry.name for entry in fields(self)):
            if isinstance(counts := getattr(self, name), Counter):
                counts.update(getattr(other, name))
        self.first_breach = other.first_breach | self.first_breach
        self.lowest = pd.DataFrame([self.lowest, other.lowest], dtype=float).min()
        self.highest = pd.DataFrame([self.highest, other.highest], dtype=float).max()
        self.hashes += other.hashes
        self.labels += other.labels


def blank_sentinels(
    table: pd.DataFrame, sensors: list[str], usual_range: Array | None = None
) -> Counter[tuple[str, float]]:
    """Empties the cells that hold a logger's code such as -9999, and counts them."""
    values = table[sensors].to_numpy(float)
    found, counts = find_sentinels(values, usual_range), Counter[tuple[str, float]]()
    for at in np.flatnonzero(found.any(axis=0)):
        codes = pd.Series(values[found[:, at], at]).value_counts()
        counts.update({(sensors[at], float(code)): count for code, count in codes.items()})
        table[sensors[at]] = np.where(found[:, at], np.nan, values[:, at])
    return counts


def tally_of(table: pd.DataFrame, shared: tuple[Dataset, Quality, Validity]) -> Tally:
    """Of one partition."""
    dataset, settings, validity = shared
    schema, tally = dataset.schema, Tally()
    tally.sentinels = blank_sentinels(table, schema.sensors, validity.usual_range)
    tally.rows.update(
        {kind: int(rows.sum()) for kind, rows in _kinds_of_row(table, dataset).items()}
    )
    tally.rows.update(all=len(table), failures=count_failures(table, dataset))
    columns = [*schema.identifiers, *schema.categories, *schema.sensors, *dataset.modes]
    tally.missing.update(table[columns].isna().sum().to_dict())
    tally.modes_at_once.update(
        table[dataset.modes].sum(axis=1).astype(int).value_counts().to_dict()
    )
    for name in schema.categories:
        for level, labels in table.groupby(name, observed=True)[LABEL]:
            tally.labelled[name, str(level)] = int(labels.count())
            tally.failed[name, str(level)] = int(labels.sum())
    for requirement, broken in _breaches(table, dataset, settings).items():
        tally.breaches[requirement] = int(broken.sum())
        if broken.any():
            keys = dataset.keys(table.iloc[[broken.argmax()]]).iloc[0]
            tally.first_breach[requirement] = ", ".join(f"{n} {key}" for n, key in keys.items())
    measured = table[[*schema.sensors, TIME]]
    tally.lowest, tally.highest = measured.min(), measured.max()
    if schema.series:
        steps = np.diff(table[TIME].to_numpy())[np.diff(table[UNIT].cat.codes.to_numpy()) == 0]
        tally.rows["after a gap"] = int((steps > _GAP_STEPS * schema.clock.step).sum())
        tally.highest[GAP] = steps.max(initial=0)
        tally.stuck.update(_stuck_readings(table[table[ACTIVE]], schema.sensors, validity))
    else:
        tally.hashes, tally.labels = [row_hashes(table, dataset)], [table[LABEL].to_numpy()]
    return tally


def _kinds_of_row(table: pd.DataFrame, dataset: Dataset) -> dict[str, pd.Series]:
    label, unlabelled = table[LABEL], table[LABEL].isna() & table[ACTIVE] & dataset.labelled
    kinds = {
        "idle": ~table[ACTIVE],
        "labelled": label.notna(),
        "failed": label == 1,
        "like their modes": label.notna() & (label.eq(1) == table[dataset.modes].eq(1).any(axis=1)),
    }
    if not dataset.horizon:
        return kinds | {"unlabelled": unlabelled}
    down = table[LEFT].isna()
    return kinds | {"down": unlabelled & down, "open": unlabelled & ~down}


def _breaches(table: pd.DataFrame, dataset: Dataset, settings: Quality) -> dict[Requirement, Array]:
    """For each requirement, the rows that break it while the machine runs."""
    schema, broken = dataset.schema, {}

    def sensor(name: str, key: str = "quality.rules") -> Array:
        return table[require(name, schema.sensors, key)].where(table[ACTIVE]).to_numpy()

    def category(name: str) -> Words:
        return words_of(table[require(name, schema.categories, "quality.rules", "a category")])

    for name, (low, high) in settings.ranges.items():
        values, sides = sensor(name, "quality.ranges"), {"below": low, "above": high}
        beyond = " or ".join(f"{side} {end:g}" for side, end in sides.items() if end is not None)
        outside = (values < (-np.inf if low is None else low)) | (
            values > (np.inf if high is None else high)
        )
        broken[Requirement(RANGE, f"has {name} {beyond or 'out of range'}")] = outside
    for rule in settings.rules:
        broken[Requirement(RULE, f"breaks {rule}")] = (
            Expression(rule, "quality.rules")(sensor, category) == 0
        )
    return broken


def _stuck_readings(rows: pd.DataFrame, sensors: list[str], validity: Validity) -> dict[str, int]:
    """The readings in rests that scoring would flag."""
    counts = {}
    for at in np.flatnonzero(np.isfinite(validity.stuck_after)):
        present = rows[[sensors[at], LIFE]].dropna().to_numpy()
        starts = np.flatnonzero(np.diff(present, axis=0, prepend=np.nan).any(axis=1))
        lengths = np.diff(starts, append=len(present))
        may_rest = np.isin(present[starts, 0], validity.rests_at[:, at])
        counts[sensors[at]] = int(lengths[(lengths >= validity.stuck_after[at]) & ~may_rest].sum())
    return counts
