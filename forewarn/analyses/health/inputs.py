"""What the monitor sees of each sensor: a level, a counter's rate, or an angle."""

from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from forewarn.core.arrays import Array, mean_and_scale
from forewarn.features.batch import Batch
from forewarn.features.branches import LEAP
from forewarn.features.sensor_kinds import find_counters, find_turns

Kind = Literal["level", "rate", "angle", "sine", "cosine"]

_CONCENTRATED = 0.7  # mean resultant length above which an angle keeps to one side of the circle
_EXTRAPOLATION_ERROR = 0.25  # share of a correction beyond the training range that may be wrong


@dataclass(frozen=True)
class Angle:
    """A sensor that wraps round."""

    turn: float  # in its unit
    mean: float  # its circular mean


@dataclass(frozen=True)
class Inputs:
    """One entry for each input. An angle that goes all the way round gives two."""

    columns: list[int]  # among the sensors
    kinds: list[Kind]
    angles: dict[int, Angle] = field(default_factory=dict)  # by input

    @classmethod
    def from_readings(
        cls, values: Array, life: Array, names: list[str], watched: list[int], series: bool
    ) -> Self:
        """From training rows × sensors, in order of machine and time."""
        counters, turns = find_counters(values, life) & series, find_turns(values, names)
        columns: list[int] = []
        kinds: list[Kind] = []
        angles: dict[int, Angle] = {}
        for column in watched:
            added: list[Kind] = ["rate" if counters[column] else "level"]
            if turn := float(turns[column]):
                resultant = np.nanmean(np.exp(2j * np.pi * values[:, column] / turn))
                added = ["angle"] if abs(resultant) > _CONCENTRATED else ["sine", "cosine"]
                angle = Angle(turn, float(np.angle(resultant)) * turn / (2 * np.pi))
                angles |= {len(columns) + extra: angle for extra in range(len(added))}
            columns += [column] * len(added)
            kinds += added
        return cls(columns, kinds, angles)

    @classmethod
    def levels(cls, columns: list[int]) -> Self:
        """These sensors, each taken as it is."""
        return cls(columns, ["level"] * len(columns))

    def of_kind(self, kind: Kind) -> Array:
        """Which inputs are of this kind."""
        return np.array([other == kind for other in self.kinds])

    def transform(self, batch: Batch) -> Array:
        """Rows × inputs. Levels are corrected for the conditions; rates are per usual step."""
        inputs = batch.corrected[:, self.columns]
        if (rates := self.of_kind("rate")).any():
            inputs[:, rates] = _rates(batch, np.array(self.columns)[rates])
        for at, angle in self.angles.items():
            turns = (batch.sensors[:, self.columns[at]] - angle.mean) / angle.turn
            if self.kinds[at] == "angle":
                inputs[:, at] = angle.mean + (turns - turns.round()) * angle.turn
            else:
                inputs[:, at] = (np.sin if self.kinds[at] == "sine" else np.cos)(2 * np.pi * turns)
        return inputs

    def baseline(self, batch: Batch) -> Array:
        """Rows × inputs: the life's first readings. NaN for all but levels."""
        return np.where(self.of_kind("level"), batch.baseline[:, self.columns], np.nan)

    def doubt(self, batch: Batch) -> Array | None:
        """Rows × inputs: how far each may be off because the conditions are new to it."""
        conditions = batch.transforms.conditions
        if conditions is None or not conditions.curves.sensors:
            return None
        extrapolated = conditions.extrapolated(batch.sensors, batch.categories)[:, self.columns]
        return _EXTRAPOLATION_ERROR * np.nan_to_num(extrapolated) * self.of_kind("level")

    def as_read(self, inputs: Array, batch: Batch, rows: Array | slice) -> Array:
        """Inputs of these rows as the sensors would show them, under the batch's conditions."""
        shown, levels = inputs.copy(), self.of_kind("level")
        if conditions := batch.transforms.conditions:
            columns, readings = np.array(self.columns)[levels], batch.sensors[rows]
            corrected = readings.copy()
            corrected[:, columns] = inputs[:, levels]
            restored = conditions.restore(corrected, readings, batch.categories[rows])
            shown[:, levels] = restored[:, columns]
        return shown


def _rates(batch: Batch, columns: Array) -> Array:
    """NaN across a reset or a pause, in which nothing is known of what the counter did."""
    now = np.c_[batch.sensors[:, columns], batch.elapsed]
    before = batch.window("health counters", now, 1).lag(1)
    step, rises = batch.transforms.schema.clock.step, (now - before)[:, :-1]
    paused = batch.elapsed > LEAP * np.fmax(before[:, -1], step)
    return np.where((rises < 0) | paused[:, None], np.nan, rises * step / now[:, -1:])


def instrument_error(readings: Array) -> Array:
    """For each column, the least error to allow for, in its unit.

    A column stored with all of a float's digits says nothing of how fine the instrument is, and
    the next export may well be rounded. So its last thousandth is not taken as evidence.
    """
    mean, spread = mean_and_scale(readings)
    largest = np.fmax.reduce(np.abs(readings), initial=1e-30)
    seven_digits = readings / 10 ** np.floor(np.log10(largest)) * 1e6
    unrounded = (np.abs(seven_digits - seven_digits.round()) > 1e-4).mean(axis=0) > 0.5
    return unrounded * np.minimum(1e-3 * np.abs(mean), spread / 2)
