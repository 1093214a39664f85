"""Harder tests of the chosen model. They stay within the training rows, and spend no test row."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forewarn.alarms.intervals import Resampler, average_precision_interval
from forewarn.alarms.ranking import average_precision
from forewarn.analyses.risk import params
from forewarn.analyses.risk.compare import compare, search_sample
from forewarn.analyses.risk.results import EARLIER, OTHER_MACHINES, OUT_OF_FOLD, Backtest, Selection
from forewarn.analyses.risk.training import Training
from forewarn.analyses.risk.tune import choose, fit_blends, scores_of, stand_ins
from forewarn.core.arrays import Array
from forewarn.dataset.dataset import TIME, UNIT
from forewarn.dataset.split import LEAST_MACHINES, resampling_groups
from forewarn.models.problem import Problem
from forewarn.models.trials import Recipe

_LATE_SHARE = 0.2
_SHARES_OF_MACHINES = 4
_DRAWS = 1_000


def backtest(
    whole: Problem, training: Training, selection: Selection, tuning: params.Tune, nested: bool
) -> Backtest:
    """Forward in time and, with `nested`, with the whole selection repeated in each fold."""
    return Backtest(
        _chronological(whole, training, selection, tuning),
        _nested(whole, tuning) if nested else pd.DataFrame(),
    )


def _refitted(
    whole: Problem, recipes: list[Recipe], fit: Array, validate: Array, most: int
) -> Array:
    most = min(most, whole.settings.max_rows) if whole.is_history else most
    sample = replace(whole, most_fitted=most).sample(fit)
    [(blend, _)] = fit_blends(whole, stand_ins(recipes), [sample])
    return scores_of(blend, whole.matrix, validate)


def _chronological(
    whole: Problem, training: Training, selection: Selection, tuning: params.Tune
) -> pd.DataFrame:
    """The model fitted on the earlier rows and tested on the later, beside its CV on those rows."""
    dataset, time = training.dataset, training.rows[TIME].to_numpy()
    machine = training.rows[UNIT].cat.codes.to_numpy()
    machines = np.unique(machine)
    # Machines that each count from their own start share no calendar.
    if not dataset.ordered or (len(machines) > 1 and dataset.schema.clock.kind != "dates"):
        return pd.DataFrame()
    cut = np.quantile(time, 1 - _LATE_SHARE)
    early = np.flatnonzero(time < cut - training.gap)
    late = np.flatnonzero((time >= cut) & ~np.isnan(selection.risks[0]))
    if not (_has_both_classes(whole, early) and _has_both_classes(whole, late)):
        return pd.DataFrame()
    scores = {
        EARLIER: _refitted(whole, selection.recipes, early, late, tuning.max_rows),
        OUT_OF_FOLD: selection.risks[0][late],
    }
    share = np.searchsorted(machines, machine) % _SHARES_OF_MACHINES
    others = [early[share[early] != number] for number in range(_SHARES_OF_MACHINES)]
    if len(machines) >= LEAST_MACHINES and all(_has_both_classes(whole, fit) for fit in others):
        scores[OTHER_MACHINES] = np.empty(len(late))
        for number, fit in enumerate(others):
            if (unseen := share[late] == number).any():
                scores[OTHER_MACHINES][unseen] = _refitted(
                    whole, selection.recipes, fit, late[unseen], tuning.max_rows
                )
    label, groups = whole.label[late], resampling_groups(training.rows.iloc[late], dataset)
    intervals = {
        name: average_precision_interval(label, risk, Resampler(groups, _DRAWS))
        for name, risk in scores.items()
    }
    return pd.DataFrame(
        {
            "latest fifth of the training rows": name,
            "rows": len(late),
            "failure rate": label.mean(),
            "average precision": interval.value,
            "low": interval.low,
            "high": interval.high,
        }
        for name, interval in intervals.items()
    )


def _has_both_classes(problem: Problem, rows: Array) -> bool:
    return len(np.unique(problem.label[rows])) == 2


def _nested(whole: Problem, tuning: params.Tune) -> pd.DataFrame:
    """In each fold, the whole selection is repeated on the other folds and then tested."""
    results = []
    for number, (fit, validate) in enumerate(whole.folds, start=1):
        inner = whole.take(fit)
        usable = [all(_has_both_classes(inner, rows) for rows in fold) for fold in inner.folds]
        if sum(usable) < 2:
            continue
        allowed = whole.allowed[[number - 1] * (sum(usable) + 1)]
        inner = replace(inner, folds=inner.folds.only(usable), allowed=allowed)
        choice = choose(search_sample(inner), compare(inner).trials, tuning)
        scores = _refitted(
            replace(whole, allowed=allowed), choice.recipes, fit, validate, tuning.max_rows
        )
        outer = average_precision(whole.label[validate], scores)
        claimed = choice.trial.average_precision
        results.append(
            {
                "fold": number,
                "chosen": choice.trial.recipe.name,
                "inner CV": claimed,
                "outer fold": outer,
                "optimism": claimed - outer,
            }
        )
    return pd.DataFrame(results)
