"""The published figures, on the public data."""

import pandas as pd
import pytest

from benchmarks.source import reproduced
from forewarn.analyses.health.results import HealthStudy
from forewarn.project.params_file import load_params
from tests.project import FEW_CANDIDATES, QUICK, Project, stages_until


def test_the_ai4i_source_is_reproduced(mirror, tmp_path):
    project = Project.init(tmp_path, "ai4i").as_in_source("ai4i")
    found = reproduced(project.run(*stages_until("evaluate")))
    assert found["caught"] + found["missed"] == 68
    assert (found["label consistency"], found["mean training power"]) == (0.9973, 6282.618)
    logistic = ["Logistic", "Balanced logistic", "L1 logistic"]
    assert [found[f"CV: {name} regression"] for name in logistic] == pytest.approx(
        [0.500, 0.459, 0.451], abs=0.0015
    )
    assert found["CV: Random forest"] == pytest.approx(0.893, abs=0.005)
    assert found["ablation gain"] == pytest.approx(0.10, abs=0.015)
    assert found["average_precision"] >= 0.87


def test_the_limits_of_ai4i_are_found(finished):
    rules = (finished("ai4i") / "tables/rules.csv").read_text("utf-8")
    assert "Rotational speed [rpm] < 1380 and Temperature difference [K] < 8.6" in rules


def test_the_turbofan_source_is_reproduced(copy_of):
    study = copy_of("turbofan").as_in_source("turbofan").run("health").result("health", HealthStudy)
    assert round(study.explained, 3) == 0.792
    assert list(study.bands.iloc[0, -2:]) == [33, 33]


def test_turbofan(finished):
    project = finished("turbofan")
    assert project.metrics("test")["average_precision"] >= 0.94  # with quick params
    assert project.metrics("health")["detection_rate"] >= 0.99
    assert project.metrics("health")["false_alarm_rate"] <= 0.018


def test_a_file_column_names_the_machine_of_a_dataframe(mirror, finished):
    table = pd.read_csv(mirror / "skab/valve1/3.csv", sep=";")
    flags = finished("pump").model.score(table.assign(file="valve1/3"))["flags"]
    assert (flags == "warm-up").sum() == 400


def test_pump(finished):
    health = finished("pump").metrics("health")
    assert health["f1"] >= 0.8
    assert health["false_alarm_rate"] <= 0.135


@pytest.mark.parametrize(("path", "sensors"), [("ai4i/ai4i2020.csv", 5), ("skab", 8)])
def test_init_needs_no_help(mirror, tmp_path, path, sensors):
    project = Project.init(tmp_path, data=mirror / path)
    assert len(load_params(project / "params.yaml").data.sensors) == sensors
    project.set(**QUICK).set(compare=FEW_CANDIDATES)
    assert project.run(*stages_until("evaluate")).metrics("test")["caught"]
