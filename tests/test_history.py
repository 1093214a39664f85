"""The tracker and its memory, against plain references and under any cutting of the feed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forewarn.core import archive
from forewarn.features.branches import Track
from forewarn.features.derived import Derived
from forewarn.features.flags import Flag
from forewarn.features.lives import KnownLives
from forewarn.features.memory import Memory, Scope, Segment
from forewarn.features.tracker import Tracker
from forewarn.features.transforms import Transforms
from forewarn.features.validity import Validity
from forewarn.features.windows import window_mean, window_trend
from forewarn.sources.cells import Words
from forewarn.sources.schema import Readings, Schema

ROWS = 120
SCHEMA = Schema(["a", "b"], unit="unit", time="time", series=True, startup=2)
VALIDITY = Validity(np.array([4, np.inf]), np.full((1, 2), np.nan), np.array([[-9, -9], [9, 9]]))
TRANSFORMS = Transforms(
    SCHEMA, VALIDITY, Derived(["a", "b"], {"c": "a * b"}), baseline=5, lives=KnownLives(new_until=9)
)
COLUMNS = ["age", "position", "level", "trend", "baseline", "smooth", "in time", "ever", "stuck"]
seeds = st.integers(0, 999)
cuts = st.sets(st.integers(1, ROWS - 1))


def readings_of(seed):
    """Two machines that take turns, with missing readings, stops, a freeze and an outage."""
    rng, rows = np.random.default_rng(seed), np.arange(ROWS)
    values = rng.normal(size=(ROWS, 2))
    values[30:50, 0] = 1
    values[rng.random((ROWS, 2)) < 0.1] = np.nan
    time, running = rows // 2 + 40.0 * (rows >= 90), rng.random(ROWS) > 0.05
    return Readings(Words(rows % 2, ["A", "B"]), time, values, {}, running * 1.0)


def one_machine(values, time=None, running=None):
    values = np.asarray(values, float)
    time = np.arange(len(values)) if time is None else np.asarray(time)
    running = np.ones(len(values)) if running is None else np.asarray(running)
    machine = Words.repeated("A", len(values))
    return Readings(machine, time * 1.0, np.column_stack([values, values]), {}, running)


def features_of(readings, cuts=(), stored=False):
    tracker = Tracker(TRANSFORMS, repairs={"A": [30.5]})
    found, flags = np.full((len(readings), len(COLUMNS)), np.nan), []
    for rows in np.split(np.arange(len(readings)), sorted(cuts)):
        flags.append(np.zeros(len(rows), np.int32))
        for batch in tracker.batches(readings.take(rows), flags[-1]):
            b = batch.values[:, 1:2]
            recent = batch.window("recent", b, 6)
            parts = [
                *(batch.age, batch.position, recent.mean(4), recent.trend(6), batch.baseline[:, 1]),
                batch.exponential_mean("smooth", b, 3),
                batch.exponential_mean("in time", b, 3, in_time=True, scope=Scope.LIFE),
                batch.accumulate("ever", np.nan_to_num(b), scope=Scope.MACHINE),
                batch.stuck[:, 0],
            ]
            found[rows[batch.rows]] = np.column_stack(parts)
        if stored:
            kind = dict[str, Track]
            tracker.tracks = archive.from_bytes(archive.to_bytes(tracker.tracks, kind), kind)
    return pd.DataFrame(found, columns=COLUMNS).assign(flags=np.concatenate(flags))


def assert_equal(found, expected):
    np.testing.assert_array_equal(found, expected)


@given(seeds, st.integers(1, ROWS - 1))
def test_later_rows_never_change_earlier_features(seed, cut):
    readings, other = readings_of(seed), readings_of(seed + 1)
    changed = Readings.joined([readings.take(slice(cut)), other.take(slice(cut, None))])
    assert_equal(features_of(changed)[:cut], features_of(readings)[:cut])


@given(seeds, cuts)
def test_features_do_not_depend_on_how_readings_are_cut_up(seed, cuts):
    readings = readings_of(seed)
    assert_equal(features_of(readings, cuts), features_of(readings))


def test_the_tracks_are_all_of_the_state():
    readings = readings_of(0)
    assert_equal(features_of(readings, [7, 40, 91], stored=True), features_of(readings))


@settings(max_examples=150)
@given(
    seeds,
    cuts,
    st.dictionaries(
        st.integers(0, ROWS - 1),
        st.tuples(st.sampled_from([-1e6, 200.25, 1e4, 1e6]), st.sampled_from([1, 1, 2, 30])),
        max_size=3,
    ),
)
def test_wrong_times_change_no_other_readings_features(seed, cuts, wrong):
    """Each wrong reading, or burst of them, is slipped in before a right one."""
    clean = readings_of(seed)
    pieces, is_right, start = [], [], 0
    for row, (shift, burst) in sorted(wrong.items()):
        burst = 1 if shift < 0 else burst  # many in the past are a history with an outage
        stray = clean.take(np.full(burst, row))
        stray = replace(stray, time=stray.time + shift + 1e3 * row + np.arange(burst))
        pieces += [clean.take(slice(start, row)), replace(stray, values=stray.values + 3)]
        is_right += [True] * (row - start) + [False] * burst
        start = row
    feed = Readings.joined([*pieces, clean.take(slice(start, None))])
    found = features_of(feed, cuts)
    assert_equal(found, features_of(feed))
    assert_equal(found[is_right + [True] * (ROWS - start)], features_of(clean))


@pytest.mark.parametrize("ahead", [4, 9.5, 20])
def test_the_feed_passes_a_wrong_time_unharmed(ahead):
    clean = one_machine(np.random.default_rng(0).normal(size=60))
    feed = Readings.joined(
        [clean.take(slice(8)), one_machine([7], [7 + ahead]), clean.take(slice(8, None))]
    )
    assert_equal(features_of(feed).drop(8), features_of(clean))


def test_a_late_reading_from_within_an_outage_erases_nothing():
    time = [*range(10), *range(100, 110)]
    clean = one_machine(np.arange(20), time)
    late = one_machine([5, 5, 5], [20, 3, 104])
    found = features_of(Readings.joined([clean.take(slice(15)), late, clean.take(slice(15, None))]))
    assert_equal(found.drop([15, 16, 17]), features_of(clean))
    assert list(found["flags"].to_numpy()[[16, 17]] & ~Flag.NEW_MACHINE) == [
        Flag.LATE,
        Flag.REPEATED,
    ]


def test_history_restarts_after_a_repair():
    found = features_of(one_machine(np.where(np.arange(60) > 30, 7, 1)))
    assert list(found["age"][[30, 31, 32]]) == [30, 0, 1]
    assert found.loc[[30, 31], ["level", "baseline", "ever"]].to_numpy().tolist() == [
        [1, 1, 31],
        [7, 7, 38],
    ]


def test_an_outage_restarts_the_windows_but_not_the_life():
    found = features_of(one_machine([1] * 5 + [7] * 2, [0, 1, 2, 3, 4, 29, 30]))
    assert list(found.loc[5, ["age", "position", "level", "baseline"]]) == [29, 0, 7, 1]


def test_a_machine_that_is_read_seldom_has_no_outages():
    found = features_of(one_machine(np.arange(9), 100 + 50 * np.arange(9)))
    assert list(found["position"][2:]) == list(range(7))


def test_stops_and_start_ups_are_skipped():
    found = features_of(one_machine(range(7), running=[1, 0, 1, 1, 1, np.nan, 1]))
    assert list(np.flatnonzero(found["flags"].to_numpy() & Flag.NOT_RUNNING)) == [1, 2, 3, 5]


def test_exponential_means_against_pandas():
    rng = np.random.default_rng(0)
    values, time = rng.normal(size=15), rng.integers(1, 3, 15).cumsum()
    values[[0, 6]] = np.nan
    found, series = features_of(one_machine(values, time)), pd.Series(values)
    np.testing.assert_allclose(found["smooth"], series.ewm(halflife=3 * np.log(2)).mean())
    timed = series.ewm(
        halflife=pd.Timedelta(seconds=3 * np.log(2)), times=pd.to_datetime(time * 1e9)
    )
    np.testing.assert_allclose(found["in time"], timed.mean(), atol=1e-6)


@given(seeds, st.integers(1, 150))
def test_window_mean_against_pandas(seed, width):
    values = readings_of(seed).values
    plain = pd.DataFrame(values).rolling(width, min_periods=1).mean()
    np.testing.assert_allclose(window_mean(values, width), plain, atol=1e-12)


@given(seeds)
def test_a_streak_is_the_recurrence_that_it_stands_for(seed):
    grows, holds = np.random.default_rng(seed).random((2, 30, 3)) < [[[0.7]], [[0.2]]]
    before = {"run/streak": np.array([[0.0, 5, 2]])}
    shares = [Scope.NOTHING, Scope.RUN, Scope.LIFE]

    def memory():
        return Memory([Segment(10, own, before) for own in shares], 30)

    expected = memory().accumulate("streak", grows, grows | holds)
    assert_equal(memory().streak("streak", grows, holds), expected)


def test_the_trend_of_a_line_is_its_slope():
    np.testing.assert_allclose(window_trend(np.arange(30) * 0.5, 10)[9:], 0.5)
