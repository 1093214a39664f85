"""Dates and times as people and loggers spell them, taken apart into their fields."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forewarn.core.arrays import Array
from forewarn.core.clock import DAY
from forewarn.sources.names import fold

# English, German, French, Spanish, Italian, Portuguese and Dutch, by their first letters.
_MONTHS = {
    start: number
    for number, starts in enumerate(
        [
            "jan ene gen", "feb fev", "mar mrz mae mrt maa", "apr avr abr", "may mai mag mei",
            "jun juin giu", "jul juil lug", "aug aou ago", "sep set", "oct okt ott out", "nov",
            "dec dez dic",
        ],
        start=1,
    )
    for start in starts.split()
}  # fmt: skip
_NAME = r"(?P<month>[a-z][a-zäéû][a-zäéû]{1,8})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_HALF = r"(?P<half>[ap]\.? ?m\b\.?)?"
_ZONE = r" *(?P<zone>[a-z+\-−\[(].*)?"
_CLOCK = (
    r"(?P<hour>\d\d?)(?:[:._h時时-](?P<minute>\d\d?)(?:[:._m分-](?P<second>\d\d?)"
    r"(?:[.,:](?P<fraction>\d+))?)?)?(?:[h分秒s]| uhr)? *" + _HALF
)
_THEN_CLOCK = rf"(?:(?:[ T_,:.-]+|,? at ){_CLOCK})?{_ZONE}$"
_START = r"(?i)^(?:[a-z]{2,10}[.,]* +)?"  # a weekday
_TWO_NUMBERS = r"(?P<day>\d\d?)[./-] ?(?P<month>\d\d?)[./-] ?"
YEAR_LAST = _START + _TWO_NUMBERS + _YEAR + _THEN_CLOCK
_SPELLINGS = [
    _START + r"(?P<year>\d{4})[./_年-] ?(?P<month>\d\d?)[./_月-] ?(?P<day>\d\d?)日?" + _THEN_CLOCK,
    YEAR_LAST,
    rf"{_START}{_NAME} +{_DAY} +{_CLOCK}{_ZONE} (?P<year>\d{{4}})$",  # as Unix's `date` prints
    rf"{_START}{_DAY}[ ./-]*(?:de |of )?{_NAME}[ ,/-]*(?:de )?{_YEAR}{_THEN_CLOCK}",
    rf"{_START}{_NAME}[ /-]+{_DAY}[ ,/-]+{_YEAR}{_THEN_CLOCK}",
    rf"{_START}(?P<year>\d{{4}})[ /-]{_NAME}[ /-]{_DAY}{_THEN_CLOCK}",
    r"(?i)^(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?:[ T_-]?(?P<hour>\d\d):?"
    rf"(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?{_ZONE}$",
]
_WRAPPING = " \t\"'=#[\u00a0"  # quotes that an export doubled, and a spreadsheet's ="..."

# What looks like a date at a glance, for finding headers and columns of dates.
_MONTH_START = "(" + "|".join([*_MONTHS, "mär", "fév", "aoû", "déc"]) + r")[^\W\d]*\.?"
DATE = re.compile(
    r"(?i)^[\s\"'=#\[]*(l?dt#|[a-z]+[.,]* +|\d\d?:\d\d[\d:.]*( ?[ap]m)?,? +)?"
    r"(\d{4}[./_年-] ?\d\d?[./_月-] ?\d\d?|(19|20)\d{6}[ T_-]\d\d:?\d\d"
    r"|\d\d?[./-] ?\d\d?[./-] ?(\d{4}|\d\d)(?![\d,]\d)(?!\d)"
    rf"|\d\d?(st|nd|rd|th|er)?[ ./-]*(de |of )?{_MONTH_START}[ ,/-]*(de )?\d{{2,4}}"
    rf"|{_MONTH_START}[ /-]+\d\d?[a-z]*[ ,/-]+(\d{{4}}|\d\d:\d\d)"
    rf"|\d{{4}}[ /-]{_MONTH_START}[ /-]\d)"
)
TIME_OF_DAY = re.compile(r"(?i)^\s*\d{1,2}:\d\d(:\d\d([.,:]\d+)?)?\s*([ap]\.?m\.?)?\s*$")


def unwrapped(text: pa.Array) -> pa.Array:
    """Each cell without quotes, odd spaces or a PLC's prefix, and with the date first."""
    text = pc.utf8_trim(text.cast(pa.string()), _WRAPPING)
    for pattern, replacement in [
        (r"[\x{a0}\x{202f}]|  +", " "),
        (r"(?i)^l?dt#|\]$", ""),
        (r"(?i)^(\d\d?:\d\d[\d:.]*(?: ?[ap]m)?),? +(.+)$", r"\2 \1"),
    ]:
        if pc.any(pc.match_substring_regex(text, pattern)).as_py():
            text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def three_numbers(text: pa.Array) -> tuple[Array, Array, Array]:
    """The numbers of dates such as 14/03/2024 or 03-14-24, as written. NaN for other cells."""
    fields = pc.extract_regex(text, _START + _TWO_NUMBERS + _YEAR + r"(?:\D|$)")
    first, second, third = (_field(fields, name) for name in ("day", "month", "year"))
    return first, second, third


def wall_clock(text: pa.Array, day_first: bool, year_first: bool) -> tuple[Array, Array]:
    """Each cell's seconds since 1970 on its own clock (or NaN), and the zone written after it."""
    local, zones = np.full(len(text), np.nan), np.full(len(text), "", object)
    left = np.arange(len(text))
    for spelling in _SPELLINGS:
        if not len(left):
            break
        fields = pc.extract_regex(text.take(left), spelling)
        matched = fields.is_valid().to_numpy(zero_copy_only=False)
        fields, rows, left = fields.filter(matched), left[matched], left[~matched]
        year, month, day = (_field(fields, name) for name in ("year", "month", "day"))
        if spelling == YEAR_LAST:
            reverse = year_first & (year < 100)
            year, day = np.where(reverse, day, year), np.where(reverse, year, day)
            swap = ~reverse & (not day_first)
            month, day = np.where(swap, day, month), np.where(swap, month, day)
        local[rows] = _midnight(year, month, day) + _since_midnight(fields)
        zones[rows] = pc.struct_field(fields, "zone").to_numpy(zero_copy_only=False)
    return local, zones


def _field(fields: pa.StructArray, name: str) -> Array:
    """One field of every cell as a number, with NaN where it is absent."""
    encoded = pc.struct_field(fields, name).fill_null("").dictionary_encode()
    return np.array([_number(word) for word in encoded.dictionary.to_pylist()], float)[
        encoded.indices.to_numpy()
    ]


def _number(word: str) -> float:
    if word.isdigit():
        return float(word)
    return _MONTHS.get(fold(word)[:4]) or _MONTHS.get(fold(word)[:3], np.nan)


def _midnight(year: Array, month: Array, day: Array) -> Array:
    """Seconds since 1970, or NaN for a day that the calendar lacks."""
    year = np.where(year < 100, year + np.where(year < 70, 2000, 1900), year)
    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype(int).astype("datetime64[M]")
    following = months + np.timedelta64(1, "M")
    start, end = (first.astype("datetime64[D]").astype(float) for first in (months, following))
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    return np.where(exists, (start + day - 1) * DAY, np.nan)


def _since_midnight(fields: pa.StructArray) -> Array:
    """24:00 is the next day's midnight, and a leap second the next minute's first."""
    hour, minute, second = (
        np.nan_to_num(_field(fields, name)) for name in ("hour", "minute", "second")
    )
    digits = pc.binary_join_element_wise("0.", pc.struct_field(fields, "fraction"), "0", "")
    if fields.type.get_field_index("half") >= 0:
        morning, afternoon = (
            pc.starts_with(pc.struct_field(fields, "half"), letter, ignore_case=True).to_numpy(
                zero_copy_only=False
            )
            for letter in "ap"
        )
        hour = hour - 12 * (morning & (hour == 12)) + 12 * (afternoon & (hour < 12))
    seconds = hour * 3_600 + minute * 60 + second + digits.cast(pa.float64()).to_numpy()
    return np.where((minute < 60) & (second <= 60) & (seconds <= DAY), seconds, np.nan)
