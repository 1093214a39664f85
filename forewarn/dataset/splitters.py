"""The ways to part test rows from training rows, and training rows into folds."""

from functools import cached_property
from hashlib import blake2b

import numpy as np
import pandas as pd

from forewarn.core import params
from forewarn.core.arrays import Array, runs
from forewarn.dataset.dataset import (
    EVENT,
    LABEL,
    TIME,
    UNIT,
    Dataset,
)
from forewarn.dataset.split import FIT, VALIDATE, Folds
from forewarn.sources.names import fold as folded

ROW_HASH = "fw:hash"
LEAST_TRAINING_FAILURES = 4
_LEAST_TRAINING_SHARE = 0.6  # of a fleet's failures, wherever in time they lie


def row_hashes(table: pd.DataFrame, dataset: Dataset) -> Array:
    """A number for each row's inputs. A table may hold these as ROW_HASH, instead of the inputs."""
    if ROW_HASH in table:
        return table[ROW_HASH].to_numpy()
    inputs = table[[*dataset.schema.sensors, *dataset.schema.categories]]
    return pd.util.hash_pandas_object(inputs, index=False).to_numpy()


def copies_of(table: pd.DataFrame, dataset: Dataset) -> Array:
    """Copies of a row share a number, unless so few inputs vary that equal rows are natural."""
    copies, distinct = pd.factorize(row_hashes(table, dataset))
    return copies if len(distinct) > len(table) / 4 else np.arange(len(table))


class Splitter:
    """Takes and gives positions in `table`. `gap` is the time that must part the two sides."""

    def __init__(
        self, table: pd.DataFrame, dataset: Dataset, settings: params.Split, gap: float
    ) -> None:
        self.table, self.dataset, self.settings, self.gap = table, dataset, settings, gap
        self.failed = table[LABEL].to_numpy() == 1
        self.time = table[TIME].to_numpy()

    def hold_out(self, rows: Array) -> tuple[Array, Array]:
        """The training rows and the test rows among `rows`."""
        raise NotImplementedError

    def folds(self, rows: Array, count: int) -> Folds:
        """At most `count` folds of the training `rows`."""
        raise NotImplementedError


class ByMachine(Splitter):
    """Stratified by whether a machine ever fails.

    A machine's turn comes from its name and the seed alone, so that more data leaves the test
    machines all but unchanged.
    """

    @cached_property
    def _machine(self) -> Array:
        return self.table[UNIT].cat.codes.to_numpy(np.intp)

    def _in_turn(self, rows: Array) -> tuple[Array, Array]:
        """The machines of these rows in their drawn order, and which of them fail."""
        machines, names = np.unique(self._machine[rows]), self.table[UNIT].cat.categories
        turns = [
            blake2b(f"{self.settings.seed} {folded(str(names[machine]))}".encode()).hexdigest()
            for machine in machines
        ]
        machines = machines[np.argsort(turns)]
        return machines, (np.bincount(self._machine, self.failed) > 0)[machines]

    def hold_out(self, rows: Array) -> tuple[Array, Array]:
        machines, failing = self._in_turn(rows)
        size = _test_size(self.settings.test_size, len(machines))
        # One failing machine is tested on, if another is left to train on.
        failures = max(round(size * failing.mean()), int(failing.sum() > 1))
        tested = [*machines[failing][:failures], *machines[~failing][: size - failures]]
        test = np.isin(self._machine[rows], tested)
        return rows[~test], rows[test]

    def folds(self, rows: Array, count: int) -> Folds:
        machines, failing = self._in_turn(rows)
        count = min(count, len(machines))
        dealt = np.concatenate([machines[failing], machines[~failing]])
        return _folds_of_groups(self._machine, rows, dealt, np.arange(len(dealt)) % count)


class ByRow(Splitter):
    """scikit-learn's stratified draws, with the copies of a row kept together."""

    @cached_property
    def _group(self) -> Array:
        return copies_of(self.table, self.dataset)

    def _groups(self, rows: Array) -> tuple[Array, Array]:
        groups = pd.unique(self._group[rows])
        return groups, (np.bincount(self._group, self.failed) > 0)[groups]

    def hold_out(self, rows: Array) -> tuple[Array, Array]:
        from sklearn.model_selection import train_test_split

        groups, failing = self._groups(rows)
        size = _test_size(self.settings.test_size, len(groups))
        can_stratify = min(failing.sum(), (~failing).sum(), size) >= 2
        train, test = train_test_split(
            groups,
            test_size=size,
            stratify=failing if can_stratify or len(set(failing)) == 1 else None,
            random_state=self.settings.seed,
        )
        return self._rows_of(train, rows), self._rows_of(test, rows)

    def _rows_of(self, groups: Array, rows: Array) -> Array:
        """In the order of the groups, on which the folds depend."""
        rank = pd.Index(groups).get_indexer(self._group[rows])
        return rows[rank >= 0][np.argsort(rank[rank >= 0], kind="stable")]

    def folds(self, rows: Array, count: int) -> Folds:
        from sklearn.model_selection import StratifiedKFold

        groups, failing = self._groups(rows)
        count = min(count, len(groups))
        fold = np.empty(len(groups), int)
        if min(failing.sum(), (~failing).sum()) >= count:
            dealer = StratifiedKFold(count, shuffle=True, random_state=self.settings.seed)
            for number, (_, held_out) in enumerate(dealer.split(groups, failing)):
                fold[held_out] = number
        else:
            shuffled = np.random.default_rng(self.settings.seed).permutation(len(groups))
            failures_first = shuffled[np.argsort(~failing[shuffled], kind="stable")]
            fold[failures_first] = np.arange(len(groups)) % count
        return _folds_of_groups(self._group, rows, groups, fold)


def _test_size(share: float, groups: int) -> int:
    return min(max(int(np.ceil(share * groups)), 1), groups - 2)


def _folds_of_groups(group: Array, rows: Array, groups: Array, fold: Array) -> Folds:
    """Each of `rows` validates in the `fold` of its group. `group` covers the whole table."""
    by_group, by_row = np.full(group.max() + 1, -1), np.full(len(group), -1)
    by_group[groups] = fold
    by_row[rows] = by_group[group[rows]]
    return Folds.partition(by_row, fold.max() + 1)


class ByTime(Splitter):
    """Forward in time, with a gap that no label or window reaches across."""

    def hold_out(self, rows: Array) -> tuple[Array, Array]:
        cut = self._cut(rows)
        train, test = rows[self.time[rows] < cut - self.gap], rows[self.time[rows] >= cut]
        return train, self._with_whole_horizons(test, rows)

    def _with_whole_horizons(self, side: Array, rows: Array) -> Array:
        """Without the failures whose due rows are only partly on this side, too few to judge."""
        if not self.dataset.horizon:
            return side
        event, others = self.table[EVENT].to_numpy(), np.setdiff1d(rows, side, assume_unique=True)
        return side[~(self.failed[side] & np.isin(event[side], event[others[self.failed[others]]]))]

    def _cut(self, rows: Array) -> float:
        cut = np.quantile(self.time[rows], 1 - self.settings.test_size, method="higher")
        onsets = self._onsets(rows)
        if len(onsets) > LEAST_TRAINING_FAILURES and onsets[-1] > np.median(self.time[rows]):
            cut = min(cut, onsets[-1])  # the test rows need a failure, but not at any price
        return float(cut)

    def folds(self, rows: Array, count: int) -> Folds:
        """Each fold fits on all that came before it. Where failures are few, they set the edges."""
        time, onsets = self.time[rows], self._onsets(rows)
        edges = np.quantile(time, np.arange(1, count + 1) / (count + 1))
        if (
            count < len(onsets)
            and not np.bincount(np.searchsorted(edges, onsets), minlength=count + 1).all()
        ):
            first = (
                np.ceil(np.arange(1, count + 1) / (count + 1) * len(onsets))
                .astype(int)
                .clip(max=len(onsets) - 1)
            )
            edges = np.minimum(
                onsets[first], (onsets[first - 1] + self.gap + onsets[first]) / 2 + self.gap / 2
            )
        roles = np.zeros((count, len(self.table)), np.int8)
        for fold, (start, end) in enumerate(zip(edges, [*edges[1:], np.inf], strict=True)):
            roles[fold, rows[time < start - self.gap]] = FIT
            roles[fold, rows[(time >= start) & (time < end)]] = VALIDATE
        return Folds(roles)

    def _onsets(self, rows: Array) -> Array:
        """When each failure's first due row comes."""
        due = rows[self.failed[rows]]
        if self.dataset.horizon:
            due = due[[run.start for run in runs(self.table[EVENT].to_numpy()[due])]]
        return np.sort(self.time[due])


class ByPeriod(ByTime):
    """A fleet's latest rows are the test. Each fold is a period, fitted on all the others."""

    def hold_out(self, rows: Array) -> tuple[Array, Array]:
        train, test = super().hold_out(rows)
        return self._with_whole_horizons(train, rows), test

    def _cut(self, rows: Array) -> float:
        if not len(onsets := self._onsets(rows)):
            return super()._cut(rows)
        least_tested = self.settings.test_size / 2
        latest = np.quantile(onsets, 1 - least_tested, method="lower")
        training_share = min(_LEAST_TRAINING_SHARE, 1 - self.settings.test_size)
        earliest = np.quantile(onsets, training_share, method="lower")
        cut = np.quantile(self.time[rows], 1 - self.settings.test_size, method="higher")
        return float(np.clip(cut, earliest, latest))

    def folds(self, rows: Array, count: int) -> Folds:
        """Each period holds as many failures. No row within a horizon of it is fitted on."""
        time, onsets = self.time[rows], self._onsets(rows)
        marks = onsets if len(onsets) >= count else time
        edges = np.quantile(marks, np.arange(1, count) / count, method="higher")
        reach = self.dataset.horizon or 0
        roles = np.zeros((count, len(self.table)), np.int8)
        for fold, (start, end) in enumerate(zip([-np.inf, *edges], [*edges, np.inf], strict=True)):
            roles[fold, rows[(time < start - reach) | (time >= end + reach)]] = FIT
            roles[fold, rows[(time >= start) & (time < end)]] = VALIDATE
        return Folds(roles)
