"""Cross-validation over whole machines: do the sensors tell more than age alone?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from forewarn.analyses.remaining.age import age_curves
from forewarn.analyses.remaining.calibration import calibrate
from forewarn.analyses.remaining.distribution import LEVELS
from forewarn.analyses.remaining.examples import Examples
from forewarn.analyses.remaining.indices import Indices
from forewarn.analyses.remaining.inputs import Past
from forewarn.analyses.remaining.metrics import log_loss
from forewarn.analyses.remaining.model import Ensemble
from forewarn.analyses.remaining.network import Network, fit_network
from forewarn.core.arrays import Array

AGE_ALONE = "age alone"
LEAST_FAILURES = 5  # to learn from the sensors at all
_FOLDS = 5
_REPEATS = 3  # of the winner's cross-validation; its networks are the model
_CONFIDENCE = 0.9  # that the sensors beat age alone


@dataclass(frozen=True)
class Candidate:
    """How much freedom a network has."""

    name: str
    indices: Indices
    decay: float  # of the weights


CANDIDATES = (
    Candidate("the best single sensor", Indices(1, detailed=False), 0.02),
    Candidate("2 indices", Indices(2, detailed=False), 0.03),
    Candidate("2 indices, in detail", Indices(2, detailed=True), 0.1),
    Candidate("up to 4 indices, in detail", Indices(4, detailed=True), 0.02),
    Candidate("up to 6 indices, in detail", Indices(6, detailed=True), 0.02),
)


@dataclass(frozen=True)
class Comparison:
    """The out-of-fold curves of each model, (rows, levels), and the best one that uses sensors."""

    curves: dict[str, Array]
    best: Candidate
    ensemble: Ensemble
    beats_age: bool


def compare(examples: Examples, seed: int) -> Comparison:
    """Needs LEAST_FAILURES failed lives with readings in the sample."""
    outcomes, rng = examples.outcomes, np.random.default_rng(seed)
    folds, *further = (_assign_folds(examples, rng) for _ in range(_REPEATS))
    fitted = {each.name: _cross_fit(examples, each, folds, rng) for each in CANDIDATES}
    curves = {name: _curves(examples, scores, folds) for name, (scores, _) in fitted.items()}
    best = min(
        CANDIDATES,
        key=lambda each: log_loss(curves[each.name], outcomes, examples.typical_life).mean(),
    )

    repeats = [fitted[best.name], *(_cross_fit(examples, best, other, rng) for other in further)]
    scores = np.mean([scores for scores, _ in repeats], axis=0)
    curves[best.name] = _curves(examples, scores, folds)
    curves = {AGE_ALONE: _curves_by_age(examples, folds), **curves}
    by_age, by_sensors = (
        log_loss(curves[name], outcomes, examples.typical_life) for name in (AGE_ALONE, best.name)
    )
    return Comparison(
        curves,
        best,
        Ensemble(
            [network for _, networks in repeats for network in networks],
            calibrate(scores, outcomes.left, outcomes.failed, examples.life),
        ),
        _surely_positive(by_age - by_sensors, examples.groups(_FOLDS)[examples.life]),
    )


def fit_with_less_past(examples: Examples, best: Candidate, past: Past, seed: int) -> Ensemble:
    """For the machines of which less is known. Being calibrated too, its intervals are wider."""
    rng = np.random.default_rng(seed)
    candidate = replace(best, indices=replace(best.indices, past=past))
    scores, networks = _cross_fit(examples, candidate, _assign_folds(examples, rng), rng)
    curves = calibrate(scores, examples.left, examples.outcomes.failed, examples.life)
    return Ensemble(networks, curves)


def _assign_folds(examples: Examples, rng: np.random.Generator) -> Array:
    """Each life's fold. The groups that failed are dealt out first, so every fold gets some."""
    groups = examples.groups(_FOLDS)
    sampled_failures = np.bincount(
        groups[examples.life], examples.outcomes.failed, groups.max() + 1
    )
    order = np.lexsort((rng.random(len(sampled_failures)), sampled_failures == 0))
    return (np.argsort(order) % _FOLDS)[groups]


def _cross_fit(
    examples: Examples, candidate: Candidate, folds: Array, rng: np.random.Generator
) -> tuple[Array, list[Network]]:
    """A network for each fold, and each reading's score from the one that never saw it."""
    inputs = np.hstack([examples.levels.reshape(len(examples.left), -1), examples.context])
    left, failed = examples.left / examples.typical_life, examples.outcomes.failed
    scores, networks = np.zeros(len(left)), []
    for fold in range(_FOLDS):
        held_out = folds[examples.life] == fold
        rows = ~held_out
        mixing = candidate.indices.mixing(
            examples.levels[rows], examples.context.shape[1], left[rows], failed[rows]
        )
        network = fit_network(inputs[rows], mixing, left[rows], failed[rows], candidate.decay, rng)
        scores[held_out] = network.predict(inputs[held_out])
        networks.append(network)
    return scores, networks


def _curves(examples: Examples, scores: Array, folds: Array) -> Array:
    """Each reading's curve, calibrated on the other folds."""
    curves, failed = np.zeros((len(scores), len(LEVELS))), examples.outcomes.failed
    for fold in range(_FOLDS):
        rows = folds[examples.life] != fold
        table = calibrate(scores[rows], examples.left[rows], failed[rows], examples.life[rows])
        curves[~rows] = table.quantiles(scores[~rows])
    return curves


def _curves_by_age(examples: Examples, folds: Array) -> Array:
    curves = np.zeros((len(examples.left), len(LEVELS)))
    for fold in range(_FOLDS):
        held_out = folds[examples.life] == fold
        table = age_curves(examples.lives.select(folds != fold))
        curves[held_out] = table.quantiles(examples.age_score[held_out])
    return curves


def _surely_positive(gain: Array, group: Array) -> bool:
    """A one-sided t test on the groups' totals, as one machine's readings move together."""
    totals = pd.Series(gain).groupby(group).sum()
    return bool(totals.mean() > stdtrit(len(totals) - 1, _CONFIDENCE) * totals.sem())
