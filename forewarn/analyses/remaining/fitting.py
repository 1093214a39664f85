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
    fit_with_less_past,
)
from forewarn.analyses.remaining.examples import (
    Examples,
    fit_inputs,
    lifetimes,
    sample_examples,
    training_lives,
)
from forewarn.analyses.remaining.extrapolation import Extrapolation
from forewarn.analyses.remaining.inputs import Inputs
from forewarn.analyses.remaining.model import RemainingLife, SensorModel
from forewarn.analyses.remaining.plan import WEEK
from forewarn.analyses.remaining.survival import ENOUGH_FAILURES, Lifetimes
from forewarn.core.clock import Clock
from forewarn.core.errors import UnsupportedError
from forewarn.core.params import Params
from forewarn.dataset.dataset import occasions_of
from forewarn.sources.names import require

_LEAST_FAILURES_FOR_AGE = 2
_HOUR = 3_600
_WEEKS_IN_A_LIFE = 10  # where there are no dates, or lives are short
_SHORT_LIFE = 48 * _HOUR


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
    if not data.dataset.schema.series or not data.dataset.failed_lives:
        raise UnsupportedError("no machine's history ends in a failure.")
    table = training_lives(data)
    lives = lifetimes(table, clock.step)
    failures = int(lives.failed.sum())
    if not len(table) or (failures < _LEAST_FAILURES_FOR_AGE and not params.forecast.signal):
        raise UnsupportedError(
            f"it needs {_LEAST_FAILURES_FOR_AGE} failures to learn from, and the training rows "
            f"hold {failures}. Or name a degrading forecast.signal and its forecast.limit."
        )
    _require_separate_failures(table, clock)
    typical_life = float(np.mean(lives.exit[lives.failed] if failures else lives.exit))
    by_age = age_curves(lives) if failures >= _LEAST_FAILURES_FOR_AGE else None

    by_sensors = examples = comparison = None
    if failures >= LEAST_FAILURES and len((inputs := fit_inputs(data, typical_life)).columns):
        examples = sample_examples(data, table, inputs, settings.max_rows, settings.seed)
        if len(examples.failed_lives) >= LEAST_FAILURES:
            comparison = compare(examples, settings.seed)
        if comparison and comparison.beats_age:
            by_sensors = _sensor_model(inputs, examples, comparison, settings.seed)

    dated = clock.kind == "dates"
    week = max(_rounded(typical_life / _WEEKS_IN_A_LIFE), clock.step)
    if dated and typical_life >= _SHORT_LIFE:
        week = WEEK
    costs = Costs.from_params(params.threshold)
    model = RemainingLife(
        by_age,
        by_sensors,
        by_trend=None if comparison else _extrapolation(data, params, typical_life),
        typical_life=typical_life,
        unit=_HOUR if dated else 1.0,
        week=clock.span(params.plan.week, "plan.week") if params.plan.week else week,
        cap=clock.span(settings.cap, "remaining.cap") if settings.cap else None,
        cost_repair=costs.repair,
        cost_breakdown=costs.missed,
        cost_wasted_life=params.plan.cost_wasted_life,
        jobs_per_week=params.plan.jobs_per_week,
        horizon=data.dataset.horizon,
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
    rises = {"auto": limit > usual, "up": True, "down": False}[params.forecast.direction]
    return Extrapolation(column, limit, 1.0 if rises else -1.0, typical_life)


def _sensor_model(
    inputs: Inputs, examples: Examples, comparison: Comparison, seed: int
) -> SensorModel:
    fallbacks = fit_with_less_past(examples, comparison.best, seed)
    unseen_starts = (~examples.lives.start_known[examples.failed_lives]).sum()
    enough = min(ENOUGH_FAILURES, len(examples.failed_lives) / 2)
    return SensorModel(inputs, [comparison.ensemble, *fallbacks], bool(unseen_starts < enough))


def _require_separate_failures(lives: pd.DataFrame, clock: Clock) -> None:
    """Site-wide trips would teach the dates on which they fell, and nothing of wear."""
    ends = lives["end"][~lives["censored"]].to_numpy()
    occasions = len(np.unique(occasions_of(ends, clock.step)))
    if clock.kind == "dates" and occasions < min(LEAST_FAILURES, len(ends) / 2):
        raise UnsupportedError(
            f"the machines failed together, so the {len(ends)} training failures are only "
            f"{occasions} separate events, which say nothing of how long a machine lasts."
        )
