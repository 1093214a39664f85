"""The candidates on identical folds, and what each kind of feature adds."""

from typing import Any

import numpy as np
import pandas as pd

from forewarn.alarms.events import f_score
from forewarn.alarms.ranking import roc_auc
from forewarn.analyses.risk.results import Comparison
from forewarn.core.arrays import Array, ratio, varying
from forewarn.models import comparison, params
from forewarn.models.feature import Kind
from forewarn.models.fitting import fit
from forewarn.models.problem import Problem
from forewarn.models.trials import Recipe, Trial

_STEPS: dict[Kind, str] = {
    "raw": "Raw readings",
    "derived": "+ derived features",
    "history": "+ level, trend and spread",
    "life": "+ own baseline and age",
}


def candidates(settings: params.Compare) -> dict[params.Candidate, Recipe]:
    """The slowest come first, so that no core waits at the end."""
    boosted = {"n_estimators": settings.boosting_rounds, "max_depth": 5, "learning_rate": 0.05}
    balanced: dict[str, Any] = {"balanced": True}
    return {
        "forest": Recipe("Random forest", "forest", {"n_estimators": settings.forest_trees}),
        "rules": Recipe("Rule list", "rules"),
        "xgboost": Recipe("XGBoost", "xgboost", {**boosted}),
        "balanced_xgboost": Recipe("Balanced XGBoost", "xgboost", {**boosted, "balanced": True}),
        "l1_logistic": Recipe("L1 logistic regression", "logistic", {**balanced, "lasso": 1}),
        "balanced_logistic": Recipe("Balanced logistic regression", "logistic", {**balanced}),
        "logistic": Recipe("Logistic regression", "logistic"),
        "tree": Recipe("Decision tree", "tree", {"max_depth": 5}),
        "baseline": Recipe("Baseline (failure rate)", "baseline"),
    }


def _fold_scores(problems: list[Problem], task: tuple[tuple[int, Recipe], int]) -> Array:
    (which, recipe), fold = task
    problem = problems[which]
    sample, rows = problem.prepared[fold]
    return fit(recipe, sample, problem.settings.seed).scores(problem.matrix[rows])


def cross_validate(problems: list[Problem], jobs: list[tuple[int, Recipe]]) -> list[Trial]:
    """Each recipe on the problem that it is paired with."""
    folds = range(min(len(problem.prepared) for problem in problems))
    scores = comparison.cross_validate(_fold_scores, jobs, folds, problems)
    return [
        problems[which].trial(recipe, by_fold)
        for (which, recipe), by_fold in zip(jobs, scores, strict=True)
    ]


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
    problem = whole.sampled(whole.settings.max_rows)
    recipes = candidates(problem.settings)
    chosen = [
        recipe
        for key, recipe in recipes.items()
        if key in {*problem.settings.candidates, "baseline"}
    ]
    kinds = np.array([feature.kind for feature in problem.features])
    steps = [kind for kind in _STEPS if (varying(problem.matrix) & (kinds == kind)).any()]
    poorer = [problem.restricted(np.isin(kinds, steps[:count])) for count in range(1, len(steps))]
    jobs = [(0, recipe) for recipe in chosen]
    ablation_jobs = (
        [(which, recipes["xgboost"]) for which in [*range(1, len(steps)), 0]] if poorer else []
    )
    jobs += [job for job in ablation_jobs if job not in jobs]
    done = cross_validate([problem, *poorer], jobs)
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
