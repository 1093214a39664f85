"""Files as users save them read equal to their clean twins."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forewarn import ForewarnError
from forewarn.core import limits
from forewarn.core.params import Data, Label, Log, Read
from forewarn.dataset.dataset import LABEL, TIME, UNIT
from forewarn.dataset.ingest import ingest
from forewarn.sources import text
from forewarn.sources.files import read_whole

SENSORS = ["Température [°C]", "Speed [rpm]"]
rng = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "Machine": np.repeat(["Pump 1", "Pump 2"], 30),
        "Time": np.tile(pd.date_range("2024-03-09 06:30", periods=30, freq="7h"), 2),
        SENSORS[0]: rng.normal(20, 30, 60).round(2),
        SENSORS[1]: rng.normal(1_500, 300, 60).round(1),
        "Failed": (np.arange(60) % 11 == 3).astype(int),
    }
)
DATES = [
    "%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M %p",
    "%Y/%m/%d %H:%M", "%d-%b-%y %H:%M:%S", "%b %d, %Y %H:%M", "%Y-%m-%dT%H:%M:%SZ", "offsets",
]  # fmt: skip
LABELS = [("0", "1"), ("FALSE", "TRUE"), ("FALSCH", "WAHR"), ("no", "Yes"), ("OK", "Broken")]


def read(path, unit="Machine", failure=None, **settings):
    data = Data(path=str(path), unit=unit, time="Time", sensors=SENSORS)
    return ingest(data, Label(column="Failed", failure=failure), Read(**settings), Log())


def assert_clean(path, **settings):
    table = read(path, **settings)[0]
    assert list(table[UNIT]) == list(CLEAN["Machine"])
    assert list(pd.to_datetime(table[TIME], unit="s")) == list(CLEAN["Time"])
    np.testing.assert_array_equal(table[[*SENSORS, LABEL]], CLEAN[[*SENSORS, "Failed"]])


def saved(tmp_path, table, **options):
    table.to_csv(path := tmp_path / "readings.csv", index=False, **options)
    return path


@given(
    separator=st.sampled_from(",;\t|"),
    comma=st.booleans(),
    thousands=st.sampled_from(["", "mark", " ", "'"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    dates=st.sampled_from(DATES),
    labels=st.sampled_from(LABELS),
    respell=st.sampled_from([str, str.upper, " {} ".format, lambda name: name.replace("é", "e")]),
    habits=st.sets(st.sampled_from(["title", "units", "empty", "pad", "shuffle", "gzip"])),
)
def test_any_mix_of_habits(
    tmp_path, separator, comma, thousands, encoding, newline, dates, labels, respell, habits
):
    marks = {".": "," if comma else ".", ",": ".,"[not comma] if thousands == "mark" else thousands}
    table = CLEAN.assign(Failed=np.take(labels, CLEAN["Failed"]))
    for name in SENSORS:
        table[name] = [f"{value:,}".translate(str.maketrans(marks)) for value in CLEAN[name]]
    if dates == "offsets":
        zones = ["UTC", "Europe/Berlin", "Asia/Kolkata"] * 20
        utc = CLEAN["Time"].dt.tz_localize("UTC")
        table["Time"] = [own.tz_convert(z).isoformat() for own, z in zip(utc, zones, strict=True)]
    else:
        table["Time"] = CLEAN["Time"].dt.strftime(dates)
    table = table.sample(frac=1, random_state=0) if "shuffle" in habits else table
    table = (table.map("  {} ".format) if "pad" in habits else table).rename(columns=respell)
    if "empty" in habits:
        table.insert(2, "", "")
    lines = table.to_csv(index=False, sep=separator).splitlines()
    if "units" in habits:
        lines.insert(1, separator.join(["", "", *[""] * ("empty" in habits), "°C", "1/min", ""]))
    if "empty" in habits:
        lines[20:20] = ["", separator * 5]
    if "title" in habits:
        lines[:0] = ["Plant 7, line 2: export", f"Exported{separator}2024-05-01", ""]
    raw = newline.join([*lines, ""]).encode(encoding)
    path = tmp_path / ("readings.csv.gz" if "gzip" in habits else "readings.csv")
    path.write_bytes(gzip.compress(raw) if "gzip" in habits else raw)
    assert_clean(path)


def test_excel_with_a_title_and_a_cover_sheet(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "readings.xlsx") as book:
        pd.DataFrame({"About": ["An export"]}).to_excel(book, sheet_name="Cover")
        CLEAN.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"]["A1"] = "Line 2"
    assert_clean(path)


def test_parquet(tmp_path):
    CLEAN.astype({"Machine": "category", "Failed": bool}).to_parquet(tmp_path / "a.parquet")
    assert_clean(tmp_path / "a.parquet")


def test_one_greek_letter_is_read_as_utf_8(tmp_path):
    (tmp_path / "a.csv").write_text("t,Δp\n1,2\n2,3\n", "utf-8")
    assert list(read_whole(tmp_path / "a.csv", Read()).columns) == ["t", "Δp"]


def test_whitespace(tmp_path):
    table = CLEAN.assign(Time=CLEAN["Time"].dt.strftime("%Y-%m-%dT%H:%M"))
    assert_clean(saved(tmp_path, table, sep=" "))


def test_serial_dates_units_in_cells_and_line_breaks(tmp_path):
    days = (CLEAN["Time"] - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    units = {
        name: CLEAN[name].astype(str) + unit
        for name, unit in zip(SENSORS, ["°C", " rpm"], strict=True)
    }
    assert_clean(saved(tmp_path, CLEAN.assign(Time=days, Remark="two\nlines", **units)))


def test_a_unit_that_cannot_be_converted_is_refused(tmp_path):
    for name, unit in [("a", "°C"), ("b", "bar")]:
        header, rows = CLEAN.to_csv(index=False).split("\n", 1)
        (tmp_path / f"{name}.csv").write_text(f"{header}\n,,{unit},rpm,\n{rows}", "utf-8")
    with pytest.raises(ForewarnError, match=r"b\.csv.*is in bar, but was in °C"):
        read(tmp_path)


def test_mixed_units_are_not_taken_for_numbers(tmp_path):
    speeds = CLEAN[SENSORS[1]].astype(str) + np.tile([" rpm", " bar"], 30)
    with pytest.raises(ForewarnError, match="30 cells that are not numbers in one unit"):
        read(saved(tmp_path, CLEAN.assign(**{SENSORS[1]: speeds})))


def test_a_folder_with_a_file_for_each_machine(tmp_path):
    for (name, own), separator in zip(CLEAN.groupby("Machine"), ",;", strict=True):
        own.drop(columns="Machine").to_csv(tmp_path / f"{name}.csv", index=False, sep=separator)
    (tmp_path / "README.txt").write_text("Not a table.")
    assert_clean(tmp_path, unit=None)


def test_the_day_order_comes_from_the_whole_column(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PIECE_CELLS", 40)
    monkeypatch.setattr(text, "HEAD_ROWS", 4)
    assert_clean(saved(tmp_path, CLEAN, date_format="%m/%d/%Y %H:%M"))


def test_an_unclear_day_order_names_the_param(tmp_path):
    path = saved(tmp_path, CLEAN[:8], date_format="%d/%m/%Y %H:%M")
    with pytest.raises(ForewarnError, match=r"column 'Time', row 2.*read\.day_first"):
        read(path)
    assert read(path, day_first=True)[0][TIME][0] == CLEAN["Time"][0].timestamp()


def test_an_unclear_comma_names_the_param(tmp_path):
    path = saved(tmp_path, CLEAN.assign(**dict.fromkeys(SENSORS, "1,234")), sep="\t")
    with pytest.raises(ForewarnError, match=r"read\.decimal"):
        read(path)
    assert [read(path, decimal=mark)[0][SENSORS[0]][0] for mark in ".,"] == [1_234, 1.234]


def test_unclear_label_words_name_the_param(tmp_path):
    path = saved(tmp_path, CLEAN.assign(Failed=np.take(["A", "B"], CLEAN["Failed"])))
    with pytest.raises(ForewarnError, match=r"label\.failure"):
        read(path)
    assert_clean(path, failure="b")


def test_status_words_are_missing_readings_and_unusable_rows_are_set_aside(tmp_path):
    table = CLEAN.astype(str)
    table.loc[[1, 2, 3], SENSORS[1]] = ["Bad", "I/O Timeout", "Bad"]
    table.loc[10, "Failed"], table.loc[40, "Machine"], table.loc[41, "Time"] = "?", "", "soon"
    found, _, intake = read(saved(tmp_path, pd.concat([table, table[50:52]])))
    assert intake.statuses == {SENSORS[1]: {"Bad": 2, "I/O Timeout": 1}}
    assert intake.set_aside == {"without a machine": 1, "without a time": 1, "repeating a time": 2}
    assert list(np.flatnonzero(found[SENSORS[1]].isna())) == [1, 2, 3]
    assert list(np.flatnonzero(found[LABEL].isna())) == [10]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", CLEAN[:0].to_csv(index=False).encode(), "no rows"),
        ("a.csv", CLEAN.drop(columns=SENSORS[1]).to_csv().encode(), r"no column 'Speed \[rpm\]'"),
        ("a.csv", CLEAN.to_csv(index=False).encode() + b"a,b,1,2,3,4\n", "row 62 has 6 cells"),
        ("a.csv", CLEAN.to_csv(index=False).encode() + b'"a,b\n', "never closed"),
        ("a.csv", b"Time,a,a\n1,2,3\n", "2 columns named 'a'"),
        ("a.csv.gz", gzip.compress(CLEAN.to_csv().encode())[:-20], "damaged"),
        ("a.parquet", b"PAR1 nothing", "damaged"),
        ("a.xlsx", b"nothing", "not a readable workbook"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ForewarnError, match=f"{name}.*{said}"):
        read(tmp_path / name)


@pytest.mark.parametrize("limit", ["ROWS", "READINGS", "COLUMNS", "MACHINES"])
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(ForewarnError, match="past the limit of 1"):
        read(saved(tmp_path, CLEAN))
