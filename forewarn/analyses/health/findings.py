"""A charted batch in words, and as the value that each sensor was expected to have."""

from dataclasses import dataclass

import numpy as np

from forewarn.analyses.health.charts import WINDOW, Charted, NormalModel, by_model, charts_for
from forewarn.analyses.health.inputs import Inputs
from forewarn.analyses.health.reasons import departure, healthy_distance, reconstruct
from forewarn.core.arrays import Array
from forewarn.features.batch import Batch

_PART_OF_SENSOR = {"rate": "{} rate", "sine": "{} (sine)", "cosine": "{} (cosine)"}


@dataclass(frozen=True)
class Findings:
    """A charted batch, to be put into words and expected values on demand."""

    inputs: Inputs
    models: list[NormalModel]
    batch: Batch
    sensors: list[str]
    chosen: Array  # each row's model; the first is the fleet's
    offset: Array
    stretch: Array
    charted: Charted
    by_chart: Array  # rows × charts, as multiples of their limits
    judged: Array

    def expected(self) -> Array:
        """Rows × sensors. NaN for those that are not watched as levels or angles."""
        inputs, rows = self.inputs, np.arange(len(self.batch))
        tolerance = np.full(len(rows), healthy_distance(len(inputs.columns)))
        found = self._reconstruct(self.charted.scaled, tolerance, rows)[0]
        shown = inputs.of_kind("level") | inputs.of_kind("angle")
        expected = np.full(self.batch.sensors.shape, np.nan)
        expected[:, np.array(inputs.columns)[shown]] = self._as_read(found, rows)[:, shown]
        expected[~self.judged] = np.nan
        return expected

    def explain(self, rows: Array) -> list[Array]:
        """The reason for each of these rows."""
        kind, reasons = self._deciding_kind(rows), np.empty(len(rows), object)
        names, charted = self._names(), self.charted
        if charted.innovations is not None and charted.noise is not None:
            jumped = np.abs(charted.innovations[rows[kind == "jump"]]).argmax(axis=1)
            reasons[kind == "jump"] = [f"{names[at]} changed abruptly" for at in jumped]
            noisy = charted.noise[rows[kind == "noise"]]
            reasons[kind == "noise"] = [
                f"{names[at]} unsteady: at least {np.sqrt(most):.1f} times its usual noise"
                for at, most in zip(noisy.argmax(axis=1), noisy.max(axis=1), strict=True)
            ]
        if (shifted := ~np.isin(kind, ["jump", "noise"])).any():
            reasons[shifted] = self._departures(rows[shifted], kind[shifted] == "mean")
        return [reasons]

    def _deciding_kind(self, rows: Array) -> Array:
        """A shifted level sets off every chart, so the plainest account that holds is given."""
        scores = self.by_chart[rows]
        kinds = np.array([kind for _, kind, _ in charts_for(self.charted.history is not None)])
        reading, mean, noise = (
            (scores[:, kinds == kind] >= 1).any(axis=1) for kind in ("reading", "mean", "noise")
        )
        return np.select(
            [reading & (mean | ~noise), mean, noise],
            ["reading", "mean", "noise"],
            kinds[scores.argmax(axis=1)],
        )

    def _departures(self, rows: Array, averaged: Array) -> list[str]:
        inputs, scaled = self.inputs, self.charted.scaled[rows]
        if self.charted.history and averaged.any():
            scaled[averaged] = np.nan_to_num(self.charted.history.mean(WINDOW)[rows[averaged]])
        tolerance = healthy_distance(len(inputs.columns)) / np.where(averaged, WINDOW / 2, 1)
        found, suspects = self._reconstruct(scaled, tolerance, rows)
        read, expected = self._as_read(scaled, rows), self._as_read(found, rows)
        exact = ~averaged[:, None] & inputs.of_kind("level")
        read = np.where(exact, self.batch.sensors[rows][:, inputs.columns], read)

        names, where = (
            self._names(),
            " in these conditions" if self.batch.transforms.conditions else "",
        )
        return [
            "; ".join(
                departure(names[at], read[row, at], expected[row, at], averaged[row])
                for at in suspects[row]
                if at >= 0
            )
            + (" for this machine" if profile else "")
            + where
            for row, profile in enumerate(self.chosen[rows])
        ]

    def _names(self) -> list[str]:
        inputs = self.inputs
        return [
            _PART_OF_SENSOR.get(kind, "{}").format(self.sensors[column])
            for column, kind in zip(inputs.columns, inputs.kinds, strict=True)
        ]

    def _reconstruct(self, scaled: Array, tolerance: Array, rows: Array) -> tuple[Array, Array]:
        found = by_model(self.models, self.chosen[rows], reconstruct, scaled, tolerance)
        return found[:, :-2], found[:, -2:].astype(int)

    def _as_read(self, scaled: Array, rows: Array) -> Array:
        inputs = by_model(
            self.models,
            self.chosen[rows],
            lambda model, part: model.centre + model.scale * part,
            scaled,
        )
        return self.inputs.as_read(
            inputs * self.stretch[rows] + self.offset[rows], self.batch, rows
        )
