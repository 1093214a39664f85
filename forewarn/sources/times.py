"""A column of dates and times, in any spelling or as numbers, as UTC seconds."""

from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forewarn.core.arrays import Array
from forewarn.core.clock import DAY
from forewarn.core.params import Read
from forewarn.sources.cells import Cells, is_text
from forewarn.sources.dates import DATE, three_numbers, unwrapped, wall_clock
from forewarn.sources.names import fold, vocabulary, words_in
from forewarn.sources.numbers import numbers
from forewarn.sources.zones import is_newest_first, to_utc, zone_named

_UNIX_SECONDS = 5e8, 5e9  # 1985 to 2128
# Counts of time, as (ticks in a second, seconds from the count's zero to 1970). The first that
# gives a time within _UNIX_SECONDS is taken: .NET, Windows, then Unix in s, ms, µs and ns.
_COUNTS = [(1e7, 62_135_596_800), (1e7, 11_644_473_600), (1, 0), (1e3, 0), (1e6, 0), (1e9, 0)]
_EXCEL_DAYS = 30_000, 80_000
_EXCEL_EPOCH = 25_569
_DATE_NAMES = vocabulary("date time datetime timestamp stamp utc datum zeit")
_DAY_NAMES = vocabulary("date datum day")
_COMPACT = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d[0-5]\d([0-5]\d)?)?$"  # 202403141030


def holds_dates(column: pa.Array) -> bool:
    """Whether the column's type is a date, or most of its cells are spelled as one."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return True
    sample = [str(cell).strip() for cell in column.drop_null()[:200].to_pylist()]
    sample = [cell for cell in sample if cell]
    return 2 * sum(bool(DATE.match(cell)) for cell in sample) > len(sample)


def holds_unix_times(values: Array) -> bool:
    """Whether nearly all of these numbers are plausible as a computer's count of time."""
    known = values[np.isfinite(values)]
    return len(known) > 0 and bool(np.isfinite(_counted_seconds(known)).mean() >= 0.95)


def holds_serial_days(cells: Cells, name: str, dates_expected: bool = False) -> bool:
    """Dates as plain numbers: 20240314, or a spreadsheet's 45365.5. An hour meter is none."""
    if not (dates_expected or set() < words_in(name) <= _DATE_NAMES | _DAY_NAMES):
        return False
    if _is_compact(cells[name]):
        return True
    days = numbers(cells, name, cells.decimal or ".")
    days = days[np.isfinite(days)]
    # Whole numbers under 'time' are more likely seconds.
    dated = dates_expected or bool(words_in(name) & _DAY_NAMES) or (days % 1).any()
    return bool(dated and len(days) and _within(days, _EXCEL_DAYS).all())


def _is_compact(column: pa.Array) -> bool:
    text = column.drop_null()[:200].cast(pa.string())
    return bool(pc.all(pc.match_substring_regex(text, _COMPACT)).as_py())


def _within(values: Array, bounds: tuple[float, float]) -> Array:
    return (values > bounds[0]) & (values < bounds[1])


def _counted_seconds(values: Array) -> Array:
    readings = [np.round(values / ticks - zero, 6) for ticks, zero in _COUNTS]
    return np.select([_within(times, _UNIX_SECONDS) for times in readings], readings, np.nan)


def shown_order(column: pa.Array) -> dict[str, bool]:
    """What the column shows of `read.day_first` or `read.year_first`. Empty if it shows nothing."""
    if not is_text(column):
        return {}
    text = unwrapped(column.drop_null().unique())
    return _shown_order(text, *three_numbers(text))


def _shown_order(text: pa.Array, first: Array, second: Array, third: Array) -> dict[str, bool]:
    # Of two-digit numbers at either end, the year is the one that takes fewer values.
    short = third <= 31
    if short.any() and not (second > 12).any() and (third[short] > 0).all():
        lasts = len(np.unique(third[short]))
        if lasts > 2 and lasts > len(np.unique(first[short])) and (first[short] > 12).all():
            return {"year_first": True}
    if (first > 12).any() or (second > 12).any():
        return {"day_first": bool((first > 12).sum() >= (second > 12).sum())}
    dotted = pc.any(pc.match_substring_regex(text, r"^\d\d?\. ?\d\d?\. ?\d")).as_py()
    return {"day_first": True} if dotted else {}  # no calendar writes month.day.year


def parts_after(column: str | None) -> list[str]:
    """The columns that complete a column of years, as some loggers write them."""
    return ["Month", "Day", "Hour", "Minute", "Second"] if fold(column or "") == "year" else []


def with_time_of_day(cells: Cells, date: str, read: Read) -> Cells:
    """The cells with the whole time in the column `date`, where a file keeps its parts apart."""
    if parts := list(takewhile(cells.find, parts_after(date))):
        joined = cells[date].cast(pa.string())
        for part, separator in zip(parts, "-- ::", strict=False):
            joined = pc.binary_join_element_wise(joined, cells[part].cast(pa.string()), separator)
        cells = replace(cells, columns=cells.columns | {cells.find(date) or date: joined})
    if not read.time_of_day or not cells.find(read.time_of_day):
        return cells
    day, hour = (cells[name].cast(pa.string()) for name in (date, read.time_of_day))
    day = pc.replace_substring_regex(day, r"[ T]00:00:00.*", "")
    return replace(cells, columns={date: pc.binary_join_element_wise(day, hour.fill_null(""), " ")})


def seconds(cells: Cells, name: str, read: Read, series: Array | None = None) -> Array:
    """A column of dates and times as UTC seconds; NaN where a cell holds none.

    `series` has a code for each row's machine or tag. Their order places the repeated autumn hour.
    """
    column = cells[name]
    if is_text(column):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):  # clean ISO 8601 needs nothing more
                column[:1].cast(pa.timestamp("us", zone))  # failing on every row is slow
                column = column.cast(pa.timestamp("us", zone))
                break
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("us"))
    if pa.types.is_timestamp(column.type):
        micros = column.cast(pa.timestamp("us", column.type.tz), safe=False).cast(pa.int64())
        times = micros.to_numpy(zero_copy_only=False) / 1e6
        return times if column.type.tz else to_utc(times, read.timezone, series)
    if holds_dates(column) or _is_compact(column):
        return _spelled_seconds(cells, name, read, series)
    values = numbers(cells, name, read.decimal)
    days = np.where(_within(values, _EXCEL_DAYS), values - _EXCEL_EPOCH, np.nan)
    local = to_utc(np.round(days * DAY), read.timezone, series)
    return np.where(np.isnan(days), _counted_seconds(values), local)


def _spelled_seconds(cells: Cells, name: str, read: Read, series: Array | None) -> Array:
    encoded = cells[name].cast(pa.string()).fill_null("").dictionary_encode()
    text, codes = unwrapped(encoded.dictionary), encoded.indices.to_numpy()
    local, written = wall_clock(text, *_date_order(cells, name, read, text, codes))
    zone_codes, zone_names = pd.factorize(np.where(np.isnan(local), "", written))
    times, zone_codes = local[codes], zone_codes[codes]
    for code, zone_name in enumerate(zone_names):
        rows = np.flatnonzero(zone_codes == code)
        zone = zone_named(zone_name, read.timezone)
        if zone is None and len(rows):
            raise cells.error(
                name,
                int(rows[0]),
                f"ends in '{zone_name}', which is not one known time zone. Set read.timezone "
                "to the zone that uses it, such as America/Chicago (or pass --timezone).",
            )
        times[rows] = to_utc(times[rows], zone or 0.0, None if series is None else series[rows])
    return times


def _date_order(
    cells: Cells, name: str, read: Read, text: pa.Array, codes: Array
) -> tuple[bool, bool]:
    """Whether the day comes first, and whether the year does. Row i holds `text[codes[i]]`."""
    first, second, third = three_numbers(text)
    shown = _shown_order(text, first, second, third)
    year_first = shown.get("year_first", False) if read.year_first is None else read.year_first
    if year_first and not (third > 31).any():
        return True, True
    day_first = shown.get("day_first", read.day_first)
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
    return bool(day_first), False


def is_cut_short(times: Array, machine: Array) -> bool:
    """Whether a series' times were cut to whole minutes or seconds.

    Such rows come in order, many share their time with a neighbour, and few ticks are skipped.
    """
    known = np.flatnonzero(np.isfinite(times))
    rows = known[np.argsort(machine[known], kind="stable")]
    steps = np.diff(times[rows])[np.diff(machine[rows]) == 0]
    moves = steps[steps != 0]
    if len(moves) < 3 or len(moves) > 0.9 * len(steps) or (times[rows] % 1).any():
        return False
    tick = tick_of(times)
    return bool(max((moves == tick).mean(), (moves == -tick).mean()) > 0.8)


def tick_of(times: Array) -> float:
    """60 if all the times are whole minutes, and otherwise 1."""
    return 1.0 if (times % 60 > 0).any() else 60.0


def spread(times: Array, machine: Array) -> Array:
    """Rows of one machine that share a time, spaced evenly over its tick in the file's order."""
    rows = np.arange(len(times))[:: -1 if is_newest_first(times, machine) else 1]
    groups = pd.Series(rows).groupby([machine[rows], times[rows]], dropna=False)
    place, size = groups.cumcount().to_numpy(), groups.transform("size").to_numpy()
    slots = np.maximum(size, np.median(size))
    # A record that starts within a tick has missed that tick's first slots.
    is_first = pd.Series(times[rows]).groupby(machine[rows]).transform("min") == times[rows]
    place = place + np.where(is_first, slots - size, 0)
    spaced = times.copy()
    spaced[rows] += np.round(tick_of(times) * place / slots, 6)
    return spaced


def as_dates(times: Array) -> pd.DatetimeIndex:
    """UTC seconds as dates without a zone."""
    return pd.to_datetime(np.round(times * 1e6), unit="us")
