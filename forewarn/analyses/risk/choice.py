"""Which model to deploy: a search where it could matter, then the best model or blend by CV."""

from dataclasses import dataclass, replace

import numpy as np

from forewarn.analyses.risk import params
from forewarn.core.arrays import Array, varying
from forewarn.models.comparison import is_clear_gain
from forewarn.models.problem import Problem
from forewarn.models.search import (
    HISTORY_RIDGES,
    HISTORY_XGBOOST,
    Record,
    run_trials,
    search_forest,
    search_grid,
    search_xgboost,
)
from forewarn.models.trials import Family, Recipe, Trial

_LARGEST_BLEND = 3
_LEAST_GAIN = 0.001  # in average precision, like the next three
_LARGE_GAIN = 0.15  # which counts however the folds disagree
_MOST_FROM_TUNING: dict[Family, float] = {"xgboost": 0.025, "forest": 0.01}
_NEAR_PERFECT = 0.998
_BY_AGE = [
    Recipe("Logistic regression", "logistic", {"ridge": 1}),
    Recipe("XGBoost", "xgboost", HISTORY_XGBOOST[0]),
]


@dataclass(frozen=True)
class Choice:
    """The winner: one recipe, or several to blend."""

    recipes: list[Recipe]
    trial: Trial
    trials: list[Trial]  # all that competed
    record: Record
    uses_sensors: bool = True


def choose(problem: Problem, untuned: list[Trial], settings: params.Tune) -> Choice:
    """`problem` is the search sample, on which the untuned trials were run."""
    trials, record = _searched(problem, untuned, settings)
    contenders = _contenders(trials, trials[len(untuned) :], problem.is_history, settings.blend)
    entries = [
        members[0] if len(members) == 1 else _blend(problem, members) for members in contenders
    ]
    won = 0
    for at, entry in enumerate(entries):
        if is_clear_gain(entry.fold_precisions - entries[won].fold_precisions, _LEAST_GAIN):
            won = at
    competed = {trial.recipe.name: trial for trial in [*trials, *entries]}
    return Choice(
        [member.recipe for member in contenders[won]], entries[won], [*competed.values()], record
    )


def unless_age_does_as_well(choice: Choice, problem: Problem, without_sensors: Array) -> Choice:
    """The best of many models wins a little by luck, so it must beat age by twice the noise."""
    if not (problem.is_history and varying(problem.matrix[:, without_sensors]).any()):
        return choice
    pair = run_trials([problem.restricted(without_sensors)], [(0, recipe) for recipe in _BY_AGE])
    blend = _blend(problem, pair)
    by_age = replace(blend, recipe=replace(blend.recipe, name="Age alone"))
    choice = replace(choice, trials=[*choice.trials, by_age])
    best = max([by_age, *pair], key=lambda trial: trial.average_precision)
    gains = choice.trial.fold_precisions - best.fold_precisions
    if gains.mean() > _LARGE_GAIN or is_clear_gain(gains - gains.mean() / 2, _LEAST_GAIN):
        return choice
    return replace(choice, recipes=_BY_AGE, trial=by_age, uses_sensors=False)


def _contenders(
    trials: list[Trial], tuned: list[Trial], is_history: bool, blend: bool
) -> list[list[Trial]]:
    """The members of each, in order: a later one must clearly beat the earlier to win."""
    leaders: dict[Family, Trial] = {}
    for trial in sorted(trials, key=lambda trial: -trial.average_precision):
        leaders.setdefault(trial.recipe.family, trial)
    best = [trial for family, trial in leaders.items() if family != "baseline"] or trials
    largest = min(_LARGEST_BLEND, len(best)) if blend else 1
    contenders = [best[:size] for size in range(1, largest + 1)]
    if not (is_history and blend and {"logistic", "xgboost"} <= leaders.keys()):
        return contenders
    # Folds with few failures cannot rank close models, so the steadiest pair starts ahead.
    steadiest = leaders | {trial.recipe.family: trial for trial in tuned}
    pair = [steadiest["logistic"], steadiest["xgboost"]]
    return [pair, *(others for others in contenders if set(map(id, others)) != set(map(id, pair)))]


def _searched(
    problem: Problem, untuned: list[Trial], settings: params.Tune
) -> tuple[list[Trial], Record]:
    """The untuned trials, followed by the best of each family that was worth a search."""
    trials, record = list(untuned), Record()

    def add(found: tuple[Trial, Record]) -> None:
        trials.append(found[0])
        record.extend(found[1])

    def could_win(family: Family) -> bool:
        members = [trial for trial in untuned if trial.recipe.family == family]
        return bool(members) and (not settings.stop_early or _within_reach(members, trials))

    if problem.is_history and settings.stop_early:
        families = {trial.recipe.family for trial in untuned}
        if "logistic" in families:
            name = "Tuned logistic regression"
            add(
                search_grid(
                    problem,
                    [Recipe(name, "logistic", {"ridge": ridge}) for ridge in HISTORY_RIDGES],
                )
            )
        if settings.xgboost_trials and "xgboost" in families:
            grid = HISTORY_XGBOOST[: settings.xgboost_trials]
            add(search_grid(problem, [Recipe("Tuned XGBoost", "xgboost", tried) for tried in grid]))
        return trials, record
    if settings.xgboost_trials and could_win("xgboost"):
        add(search_xgboost(problem, settings.xgboost_trials))
    if settings.forest_trials and could_win("forest"):
        to_beat = max(trial.average_precision for trial in trials)
        add(search_forest(problem, settings.forest_trials, to_beat))
    return trials, record


def _within_reach(members: list[Trial], trials: list[Trial]) -> bool:
    """Whether tuning could lift the best of one family above the leader by more than noise."""
    best, leader = (
        max(among, key=lambda trial: trial.average_precision) for among in (members, trials)
    )
    reach = _MOST_FROM_TUNING[best.recipe.family]
    return leader.average_precision < _NEAR_PERFECT and not is_clear_gain(
        leader.fold_precisions - best.fold_precisions, reach
    )


def _blend(problem: Problem, members: list[Trial]) -> Trial:
    scores = np.mean([member.scores for member in members], axis=0)
    name = "Blend: " + " + ".join(member.recipe.name for member in members)
    return problem.trial(
        Recipe(name, members[0].recipe.family), [scores[rows] for _, rows in problem.folds]
    )
