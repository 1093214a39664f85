"""The hold-out and the CV folds that all later stages share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from forewarn.core.arrays import Array, Table, runs
from forewarn.dataset.dataset import ACTIVE, EVENT, LEFT, TIME, UNIT, Dataset, occasions

Kind = Literal["machine", "time", "row"]

LEAST_MACHINES = 5
_BLOCKS = 20
UNUSED, FIT, VALIDATE = 0, 1, 2


@dataclass(frozen=True)
class Folds:
    """For each fold and row: UNUSED, FIT or VALIDATE. Forward in time, many rows are unused."""

    roles: Array

    def __len__(self) -> int:
        return len(self.roles)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        for roles in self.roles:
            yield np.flatnonzero(roles == FIT), np.flatnonzero(roles == VALIDATE)

    def take(self, rows: Array) -> Self:
        """Of these rows alone."""
        return type(self)(self.roles[:, rows])

    def only(self, usable: list[bool]) -> Self:
        """These folds alone."""
        return type(self)(self.roles[usable])

    @classmethod
    def partition(cls, fold: Array, count: int) -> Self:
        """Each row validates in its own fold and fits in the others; fold -1 does neither."""
        held_out = fold == np.arange(count)[:, None]
        return cls(np.where(fold < 0, UNUSED, np.where(held_out, VALIDATE, FIT)).astype(np.int8))


@dataclass(frozen=True)
class Sides:
    """Which of a table's rows train and which test, and their roles in the folds."""

    train: Array
    test: Array
    folds: Folds

    def take(self, rows: Array) -> Self:
        """Of these rows alone."""
        return type(self)(self.train[rows], self.test[rows], self.folds.take(rows))


@dataclass(frozen=True)
class Split:
    """Keyed by machine and time, so that it applies to any part of the readings."""

    kind: Kind
    spans: Table  # machine and start of each stretch of rows that are on one side
    of_span: Sides
    by_time: bool  # snapshots are keyed by their row number instead
    training_rows: int
    test_rows: int
    gap: float = 0  # time that parts earlier from later rows of a machine, where they are parted
    test_file: bool = False
    no_risk_model: str | None = None  # why the labels cannot support one
    tested_every: int = 1  # of so many machines with held-out rows, one is tested on

    @classmethod
    def from_sides(
        cls,
        kind: Kind,
        table: pd.DataFrame,
        sides: Sides,
        by_time: bool,
        gap: float,
        test_file: bool,
        no_risk_model: str | None,
    ) -> Self:
        """From the sides of the rows of `table`. Only its rows in service need be there."""
        machine = table[UNIT].cat.codes.to_numpy()
        marks = np.vstack([sides.train, sides.test, sides.folds.roles])
        changes = (np.diff(machine) != 0) | (marks[:, 1:] != marks[:, :-1]).any(axis=0)
        starts = np.flatnonzero(np.r_[True, changes])
        spans = pd.DataFrame(
            {"machine": table[UNIT].iloc[starts].array, "start": _keys(table, by_time)[starts]}
        )
        counts = int(sides.train.sum()), int(sides.test.sum())
        return cls(kind, spans, sides.take(starts), by_time, *counts, gap, test_file, no_risk_model)

    @property
    def held_out(self) -> str:
        """What the test rows are, in words."""
        kinds = {
            "machine": "whole machines",
            "time": "the latest rows",
            "row": "rows drawn at random",
        }
        rows = "the test file" if self.test_file else kinds[self.kind]
        return f"{rows} (one machine in {self.tested_every})" if self.tested_every > 1 else rows

    @property
    def fold_count(self) -> int:
        """How many folds the training rows form."""
        return len(self.of_span.folds)

    @cached_property
    def _spans_of(self) -> dict[str, Array]:
        return self.spans.groupby("machine", observed=True).indices

    def sides(self, table: pd.DataFrame) -> Sides:
        """Of any ingested rows, in order of machine. A row out of service is on neither side."""
        span, keys = np.full(len(table), -1), _keys(table, self.by_time)
        starts, machine = self.spans["start"].to_numpy(), table[UNIT].cat.codes.to_numpy()
        names = table[UNIT].cat.categories
        for run in runs(machine):
            if (spans := self._spans_of.get(names[machine[run.start]])) is not None:
                found = np.searchsorted(starts[spans], keys[run], side="right") - 1
                span[run] = spans[found.clip(0)]
        sides, used = self.of_span.take(span), (span >= 0) & table[ACTIVE].to_numpy()
        return Sides(sides.train & used, sides.test & used, Folds(sides.folds.roles * used))

    @cached_property
    def held_out_from(self) -> pd.Series:
        """By machine with test rows, the time of the first."""
        tested = self.spans[self.of_span.test & self.by_time]
        return tested["start"].groupby(tested["machine"].astype(str)).min()

    def censored(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with LEFT and EVENT of training rows as they stood when the test rows began.

        Otherwise a failure among the test rows would tell which training rows were healthy.
        """
        cuts = self.held_out_from.reindex(table[UNIT].cat.categories).to_numpy(float)
        until_cut = cuts[table[UNIT].cat.codes.to_numpy()] - table[TIME].to_numpy()
        unknown = (until_cut > 0) & (table[LEFT].to_numpy() >= until_cut)
        left, event = table[LEFT].mask(unknown, until_cut), table[EVENT].mask(unknown, -1)
        return table.assign(**{LEFT: left, EVENT: event})


def _keys(table: pd.DataFrame, by_time: bool) -> Array:
    return (table[TIME] if by_time else table.index).to_numpy(float)


def resampling_groups(rows: pd.DataFrame, dataset: Dataset) -> Array | None:
    """What an interval takes as independent: machines, else blocks of time, else rows (None).

    The rows that lead up to failures of several machines at once form one group of their own.
    """
    if rows[UNIT].nunique() >= LEAST_MACHINES:
        groups = rows[UNIT].cat.codes.to_numpy(np.intp)
    elif dataset.schema.series:
        groups = np.arange(len(rows)) * _BLOCKS // len(rows)
    else:
        return None
    if not dataset.horizon:
        return groups
    occasion = occasions(rows, dataset)
    shared = (occasion >= 0) & (rows[EVENT].groupby(occasion).transform("nunique").to_numpy() > 1)
    return np.where(shared, groups.max() + 1 + occasion, groups)
