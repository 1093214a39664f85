import numpy as np
import pandas as pd
import pytest

from forewarn.checks.profile import Profile
from forewarn.project.simulate.fleet import fleet
from forewarn.project.simulate.milling import milling

TABLE = milling(2_000)
AIR, PROCESS, TORQUE = "Air temperature [K]", "Process temperature [K]", "Torque [Nm]"


def findings(project):
    found = project.run("ingest", "quality").result("profile", Profile).findings
    return {own.check: own for own in reversed(found)}


@pytest.mark.parametrize(
    ("quality", "said"),
    [
        ({"ranges": {AIR: [0, 50]}}, r"2,000 row.*below 0 or above 50 \(first at UDI 1,.*the unit"),
        ({"rules": [f"`{AIR}` > `{PROCESS}`"]}, "swapped columns"),
        ({"ranges": {"Air temp": [0, 50]}}, "Did you mean 'Air temperature"),
    ],
)
def test_an_error_stops_the_run(project_of, quality, said):
    project = project_of(TABLE).set(quality=quality)
    with pytest.raises(SystemExit, match=said):
        project.run("ingest", "quality")
    assert not (project / "metrics/quality.json").exists()


def test_a_few_bad_rows_are_warnings(project_of):
    table = TABLE.copy()
    table.loc[5, TORQUE], table.loc[7, "TWF"] = -1, 1
    table.loc[20:22, [AIR, PROCESS, TORQUE, "Rotational speed [rpm]", "Tool wear [min]"]] = 1
    table.loc[20:22, "Type"] = "L"
    found = findings(project_of(table).set(quality={"ranges": {TORQUE: [0, None]}}))
    assert found["physical range"].message.startswith("1 row")
    assert found["duplicates"].message.startswith("2 rows repeat")
    assert "99.95%" in found["label consistency"].message
    assert {found[name].severity for name in ("physical range", "duplicates")} == {"warning"}


@pytest.mark.parametrize(
    "leak",
    [
        lambda failed, noise: failed * (1 + abs(noise)),
        lambda failed, noise: 100 * failed + noise,
        lambda failed, noise: np.where(failed, np.nan, noise),
    ],
    ids=["repair hours", "far apart", "empty at failures"],
)
def test_a_leak_is_left_out_by_init_and_stops_a_run_that_lists_it(project_of, leak):
    noise = np.random.default_rng(0).normal(size=len(TABLE))
    project = project_of(TABLE.assign(x=leak(TABLE["Machine failure"], noise)))
    assert findings(project)["leak"].severity == "passed"
    with pytest.raises(SystemExit, match="'x' gives the label away"):
        findings(project.set(data={"sensors": [TORQUE, "x"]}))


@pytest.mark.parametrize("name", ["UDI", "hdf", "Machine failure"])
def test_identifiers_modes_and_the_label_cannot_be_inputs(project_of, name):
    with pytest.raises(SystemExit, match="cannot be a model's input"):
        project_of(TABLE).set(data={"sensors": [TORQUE, name]}).run("ingest")


def test_gaps_and_stuck_sensors_are_reported(project_of):
    table = fleet(3, 600)[0].drop(range(100, 130))
    table.loc[200:299, "Pressure [bar]"] = 6.0
    found = findings(project_of(table))
    assert found["gaps"].message == "1, the longest 31 h."
    assert found["stuck sensors"].message.startswith("Pressure [bar] (")


@pytest.mark.parametrize(
    ("kept", "warned"),
    [("Start > '2025-03-20'", True), ("Start < '2025-04-01'", True), ("Start > '2025'", False)],
)
def test_a_log_that_does_not_cover_the_readings_is_pointed_out(project_of, kept, warned):
    table, log = fleet(10)
    project = project_of(table, failures=log.query(kept), horizon="48h")
    assert ("log coverage" in findings(project)) == warned


def test_a_loggers_codes_are_counted_as_missing_and_break_no_range(project_of):
    table = TABLE.copy()
    table.loc[100:199, TORQUE] = -9999
    found = findings(project_of(table).set(quality={"ranges": {TORQUE: [0, None]}}))
    assert f"100 readings of -9999 in {TORQUE}" in found["logger codes"].message
    assert found["missing values"].message == f"{TORQUE} (100)."
    assert found["physical range"].severity == "passed"


@pytest.mark.parametrize(("step", "is_asked"), [("1D", True), ("1h", False)])
def test_readings_with_only_a_date_are_questioned_beside_timed_failures(project_of, step, is_asked):
    times = pd.date_range("2024-01-01", periods=300, freq=step)
    table = pd.DataFrame({"Time": times, "Mean load": np.random.default_rng(0).normal(size=300)})
    log = pd.DataFrame({"Time": times[[80, 170, 250]] + pd.Timedelta("30min")})
    assert ("daily readings" in findings(project_of(table, failures=log, horizon="3d"))) == is_asked
