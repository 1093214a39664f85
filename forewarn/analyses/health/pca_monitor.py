"""The published monitor, frozen: T² with Q, or a Gaussian mixture, on principal components."""

from dataclasses import dataclass, field

import numpy as np

from forewarn.analyses.health.pca import Method, PCAModel
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch
from forewarn.features.flags import Flag
from forewarn.features.windows import lagged, window_mean
from forewarn.scoring.model import Assessment


@dataclass(frozen=True)
class View:
    """What a PCA chart sees of the sensors: their readings, or their recent means."""

    columns: list[int]
    drifting: list[int] = field(default_factory=list)  # of those, the ones judged by their change
    smoothing: int = 1
    relative: bool = False  # to the machine's baseline

    @property
    def reach(self) -> int:
        """How many earlier readings it needs."""
        return self.smoothing - 1 + bool(self.drifting)

    def transform(self, batch: Batch, name: str) -> Array:
        """Rows × `columns`. Its past is remembered under `name`."""
        inputs = batch.corrected[:, self.columns]
        if self.reach:
            recent = batch.window(f"health {name}", inputs, self.reach)
            recent.values[:, self.drifting] -= lagged(recent.values[:, self.drifting], 1)
            inputs = window_mean(recent.values, self.smoothing)[recent.new]
        if not self.relative:
            return inputs
        baseline = batch.baseline[:, self.columns]
        baseline[:, self.drifting] = 0
        return inputs - baseline


@dataclass(frozen=True)
class PCAChart:
    """A model of one view, and its limit."""

    view: View
    model: PCAModel
    limit: float
    needs_baseline: bool = False

    def warming_up(self, batch: Batch) -> Array:
        """Which rows come too early to be judged."""
        return (batch.position < self.view.reach) | (batch.in_baseline & self.needs_baseline)

    def name_suspects(self, inputs: Array, sensors: list[str]) -> Array:
        """The one or two sensors that drive each of these rows, such as 'flow low'."""
        words = np.empty((len(self.view.columns), 2), object)
        for at, column in enumerate(self.view.columns):
            down, up = ("falling", "rising") if at in self.view.drifting else ("low", "high")
            words[at] = f"{sensors[column]} {down}", f"{sensors[column]} {up}"
        shares = self.model.contributions(inputs)
        order = np.argsort(-np.abs(shares), kind="stable")[:, :2]
        top = np.take_along_axis(shares, order, axis=1)
        named = words[order, (top > 0).astype(int)]
        both = (np.abs(top[:, -1]) >= np.abs(top[:, 0]) / 2) & (top.shape[1] > 1)
        return np.where(both, named[:, 0] + ", " + named[:, -1], named[:, 0])


@dataclass(frozen=True)
class PCAMonitor:
    """Each row is judged by the most particular chart that there is for it."""

    method: Method
    fleet: PCAChart
    with_baseline: PCAChart | None = None
    of_machine: dict[str, PCAChart] = field(default_factory=dict)  # they share one view

    @property
    def warm_up(self) -> int:
        """How many readings a run must have had."""
        return next(iter(self.of_machine.values()), self.fleet).view.reach

    def assess(self, batch: Batch, sensors: list[str]) -> Assessment:
        """The score is a multiple of its limit."""
        health, flags = np.full(len(batch), np.nan), np.zeros(len(batch), np.int32)
        assigned = self._assign(batch)
        for chart, rows, inputs in assigned:
            missing = np.isnan(inputs[rows]) | np.isnan(
                batch.corrected[rows][:, chart.view.columns]
            )
            warming_up = chart.warming_up(batch)[rows]
            judged = rows[(2 * missing.sum(axis=1) <= inputs.shape[1]) & ~warming_up]
            health[judged] = chart.model.score(inputs[judged], self.method) / chart.limit
            flags[rows[warming_up]] |= Flag.WARM_UP
            if self.with_baseline and (chart is self.with_baseline or chart is self.fleet):
                flags[rows[batch.lacks_baseline[rows]]] |= Flag.NO_BASELINE

        def explain(on: Array) -> list[Array]:
            reasons = np.empty(len(batch), object)
            for chart, rows, inputs in assigned:
                if len(rows := np.intersect1d(rows, on)):
                    reasons[rows] = chart.name_suspects(inputs[rows], sensors)
            return [reasons[on]]

        return Assessment({"health": health}, health - 1, explain, flags=flags)

    def _assign(self, batch: Batch) -> list[tuple[PCAChart, Array, Array]]:
        """Each chart in use, the positions of its rows, and all rows' inputs in its view."""
        assigned, left = [], np.ones(len(batch), bool)
        if self.of_machine:
            inputs = next(iter(self.of_machine.values())).view.transform(batch, "machine")
            for code, machine in enumerate(batch.machine.names):
                if machine in self.of_machine:
                    assigned.append((self.of_machine[machine], batch.machine.codes == code, inputs))
                    left &= batch.machine.codes != code
        if self.with_baseline:
            inputs = self.with_baseline.view.transform(batch, "baseline")
            assigned.append((self.with_baseline, left & batch.has_baseline, inputs))
            left &= ~batch.has_baseline
        assigned.append((self.fleet, left, self.fleet.view.transform(batch, "fleet")))
        return [
            (chart, np.flatnonzero(rows), inputs) for chart, rows, inputs in assigned if rows.any()
        ]
