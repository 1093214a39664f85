"""Fitting the chosen model for deployment, and scoring every training row out of fold."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forewarn.alarms.ranking import brier
from forewarn.analyses.risk import params
from forewarn.analyses.risk.choice import choose, unless_age_does_as_well
from forewarn.analyses.risk.compare import search_sample
from forewarn.analyses.risk.kinds import LEAST_OF_A_KIND
from forewarn.analyses.risk.model import KindModel, RiskModel, Variant
from forewarn.analyses.risk.results import Comparison, Selection
from forewarn.analyses.risk.rivals import likeliest_signals
from forewarn.analyses.risk.training import Training
from forewarn.core import parallel
from forewarn.core.arrays import Array, at_random
from forewarn.dataset.dataset import EVENT, count_failures
from forewarn.models.calibrate import calibrate
from forewarn.models.fitting import fit, fit_several_outputs
from forewarn.models.predictors import Blend, Calibration, Member
from forewarn.models.problem import Problem, Sample
from forewarn.models.trials import Recipe, Trial

_STAND_IN_TREES = 100
_ROWS_PER_PASS = 100_000
_HISTORY_ROWS, _HISTORY_ROWS_PER_FAILURE = 20_000, 60  # that the deployed model is fitted on
_MOST_KIND_ROWS, _MOST_KIND_INPUTS = 5_000, 400


def _frozen_member(
    shared: tuple[list[Sample], int, int], task: tuple[Recipe, int]
) -> tuple[Member, Array]:
    (samples, seed, features), (recipe, which) = shared, task
    fitted = fit(recipe, samples[which], seed)
    importance = np.bincount(fitted.encoding.columns, fitted.importance(), features)
    return fitted.frozen(), importance / (importance.sum() or 1)


def fit_blends(
    problem: Problem, recipes: list[Recipe], samples: list[Sample]
) -> list[tuple[Blend, Array]]:
    """The recipes' blend fitted on each sample, and its importance for each feature."""
    tasks = [(recipe, which) for which in range(len(samples)) for recipe in recipes]
    shared = samples, problem.settings.seed, len(problem.features)
    fitted = iter(list(parallel.each(_frozen_member, tasks, shared, "final fits")))
    blends = []
    for _ in samples:
        members, importances = zip(*(next(fitted) for _ in recipes), strict=True)
        blends.append((Blend(list(members)), np.mean(importances, axis=0)))
    return blends


def stand_ins(recipes: list[Recipe]) -> list[Recipe]:
    """For fits that are not deployed. More trees only steady a forest's votes, so fewer will do."""
    return [
        replace(recipe, settings=recipe.settings | {"n_estimators": _STAND_IN_TREES})
        if recipe.family == "forest" and int(recipe.settings["n_estimators"] or 0) > _STAND_IN_TREES
        else recipe
        for recipe in recipes
    ]


def scores_of(blend: Blend, matrix: Array, rows: Array) -> Array:
    """For these rows of a matrix that may be too large to copy."""
    passes = np.array_split(rows, 1 + len(rows) // _ROWS_PER_PASS)
    return np.concatenate([blend.scores(matrix[part]) for part in passes])


def fit_variant(
    whole: Problem,
    recipes: list[Recipe],
    settings: params.Tune,
    most: int,
    scores: Array | None = None,
) -> tuple[Variant, Array]:
    """The model to deploy, and every row's out-of-fold score: `scores`, if the search has them."""
    problem = whole.sampled(most)
    samples = [problem.sample(np.arange(len(problem.label)))]
    [(predictor, importance)] = fit_blends(problem, recipes, samples)
    if scores is None:
        if problem.is_history:
            problem = replace(problem, most_fitted=problem.settings.max_rows)
        by_fold = fit_blends(
            problem, stand_ins(recipes), [fitted for fitted, _ in problem.prepared]
        )
        scores = np.full(len(whole.label), np.nan)
        for (blend, _), (_, rows) in zip(by_fold, whole.folds, strict=True):
            scores[rows] = scores_of(blend, whole.matrix, rows)
    return Variant(predictor, _calibration(scores, whole.label, settings), importance), scores


def _calibration(scores: Array, label: Array, settings: params.Tune) -> Calibration:
    scored = ~np.isnan(scores)
    return calibrate(scores[scored], label[scored]) if settings.calibrate else Calibration()


def _cross_calibrated(whole: Problem, scores: Array, settings: params.Tune) -> Array:
    risk = np.full(len(scores), np.nan)
    for _, rows in whole.folds:
        others = scores.copy()
        others[rows] = np.nan
        risk[rows] = _calibration(others, whole.label, settings)(scores[rows])
    return risk


def tune(
    whole: Problem, training: Training, comparison: Comparison, settings: params.Tune
) -> Selection:
    """The best model, fitted for deployment, and every training row's risk out of fold."""
    problem, without_sensors = search_sample(whole), training.features.without_sensors
    choice = choose(problem, comparison.trials, settings)
    choice = unless_age_does_as_well(choice, problem, without_sensors)
    most = _rows_to_fit(training, settings)
    searched_all = not whole.is_history and comparison.rows == len(whole.label) <= most
    known = choice.trial.scores if searched_all else None
    full = whole if choice.uses_sensors else whole.restricted(without_sensors)
    fitted = [fit_variant(full, choice.recipes, settings, most, known)]
    if (life := training.features.of_kinds("life")).any():
        fitted.append(fit_variant(whole.restricted(~life), choice.recipes, settings, most))
    name, scores = choice.trial.recipe.name, fitted[0][1]
    scored = ~np.isnan(scores)
    ranking = pd.DataFrame(
        {
            "model": trial.recipe.name,
            "average precision": trial.average_precision,
            "spread": trial.fold_precisions.std(),
        }
        for trial in choice.trials
    )
    return Selection(
        model=RiskModel(
            name,
            training.features,
            training.typical,
            fitted[0][0],
            fitted[1][0] if life.any() else None,
            uses_sensors=choice.uses_sensors,
            kinds=_kind_model(whole, training),
        ),
        recipes=choice.recipes,
        average_precision=choice.trial.average_precision,
        risks=[variant.calibration(out_of_fold) for variant, out_of_fold in fitted],
        unseen_risk=_cross_calibrated(whole, scores, settings),
        raw_brier=brier(whole.label[scored], scores[scored]),
        ranking=ranking.sort_values(
            "average precision", ascending=False, kind="stable", ignore_index=True
        ),
        tuned=_tuned_beside_untuned(choice.trials),
        search=pd.DataFrame(choice.record),
        rows=min(len(whole.label), most),
        signals=likeliest_signals(whole, training.features.plain),
    )


def _rows_to_fit(training: Training, settings: params.Tune) -> int:
    if not training.dataset.horizon:
        return settings.max_rows
    failures = count_failures(training.rows, training.dataset)
    return min(max(_HISTORY_ROWS, _HISTORY_ROWS_PER_FAILURE * failures), settings.max_rows)


def _kind_model(whole: Problem, training: Training) -> KindModel | None:
    """From the rows that are due, if at least two kinds of failure recur among them."""
    events = training.rows[EVENT]
    names = [
        name for name, due in training.kinds.items() if events[due].nunique() >= LEAST_OF_A_KIND
    ]
    if len(names) < 2:
        return None
    kinds = training.kinds[names].to_numpy()
    rows = at_random(np.flatnonzero(kinds.any(axis=1)), _MOST_KIND_ROWS)
    # Screening would keep what tells failures from health, not one kind from another.
    every_input = whole.settings.model_copy(update={"max_inputs": _MOST_KIND_INPUTS})
    sample = replace(whole, settings=every_input).sample(rows)
    return KindModel(
        list(map(str, names)), fit_several_outputs(sample, kinds[rows], whole.settings.seed)
    )


def _tuned_beside_untuned(trials: list[Trial]) -> pd.DataFrame:
    by_name = {trial.recipe.name.lower(): trial for trial in trials}
    pairs = [
        (trial, by_name[f"tuned {name}"])
        for name, trial in by_name.items()
        if f"tuned {name}" in by_name
    ]
    return pd.DataFrame(
        {
            "model": untuned.recipe.name,
            "untuned": untuned.average_precision,
            "tuned": tuned.average_precision,
            "gain": tuned.average_precision - untuned.average_precision,
            "settings": ", ".join(f"{key}={value}" for key, value in tuned.recipe.settings.items()),
        }
        for untuned, tuned in pairs
    )
