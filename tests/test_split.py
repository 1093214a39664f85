from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forewarn.core import params
from forewarn.core.clock import Clock
from forewarn.dataset.dataset import ACTIVE, EVENT, IN_TEST_FILE, LABEL, LEFT, TIME, UNIT, Dataset
from forewarn.dataset.split import resampling_groups
from forewarn.dataset.splitting import make_split
from forewarn.sources.schema import Schema


def split_of(machines, rows, failures, seed=0, series=True, horizon=None, copies=1):
    rng, size = np.random.default_rng(seed), machines * rows
    label = np.zeros(size)
    label[rng.choice(size, failures, replace=False)] = 1
    table = pd.DataFrame(
        {
            UNIT: pd.Categorical(np.arange(size) // rows),
            TIME: np.arange(size, dtype=float) % rows,
            LABEL: label,
            EVENT: np.where(label, np.arange(size), -1),
            LEFT: 0.0,
            "a": rng.normal(size=size)[np.arange(size) // copies],
        }
    ).assign(**{ACTIVE: True, IN_TEST_FILE: False})
    schema = Schema(["a"], series=series, clock=Clock("dates" if series else "rows"))
    dataset = Dataset(schema, labelled=True, horizon=horizon)
    split = make_split(table, dataset, params.Split(seed=seed), window=10)
    return table, SimpleNamespace(**vars(split), **vars(split.sides(table)))


def sides_of(split):
    return [(np.flatnonzero(split.train), np.flatnonzero(split.test)), *split.folds]


@given(st.integers(5, 30), st.sampled_from([0, 12, 60]), st.integers(0, 999))
def test_no_machine_is_on_both_sides(machines, failures, seed):
    table, split = split_of(machines, 20, failures, seed)
    assert split.kind == "machine"
    for fit, validate in sides_of(split):
        assert len(fit) and len(validate)
        assert not set(table[UNIT][fit]) & set(table[UNIT][validate])
    assert not split.folds.roles[:, split.test].any()


@given(st.integers(1, 3), st.integers(0, 40), st.integers(0, 999))
def test_few_machines_are_split_forward_with_a_gap(machines, failures, seed):
    table, split = split_of(machines, 2_000, failures, seed, horizon=25)
    assert split.kind == "time"
    assert split.train.mean() > 0.45
    for fit, validate in sides_of(split):
        assert table[TIME][fit].max() + 25 + 10 < table[TIME][validate].min()


def test_more_machines_leave_the_test_machines_in_place():
    tested = []
    for machines in (100, 110):
        table, split = split_of(machines, 20, 0)
        tested.append(set(table[UNIT][split.test]))
    assert len(tested[0] & tested[1]) >= 18


def fleet_failing_at(hours_by_machine, horizon=24):
    time, tables = np.arange(2_000.0), []
    for machine, hours in enumerate(hours_by_machine):
        life = np.searchsorted(hours, time)
        columns = {TIME: time, EVENT: 100 * machine + life, LEFT: np.r_[hours, 1e6][life] - time}
        tables.append(pd.DataFrame({UNIT: machine, **columns, ACTIVE: True, IN_TEST_FILE: False}))
    table = pd.concat(tables, ignore_index=True).astype({UNIT: "category"})
    table[LABEL] = (table[LEFT] <= horizon).astype(float)
    schema = Schema(["a"], series=True, clock=Clock("dates"))
    return table, Dataset(schema, labelled=True, horizon=horizon)


def test_a_dated_fleet_is_tested_on_what_came_later():
    table, dataset = fleet_failing_at([np.arange(50 + 37 * at, 2_000, 390) for at in range(10)])
    sides = make_split(table, dataset, params.Split(), window=10).sides(table)
    assert table[TIME][sides.train].max() + 24 + 10 < table[TIME][sides.test].min()
    assert table[UNIT][sides.test].nunique() == 10
    for side in (sides.train, sides.test):  # no failure's horizon is cut in two
        assert set(table[side & (table[LABEL] == 1)].groupby(EVENT).size()) == {25}
    for fit, validate in sides.folds:
        period = table[TIME][validate]
        assert not table[TIME][fit].between(period.min() - 24, period.max() + 24).any()


def test_machines_that_fail_together_are_one_event():
    table, dataset = fleet_failing_at([np.array([400, 1_200, 1_700])] * 10)
    assert "only 3 separate events" in make_split(table, dataset, params.Split(), 10).no_risk_model
    assert len(set(resampling_groups(table, dataset)[table[LABEL] == 1])) == 3


def test_snapshots_are_stratified():
    table, split = split_of(1, 1_000, 50, series=False)
    assert table[LABEL][split.test].sum() == 10
    assert [table[LABEL][rows].sum() for _, rows in split.folds] == [8] * 5


def test_copies_of_a_row_stay_on_one_side():
    table, split = split_of(1, 1_000, 50, series=False, copies=2)
    for fit, validate in sides_of(split):
        assert not set(table["a"][fit]) & set(table["a"][validate])


@pytest.mark.parametrize("failures", [0, 1, 4])
def test_too_few_failures_give_a_reason(failures):
    assert "failures to train on" in split_of(1, 500, failures, series=False)[1].no_risk_model


def test_few_failures_give_fewer_folds():
    split = split_of(1, 500, 5, series=False)[1]
    assert (len(split.folds), split.no_risk_model) == (4, None)
