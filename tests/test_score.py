from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from forewarn import Model
from forewarn.bundle.bundle import load_bundle
from forewarn.cli import main
from forewarn.core import limits
from forewarn.project.simulate.fleet import fleet
from forewarn.project.simulate.milling import milling

ALARMS = ["alarm", "health_alarm"]
AIR, VIBRATION = "Air temperature [K]", "Vibration [mm/s]"


@pytest.fixture
def score(finished, tmp_path, capsys):
    def run(example, table, *options):
        table.to_csv(tmp_path / "in.csv", index=False)
        model = finished(example) / "models/model.forewarn"
        capsys.readouterr()
        paths = [tmp_path / "in.csv", "--out", tmp_path / "out.csv", "--model", model, *options]
        main(["score", *map(str, paths)])
        return pd.read_csv(tmp_path / "out.csv"), capsys.readouterr().out

    return run


@pytest.fixture(scope="module")
def pumps():
    """One pump's readings, and the row of a failure that the alarm catches."""
    readings, log = fleet()
    own = readings[readings["Pump"] == "P105"].reset_index(drop=True)
    failed = log.query("Pump == 'P105' and Kind == 'Breakdown'")["Start"].iloc[0]
    return own, int(own["Time"].searchsorted(failed))


def test_rows_keep_their_order_and_alarms_their_reasons(score):
    table = milling(1_000, seed=9).sample(frac=1, random_state=0)
    scores, said = score("milling", table)
    assert list(scores["UDI"]) == list(table["UDI"])
    assert list(scores["reason"].notna()) == list(scores["alarm"] == 1)
    failed, on = table["Machine failure"].to_numpy() == 1, scores["alarm"] == 1
    assert f"recall {on[failed].mean():.3f}, precision {failed[on].mean():.3f}" in said
    pd.testing.assert_frame_equal(score("milling", table.iloc[:, :8])[0], scores)


def test_a_missing_column_is_named_and_nothing_is_written(score, tmp_path):
    with pytest.raises(SystemExit, match=r"in\.csv has no column 'Torque \[Nm\]'"):
        score("milling", milling(50).drop(columns="Torque [Nm]"))
    assert [own.name for own in tmp_path.iterdir()] == ["in.csv"]


def test_an_input_is_never_overwritten(score, tmp_path):
    with pytest.raises(SystemExit, match="would overwrite"):
        score("milling", milling(50), "--out", tmp_path / "in.csv")


def test_what_cannot_be_judged_is_flagged_and_never_healthy(score):
    table = milling(50).astype(object)
    table.loc[0, "Type"], table.loc[1, AIR], table.iloc[2, 3:8] = "X", "Bad", None
    table.loc[3, "Product ID"] = "=1+1"
    scores, _ = score("milling", table)
    assert list(scores["flags"][:3]) == ["unseen category", "missing reading", "missing reading"]
    assert list(scores[["risk", "health"]][:3].isna().sum(axis=1)) == [0, 0, 2]
    assert scores[ALARMS][2:3].isna().all(axis=None)
    assert scores["Product ID"][3] == "'=1+1"


def test_without_the_sensor_that_matters_quiet_is_not_judged(score):
    scores, said = score("milling", milling(300).assign(**{"Torque [Nm]": "Bad"}))
    assert set(scores["alarm"].dropna()) <= {1}
    assert "Missing readings: Torque [Nm] (300)" in said


def test_a_known_machine_is_found_under_another_spelling(finished, pumps):
    model, table = finished("fleet").model, pumps[0][100:150]
    with pytest.warns(UserWarning, match="'p-105' is taken for the machine 'P105'"):
        respelled = model.score(table.assign(Pump="p-105"))
    pd.testing.assert_series_equal(respelled["risk"], model.score(table)["risk"])
    assert model.score(table.assign(Pump="P10.5"))["flags"].str.contains("new machine").all()


def test_readings_are_not_taken_for_repairs(score, pumps, tmp_path):
    with pytest.raises(SystemExit, match="holds readings"):
        score("fleet", pumps[0], "--repairs", tmp_path / "in.csv")


def test_pieces_and_row_order_change_nothing(score, monkeypatch):
    table = fleet()[0][:7_000]
    whole, said = score("fleet", table)
    assert "is off now, on P10" in said
    monkeypatch.setattr(limits, "PIECE_CELLS", 8_000)
    pd.testing.assert_frame_equal(score("fleet", table)[0], whole)
    backwards = score("fleet", table[::-1])[0][::-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(backwards, whole)


def test_a_recent_slice_gets_the_alarms_of_the_full_history(finished, pumps):
    model, (readings, failure) = finished("fleet").model, pumps
    whole, recent = model.score(readings), model.score(readings[failure - 60 : failure])
    assert recent["flags"].iloc[0] == "warm-up"
    assert not (recent[ALARMS][:5] == 0).any(axis=None)
    judged = recent[recent["flags"].isna()]
    assert judged["alarm"].sum() > 5
    pd.testing.assert_frame_equal(judged[ALARMS], whole.loc[judged.index, ALARMS])
    np.testing.assert_allclose(judged["risk"], whole["risk"][judged.index], atol=0.05)
    assert recent["risk"].iloc[30:].min() > 0.8  # its wear shows, though its rise was not seen


def test_a_worn_stranger_is_not_called_healthy(finished, pumps):
    (readings, failure), model = pumps, finished("fleet").model
    brief, longer = (
        model.score(readings[failure - hours : failure].assign(Pump="Z")) for hours in (30, 72)
    )
    assert brief["flags"].str.contains("new machine.*no baseline").all()
    # Within its first horizon the risk alarm is on or empty, by the luck of the fit.
    assert not (brief["alarm"] == 0).any()
    assert brief["health_alarm"].iloc[-1] == longer["alarm"].iloc[-1] == 1


def test_a_repair_restarts_the_history(score, finished, pumps, tmp_path):
    later = later_life(pumps, 100)
    (tmp_path / "repairs.csv").write_text(f"machine,time\np-105,{later['Time'][50]}\n")
    scores, _ = score("fleet", later, "--repairs", tmp_path / "repairs.csv")
    assert list(np.flatnonzero(scores["flags"][48:] == "warm-up") + 48) == list(range(50, 70))
    monitor = finished("fleet").model.monitor()
    monitor.repaired("P105", later["Time"][50])
    stepped = [monitor.step(reading)["risk"] for reading in later.to_dict("records")]
    np.testing.assert_allclose(np.array(stepped, float), scores["risk"], atol=1e-6)


def later_life(pumps, rows=200):
    return pumps[0][:rows].assign(Time=lambda own: own["Time"] + pd.Timedelta(days=365))


def test_a_sensor_missing_after_a_repair_still_gets_its_baseline(finished, pumps):
    table, model = later_life(pumps), finished("fleet").model
    repairs = pd.DataFrame({"machine": ["P105"], "time": [table["Time"][0]]})
    table.loc[150:, VIBRATION] += 5
    table.loc[:25, VIBRATION] = np.nan
    assert model.score(table, repairs)["health_reason"].iloc[-1].startswith(f"{VIBRATION} high: ")
    table.loc[:100, VIBRATION] = np.nan
    assert model.score(table, repairs)["flags"].iloc[-1] == "no baseline"


def test_a_kind_of_work_that_is_not_known_is_no_repair(score, pumps, tmp_path):
    table, log = later_life(pumps), tmp_path / "log.csv"
    log.write_text(f"Pump,Start,End,Kind\nP105,{table['Time'][50]},,Inspection\n")
    with pytest.raises(SystemExit, match="'Inspection' is a new kind"):
        score("fleet", table, "--repairs", log)
    log.write_text(f"Pump,Start,End,Kind\nP150,{table['Time'][50]},,Overhaul\n,,,Overhaul\n")
    said = score("fleet", table, "--repairs", log)[1]
    assert "does not know: P150" in said
    assert "Recall and precision are not known" in said


def test_a_machine_whose_sensors_went_blank_is_not_summed_up_as_healthy(score, pumps):
    table = pumps[0][:100].copy()
    table.iloc[60:, 3:] = np.nan
    scores, said = score("fleet", table)
    assert scores[ALARMS][60:].isna().all(axis=None)
    assert f"P105  {table['Time'][99]}  not judged (missing reading)" in said


def test_a_reading_dated_far_ahead_does_not_blind_the_monitor(finished, pumps):
    model, table = finished("fleet").model, later_life(pumps, 80)
    readings, monitor = table.to_dict("records"), model.monitor()
    readings.insert(65, readings[65] | {"Time": "2036-01-01"})
    with pytest.warns(UserWarning, match="went back from 2036-01-01"):
        answers = [monitor.step(reading)["risk"] for reading in readings]
    np.testing.assert_allclose(
        np.array(answers[66:], float), model.score(table)["risk"][65:], atol=1e-6
    )


def test_python_numbers_are_not_read_by_the_training_files_decimal_mark(finished):
    bundle, table = load_bundle(finished("milling") / "models/model.forewarn"), milling(50)[:1]
    schema = replace(bundle.schema, read=bundle.schema.read.model_copy(update={"decimal": ","}))
    model, table = Model(bundle.with_schema(schema)), table.assign(**{AIR: 300.125})
    health = model.score(table)["health"][0]
    assert model.monitor().step(table.iloc[0].to_dict())["health"] == pytest.approx(health)
    mixed = pd.concat([table, table.assign(**{AIR: "Bad"})], ignore_index=True)
    assert model.score(mixed)["health"][0] == pytest.approx(health)


def test_with_the_log_it_counts_events(score, finished):
    _, said = score(
        "fleet", fleet()[0], "--repairs", finished("fleet") / "data/raw/maintenance.csv"
    )
    caught, missed = (
        int(said.split(word)[0].split()[-1].strip("(")) for word in (" caught", " missed")
    )
    assert caught + missed == finished("fleet").metrics("quality")["failures"]
    assert caught > 5 * missed


@pytest.mark.parametrize("rows", [100, 3_000])
def test_drift_is_named_and_like_data_is_quiet(finished, rows):
    model, table = finished("milling").model, milling(3_000, seed=4)[:rows]
    assert model.drift(table) == {}
    assert list(model.drift(table.assign(**{AIR: table[AIR] - 273.15}))) == [AIR]
    shifted = table.assign(**{"Torque [Nm]": table["Torque [Nm]"] + 20})
    assert list(model.drift(shifted)) == ["Torque [Nm]"]


def test_score_and_the_monitor_report_drift(score, finished):
    table = milling(200, seed=4).assign(**{AIR: 27.0})
    assert f"Drift in {AIR}: mean 27 against 300" in score("milling", table)[1]
    monitor = finished("milling").model.monitor()
    for reading in table[:70].to_dict("records"):
        monitor.step(reading)
    assert list(monitor.drift) == [AIR]
