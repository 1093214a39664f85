"""Making the split: by machine, forward in time, or stratified by row."""

from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, train_test_split

from forewarn.core import params
from forewarn.core.arrays import Array, runs
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import (
    ACTIVE,
    EVENT,
    IN_TEST_FILE,
    LABEL,
    TIME,
    UNIT,
    Dataset,
    count_failures,
    leakage_gap,
)
from forewarn.dataset.split import FIT, LEAST_MACHINES, VALIDATE, Folds, Kind, Sides, Split

LEAST_TRAINING_FAILURES = 4
LEAST_ROWS = 20


def make_split(table: pd.DataFrame, dataset: Dataset, settings: params.Split, window: int) -> Split:
    """`window` is the longest look back of any feature, in readings."""
    usable = table[ACTIVE].to_numpy()
    if not dataset.schema.series and table[LABEL].count():
        usable = usable & table[LABEL].notna().to_numpy()
    if usable.sum() < LEAST_ROWS:
        raise ForewarnError(f"Only {usable.sum()} rows are usable. Give at least {LEAST_ROWS}.")
    given = table[IN_TEST_FILE].to_numpy() & usable
    kind = _kind(
        table[UNIT][usable & ~given].nunique(),
        table[UNIT][(table[LABEL] == 1) & ~given].nunique(),
        dataset,
        settings,
    )
    gap = leakage_gap(dataset, window)
    splitter = {"row": _ByRow, "machine": _ByMachine, "time": _ByTime}[kind](
        table, dataset, settings, gap
    )
    if given.any():
        train = np.flatnonzero(usable & ~given & ~_near_test(table, dataset, given, gap))
        test = np.flatnonzero(given)
    else:
        train, test = splitter.hold_out(np.flatnonzero(usable))
    if min(len(train), len(test)) < 2:
        raise ForewarnError(
            f"The split by {kind} leaves {len(train)} training and {len(test)} test rows. "
            "Give more data, or shorten history.window and any label.horizon."
        )
    label = table[LABEL].to_numpy()
    reason = _why_no_risk_model(table, dataset, train, test)
    for count in range(settings.folds, 1, -1):
        folds = splitter.folds(train, count)
        if reason or all({0, 1} <= set(np.unique(label[rows])) for fold in folds for rows in fold):
            break
    else:
        reason = (
            f"the training failures are too few, or too close together, for two folds by {kind}."
        )
        folds = splitter.folds(train, settings.folds)
    train_mask, test_mask = (np.bincount(rows, minlength=len(table)) > 0 for rows in (train, test))
    active = table[ACTIVE].to_numpy()
    sides = Sides(train_mask, test_mask, folds).take(active)
    in_service = table.loc[active, [UNIT, TIME]]
    return Split.from_sides(
        kind, in_service, sides, dataset.schema.series, gap, bool(given.any()), reason
    )


def _copies(table: pd.DataFrame, dataset: Dataset) -> Array:
    """Copies of a row share a number, unless so few inputs vary that equal rows are natural."""
    inputs = table[[*dataset.schema.sensors, *dataset.schema.categories]]
    copies, distinct = pd.factorize(pd.util.hash_pandas_object(inputs, index=False))
    return copies if len(distinct) > len(inputs) / 4 else np.arange(len(inputs))


def _near_test(table: pd.DataFrame, dataset: Dataset, test: Array, reach: float) -> Array:
    """Rows that would give a test file away: its copies, or its machines' readings beside it."""
    if not dataset.schema.series:
        copies = _copies(table, dataset)
        return np.isin(copies, copies[test])
    tested = table[TIME].where(test).groupby(table[UNIT], observed=True)
    first, last = tested.transform("min"), tested.transform("max")
    return table[TIME].between(first - reach, last + reach).to_numpy()


def _kind(machines: int, failing_machines: int, dataset: Dataset, settings: params.Split) -> Kind:
    if settings.by == "machine" and machines < 3:
        raise ForewarnError(
            f"split.by is machine, but the data has {machines}. Set data.unit, or use time."
        )
    if settings.by != "auto":
        return settings.by
    # Runs without dates each start at zero, so time cannot order them.
    if machines >= LEAST_MACHINES or (machines >= 3 and dataset.schema.clock.kind != "dates"):
        in_few_machines = 0 < failing_machines < 3 and dataset.schema.clock.kind == "dates"
        return "time" if in_few_machines else "machine"
    return "time" if dataset.schema.series or dataset.schema.time else "row"


def _why_no_risk_model(
    table: pd.DataFrame, dataset: Dataset, train: Array, test: Array
) -> str | None:
    if not dataset.labelled:
        return "the data has no failure labels."
    outcomes = table[[LABEL, EVENT]]
    trained, tested = (count_failures(outcomes.iloc[rows], dataset) for rows in (train, test))
    if trained < LEAST_TRAINING_FAILURES or not tested:
        return (
            f"there are {trained} failures to train on and {tested} to test on; a risk model needs "
            f"at least {LEAST_TRAINING_FAILURES} and 1."
        )
    return None if (outcomes[LABEL].iloc[test] == 0).any() else "the test rows hold no healthy one."


class _Splitter:
    def __init__(
        self, table: pd.DataFrame, dataset: Dataset, settings: params.Split, gap: float
    ) -> None:
        self.table, self.dataset, self.settings, self.gap = table, dataset, settings, gap
        self.failed = table[LABEL].to_numpy() == 1
        self.time = table[TIME].to_numpy()

    def hold_out(self, rows: Array) -> tuple[Array, Array]:
        raise NotImplementedError

    def folds(self, rows: Array, count: int) -> Folds:
        raise NotImplementedError


class _ByGroup(_Splitter):
    """Stratified over groups of rows that must stay together, by whether a group ever fails."""

    @cached_property
    def group(self) -> Array:
        raise NotImplementedError

    def _groups(self, rows: Array) -> tuple[Array, Array]:
        groups = pd.unique(self.group[rows])
        failing = (np.bincount(self.group, self.failed) > 0)[groups]
        return groups, failing

    def hold_out(self, rows: Array) -> tuple[Array, Array]:
        groups, failing = self._groups(rows)
        size = min(max(int(np.ceil(self.settings.test_size * len(groups))), 1), len(groups) - 2)
        if min(failing.sum(), (~failing).sum(), size) >= 2 or failing.all() or not failing.any():
            train, test = train_test_split(
                groups, test_size=size, stratify=failing, random_state=self.settings.seed
            )
        else:  # too few to stratify: one failing group is tested on, if another is left to train on
            shuffled = np.random.default_rng(self.settings.seed).permutation(len(groups))
            first = shuffled[failing[shuffled]][: int(failing.sum() > 1)]
            ordered = pd.unique(np.concatenate([first, shuffled[::-1]]))
            test, train = np.split(groups[ordered], [size])
        return self._rows_of(train, rows), self._rows_of(test, rows)

    def _rows_of(self, groups: Array, rows: Array) -> Array:
        """In the order of the groups, on which the folds depend."""
        rank = pd.Index(groups).get_indexer(self.group[rows])
        return rows[rank >= 0][np.argsort(rank[rank >= 0], kind="stable")]

    def folds(self, rows: Array, count: int) -> Folds:
        groups, failing = self._groups(rows)
        count = min(count, len(groups))
        fold = np.full(self.group.max() + 1, -1)
        if min(failing.sum(), (~failing).sum()) >= count:
            dealer = StratifiedKFold(count, shuffle=True, random_state=self.settings.seed)
            for number, (_, own) in enumerate(dealer.split(groups, failing)):
                fold[groups[own]] = number
        else:
            shuffled = np.random.default_rng(self.settings.seed).permutation(len(groups))
            fold[groups[shuffled[np.argsort(~failing[shuffled], kind="stable")]]] = (
                np.arange(len(groups)) % count
            )
        by_row = np.full(len(self.table), -1)
        by_row[rows] = fold[self.group[rows]]
        return Folds.partition(by_row, count)


class _ByMachine(_ByGroup):
    @cached_property
    def group(self) -> Array:
        return self.table[UNIT].cat.codes.to_numpy(np.intp)


class _ByRow(_ByGroup):
    @cached_property
    def group(self) -> Array:
        return _copies(self.table, self.dataset)


class _ByTime(_Splitter):
    def hold_out(self, rows: Array) -> tuple[Array, Array]:
        cut = np.quantile(self.time[rows], 1 - self.settings.test_size, method="higher")
        onsets = self._onsets(rows)
        if len(onsets) > LEAST_TRAINING_FAILURES and onsets[-1] > np.median(self.time[rows]):
            cut = min(cut, onsets[-1])  # the test rows need a failure, but not at any price
        return rows[self.time[rows] < cut - self.gap], rows[self.time[rows] >= cut]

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
