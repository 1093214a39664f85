"""The health monitor as it is deployed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from forewarn.alarms.policy import Policy
from forewarn.analyses.health.normal import Method, Normal
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.features.flags import Flag
from forewarn.features.windows import lagged, window_mean
from forewarn.scoring.model import Alarm, Assessment

RATES = [0.05, 0.01, 0.001]


@dataclass(frozen=True)
class View:
    """What the monitor sees of the sensors: their recent means."""

    columns: list[int]
    drifting: list[int]  # positions in `columns` that are judged by their change
    smoothing: int
    relative: bool = False  # to the machine's own baseline

    def transform(self, batch: Batch) -> Array:
        """Rows × `columns`."""
        name = f"health {self.drifting} {self.relative}"
        recent = batch.window(name, batch.corrected[:, self.columns], max(self.reach, 1))
        values = recent.values
        if self.drifting:
            values[:, self.drifting] -= lagged(values[:, self.drifting], 1)
        means = window_mean(values, self.smoothing)[recent.new]
        if not self.relative:
            return means
        baseline = batch.baseline[:, self.columns]
        baseline[:, self.drifting] = 0
        return means - baseline

    @property
    def reach(self) -> int:
        return self.smoothing - 1 + bool(self.drifting)


@dataclass(frozen=True)
class Gauge:
    view: View
    normal: Normal
    limits: dict[Method, list[float]]  # for each of RATES, then the one that alarms
    needs_baseline: bool = False

    def warming_up(self, batch: Batch) -> Array:
        return (batch.position < self.view.reach) | (batch.in_baseline & self.needs_baseline)

    def judges(self, batch: Batch, inputs: Array) -> Array:
        """Whether each row can be judged: past warm-up, with most readings."""
        missing = np.isnan(inputs) | np.isnan(batch.corrected[:, self.view.columns])
        complete = 2 * np.count_nonzero(missing, axis=1) <= inputs.shape[1]
        return complete & ~self.warming_up(batch)


@dataclass(frozen=True)
class HealthMonitor:
    sensors: list[str]
    method: Method
    absolute: Gauge  # judges any machine
    relative: Gauge | None = None  # for machines whose baseline is known
    own: dict[str, Gauge] = field(default_factory=dict)  # by machine
    policy: Policy = field(default_factory=Policy)

    @property
    def columns(self) -> list[str]:
        return ["health"]

    @property
    def alarm(self) -> Alarm:
        warm_up = next(iter(self.own.values()), self.absolute).view.reach
        return Alarm("health_alarm", "health_reason", self.policy, "low", warm_up)

    def gauges(self, batch: Batch) -> list[tuple[Gauge, Array, Array]]:
        """Each gauge with the positions of the rows that are its to judge, and all rows' inputs."""
        views = [self.absolute, self.relative, next(iter(self.own.values()), None)]
        absolute, relative, own = (gauge and gauge.view.transform(batch) for gauge in views)
        found: list[Any] = []
        left = np.ones(len(batch), bool)
        for code, machine in enumerate(batch.machine.names):
            if machine in self.own:
                found.append((self.own[machine], rows := batch.machine.codes == code, own))
                left &= ~rows
        if self.relative:
            found.append((self.relative, left & batch.has_baseline, relative))
            left &= ~batch.has_baseline
        found.append((self.absolute, left, absolute))
        return [(gauge, np.flatnonzero(rows), inputs) for gauge, rows, inputs in found]

    def assess(self, batch: Batch, earlier: Mapping[str, Array]) -> Assessment:
        """The score is a multiple of its limit."""
        health, flags = np.full(len(batch), np.nan), np.zeros(len(batch), np.int32)
        gauges = [found for found in self.gauges(batch) if len(found[1])]
        for gauge, rows, inputs in gauges:
            judged = rows[gauge.judges(batch, inputs)[rows]]
            score = gauge.normal.score(inputs[judged], self.method)
            health[judged] = score / gauge.limits[self.method][-1]
            flags[rows[gauge.warming_up(batch)[rows]]] |= Flag.WARM_UP
            if self.relative and (gauge is self.relative or gauge is self.absolute):
                flags[rows[batch.lacks_baseline[rows]]] |= Flag.NO_BASELINE

        def explain(on: Array) -> list[Array]:
            reasons = np.empty(len(batch), object)
            for gauge, rows, inputs in gauges:
                if len(rows := np.intersect1d(rows, on)):
                    reasons[rows] = self.reasons(gauge, inputs[rows])
            return [reasons[on]]

        return Assessment({"health": health}, health - 1, explain, flags=flags)

    def reasons(self, gauge: Gauge, inputs: Array) -> Array:
        """The one or two sensors that drive each of these rows, such as 'flow low'."""
        shares = gauge.normal.contributions(inputs)
        words = np.array(
            [
                [f"{self.sensors[column]} {word}" for word in self._words(gauge.view, at)]
                for at, column in enumerate(gauge.view.columns)
            ],
            object,
        )
        order = np.argsort(-np.abs(shares), kind="stable")[:, :2]
        top = np.take_along_axis(shares, order, axis=1)
        named = words[order, (top > 0).astype(int)]
        both = (np.abs(top[:, -1]) >= np.abs(top[:, 0]) / 2) & (top.shape[1] > 1)
        return np.where(both, named[:, 0] + ", " + named[:, -1], named[:, 0])

    @staticmethod
    def _words(view: View, at: int) -> tuple[str, str]:
        return ("falling", "rising") if at in view.drifting else ("low", "high")
