"""`init` discards data only on clear evidence, and says what it does not use."""

import numpy as np
import pandas as pd
import pytest

from forewarn import ForewarnError
from forewarn.dataset.dataset import ACTIVE, LABEL, LIFE
from forewarn.dataset.splitting import make_split
from tests.surveyed import surveyed

rng = np.random.default_rng(0)
START, HOUR, HOURS = pd.Timestamp("2024-01-01"), pd.Timedelta("1h"), np.arange(1_000)
FAILURES = {f"P{number}": np.cumsum(rng.integers(150, 320, 3)) for number in range(6)}
LOG = pd.DataFrame(
    [(pump, START + hour * HOUR) for pump, hours in FAILURES.items() for hour in hours],
    columns=["Pump", "Start"],
).assign(End=lambda log: log["Start"] + 2 * HOUR)
LEFT = np.concatenate(
    [np.append(ends, 5_000)[np.searchsorted(ends, HOURS)] - HOURS for ends in FAILURES.values()]
)
AGE = np.concatenate(
    [HOURS - np.append(0, ends)[np.searchsorted(ends, HOURS)] for ends in FAILURES.values()]
)
NOISE, CHANCE = rng.normal(size=len(LEFT)), rng.random(len(LEFT))
TABLE = pd.DataFrame(
    {
        "Pump": np.repeat(list(FAILURES), len(HOURS)),
        "Time": np.tile(START + HOURS * HOUR, len(FAILURES)),
        "Flow": rng.normal(size=len(LEFT)).round(3),
    }
)
STOPPED = np.tile(HOURS % 50 < 10, len(FAILURES))


@pytest.fixture
def init(tmp_path):
    def run(table, log=None, **options):
        table.to_csv(tmp_path / "a.csv", index=False)
        if log is not None:
            log.to_csv(tmp_path / "log.csv", index=False)
            options |= {"failures": (tmp_path / "log.csv",), "horizon": "48h"}
        return surveyed(tmp_path / "a.csv", **options)

    return run


def test_columns_computed_from_the_next_failure_are_left_out_and_warnings_are_kept(init):
    leaks = {
        "window": LEFT <= 72,
        "short window": np.where(LEFT <= 12, "soon", "later"),
        "days": LEFT // 24,
        "capped": np.minimum(LEFT, 125),
        "negative": -LEFT / 24,
    }
    signs = {
        "error now and then": (LEFT <= 24) & (CHANCE < 0.3),
        "error that stays": np.repeat(rng.integers(5, 45, 6), len(HOURS)) >= LEFT,
        "error of some pumps": (LEFT <= 12) & (TABLE["Pump"] < "P3"),
        "wear": 6 * np.exp(-LEFT / 40) + NOISE / 50,
        "age": AGE,
    }
    found = init(TABLE.assign(**leaks, **signs), LOG)
    assert found.params.data.sensors == ["Flow", *signs]
    assert found.params.data.categories == found.params.data.modes == []
    assert found.said.count("it gives the label away") == len(leaks)


def test_in_a_series_an_annotation_is_left_out_and_failures_are_events(init):
    failed = LEFT < 30
    edges = np.diff(failed, prepend=False) | (CHANCE < 0.005)
    error = failed & (CHANCE < 0.2)
    found = init(
        TABLE.assign(failure=failed * 1, marks=edges * 1, error=error * 1, onset=LEFT == 30)
    )
    assert found.params.data.sensors == ["Flow", "error", "onset"]
    assert "from 18 failures" in found.said


def test_a_rare_flag_is_a_mode_only_beside_modes_and_if_it_foretells_nothing(init):
    failed, table = CHANCE < 0.05, TABLE[["Flow"]].assign(other=NOISE)
    flags = {
        "far": rng.random(len(table)) < 0.01,
        "between": NOISE[::-1],
        "mode a": CHANCE < 0.02,
        "mode b": failed & (CHANCE >= 0.02),
        "random mode": rng.random(len(table)) < 0.003,
        "error": rng.random(len(table)) < np.where(failed, 0.3, 0.03),
    }
    data = init(table.assign(failure=failed, **flags)).params.data
    assert data.modes == ["mode a", "mode b", "random mode"]


def test_test_rows_have_no_say_in_the_choice_of_columns(init):
    table = TABLE[["Flow"]].assign(other=NOISE, failure=CHANCE < 0.05)
    found = init(table)
    split = make_split(found.table, found.dataset, found.params.split, window=1)
    telling = table["failure"] & split.sides(found.table).test
    assert "x" in init(table.assign(x=telling)).params.data.sensors


@pytest.mark.parametrize(
    ("columns", "idle"),
    [
        ({"Speed": np.where(STOPPED, 0, 1_500 + 9 * NOISE)}, STOPPED),
        ({"Running": ~STOPPED}, STOPPED),
        ({"State": np.where(STOPPED, "Stopped", np.where(NOISE > 1, "Warning", "Run"))}, STOPPED),
        ({"Joint speed": np.where(STOPPED, 0, np.sign(NOISE) * (1 + CHANCE))}, False),
        ({"Speed 1": ~STOPPED * (9 + NOISE), "Speed 2": STOPPED * (9 + NOISE)}, False),
        ({"Pump 1 running": STOPPED, "Pump 2 running": ~STOPPED}, False),
        ({"Alarm active": STOPPED, "Heater": np.where(STOPPED, "on", "off")}, False),
    ],
    ids=["speed", "flag", "words", "signed", "two drives", "two pumps", "other switches"],
)
def test_rows_are_idle_only_on_clear_evidence(init, columns, idle):
    found = init(TABLE.assign(**columns))
    np.testing.assert_array_equal(~found.table[ACTIVE], idle)
    assert found.said.startswith("Every row" if idle is False else "Not used: 1,200 of 6,000 rows")


@pytest.mark.parametrize(
    ("word", "load", "taken_for"),
    [
        ("FAULT", 0, "stopped"),
        ("FAULT", 60, "running"),
        ("E17", 0, "stopped"),
        ("IDLE", 35, "running"),
        ("IDLE", 0, "stopped"),
    ],
)
def test_a_status_word_is_judged_by_the_readings(init, word, load, taken_for):
    status = np.where(STOPPED, np.where(TABLE.index < len(TABLE) / 2, word, "MAINT"), "RUN")
    loads = np.select([status == "RUN", status == word], [60 + NOISE, load + NOISE / 9], 0)
    found = init(TABLE.assign(Status=status, Load=loads))
    assert set(found.table[ACTIVE][status == word]) == {taken_for == "running"}
    assert not found.table[ACTIVE][status == "MAINT"].any()
    assert f"Status '{word}' is taken for {taken_for}" in found.said


def test_a_copy_of_a_sensor_is_left_out_but_not_two_that_never_change(init):
    found = init(TABLE.assign(a=NOISE, b=NOISE, leak=0.0, smoke=0.0))
    assert {"a", "b", "leak", "smoke"} - set(found.params.data.sensors) == {"b"}
    assert "it equals a in every row" in found.said


@pytest.mark.parametrize("healthy", ["none", "", "-", "No fault", "0"])
def test_a_label_that_names_kinds_of_failure(init, healthy):
    kinds = np.select([CHANCE < 0.02, CHANCE < 0.06], ["bearing", "seal"], healthy)
    found = init(TABLE.assign(result=kinds), target="result")
    np.testing.assert_array_equal(found.table[LABEL], CHANCE < 0.06)


def test_a_log_entry_without_a_kind_renews_nothing(init):
    log = pd.concat([LOG.assign(Kind="Breakdown"), LOG[:2].assign(Start=LOG["Start"] - 99 * HOUR)])
    found = init(TABLE, log)
    assert found.table[LIFE].nunique() == 24
    assert "not used: 2 without a kind" in found.said


def test_a_machine_and_its_cycles_are_found_without_a_header(tmp_path):
    table = pd.DataFrame({"a": TABLE["Pump"].str[1:], "b": np.tile(HOURS, 6), "c": NOISE})
    table.to_csv(tmp_path / "a.txt", index=False, header=False, sep=" ")
    data = surveyed(tmp_path / "a.txt").params.data
    assert (data.unit, data.time, data.sensors) == ("column 1", "column 2", ["column 3"])


@pytest.mark.parametrize(("column", "cell"), [("Time", "noon"), ("Flow", "1.2.3")])
def test_many_unreadable_cells_stop_it(init, column, cell):
    spoiled = TABLE[column].astype(str)
    assert "read" in init(TABLE.assign(**{column: spoiled.mask(CHANCE < 0.01, cell)})).said
    with pytest.raises(ForewarnError, match=rf"column '{column}'.*{cell}.*read\.max_unreadable"):
        init(TABLE.assign(**{column: spoiled.mask(CHANCE < 0.1, cell)}))


def test_a_wide_table_is_summed_up(init):
    said = init(TABLE[:200].assign(**{f"s{n}": rng.normal(size=200) for n in range(40)})).said
    assert "s4 and 35 more: sensor" in said
