"""Cross-validation over whole machines: do the sensors tell more than age alone?"""

from dataclasses import dataclass, replace
from typing import NamedTuple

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
from forewarn.analyses.remaining.network import Design, Network, fit_networks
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


class _CrossFit(NamedTuple):
    """A network for each fold, and each reading's score from the one that never saw it."""

    networks: list[Network]
    scores: Array


def compare(examples: Examples, seed: int) -> Comparison:
    """Needs LEAST_FAILURES failed lives with readings in the sample."""
    rng = np.random.default_rng(seed)
    folds, *further = (_assign_folds(examples, rng) for _ in range(_REPEATS))

    def losses(curves: Array) -> Array:
        return log_loss(curves, examples.outcomes, examples.typical_life)

    fits = _cross_fits(examples, [(candidate, folds) for candidate in CANDIDATES], rng)
    curves = {AGE_ALONE: _curves_by_age(examples, folds)}
    for candidate, fit in zip(CANDIDATES, fits, strict=True):
        curves[candidate.name] = _curves(examples, fit.scores, folds)
    best = min(CANDIDATES, key=lambda candidate: losses(curves[candidate.name]).mean())

    # The winner is judged against age as it will be deployed: with its repeats averaged.
    repeats = [fits[CANDIDATES.index(best)]]
    repeats += _cross_fits(examples, [(best, other) for other in further], rng)
    networks = [network for fit in repeats for network in fit.networks]
    averaged = _CrossFit(networks, np.mean([fit.scores for fit in repeats], axis=0))
    curves[best.name] = _curves(examples, averaged.scores, folds)
    gain = losses(curves[AGE_ALONE]) - losses(curves[best.name])
    beats_age = _surely_positive(gain, examples.groups(_FOLDS)[examples.life])
    return Comparison(curves, best, _calibrated(examples, averaged), beats_age)


def fit_with_less_past(examples: Examples, best: Candidate, seed: int) -> list[Ensemble]:
    """One for each `Past` but the whole. Being calibrated too, their intervals are wider."""
    rng = np.random.default_rng(seed)
    folds = _assign_folds(examples, rng)
    poorer = [replace(best, indices=replace(best.indices, past=past)) for past in list(Past)[1:]]
    fits = _cross_fits(examples, [(candidate, folds) for candidate in poorer], rng)
    return [_calibrated(examples, fit) for fit in fits]


def _calibrated(examples: Examples, fit: _CrossFit) -> Ensemble:
    curves = calibrate(fit.scores, examples.left, examples.outcomes.failed, examples.life)
    return Ensemble(fit.networks, curves)


def _assign_folds(examples: Examples, rng: np.random.Generator) -> Array:
    """Each life's fold. The groups that failed are dealt out first, so every fold gets some."""
    groups = examples.groups(_FOLDS)
    sampled_failures = np.bincount(
        groups[examples.life], examples.outcomes.failed, groups.max() + 1
    )
    order = np.lexsort((rng.random(len(sampled_failures)), sampled_failures == 0))
    return (np.argsort(order) % _FOLDS)[groups]


def _cross_fits(
    examples: Examples, jobs: list[tuple[Candidate, Array]], rng: np.random.Generator
) -> list[_CrossFit]:
    """Each candidate on the folds that it is paired with."""
    inputs = np.hstack([examples.levels.reshape(len(examples.left), -1), examples.context])
    left, failed = examples.left / examples.typical_life, examples.outcomes.failed
    designs, context = [], examples.context.shape[1]
    for candidate, folds in jobs:
        for rows in (folds[examples.life] != fold for fold in range(_FOLDS)):
            levels = examples.levels[rows]
            mixing = candidate.indices.mixing(levels, context, left[rows], failed[rows])
            designs.append(Design(rows, mixing, candidate.decay))
    networks = fit_networks(inputs, left, failed, designs, rng)
    fits = [_CrossFit([], np.zeros(len(left))) for _ in jobs]
    for number, (network, design) in enumerate(zip(networks, designs, strict=True)):
        fit = fits[number // _FOLDS]
        fit.networks.append(network)
        fit.scores[~design.rows] = network.predict(inputs[~design.rows])
    return fits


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
