"""The health monitor as it is deployed."""

from dataclasses import dataclass, field

import numpy as np

from forewarn.analyses.health.normal import Method, Normal
from forewarn.core.arrays import Array
from forewarn.features.tracker import Stretch
from forewarn.features.windows import lagged, window_mean

RATES = [0.05, 0.01, 0.001]


@dataclass(frozen=True)
class View:
    """What the monitor sees of the sensors: their recent means."""

    columns: list[int]
    drifting: list[int]  # positions in `columns` that are judged by their change
    smoothing: int
    relative: bool = False  # to the machine's own baseline

    def of(self, stretch: Stretch) -> Array:
        values = stretch.values[:, self.columns]
        if self.drifting:
            values[:, self.drifting] -= lagged(values[:, self.drifting], 1)
        means = window_mean(values, self.smoothing) if self.smoothing > 1 else values
        if not self.relative:
            return means[stretch.past :]
        baseline = stretch.baseline[:, self.columns]
        baseline[:, self.drifting] = 0
        return means[stretch.past :] - baseline

    @property
    def reach(self) -> int:
        return self.smoothing - 1 + bool(self.drifting)


@dataclass(frozen=True)
class Gauge:
    view: View
    normal: Normal
    limits: dict[Method, list[float]]  # for each of RATES, then the one that alarms
    needs_baseline: bool = False

    def warming_up(self, stretch: Stretch) -> Array:
        return stretch.lacks_past(self.view.reach) | (stretch.in_baseline & self.needs_baseline)

    def inputs(self, stretch: Stretch) -> tuple[Array, Array]:
        """Each row's inputs, and whether it can be judged: past warm-up, with most readings."""
        inputs = self.view.of(stretch)
        missing = np.isnan(inputs) | np.isnan(stretch.values[stretch.past :, self.view.columns])
        complete = 2 * np.count_nonzero(missing, axis=1) <= inputs.shape[1]
        return inputs, complete & ~self.warming_up(stretch)


@dataclass(frozen=True)
class HealthMonitor:
    sensors: list[str]
    method: Method
    absolute: Gauge  # judges any machine
    relative: Gauge | None = None  # for machines whose baseline is known
    own: dict[str, Gauge] = field(default_factory=dict)  # by machine

    @property
    def reach(self) -> int:
        return max(gauge.view.reach for gauge in [self.absolute, *self.own.values()])

    def gauge(self, stretch: Stretch) -> Gauge:
        fleet = self.relative if self.relative and stretch.has_baseline else self.absolute
        return self.own.get(stretch.machine, fleet)

    def assess(self, stretch: Stretch) -> tuple[Array, Array]:
        """Each row's score as a multiple of the limit, NaN if it is not judged; and its inputs."""
        gauge = self.gauge(stretch)
        inputs, judged = gauge.inputs(stretch)
        health = gauge.normal.score(inputs, self.method) / gauge.limits[self.method][-1]
        return np.where(judged, health, np.nan), inputs

    def reasons(self, stretch: Stretch, inputs: Array) -> Array:
        """The one or two sensors that drive each of these rows, such as 'flow low'."""
        gauge = self.gauge(stretch)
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
