"""Fitting the forecast, its states and its warning to the training rows."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from forewarn.alarms.events import Outcomes
from forewarn.analyses.base import Fit
from forewarn.analyses.forecast import params
from forewarn.analyses.forecast.compare import (
    Trial,
    Windows,
    cheapest_of_the_best,
    compare,
    with_helpful_inputs,
)
from forewarn.analyses.forecast.fitting import NAMES, UNTUNED
from forewarn.analyses.forecast.forecaster import Forecaster
from forewarn.analyses.forecast.record import tally
from forewarn.analyses.forecast.results import COVERAGE, EARLY_WARNING, LEVEL_ALARM, Learned
from forewarn.analyses.forecast.states import States, slope_and_median
from forewarn.analyses.forecast.training import Training
from forewarn.analyses.forecast.tuning import Rehearsal, choose_triggers, dangerous_states
from forewarn.analyses.forecast.warning import Signs, Triggers, WarningModel
from forewarn.analyses.prepared import PreparedData
from forewarn.core import parallel
from forewarn.core.arrays import Array, at_random, elbow, mean_and_scale
from forewarn.core.errors import ForewarnError, UnsupportedError
from forewarn.core.params import Alarm
from forewarn.dataset.dataset import TIME, UNIT
from forewarn.dataset.split import resampling_groups

_DESCRIBED = 40_000  # windows, of which those that rise are clustered
_CLUSTERED = 3_000
_REHEARSED = 25_000  # rows that are forecast out of fold, besides those before an upset
_LEAST_WINDOWS = 50
_MOST_STATES = 10
_LEAST_SPREAD = 0.5  # of the usual noise

warnings.filterwarnings("ignore", category=ConvergenceWarning)  # fewer distinct windows than states


def learn_warning(data: PreparedData, settings: params.Forecast, alarm: Alarm) -> Fit:
    """A `WarningModel`, with `Learned` as its notes."""
    training = Training.from_data(data, settings, alarm)
    if settings.inputs is None:
        training = with_helpful_inputs(training, settings.max_windows)
    windows = Windows.sampled(training, settings.max_windows)
    training = replace(training, folds=training.folds.only(windows.usable_folds))
    trials = compare(windows, settings)
    states, inertia, clustered = _find_states(training, settings)
    forecaster, *by_fold = _forecasters(training, windows, cheapest_of_the_best(trials), states)
    rehearsal = Rehearsal(training, _signs_out_of_fold(training, by_fold))
    if not np.isfinite(rehearsal.signs.level[rehearsal.rows]).any():
        raise UnsupportedError("too few training readings are clear of the limit to set a warning.")
    numbers = range(1, len(states.centres) + 1)
    by_state = {state: rehearsal.outcomes(Triggers(states=[state])) for state in numbers}
    triggers = _triggers(rehearsal, by_state, settings.dangerous)
    ours = rehearsal.outcomes(triggers)
    rival = rehearsal.level_alarm(ours.counts.false_alarms)
    errors, spread = _errors_out_of_fold(training, windows, by_fold)
    forecaster = replace(forecaster, interval=_interval(errors / spread, windows.weight))
    crossing = rehearsal.calibrated(rehearsal.rows)
    alarms = {EARLY_WARNING: ours, LEVEL_ALARM: rehearsal.outcomes(rival)}
    learned = Learned(
        windows=len(windows.rows),
        comparison=_comparison(trials, settings),
        step_errors=_step_errors(trials, training),
        elbow=inertia,
        states=_state_table(training, states, by_state, triggers),
        clustered=_in_users_units(training, clustered).assign(state=states.assign(clustered)),
        rival_level=training.signal.sign * (rival.level or 0),
        rehearsed=pd.DataFrame({"alarm": name, **tally(alarms[name])} for name in alarms),
        groups=_by_group(rehearsal, ours, windows, errors, data),
    )
    return Fit(WarningModel(forecaster, crossing, triggers, training.record.policy), learned)


def _forecasters(
    training: Training, windows: Windows, trial: Trial, states: States
) -> list[Forecaster]:
    """One that is fitted on all the windows, and then one for each fold."""
    row_sets = [np.arange(len(windows.rows)), *(rows for rows, _ in windows.folds)]
    final = windows.fitted(trial.model, trial.trees, trial.depth, row_sets[0]).frozen()
    crossing, signal, grid = training.crossing, training.signal, training.record.grid
    name, spread = NAMES[trial.model], _LEAST_SPREAD * crossing.span * max(crossing.noise, 1e-6)
    ranges = map(windows.training_range, row_sets)
    return [
        Forecaster(name, signal, grid, predictor, seen, spread, states=states)
        for predictor, seen in zip([final, *trial.predictors], ranges, strict=True)
    ]


def _find_states(
    training: Training, settings: params.Forecast
) -> tuple[States, pd.DataFrame, Array]:
    """The states, the elbow's curve, and the slope and median of the windows that were clustered.

    Those are the rising ones between the floor and the limit: past it, there is nothing to foresee.
    """
    record = training.record
    rows = at_random(np.flatnonzero(~np.isnan(record.signal)), _DESCRIBED)
    recent = record.grid.recent(record.times, training.values[:, :1], rows)
    described = slope_and_median(recent.smooth[:, 0])
    slope, median = described.T
    floor = np.median(median) if settings.floor is None else training.signal.sign * settings.floor
    rising = np.flatnonzero((slope > 0) & (median > floor) & (median < record.limit))
    kept = described[at_random(rising, _CLUSTERED)]
    if len(kept) < max(_LEAST_WINDOWS, settings.states or 0):
        return States(), pd.DataFrame(), kept[:0]
    scale = mean_and_scale(kept)[1]
    counts = np.arange(1, max(_MOST_STATES, settings.states or 0) + 1)
    fits = list(parallel.each(_k_means, counts.tolist(), kept / scale, "k-means"))
    inertia = np.array([fitted.inertia_ for fitted in fits])
    # On a log scale, or a few wild windows would end the search at two states.
    count = settings.states or elbow(counts, np.log(inertia + 1e-9))
    centres = fits[count - 1].cluster_centers_ * scale
    states = States(float(floor), scale, centres[np.argsort(centres[:, 0], kind="stable")])
    return states, pd.DataFrame({"k": counts, "inertia": inertia}), kept


def _k_means(points: Array, count: int) -> KMeans:
    return KMeans(count, n_init=3, random_state=0).fit(points)


def _signs_out_of_fold(training: Training, by_fold: list[Forecaster]) -> Signs:
    """In a long record only the rows before the highest readings are forecast; the rest is calm."""
    record = training.record
    signs = Signs.before_forecasts(record.signal, record.level(record.grid.span))
    ahead = pd.api.indexers.FixedForwardWindowIndexer(window_size=record.grid.window)
    coming = pd.Series(signs.level).rolling(ahead, min_periods=1).max()
    rank = coming.where(record.counted).rank(method="first", ascending=False)
    lively = (rank.to_numpy() <= _REHEARSED) | (record.left <= 2 * record.horizon)
    for forecaster, (_, held_out) in zip(by_fold, training.folds, strict=True):
        rows = held_out[lively[held_out]]
        course = training.course[rows]
        for outlook in forecaster.outlooks(record.times, training.values, rows, course):
            signs.add(rows[outlook.at], outlook, record.limit)
    return signs


def _triggers(
    rehearsal: Rehearsal, by_state: dict[int, Outcomes], named: list[int] | None
) -> Triggers:
    """States that the user has `named` warn whatever they are worth."""
    if named is None:
        return choose_triggers(rehearsal, dangerous_states(by_state))
    if max(named, default=0) > len(by_state):
        raise ForewarnError(
            f"forecast.dangerous names state {max(named)}, but there are {len(by_state)}. "
            "Take the numbers from the report."
        )
    return replace(choose_triggers(rehearsal, [[]]), states=named)


def _errors_out_of_fold(
    training: Training, windows: Windows, by_fold: list[Forecaster]
) -> tuple[Array, Array]:
    """Windows × steps, and windows × 1 spreads. NaN for a window that no fold holds out."""
    errors, spread = np.full(windows.changes.shape, np.nan), np.ones((len(windows.rows), 1))
    record = training.record
    for forecaster, (_, held_out) in zip(by_fold, windows.folds, strict=True):
        rows = windows.rows[held_out]
        course = training.course[rows]
        for outlook in forecaster.outlooks(record.times, training.values, rows, course):
            errors[held_out[outlook.at]] = record.future(rows[outlook.at]) - outlook.path
            spread[held_out[outlook.at], 0] = outlook.spread
    return errors, spread


def _interval(errors: Array, weight: Array) -> Array:
    """2 × steps: the quantiles between which `COVERAGE` of the errors lie."""
    known, levels = ~np.isnan(errors[:, 0]), [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    return np.quantile(errors[known], levels, axis=0, weights=weight[known], method="inverted_cdf")


def _comparison(trials: list[Trial], settings: params.Forecast) -> pd.DataFrame:
    rows = {
        trial.model: {
            "model": NAMES[trial.model],
            "settings": ""
            if trial.model in UNTUNED
            else f"{trial.trees} trees of depth {trial.depth}",
            "RMSE on one fold": trial.by_fold[-1],
            "RMSE on all folds": trial.rmse if trial.predictors else None,
        }
        for trial in trials
    }
    for model in settings.models:
        rows.setdefault(model, {"model": NAMES[model], "settings": "not tried: trees gain nothing"})
    return pd.DataFrame(rows.values())


def _step_errors(trials: list[Trial], training: Training) -> pd.DataFrame:
    grid = training.record.grid
    errors = {NAMES[trial.model]: np.sqrt(trial.errors[-1]) for trial in trials}
    return pd.DataFrame({"ahead": np.arange(1, grid.ahead + 1) * grid.step, **errors})


def _in_users_units(training: Training, described: Array) -> pd.DataFrame:
    slope, median = training.signal.sign * described.T
    return pd.DataFrame({"slope": slope / training.record.grid.step, "median": median})


def _state_table(
    training: Training, states: States, by_state: dict[int, Outcomes], triggers: Triggers
) -> pd.DataFrame:
    table = _in_users_units(training, states.centres)
    table.insert(0, "state", list(by_state))
    table["upsets that followed"] = [outcomes.counts.caught for outcomes in by_state.values()]
    table["harmless visits"] = [outcomes.counts.false_alarms for outcomes in by_state.values()]
    table["dangerous"] = table["state"].isin(triggers.states)
    return table


def _by_group(
    rehearsal: Rehearsal, outcomes: Outcomes, windows: Windows, errors: Array, data: PreparedData
) -> pd.DataFrame:
    """The out-of-fold totals of each machine or block of time, which a review resamples."""
    rows = rehearsal.training.rows
    group = np.unique(np.asarray(resampling_groups(rows, data.dataset)), return_inverse=True)[1]

    def totals(at: Array, amounts: Array) -> Array:
        return np.bincount(group[at], np.nan_to_num(amounts), group.max() + 1)

    first = rows.groupby(group).first()
    squares = (errors**2).mean(axis=1)
    return pd.DataFrame(
        {
            "machine": first[UNIT].astype(str),
            "start": first[TIME],
            "rows": np.bincount(group),
            "upsets": totals(rehearsal.rows, outcomes.caught | outcomes.missed),
            "caught": totals(rehearsal.rows, outcomes.caught),
            "lead": totals(rehearsal.rows, outcomes.lead),
            "false": totals(rehearsal.rows, outcomes.false_alarm),
            "windows": totals(windows.rows, windows.weight * ~np.isnan(squares)),
            "squares": totals(windows.rows, windows.weight * squares),
        }
    )
