"""What lies ahead of each row, from each kind of label."""

import numpy as np
import pandas as pd
import pytest

from forewarn import ForewarnError
from forewarn.core.params import Data, Label, Log, Read
from forewarn.dataset.dataset import LABEL, LEFT, LIFE, count_failures
from forewarn.dataset.ingest import ingest

HOURS = pd.date_range("2024-01-01", periods=48, freq="h")
LOG = Log(
    unit="asset",
    time="start",
    end="end",
    kind="kind",
    failures=["breakdown"],
    repairs=["overhaul"],
    ignored=["inspection"],
)


def labelled(tmp_path, table, running=None, **label):
    table.assign(machine="P1", a=1.0).to_csv(tmp_path / "a.csv", index=False)
    data = Data(path="a.csv", unit="machine", time="time", sensors=["a"], running=running)
    return ingest(data, Label(**label), Read(), LOG, tmp_path)


def logged(tmp_path, table, entries, running=None):
    log = pd.DataFrame(entries, columns=["asset", "start", "end", "kind"])
    log.to_csv(tmp_path / "log.csv", index=False)
    return labelled(tmp_path, table, running, log="log.csv", horizon="3h")


def drawn(table):
    return "".join("?" if np.isnan(label) else str(int(label)) for label in table[LABEL])


def test_run_to_failure(tmp_path):
    table, *_ = labelled(tmp_path, pd.DataFrame({"time": range(8)}), run_to_failure=True, horizon=2)
    assert drawn(table) == "00000111"


def test_a_label_column_with_downtime_and_an_open_end(tmp_path):
    rows = pd.DataFrame({"time": range(14), "failed": list("00000111000000")})
    table, dataset, _ = labelled(tmp_path, rows, column="failed", horizon=2)
    assert drawn(table) == "000111??0000??"
    assert count_failures(table, dataset) == 1
    assert list(table[LIFE]) == [0] * 8 + [1] * 6


@pytest.mark.parametrize(("last", "labels", "events"), [(1, "000011", 1), (3, "000000", 0)])
def test_a_history_cut_short_counts_if_it_enters_the_horizon(tmp_path, last, labels, events):
    rows = pd.DataFrame({"time": range(6), "left": range(last + 5, last - 1, -1)})
    table, dataset, _ = labelled(tmp_path, rows, remaining="left", horizon=2)
    assert (drawn(table), count_failures(table, dataset)) == (labels, events)


def test_a_log_with_planned_work_repeats_and_strangers(tmp_path):
    log = [
        ("p-1", HOURS[10], HOURS[13], "Breakdown"),
        ("P1", HOURS[11], HOURS[12], "breakdown"),
        ("P1", HOURS[20], None, "Inspection"),
        ("P1", HOURS[30], HOURS[32], "OVERHAUL"),
        ("P9", HOURS[40], None, "Breakdown"),
    ]
    rows = pd.DataFrame({"time": HOURS})
    table, dataset, intake = logged(tmp_path, rows, log)
    assert drawn(table) == "0000000111???" + "0" * 15 + "????" + "0" * 13 + "???"
    assert dataset.repairs == {"P1": [HOURS[13].timestamp(), HOURS[32].timestamp()]}
    assert intake.unmatched == ["P9"]
    assert +intake.log == {
        "the log's 'p-1' is taken for 'P1'": 1,
        "failures": 1,
        "planned work": 1,
        "ignored kinds": 1,
        "unknown machines": 1,
        "merged into another entry": 1,
    }


def test_a_date_without_a_time_is_placed_at_that_days_stop(tmp_path):
    rows = pd.DataFrame({"time": HOURS, "speed": [9] * 33 + [0] * 5 + [9] * 10})
    table, _, intake = logged(
        tmp_path, rows, [("P1", "2024-01-02", None, "Breakdown")], "speed > 1"
    )
    assert drawn(table) == "0" * 30 + "111" + "?????" + "0" * 7 + "???"
    assert intake.log["dates without a time"] == 1


def test_a_new_kind_of_entry_is_not_guessed(tmp_path):
    with pytest.raises(ForewarnError, match=r"row 2: 'Fire' is a new kind.*log\.failures"):
        logged(tmp_path, pd.DataFrame({"time": HOURS}), [("P1", HOURS[9], None, "Fire")])


def test_a_long_log_is_placed_among_many_stops(tmp_path):
    hours = pd.date_range("2020-01-01", periods=60_000, freq="h")
    rows = pd.DataFrame({"time": hours, "speed": np.arange(len(hours)) % 10 < 8})
    entries = [("P1", time, None, "Breakdown") for time in hours[8::10]]
    assert drawn(logged(tmp_path, rows, entries, "speed > 0.5")[0]) == "00000111??" * 6_000


def test_a_horizon_between_two_readings_is_refused(tmp_path):
    with pytest.raises(ForewarnError, match=r"is 10min, but the rows .* come every 60 min"):
        labelled(tmp_path, pd.DataFrame({"time": HOURS}), run_to_failure=True, horizon="10min")


@pytest.mark.parametrize("midnight", [" 00:00", "T00:00:00Z", " 12:00:00 AM"])
def test_dates_written_as_their_midnight_have_no_time(tmp_path, midnight):
    rows = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=240, freq="h")})
    entries = [("P1", f"2024-01-0{day}{midnight}", None, "Breakdown") for day in (2, 5, 8)]
    assert logged(tmp_path, rows, entries)[2].log["dates without a time"] == 3


def test_a_countdown_in_days_on_readings_taken_in_shifts(tmp_path):
    time = pd.date_range("2024-01-01", periods=2_000, freq="h")
    time = time[(time.hour >= 8) & (time.hour <= 16) & (time.day_of_week < 5)]
    rows = pd.DataFrame({"time": time, "left": (time[-1] - time).days + 14})
    table = labelled(tmp_path, rows, remaining="left", horizon="30d")[0]
    assert table[LEFT].iloc[-1] == 14 * 86_400


def test_a_counter_that_restarts_is_not_spliced(tmp_path):
    table = pd.DataFrame({"time": [*range(40), *range(60)], "a": range(100)})
    table.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(ForewarnError, match="give each life its own name"):
        ingest(Data(path="a.csv", time="time", sensors=["a"]), Label(), Read(), Log(), tmp_path)
