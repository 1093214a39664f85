"""Time zones: those written after a time, and the hour that repeats when the clocks go back."""

import re
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forewarn.core.arrays import Array
from forewarn.core.clock import DAY

HOUR = 3_600
# Hours east of UTC. Abbreviations that several large regions share (CST, IST, AST) are left out.
_ABBREVIATIONS = {
    name: hours
    for hours, names in {
        -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "MDT", -5: "EST CDT",
        -4: "EDT", -3.5: "NST", -3: "ADT BRT ART", -2.5: "NDT", 0: "Z UT UTC GMT WET",
        1: "CET MEZ MET BST WEST WAT", 2: "CEST MESZ MEST EET SAST CAT", 3: "EEST MSK EAT TRT",
        5: "PKT", 7: "WIB ICT", 8: "AWST HKT SGT MYT PHT", 9: "JST KST", 9.5: "ACST",
        10: "AEST", 10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
    }.items()
    for name in names.split()
}  # fmt: skip
_OFFSET = re.compile(r"(?i)(?:UTC?|GMT)? ?([+\-−])(\d\d?)(?::?(\d\d))?(?:\D|$)")
# One zone for each common rule on when summer time ends.
_SUMMER_TIME_RULES = [
    "Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/New_York",
    "Australia/Sydney", "America/Santiago",
]  # fmt: skip


def zone_named(text: str, usual_zone: str) -> str | float | None:
    """What follows a time, as a zone's name or as seconds east of UTC. None if it is unclear.

    `usual_zone` stands for an empty text, and settles the abbreviations that it uses itself.
    """
    if not (text := text.strip(" []()")):
        return usual_zone
    if offset := _OFFSET.match(text):
        sign, hours, minutes = offset.groups()
        return (1 if sign == "+" else -1) * (int(hours) * HOUR + int(minutes or 0) * 60.0)
    for month in (1, 7):
        moment = datetime(2024, month, 15, tzinfo=ZoneInfo(usual_zone))
        if moment.tzname() == text.upper() and (east := moment.utcoffset()) is not None:
            return east.total_seconds()
    if text.upper() in _ABBREVIATIONS:
        return float(_ABBREVIATIONS[text.upper()] * HOUR)
    return _zones_by_lower_case().get(text.lower())


@cache
def _zones_by_lower_case() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def to_utc(local: Array, zone: str | float, series: Array | None = None) -> Array:
    """Wall-clock seconds as UTC seconds.

    In the hour that occurs twice, a row is in the second pass once the clock of its `series`
    (a code for each row, such as the machine) has gone back.
    """
    if not isinstance(zone, str):
        return local - zone
    if zone == "UTC":
        return local
    first, second = _both_readings(local, zone)
    if (twice := first < second).any():
        return np.where(_in_second_pass(local, twice, series), second, first)
    return first


def occurs_twice(local: Array, zone: str) -> Array:
    """Which wall-clock seconds lie in the hour that the zone repeats each autumn."""
    first, second = _both_readings(local, zone)
    return first < second


def _both_readings(local: Array, zone: str) -> tuple[Array, Array]:
    micros = pa.array(np.round(local * 1e6), from_pandas=True).cast(pa.int64(), safe=False)
    first, second = (
        pc.assume_timezone(
            micros.cast(pa.timestamp("us")), zone, ambiguous=which, nonexistent="latest"
        )
        .cast(pa.int64())
        .to_numpy(zero_copy_only=False)
        for which in ("earliest", "latest")
    )
    return first / 1e6, second / 1e6


def is_newest_first(times: Array, series: Array) -> bool:
    """Whether each series mostly runs backwards in time down the file."""
    order = np.argsort(series, kind="stable")
    steps = np.diff(times[order])[np.diff(series[order]) == 0]
    return bool((steps < 0).sum() > 2 * (steps > 0).sum())


def _in_second_pass(local: Array, twice: Array, series: Array | None) -> Array:
    series = np.zeros(len(local), int) if series is None else series
    rows = np.flatnonzero(twice)[:: -1 if is_newest_first(local, series) else 1]
    times, nights = pd.Series(local[rows]), [series[rows], local[rows] // DAY]
    latest_before = times.groupby(nights).cummax().groupby(nights).shift()
    second = np.zeros(len(local), bool)
    second[rows] = times <= latest_before
    return second


def clock_set_back(times: Array, series: Array) -> tuple[int, str] | None:
    """Where times without a zone repeat the last hour of summer time: a row, and a likely zone."""
    weekend = np.flatnonzero(np.isin((times + 2 * HOUR) // DAY % 7, 3))  # day 0 was a Thursday
    order = np.argsort(series, kind="stable")
    stalls = np.zeros(len(times), bool)
    stalls[order[1:]] = (np.diff(series[order]) == 0) & (
        np.diff(times[order]) * (-1 if is_newest_first(times, series) else 1) <= 0
    )
    if not stalls[weekend].any():
        return None
    for zone in _SUMMER_TIME_RULES:
        twice = np.zeros(len(times), bool)
        twice[weekend] = occurs_twice(times[weekend], zone)
        # Rows that are shuffled or doubled stall at other hours too.
        if (stalls & twice).any() and stalls[~twice].sum() <= 0.01 * (~twice).sum():
            repeated = _in_second_pass(times, twice, series)
            if repeated.sum() >= 0.3 * twice.sum():
                return int(repeated.argmax()), zone
    return None
