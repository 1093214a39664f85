import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.mixture import GaussianMixture

from forewarn.analyses.health import params
from forewarn.analyses.health.learn import Reference, fit_normal, mixture_criteria
from forewarn.analyses.health.results import HealthStudy

MIXING = np.array([[1, 0.9, 0, 0.2], [0, 0.3, 1, -1], [0, 0, 0.2, 0.1], [0.1, 0, 0, 0.2]])


def correlated(rows, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, 4)) @ MIXING + 50


def fleet_of(machines, rows, memory):
    """Healthy machines, each with offsets of its own and slowly wandering readings."""
    rng = np.random.default_rng(0)
    noise = lfilter([1], [1, -memory], rng.normal(size=(rows + 200, machines, 4)), axis=0)[200:]
    values = (noise @ MIXING + rng.normal(0, 5, (machines, 4))).transpose(1, 0, 2).reshape(-1, 4)
    machine, cycle = np.divmod(np.arange(machines * rows), rows)
    return pd.DataFrame(values, columns=list("abcd")).assign(machine=machine, cycle=cycle)


def test_with_every_component_the_score_is_the_mahalanobis_distance():
    rows = correlated(500)
    centred = rows - rows.mean(axis=0)
    plain = (centred @ np.linalg.inv(np.cov(rows.T, bias=True)) * centred).sum(axis=1)
    normal = fit_normal(rows, None, params.Health(components=4), gaussians=0)
    np.testing.assert_allclose(normal.score(rows, "t2"), plain)


def test_the_frozen_mixture_against_scikit_learn():
    rows = np.vstack([correlated(300), correlated(300, 1) + 9])
    normal = fit_normal(rows, None, params.Health(components=2), gaussians=2)
    points = normal.components(rows)
    plain = -2 * GaussianMixture(2, reg_covar=1e-4, random_state=0).fit(points).score_samples(
        points
    )
    assert np.ptp(normal.score(rows, "mixture") - plain) < 1e-3


def test_the_criterion_finds_the_number_of_gaussians():
    rows = np.vstack([correlated(400, seed) + 12 * np.eye(4)[seed] for seed in range(3)])
    reference = Reference.of(rows, np.zeros(1_200), np.zeros(1_200), shuffled=True)
    assert np.argmin(mixture_criteria(reference, params.Health(criterion="bic"))) == 2


def test_a_broken_correlation_is_caught_and_a_missing_reading_is_not():
    normal = fit_normal(correlated(2_000), None, params.Health(components=2), gaussians=0)
    broken, missing = 50 + np.array([[1.5, -1.5, 0, 0], [2, np.nan, 0, 0.4]])
    assert normal.score(broken[None], "t2") > 40
    assert normal.score(missing[None], "t2") < 10


@pytest.mark.parametrize("method", ["t2", "mixture"])
def test_one_percent_means_one_percent_on_unseen_wandering_machines(project_of, method):
    project = project_of(fleet_of(150, 500, memory=0.9)).set(health={"method": method})
    project.set(health={"first_period": 0.99}).run("ingest", "split", "features", "health")
    assert 0.004 < project.metrics("health")["false_alarm_rate"] < 0.02


@pytest.mark.parametrize("scope", ["fleet", "machine"])
def test_a_fault_smaller_than_the_machines_differences_is_named(project_of, scope):
    table = fleet_of(10, 300, memory=0)
    table.loc[table["cycle"] >= 250, "c"] += 3
    project = project_of(table).set(health={"scope": scope}, history={"baseline": 120})
    scores = project.run().model.score(table)
    assert scores["health_alarm"][table["cycle"] < 120].isna().all()
    assert (scores["flags"][table["cycle"] < 120] == "warm-up").all()
    assert scores["health_alarm"][table["cycle"].between(120, 249)].mean() < 0.05
    assert scores["health_reason"][table["cycle"] > 256].str.contains("c high").mean() > 0.95


def test_with_too_few_failures_the_monitor_is_scored_against_the_log(project_of):
    table = fleet_of(6, 400, memory=0)
    table.loc[(table["machine"] < 2) & table["cycle"].between(280, 300), "a"] += 6
    log = pd.DataFrame({"machine": [0, 1], "cycle": 300})
    project = project_of(table, failures=log, horizon="20").run()
    assert project.metrics("test") == {}
    planning = project.result("health", HealthStudy).planning
    assert (planning.counts.caught, planning.counts.missed) == (2, 0)
