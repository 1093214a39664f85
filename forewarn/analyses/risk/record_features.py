"""Inputs from the plant's other tables, as they stood at each reading."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from forewarn.analyses.risk.history import Scale
from forewarn.core.arrays import Array
from forewarn.core.clock import DAY
from forewarn.dataset.dataset import TIME, UNIT, Dataset
from forewarn.dataset.records import EVENT, FAILURE, REPLACEMENT, WHOLE_MACHINE, Records
from forewarn.models.feature import Feature
from forewarn.sources.cells import Words

_MOST_CODES = 30  # the commonest; the rest count only among all events
_LONG_WINDOW = 8  # horizons
_HORIZON_READINGS = 20  # stand in for the horizon where there is none
_YEAR = 365.25 * DAY


@dataclass(frozen=True)
class RecordFeatures:
    """Time since and counts of each event, each component's age, and the machine's attributes."""

    events: list[str] = field(default_factory=list)
    windows: list[Scale] = field(default_factory=list)  # in which events are counted
    components: list[str] = field(default_factory=list)
    kept_since: float = 0  # a component that was never replaced is at least this old
    unit: tuple[str, float] = ("", 1)  # of times: its name and size
    numbers: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    levels: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def from_training_rows(cls, rows: pd.DataFrame, dataset: Dataset) -> Self:
        """Codes and categories are those of these rows' machines, up to these rows' times."""
        records, clock = dataset.records, dataset.schema.clock
        until = rows[TIME].groupby(rows[UNIT].astype(str)).max()
        known = records.entries["time"] <= until.reindex(records.entries["machine"]).to_numpy()
        entries = records.entries[known]
        events, work = entries[entries["kind"] == EVENT], entries[entries["kind"] != EVENT]
        span = dataset.horizon or _HORIZON_READINGS * clock.step
        listed = records.machines[records.machines.index.isin(until.index)]
        dates = records.tables.machines.dates if records.tables.machines else []
        numeric = listed.select_dtypes("number").columns
        return cls(
            events=_commonest(events["code"]),
            windows=[Scale(length, clock.say(length)) for length in (span, _LONG_WINDOW * span)],
            components=_commonest(work["code"][work["code"] != WHOLE_MACHINE]),
            kept_since=float(min(rows[TIME].min(), work["time"].to_numpy().min(initial=np.inf))),
            unit=clock.unit_for(span),
            numbers=[name for name in numeric if name not in dates],
            dates=dates,
            levels={
                name: sorted(listed[name].dropna().unique())
                for name in listed.drop(columns=numeric)
            },
        )

    @property
    def _codes(self) -> dict[str, tuple[str, ...] | None]:
        codes: dict[str, tuple[str, ...] | None] = {code: (code,) for code in self.events}
        return codes | {"any event": None} if len(codes) > 1 else codes

    @property
    def event_columns(self) -> int:
        """How many of the first columns describe events."""
        return len(self._codes) * (1 + len(self.windows))

    @property
    def described(self) -> list[Feature]:
        """The columns of `transform`."""
        unit, described = self.unit[0], []
        for code in self._codes:
            names = [f"time since {code} [{unit}]"]
            names += [f"{code} in the last {window.name}" for window in self.windows]
            described += [Feature(name, "record", names[0]) for name in names]
        names = [f"age of {component} [{unit}]" for component in self.components]
        names += [f"machine's {name}" for name in self.numbers]
        names += [f"years since {name}" for name in self.dates]
        described += [Feature(name, "record", name) for name in names]
        return described + [
            Feature(f"machine's {name}", "record", f"machine's {name}", tuple(words))
            for name, words in self.levels.items()
        ]

    def transform(self, records: Records, machines: Words, time: Array) -> list[Array]:
        """For each of `described`, a value for each row."""
        positions = records.positions(machines.names)
        machine, size = positions[machines.codes], self.unit[1]
        columns = []
        for codes in self._codes.values():
            series = records.series((EVENT,), codes)
            # Capped, or it would tell the date of a machine that has had no such event.
            since = np.minimum(time - series.latest(machine, time), self.windows[-1].length)
            columns.append(since / size)
            columns += [series.count(machine, time - span, time) for span, _ in self.windows]
        if (unknown := time > records.events_known_until).any():
            columns = [np.where(unknown, np.nan, column) for column in columns]
        # Work that bears a reading's own time may have followed a failure later that day.
        just_before = np.nextafter(time, -np.inf)
        for component in self.components:
            series = records.series((REPLACEMENT, FAILURE), (component, WHOLE_MACHINE))
            renewed = np.maximum(series.latest(machine, just_before), self.kept_since)
            columns.append((time - renewed).clip(0) / size)
        columns += [records.attribute(name, machine) for name in self.numbers]
        columns += [(time - records.attribute(name, machine)) / _YEAR for name in self.dates]
        for name, words in self.levels.items():
            said = [
                word if isinstance(word, str) else "" for word in records.attribute(name, positions)
            ]
            columns.append(Words(machines.codes, said).recoded(words).lookup(range(len(words))))
        return columns


def _commonest(codes: pd.Series) -> list[str]:
    return sorted(codes.value_counts().index[:_MOST_CODES])
