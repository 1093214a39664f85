"""The health monitor as a user meets it: from `init` with default params, to scored rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from benchmarks.scoreboard.health import deployed_model
from forewarn.analyses.health import fit
from forewarn.analyses.health.analysis import ANALYSIS
from forewarn.analyses.health.results import HealthStudy
from forewarn.core import limits
from forewarn.scoring.scorer import EXPECTED, Scorer
from forewarn.sources.cells import Cells
from tests.project import Project

MIXING = np.array([[1, 0.9, 0, 0.2], [0, 0.3, 1, -1], [0, 0, 0.2, 0.1], [0.1, 0, 0, 0.2]])
TRAINING, ONSET, END = 2_500, 3_000, 3_400
STAGES = ["ingest", "split", "features", "health"]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def pump():
    """One healthy machine, whose four sensors follow a load that nobody logs."""
    load = lfilter([0.6], [1, -0.8], noise(END, seed=1))[:, None]
    values = [2.5, 60, 5.2, 940] + (load + 0.6 * noise(END, 4)) * [0.1, 1, 0.06, 45]
    table = pd.DataFrame(values.round(3), columns=["Vibration", "Temperature", "Pressure", "Power"])
    return table.assign(Time=pd.date_range("2024-03-01", periods=END, freq="10min"))


def shifted(table, sensor="Vibration", by=0.4, rows=slice(ONSET, None)):
    table.loc[rows, sensor] += by
    return table


def with_sentinels():
    table = shifted(pump())
    table.loc[100:2_000:200, "Vibration"] = table.loc[2_600:2_620, "Power"] = -9_999
    return table


def with_spikes():
    return shifted(shifted(pump()), by=250, rows=slice(100, 2_000, 200))


def with_a_fault_in_training():
    return shifted(shifted(pump()), rows=slice(850, 1_100))


def with_counters():
    table = shifted(pump())
    return table.assign(Energy=table["Power"].cumsum() / 6, Hours=(table.index / 6).round(1))


def with_a_season(name):
    table, row = shifted(pump()), np.arange(END)
    weather = row / 180 + 3 * np.sin(row * 2 * np.pi / 144)
    return table.assign(**{name: weather.round(2)}, Temperature=table["Temperature"] + weather)


def with_a_first_leak():
    return shifted(pump().assign(Leak=0.0), "Leak", 0.2 + noise(END - ONSET) / 50)


def with_a_slipping_angle():
    phase = shifted(pd.DataFrame({"Phase": 4 * noise(END, seed=2)}), "Phase", 25)
    return pump().assign(Phase=(phase["Phase"] % 360).round(1))


def with_a_broken_correlation():
    table = pump()
    table.loc[ONSET:, "Pressure"] = 2 * 5.2 - table["Pressure"]
    return table


def with_an_oscillation():
    return shifted(pump(), "Pressure", 0.1 * (-1) ** np.arange(END - ONSET))


def with_a_bent_curve():
    """The fault leaves every range, mean and correlation much as it was."""
    valve = np.random.default_rng(3).uniform(-1, 1, END)
    bent = np.where(np.arange(END) < ONSET, valve**2, 1 - valve**2 - 1 / 3)
    table = pd.DataFrame({"Valve": valve, "Flow": bent + noise(END) / 100}).round(3)
    return table.assign(Time=pump()["Time"])


@pytest.mark.parametrize(
    ("plant", "reason", "least_found"),
    [
        (with_sentinels, "Vibration high", 0.97),
        (with_spikes, "Vibration high", 0.97),
        (with_a_fault_in_training, "Vibration high", 0.97),
        (with_counters, "Vibration high", 0.97),
        (lambda: with_a_season("Ambient"), "Vibration high", 0.97),
        (lambda: with_a_season("TI-204"), "Vibration high", 0.97),
        (with_a_first_leak, "Leak high", 0.97),
        (with_a_slipping_angle, "Phase high", 0.97),
        (with_a_broken_correlation, "Pressure", 0.75),
        (with_an_oscillation, "Pressure", 0.9),
        (with_a_bent_curve, "", 0.7),
        (lambda: shifted(pump(), by=0.07), "Vibration high", 0.75),
    ],
)
def test_a_plant_is_quiet_until_its_fault_which_is_named(project_of, plant, reason, least_found):
    table = plant()
    scores = deployed_model(project_of(table[:TRAINING])).score(table[TRAINING:])
    assert scores["health_alarm"].loc[: ONSET - 1].mean() <= 0.05
    assert scores["health_alarm"].loc[ONSET:].mean() >= least_found
    assert scores["health_reason"].loc[ONSET:].dropna().str.startswith(reason).mean() > 0.85


def test_a_reason_quotes_the_reading_and_what_the_conditions_led_one_to_expect(project_of):
    table = shifted(with_a_season("Ambient"), "Vibration", -0.4)
    project = project_of(shifted(table, "Temperature", 8)[:TRAINING]).run(*STAGES)
    scorer = Scorer(project.data.transforms, [project.frozen("health")])
    readings = project.data.dataset.schema.parse(Cells.from_frame(table, "table"))
    scores, column = scorer.score(readings, expected=True), list(table).index("Temperature")
    read, expected = table["Temperature"].iloc[-1], scores[EXPECTED][-1, column]
    assert scores["health_reason"][-1] == (
        f"Temperature high: {read:.1f}, expected {expected:.1f} in these conditions"
    )
    error = (table["Temperature"] - scores[EXPECTED][:, column])[ONSET:]
    assert (error.mean(), error.std()) == pytest.approx((8, 0.7), abs=0.6)


def test_a_counter_or_a_sentinel_is_no_drift(project_of):
    table = with_sentinels().assign(Hours=np.arange(END) / 6)
    model = deployed_model(project_of(table[:TRAINING]))
    assert not model.drift(table[TRAINING:ONSET])
    assert list(model.drift(table[ONSET:])) == ["Vibration"]


def test_without_labels_every_training_row_teaches_but_those_of_a_fault(project_of):
    project = project_of(shifted(pump())).set(split={"test_size": 0.02}).run(*STAGES)
    study, train = project.result("health", HealthStudy), project.sides.train
    assert ONSET - 60 < study.training.rows <= ONSET
    assert study.training.left_out["end"].tolist() == [pump()["Time"][train].iloc[-1]]
    assert study.metrics["false_alarm_rate"] > 0.5  # without labels, the fault counts as false
    assert study.in_alarm_at_end


@pytest.mark.parametrize(("outage", "alarms"), [("6D", 0), ("0D", 1)])
def test_a_lasting_step_is_the_new_normal_only_after_an_outage(project_of, outage, alarms):
    table = shifted(pump(), by=1.5, rows=slice(1_100, None))
    table.loc[1_100:, "Time"] += pd.Timedelta(outage)
    scores = deployed_model(project_of(table[:TRAINING])).score(table[TRAINING:])
    assert scores["health_alarm"].mean() == pytest.approx(alarms, abs=0.03)


def fleet_of(machines, rows, memory=0.0, loudness=1, offsets=5):
    """Healthy machines, each with offsets of its own and slowly wandering readings."""
    wander = lfilter([1], [1, -memory], noise(rows + 200, machines, 4), axis=0)[200:]
    values = wander @ MIXING * np.reshape(loudness, (-1, 1)) + offsets * noise(machines, 4, seed=1)
    machine, cycle = np.divmod(np.arange(machines * rows), rows)
    table = pd.DataFrame(values.transpose(1, 0, 2).reshape(-1, 4).round(3), columns=list("abcd"))
    return table.assign(machine=machine, cycle=cycle)


def dated(table):
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(table["cycle"], "h")
    return table.drop(columns="cycle").assign(time=time)


@pytest.mark.parametrize("method", ["charts", "t2"])
def test_one_percent_means_one_percent_on_unseen_wandering_machines(project_of, method):
    project = project_of(fleet_of(100, 200, memory=0.8, offsets=0.1)).set(health={"method": method})
    assert 0.002 < project.run(*STAGES).metrics("health")["false_alarm_rate"] < 0.03


@pytest.mark.parametrize("scope", ["auto", "machine"])
def test_a_fault_smaller_than_the_machines_differences_is_named(project_of, scope):
    table = fleet_of(10, 300)
    table.loc[table["cycle"] >= 250, "c"] += 3
    project = project_of(table).set(health={"scope": scope}, history={"baseline": 120})
    scores = deployed_model(project).score(table)
    assert scores["health_alarm"][table["cycle"] < 120].isna().all()
    assert (scores["flags"][table["cycle"] < 120] == "warm-up").all()
    assert scores["health_alarm"][table["cycle"].between(120, 249)].mean() < 0.05
    assert scores["health_reason"][table["cycle"] > 256].str.startswith("c high").mean() > 0.95


def test_a_quiet_machine_is_not_judged_by_a_loud_ones_noise(project_of):
    table = fleet_of(12, 700, loudness=np.tile([0.1, 3], 6))
    table.loc[table["cycle"] >= 650, "c"] += 0.3
    model = deployed_model(
        project_of(dated(table[(table["cycle"] < 600) & (table["machine"] < 10)]))
    )
    alarm = model.score(dated(table), new=True)["health_alarm"]
    for machine in (0, 10):  # one from training, and a new one
        rows = table["machine"] == machine
        assert alarm[rows & (table["cycle"] > 652)].mean() > 0.95
    assert alarm[table["cycle"].between(600, 649)].mean() < 0.05


def test_every_machine_of_an_unlabelled_fleet_is_known_in_service(project_of):
    loudness = np.tile([0.1, 3], 5)
    table = fleet_of(10, 700, loudness=loudness)
    table["c"] += 3 * loudness[table["machine"]] * (table["cycle"] >= 650)
    model = deployed_model(project_of(dated(table[table["cycle"] < 500])))
    alarm = model.score(dated(table[table["cycle"] >= 500]))["health_alarm"]
    assert alarm[table["cycle"] < 650].groupby(table["machine"]).mean().max() < 0.1
    assert alarm[table["cycle"] > 655].groupby(table["machine"]).mean().min() > 0.9


def test_a_fleet_too_large_to_hold_still_gives_each_machine_its_levels(project_of, monkeypatch):
    monkeypatch.setattr(limits, "PARTITION_CELLS", 30_000)
    monkeypatch.setattr(fit, "_FLEET_CELLS", 30_000)
    table = fleet_of(60, 400)
    table["c"] += 3 * (table["cycle"] >= 380)
    project = project_of(dated(table[table["cycle"] < 300]))
    alarm = deployed_model(project).score(dated(table[table["cycle"] >= 300]))["health_alarm"]
    assert len(project.data.partitions) > 2
    assert len(project.frozen("health").detector.offsets) == 60
    assert alarm[table["cycle"] < 380].mean() < 0.03
    assert alarm[table["cycle"] > 385].groupby(table["machine"]).mean().min() > 0.9


def test_a_failure_log_does_not_make_one_machines_monitor_worse(project_of):
    table, failures = pump(), [500, 1_100, 1_700, 2_300, 2_900]
    for row in failures:
        shifted(table, by=0.25, rows=slice(row - 40, row))
        shifted(table, by=0.2, rows=slice(row + 1, row + 20))  # it runs in after each repair
    log = pd.DataFrame({"Time": table["Time"][failures]})
    model = deployed_model(project_of(table, failures=log, horizon="6h"))
    alarm = model.score(table)["health_alarm"]
    assert all(alarm.loc[row - 20 : row - 1].mean() > 0.9 for row in failures)
    assert np.mean([alarm.loc[row + 60 : row + 400].mean() for row in failures]) < 0.03


def test_with_too_few_failures_all_of_them_test_it_and_the_report_says_so(project_of, tmp_path):
    table = fleet_of(6, 400)
    table.loc[(table["machine"] < 2) & table["cycle"].between(280, 300), "a"] += 6
    log = pd.DataFrame({"machine": [0, 1], "cycle": 300})
    project = project_of(table, failures=log, horizon="20").run(*STAGES)
    study, data = project.result("health", HealthStudy), project.data
    assert (study.planning.counts.caught, study.planning.counts.missed) == (2, 0)
    section = ANALYSIS.report(study, data.dataset, data.split, tmp_path)
    assert "of all readings near a failure" in section.conclusion
    assert "rests on only 2 failures" in " ".join(section.cautions)
    assert len(section.tables["health_monitors"]) == 4


def test_a_review_tells_a_blinded_monitor_from_an_unchanged_one(tmp_path):
    table = fleet_of(60, 120).assign(failed=lambda rows: rows["cycle"] >= 100)
    table.loc[table["failed"], "c"] += 1.5
    project = Project.bare(tmp_path, table, target="failed").run(*STAGES)
    before = project.result("health", HealthStudy)
    after = project.set(health={"margin": 10}).run("health").result("health", HealthStudy)
    verdicts = {
        name: {found.metric: found.verdict for found in ANALYSIS.review(before, study).differences}
        for name, study in [("same", before), ("blinded", after)]
    }
    assert set(verdicts["same"].values()) == {"within noise"}
    assert verdicts["blinded"]["f1"] == verdicts["blinded"]["detection_rate"] == "worse"
