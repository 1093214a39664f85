"""Times in any spelling give the same instant."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from forewarn import ForewarnError
from forewarn.core import limits
from forewarn.core.params import Data, Label, Log, Read
from forewarn.dataset.dataset import TIME
from forewarn.dataset.ingest import ingest
from forewarn.sources import text
from forewarn.sources.cells import Cells
from forewarn.sources.times import seconds

INSTANT = pd.Timestamp("2024-03-14 13:05:09").timestamp()
SPELLINGS = """
"2024-03-14T13:05:09Z"|="2024-03-14 13:05:09"|'2024-03-14 13:05:09|#2024-03-14 13:05:09#
2024-03-14 15:05:09 GMT+2|2024-03-14 18:35:09 UTC+05:30|2024-03-14 08:05:09 -0500
2024-03-14 14:05:09 CET|14.03.2024 14:05:09 MEZ|3/14/2024 9:05:09 AM EDT
2024-03-14 14:05:09 Europe/Berlin|2024-03-14T14:05:09+01:00[Europe/Berlin]
2024-03-14 14:05:09 +0100 CET|Thu Mar 14 2024 14:05:09 GMT+0100 (Central European Standard Time)
Thu Mar 14 14:05:09 CET 2024|Thu Mar 14 13:05:09 2024|Thu, 14 Mar 2024 13:05:09 GMT
Thursday, March 14th, 2024 at 1:05:09 p.m.|14. März 2024 13:05:09|14 mars 2024 13h05m09s
2024.03.14.13.05.09|2024_03_14_13_05_09|2024-03-14_13-05-09|2024-03-14-13.05.09.000000
14MAR2024:13:05:09|14/Mar/2024:14:05:09 +0100|14-MAR-24 01.05.09.000000 PM|2024-Mar-14 13:05:09
DT#2024-03-14-13:05:09|2024年3月14日 13時05分09秒|13:05:09 14/03/2024|14/03/2024 13:05:09:000
20240314130509|20240314_130509|20240314T130509Z|2024-03-14 13:05:09,000|2024/3/14 13:5:9
1710421509|1710421509000|1710421509000000|1710421509000000000|1.710421509e18
638460183090000000|133548951090000000|45365.5452430556
"""


def parsed(*cells, **read):
    column = Cells({"t": pa.array(cells)}, "a.csv", np.arange(len(cells)))
    return seconds(column, "t", Read(**read))


@pytest.mark.parametrize("cell", SPELLINGS.strip().replace("\n", "|").split("|"))
def test_a_spelling(cell):
    assert parsed(cell)[0] == pytest.approx(INSTANT, abs=1e-3)


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["2024-02-29 24:00", "2024-12-31 23:59:60"], ["2024-03-01", "2025-01-01"]),
        (["14/07/16 00", "14/07/16 23"], ["2016-07-14 00:00", "2016-07-14 23:00"]),
        (["3/14/24 12:10 AM", "3/14/24 12:10 PM"], ["2024-03-14 00:10", "2024-03-14 12:10"]),
        (["24-03-14", "24-03-15", "24-03-16"], ["2024-03-14", "2024-03-15", "2024-03-16"]),
        (["2024-03-14", "2023-02-29", "2024-03-14 24:10"], ["2024-03-14", None, None]),
    ],
)
def test_the_edges_of_days(cells, meant):
    expected = [pd.Timestamp(time).timestamp() if time else np.nan for time in meant]
    np.testing.assert_array_equal(parsed(*cells), expected)


def test_an_abbreviation_of_several_zones_needs_the_zone():
    with pytest.raises(ForewarnError, match=r"ends in 'CST'.*read\.timezone"):
        parsed("2024-03-14 21:05:09 CST")
    assert parsed("2024-03-14 21:05:09 CST", timezone="Asia/Shanghai")[0] == INSTANT


def read_back(tmp_path, table, **read):
    table.to_csv(tmp_path / "a.csv", index=False)
    data = Data(path="a.csv", unit="machine", time="time", sensors=["a"])
    return ingest(data, Label(), Read(**read), Log(), tmp_path)[0]


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(limits, "PIECE_CELLS", 8 * 31)
    monkeypatch.setattr(text, "HEAD_ROWS", 9)


def two_machines(times, shown):
    table = pd.DataFrame({"time": shown, "a": [time.timestamp() for time in times]})
    return pd.concat([table.assign(machine=name) for name in "AB"]).sort_index(kind="stable")


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize(
    ("zone", "day", "step"),
    [("Europe/Berlin", "2024-10-26", "10min"), ("America/Chicago", "2023-11-04", "1h")],
)
def test_the_hour_that_repeats_in_autumn(tmp_path, request, zone, day, step, order):
    times = pd.date_range(day, periods=200, freq=step, tz=zone)
    table = two_machines(times, times.tz_localize(None))[::order]
    with pytest.raises(ForewarnError, match=r"clocks go back.*read\.timezone"):
        read_back(tmp_path, table)
    request.getfixturevalue("small_pieces")
    found = read_back(tmp_path, table, timezone=zone)
    assert len(found) == 400
    np.testing.assert_array_equal(found[TIME], found["a"])


@pytest.mark.parametrize(("step", "tick"), [("10s", "min"), ("250ms", "s")])
def test_times_that_were_cut_short_are_spread_in_file_order(tmp_path, small_pieces, step, tick):
    times = pd.date_range("2024-03-14 00:00:20.5", periods=239, freq=step).floor(step)
    found = read_back(tmp_path, two_machines(times, times.floor(tick)), spread_times=True)
    assert len(found) == 478
    np.testing.assert_array_equal(found[TIME], found["a"])
