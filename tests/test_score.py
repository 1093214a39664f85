import numpy as np
import pandas as pd
import pytest

from forewarn.cli import main
from forewarn.read import files
from forewarn.simulate.fleet import fleet
from forewarn.simulate.milling import milling

ALARMS = ["alarm", "health_alarm"]
AIR = "Air temperature [K]"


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
    assert list(scores[ALARMS][:3].isna().sum(axis=1)) == [0, 0, 2]
    assert scores["Product ID"][3] == "'=1+1"


def test_pieces_and_row_order_change_nothing(score, monkeypatch):
    table = fleet()[0][:7_000]
    whole, said = score("fleet", table)
    assert "Look first at:\n  P10" in said
    monkeypatch.setattr(files, "PIECE_CELLS", 8_000)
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
    pd.testing.assert_frame_equal(
        judged[["risk", *ALARMS]], whole.loc[judged.index, ["risk", *ALARMS]]
    )


def test_a_worn_stranger_is_not_called_healthy(finished, pumps):
    readings, failure = pumps
    scores = finished("fleet").model.score(readings[failure - 30 : failure].assign(Pump="Z"))
    assert scores["flags"].str.contains("new machine.*no baseline").all()
    assert scores["alarm"].iloc[-1] == 1


def test_a_repair_restarts_the_history(score, finished, pumps, tmp_path):
    later = pumps[0][:100].assign(Time=lambda own: own["Time"] + pd.Timedelta(days=365))
    (tmp_path / "repairs.csv").write_text(f"machine,time\np-105,{later['Time'][50]}\n")
    scores, _ = score("fleet", later, "--repairs", tmp_path / "repairs.csv")
    assert list(np.flatnonzero(scores["flags"][40:] == "warm-up") + 40) == list(range(50, 70))
    monitor = finished("fleet").model.monitor()
    monitor.repaired("P105", later["Time"][50])
    stepped = [monitor.step(reading)["risk"] for reading in later.to_dict("records")]
    np.testing.assert_allclose(np.array(stepped, float), scores["risk"], atol=1e-6)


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
