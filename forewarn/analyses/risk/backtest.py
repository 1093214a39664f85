"""Harder tests of the chosen model. They stay within the training rows, and spend no test row."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forewarn.alarms.intervals import Resampler, average_precision_interval
from forewarn.alarms.ranking import average_precision
from forewarn.analyses.risk import params
from forewarn.analyses.risk.compare import compare
from forewarn.analyses.risk.results import Backtest, Selection
from forewarn.analyses.risk.training import Training
from forewarn.analyses.risk.tune import choose, fit_blends, scores_of, stand_ins
from forewarn.core.arrays import Array, weighted_sample
from forewarn.dataset.dataset import TIME, UNIT
from forewarn.dataset.split import resampling_groups
from forewarn.models.problem import Problem
from forewarn.models.trials import Recipe

_LATE_SHARE = 0.2


def backtest(
    whole: Problem, training: Training, selection: Selection, tuning: params.Tune, nested: bool
) -> Backtest:
    return Backtest(
        _chronological(whole, training, selection, tuning),
        _nested(whole, tuning) if nested else pd.DataFrame(),
    )


def _refitted(
    whole: Problem, recipes: list[Recipe], fit: Array, validate: Array, most: int
) -> Array:
    rows, weight = weighted_sample(whole.label[fit], most)
    problem = replace(whole.take(fit[rows]), weight=weight)
    [(blend, _)] = fit_blends(problem, stand_ins(recipes), [np.arange(len(problem.label))])
    return scores_of(blend, whole.matrix, validate)


def _chronological(
    whole: Problem, training: Training, selection: Selection, tuning: params.Tune
) -> pd.DataFrame:
    """The model fitted on the earlier rows and tested on the later, beside its CV on those rows."""
    dataset, time = training.dataset, training.rows[TIME].to_numpy()
    schema = dataset.schema
    # Machines that each count from their own start share no calendar.
    if not dataset.ordered or (training.rows[UNIT].nunique() > 1 and schema.clock.kind != "dates"):
        return pd.DataFrame()
    cut = np.quantile(time, 1 - _LATE_SHARE)
    early = np.flatnonzero(time < cut - training.gap)
    late = np.flatnonzero((time >= cut) & ~np.isnan(selection.risks[0]))
    if any(len(np.unique(whole.label[rows])) < 2 for rows in (early, late)):
        return pd.DataFrame()
    scores = {
        "fitted on earlier rows only": _refitted(
            whole, selection.recipes, early, late, tuning.max_rows
        ),
        "out of fold": selection.risks[0][late],
    }
    label, groups = whole.label[late], resampling_groups(training.rows.iloc[late], dataset)
    intervals = {
        name: average_precision_interval(label, own, Resampler(groups, 1_000))
        for name, own in scores.items()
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


def _nested(whole: Problem, tuning: params.Tune) -> pd.DataFrame:
    """In each fold, the whole selection is repeated on the other folds and then tested."""
    results = []
    for number, (fit, validate) in enumerate(whole.folds, start=1):
        inner = whole.take(fit)
        usable = [
            all(len(np.unique(inner.label[rows])) == 2 for rows in fold) for fold in inner.folds
        ]
        if sum(usable) < 2:
            continue
        inner = replace(inner, folds=inner.folds.only(usable))
        choice = choose(inner.sampled(inner.settings.max_rows), compare(inner).trials, tuning)
        outer = average_precision(
            whole.label[validate], _refitted(whole, choice.recipes, fit, validate, tuning.max_rows)
        )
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
