"""Learning remaining life from the training lives, with as much as they can support."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forewarn.alarms.replacement import Costs
from forewarn.analyses.prepared import PreparedData
from forewarn.analyses.remaining.age import age_curves
from forewarn.analyses.remaining.compare import (
    LEAST_FAILURES,
    Comparison,
    compare,
    fit_without_history,
)
from forewarn.analyses.remaining.distribution import LifeCurves
from forewarn.analyses.remaining.examples import (
    Examples,
    fit_inputs,
    lifetimes,
    sample_examples,
    training_lives,
)
from forewarn.analyses.remaining.extrapolation import Extrapolation
from forewarn.analyses.remaining.model import RemainingLife, SensorModel
from forewarn.analyses.remaining.policy import ServiceCosts, cost_of_running
from forewarn.analyses.remaining.survival import Lifetimes
from forewarn.core.clock import DAY
from forewarn.core.errors import UnsupportedError
from forewarn.core.params import Params
from forewarn.sources.names import require

_LEAST_FAILURES_FOR_AGE = 2
_LEAST_LATE_FAILURES = 10  # of lives first seen in their middle, to judge such lives as any other
_HOUR = 3_600
_WEEKS_IN_A_LIFE = 10  # where there are no dates


@dataclass(frozen=True)
class Training:
    """What the evaluation needs to know of the fit."""

    lives: Lifetimes
    typical_life: float
    examples: Examples | None
    comparison: Comparison | None


def fit_remaining(data: PreparedData, params: Params) -> tuple[RemainingLife, Training]:
    """From the sensors if they beat age alone; with few failures, from age and any known limit."""
    clock, settings = data.dataset.schema.clock, params.remaining
    if not data.dataset.schema.series or data.dataset.lives["censored"].all():
        raise UnsupportedError("no machine's history ends in a failure.")
    table = training_lives(data)
    lives = lifetimes(table, clock.step)
    failures = int(lives.failed.sum())
    if not len(table) or (failures < _LEAST_FAILURES_FOR_AGE and not params.forecast.signal):
        raise UnsupportedError(
            f"it needs {_LEAST_FAILURES_FOR_AGE} failures to learn from, and the training rows "
            f"hold {failures}. Or name a degrading forecast.signal and its forecast.limit."
        )
    typical_life = float(np.mean(lives.exit[lives.failed] if failures else lives.exit))
    by_age = age_curves(lives) if failures >= _LEAST_FAILURES_FOR_AGE else None

    by_sensors = examples = comparison = None
    if failures >= LEAST_FAILURES and len((inputs := fit_inputs(data, typical_life)).columns):
        examples = sample_examples(data, table, inputs, settings.max_rows, settings.seed)
        if examples.failures() >= LEAST_FAILURES:
            comparison = compare(examples, settings.seed)
        if comparison and comparison.beats_age:
            knows_late = examples.failures(examples.lacks_history) >= _LEAST_LATE_FAILURES
            late = None if knows_late else fit_without_history(examples, settings.seed)
            by_sensors = SensorModel(inputs, comparison.ensemble, late)

    dated = clock.kind == "dates"
    unit = _HOUR if dated else 1.0
    week = 7 * DAY if dated else max(_rounded(typical_life / _WEEKS_IN_A_LIFE), clock.step)
    model = RemainingLife(
        by_age,
        by_sensors,
        None if comparison else _extrapolation(data, params, typical_life),
        _costs(params, by_age, typical_life, unit),
        unit,
        clock.span(params.plan.week, "plan.week") if params.plan.week else week,
        params.plan.jobs_per_week,
        clock.span(settings.cap, "remaining.cap") if settings.cap else None,
    )
    return model, Training(lives, typical_life, examples, comparison)


def _rounded(span: float) -> float:
    return float(f"{span:.1g}")


def _extrapolation(data: PreparedData, params: Params, typical_life: float) -> Extrapolation | None:
    signal, limit = params.forecast.signal, params.forecast.limit
    if signal is None or limit is None:
        return None
    columns = data.transforms.columns
    column = columns.index(require(signal, columns, "forecast.signal", "an input"))
    table = data.sample()
    batches = data.batches(table[data.rows_on("train", table)])
    usual = pd.Series(np.concatenate([batch.corrected[:, column] for batch in batches])).median()
    return Extrapolation(column, limit, 1.0 if limit > usual else -1.0, typical_life)


def _costs(
    params: Params, by_age: LifeCurves | None, typical_life: float, unit: float
) -> ServiceCosts:
    costs = Costs.from_params(params.threshold)
    if params.plan.cost_wasted_life is not None:
        wasted_life = params.plan.cost_wasted_life / unit
    elif by_age:
        wasted_life = cost_of_running(by_age.quantiles(np.zeros(1))[0], costs.repair, costs.missed)
    else:
        wasted_life = costs.repair / typical_life
    return ServiceCosts(costs.repair, costs.missed, wasted_life)
