"""Dates and times in any spelling, as UTC seconds."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from forewarn.core.arrays import Array
from forewarn.core.params import Read
from forewarn.sources.cells import Cells, is_text
from forewarn.sources.names import words_in
from forewarn.sources.numbers import numbers

_DAY_AND_MONTH = r"^(?P<first>\d{1,2})[./-](?P<second>\d{1,2})[./-](?P<year>\d{4}|\d{2})\b"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    r"(?i)^\s*([a-z]+,? )?(\d{4}[./-]\d{1,2}[./-]\d{1,2}|\d{8}T\d{4}"
    r"|\d{1,2}[./-]\d{1,2}[./-]\d{2,4}"
    rf"|\d{{1,2}}(st|nd|rd|th|\.)?[ /-]?{_MONTH}[ ,/-]*\d{{2,4}}"
    rf"|{_MONTH} +\d{{1,2}}[a-z]*,? \d{{4}})"
)
TIME_OF_DAY = re.compile(r"(?i)^\s*\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?\s*$")
_OFFSET = r"\d:\d\d.*(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$"
_UNIX_SECONDS = 5e8, 5e9  # 1985 to 2128
_EXCEL_DAYS = 30_000, 80_000
_DATE_NAMES = {"date", "time", "datetime", "timestamp", "stamp", "utc", "datum", "zeit"}
_EXCEL_EPOCH = 25_569


def holds_dates(column: pa.Array) -> bool:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return True
    sample = [str(cell).strip() for cell in column.drop_null()[:200].to_pylist()]
    sample = [cell for cell in sample if cell]
    return 2 * sum(bool(DATE.match(cell)) for cell in sample) > len(sample)


def holds_unix_times(values: Array) -> bool:
    known = values[np.isfinite(values)]
    return len(known) > 0 and any(
        _within(known / scale, _UNIX_SECONDS).all() for scale in (1, 1_000)
    )


def holds_serial_days(cells: Cells, name: str, dates_expected: bool = False) -> bool:
    """A spreadsheet's dates, shown as the numbers that they are inside. An hour meter is none."""
    if not (dates_expected or set() < words_in(name) <= _DATE_NAMES):
        return False
    days = numbers(cells, name, cells.decimal or ".")
    days = days[np.isfinite(days)]
    # Whole numbers under 'time' are more likely seconds.
    dated = dates_expected or bool(words_in(name) & {"date", "datum"}) or (days % 1).any()
    return bool(dated and len(days) and _within(days, _EXCEL_DAYS).all())


def _within(values: Array, bounds: tuple[float, float]) -> Array:
    return (values > bounds[0]) & (values < bounds[1])


def _day_and_month(text: pa.Array) -> tuple[pa.Array, Array, Array]:
    parts = pc.extract_regex(text, _DAY_AND_MONTH)
    first, second = (
        pc.struct_field(parts, name).cast(pa.float64()).to_numpy(zero_copy_only=False)
        for name in ("first", "second")
    )
    return parts, first, second


def shown_day_first(column: pa.Array) -> bool | None:
    """Whether the day comes first, if the column shows it."""
    if not is_text(column):
        return None
    text = pc.utf8_trim_whitespace(column.unique())
    _, first, second = _day_and_month(text)
    if (first > 12).any() or (second > 12).any():
        return bool((first > 12).sum() >= (second > 12).sum())
    dotted = pc.any(pc.match_substring_regex(text, r"^\d\d?\.\d\d?\.\d")).as_py()
    return True if dotted else None  # no calendar writes month.day.year


def with_time_of_day(cells: Cells, date: str, read: Read) -> Cells:
    """The cells with the time of day joined to the date, where a file keeps them apart."""
    if not read.time_of_day or not cells.find(read.time_of_day):
        return cells
    day, hour = (cells[name].cast(pa.string()) for name in (date, read.time_of_day))
    day = pc.replace_substring_regex(day, r"[ T]00:00:00.*", "")
    return replace(cells, columns={date: pc.binary_join_element_wise(day, hour.fill_null(""), " ")})


def seconds(cells: Cells, name: str, read: Read) -> Array:
    """A column of dates and times as UTC seconds; NaN where a cell holds none."""
    column = cells[name]
    if is_text(column):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):  # clean ISO 8601 needs nothing more
                column = column.cast(pa.timestamp("us", zone))
                break
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("us"))
    if pa.types.is_timestamp(column.type):
        return _utc_seconds(column, read.timezone)
    if is_text(column) and holds_dates(column):
        return _spelled_seconds(cells, name, read)
    values = numbers(cells, name, read.decimal)
    days = np.where(_within(values, _EXCEL_DAYS), values - _EXCEL_EPOCH, np.nan)
    local = pa.array(np.round(days * 86_400) * 1e6, from_pandas=True).cast(pa.int64())
    return np.select(
        [_within(values, _UNIX_SECONDS), _within(values / 1_000, _UNIX_SECONDS)],
        [values, values / 1_000],
        _utc_seconds(local.cast(pa.timestamp("us")), read.timezone),
    )


def _utc_seconds(stamps: pa.Array, zone: str) -> Array:
    if stamps.type.tz is None and zone != "UTC":
        stamps = pc.assume_timezone(stamps, zone, ambiguous="earliest", nonexistent="latest")
    micros = stamps.cast(pa.timestamp("us", stamps.type.tz), safe=False).cast(pa.int64())
    return micros.to_numpy(zero_copy_only=False) / 1e6


def _spelled_seconds(cells: Cells, name: str, read: Read) -> Array:
    encoded = pc.utf8_trim_whitespace(cells[name]).fill_null("").dictionary_encode()
    text, codes = encoded.dictionary, encoded.indices.to_numpy()
    _, first, second = _day_and_month(text)
    day_first = shown_day_first(text)
    day_first = read.day_first if day_first is None else day_first
    if day_first is None and (unclear := np.abs(first - second) > 0).any():
        raise cells.error(
            name,
            int(np.argmax(unclear[codes])),
            "may have the day or the month first. "
            "Set read.day_first to true or false (or pass --day-first or --month-first).",
        )
    if (contrary := (second if day_first else first) > 12).any():
        raise cells.error(
            name,
            int(np.argmax(contrary[codes])),
            f"cannot have the {'day' if day_first else 'month'} first, as other rows do. "
            "Write all dates one way.",
        )
    iso = r"\3-\2-\1" if day_first else r"\3-\1-\2"
    text = pc.replace_substring_regex(text, _DAY_AND_MONTH + ",?", iso)
    two_digit_year = np.isfinite(first) & ~pc.match_substring_regex(text, r"^\d{4}").to_numpy(False)
    text = pc.if_else(two_digit_year, pc.replace_substring_regex(text, "^(.)", r"20\1"), text)
    text = pc.replace_substring_regex(text, r"(:\d\d),(\d)", r"\1.\2")
    stamps = pa.array(_parsed(text.to_pandas()).dt.tz_localize(None))
    has_offset = pc.match_substring_regex(text, _OFFSET).to_numpy(zero_copy_only=False)
    return np.where(has_offset, _utc_seconds(stamps, "UTC"), _utc_seconds(stamps, read.timezone))[
        codes
    ]


def _parsed(text: pd.Series) -> pd.Series:
    """Whole-column formats first; only the cells that they leave are parsed one by one."""
    stamps = pd.Series(pd.NaT, text.index, "datetime64[us, UTC]")
    left = text[text.str.contains(r"\d\D+\d|\d{8}")]
    with warnings.catch_warnings(action="ignore"):
        for spelling in ("ISO8601", None, "mixed"):
            if spelling != "ISO8601":
                left = left[[bool(DATE.match(cell)) for cell in left]]
            if len(left) and (spelling := spelling or guess_datetime_format(left.iloc[0])):
                parsed = pd.to_datetime(left, format=spelling, utc=True, errors="coerce")
                stamps[left.index] = parsed.dt.as_unit("us")
                left = left[parsed.isna()]
    return stamps


def as_dates(times: Array) -> pd.DatetimeIndex:
    return pd.to_datetime(np.round(times * 1e6), unit="us")
