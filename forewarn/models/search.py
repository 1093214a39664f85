"""Hyperparameter search that drops poor configurations early and never grows a tree twice."""

from collections import defaultdict
from math import ceil, isqrt
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterSampler

from forewarn.core import parallel
from forewarn.core.arrays import Array
from forewarn.models.comparison import cross_validate, simplest_of_the_best
from forewarn.models.fitting import Boosted, Forest, fit
from forewarn.models.problem import Problem
from forewarn.models.trials import Recipe, Trial

FOREST_SPACE: dict[str, list[Any]] = {
    "max_depth": [8, 10, 15, 20, None],
    "min_samples_split": [2, 5, 10],
    "min_samples_leaf": [1, 2, 4],
    "max_features": ["sqrt", "log2"],
}
FOREST_SIZES = [25, 100, 400]
XGBOOST_SPACE: dict[str, list[Any]] = {
    "n_estimators": [150, 250, 350, 500],
    "max_depth": [3, 4, 5, 6],
    "learning_rate": [0.01, 0.03, 0.05, 0.1],
    "subsample": [0.7, 0.8, 1.0],
    "colsample_bytree": [0.7, 0.8, 1.0],
    "min_child_weight": [1, 3, 5],
    "gamma": [0, 0.1, 0.5],
    "reg_alpha": [0, 0.1, 0.5],
    "reg_lambda": [1, 2, 5],
}
# A history holds few failures, however many rows, so what matters is how much a model may learn.
HISTORY_RIDGES = [100, 10, 1]
HISTORY_XGBOOST: list[dict[str, Any]] = [
    {
        "max_depth": 2,
        "n_estimators": 100,
        "learning_rate": 0.06,
        "min_child_weight": 10,
        "colsample_bytree": 0.3,
    },
    {
        "max_depth": 3,
        "n_estimators": 200,
        "learning_rate": 0.08,
        "min_child_weight": 5,
        "colsample_bytree": 0.3,
    },
    {
        "max_depth": 6,
        "n_estimators": 150,
        "learning_rate": 0.08,
        "min_child_weight": 1,
        "colsample_bytree": 0.6,
    },
]
_WITHIN_REACH = 0.01  # about what growing from 100 to 400 trees can add
_SURVIVING_SHARE = 1 / 4

Settings = dict[str, Any]
Record = list[dict[str, Any]]  # one entry for each configuration tried


def _configurations(space: dict[str, list[Any]], count: int, seed: int) -> list[Settings]:
    every = int(np.prod([len(values) for values in space.values()]))
    return [
        dict(sorted(drawn.items()))
        for drawn in ParameterSampler(space, min(count, every), random_state=seed)
    ]


def _entry(model: str, settings: Settings, folds: int, precision: float) -> dict[str, Any]:
    text = ", ".join(f"{key}={value}" for key, value in settings.items())
    return {"model": model, "settings": text, "folds": folds, "average precision": precision}


def _fold_scores(problems: list[Problem], task: tuple[tuple[int, Recipe], int]) -> Array:
    (which, recipe), fold = task
    problem = problems[which]
    sample, rows = problem.prepared[fold]
    return fit(recipe, sample, problem.settings.seed).scores(problem.matrix[rows])


def run_trials(problems: list[Problem], jobs: list[tuple[int, Recipe]]) -> list[Trial]:
    """Each recipe cross-validated on the problem that it is paired with."""
    folds = range(min(len(problem.prepared) for problem in problems))
    scores = cross_validate(_fold_scores, jobs, folds, problems)
    return [
        problems[which].trial(recipe, by_fold)
        for (which, recipe), by_fold in zip(jobs, scores, strict=True)
    ]


def search_grid(problem: Problem, recipes: list[Recipe]) -> tuple[Trial, Record]:
    """A few recipes of one family, the simplest first. It wins unless another clearly beats it."""
    trials = run_trials([problem], [(0, recipe) for recipe in recipes])
    record = [
        _entry(
            trial.recipe.name, trial.recipe.settings, len(problem.folds), trial.average_precision
        )
        for trial in trials
    ]
    return trials[simplest_of_the_best([-trial.fold_precisions for trial in trials])], record


def pruned_votes(forest: Forest, features: Array, stops: list[Settings]) -> Array:
    """Rows × stops: the trees' summed votes, had they stopped at each depth and node size.

    A tree grown with such limits is the top of one grown without, so one forest serves them all.
    A row's vote is the root's rate plus each change of rate along its path that the limits allow.
    """
    inputs = np.ascontiguousarray(forest.encoding.apply(features), np.float32)
    depths = np.array([stop["max_depth"] or np.inf for stop in stops])
    sizes = np.array([stop["min_samples_split"] for stop in stops])
    votes = np.zeros((len(inputs), len(stops)))
    for tree in forest.trees:
        splits, rate = np.flatnonzero(tree.children_left >= 0), tree.value[:, 0, 1]
        allowed = (tree.compute_node_depths()[splits, None] <= depths) & (
            tree.n_node_samples[splits, None] >= sizes
        )
        steps = np.full((tree.node_count, len(stops)), rate[0])
        for children in (tree.children_left[splits], tree.children_right[splits]):
            steps[children] = (rate[children] - rate[splits])[:, None] * allowed
        votes += tree.decision_path(inputs) @ steps
    return votes


def _more_votes(problem: Problem, task: tuple[list[Settings], int, int, int]) -> Array:
    group, fold, grown, size = task
    sample, rows = problem.prepared[fold]
    shared = {key: group[0][key] for key in ("min_samples_leaf", "max_features")}
    seed = (problem.settings.seed + grown) % 2**32
    return pruned_votes(
        Forest(sample, seed, {**shared, "n_estimators": size - grown}), problem.matrix[rows], group
    )


def search_forest(problem: Problem, count: int, to_beat: float) -> tuple[Trial, Record]:
    """All configurations get a few trees. The best grow on, for as long as they could still win."""
    inputs = problem.prepared[0][0].inputs.shape[1]
    tried_inputs = {"sqrt": isqrt(inputs), "log2": max(inputs.bit_length() - 1, 1)}
    by_trees = defaultdict(list)
    for settings in _configurations(FOREST_SPACE, count, problem.settings.seed):
        by_trees[settings["min_samples_leaf"], tried_inputs[settings["max_features"]]].append(
            settings
        )
    groups, folds = list(by_trees.values()), range(len(problem.folds))
    votes: dict[tuple[int, int], Array] = defaultdict(lambda: np.zeros(1))
    trials: dict[tuple[int, int], Trial] = {}
    alive, grown = list(range(len(groups))), 0
    for size in FOREST_SIZES:
        jobs = [(group, fold) for group in alive for fold in folds]
        tasks = [(groups[group], fold, grown, size) for group, fold in jobs]
        for job, more in zip(
            jobs, parallel.each(_more_votes, tasks, problem, f"forests of {size}"), strict=True
        ):
            votes[job] = votes[job] + more
        for group in alive:
            for at, settings in enumerate(groups[group]):
                recipe = Recipe("Tuned random forest", "forest", {**settings, "n_estimators": size})
                # Rounded, because summing the steps leaves noise that would break real ties.
                trials[group, at] = problem.trial(
                    recipe, [(votes[group, fold][:, at] / size).round(9) for fold in folds]
                )
        leader = max(
            (key for key in trials if key[0] in alive),
            key=lambda key: trials[key].average_precision,
        )
        alive, grown = [leader[0]], size
        if size > FOREST_SIZES[0] and trials[leader].average_precision < to_beat - _WITHIN_REACH:
            break
    record = [
        _entry("Random forest", t.recipe.settings, len(folds), t.average_precision)
        for t in trials.values()
    ]
    return trials[leader], record


def _sizes(settings: Settings) -> list[int]:
    return [size for size in XGBOOST_SPACE["n_estimators"] if size <= settings["n_estimators"]]


def _boosted_scores(problem: Problem, task: tuple[Settings, int]) -> list[Array]:
    """One fit gives the scores of every smaller ensemble as well."""
    settings, fold = task
    sample, rows = problem.prepared[fold]
    model = Boosted(sample, problem.settings.seed, settings)
    return [model.scores(problem.matrix[rows], size) for size in _sizes(settings)]


def search_xgboost(problem: Problem, count: int) -> tuple[Trial, Record]:
    """Successive halving over folds: all get the first, the best quarter the second, and so on."""
    configurations = _configurations(XGBOOST_SPACE, count, problem.settings.seed)
    # Both by configuration, fold and size.
    scores: list[list[list[Array]]] = [[] for _ in configurations]
    precisions: list[list[list[float]]] = [[] for _ in configurations]
    alive = list(range(len(configurations)))
    for folds in ([0], [1], range(2, len(problem.folds))):
        jobs = [(number, fold) for number in alive for fold in folds]
        tasks = [(configurations[number], fold) for number, fold in jobs]
        for (number, fold), sized in zip(
            jobs, parallel.each(_boosted_scores, tasks, problem, "XGBoost fits"), strict=True
        ):
            scores[number].append(sized)
            precisions[number].append([problem.precision(fold, of_size) for of_size in sized])
        alive.sort(key=lambda number: -np.mean(precisions[number], axis=0).max())
        alive = alive[: max(ceil(len(alive) * _SURVIVING_SHARE), 2)]
    means = [np.mean(by_fold, axis=0) for by_fold in precisions]
    sized_settings = [
        {**settings, "n_estimators": _sizes(settings)[mean.argmax()]}
        for settings, mean in zip(configurations, means, strict=True)
    ]
    best = alive[0]
    recipe = Recipe("Tuned XGBoost", "xgboost", sized_settings[best])
    trial = problem.trial(recipe, [sized[means[best].argmax()] for sized in scores[best]])
    record = [
        _entry("XGBoost", settings, len(by_fold), float(mean.max()))
        for settings, by_fold, mean in zip(sized_settings, scores, means, strict=True)
    ]
    return trial, record
