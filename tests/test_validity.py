"""Frozen sensors, silent machines and wrong times, as `score` meets them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forewarn.bundle.bundle import load_bundle
from forewarn.core.clock import Clock
from forewarn.features.memory import Memory, Scope, Segment
from forewarn.features.validity import Validity
from forewarn.project.simulate.fleet import fleet
from forewarn.scoring.recorded import Chronology
from forewarn.sources.cells import Cells, Words
from forewarn.sources.schema import Schema
from tests.test_bundle import STORED

ROWS = 4_000
SCHEMA = Schema(["a"], unit="unit", time="time", series=True, clock=Clock("dates"))


def sensors(seed):
    rng, rows = np.random.default_rng(seed), np.arange(ROWS)
    noise, on = rng.normal(size=ROWS), (rng.random(ROWS // 40) < 0.6).repeat(40)
    return {
        "noisy": (50 + noise).round(2),
        "coarse": (20 + 2 * np.sin(rows / 80) + 0.15 * noise).round(),
        "set-point": rng.integers(5, 9, ROWS // 200).repeat(200) * 1.0,
        "flow of a pump that stops": np.where(on, 30 + noise, 0),
        "valve that saturates": (95 + 8 * np.sin(rows / 50) + noise).clip(max=100),
        "counter of rare events": (rng.random(ROWS) < 0.01).cumsum() * 1.0,
        "never moved": np.zeros(ROWS),
    }


def screened(train, later):
    validity = Validity.from_readings(train[:, None], np.zeros(len(train)), np.ones(1, bool))
    memory = Memory([Segment(len(later), Scope.NOTHING, {})], len(later))
    return [column[:, 0] for column in validity.screen(later[:, None], memory)]


@pytest.mark.parametrize("kind", sensors(0))
def test_a_sensor_that_rests_as_it_did_in_training_is_not_stuck(kind):
    for seed in range(1, 6):
        assert not screened(sensors(0)[kind], sensors(seed)[kind])[1].any()


@pytest.mark.parametrize("kind", ["noisy", "flow of a pump that stops", "valve that saturates"])
def test_a_frozen_sensor_is_stuck_and_missing_even_if_it_froze_in_training_too(kind):
    train, later = sensors(0)[kind], sensors(1)[kind]
    frozen = np.quantile(train[train > 0], 0.3)
    train[1_000:1_500], later[2_000:] = frozen, frozen
    later[2_003::7] = np.nan
    values, stuck = screened(train, later)
    assert not stuck[:2_010].any()
    assert (stuck | np.isnan(later))[2_020:].all() and np.isnan(values[2_020:]).all()


def test_a_sensor_that_rests_beyond_its_range_keeps_its_reading():
    values, stuck = screened(sensors(0)["noisy"], np.zeros(30))
    assert (stuck[-1], values[-1]) == (True, 0)


def test_a_pump_with_frozen_transmitters_is_not_called_healthy(finished):
    table = fleet()[0].query("Pump == 'P105'")[60:160].reset_index(drop=True)
    table.iloc[40:, 2:] = table.iloc[40, 2:]
    scores = finished("fleet").model.score(table)
    assert scores["flags"][65:].str.contains("stuck").all()
    assert scores[["risk", "alarm", "health", "health_alarm"]][65:].isna().all(axis=None)


def test_the_first_readings_after_an_outage_are_flagged_and_not_called_quiet(finished):
    table = fleet()[0].query("Pump == 'P105'")[:200].drop(range(12_060, 12_130))
    after = finished("fleet").model.score(table).loc[12_130:]
    assert "after gap" in after["flags"].iloc[0]
    assert pd.isna(after["alarm"].iloc[0]) and after["alarm"].iloc[-1] == 0


def chronology(**times):
    codes = np.repeat(range(len(times)), [len(own) for own in times.values()])
    time = np.concatenate([np.array(own, float) for own in times.values()])
    return Chronology.from_times(Words(codes, list(times)), time, SCHEMA)


@pytest.mark.parametrize(
    ("times", "ahead"),
    [
        ([900, *range(1, 50)], [0]),
        ([*range(20), 30, *range(21, 50)], [20]),
        ([*range(20), *range(900, 905), *range(25, 50)], [20, 21, 22, 23, 24]),
        ([*range(20), 900, *range(21, 40), -900, *range(41, 50)], [20]),
        ([*range(30), *range(25, 50)], []),  # two exports that overlap
        ([*range(45, 50), *range(45)], []),  # two exports in the wrong order
        ([*range(48), 49, 48], []),
        (range(50, 0, -1), []),
    ],
)
def test_only_times_that_leap_ahead_of_their_place_are_doubted(times, ahead):
    assert list(np.flatnonzero(chronology(a=times).ahead)) == ahead


def test_a_machine_is_silent_only_if_another_goes_on_without_it():
    assert chronology(a=range(20), b=range(40)).silent == {"a": 19}
    assert chronology(a=range(20), b=range(100, 140)).silent == {}  # one run after another
    assert chronology(a=range(0, 100, 24), b=range(130)).silent == {}  # it is read seldom
    assert chronology(a=range(20), b=[*range(20), 900]).silent == {}  # one wrong time


@settings(max_examples=25)
@given(
    st.dictionaries(st.integers(0, 129), st.sampled_from([-4_000, 2.01, 365, 4_000]), max_size=3),
    st.sets(st.integers(1, 129), max_size=8),
)
def test_however_a_feed_is_cut_wrong_times_change_no_other_score(wrong, cuts):
    bundle, table = load_bundle(STORED / "model.forewarn"), pd.read_csv(STORED / "model.csv")[:130]
    clean = bundle.schema.parse(Cells.from_frame(table, "The feed"))
    days = np.array([wrong.get(row, 0) for row in range(len(table))])
    feed, scorer = replace(clean, time=clean.time + 86_400 * days), bundle.scorer()
    pieces = [scorer.score(feed.take(rows)) for rows in np.split(table.index, sorted(cuts))]
    found = pd.DataFrame({name: np.hstack([own[name] for own in pieces]) for name in pieces[0]})
    expected = pd.DataFrame(bundle.scorer().score(clean.take(days == 0)))
    assert expected["health_alarm"].sum() > 0
    pd.testing.assert_frame_equal(found[days == 0].reset_index(drop=True), expected)
