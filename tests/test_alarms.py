from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from forewarn.alarms import ranking
from forewarn.alarms.events import Counts, Timeline
from forewarn.alarms.intervals import Resampler, average_precision_interval, share_interval
from forewarn.alarms.policy import Policy
from forewarn.analyses.risk.params import Threshold
from forewarn.analyses.risk.threshold import sweep
from forewarn.dataset.dataset import LABEL, LIFE, TIME

seeds = st.integers(0, 999)


def lives(count, rows=40, horizon=5, policy=None):
    """Each life ends in a failure at its last row."""
    life, time = np.divmod(np.arange(count * rows), rows)
    left = rows - 1 - time
    return Timeline(left <= horizon, life, time, life, left, horizon, policy or Policy(hold_off=5))


@given(st.lists(st.booleans(), min_size=1), st.integers(1, 4), st.integers(0, 3))
def test_k_of_n_against_a_loop(over, k, spare):
    n = k + spare
    plain = [sum(over[max(at - n + 1, 0) : at + 1]) >= k for at in range(len(over))]
    assert list(Policy(k, n).sustained(np.array(over, float)) > 0) == plain


def test_a_standing_alarm_is_raised_once_in_each_hold_off():
    on = np.arange(30) >= 4
    assert list(Policy(hold_off=10).raised(on, np.arange(30))) == [4, 14, 24]


def test_one_failure_is_one_event():
    on = np.zeros(120, bool)
    on[[3, 4, 31, 36, 37, 38, 39]] = True  # false once; then early, and in time
    on[71] = True  # early, but gone before the horizon: false, and the failure is missed
    outcomes = lives(3).outcomes(on)
    assert outcomes.counts == Counts(caught=1, missed=2, false_alarms=2)
    assert list(outcomes.lead[outcomes.caught]) == [3]


@pytest.mark.parametrize(
    ("left_while_on", "min_lead", "lead"),
    [
        ([59, *range(13)], 10, 12),  # an early blip earns nothing
        ([*range(15), *range(17, 41)], 10, 40),  # a short lapse does not end the alarm
        ([*range(10)], 10, None),
        ([*range(10)], 9, 9),
    ],
)
def test_lead_counts_from_the_alarm_that_lasts(left_while_on, min_lead, lead):
    timeline = replace(lives(1, 100, 30, Policy(hold_off=30)), min_lead=min_lead)
    outcomes = timeline.outcomes(np.isin(timeline.left, left_while_on))
    assert outcomes.counts == (Counts(1, 0, 0) if lead else Counts(0, 1, 0))
    assert list(outcomes.lead[outcomes.caught]) == ([lead] if lead else [])


def test_machine_time_follows_each_machines_rate_and_skips_gaps():
    time = np.r_[0:48, 100:124, 0:240:24].astype(float)
    life = np.r_[np.zeros(72, int), np.ones(10, int)]
    timeline = Timeline(time < 0, life, time, life - 2, time + np.inf, 48)
    assert timeline.durations.sum() == 72 + 240
    assert timeline.time_in_alarm(life == 1) == pytest.approx(240 / 312)


def test_a_run_of_marked_rows_is_one_failure():
    marked = np.isin(np.arange(100), [*range(10, 30), *range(60, 70)])
    rows = pd.DataFrame({LABEL: marked * 1.0, LIFE: 0, TIME: np.arange(100.0)})
    on = np.isin(np.arange(100), [*range(15, 30), 80, 81])
    timeline = Timeline.from_marked_rows(rows, Policy(hold_off=15))
    assert timeline.outcomes(on).counts == Counts(caught=1, missed=1, false_alarms=1)


@given(seeds, st.sampled_from([None, 5]))
def test_the_sweep_against_one_threshold_at_a_time(seed, horizon):
    scores = np.random.default_rng(seed).random(120).round(3)
    own = lives(3, policy=Policy(2, 3, 5))
    timeline = own if horizon else Timeline(own.due, own.life, own.time, own.event, own.left)
    curve = sweep(timeline, scores, Threshold())
    assert curve["caught"].is_monotonic_increasing
    for cut, *counts in curve.iloc[:, :4].itertuples(index=False):
        assert timeline.outcomes(timeline.sustained(scores) >= cut).counts == Counts(*counts)


@given(seeds)
def test_ranking_against_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    label, weight = np.arange(200) % 7 == 0, rng.random(200)
    score = (label + rng.normal(size=200)).round(1)
    for ours, theirs in [
        (ranking.average_precision, metrics.average_precision_score),
        (ranking.roc_auc, metrics.roc_auc_score),
    ]:
        assert ours(label, score, weight) == pytest.approx(
            theirs(label, score, sample_weight=weight)
        )


@pytest.mark.parametrize("hits", [57, 54, 30])
def test_an_interval_of_rows_is_clopper_pearson(hits):
    hit = np.arange(57) < hits
    found, exact = share_interval(hit, ~hit, Resampler(None, 20_000)), binomtest(hits, 57)
    assert (found.low, found.high) == pytest.approx(exact.proportion_ci(), abs=0.006)


def test_a_perfect_ranking_is_not_certain():
    label = np.arange(2_000) < 57
    assert average_precision_interval(label, label * 1.0, Resampler(None, 2_000)).low < 0.97


@pytest.mark.parametrize(("machines", "recall"), [(None, 0.8), (None, 0.98), (12, 0.8)])
def test_recall_intervals_cover(machines, recall):
    rng, covered = np.random.default_rng(0), []
    group = machines and np.arange(60) % machines
    for seed in range(300):
        # Machines differ, so their failures are not independent.
        chance = rng.beta(2 * recall, 2 * (1 - recall), machines)[group] if machines else recall
        hit = rng.random(60) < chance
        found = share_interval(hit, ~hit, Resampler(group, 500, seed))
        covered.append(found.low <= recall <= found.high)
    assert np.mean(covered) >= 0.93


def test_average_precision_intervals_cover():
    rng = np.random.default_rng(0)

    def drawn(rows):
        label = rng.random(rows) < 0.035
        return label, 3 * label + rng.normal(size=rows)

    truth = ranking.average_precision(*drawn(1_000_000))
    found = [average_precision_interval(*drawn(1_000), Resampler(None, 400)) for _ in range(200)]
    assert np.mean([own.low <= truth <= own.high for own in found]) >= 0.93
    assert np.mean([own.high - own.low for own in found]) < 0.3
