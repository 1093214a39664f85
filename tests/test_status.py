"""Each machine's status and place in the fleet, and what is kept of its history."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forewarn.core.clock import Clock
from forewarn.service.page.fleet import machine_entry, most_urgent_first
from forewarn.service.page.history import History, gaps_in, history_answer, thinned
from forewarn.service.status import machine_status, time_left

ALARMS = {"alarm": "reason", "health_alarm": "health_reason"}
HOURLY = Clock("dates", 3_600)
QUIET = {"alarm": 0, "health_alarm": 0, "flags": None}
ALARMED = QUIET | {"alarm": 1, "reason": "Vibration is high"}


def entry(name, row, **options):
    return machine_entry(name, row, 0.0, 7_200.0, ALARMS, HOURLY, **options)


@pytest.mark.parametrize(
    ("row", "status"),
    [
        (QUIET, "ok"),
        (ALARMED | {"health_alarm": 1}, "alarm"),
        (QUIET | {"health_alarm": 1}, "abnormal"),
        (QUIET | {"flags": "missing reading; stuck"}, "stuck"),
        ({"flags": "warm-up"}, "not judged"),
        ({"flags": "not running"}, "stopped"),
    ],
)
def test_a_row_has_one_status(row, status):
    assert machine_status(row, ALARMS).name == status


def test_silence_hides_no_alarm_and_is_never_ok():
    assert machine_status(QUIET, ALARMS, silent=True).name == "silent"
    status = machine_status(ALARMED, ALARMS, silent=True)
    assert status.name == "alarm"
    assert status.reason == "Vibration is high. It has since stopped reporting"


def test_alarms_come_first_and_the_least_time_left_first_among_them():
    entries = [
        entry("worn", QUIET | {"remaining": 1}),
        entry("later", ALARMED | {"remaining": 40, "risk": 0.9}),
        entry("blind", {"flags": "missing reading"}),
        entry("sooner", ALARMED | {"remaining": 10, "risk": 0.6}),
    ]
    ranked = json.loads(json.dumps(most_urgent_first(entries), allow_nan=False))
    assert [machine["machine"] for machine in ranked] == ["sooner", "later", "blind", "worn"]


@pytest.mark.parametrize(
    ("row", "states", "status"),
    [
        (ALARMED, ["acknowledged"], "alarm"),
        (ALARMED, ["shelved"], "shelved"),
        (ALARMED, ["shelved", "new"], "alarm"),
        (ALARMED, [], "closed"),
        (QUIET, ["new"], "cleared"),
    ],
)
def test_what_people_did_about_an_alarm_shows_in_the_status(row, states, status):
    episode = {"kind": "condition", "active": row is ALARMED, "reason": "Vibration is high"}
    episodes = [episode | {"state": state} for state in states]
    assert entry("P1", row, episodes=episodes)["status"] == status


def test_time_left_is_the_sooner_of_two_spans_in_different_units():
    assert time_left({"remaining": 31.2}, HOURLY) == "about 31 h"
    assert time_left({"remaining": 31.2, "time_to_limit": 600}, HOURLY) == "about 10 min"
    assert time_left({"remaining": None}, HOURLY) is None


@settings(max_examples=40, deadline=None, derandomize=True)
@given(rows=st.integers(1, 3_000), points=st.integers(8, 600), seed=st.integers(0, 99))
def test_thinning_keeps_the_extremes_the_order_and_the_latest_rows(rows, points, seed):
    rng = np.random.default_rng(seed)
    time, values = rng.pareto(1, rows).cumsum(), rng.standard_cauchy(rows)
    values[1:][rng.random(rows - 1) < 0.2] = np.nan
    thin = thinned(History(time, {}, {"x": values}, {}), points)
    kept = thin.values["x"]
    assert len(kept) == len(thin.time) <= points and (np.diff(thin.time) > 0).all()
    assert (np.nanmin(kept), np.nanmax(kept)) == (np.nanmin(values), np.nanmax(values))
    np.testing.assert_array_equal(kept[-2:], values[-2:])


def test_a_machine_that_is_read_less_often_has_no_gaps_for_that():
    assert gaps_in(np.array([0.0, 24, 48, 72, 300, 324]), step=1) == [[72, 300]]


def test_small_changes_of_a_large_value_survive_rounding():
    values = np.array([101_325.01, 101_325.02, np.nan, 101_325.04, np.inf])
    answer = history_answer("P1", History(np.arange(5.0), {}, {"x": values}, {}), step=1)
    assert answer["sensors"]["x"]["values"] == [101_325.01, 101_325.02, None, 101_325.04, None]
