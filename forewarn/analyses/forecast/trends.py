"""A signal's trend at several time scales, and where its noisy readings are heading.

Everything here is on the *way* from the signal's typical value, at 0, to its limit, at 1. Times
are in steps of the clock. The constants were chosen on simulated climbs, plateaus and filters.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forewarn.core.arrays import Array, ratio
from forewarn.features.memory import Memory

SCALES = 3 * 2.0 ** np.arange(8)  # the time constants of the weighted lines
_SHORTEST, _FOR_LEVEL, _FOR_BIAS, _FOR_NOISE = range(4)  # which of them serves for what
_FARTHEST = 5  # ways; a wild reading is cut to this, or it would tilt the long lines for hours
_TINY = 1e-12

# A line counts for more if it is straight, if it is long, and if recent readings lie on it.
_FOR_STRAIGHTNESS, _FOR_LENGTH, _AGAINST_BIAS = 1.25, 0.7, 3.0
_NOISE_OVER_SHORTEST = 3  # more scatter than this at a longer scale is a bend, and not noise
_LASTS = 7  # a trend fades over this many times the spread of its readings' ages
_PEAK_NOISES = 2.5  # how far above its level a signal peaks within a horizon
_CROSSING_NOISES = 1.5  # how far below the limit the level stands at the first crossing
_RISE_DOUBT, _LEAST_DOUBT = 0.7, 0.07
_STEADY_FALL = 0.8  # straightness
_LOW, _DROP, _SPIKE_SCATTER = 0.5, 0.6, 0.25


@dataclass(frozen=True)
class _Lines:
    """Least-squares lines whose readings lose weight with age. Arrays are rows × SCALES."""

    weight: Array
    mean: Array
    age: Array  # the readings' mean age
    age_spread: Array
    slope: Array
    straightness: Array  # R²
    scatter: Array  # about the line


def _fit_lines(memory: Memory, way: Array, elapsed: Array) -> _Lines:
    """From running sums, each of which follows from the one before it when the readings age."""
    present = ~np.isnan(way)[:, None]
    value, elapsed = np.nan_to_num(way)[:, None], elapsed[:, None]
    decay = np.exp(-elapsed / SCALES)

    def sums(name: str, *terms: Array) -> list[Array]:
        stacked = np.hstack([np.broadcast_to(term, decay.shape) for term in terms])
        totals = memory.accumulate(f"trend {name}", stacked, np.tile(decay, len(terms)))
        return np.hsplit(totals, len(terms))

    weight, total, squares = sums("sums", present, value, value**2)
    earlier = weight - present
    ages, products = sums("ages", elapsed * earlier, elapsed * (total - value))
    [squared_ages] = sums("squared ages", elapsed * (2 * ages - elapsed * earlier))
    weight = weight.clip(_TINY)
    mean, age = total / weight, ages / weight
    age_variance = (squared_ages / weight - age**2).clip(_TINY)
    variance = (squares / weight - mean**2).clip(_TINY)
    slope = np.where(age_variance > 1e-6, (age * mean - products / weight) / age_variance, 0)
    straightness = (slope**2 * age_variance / variance).clip(0, 1 - 1e-6)
    scatter = np.sqrt(variance * (1 - straightness))
    return _Lines(weight, mean, age, np.sqrt(age_variance), slope, straightness, scatter)


class Trend:
    """The lines of all scales, blended. Each array has one number for each row."""

    def __init__(self, memory: Memory, way: Array, elapsed: Array) -> None:
        """`way` is NaN where the signal is missing; `elapsed` is since the reading before."""
        self.way, self.elapsed = way.clip(-_FARTHEST, _FARTHEST), elapsed
        self._lines = lines = _fit_lines(memory, self.way, elapsed)
        misses = self.way[:, None] - (lines.mean + lines.slope * lines.age)
        recent = np.exp(-elapsed[:, None] / SCALES[_FOR_BIAS])
        bias = memory.accumulate("trend bias", np.nan_to_num(misses), recent)
        bias /= lines.weight[:, [_FOR_BIAS]] * (lines.scatter[:, [_FOR_BIAS]] + 1e-4)
        others = (lines.weight - 1).clip(0)  # a line through two readings is straight for free
        straightness = lines.straightness * others / (others + 0.1)
        weights = lines.weight**_FOR_LENGTH / (
            (1 - straightness) ** _FOR_STRAIGHTNESS * (1 + bias**2) ** _AGAINST_BIAS
        )
        self._weights = ratio(weights, weights.sum(axis=1, keepdims=True), 0)
        self.slope = self._blend(lines.slope)
        self.straightness = self._blend(lines.straightness)
        self.length = self._blend(lines.age_spread)  # about how far back the blend looks
        self.level = lines.mean[:, _FOR_LEVEL] + self.slope * lines.age[:, _FOR_LEVEL]
        self.noise = np.minimum(
            lines.scatter[:, _FOR_NOISE], _NOISE_OVER_SHORTEST * lines.scatter[:, _SHORTEST]
        )

    def _blend(self, by_scale: Array) -> Array:
        return np.asarray((self._weights * by_scale).sum(axis=1))

    def rise(self, steps: float) -> Array:
        """The level's change over so many steps. A young trend is not trusted to last."""
        lasts = _LASTS * self._lines.age_spread
        return self._blend(self._lines.slope * lasts * -np.expm1(-steps / lasts))

    def noise_at(self, level: Array | float, usual_noise: float) -> Array:
        """The noise goes on growing with the level as it has so far, by at most as much again."""
        further = (level / self.level.clip(0.05) - 1).clip(0, 1)
        return self.noise + (self.noise - usual_noise).clip(0) * further

    def peak(self, steps: float, usual_noise: float) -> tuple[Array, Array]:
        """The highest reading to expect within so many steps, and its standard deviation."""
        rise = self.rise(steps).clip(0)
        noise = self.noise_at((self.level + rise).clip(max=1), usual_noise)
        doubt = np.sqrt(noise**2 + (_RISE_DOUBT * rise) ** 2 + _LEAST_DOUBT**2)
        return self.level + rise + _PEAK_NOISES * noise, doubt

    def steps_to_limit(self, usual_noise: float) -> Array:
        """Until a reading first crosses, if the slope holds; infinite where it does not rise."""
        noise = self.noise_at(1.0, usual_noise) + 1e-6
        # Once the noise alone can reach the limit, the wait shortens gradually.
        way_left = noise * np.logaddexp(0, (1 - self.level) / noise - _CROSSING_NOISES)
        return ratio(way_left, self.slope.clip(0), np.inf)

    @cached_property
    def dropped(self) -> Array:
        """Whether it has dropped back, as after a spike or a new filter, ahead of the lines."""
        was_higher = self._lines.mean[:, _FOR_BIAS] - self.way > _DROP
        had_spike = self._lines.scatter[:, _FOR_NOISE] > _SPIKE_SCATTER
        return np.asarray((self.way < _LOW) & (was_higher | had_spike))

    @cached_property
    def retreating(self) -> Array:
        """Whether it is falling steadily, or has dropped back."""
        return np.asarray(self.dropped | ((self.slope < 0) & (self.straightness > _STEADY_FALL)))
