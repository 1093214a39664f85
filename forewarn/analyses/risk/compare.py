"""The candidates on identical folds, and what each kind of feature adds."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from forewarn.alarms.events import f_score
from forewarn.alarms.ranking import roc_auc
from forewarn.analyses.risk.results import Comparison
from forewarn.core.arrays import ratio, varying
from forewarn.models import params
from forewarn.models.feature import Kind
from forewarn.models.problem import ALL_ROWS, Problem
from forewarn.models.search import run_trials
from forewarn.models.trials import Recipe, Trial

_STEPS: dict[Kind, str] = {
    "raw": "Raw readings",
    "derived": "+ derived features",
    "combination": "+ combinations found",
    "history": "+ level, trend and spread",
    "life": "+ baseline and age",
    "record": "+ the plant's other tables",
}
_HISTORY_FITTED_SHARE = 0.4  # of compare.max_rows
_HISTORY_TREES_SHARE = 1 / 3
_HISTORY_DRAWS = 800


def search_sample(whole: Problem) -> Problem:
    """The rows on which models are compared. A history is fitted on fewer than it is judged on."""
    problem = whole.sampled(whole.settings.max_rows)
    fewer = int(_HISTORY_FITTED_SHARE * whole.settings.max_rows)
    return replace(problem, most_fitted=fewer) if whole.is_history else problem


def candidates(
    settings: params.Compare, is_history: bool = False
) -> dict[params.Candidate, Recipe]:
    """The slowest come first, so that no core waits at the end.

    A history's inputs repeat each other, so there a lighter version of each does as well.
    """
    forest: dict[str, Any] = {"n_estimators": settings.forest_trees}
    boosted = {"n_estimators": settings.boosting_rounds, "max_depth": 5, "learning_rate": 0.05}
    balanced: dict[str, Any] = {"balanced": True}
    rules: dict[str, Any] = {}
    if is_history:
        trees = ceil(_HISTORY_TREES_SHARE * settings.forest_trees)
        forest = {"n_estimators": trees, "max_draws": _HISTORY_DRAWS, "min_samples_leaf": 3}
        rounds = ceil(_HISTORY_TREES_SHARE * settings.boosting_rounds)
        boosted = {"n_estimators": rounds, "max_depth": 4, "learning_rate": 0.1}
        boosted["colsample_bytree"] = 0.4
        rules = {"max_rules": 3, "beam_width": 3}
    return {
        "forest": Recipe("Random forest", "forest", forest),
        "rules": Recipe("Rule list", "rules", rules),
        "xgboost": Recipe("XGBoost", "xgboost", {**boosted}),
        "balanced_xgboost": Recipe("Balanced XGBoost", "xgboost", {**boosted, "balanced": True}),
        "l1_logistic": Recipe("L1 logistic regression", "logistic", {**balanced, "lasso": 1}),
        "balanced_logistic": Recipe("Balanced logistic regression", "logistic", {**balanced}),
        "logistic": Recipe("Logistic regression", "logistic"),
        "tree": Recipe("Decision tree", "tree", {"max_depth": 5}),
        "baseline": Recipe("Baseline (failure rate)", "baseline"),
    }


def summary(problem: Problem, trial: Trial) -> dict[str, float]:
    """Means over the folds. Counts are of rows, at a score of 0.5."""
    folds = []
    for _, rows in problem.folds:
        label, scores, weight = problem.label[rows] == 1, trial.scores[rows], problem.weight[rows]
        caught, missed, false = (
            weight @ (a & b)
            for a, b in [(label, scores > 0.5), (label, scores <= 0.5), (~label, scores > 0.5)]
        )
        folds.append(
            {
                "ROC-AUC": roc_auc(label, scores, weight),
                "precision": float(ratio(caught, caught + false, 0)),
                "recall": float(ratio(caught, caught + missed)),
                "F1": float(f_score(caught, missed, false)),
                "F2": float(f_score(caught, missed, false, beta=2)),
            }
        )
    spread = {
        "average precision": trial.average_precision,
        "spread": float(trial.fold_precisions.std()),
    }
    return spread | pd.DataFrame(folds).mean().to_dict()


def compare(whole: Problem) -> Comparison:
    """Every candidate untuned, and XGBoost on ever more kinds of feature."""
    problem = search_sample(whole)
    recipes = candidates(problem.settings, problem.is_history)
    chosen = [
        recipe
        for key, recipe in recipes.items()
        if key in {*problem.settings.candidates, "baseline"}
    ]
    kinds = np.array([feature.kind for feature in problem.features])
    usable = varying(problem.matrix) & problem.allowed[ALL_ROWS]
    steps = [kind for kind in _STEPS if (usable & (kinds == kind)).any()]
    poorer = [problem.restricted(np.isin(kinds, steps[:count])) for count in range(1, len(steps))]
    jobs = [(0, recipe) for recipe in chosen]
    ablation_jobs = (
        [(which, recipes["xgboost"]) for which in [*range(1, len(steps)), 0]] if poorer else []
    )
    jobs += [job for job in ablation_jobs if job not in jobs]
    done = run_trials([problem, *poorer], jobs)
    trials = sorted(done[: len(chosen)], key=lambda trial: -trial.average_precision)
    ablated = {
        _STEPS[kind]: done[jobs.index(job)] for kind, job in zip(steps, ablation_jobs, strict=False)
    }
    return Comparison(
        trials,
        pd.DataFrame([{"model": trial.recipe.name, **summary(problem, trial)} for trial in trials]),
        *_ablation_tables(problem, ablated),
        rows=len(problem.label),
    )


def _ablation_tables(
    problem: Problem, trials: dict[str, Trial]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if not trials:
        return pd.DataFrame(), pd.DataFrame()
    gains = pd.DataFrame({name: trial.fold_precisions for name, trial in trials.items()}).diff(
        axis=1
    )
    table = pd.DataFrame(
        [{"features": name, **summary(problem, trial)} for name, trial in trials.items()]
    )
    table = table[["features", "average precision", "spread", "F2"]].assign(
        gain=gains.mean().to_numpy()
    )
    by_fold = gains.iloc[:, 1:].set_axis(range(1, len(gains) + 1)).rename_axis("fold").reset_index()
    return table, by_fold
