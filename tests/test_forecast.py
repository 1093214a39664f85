import numpy as np
import pandas as pd
import pytest

from forewarn.analyses.forecast.compare import Trial, cheapest_of_the_best
from forewarn.analyses.forecast.results import ForecastStudy
from forewarn.analyses.forecast.windows import Grid
from forewarn.project.simulate.column import column

SIGNAL = "Pressure drop [Pa]"
GRID = Grid(step=1, lookback=4, ahead=6, span=3, max_gap=5.5)


def quiet(rows, seed=0):
    level = 5 + np.random.default_rng(seed).normal(0, 0.1, rows)
    return pd.DataFrame({"time": pd.date_range("2025-01-01", periods=rows, freq="s"), "x": level})


def test_smoothing_is_the_causal_ewma():
    values = np.random.default_rng(0).normal(size=(100, 1))
    recent = GRID.recent(np.arange(100.0), values, np.arange(40, 100))
    plain = pd.Series(values[:, 0]).ewm(span=3).mean()[40:]
    np.testing.assert_allclose(recent.smooth[:, 0, -1], plain, atol=1e-4)


def test_a_window_never_spans_a_gap():
    times, values = np.r_[0:50, 60:110].astype(float), np.repeat([[100.0], [1.0]], 50, axis=0)
    np.testing.assert_allclose(GRID.recent(times, values, np.arange(50, 100)).smooth, 1)


def test_the_cheaper_of_equal_models_is_chosen():
    errors = np.array([[1.0], [2.0], [3.0]])
    trials = [Trial(name, 1, 1, errors * own, 0) for name, own in
              [("persistence", 2), ("linear", 1.005), ("forest", 1)]]  # fmt: skip
    assert cheapest_of_the_best(trials).model == "linear"


def test_floods_are_warned_in_time(finished):
    study = finished("column").result("forecast", ForecastStudy)
    assert (study.metrics["caught"], study.metrics["missed"]) == (4, 0)
    assert study.metrics["median_lead"] >= 20
    assert study.metrics["upset_rmse_over_persistence"] < 0.5
    assert study.coverage == pytest.approx(0.9, abs=0.05)
    assert study.warnings["median lead"].iloc[-1] == 0


def test_a_warning_before_an_upset_is_no_false_one_after_it(finished):
    states = finished("column").result("forecast", ForecastStudy).states
    assert list(states.iloc[-1][["harmless visits", "dangerous"]]) == [0, True]


def test_a_falling_signal_is_the_mirror_image(finished, project_of):
    table = column(10, 2_500)
    project = project_of(table.assign(**{SIGNAL: -table[SIGNAL]}), signal=SIGNAL, limit=-200)
    project.set(forecast={"floor": -80}).run("ingest", "split", "features", "forecast")
    assert project.metrics("forecast") == finished("column").metrics("forecast")


def test_dangerous_states_can_be_overridden(copy_of):
    project = copy_of("column").set(forecast={"dangerous": [1]}).run("forecast")
    assert project.metrics("forecast")["false_warnings"] > 0
    with pytest.raises(SystemExit, match="names state 40"):
        project.set(forecast={"dangerous": [40]}).run("forecast")


def test_with_quiet_history_a_climb_is_warned_and_a_spike_clears(project_of):
    project = project_of(quiet(6_000), signal="x", limit=20).run()
    assert project.metrics("forecast")["false_warnings"] == 0
    assert not project.result("forecast", ForecastStudy).states["dangerous"].any()
    later = quiet(1_000, seed=1).assign(time=lambda own: own["time"] + pd.Timedelta(days=9))
    later.loc[200:210, "x"] = 50
    later.loc[600:, "x"] += 0.15 * np.arange(400)  # passes 20 at row 700
    scores = project.model.score(later)
    warned = np.flatnonzero(scores["warning"] == 1)
    assert warned[0] == 201 and warned[warned < 600].max() < 250
    assert warned[warned > 600].min() <= 680
    assert scores["time_to_limit"][660] == pytest.approx(40, abs=4)
    assert scores["forecast"][900] == pytest.approx(53, abs=0.6)  # ten times any level seen


def test_a_limit_that_is_always_passed_is_refused(project_of):
    with pytest.raises(SystemExit, match=r"hardly ever stays within 5.01.*forecast\.limit"):
        project_of(quiet(2_000), signal="x", limit=5.01).run(
            "ingest", "split", "features", "forecast"
        )
