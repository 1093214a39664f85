"""The early warning: its trends, its forecast, how it is set, and what it says."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from forewarn.alarms.policy import Policy
from forewarn.analyses.forecast import trends, tuning
from forewarn.analyses.forecast.analysis import ANALYSIS
from forewarn.analyses.forecast.compare import Trial, cheapest_of_the_best
from forewarn.analyses.forecast.record import Record
from forewarn.analyses.forecast.results import ForecastStudy
from forewarn.analyses.forecast.windows import Grid
from forewarn.features.memory import Memory, Scope, Segment
from forewarn.scoring.scorer import Scorer
from forewarn.sources.cells import Cells
from tests import upsets
from tests.project import QUICK, Project

STAGES = ("ingest", "split", "features", "forecast")
GRID = Grid(step=1, lookback=4, ahead=6, span=3, max_gap=5.5)


def trained(folder, table):
    options = {"signal": upsets.SIGNAL, "limit": upsets.LIMIT}
    return Project.bare(folder, table, **options).set(**QUICK).run(*STAGES)


def scored(project, signal):
    """One new run's scores."""
    data, table = project.data, upsets.runs(lambda _: np.asarray(signal, float), 1, seed=9)
    readings = data.dataset.schema.parse(Cells.from_frame(table, "the run"))
    return pd.DataFrame(Scorer(data.transforms, [project.frozen("forecast")]).score(readings))


def study_of(project):
    return project.result("forecast", ForecastStudy)


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    """Trained on runs that never come near the limit."""
    return trained(tmp_path_factory.mktemp("calm"), upsets.runs(upsets.calm, 5))


@pytest.fixture(scope="module")
def filters(tmp_path_factory):
    table = upsets.runs(upsets.KINDS["Filters, daily flow"], 25)
    return trained(tmp_path_factory.mktemp("filters"), table)


def test_smoothing_is_the_causal_ewma():
    values = np.random.default_rng(0).normal(size=(100, 1))
    recent = GRID.recent(np.arange(100.0), values, np.arange(40, 100))
    plain = pd.Series(values[:, 0]).ewm(span=3).mean()[40:]
    np.testing.assert_allclose(recent.smooth[:, 0, -1], plain, atol=1e-4)


def test_a_window_never_spans_a_gap():
    times, values = np.r_[0:50, 60:110].astype(float), np.repeat([[100.0], [1.0]], 50, axis=0)
    np.testing.assert_allclose(GRID.recent(times, values, np.arange(50, 100)).smooth, 1)


def test_the_running_lines_are_weighted_least_squares_at_any_times():
    rng = np.random.default_rng(0)
    elapsed, way = rng.uniform(0.2, 3, 200), rng.normal(0, 0.3, 200).cumsum() / 5
    way[rng.random(200) < 0.1] = np.nan
    lines = trends._fit_lines(Memory([Segment(200, Scope.NOTHING, {})], 200), way, elapsed)
    time, known = elapsed.cumsum() - elapsed.sum(), ~np.isnan(way)
    for at, scale in enumerate(trends.SCALES):
        slope, level = np.polyfit(time[known], way[known], 1, w=np.exp(time[known] / scale / 2))
        assert lines.slope[-1, at] == pytest.approx(slope)
        assert lines.mean[-1, at] + slope * lines.age[-1, at] == pytest.approx(level)


def test_the_cheaper_of_equal_models_is_chosen():
    errors = np.array([[1.0], [2.0], [3.0]])
    factors = {"persistence": 2, "linear": 1.005, "forest": 1}
    trials = [Trial(name, 1, 1, errors * factor, ["fitted"]) for name, factor in factors.items()]
    screened_only = Trial("boosting", 1, 1, errors[:1] / 2)
    assert cheapest_of_the_best([*trials, screened_only]).model == "linear"


def test_only_a_warning_before_the_limit_catches_and_an_early_change_is_no_false_one():
    signal = np.r_[np.zeros(100), 11, np.zeros(99), np.zeros(200)]
    life = np.repeat([0, 1], 200)
    record = Record(GRID, 10, 20, Policy(hold_off=20), np.arange(400.0), life, signal)
    rows = np.flatnonzero(record.counted)

    def counts(*on):
        counted = record.timeline(rows).outcomes(np.isin(rows, on)).counts
        return counted.caught, counted.missed, counted.false_alarms

    assert counts(99) == (1, 0, 0)
    assert counts(100, 110) == (0, 1, 0)
    assert counts(390) == (0, 1, 0)
    assert counts(30, 300) == (0, 1, 2)


def test_floods_are_warned_in_time(finished):
    study = study_of(finished("column"))
    assert (study.metrics["caught"], study.metrics["missed"]) == (4, 0)
    assert study.metrics["median_lead"] >= max(20, study.warnings["median lead"].iloc[-1])
    assert study.metrics["upset_rmse_over_persistence"] < 0.5
    assert study.coverage == pytest.approx(0.9, abs=0.05)
    last_state = study.learned.states.iloc[-1]
    assert (last_state["harmless visits"], last_state["dangerous"]) == (0, True)
    assert "In 5,000 readings that it had not seen" in (
        finished("column") / "report.html"
    ).read_text("utf-8")


def test_a_noisy_slow_climb_is_warned_of_steadily_with_a_steady_time(calm):
    level = 1 + 0.028 * (np.arange(900) - 400).clip(0)
    for seed in range(5):
        signal = level * (1 + 0.07 * upsets.noise(np.random.default_rng(seed), 900, 0.6))
        scores, crossing = scored(calm, signal), np.argmax(signal >= 10)
        start = np.argmax(scores["warning"] == 1)
        assert 500 < start <= crossing - 20 and (scores["warning"][start:] == 1).all()
        times = scores["time_to_limit"].to_numpy()[550:crossing]
        assert np.abs(np.diff(times)).max() < 20
        assert np.abs(times - np.arange(len(times), 0, -1)).mean() < 45
        assert scores["time_to_limit"][:400].isna().all()
        held = pd.Series(signal).shift(-20).between(scores["forecast_low"], scores["forecast_high"])
        assert held[500:880].mean() > 0.8  # at up to fifteen times any level seen


def test_a_clean_ramp_gets_its_true_time_and_forecast(calm):
    ramp = 1 + 0.1 * (np.arange(300) - 100).clip(0)  # it passes 10 at row 190
    scores = scored(calm, ramp + np.random.default_rng(0).normal(0, 0.01, 300))
    assert scores["time_to_limit"][160] == pytest.approx(30, abs=5)
    assert scores["forecast"][250] == pytest.approx(18, abs=0.6)
    assert scores["chance_of_limit"][90] < 0.01 < 0.8 < scores["chance_of_limit"][185]
    assert scores["warning_reason"][160] == "Pressure drop is trending to its limit"


def test_a_spike_clears_and_a_low_plateau_is_not_warned_of(calm):
    signal = upsets.calm(np.random.default_rng(1))
    signal[200:210], signal[600:] = 50, signal[600:] - 2.5 * np.expm1(-np.arange(900) / 60)
    signal[[300, 301]] = np.nan
    scores = scored(calm, signal)
    warned = np.flatnonzero(scores["warning"] == 1)
    assert (warned[0], warned[-1]) == (201, 210)
    assert scores.loc[300, ["warning", "chance_of_limit", "forecast"]].isna().all()


def test_filters_are_warned_of_sooner_than_by_a_level_alarm(filters):
    ours, level = (row for _, row in study_of(filters).warnings.iterrows())
    assert ours["missed"] == 0 and ours["median lead"] > level["median lead"]


def test_a_warning_that_loses_to_the_level_alarm_is_not_operated(filters, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "_CHANCES", [1 - 1e-9])  # so that the chance hardly ever warns
    project = Project(shutil.copytree(filters.folder, tmp_path / "copy")).run("forecast")
    study = study_of(project)
    ours, level = (row for _, row in study.learned.rehearsed.iterrows())
    assert study.triggers.level is not None and level["caught"] > 0
    assert ours["caught"] >= level["caught"] and ours["median lead"] >= level["median lead"]


def test_one_success_makes_no_state_dangerous(tmp_path):
    table = upsets.runs(upsets.calm, 6)
    table.loc[1_700:1_759, upsets.SIGNAL] = np.linspace(1, 12, 60)
    project = trained(tmp_path, table)
    states = study_of(project).learned.states
    assert ((states["upsets that followed"] == 1) & (states["harmless visits"] == 0)).any()
    assert not states["dangerous"].any()


def test_the_hold_off_is_the_warnings_horizon_whatever_the_failures(filters, tmp_path):
    project = Project(shutil.copytree(filters.folder, tmp_path / "copy"))
    project.set(label={"run_to_failure": True, "horizon": 300}).run(*STAGES)
    assert project.frozen("forecast").policy.hold_off == study_of(project).horizon == 60


def test_a_falling_signal_is_the_mirror_image(filters, tmp_path):
    table = upsets.runs(upsets.KINDS["Filters, daily flow"], 25)
    table[upsets.SIGNAL] *= -1
    project = Project.bare(tmp_path, table, signal=upsets.SIGNAL, limit=-10).set(**QUICK)
    assert project.run(*STAGES).metrics("forecast") == filters.metrics("forecast")


def test_a_second_run_writes_the_same_bytes(filters, tmp_path):
    project = Project(shutil.copytree(filters.folder, tmp_path / "copy")).run("forecast")
    assert project.outputs() == filters.outputs()


def test_review_tells_a_worse_warning_from_noise(filters, tmp_path):
    def verdicts(**settings):
        project = Project(shutil.copytree(filters.folder, tmp_path / next(iter(settings))))
        after = study_of(project.set(forecast=settings).run("forecast"))
        return {d.metric: d.verdict for d in ANALYSIS.review(before, after).differences}

    before = study_of(filters)
    assert set(verdicts(max_windows=3_900).values()) == {"within noise"}
    assert verdicts(dangerous=[1])["false warnings"] == "worse"
    assert verdicts(models=["persistence"])["RMSE"] == "worse"
    assert ANALYSIS.review(before, replace(before, limit=9)).differences == []


def test_a_state_that_does_not_exist_is_refused(calm, tmp_path):
    project = Project(shutil.copytree(calm.folder, tmp_path / "copy"))
    with pytest.raises(SystemExit, match="names state 40"):
        project.set(forecast={"dangerous": [40]}).run("forecast")


def test_a_limit_that_is_always_passed_is_refused(project_of):
    project = project_of(upsets.runs(upsets.calm, 2), signal=upsets.SIGNAL, limit=1.01)
    with pytest.raises(SystemExit, match=r"hardly ever stays within 1.01.*forecast\.limit"):
        project.run(*STAGES)
