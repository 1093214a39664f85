"""Learning from healthy rows how the sensors follow the operating conditions."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np

from forewarn.core.arrays import Array, evenly, mean_and_scale, medians, ratio, varying
from forewarn.features.conditions import (
    Curves,
    OperatingConditions,
    Regimes,
    all_terms,
    linear_terms,
)
from forewarn.features.sensor_kinds import find_counters

MOST_ROWS = 20_000
_MOST_LEVELS = 12
_MOST_REGIMES = 64
_LEAST_REGIME_ROWS = 10
_LEVEL_GAP = 0.02  # of the range: readings further apart than this belong to different levels
_LEAST_STEPS_OF_A_SCALE = 5  # so many evenly spaced levels are a coarse continuous scale
_KNOT_QUANTILES = [0.01, 0.2, 0.4, 0.6, 0.8, 0.99]
_BLOCKS = 5
_WORTHWHILE = 0.97  # a group of terms must cut the held-out error to this share
_OUTLIER = 6  # mean absolute residuals, which is about five standard deviations
_ROBUST_PASSES = 3
_RIDGE = 1e-7
_NOISE_PRIOR_ROWS = 10


def find_levels(readings: Array) -> Array | None:
    """The few tight, well-separated levels at which a column sits; None if it is continuous."""
    ordered = np.sort(readings[np.isfinite(readings)])
    if not len(ordered):
        return None
    low, high = np.quantile(ordered, [0.002, 0.998])
    groups = np.split(ordered, 1 + np.flatnonzero(np.diff(ordered) > _LEVEL_GAP * (high - low)))
    groups = [group for group in groups if len(group) >= _LEAST_REGIME_ROWS]
    if not 2 <= len(groups) <= _MOST_LEVELS or sum(map(len, groups)) < 0.95 * len(ordered):
        return None
    levels = np.array([np.median(group) for group in groups])
    gaps = np.diff(levels)
    if max(group.std() for group in groups) > gaps.min() / 10:
        return None
    is_scale = len(levels) >= _LEAST_STEPS_OF_A_SCALE and np.ptp(gaps) < gaps.min() / 10
    return None if is_scale else levels


def nearest_level(readings: Array, levels: Array) -> Array:
    """Each reading rounded to the nearest of the ascending `levels`; NaN stays NaN."""
    nearest = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, readings)]
    return np.where(np.isnan(readings), np.nan, nearest)


def fit_conditions(
    values: Array, codes: Array, sensors: Sequence[int], categories: Sequence[int] = ()
) -> OperatingConditions:
    """Fit on healthy training rows, in order of machine and time.

    `values` is rows × sensors and `codes` is rows × categories. `sensors` and `categories` are the
    columns of each that are conditions. Only they predict: no other sensor can explain a fault
    away. Each sensor keeps only those lines, curves and interactions that help to predict
    held-out blocks.
    """
    watched = varying(values) & ~find_counters(values)
    watched[list(sensors)] = False
    kept = evenly(len(values), MOST_ROWS)
    values, codes = values[kept].astype(float), codes[kept]
    levels = {column: find_levels(values[:, column]) for column in sensors}
    discrete = {column: found for column, found in levels.items() if found is not None}
    regimes = _fit_regimes(values, codes, discrete, list(categories))
    moving = varying(values)
    curves = _fit_curves(values, [at for at in sensors if at not in discrete and moving[at]])

    regime, scaled = regimes.assign(values, codes), curves.scaled(values)
    known = (regime >= 0) & np.isfinite(scaled).all(axis=1)
    regime, scaled, count = regime[known], scaled[known], len(regimes.centres)
    terms, linear = all_terms(regime, count, scaled, curves), linear_terms(regime, count, scaled)
    typical = mean_and_scale(values)[0]
    targets = (values[known] - typical)[:, watched]

    used = _choose_terms(terms, targets, _term_groups(count, curves, terms.shape[1]))
    weights = np.zeros(used.shape)
    for subset, alike in _by_subset(used):
        weights[np.ix_(subset, alike)] = _robust_fit(terms[:, subset], targets[:, alike])
    follows = used.any(axis=0)
    affected, weights, targets = (
        np.flatnonzero(watched)[follows],
        weights[:, follows],
        targets[:, follows],
    )
    noise_weights = _fit_noise(linear, targets - terms @ weights)
    weights[:count] += typical[affected]
    return OperatingConditions(regimes, curves, affected.tolist(), weights, noise_weights, typical)


def _fit_regimes(
    values: Array, codes: Array, levels: dict[int, Array], categories: list[int]
) -> Regimes:
    rounded = [nearest_level(values[:, column], found) for column, found in levels.items()]
    settings = np.column_stack([*rounded, codes[:, categories]])
    complete = settings[np.isfinite(settings).all(axis=1)]
    centres, counts = np.unique(complete, axis=0, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_REGIMES]
    commonest = commonest[counts[commonest] >= min(_LEAST_REGIME_ROWS, counts.max(initial=0))]
    if not len(commonest):  # no row has them all, so they can tell nothing
        return Regimes([], [], np.zeros((1, 0)), np.zeros(0))
    tolerance = [_tolerance(values[:, column], found) for column, found in levels.items()]
    tolerance += [0.5] * len(categories)
    return Regimes(list(levels), categories, centres[np.sort(commonest)], np.array(tolerance))


def _tolerance(readings: Array, levels: Array) -> float:
    """Wide enough for the scatter, yet a reading on its way between two levels is at neither."""
    gap = np.diff(levels).min()
    scatter = np.nanquantile(np.abs(readings - nearest_level(readings, levels)), 0.95)
    return float(np.clip(3 * scatter, 0.1 * gap, 0.45 * gap))


def _fit_curves(values: Array, sensors: list[int]) -> Curves:
    readings = values[:, sensors]
    low, high = np.fmin.reduce(readings), np.fmax.reduce(readings)
    knots = [
        np.unique(np.nanquantile(scaled, _KNOT_QUANTILES).round(2)).tolist()
        for scaled in ((readings - low) / (high - low)).T
    ]
    return Curves(sensors, low, high, knots)


def _solver(terms: Array) -> Array:
    """The matrix that turns targets into least-squares weights."""
    return np.linalg.pinv(terms.T @ terms, rcond=_RIDGE**2, hermitian=True) @ terms.T


def _robust_fit(terms: Array, targets: Array) -> Array:
    """Least squares, in which missing readings and outliers are replaced by the fit so far."""
    solver = _solver(terms)
    weights = solver @ np.nan_to_num(targets)
    for _ in range(_ROBUST_PASSES):
        residual = np.nan_to_num(targets - terms @ weights)
        bound = _OUTLIER * np.abs(residual).mean(axis=0)
        weights += solver @ residual.clip(-bound, bound)
    return weights


def _term_groups(regimes: int, curves: Curves, terms: int) -> list[slice]:
    """As `all_terms` orders them: each condition's line, each one's spline, the interactions."""
    sizes = [1] * len(curves.sensors) + [max(len(knots) - 2, 0) for knots in curves.knots]
    edges = [*(regimes + np.cumsum([0, *sizes])).tolist(), terms]
    return [slice(start, stop) for start, stop in pairwise(edges) if stop > start]


def _by_subset(used: Array) -> Iterator[tuple[Array, Array]]:
    """Each set of terms among terms × targets, with the targets that use it."""
    subsets, number = np.unique(used.T, axis=0, return_inverse=True)
    return ((subset, number.ravel() == at) for at, subset in enumerate(subsets) if subset.any())


def _choose_terms(terms: Array, targets: Array, groups: list[slice]) -> Array:
    """Terms × targets: which are worth using. The most elaborate groups are tried first."""
    used = np.ones((terms.shape[1], targets.shape[1]), bool)
    if len(terms) < _BLOCKS * _LEAST_REGIME_ROWS or not used.size:
        return ~used
    # Two rounds of blocks, so that a regime which fills one stretch is still partly learned.
    block = np.arange(len(terms)) * 2 * _BLOCKS // len(terms) % _BLOCKS
    targets = targets - medians(targets)

    def held_out_error(used: Array) -> Array:
        predicted = np.zeros(targets.shape)
        for (subset, alike), number in product(_by_subset(used), range(_BLOCKS)):
            held_out, chosen = block == number, terms[:, subset]
            weights = _solver(chosen[~held_out]) @ np.nan_to_num(targets[np.ix_(~held_out, alike)])
            predicted[np.ix_(held_out, alike)] = chosen[held_out] @ weights
        return np.asarray(np.nansum(np.abs(targets - predicted), axis=0))

    error, rounding = held_out_error(used), _RIDGE * np.nansum(np.abs(targets), axis=0)
    for group in [*reversed(groups), slice(None)]:
        without = used.copy()
        without[group] = False
        simpler = held_out_error(without)
        is_needless = simpler * _WORTHWHILE <= error + rounding
        used, error = np.where(is_needless, without, used), np.where(is_needless, simpler, error)
    return used


def _fit_noise(linear: Array, residual: Array) -> Array:
    """How the size of the residual departs from its mean, shrunk towards no departure."""
    size = np.abs(residual)
    excess = np.nan_to_num(ratio(size, mean_and_scale(size)[0], 1.0) - 1).clip(max=_OUTLIER)
    gram = linear.T @ linear + _NOISE_PRIOR_ROWS * np.eye(linear.shape[1])
    return np.linalg.solve(gram, linear.T @ excess)
