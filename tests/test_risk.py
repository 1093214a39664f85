"""Failure risk on small simulated fleets: its inputs, its savings and what it claims."""

import numpy as np
import pandas as pd
import pytest

from forewarn.analyses import analyses
from forewarn.analyses.risk import first_screen, training
from forewarn.analyses.risk.evaluate import Evaluation
from forewarn.analyses.risk.feature_choice import time_scales
from forewarn.analyses.risk.savings import MODEL
from forewarn.analyses.risk.training import Training, load_matrix
from forewarn.core.clock import Clock
from forewarn.dataset.dataset import LIFE, TIME, UNIT
from tests.project import stages_until

START, HOUR, HOURS = pd.Timestamp("2025-01-06"), pd.Timedelta("1h"), 900


def fleet(sign=0.0, wear_out=1.0, blackout=0):
    """Twelve pumps. `sign` is the rise in vibration before a failure; 1 is failing at random."""
    rng, tables, log = np.random.default_rng(0), [], []
    for number in range(12):
        hours, ends = np.arange(HOURS), (20 + 150 * rng.weibull(wear_out, 30)).astype(int).cumsum()
        left = ends[np.searchsorted(ends, hours)] - hours
        table = pd.DataFrame(
            {
                "pump": f"P{number}",
                "time": START + hours * HOUR,
                "vibration": rng.normal(size=HOURS) + sign * np.exp(-left / 12),
                "faults": rng.poisson(0.05, HOURS).cumsum(),
            }
        )
        tables.append(table[left > blackout] if number % 2 else table)
        log += [
            (f"P{number}", START + end * HOUR, START + (end + 1) * HOUR)
            for end in ends[ends < HOURS]
        ]
    return pd.concat(tables), pd.DataFrame(log, columns=["pump", "start", "end"])


@pytest.fixture
def project_on(project_of):
    def made(**kind):
        table, log = fleet(**kind)
        project = project_of(table, failures=log, horizon="18h")
        return project.set(compare={"candidates": ["logistic"]}, split={"folds": 3})

    return made


def study_of(project):
    return analyses()["risk"].load_study(project.run(*stages_until("backtest")).folder)


def test_levels_and_increments_against_pandas(project_on):
    project = project_on().run("ingest", "split", "features")
    prepared = project.result("training", Training)
    matrix = pd.DataFrame(
        load_matrix(project / "data/features.npy"), columns=prepared.features.names
    )
    first_life = prepared.rows["fw:life"] == prepared.rows["fw:life"][0]
    rows, (short, long, *_) = matrix[first_life], prepared.features.scales
    times = pd.to_datetime(prepared.rows[TIME][first_life], unit="s")

    def mean(values, scale):
        return values.ewm(
            halflife=pd.Timedelta(seconds=scale.length * np.log(2)), times=times
        ).mean()

    trend = mean(rows["vibration"], short) - mean(rows["vibration"], long)
    np.testing.assert_allclose(rows[f"vibration trend over {long.name}"], trend, atol=1e-6)
    rise = np.log1p(mean(rows["faults"].diff(), long) * long.length / 3_600)
    np.testing.assert_allclose(rows[f"faults rise over {long.name} (log)"], rise, atol=1e-6)


def test_the_scales_reach_from_a_few_readings_to_past_the_horizon():
    scales = time_scales(Clock("dates", 60), horizon=48 * 3_600, window=20, smoothing=8)
    assert [scale.name for scale in scales] == ["4 min", "20 min", "6 h", "24 h", "4 days"]


def test_a_thinned_history_sets_as_good_an_alarm(project_on, monkeypatch):
    monkeypatch.setattr(training, "_MOST_CELLS", 10_000)
    monkeypatch.setattr(training, "_LEAST_ROWS_IN_A_HORIZON", 6)
    project = project_on(sign=6).run(*stages_until("evaluate"))
    rows = project.result("training", Training).rows
    assert rows.groupby(UNIT)[TIME].diff().median() == 3 * 3_600
    assert project.metrics("test")["recall"] > 0.85
    assert project.metrics("test")["precision"] > 0.7


def test_a_history_too_long_to_hold_is_learned_from_whole_lives(project_on, monkeypatch):
    whole = project_on(sign=6).run(*stages_until("features")).result("training", Training)
    cells = len(whole.rows) * len(whole.features.described)
    monkeypatch.setattr(training, "_MOST_THINNED_CELLS", 0.6 * cells)
    monkeypatch.setattr(training, "_LEAST_FAILURES", 10)
    project = project_on(sign=6).run(*stages_until("evaluate"))
    kept = project.result("training", Training).rows.groupby(LIFE).size()
    assert 0.4 < kept.sum() / len(whole.rows) < 0.6
    assert kept.equals(whole.rows.groupby(LIFE).size()[kept.index])
    assert project.metrics("test")["recall"] > 0.85


def test_failures_in_gaps_are_missed_and_a_catch_costs_its_repair(project_on):
    study = study_of(project_on(sign=6, blackout=30))
    test, counts = study.evaluation, study.evaluation.counts
    assert test.unseen >= 4
    assert counts.missed - test.unseen <= 1
    assert f"{test.unseen} of the failures came in a gap" in first_screen.conclusion(study)
    cost = 1_000 * counts.caught + 5_000 * counts.missed + 150 * counts.false_alarms
    without_sensors = test.savings.policies.query("not sensors")["cost"]
    assert test.savings.cost_of(MODEL) == cost
    assert test.metrics["saving"] == without_sensors.min() - cost
    assert test.planning.events["lead [h]"].min() >= 6


def test_noise_gets_no_alarm_and_a_forced_one_is_no_success(project_on):
    project = project_on()
    study = study_of(project)
    assert study.operating.is_off
    assert first_screen.verdict(study.evaluation) == "no skill"
    assert study.metrics["saving"] <= 0
    project.set(threshold={"min_recall": 1}).run("threshold", "evaluate")
    study = analyses()["risk"].load_study(project.folder)
    assert study.metrics["recall"] > 0.8
    assert "Do not act on it" in first_screen.conclusion(study)
    assert not any("caught" in card.label for card in first_screen.cards(study))


def test_where_age_does_the_work_the_sensors_save_nothing(project_on):
    project = project_on(wear_out=6).run(*stages_until("evaluate"))
    test = project.result("evaluation", Evaluation)
    assert test.beats_baseline
    assert not project.frozen("risk").uses_sensors
    assert test.savings.saving.high <= 0


def test_a_lead_that_the_horizon_cannot_give_is_refused(project_on):
    with pytest.raises(SystemExit, match=r"min_lead is 18h, which leaves no time"):
        project_on().set(threshold={"min_lead": "18h"}).run(*stages_until("threshold"))


def test_failed_seconds_are_counted_as_failures(project_of):
    rng, seconds = np.random.default_rng(0), np.arange(6_000)
    jammed = seconds % 200 >= 170
    table = pd.DataFrame({"time": START + pd.to_timedelta(seconds, "s"), "failure": jammed * 1})
    table["current"] = rng.normal(size=6_000) + 3 * jammed
    project = project_of(table).set(compare={"candidates": ["logistic"]})
    test = project.run(*stages_until("evaluate")).metrics("test")
    assert (test["caught"], test["missed"]) == (6, 0)
    assert test["saving"] <= 6 * 4_000
