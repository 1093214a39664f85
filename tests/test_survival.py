"""The parts of remaining life that are plain statistics, against lifelines and known answers."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from forewarn.alarms.replacement import Costs
from forewarn.analyses.remaining.age import age_curves
from forewarn.analyses.remaining.backtest import backtest, service_ages
from forewarn.analyses.remaining.calibration import calibrate
from forewarn.analyses.remaining.distribution import (
    LEVELS,
    after_surviving,
    chance_within,
    expected_life,
    summary,
)
from forewarn.analyses.remaining.inputs import age_score
from forewarn.analyses.remaining.metrics import Outcomes, coverage
from forewarn.analyses.remaining.network import Network, loss_gradients
from forewarn.analyses.remaining.policy import ServiceCosts, cost_of_running
from forewarn.analyses.remaining.schedule import schedule
from forewarn.analyses.remaining.survival import Lifetimes, fit_weibull, kaplan_meier

TRUTH = stats.weibull_min(2.5, scale=100)


def curve(distribution):
    return distribution.ppf(LEVELS.clip(0, 0.9999))[None]


def lifetimes(count, seed=0):
    """Lives of TRUTH, half of them first seen in mid-life and many cut short."""
    rng = np.random.default_rng(seed)
    life = TRUTH.rvs(count, random_state=rng)
    entry = rng.uniform(0, 80, count) * (rng.random(count) < 0.5)
    exit = np.minimum(life, entry + rng.uniform(5, 150, count))
    return Lifetimes(entry, exit, exit == life, np.ones(count, bool)).select(life > entry)


def complete(lengths):
    yes = np.ones(len(lengths), bool)
    return Lifetimes(np.zeros(len(lengths)), np.array(lengths, float), yes, yes)


@pytest.mark.filterwarnings("ignore")
def test_kaplan_meier_and_weibull_agree_with_lifelines():
    lifelines, lives = pytest.importorskip("lifelines"), lifetimes(400)
    exit, entry = np.ceil(lives.exit), np.floor(lives.entry)  # with ties
    times, survival = kaplan_meier(exit, lives.failed, entry)
    reference = lifelines.KaplanMeierFitter().fit(exit, lives.failed, entry=entry)
    assert survival == pytest.approx(reference.predict(times).to_numpy())

    ours = fit_weibull(lives)
    reference = lifelines.WeibullFitter().fit(lives.exit, lives.failed, entry=lives.entry)
    assert (ours.shape, ours.scale) == pytest.approx((reference.rho_, reference.lambda_), rel=0.005)


def test_lives_of_unknown_start_give_the_distribution_of_whole_lives():
    rng = np.random.default_rng(0)
    ends = TRUTH.rvs((3_000, 30), random_state=rng).cumsum(axis=1) - 1_000
    left = np.where(ends > 0, ends, np.inf).min(axis=1)
    lives = Lifetimes(0 * left, np.minimum(left, 90), left < 90, left < 0)
    fit = fit_weibull(lives)
    assert (fit.shape, fit.scale) == pytest.approx((2.5, 100), rel=0.15)
    just_seen = summary(age_curves(lives).quantiles(age_score(np.array([np.nan]), np.zeros(1))))[0]
    assert just_seen == pytest.approx(left.mean(), rel=0.05)


def test_age_alone_gives_the_true_life_left_and_widens_with_few_failures():
    expected, low, high = summary(age_curves(lifetimes(3_000)).quantiles(np.array([60.0])))
    assert expected == pytest.approx(TRUTH.expect(lb=60, conditional=True) - 60, rel=0.04)
    ends = TRUTH.isf(TRUTH.sf(60) * np.array([0.95, 0.05])) - 60
    assert np.append(low, high) == pytest.approx(ends, rel=0.06)
    _, low, high = summary(age_curves(complete([95, 105])).quantiles(np.zeros(1)))
    assert low < 50 and high > 170


def test_a_curve_gives_its_distributions_chances_and_means():
    quantiles, times = curve(TRUTH).repeat(5, axis=0), np.array([0, 20, 80, 150, 1e6])
    assert chance_within(quantiles, times) == pytest.approx(TRUTH.cdf(times), abs=0.003)
    assert expected_life(quantiles[:1]) == pytest.approx(TRUTH.mean(), rel=0.005)
    later = after_surviving(quantiles[:1], np.array([60.0]))
    assert chance_within(later, 20) == pytest.approx(1 - TRUTH.sf(80) / TRUTH.sf(60), abs=0.005)
    assert np.isnan(chance_within(quantiles * np.nan, 20)).all()


def test_calibration_recovers_the_truth_from_censored_lives():
    rng = np.random.default_rng(0)
    score = rng.uniform(1, 2, 20_000)
    left, cut = score * TRUTH.rvs(20_000, random_state=rng), rng.uniform(0, 300, 20_000)
    seen = Outcomes(np.minimum(left, cut), left < cut)
    table = calibrate(score, seen.left, seen.failed, np.arange(20_000))
    assert (np.diff(table.curves, axis=0) >= 0).all() and (np.diff(table.curves) >= 0).all()
    expected, low, high = summary(table.quantiles(score))
    assert expected == pytest.approx(score * TRUTH.mean(), rel=0.08)
    truly_covered = ((low <= left) & (left <= high)).mean()
    assert truly_covered == pytest.approx(0.9, abs=0.01)
    assert coverage(table.quantiles(score), seen) == pytest.approx(truly_covered, abs=0.015)
    assert coverage(table.quantiles(score) / 2, seen) < 0.5


def test_the_networks_gradient_is_that_of_the_censored_logistic_likelihood():
    rng = np.random.default_rng(0)
    network = Network(
        [rng.normal(size=(3, 4)), rng.normal(size=(4, 2)) / 3], [np.ones(4), np.ones(2)]
    )
    inputs, target, failed = rng.normal(size=(9, 3)), rng.normal(size=9), np.arange(9) % 2

    def loss():
        centre, log_spread = network.activations(inputs)[-1].T
        fitted = stats.logistic(centre, np.exp(log_spread - 1) + 0.03)
        return -np.where(failed, fitted.logpdf(target), fitted.logsf(target)).mean()

    before, gradients = loss(), loss_gradients(network, inputs, target, failed)
    for part, gradient in zip(network.weights + network.biases, gradients, strict=True):
        step = 1e-7 * rng.normal(size=part.shape)
        part += step
        assert loss() - before == pytest.approx((gradient * step).sum(), rel=1e-3)
        part -= step


def test_a_new_machine_is_serviced_at_the_textbook_replacement_age():
    ages = np.arange(1, 250)
    rates = (1 + 4 * TRUTH.cdf(ages)) / TRUTH.sf(ages - 0.5).cumsum()
    costs = ServiceCosts(1, 5, cost_of_running(curve(TRUTH)[0], 1, 5))
    assert costs.wasted_life == pytest.approx(rates.min(), rel=0.01)
    assert costs.service_in(curve(TRUTH)) == pytest.approx(ages[rates.argmin()], rel=0.1)


def test_a_machine_that_fails_at_random_is_left_to_run():
    random = curve(stats.expon(scale=100))
    assert np.isnan(ServiceCosts(1, 5, cost_of_running(random[0], 1, 5)).service_in(random))


def test_a_machine_with_no_life_left_is_serviced_at_once():
    assert ServiceCosts(1, 5, 0.02).service_in(np.zeros((1, len(LEVELS)))) == 0


def test_under_a_limit_the_jobs_go_where_they_save_most():
    curves = np.vstack([curve(stats.weibull_min(6, scale=scale)) for scale in (30, 31, 32, 33)])
    costs, week = ServiceCosts(1, 5, 0.02), 7
    assert len(set(schedule(curves, costs, week, None) // week)) <= 2
    times = schedule(curves, costs, week, 1)
    assert len(set(times // week)) == 4
    by_day = np.array([costs.expected(curves, day) for day in np.arange(0, 42, 0.25)])
    by_week = by_day.reshape(6, -1, 4).min(axis=1)
    plans = [weeks for weeks in product(range(6), repeat=4) if len(set(weeks)) == 4]
    best = min(by_week[weeks, range(4)].sum() for weeks in plans)
    assert costs.expected(curves, times).sum() == pytest.approx(best, rel=0.005)


def test_a_planned_date_stands_only_until_the_next_plan():
    life, age = np.repeat([0, 1], 6), np.tile(np.arange(6.0), 2)
    service_in = np.array([9, 0, 2.5, 0, 1.5, 0, *[np.nan] * 6])
    assert service_ages(life, age, service_in, 2, review=2).tolist() == [5.5, np.inf]


def test_the_backtest_prices_foresight_and_a_fixed_age_as_theory_does():
    lives = complete(TRUTH.rvs(2_000, random_state=0))
    machines, costs = np.arange(2_000) % 20, Costs(5, 0, 1)
    foreseen = backtest(lives, lives, machines, 0.99 * lives.exit, costs)
    rates = foreseen.policies["cost_rate"].to_numpy()
    assert rates[:2] == pytest.approx(np.array([1, 5]) / TRUTH.mean(), rel=0.04)
    assert foreseen.saving[1] > 0.5 and foreseen.breakdowns == 0
    best_age = foreseen.policies["every"].iloc[-1]
    by_age = backtest(lives, lives, machines, np.full(2_000, best_age), costs)
    assert by_age.saving[0] == pytest.approx(0, abs=0.03)
