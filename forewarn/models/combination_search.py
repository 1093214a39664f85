"""Finding the few combinations of two sensors that predict failures better than the sensors do.

Trees cut along one input at a time, so a limit on power (torque times speed) costs them many
cuts and many failures to learn. One boosted model over all candidates shortlists those that gain
far more than they would by chance. Each stays only if the cross-validated loss rises without it.
"""

from itertools import combinations

import numpy as np
import xgboost

from forewarn.core import parallel
from forewarn.core.arrays import Array, mean_and_scale, varying, weighted_sample, z_scores
from forewarn.dataset.split import Folds
from forewarn.features.combinations import Combination, with_combinations
from forewarn.models.feature import Feature
from forewarn.models.problem import dependence
from forewarn.sources.names import fold, unit_in

_MOST_SENSORS = 16  # 120 pairs
_SHORTLIST = 5
_MOST_ROWS = 3_000
_LEAST_FAILURES = 20
_INNER_FOLDS = 5
_SAME_INPUT = 0.997  # the correlation from which a candidate only repeats another input
_LIKE_SPREAD = 4  # sensors that name no unit may share one if their spreads are within this factor
_TIMES_CHANCE = 2  # a shortlisted gain, over the best that shuffled labels give
_LEAST_NATS, _LEAST_SHARE = 3, 0.01  # what a combination must take off the log loss
_ROUNDS = 20
_BOOSTING = {
    "objective": "binary:logistic",
    "max_depth": 4,
    "learning_rate": 0.3,
    "min_child_weight": 0.5,
    "nthread": 1,
}


def combinations_by_fold(
    matrix: Array, label: Array, folds: Folds, features: list[Feature]
) -> tuple[list[Combination], Array]:
    """All that were found, and (each fold's fitting rows, then all rows) × those: where."""
    row_sets = [*(fit for fit, _ in folds), np.arange(len(label))]
    shared = matrix, label, features
    found = list(parallel.each(_found_in, row_sets, shared, "searches for combinations"))
    every = list(dict.fromkeys(combination for kept in found[::-1] for combination in kept))
    return every, np.array([[combination in kept for combination in every] for kept in found], bool)


def _found_in(shared: tuple[Array, Array, list[Feature]], rows: Array) -> list[Combination]:
    matrix, label, features = shared
    rows = rows[weighted_sample(label[rows], _MOST_ROWS)[0]]
    matrix, label = matrix[rows], label[rows]
    sensors = np.flatnonzero(
        varying(matrix) & np.array([f.kind == "raw" and not f.levels for f in features])
    )
    telling = np.argsort(-dependence(matrix[:, sensors], label), kind="stable")[:_MOST_SENSORS]
    names = {int(at): features[at].name for at in np.sort(sensors[telling])}
    others = [at for at, f in enumerate(features) if at not in sensors]
    return find_combinations(matrix, label, names, others)


def find_combinations(
    matrix: Array, label: Array, sensors: dict[int, str], others: list[int]
) -> list[Combination]:
    """The combinations that pay, from these rows alone.

    `sensors` maps the columns to combine to their names, and `others` are the further columns
    that the model has anyway.
    """
    if len(sensors) < 2 or np.bincount(label, minlength=2).min() < _LEAST_FAILURES:
        return []
    inputs = matrix[:, [*sensors, *others]]
    candidates = _new_among(_candidates(matrix, sensors), matrix, inputs)
    if not candidates:
        return []
    values = with_combinations(matrix, candidates)[:, matrix.shape[1] :]
    offered, first = np.hstack([inputs, values]), inputs.shape[1]
    gains = _gains(offered, label)[first:]
    by_chance = _gains(offered, np.random.default_rng(0).permutation(label)).max()
    best = np.argsort(-gains, kind="stable")[:_SHORTLIST]
    shortlist = [int(at) for at in best if gains[at] > _TIMES_CHANCE * by_chance]
    return [candidates[at] for at in _needed(shortlist, values, inputs, label)]


def _needed(shortlist: list[int], values: Array, inputs: Array, label: Array) -> list[int]:
    """Drops, the weakest first, each column of `values` that the others can do without."""
    if not shortlist:
        return []
    kept, loss = shortlist, _log_loss(np.hstack([inputs, values[:, shortlist]]), label)
    for suspect in reversed(shortlist):
        others = [at for at in kept if at != suspect]
        loss_without = _log_loss(np.hstack([inputs, values[:, others]]), label)
        if loss_without - loss < max(_LEAST_NATS, _LEAST_SHARE * loss):
            kept, loss = others, loss_without
    return kept


def _candidates(matrix: Array, sensors: dict[int, str]) -> list[Combination]:
    """The simplest come first. A ratio needs a divisor that keeps clear of zero."""
    mean, spread = mean_and_scale(matrix)
    one_sign = (np.fmin.reduce(matrix) > 0) | (np.fmax.reduce(matrix) < 0)
    units = {at: fold(unit_in(name)) for at, name in sensors.items()}
    differences, products, ratios = [], [], []
    for first, second in combinations(sensors, 2):
        alike = 1 / _LIKE_SPREAD < spread[first] / spread[second] < _LIKE_SPREAD
        if units[first] == units[second] and (units[first] or alike):
            # The same way round in every fold, unless one is clearly the larger.
            is_lower = mean[first] < mean[second] - spread[second]
            high, low = (second, first) if is_lower else (first, second)
            differences.append(Combination(high, "-", low))
        products.append(Combination(first, "*", second))
        if one_sign[second]:
            ratios.append(Combination(first, "/", second))
        elif one_sign[first]:
            ratios.append(Combination(second, "/", first))
    return [*differences, *products, *ratios]


def _new_among(candidates: list[Combination], matrix: Array, inputs: Array) -> list[Combination]:
    """Those that repeat neither an input nor a simpler candidate."""
    values = np.column_stack([inputs, *(candidate.values(matrix) for candidate in candidates)])
    scaled = z_scores(values)
    correlation = np.abs(scaled.T @ scaled) / len(scaled)
    first, usable = inputs.shape[1], varying(values)
    kept = list(range(first))
    for at in range(first, values.shape[1]):
        if usable[at] and correlation[at, kept].max() < _SAME_INPUT:
            kept.append(at)
    return [candidates[at - first] for at in kept[first:]]


def _boosted(inputs: Array, label: Array) -> xgboost.Booster:
    return xgboost.train(_BOOSTING, xgboost.DMatrix(inputs, label, nthread=1), _ROUNDS)


def _gains(inputs: Array, label: Array) -> Array:
    gains = _boosted(inputs, label).get_score(importance_type="total_gain")
    return np.array([gains.get(f"f{at}", 0) for at in range(inputs.shape[1])], float)


def _log_loss(inputs: Array, label: Array) -> float:
    """Out of fold, summed over the rows."""
    fold_of = np.argsort(np.argsort(label, kind="stable")) % _INNER_FOLDS
    risk = np.empty(len(label))
    for number in range(_INNER_FOLDS):
        held_out = fold_of == number
        booster = _boosted(inputs[~held_out], label[~held_out])
        risk[held_out] = booster.inplace_predict(inputs[held_out])
    return float(-np.log(np.where(label == 1, risk, 1 - risk)).sum())
