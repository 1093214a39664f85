"""Remaining life and the plan, from a project's files to `score`, `plan` and Python."""

from contextlib import chdir
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import forewarn
from forewarn.analyses.remaining.analysis import ANALYSIS
from forewarn.analyses.remaining.inputs import Past
from forewarn.analyses.remaining.results import RemainingStudy
from forewarn.bundle.bundle import load_bundle, save_bundle
from forewarn.cli import main
from forewarn.core.errors import ForewarnError
from forewarn.dataset.dataset import LIFE
from tests.lives import HOUR, STAGES, censored_fleet, fading_cells, with_remaining_alone
from tests.project import Project

COLUMNS = ["remaining_low", "remaining", "remaining_high"]
CELLS = {"run_to_failure": True, "unit": "cell", "time": "cycle"}
READINGS, LOG, _ = censored_fleet()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Trained with no horizon, on lives of which half are censored."""
    return with_remaining_alone(Project.bare(tmp_path_factory.mktemp("p"), READINGS, failures=LOG))


@pytest.fixture(scope="module")
def study(project):
    return project.result("remaining", RemainingStudy)


@pytest.fixture(scope="module")
def unseen():
    """Another fleet's readings, log and true life left."""
    readings, log, truth = censored_fleet(machines=80, seed=1)
    readings["machine"], log["machine"] = "new " + readings["machine"], "new " + log["machine"]
    return readings, log, truth


def covered(scores, truth):
    return ((scores["remaining_low"] <= truth) & (truth <= scores["remaining_high"])).mean()


def section_of(project, tmp_path):
    study, data = project.result("remaining", RemainingStudy), project.data
    return ANALYSIS.report(study, data.dataset, data.split, tmp_path / "plots")


def test_a_censored_fleet_gets_an_unbiased_steady_estimate_with_an_honest_interval(project, unseen):
    readings, log, truth = unseen
    scores = project.model.score(readings, log)
    assert scores["remaining"].mean() == pytest.approx(truth.mean(), rel=0.1)
    assert 0.85 < covered(scores, truth) < 0.95
    assert (np.diff(scores[COLUMNS]) >= 0).all()
    assert scores["remaining"].diff().abs().median() < 3
    metrics = project.metrics("remaining")
    assert metrics["rmse"] < 0.7 * metrics["age_rmse"] and metrics["width"] < metrics["age_width"]
    assert metrics["plan_saving"] > 0.3


@pytest.mark.parametrize("rows", [1, 20])
def test_the_interval_holds_for_a_few_readings_of_an_unknown_machine(project, unseen, rows):
    readings, _, truth = unseen
    hour = readings["time"].dt.hour + 24 * readings["time"].dt.day
    slices = readings.assign(machine=readings["machine"] + "/" + (hour // 100).astype(str))
    chosen = (hour % 100 < rows).to_numpy()
    assert covered(project.model.score(slices[chosen]), truth[chosen]) > 0.8


def test_the_chances_agree_with_the_interval_with_each_other_and_with_events(project, unseen):
    readings, log, truth = unseen
    model = project.model
    scores = model.score(readings, log)
    chances = [model.chance_of_failure(scores, f"{hours}h") for hours in (0, 12, 48, 200, 9_999)]
    assert (np.diff(chances, axis=0) >= 0).all() and not chances[0].any()
    assert ((chances[2] > 0.0501) <= (scores["remaining_low"] < 48)).all()
    assert ((chances[2] > 0.9501) <= (scores["remaining_high"] < 48)).all()
    by_chance = pd.DataFrame({"said": chances[2], "seen": truth <= 48}).groupby(chances[2] // 0.34)
    assert by_chance.mean().diff(axis=1).abs().max().max() < 0.1
    with pytest.raises(ForewarnError, match="within is 48 of what"):
        model.chance_of_failure(scores, 48)


def test_it_agrees_with_risk_at_the_horizon(finished):
    model = finished("fleet").model
    scores = model.score(pd.read_csv(finished("fleet") / "data/raw/readings.csv", nrows=20_000))
    assert (model.chance_of_failure(scores, "48h") - scores["risk"]).abs().mean() < 0.03
    assert scores["remaining"][scores["alarm"] == 1].median() < 48


def test_a_machine_in_alarm_is_never_given_weeks_to_live(finished, tmp_path, capsys):
    """Here the life left is from age alone, and so knows nothing of what raised the alarm."""
    bundle = load_bundle(finished("fleet") / "models/model.forewarn")
    by_age = replace(bundle.models["remaining"], by_sensors=None)
    save_bundle(
        path := tmp_path / "m", replace(bundle, models=bundle.models | {"remaining": by_age})
    )
    readings = pd.read_csv(finished("fleet") / "data/raw/readings.csv", nrows=20_000)
    scores = forewarn.load(path).score(readings)
    worst = scores["risk"][scores["alarm"] == 1].idxmax()
    until_then = readings[readings["Pump"] == readings["Pump"][worst]].loc[:worst]
    until_then.to_csv(tmp_path / "now.csv", index=False)
    main(["plan", f"{tmp_path}/now.csv", "--model", str(path), "--out", f"{tmp_path}/plan.csv"])
    assert "from age alone" in capsys.readouterr().out
    plan = pd.read_csv(tmp_path / "plan.csv").iloc[0]
    assert plan["remaining [h]"] == round(scores["remaining"][worst], 1) < 48
    chance = forewarn.load(path).chance_of_failure(scores, "48h")
    assert (scores["risk"] - chance)[scores["alarm"] == 1].max() <= 0.2
    assert scores["remaining"][scores["alarm"] == 0].min() > 48
    assert plan["chance of failure in 7 days"] >= scores["risk"][worst] - 0.01
    assert "risk alarm" in plan["note"]


def test_evaluation_python_and_a_live_monitor_give_the_same_figures(project, study):
    machine = study.readings["machine"].iloc[0]
    readings, model = READINGS[READINGS["machine"] == machine], project.model
    scores = model.score(readings)[COLUMNS]
    np.testing.assert_array_equal(scores, study.readings.query("machine == @machine")[COLUMNS])
    monitor = model.monitor()
    stepped = pd.DataFrame(monitor.step(row) for row in readings.head(120).to_dict("records"))
    np.testing.assert_array_equal(stepped[COLUMNS], scores.head(120))


def test_the_command_python_and_the_pipeline_give_one_plan(project, study, tmp_path, capsys):
    with chdir(project.folder):
        main(["plan", "data/raw/readings.csv", "--out", str(tmp_path / "plan.csv")])
    assert f"{study.plan.week.left_alone:.1f} breakdowns expected" in capsys.readouterr().out
    written = pd.read_csv(tmp_path / "plan.csv").set_index("machine")
    for plan in (study.plan.table, project.model.plan(READINGS)):
        plan = plan.set_index("machine")
        for column in ("service by", "remaining [h]", "chance of failure in 7 days"):
            assert plan[column].dropna().to_dict() == written[column].dropna().to_dict()
    assert written["service by"].dropna().is_monotonic_increasing


def test_a_plan_follows_its_costs_its_limit_and_what_is_known_of_each_machine(project):
    model, last = project.model, READINGS["time"].max()
    dates = pd.to_datetime(model.plan(READINGS, jobs_per_week=4)["service by"]).dropna()
    assert 0 < (dates < (last + 7 * 24 * HOUR).floor("D")).sum() <= 4
    assert model.plan(READINGS, cost_repair=6_000)["service by"].isna().all()

    gone = READINGS["machine"].isin(["M1", "M2"]) & (READINGS["time"] > last - 200 * HOUR)
    repair = pd.DataFrame({"machine": ["M2"], "time": [last - HOUR]})
    notes = model.plan(READINGS[~gone], repair).set_index("machine")["note"]
    assert notes["M1"].startswith("not planned") and "repaired since" in notes["M2"]


def test_a_machine_that_has_failed_is_not_planned(project):
    last = READINGS[READINGS["time"] == READINGS["time"].max()].iloc[0]
    failure = LOG[:1].assign(machine=last["machine"], start=last["time"], end=pd.NaT)
    row = project.model.plan(READINGS, failure).set_index("machine").loc[last["machine"]]
    assert row["note"] == "not planned: it has failed" and pd.isna(row["service by"])


@pytest.mark.parametrize(
    ("options", "said"),
    [(["--out", "data/raw/readings.csv"], "overwrite an input"), (["--out", "a.txt"], "in .csv")],
)
def test_the_command_refuses_a_wrong_place_to_write(project, capsys, options, said):
    with chdir(project.folder), pytest.raises(SystemExit) as ended:
        main(["plan", "data/raw/readings.csv", *options])
    assert said in f"{ended.value}{capsys.readouterr().err}"


def test_sensors_that_show_nothing_give_way_to_age_and_the_report_says_so(tmp_path):
    noise = censored_fleet(machines=30, signal=0)
    project = Project.bare(tmp_path / "p", noise[0], failures=noise[1]).run(*STAGES)
    assert project.frozen("remaining").by_sensors is None
    assert "from age alone" in section_of(project, tmp_path).conclusion


def test_with_few_failures_a_signal_is_followed_to_its_limit(tmp_path):
    project = Project.bare(tmp_path / "p", fading_cells(4), **CELLS, signal="capacity", limit=80)
    model = with_remaining_alone(project.set(remaining={"cap": 400})).model
    assert "rule of thumb" in section_of(project, tmp_path).conclusion
    cycle = np.arange(1, 151)
    line = pd.DataFrame({"cell": "new", "cycle": cycle, "capacity": 100 - cycle / 10})
    scores = model.score(line.assign(temperature=30 + np.sin(cycle)))
    assert scores["remaining"].iloc[-1] == pytest.approx(50, rel=0.1)
    assert scores["remaining_high"].max() == 400


def test_held_out_time_teaches_nothing(tmp_path):
    """The latest failures are moved, in a fleet too small for the sensors to be learned."""
    readings, log, _ = censored_fleet(machines=2, hours=500, seed=3)
    frozen = []
    for hours in (0, 20):
        late = pd.DataFrame({"machine": ["M0", "M1"], "kind": "Breakdown"})
        late["start"] = late["end"] = readings["time"].max() - (5 + hours) * HOUR
        early = log[log["end"] < readings["time"].max() - 40 * HOUR]
        project = Project.bare(tmp_path / str(hours), readings, failures=pd.concat([early, late]))
        frozen.append((project.run(*STAGES) / "data/frozen/remaining.zip").read_bytes())
        assert project.data.split.kind == "time" and project.frozen("remaining").by_age
    assert frozen[0] == frozen[1]


def test_a_countdown_needs_no_horizon_and_a_copy_of_it_is_left_out(tmp_path):
    cells = fading_cells(5)
    left = cells.groupby("cell")["cycle"].transform("max") - cells["cycle"]
    cells = cells.assign(togo=left, doubled=2 * left)
    project = Project.bare(tmp_path, cells, target="togo", unit="cell", time="cycle")
    assert project.run(*STAGES).data.dataset.schema.sensors == ["capacity", "temperature"]
    assert "label.horizon" in project.data.split.no_risk_model
    assert project.metrics("remaining")["rmse"] > 0


def test_site_wide_trips_give_no_remaining_life(tmp_path, capsys):
    trips = [READINGS["time"].min() + hours * HOUR for hours in (200, 400)]
    log = pd.merge(READINGS[["machine"]].drop_duplicates(), pd.DataFrame({"time": trips}), "cross")
    Project.bare(tmp_path, READINGS, failures=log).run(*STAGES)
    assert "the machines failed together" in capsys.readouterr().out


def test_a_model_without_remaining_life_says_so(finished, tmp_path):
    with pytest.raises(ForewarnError, match="has no remaining life"):
        finished("milling").model.plan(READINGS)


def test_a_review_tells_a_worse_estimate_from_an_equal_one(study):
    def verdicts(after):
        return {difference.verdict for difference in ANALYSIS.review(study, after).differences}

    doubled = study.readings.assign(**{name: 2 * study.readings[name] for name in COLUMNS})
    assert verdicts(study) == {"within noise"}
    assert verdicts(replace(study, readings=doubled)) == {"worse"}
    assert not verdicts(replace(study, cap=100))


def test_an_error_code_that_comes_before_failures_shortens_the_estimate(tmp_path):
    readings, log, truth = censored_fleet(machines=30, signal=0)
    failures = log[log["kind"] == "Breakdown"]
    events = pd.DataFrame({"machine": failures["machine"], "time": failures["start"] - 15 * HOUR})
    project = Project.bare(tmp_path, readings, failures=log, events=events.assign(code="E7"))
    remaining = with_remaining_alone(project).model.score(readings)["remaining"]
    assert remaining[truth < 10].median() < 20 < remaining[truth > 50].quantile(0.05)


def test_there_is_no_estimate_long_after_a_key_sensor_fell_silent(project):
    readings = READINGS[READINGS["machine"] == "M0"].tail(40)
    for sensor, lapses in (("vibration", True), ("noise", False)):
        blank = readings.assign(**{sensor: readings[sensor].head(20)})
        remaining = project.model.score(blank)["remaining"]
        assert remaining.head(22).notna().all() and np.isnan(remaining.iloc[-1]) == lapses


def test_an_outage_does_not_count_as_a_past_that_was_seen(project):
    lives = project.data.dataset.lives
    life = lives[lives["start_known"] & (lives["readings"] > 250)].iloc[0]
    table = project.table[project.table[LIFE] == life.name]
    inputs = project.frozen("remaining").by_sensors.inputs
    for rows, past in ((table, Past.WHOLE), (table.iloc[np.r_[:30, 240:250]], Past.START)):
        assert [inputs.past(batch, True) for batch in project.data.batches(rows)][-1][-1] == past
