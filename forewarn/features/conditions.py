"""Operating conditions, frozen: what each sensor should read at a given speed, load or regime.

A discrete condition (a gear, a recipe, a flight regime) selects a regime with offsets of its own.
A continuous one enters through a natural cubic spline, which continues as a straight line beyond
the training range. Everything here works row by row.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from forewarn.core.arrays import Array

_UNSEEN_MARGIN = 0.1  # of a continuous condition's training range
_MOST_CUBIC_CONDITIONS = 4  # with more, only pairs of conditions interact
_NOISE_RATIO_BOUNDS = (1 / 3, 3)
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Regimes:
    """The combinations of discrete conditions that training saw."""

    sensors: list[int]  # columns of `values`
    categories: list[int]  # columns of `codes`
    centres: Array  # regimes × (sensors, then categories)
    tolerance: Array  # for each of those columns, how far from a centre a reading may lie

    def assign(self, values: Array, codes: Array) -> Array:
        """Each row's regime; -1 if it matches none, or if what is missing leaves several."""
        settings = np.hstack([values[:, self.sensors], codes[:, self.categories]])
        matches = np.ones((len(values), len(self.centres)), bool)
        for setting, centres, tolerance in zip(
            settings.T, self.centres.T, self.tolerance, strict=True
        ):
            matches &= ~(np.abs(setting[:, None] - centres) > tolerance)
        return np.where(matches.sum(axis=1) == 1, matches.argmax(axis=1), -1)


@dataclass(frozen=True)
class Curves:
    """The continuous conditions, each scaled so that its training range is 0 to 1."""

    sensors: list[int]  # columns of `values`
    low: Array
    high: Array
    knots: list[list[float]]  # of each spline, on that scale

    def scaled(self, values: Array) -> Array:
        """Rows × continuous conditions."""
        return (values[:, self.sensors] - self.low) / (self.high - self.low)

    def curved_terms(self, scaled: Array) -> Array:
        """The splines' terms, then products of conditions, which stop growing outside the range."""
        terms = [
            term
            for condition, knots in zip(scaled.T, self.knots, strict=True)
            for term in _natural_spline(condition, knots)
        ]
        count, bounded = len(self.sensors), scaled.clip(0, 1) - 0.5
        for degree in (2, 3) if count <= _MOST_CUBIC_CONDITIONS else (2,):
            for factors in combinations_with_replacement(range(count), degree):
                if len(set(factors)) > 1:
                    terms.append(bounded[:, factors].prod(axis=1))
        return np.reshape(terms, (len(terms), len(scaled))).T


def _natural_spline(x: Array, knots: list[float]) -> list[Array]:
    """The curved terms of the truncated-power basis, which is linear beyond the outer knots."""
    cubes = [np.maximum(x - knot, 0) ** 3 for knot in knots]
    slopes = [(cubes[at] - cubes[-1]) / (knots[-1] - knots[at]) for at in range(len(knots) - 1)]
    return [slope - slopes[-1] for slope in slopes[:-1]]


def linear_terms(regime: Array, regimes: int, scaled: Array) -> Array:
    """Rows × terms: an indicator for each regime, then the continuous conditions."""
    return np.hstack([regime[:, None] == np.arange(regimes), scaled - 0.5])


def all_terms(regime: Array, regimes: int, scaled: Array, curves: Curves) -> Array:
    """The linear terms, the curved ones, and each regime's own slopes."""
    linear = linear_terms(regime, regimes, scaled)
    terms = [linear, curves.curved_terms(scaled)]
    if regimes > 1:
        terms += [linear[:, :regimes] * slope[:, None] for slope in linear[:, regimes:].T]
    return np.hstack(terms)


@dataclass(frozen=True)
class OperatingConditions:
    """How each sensor's level and noise follow the conditions, in healthy running.

    Every method takes `values` (rows × sensors) and `codes` (rows × categories, holding the
    number of each level, or NaN).
    """

    regimes: Regimes
    curves: Curves
    affected: list[int]  # the sensors that follow the conditions; the rest pass unchanged
    level_weights: Array  # all terms × affected
    noise_weights: Array  # linear terms × affected; a noise ratio of 1 is typical
    typical: Array  # each sensor's mean

    @property
    def sensors(self) -> list[int]:
        """The columns of `values` that are conditions."""
        return sorted([*self.regimes.sensors, *self.curves.sensors])

    def correct(self, values: Array, codes: Array) -> Array:
        """Each sensor as it would read at typical conditions, in its own unit.

        A condition itself becomes its typical value. The affected sensors become NaN where the
        regime is new or a condition is missing, since nothing says what they should read there.
        """
        expected, noise_ratio = self._expectation(values, codes)
        residual = values[:, self.affected] - expected
        residual[np.abs(residual) <= _ROUNDING * np.abs(expected)] = 0
        corrected = values.astype(float)
        corrected[:, self.affected] = self.typical[self.affected] + residual / noise_ratio
        corrected[:, self.sensors] = self.typical[self.sensors]
        return corrected

    def restore(self, corrected: Array, values: Array, codes: Array) -> Array:
        """The inverse of `correct`: what `corrected` would read under each row's conditions."""
        expected, noise_ratio = self._expectation(values, codes)
        residual = corrected[:, self.affected] - self.typical[self.affected]
        restored = corrected.astype(float)
        restored[:, self.affected] = expected + residual * noise_ratio
        restored[:, self.sensors] = values[:, self.sensors]
        return restored

    def unseen(self, values: Array, codes: Array) -> Array:
        """Whether each row runs in a new regime, or well outside a condition's training range."""
        beyond = np.abs(self.curves.scaled(values) - 0.5) > 0.5 + _UNSEEN_MARGIN
        return (self.regimes.assign(values, codes) < 0) | beyond.any(axis=1)

    def extrapolated(self, values: Array, codes: Array) -> Array:
        """Rows × sensors: the size of the part of the correction that no training row supports."""
        inside = values.astype(float)
        inside[:, self.curves.sensors] = values[:, self.curves.sensors].clip(
            self.curves.low, self.curves.high
        )
        return np.abs(self.correct(values, codes) - self.correct(inside, codes))

    def _expectation(self, values: Array, codes: Array) -> tuple[Array, Array]:
        regime, count = self.regimes.assign(values, codes), len(self.regimes.centres)
        scaled = self.curves.scaled(values)
        expected = all_terms(regime, count, scaled, self.curves) @ self.level_weights
        expected[regime < 0] = np.nan
        noise_ratio = 1 + linear_terms(regime, count, scaled.clip(0, 1)) @ self.noise_weights
        return expected, noise_ratio.clip(*_NOISE_RATIO_BOUNDS)
