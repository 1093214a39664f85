"""Search, choose the best model or blend by CV, and fit it for deployment."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forewarn.alarms.ranking import brier
from forewarn.analyses.risk import params
from forewarn.analyses.risk.model import RiskModel, Variant
from forewarn.analyses.risk.results import Comparison, Selection
from forewarn.analyses.risk.training import Training
from forewarn.core import parallel
from forewarn.core.arrays import Array
from forewarn.models.calibrate import calibrate
from forewarn.models.comparison import is_clear_gain
from forewarn.models.fitting import fit
from forewarn.models.predictors import Blend, Calibration, Member
from forewarn.models.problem import Problem
from forewarn.models.search import Record, search_forest, search_xgboost
from forewarn.models.trials import Recipe, Trial

_LARGEST_BLEND = 3
_STAND_IN_TREES = 100
_ROWS_PER_PASS = 100_000


@dataclass(frozen=True)
class Choice:
    recipes: list[Recipe]
    trial: Trial
    trials: list[Trial]  # all that competed
    record: Record


def choose(problem: Problem, untuned: list[Trial], settings: params.Tune) -> Choice:
    """`problem` is the search sample, on which the untuned trials were run."""
    trials, record = list(untuned), Record()
    families = {trial.recipe.family for trial in untuned}
    if settings.xgboost_trials and "xgboost" in families:
        trial, entries = search_xgboost(problem, settings.xgboost_trials)
        trials, record = [*trials, trial], record + entries
    if settings.forest_trials and "forest" in families:
        to_beat = max(trial.average_precision for trial in trials)
        trial, entries = search_forest(problem, settings.forest_trials, to_beat)
        trials, record = [*trials, trial], record + entries
    leaders: dict[str, Trial] = {}
    for trial in sorted(
        trials, key=lambda trial: (trial.recipe.family == "baseline", -trial.average_precision)
    ):
        leaders.setdefault(trial.recipe.family, trial)
    best = list(leaders.values())[: min(_LARGEST_BLEND, len(leaders) - 1) or 1]
    members, winner = best[:1], best[0]
    for size in range(2, len(best) + 1 if settings.blend else 0):
        blend = _blend(problem, best[:size])
        trials.append(blend)
        if _clearly_better(blend, winner):
            members, winner = best[:size], blend
    return Choice([member.recipe for member in members], winner, trials, record)


def _blend(problem: Problem, members: list[Trial]) -> Trial:
    scores = np.mean([member.scores for member in members], axis=0)
    name = "Blend: " + " + ".join(member.recipe.name for member in members)
    return problem.trial(
        Recipe(name, members[0].recipe.family), [scores[rows] for _, rows in problem.folds]
    )


def _clearly_better(trial: Trial, other: Trial) -> bool:
    """A blend is slower and harder to read, so it must win by more than the folds disagree."""
    return is_clear_gain(trial.fold_precisions - other.fold_precisions, least=0.001)


def _frozen_member(problem: Problem, task: tuple[Recipe, Array]) -> tuple[Member, Array]:
    recipe, rows = task
    fitted = fit(recipe, problem.sample(rows), problem.settings.seed)
    importance = np.bincount(fitted.encoding.columns, fitted.importance(), len(problem.features))
    return fitted.frozen(), importance / (importance.sum() or 1)


def fit_blends(
    problem: Problem, recipes: list[Recipe], row_sets: list[Array]
) -> list[tuple[Blend, Array]]:
    """The recipes' blend fitted on each set of rows, and its importance for each feature."""
    tasks = [(recipe, rows) for rows in row_sets for recipe in recipes]
    fitted = iter(list(parallel.each(_frozen_member, tasks, problem, "final fits")))
    blends = [[next(fitted) for _ in recipes] for _ in row_sets]
    return [
        (Blend([member for member, _ in own]), np.mean([share for _, share in own], axis=0))
        for own in blends
    ]


def stand_ins(recipes: list[Recipe]) -> list[Recipe]:
    """For fits that are not deployed. More trees only steady a forest's votes, so fewer will do."""
    return [
        replace(recipe, settings=recipe.settings | {"n_estimators": _STAND_IN_TREES})
        if recipe.family == "forest" and int(recipe.settings["n_estimators"] or 0) > _STAND_IN_TREES
        else recipe
        for recipe in recipes
    ]


def scores_of(blend: Blend, matrix: Array, rows: Array) -> Array:
    passes = np.array_split(rows, 1 + len(rows) // _ROWS_PER_PASS)
    return np.concatenate([blend.scores(matrix[part]) for part in passes])


def fit_variant(
    whole: Problem, recipes: list[Recipe], settings: params.Tune, scores: Array | None = None
) -> tuple[Variant, Array]:
    """The model to deploy, and every row's out-of-fold score: `scores`, if the search has them."""
    problem = whole.sampled(settings.max_rows)
    [(predictor, importance)] = fit_blends(problem, recipes, [np.arange(len(problem.label))])
    if scores is None:
        by_fold = fit_blends(problem, stand_ins(recipes), [rows for rows, _ in problem.folds])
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
    choice = choose(whole.sampled(whole.settings.max_rows), comparison.trials, settings)
    searched_all = comparison.rows == len(whole.label) <= settings.max_rows
    fitted = [
        fit_variant(whole, choice.recipes, settings, choice.trial.scores if searched_all else None)
    ]
    if (life := training.features.of_kinds("life")).any():
        fitted.append(fit_variant(whole.restricted(~life), choice.recipes, settings))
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
        ),
        recipes=choice.recipes,
        average_precision=choice.trial.average_precision,
        risks=[variant.calibration(own) for variant, own in fitted],
        unseen_risk=_cross_calibrated(whole, scores, settings),
        raw_brier=brier(whole.label[scored], scores[scored]),
        ranking=ranking.sort_values(
            "average precision", ascending=False, kind="stable", ignore_index=True
        ),
        tuned=_tuned_beside_untuned(choice.trials),
        search=pd.DataFrame(choice.record),
        rows=min(len(whole.label), settings.max_rows),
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
