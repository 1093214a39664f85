"""What historians, loggers and spreadsheets write gives the readings of a clean file."""

import gzip
import json
import tracemalloc
import uuid

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from forewarn import ForewarnError
from forewarn.core import limits
from forewarn.core.params import Read
from forewarn.dataset.dataset import TIME, UNIT
from forewarn.sources.cells import Cells
from forewarn.sources.files import read_whole
from forewarn.sources.pieces import wide_pieces
from forewarn.sources.schema import Readings
from tests.surveyed import surveyed

rng = np.random.default_rng(0)
TIMES = pd.date_range("2024-03-14", periods=72, freq="h")
SENSORS = ["Temperature", "Power"]
FLEET = pd.DataFrame(
    {
        "Pump": np.repeat(["P1", "P2"], 72),
        "Time": np.tile(TIMES, 2),
        "Temperature": rng.normal(60, 3, 144).round(1),
        "Power": rng.normal(980, 40, 144).round(1),
    }
)
ONE = FLEET[:72].drop(columns="Pump")
LONG = FLEET.melt(["Pump", "Time"], var_name="Tag", value_name="Value")


def assert_reads_as(path, clean, machines=None):
    """Through `init` and ingest, and as scoring reads it."""
    found = surveyed(path)
    schema = found.dataset.schema
    columns = [next(name for name in schema.sensors if name.startswith(s)) for s in SENSORS]
    assert len(schema.sensors) == 2
    assert not schema.categories
    assert list(found.table[UNIT]) == list(machines or clean.get("Pump", ["machine"] * 72))
    assert list(pd.to_datetime(found.table[TIME], unit="s")) == list(clean["Time"])
    np.testing.assert_allclose(found.table[columns], clean[SENSORS], rtol=1e-11)
    pieces = wide_pieces(path, schema, [*schema.inputs, *schema.keys])
    scored = Readings.joined([schema.parse(cells) for cells in pieces])
    order = np.lexsort((scored.time, np.array(scored.unit.names)[scored.unit.codes]))
    assert list(scored.unit.categorical()[order]) == list(found.table[UNIT])
    np.testing.assert_array_equal(scored.values[order], found.table[schema.sensors])
    return found


def write(path, table, header=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = table.to_csv(index=False, header=header is None, **options)
    path.write_text("".join(f"{line}\n" for line in header or []) + rows, "utf-8")
    return path


@pytest.mark.parametrize(
    "header",
    [
        ['"TOA5","Hall","CR300"', "Time,Temperature,Power", "TS,Deg C,kW", ",Avg,Smp"],
        ["Logger,LX 40,Serial,A7,Site,North", "Time,Temperature,Power", ",°C,kW"],
        ["Site,North hall,Line two", "Time,Temperature,Power", "UTC,Bearing housing left,Motor in"],
        ["# written by the logger", "# Time,Temperature,Power"],
        ["sep=,", "Time,Temperature,Power"],
    ],
    ids=["Campbell", "wider line", "descriptions", "commented", "separator"],
)
def test_lines_around_the_header(tmp_path, header):
    assert_reads_as(write(tmp_path / "a.dat", ONE, header), ONE)


def test_an_influx_export_of_several_tables(tmp_path):
    lines = []
    for number, (_, rows) in enumerate(LONG.groupby(["Pump", "Tag"])):
        lines += ["#group,false,false,true,true,false,false,true,true,true"]
        lines += ["#datatype,string,long,dateTime,dateTime,dateTime,double,string,string,string"]
        lines += [",result,table,_start,_stop,_time,_value,_field,_measurement,host"]
        lines += [
            f",_result,{number},2024-03-01T00:00:00Z,2024-04-01T00:00:00Z,"
            f"{time:%Y-%m-%dT%H:%M:%SZ},{value},{tag},pumps,{pump}"
            for pump, time, tag, value in rows.itertuples(index=False)
        ] + [""]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    assert_reads_as(tmp_path / "a.csv", FLEET)


@pytest.mark.parametrize("name", ["{}/{}.csv", "{}_{}.csv"])
@pytest.mark.parametrize("heading", ["Value", "its tag"])
def test_a_file_for_each_tag(tmp_path, name, heading):
    for (pump, tag), rows in LONG.groupby(["Pump", "Tag"]):
        header = [f"Time,{heading.replace('its tag', tag)}"]
        write(tmp_path / name.format(pump, tag), rows[["Time", "Value"]], header)
    assert_reads_as(tmp_path, FLEET)


@pytest.mark.parametrize("name", ["log_{:%Y-%m-%d}", "{:%Y/%m/%d}/log", "{:%d.%m.%Y}", "log{:%j}"])
def test_a_file_for_each_day(tmp_path, name):
    for day, rows in ONE.groupby(ONE["Time"].dt.date):
        write(tmp_path / f"{name.format(day)}.csv", rows)
    assert_reads_as(tmp_path, ONE)


def test_a_file_for_each_machine_and_day(tmp_path):
    for (pump, day), rows in FLEET.groupby(["Pump", FLEET["Time"].dt.date]):
        write(tmp_path / f"{pump}_{day:%Y%m%d}.csv", rows.drop(columns="Pump"))
    assert_reads_as(tmp_path, FLEET)


@pytest.mark.parametrize("heading", ["{0} time,{0}", "Time,{}"])
def test_a_column_of_times_beside_each_sensor(tmp_path, heading):
    pairs = [ONE[["Time", "Temperature"]], ONE[["Time", "Power"]][::-1].reset_index(drop=True)]
    header = [",".join(map(heading.format, SENSORS))]
    assert_reads_as(write(tmp_path / "a.csv", pd.concat(pairs, axis=1), header), ONE)


def test_a_column_for_each_part_of_the_time(tmp_path):
    parts = {part: getattr(FLEET["Time"].dt, part) for part in ("year", "month", "day", "hour")}
    assert_reads_as(write(tmp_path / "a.csv", FLEET.drop(columns="Time").assign(**parts)), FLEET)


def test_machines_with_numbers_like_years_stay_apart(tmp_path):
    for year, (_, rows) in zip((2001, 2002), FLEET.groupby("Pump"), strict=True):
        write(tmp_path / f"pump {year}.csv", rows.drop(columns="Pump"))
    assert_reads_as(tmp_path, FLEET, ["pump 2001"] * 72 + ["pump 2002"] * 72)


def workbook(path, sheets):
    with pd.ExcelWriter(path) as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False)
            book.sheets[name].sheet_state = "hidden" if name == "Old" else "visible"
    return path


def test_a_sheet_for_each_machine_beside_a_hidden_one_and_a_note(tmp_path):
    sheets = {pump: rows.drop(columns="Pump") for pump, rows in FLEET.groupby("Pump")}
    sheets |= {"Old": pd.concat([ONE] * 3), "Note": pd.DataFrame({"About": ["Two pumps"]})}
    assert_reads_as(workbook(tmp_path / "a.xlsx", sheets), FLEET)


def test_a_sheet_for_each_day(tmp_path):
    sheets = {str(day): rows for day, rows in ONE.groupby(ONE["Time"].dt.date)}
    assert_reads_as(workbook(tmp_path / "a.xlsx", sheets), ONE)


def test_a_sheet_for_each_tag(tmp_path):
    sheets = {tag: ONE[["Time", tag]].rename(columns={tag: "Value"}) for tag in SENSORS}
    assert_reads_as(workbook(tmp_path / "a.xlsx", sheets), ONE)


@pytest.mark.parametrize("stray", [None, "Z1048576", "XFD900"])
def test_merged_cells_and_a_stray_one(tmp_path, stray):
    book = openpyxl.load_workbook(path := workbook(tmp_path / "a.xlsx", {"Data": FLEET}))
    book.active.merge_cells("A2:A73")
    book.active.merge_cells("A74:A145")
    if stray:
        book.active[stray] = "x"
    book.save(path)
    cells = read_whole(path, Read())
    assert cells["Pump"].to_pylist() == list(FLEET["Pump"])
    assert cells["Power"].cast(pa.float64()).to_pylist() == list(FLEET["Power"])


def test_json_lines_with_nested_and_missing_keys(tmp_path):
    rows = FLEET.assign(Time=FLEET["Time"].astype("datetime64[ms]").astype(int)).to_dict("records")
    rows[5]["meta"] = {"history": [1, 2]}
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    assert_reads_as(tmp_path / "a.jsonl.gz", FLEET)
    (tmp_path / "b.jsonl").write_text('{"a": {"b": 1.5}}\n\n{"c": true}\n{"a": ')
    with pytest.raises(ForewarnError, match="row 4 is not one whole JSON object"):
        read_whole(tmp_path / "b.jsonl", Read())


def test_one_huge_line_is_refused_without_reading_it(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1," * 2**22) * 400)
    tracemalloc.start()
    with pytest.raises(ForewarnError, match=f"line past the limit of {limits.LINE:,}"):
        read_whole(tmp_path / "a.csv.gz", Read())
    assert tracemalloc.get_traced_memory()[1] < 300e6
    tracemalloc.stop()


def test_units_in_cells_are_converted(tmp_path):
    power = [f"{kw / 1e3:.4f} MW" if kw > 1_000 else f"{kw}kW" for kw in ONE["Power"]]
    assert_reads_as(write(tmp_path / "a.csv", ONE.assign(Power=power)), ONE)


@pytest.mark.parametrize("place", ["name", "row", "cells"])
def test_files_in_celsius_and_fahrenheit(tmp_path, place):
    for name, unit, rows in [("P1", "°C", ONE), ("P2", "deg F", FLEET[72:].drop(columns="Pump"))]:
        degrees = rows["Temperature"] if unit == "°C" else (rows["Temperature"] * 1.8 + 32).round(2)
        degrees = degrees.astype(str) + f" {unit}" if place == "cells" else degrees
        header = [f"Time,Temperature{f' [{unit}]' if place == 'name' else ''},Power"]
        header += [f",{unit},kW"] if place == "row" else []
        write(tmp_path / f"{name}.csv", rows.assign(Temperature=degrees), header)
    said = assert_reads_as(tmp_path, FLEET).said
    assert ("converted from deg F to °C" in said) == (place != "cells")


def test_a_column_of_engineering_units(tmp_path):
    unit = LONG["Tag"].map({"Temperature": "°C", "Power": "kW"})
    late = (unit == "kW") & (LONG["Time"] > TIMES[50])
    table = LONG.assign(
        Value=LONG["Value"].mask(late, LONG["Value"] * 1e3), Unit=unit.mask(late, "W")
    )
    assert_reads_as(write(tmp_path / "a.csv", table), FLEET)


@pytest.mark.parametrize(
    ("time", "tag", "value", "others"),
    [
        ("DateTime", "TagName", "Value", {"vValue": 0, "Quality": 0, "QualityDetail": 192}),
        ("TimeString", "VarName", "VarValue", {"Validity": 1, "Time_ms": LONG.index}),
        ("t_stamp", "tagpath", "floatvalue", {"intvalue": None, "dataintegrity": 192}),
        ("timestamp", "topic", "payload", {"qos": 1}),
        ("last_changed", "entity_id", "state", {}),
    ],
    ids=["AVEVA", "WinCC", "Ignition", "MQTT", "Home Assistant"],
)
def test_the_column_names_of_historians(tmp_path, time, tag, value, others):
    times = LONG["Time"].astype("datetime64[ms]").astype(int) if time == "t_stamp" else LONG["Time"]
    table = {time: times, tag: LONG["Pump"] + "/" + LONG["Tag"], value: LONG["Value"]}
    assert_reads_as(write(tmp_path / "a.csv", pd.DataFrame(table | others)), FLEET)


BAD = rng.random(len(LONG)) < 0.6  # most values, so that the commonest code is a bad one
WITH_GAPS = FLEET.assign(
    **dict(zip(SENSORS, np.split(LONG["Value"].mask(BAD).to_numpy(), 2), strict=True))
)


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("Quality", [192, 216, 0x2C0], [0, 24, 64]),
        ("StatusCode", [0, 0x0096_0000], [0x8000_0000, 0x4090_0000]),
        ("Status", ["0x00000000"], ["0x808D0000"]),
        ("Quality", ["Good", "GoodLocalOverride", "Good: Non-specific"], ["Not Good", "Uncertain"]),
        ("Status", [""], ["Bad", "Comm Fail"]),
        ("Quality", [100], [0]),
        ("Quality", [0], [1]),
        ("Quality", [1], [0]),
        ("IsGood", [True], [False]),
        ("Questionable", [0], [1]),
    ],
)
def test_quality_codes(tmp_path, column, good, bad):
    codes = np.where(BAD, np.resize(bad, len(BAD)), np.resize(good, len(BAD)))
    table = LONG.assign(Value=LONG["Value"].mask(BAD, 0), **{column: codes})
    assert_reads_as(write(tmp_path / "a.csv", table), WITH_GAPS)


def test_a_quality_column_beside_each_sensor(tmp_path):
    codes = {f"{name}.Quality": np.where(WITH_GAPS[name].isna(), 0, 192) for name in SENSORS}
    assert_reads_as(write(tmp_path / "a.csv", WITH_GAPS.fillna(0).assign(**codes)), WITH_GAPS)


def test_parquet_partitions_with_an_unnamed_index(tmp_path):
    table = FLEET.assign(Pump=FLEET["Pump"] + " a/b")
    indexed = table.set_index("Time").rename_axis(None)
    indexed.to_parquet(tmp_path, partition_cols="Pump", index=True)
    assert_reads_as(tmp_path, table)
    assert Cells.from_frame(indexed, "frame").find("Time")


def test_parquet_keys_of_any_type_become_text(tmp_path):
    key = uuid.UUID(int=2**127 + 5)
    columns = {
        "view": pa.array(["P1"], pa.string_view()),
        "uuid": pa.array([key.bytes], pa.uuid()),
        "text": pa.array([b"=1+1"]),
        "raw": pa.array([b"=\xff"]),
    }
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    found = read_whole(tmp_path / "a.parquet", Read()).columns.values()
    assert [column.to_pylist() for column in found] == [["P1"], [str(key)], ["=1+1"], ["3dff"]]
    assert {column.type for column in found} == {pa.string()}
