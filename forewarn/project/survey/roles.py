"""Which column is the machine, the time, the label, an input, or none of these."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from forewarn.core import limits
from forewarn.core.arrays import Array
from forewarn.core.errors import ForewarnError
from forewarn.project.survey.columns import Column, vocabulary
from forewarn.project.survey.hints import Hints
from forewarn.sources.expressions import quoted
from forewarn.sources.flags import BLANK, FAILED, failure_word, flags
from forewarn.sources.names import fold, require, words_in
from forewarn.sources.times import holds_unix_times

_MACHINES = vocabulary(
    "machine unit asset equipment engine pump motor turbine compressor device run batch serial "
    "maschine anlage máquina equipo"
)
_NUMBERING = vocabulary("id no nr num number name code tag uid udi uuid index key serial row")
_TIMES = vocabulary("time timestamp cycle cycles seconds sec step epoch t zeit zyklus")
_LABELS = (FAILED - {"error", "alarm", "down"}) | vocabulary("label target failures outcome")
_REMAINING = vocabulary("rul ttf remaining")
_STATES = vocabulary("running run status state on active betrieb")
_RUNNING = vocabulary("running run on active operating betrieb läuft")
_DRIVES = vocabulary("speed rpm drehzahl current amps power kw load")


@dataclass
class Roles:
    """Sections of params as they are worked out, and what each column was taken for."""

    data: dict[str, Any]
    label: dict[str, Any] = field(default_factory=dict)
    read: dict[str, Any] = field(default_factory=dict)
    taken: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    def leave_out(self, name: str, why: str) -> None:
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

    def find(self) -> None:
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
            (self.free.pop(name) for name, own in list(self.free.items()) if own.is_dates), None
        )
        self._machine(unit or self._likely_machine(time))
        self._time(time)
        self._running()
        for column in self.free.values():
            self._input(column)
        if not self.roles.data["sensors"]:
            raise ForewarnError(
                f"{self.source} has no column of numeric readings. Check the export."
            )

    def _take(self, column: Column, role: str) -> str:
        self.free.pop(column.name, None)
        self.roles.taken[column.name] = role
        return column.name

    def _label(self, column: Column | None) -> None:
        hints, label = self.hints, self.roles.label
        if not (column or hints.failures or hints.run_to_failure):
            likely = [
                own for own in self.free.values() if own.is_named(_LABELS) and own.distinct == 2
            ]
            counting = [
                own for own in self.free.values() if own.is_named(_REMAINING) and own.is_numeric
            ]
            if len(likely) > 1:
                names = " or ".join(f"'{own.name}'" for own in likely[:4])
                raise ForewarnError(f"{self.source}: is the label {names}? Name it with --target.")
            column = next(iter(counting * bool(hints.horizon) + likely), None)
        if column is None:
            return
        if column.is_numeric and column.distinct > 10:
            if not hints.horizon:
                raise ForewarnError(
                    f"{self.source}, column '{column.name}' has {column.distinct} values, "
                    "so it does "
                    "not mark failures. If it is the remaining life, add --horizon."
                )
            label["remaining"] = self._take(column, "label: remaining life")
            return
        word, how = hints.failure or failure_word(column.words.names), ""
        if column.distinct == 2 and (word is None or (column.is_numeric and not column.is_flag)):
            counts = pd.Series(column.words.categorical()).value_counts()
            rarer = next(str(own) for own in counts.index[::-1] if fold(own) not in BLANK)
            word = hints.failure or rarer
            how = "" if hints.failure else " (the rarer word; see --failure)"
        label["failure"] = word if column.distinct == 2 or hints.failure else None
        meaning = f": '{word}' is a failure{how}" if word else ""
        label["column"] = self._take(column, f"label{meaning}")
        self.failed = flags(column.cells, column.name, label["failure"]) == 1

    def _likely_machine(self, time: Column | None) -> Column | None:
        rows = len(self.machine)
        groups = [
            own
            for own in self.free.values()
            if (own.is_whole or not own.is_numeric) and not own.is_time_of_day
            and 1 < own.distinct <= rows / 5
        ]  # fmt: skip
        for column in groups:
            words = words_in(column.name)
            if words & _MACHINES and words <= _MACHINES | _NUMBERING and not column.is_flag:
                return column
        if time and self._repeats(time, self.machine) > 0.3:
            worded = (own for own in groups if not own.is_numeric or own.is_named(_NUMBERING))
            return next(
                (own for own in worded if self._repeats(time, own.words.codes) < 0.05), None
            )
        return None

    def _machine(self, column: Column | None) -> None:
        if column:
            self.roles.data["unit"] = self._take(column, "machine")
            self.machine = column.words.codes

    def _repeats(self, time: Column, machine: Array) -> float:
        """The share of different rows that have another's machine and time."""
        parts = [time, *(own for own in self.free.values() if own.is_time_of_day)]
        keys = pd.DataFrame(dict(enumerate([machine, *(own.words.codes for own in parts)])))
        readings = [own.values for own in self.free.values() if own.is_numeric][:5]
        rows = keys.join(pd.DataFrame(dict(enumerate(readings, keys.shape[1])))).drop_duplicates()
        return float(rows.duplicated(list(keys.columns)).mean())

    def _time(self, column: Column | None) -> None:
        data = self.roles.data
        for own in self.free.values() if column is None else []:
            if own.is_numeric and own.is_named(_TIMES) and own.distinct > 10:
                rises = (own.steps(self.machine) > 0).mean() > 0.95
                counts = own.is_whole and "unit" in data and self._repeats(own, self.machine) < 0.01
                if rises or counts or holds_unix_times(own.values):
                    column = own
                    break
        if column is None:
            return
        if not self.hints.time and self._repeats(column, self.machine) > 0.3:
            data["order"] = self._take(column, "puts the rows in order (too coarse for a time)")
            data["identifiers"].append(column.name)
            return
        data["time"] = self._take(column, "time")
        hour = next((own for own in self.free.values() if own.is_time_of_day), None)
        if hour and column.is_dates:
            self.roles.read["time_of_day"] = self._take(hour, "time of day")

    def _running(self) -> None:
        data = self.roles.data
        if "time" not in data:
            return
        found = [(own, state) for own in self.free.values() if (state := _running_state(own))]
        for column, (condition, runs) in sorted(found, key=lambda item: item[0].distinct > 2):
            marks_failure = (
                self.failed is not None
                and not self.hints.horizon
                and (~runs[self.failed]).mean() > 0.5
            )
            if not marks_failure and fold(column.name) != fold(self.hints.signal or ""):
                data["running"] = condition
                if column.distinct == 2 or not column.is_numeric:
                    self._take(column, "says when the machine runs")
                return

    def _input(self, column: Column) -> None:
        data, rows, name = self.roles.data, len(self.machine), column.name
        labelled = bool(self.roles.label or self.hints.failures or self.hints.run_to_failure)
        is_signal = fold(name) == fold(self.hints.signal or "")
        last_word = (fold(name).split() or [""])[-1]
        numbering = words_in(name) and (
            words_in(name) <= _NUMBERING | _MACHINES or last_word == "id"
        )
        if not column.distinct:
            self.roles.leave_out(name, "it is empty")
        elif column.is_named(_REMAINING) and column.is_numeric and labelled:
            self.roles.leave_out(name, "remaining life is not known beforehand")
        elif column.counts_rows(self.machine) and not is_signal:
            data["identifiers"].append(name)
            self.roles.taken[name] = "identifier: it counts the rows"
            if "time" not in data and "unit" not in data and not self.machine.any():
                data.setdefault("order", name)
        elif (
            column.is_dates
            or column.is_time_of_day
            or (
                numbering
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


def _running_state(column: Column) -> tuple[str, Array] | None:
    """A condition for running, and where it holds: from a status, or a drive that stops."""
    name = quoted(column.name)
    if "`" in column.name:
        return None
    if not column.is_numeric:
        word = next((own for own in column.words.names if fold(own) in _RUNNING), None)
        if word is None or not 1 < column.distinct <= 6:
            return None
        return f"{name} == {word!r}", column.words.codes == column.words.names.index(word)
    if column.is_flag:
        means_on = column.is_named(_RUNNING) or (
            column.is_named(_STATES) and column.present.mean() > 0.5
        )
        return (f"{name} > 0.5", column.values > 0.5) if means_on and column.distinct == 2 else None
    if not column.is_named(_DRIVES) or (usual := np.quantile(column.present, 0.8)) <= 0:
        return None
    share = np.abs(column.present) / usual
    stopped, between = (share < 0.1).mean(), ((share >= 0.1) & (share < 0.4)).mean()
    cut = float(f"{0.3 * usual:.2g}")
    return (f"{name} > {cut:g}", column.values > cut) if stopped > max(0.002, 2 * between) else None
