"""Which column is the machine, the time, the label, an input, or none of these."""

from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from forewarn.core import limits
from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Read
from forewarn.project.survey.columns import Column
from forewarn.project.survey.hints import Hints
from forewarn.project.survey.quality import good_codes, is_quality_of
from forewarn.project.survey.stops import running_state
from forewarn.sources.flags import BLANK, FAILED, flags, label_meanings, word_counts
from forewarn.sources.names import find, fold, listed, require, vocabulary
from forewarn.sources.times import (
    holds_unix_times,
    is_cut_short,
    parts_after,
    seconds,
    with_time_of_day,
)

MACHINES = vocabulary(
    "machine unit asset equipment engine pump motor turbine compressor device run batch serial "
    "robot vehicle truck host maschine anlage máquina equipo"
)
_NUMBERING = vocabulary("id no nr num number name code tag uid udi uuid index key serial row")
_TIMES = vocabulary("time timestamp cycle cycles seconds sec step epoch t zeit zyklus")
_LABELS = (FAILED - {"error", "alarm", "down"}) | vocabulary("label target fails failures outcome")
_REMAINING = vocabulary("rul ttf remaining")
_AHEAD = vocabulary("within next until upcoming future will to before")
_FAILURE_WORDS = vocabulary("fail fails failing failure failures breakdown")
_FLAG = vocabulary("flag")
_FALLS_PER_RISE = 4  # in a countdown, which rises only at a new life
_MOST_KINDS = 20  # of failure, in one label
_REPEATING = 0.3  # share of rows with another's time, beyond which it is no time of one machine


@dataclass
class Roles:
    """Sections of params as they are worked out, and what each column was taken for."""

    data: dict[str, Any]
    label: dict[str, Any] = field(default_factory=dict)
    read: dict[str, Any] = field(default_factory=dict)
    taken: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def leave_out(self, name: str, why: str) -> None:
        """The column is no input, for this reason."""
        for key in ("sensors", "categories"):
            self.data[key] = [other for other in self.data[key] if other != name]
        self.taken[name], self.left_out[name] = f"left out: {why}", why


class RoleFinder:
    """Each step takes its columns from those that are still free."""

    def __init__(self, columns: list[Column], file: Array, hints: Hints, roles: Roles) -> None:
        self.free = {column.name: column for column in columns}
        self.machine, self.hints, self.roles = file, hints, roles
        self.source = columns[0].cells.source
        self.failed: Array | None = None
        self.files_differ = bool(roles.left_out)

    def find(self) -> None:
        """Fills in the roles."""
        hints = self.hints
        named = {"--target": hints.target, "--unit": hints.unit, "--time": hints.time}
        target, unit, time = (
            self.free.pop(require(name, list(self.free), flag, f"a column of {self.source}"))
            if name
            else None
            for flag, name in named.items()
        )
        self._label(target)
        time = time or next(
            (self.free.pop(name) for name, other in list(self.free.items()) if other.is_dates), None
        )
        time = self._year_and_its_parts(time) or time
        unit = unit or self._likely_machine(time)
        if not (time and time.is_dates):
            unit, time = self._machine_and_counter(unit, time)
        self._machine(unit)
        self._time(time)
        self._quality_columns()
        self._running()
        numeric = [column for column in self.free.values() if column.is_numeric]
        # Where every number rises evenly, these are ramps and not a numbering of the rows.
        has_readings = len(numeric) < 2 or not all(
            column.counts_rows(self.machine) for column in numeric
        )
        for column in self.free.values():
            self._input(column, may_count_rows=has_readings or "time" not in self.roles.data)
        if not self.roles.data["sensors"]:
            where = " that all its files share" if self.files_differ else ""
            raise ForewarnError(
                f"{self.source} has no column of numeric readings{where}. Give a table with a "
                "column for each sensor, or a folder of tables with the same columns."
            )

    def _take(self, column: Column, role: str) -> str:
        self.free.pop(column.name, None)
        self.roles.taken[column.name] = role
        return column.name

    def _likely_label(self) -> Column | None:
        named = [column for column in self.free.values() if column.is_named(_LABELS)]
        likely = [column for column in named if column.distinct == 2] or [
            column
            for column in named
            if not column.is_numeric
            and column.distinct <= _MOST_KINDS
            and {0, 1} <= set(label_meanings(word_counts(column.words)).values())
        ]
        if len(likely) > 1:
            names = " or ".join(f"'{column.name}'" for column in likely[:4])
            raise ForewarnError(f"{self.source}: is the label {names}? Name it with --target.")
        if self.hints.horizon:
            likely[:0] = [c for c in self.free.values() if c.is_named(_REMAINING) and c.is_numeric]
        return next(iter(likely), None)

    def _label(self, column: Column | None) -> None:
        hints, label = self.hints, self.roles.label
        if not (column or hints.failures or hints.run_to_failure):
            column = self._likely_label()
        if column is None:
            return
        if column.is_numeric and column.distinct > 10:
            steps = np.diff(column.present)
            falls = (steps < 0).sum() > _FALLS_PER_RISE * (steps > 0).sum()
            if not (hints.horizon or falls or column.is_named(_REMAINING)):
                raise ForewarnError(
                    f"{self.source}, column '{column.name}' has {column.distinct} values, so it "
                    "does not mark failures. If it is the remaining life, add --horizon."
                )
            label["remaining"] = self._take(column, "label: remaining life")
            return
        counts, failure, how = word_counts(column.words), hints.failure, ""
        if (
            not failure
            and column.distinct == 2
            and not {0, 1} <= {*label_meanings(counts).values()}
        ):
            words = [word for word in column.words.names if fold(word) not in BLANK]
            failure = min(words, key=lambda word: counts[fold(word)])
            how = " (the rarer word; see --failure)"
        meanings = label_meanings(counts, failure)
        failed, healthy = (
            listed(f"'{word}'" if word else "empty" for word in meanings if meanings[word] == kind)
            for kind in (1, 0)
        )
        role = f"label: {failed or 'nothing'} for a failure{how}, {healthy or 'nothing'} for none"
        label |= {"failure": failure, "column": self._take(column, role)}
        self.failed = flags(column.cells, column.name, failure) == 1

    def _year_and_its_parts(self, time: Column | None) -> Column | None:
        """Columns for the year, the month, the day and so on, as one column of dates."""
        year = time or self.free.get(find("Year", list(self.free)) or "")
        if year is None:
            return None
        parts = list(takewhile(year.cells.find, parts_after(year.name)))
        whole = Column(with_time_of_day(year.cells, year.name, Read()), year.name, year.read)
        if not (parts and whole.is_dates):
            return None
        self.free.pop(year.name, None)
        for name in filter(None, map(year.cells.find, parts)):
            self._take(self.free[name], "part of the time")
        # Without the parts, so that they are not joined to it twice.
        return replace(
            whole, cells=replace(whole.cells, columns={year.name: whole.cells[year.name]})
        )

    def _groups(self) -> list[Column]:
        """The columns whose values each stand for many rows."""
        return [
            column
            for column in self.free.values()
            if (column.is_whole or not column.is_numeric)
            and not column.is_time_of_day
            and 0 < column.distinct <= len(self.machine) / 5
        ]

    def _machine_and_counter(
        self, unit: Column | None, time: Column | None
    ) -> tuple[Column | None, Column | None]:
        """Whatever their names: a counter, and the column that changes just where it restarts."""
        for counter in [time] if time else [c for c in self.free.values() if c.is_numeric]:
            steps = np.diff(counter.values)
            restarts = ~(steps > 0)
            if not 0 < restarts.sum() < len(steps) / 5:
                continue
            if np.isclose(steps, np.median(steps))[~restarts].mean() < 0.9:
                continue
            for column in [unit] if unit else self._groups():
                changes = np.diff(column.words.codes) != 0
                # The next machine's record may also happen to start later than this one's ended.
                in_step = changes[restarts].all() and restarts[changes].mean() > 0.5
                if in_step and column.distinct == changes.sum() + 1:
                    return column, self.free.pop(counter.name, counter)
        return unit, time

    def _likely_machine(self, time: Column | None) -> Column | None:
        groups = [column for column in self._groups() if column.distinct > 1]
        for column in groups:
            if names_machines(column) and not column.is_flag:
                return column
        if time and self._repeats(time, self.machine) > _REPEATING:
            worded = (c for c in groups if not c.is_numeric or c.is_named(_NUMBERING))
            return next((c for c in worded if self._repeats(time, c.words.codes) < 0.05), None)
        # A lone machine's name is worth keeping, so that others are not taken for it later.
        lone = [c for c in self._groups() if c.distinct == 1 and not c.is_numeric]
        is_one_record = time and time.is_dates and not self.machine.any()
        return next(filter(names_machines, lone), None) if is_one_record else None

    def _machine(self, column: Column | None) -> None:
        if column:
            self.roles.data["unit"] = self._take(column, "machine")
            self.machine = column.words.codes
            written = {str(cell).strip() for cell in column.cells[column.name].drop_null().unique()}
            if others := sorted(written - {"", *column.words.names}):
                self.roles.remarks.append(
                    f"Taken for other spellings of a machine: {listed(others)}."
                )

    def _repeats(self, time: Column, machine: Array) -> float:
        """The share of different rows that have another's machine and time."""
        parts = [time, *(other for other in self.free.values() if other.is_time_of_day)]
        keys = pd.DataFrame(dict(enumerate([machine, *(other.words.codes for other in parts)])))
        readings = [other.values for other in self.free.values() if other.is_numeric][:5]
        rows = keys.join(pd.DataFrame(dict(enumerate(readings, keys.shape[1])))).drop_duplicates()
        return float(rows.duplicated(list(keys.columns)).mean())

    def _likely_time(self) -> Column | None:
        for column in self.free.values():
            if column.is_numeric and column.is_named(_TIMES) and column.distinct > 10:
                rises = (column.steps(self.machine) > 0).mean() > 0.95
                by_machine = column.is_whole and "unit" in self.roles.data
                counts = by_machine and self._repeats(column, self.machine) < 0.01
                if rises or counts or holds_unix_times(column.values):
                    return column
        return None

    def _time(self, column: Column | None) -> None:
        data, read = self.roles.data, self.roles.read
        if not (column := column or self._likely_time()):
            return
        hour = next((other for other in self.free.values() if other.is_time_of_day), None)
        hour = hour if column.is_dates else None
        repeats = self._repeats(column, self.machine)
        read["spread_times"] = repeats > 0.05 and self._lost_its_seconds(column, hour)
        if repeats > _REPEATING and not (self.hints.time or read["spread_times"]):
            data["order"] = self._take(column, "puts the rows in order (too coarse for a time)")
            data["identifiers"].append(column.name)
            return
        data["time"] = self._take(column, "time")
        if hour:
            read["time_of_day"] = self._take(hour, "time of day")

    def _lost_its_seconds(self, time: Column, hour: Column | None) -> bool:
        if not (time.is_dates or holds_unix_times(time.values)):
            return False
        read = time.read.model_copy(update={"time_of_day": hour and hour.name})
        # Which of day and month comes first is asked later, and does not matter here.
        read = read.model_copy(update={"day_first": read.day_first is not False})
        times = seconds(with_time_of_day(time.cells, time.name, read), time.name, read)
        return is_cut_short(times, self.machine) and not self._take_turns(times)

    def _take_turns(self, times: Array) -> bool:
        """Whether the rows of one time are unnamed machines, each like its own last reading."""
        count = int(pd.Series(times).groupby([self.machine, times]).size().median())
        order = np.argsort(self.machine, kind="stable")
        for column in self.free.values():
            if column.is_numeric and column.distinct > count:
                values = pd.Series(column.values[order])
                if values.diff().abs().median() > 2 * values.diff(count).abs().median() > 0:
                    return True
        return False

    def _quality_columns(self) -> None:
        """Those such as 'Flow quality' beside 'Flow'."""
        read, sensors = self.roles.read, [c for c in self.free.values() if c.is_numeric]
        for codes in list(self.free.values()):
            if sensor := is_quality_of(codes, sensors):
                read["quality_of"][sensor.name] = self._take(codes, f"quality of {sensor.name}")
                read["good"] = sorted({*read["good"], *good_codes(codes, sensor)})

    def _running(self) -> None:
        if "time" not in self.roles.data:
            return
        columns = [c for c in self.free.values() if fold(c.name) != fold(self.hints.signal or "")]
        failed = None if self.hints.horizon else self.failed
        if found := running_state(columns, self.machine, failed):
            column, self.roles.data["running"] = found.column, found.condition
            self.roles.remarks += found.remarks
            if column.distinct == 2 or not column.is_numeric:
                self._take(column, "says when the machine runs")

    def _input(self, column: Column, may_count_rows: bool) -> None:
        data, rows, name = self.roles.data, len(self.machine), column.name
        labelled = bool(self.roles.label or self.hints.failures or self.hints.run_to_failure)
        is_signal = fold(name) == fold(self.hints.signal or "")
        last_word = (fold(name).split() or [""])[-1]
        is_number = column.is_named_only(_NUMBERING | MACHINES) or last_word == "id"
        if not column.distinct:
            self.roles.leave_out(name, "it is empty")
        elif column.is_named(_REMAINING) and column.is_numeric and labelled:
            self.roles.leave_out(name, "remaining life is not known beforehand")
        elif column.is_named(_FAILURE_WORDS) and column.is_named(_AHEAD):
            self.roles.leave_out(name, "its name says that it is computed from the next failure")
        elif column.distinct == 1 and column.is_named(_LABELS | _FLAG):
            self.roles.leave_out(name, "it is a label or a flag, and never changes")
        elif column.distinct == 1 and not column.is_numeric and column.words.codes.min() == 0:
            self.roles.leave_out(name, "it is the same word in every row")
        elif may_count_rows and column.counts_rows(self.machine) and not is_signal:
            data["identifiers"].append(name)
            self.roles.taken[name] = "identifier: it counts the rows"
            if "time" not in data and "unit" not in data and not self.machine.any():
                data.setdefault("order", name)
        elif (
            column.is_dates
            or column.is_time_of_day
            or (
                is_number
                and column.is_named(_NUMBERING)
                and (column.is_whole or not column.is_numeric)
            )
            or (not column.is_numeric and column.distinct > min(limits.CATEGORIES, rows / 4))
        ):
            data["identifiers"].append(name)
            self.roles.taken[name] = "identifier"
        else:
            data["sensors" if column.is_numeric else "categories"].append(name)
            self.roles.taken[name] = "sensor" if column.is_numeric else "category"


def names_machines(column: Column) -> bool:
    """Whether its name is one such as 'Pump' or 'Asset ID'."""
    return column.is_named(MACHINES) and column.is_named_only(MACHINES | _NUMBERING)
