from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from forewarn.analyses.risk.features import Features
from forewarn.features.derived import Derived
from forewarn.features.tracker import Flag, Tracker
from forewarn.features.windows import window_mean, window_trend
from forewarn.sources.cells import Words
from forewarn.sources.schema import Readings, Schema

ROWS = 120
SCHEMA = Schema(["a", "b"], unit="unit", time="time", series=True, startup=2)
FEATURES = Features(Derived(["a", "b"], {"c": "a * b"}), {}, [0, 1, 2], 6, 4, True, ("h", 1))
seeds = st.integers(0, 999)


def readings_of(seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((ROWS, 2)) < 0.1, np.nan, rng.normal(size=(ROWS, 2)))
    machine, running = Words(rng.integers(0, 2, ROWS), ["A", "B"]), rng.random(ROWS) > 0.05
    return Readings(machine, np.arange(ROWS, dtype=float), values, {}, running * 1.0)


def features_of(readings, cuts=()):
    tracker = Tracker(SCHEMA, FEATURES.reach, 5, repairs={"A": [60.5]})
    matrix = np.full((ROWS, len(FEATURES.names)), np.nan)
    for rows in np.split(np.arange(ROWS), sorted(cuts)):
        for stretch in tracker.advance(readings.take(rows))[0]:
            matrix[rows[stretch.rows]] = FEATURES.of(stretch, [])
    return matrix


@given(seeds, st.integers(1, ROWS - 1))
def test_later_rows_never_change_earlier_features(seed, cut):
    readings = readings_of(seed)
    changed = Readings.joined(
        [readings.take(slice(cut)), readings_of(seed + 1).take(slice(cut, None))]
    )
    np.testing.assert_array_equal(features_of(changed)[:cut], features_of(readings)[:cut])


@given(seeds, st.sets(st.integers(1, ROWS - 1)))
def test_features_do_not_depend_on_how_readings_are_cut_up(seed, cuts):
    readings = readings_of(seed)
    np.testing.assert_array_equal(features_of(readings, cuts), features_of(readings))


def test_history_restarts_after_a_repair():
    readings = replace(
        readings_of(0),
        unit=Words.repeated("A", ROWS),
        values=np.where(np.arange(ROWS) > 60, 7.0, 1.0).repeat(2).reshape(-1, 2),
        running=np.ones(ROWS),
    )
    found = pd.DataFrame(features_of(readings), columns=FEATURES.names)
    assert list(found["age [h]"][[60, 61, 62]]) == [60, 0, 1]
    assert list(found["a level"][[60, 61]]) == [1, 7]
    assert not found["a change from baseline"].any()


def test_stops_and_start_ups_are_skipped():
    readings = replace(
        readings_of(0).take(slice(7)),
        unit=Words.repeated("A", 7),
        running=np.array([1, 0, 1, 1, 1, np.nan, 1]),
    )
    flags = Tracker(SCHEMA, 3, 5).advance(readings)[1]
    assert list(np.flatnonzero(flags == Flag.NOT_RUNNING)) == [1, 2, 3, 5]


@given(seeds, st.integers(1, 150))
def test_window_mean_against_pandas(seed, width):
    values = readings_of(seed).values
    plain = pd.DataFrame(values).rolling(width, min_periods=1).mean()
    np.testing.assert_allclose(window_mean(values, width), plain, atol=1e-12)


def test_the_trend_of_a_line_is_its_slope():
    np.testing.assert_allclose(window_trend(np.arange(30) * 0.5, 10)[9:], 0.5)
