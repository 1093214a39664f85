"""Making the split: by machine, forward in time, or stratified by row."""

import numpy as np
import pandas as pd

from forewarn.core import params
from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import (
    ACTIVE,
    EVENT,
    IN_TEST_FILE,
    LABEL,
    LEFT,
    TIME,
    UNIT,
    Dataset,
    count_failures,
    count_occasions,
    leakage_gap,
)
from forewarn.dataset.split import LEAST_MACHINES, Kind, Sides, Split
from forewarn.dataset.splitters import (
    LEAST_TRAINING_FAILURES,
    ByMachine,
    ByPeriod,
    ByRow,
    ByTime,
    Splitter,
    copies_of,
)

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
    is_fleet = kind == "machine" or table[UNIT][usable & ~given].nunique() >= LEAST_MACHINES
    if is_fleet and dataset.horizon and dataset.schema.clock.kind == "dates":
        if settings.by == "time":
            return _split("time", ByPeriod(table, dataset, settings, gap), usable, given)
        if settings.by == "auto" and (later := _later(table, dataset, settings, gap, usable)):
            return later
    if (
        is_fleet
        and settings.by == "auto"
        and _is_watched_in_place(table, dataset, settings, usable)
    ):
        return _split("time", ByPeriod(table, dataset, settings, gap), usable, given)
    splitter = {"row": ByRow, "machine": ByMachine, "time": ByTime}[kind]
    return _split(kind, splitter(table, dataset, settings, gap), usable, given)


def _is_watched_in_place(
    table: pd.DataFrame, dataset: Dataset, settings: params.Split, usable: Array
) -> bool:
    """Whether these are unlabelled machines that run side by side, and most of them to the end.

    They are the ones that will be monitored, so none should be left out of training.
    """
    has_outcomes = dataset.labelled or dataset.failed_lives
    if has_outcomes or dataset.schema.clock.kind != "dates" or table[IN_TEST_FILE].any():
        return False
    time = table[TIME][usable]
    is_late = (time >= time.quantile(1 - settings.test_size)).groupby(table[UNIT], observed=True)
    return bool((is_late.any() & ~is_late.all()).mean() > 0.5)


def _later(
    table: pd.DataFrame, dataset: Dataset, settings: params.Split, gap: float, usable: Array
) -> Split | None:
    """A dated fleet tested as it will be used, on what came later; None if it is too short.

    Machines share their site's weather and trips, so a split by machine lets a model learn dates.
    """
    splitter = ByPeriod(table, dataset, settings, gap)
    given = table[IN_TEST_FILE].to_numpy() & usable
    if not given.any() and min(map(len, splitter.hold_out(np.flatnonzero(usable)))) < LEAST_ROWS:
        return None
    split = _split("time", splitter, usable, given)
    fail_together = count_occasions(table, dataset) < count_failures(table, dataset) / 2
    return split if fail_together or not split.no_risk_model else None


def _split(kind: Kind, splitter: Splitter, usable: Array, given: Array) -> Split:
    """`given` marks the rows of a test file."""
    table, dataset, settings, gap = (
        splitter.table,
        splitter.dataset,
        splitter.settings,
        splitter.gap,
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


def _near_test(table: pd.DataFrame, dataset: Dataset, test: Array, reach: float) -> Array:
    """Rows that would give a test file away: its copies, or its machines' readings beside it."""
    if not dataset.schema.series:
        copies = copies_of(table, dataset)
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
    if not dataset.labelled and dataset.failed_lives:
        return "it needs label.horizon: how far ahead to warn, such as 24h or 30 (cycles)."
    if not dataset.labelled:
        return "the data has no failure labels."
    outcomes = table[[LABEL, EVENT, TIME, LEFT] if dataset.horizon else [LABEL]]
    trained, tested = (count_failures(outcomes.iloc[rows], dataset) for rows in (train, test))
    if trained < LEAST_TRAINING_FAILURES or not tested:
        return (
            f"there are {trained} failures to train on and {tested} to test on; a risk model needs "
            f"at least {LEAST_TRAINING_FAILURES} and 1."
        )
    if count_occasions(outcomes.iloc[train], dataset) < LEAST_TRAINING_FAILURES:
        return (
            f"the machines failed together, so the {count_failures(outcomes, dataset)} failures "
            f"are only {count_occasions(outcomes, dataset)} separate events. That is too few to "
            "learn from, or to show any skill."
        )
    return None if (outcomes[LABEL].iloc[test] == 0).any() else "the test rows hold no healthy one."
