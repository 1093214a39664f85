"""The health monitor's parts, against known answers and plain references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

from forewarn.analyses.health.charts import LATEST, WINDOW, impute, recent_mean
from forewarn.analyses.health.fit_charts import upper_quantile
from forewarn.analyses.health.fit_pca import fit_pca, mixture_criteria, with_mixture
from forewarn.analyses.health.params import Health
from forewarn.analyses.health.reasons import departure
from forewarn.analyses.health.unlabelled_faults import find_faults
from forewarn.analyses.health.wander import wander_covariances
from forewarn.core.arrays import z_scores
from forewarn.dataset.sentinels import find_sentinels
from tests.test_health import MIXING, noise


def correlated(rows, seed=0):
    return noise(rows, 4, seed=seed) @ MIXING + 50


def test_with_every_component_the_score_is_the_mahalanobis_distance():
    rows = correlated(500)
    centred = rows - rows.mean(axis=0)
    plain = (centred @ np.linalg.inv(np.cov(rows.T, bias=True)) * centred).sum(axis=1)
    np.testing.assert_allclose(fit_pca(rows, components=4).score(rows, "t2"), plain)


def test_the_frozen_mixture_against_scikit_learn():
    rows = np.vstack([correlated(300), correlated(300, 1) + 9])
    model = with_mixture(fit_pca(rows, components=2), rows, gaussians=2)
    points = model.components(rows)
    plain = GaussianMixture(2, reg_covar=1e-4, random_state=0).fit(points).score_samples(points)
    assert np.ptp(model.score(rows, "mixture") + 2 * plain) < 1e-3


def test_the_criterion_finds_the_number_of_gaussians():
    rows = np.vstack([correlated(400, seed) + 12 * np.eye(4)[seed] for seed in range(3)])
    assert np.argmin(mixture_criteria(fit_pca(rows, 0.9), rows, Health(criterion="bic"))) == 2


@given(st.integers(0, 1_000))
def test_imputed_rows_have_the_distance_of_the_readings_that_they_hold(seed):
    covariance, rows = MIXING.T @ MIXING, noise(20, 4, seed=seed)
    present = noise(20, 4, seed=seed + 1) > -0.5
    filled = impute(np.where(present, rows, np.nan), precision := np.linalg.inv(covariance))
    plain = [
        row[held] @ np.linalg.solve(covariance[np.ix_(held, held)], row[held])
        for row, held in zip(rows, present, strict=True)
    ]
    np.testing.assert_allclose((filled @ precision * filled).sum(axis=1), plain, atol=1e-8)


def test_a_recent_mean_builds_over_its_window_and_clears_at_once():
    means = recent_mean(np.r_[np.ones(40), np.zeros(20)])
    np.testing.assert_allclose(means[:WINDOW], np.arange(1, WINDOW + 1) / WINDOW)
    assert not means[40 + LATEST - 1 :].any()


def test_a_quantile_beyond_the_rows_follows_an_exponential_tail():
    scores = -np.log(np.linspace(1, 0, 500, endpoint=False))
    assert upper_quantile(scores, 1e-4) == pytest.approx(-np.log(1e-4), rel=0.1)


def test_wander_is_allowed_for_only_where_it_was_seen():
    drift = np.linspace(0, 10, 1_000)[:, None] + np.sin(np.arange(1_000) / 20)[:, None]
    allowance, _ = wander_covariances(z_scores(noise(1_000, 3) / 5 + drift * [1, 1, 0]))
    together, apart, steady = np.array([[1, 1, 0], [1, -1, 0], [0, 0, 1]])
    assert together @ allowance @ together > 20
    assert apart @ allowance @ apart < 0.01 > steady @ allowance @ steady


@pytest.mark.parametrize(
    ("episodes", "is_fault"),
    [([(500, 700)], True), ([(1_500, 2_000)], True), ([(700, 2_000)], False),
     ([(start, start + 50) for start in range(100, 2_000, 300)], False)],
    ids=["once", "to the end", "a new normal", "a recurring mode"],
)  # fmt: skip
def test_which_departures_in_training_are_faults(episodes, is_fault):
    values, departed = noise(2_000, 3), np.zeros(2_000, bool)
    for start, stop in episodes:
        departed[start:stop] = True
    values[departed, 0] += 12
    found = find_faults(values, np.arange(2_000) < 1_000, restarts=np.zeros(2_000, bool))
    assert found[departed].mean() == is_fault
    assert found[~departed].sum() <= 3 * WINDOW


def test_a_code_is_a_sentinel_only_far_from_the_sensors_range():
    values = np.c_[[5.1, 5.3, -9_999, -1, 3.4e38, 700], [990, 999, 1_010, 1_001, 6_553.5, 995]]
    assert np.argwhere(find_sentinels(values[:5])).tolist() == [[2, 0], [3, 0], [4, 0], [4, 1]]
    assert not find_sentinels(values[5:], np.array([[5.1, 990], [5.3, 1_010]])).any()


def test_a_reason_has_the_digits_that_show_the_difference():
    assert departure("Oil", 63.123, 55.01, False) == "Oil high: 63.1, expected 55.0"
    assert (
        departure("Fan", 2388.051, 2388.212, True)
        == "Fan low: 2388.05 on average, expected 2388.21"
    )
