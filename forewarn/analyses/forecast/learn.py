"""Fitting the forecaster, and setting its warning on forecasts made out of fold."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from forewarn.alarms.events import EARLY_HORIZONS, Counts
from forewarn.analyses.forecast import params
from forewarn.analyses.forecast.compare import Trial, Windows
from forewarn.analyses.forecast.fitting import NAMES, fit
from forewarn.analyses.forecast.forecaster import Familiar, Forecaster
from forewarn.analyses.forecast.predictors import Predictor
from forewarn.analyses.forecast.record import Record
from forewarn.analyses.forecast.states import States, describe
from forewarn.core import parallel
from forewarn.core.arrays import Array, at_random, elbow, mean_and_scale
from forewarn.core.errors import ForewarnError

COVERAGE = 0.9
_DESCRIBED = 40_000
_PLOTTED = 3_000
_LEAST_WINDOWS = 50
_MOST_STATES = 10
_SURE = 0.9  # share of a dangerous state's warnings that the limit must have followed
_NOTICE_MARGIN = 0.7

warnings.filterwarnings("ignore", category=ConvergenceWarning)  # fewer distinct windows than states


@dataclass(frozen=True)
class Learned:
    forecaster: Forecaster
    elbow: pd.DataFrame
    states: pd.DataFrame
    windows: pd.DataFrame  # slope, median and state of some of the clustered windows
    rehearsed: Array  # the training rows that were warned out of fold
    false_warnings: int  # among them


def _fitted(shared: tuple[Windows, Trial], rows: Array) -> tuple[Predictor, Familiar]:
    windows, trial = shared
    familiar = windows.familiar(rows)
    inputs = familiar.clipped(windows.inputs[rows])
    return fit(
        trial.model, trial.trees, trial.depth, inputs, windows.targets[rows]
    ).frozen(), familiar


def _find_states(
    record: Record, described: Array, settings: params.Forecast
) -> tuple[States, pd.DataFrame, Array]:
    """From rising windows between the floor and the limit: past it, there is nothing to foresee."""
    floor = (
        np.median(described[:, 1])
        if settings.floor is None
        else record.signal.sign * settings.floor
    )
    slope, median = described.T
    kept = described[(slope > 0) & (median > floor) & (median < record.signal.limit)]
    if len(kept) < max(_LEAST_WINDOWS, settings.states or 0):
        return States(), pd.DataFrame(), kept[:0]
    scale = mean_and_scale(kept)[1]
    counts = np.arange(1, max(_MOST_STATES, settings.states or 0) + 1)
    fits = list(parallel.each(_k_means, counts.tolist(), kept / scale, "k-means"))
    inertia = np.array([own.inertia_ for own in fits])
    # On a log scale, or a few wild windows would end the search at two states.
    count = settings.states or elbow(counts, np.log(inertia + 1e-9))
    centres = fits[count - 1].cluster_centers_ * scale
    states = States(float(floor), scale, centres[np.argsort(centres[:, 0], kind="stable")])
    return states, pd.DataFrame({"k": counts, "inertia": inertia}), kept


def _k_means(points: Array, count: int) -> KMeans:
    return KMeans(count, n_init=3, random_state=0).fit(points)


def _interval(by_fold: list[Forecaster], record: Record, windows: Windows) -> Array:
    errors, weights = [], []
    for own, (_, validate) in zip(by_fold, windows.folds, strict=True):
        for outlook in own.outlooks(record.times, record.values, windows.rows[validate]):
            errors.append((record.future(outlook.rows) - outlook.path) / outlook.unrest[:, None])
        weights.append(windows.weight[validate])
    levels = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    return np.quantile(
        np.vstack(errors), levels, axis=0, weights=np.concatenate(weights), method="inverted_cdf"
    )


def learn(record: Record, windows: Windows, trial: Trial, settings: params.Forecast) -> Learned:
    grid = record.grid
    readable = np.flatnonzero(record.train & ~np.isnan(record.values[:, 0]))
    smooth = grid.recent(
        record.times, record.values[:, :1], at_random(readable, _DESCRIBED)
    ).smooth[:, 0]
    states, curve, clustered = _find_states(record, describe(smooth), settings)
    calm = float(smooth.std(axis=1).mean()) or 1.0
    row_sets = [np.arange(len(windows.rows)), *(rows for rows, _ in windows.folds)]
    forecaster, *by_fold = (
        Forecaster(NAMES[trial.model], record.signal, grid, *parts, calm, states=states)
        for parts in parallel.each(_fitted, row_sets, (windows, trial), "final fits")
    )
    rehearsal = _Rehearsal(record, by_fold)
    outcomes = [
        rehearsal.counts(rehearsal.state == state) for state in range(1, len(states.centres) + 1)
    ]
    dangerous = [state for state, own in enumerate(outcomes, 1) if own.precision >= _SURE]
    if settings.dangerous is not None:
        dangerous = settings.dangerous
        if max(dangerous, default=0) > len(outcomes):
            raise ForewarnError(
                f"forecast.dangerous names state {max(dangerous)}, but there are {len(outcomes)}. "
                "Take the numbers from the report."
            )
    notice = rehearsal.safe_notice()
    warned = (
        rehearsal.reaches | np.isin(rehearsal.state, dangerous) | (rehearsal.trend_steps < notice)
    )
    sign, shown = record.signal.sign, at_random(clustered, _PLOTTED)
    return Learned(
        replace(
            forecaster,
            interval=_interval(by_fold, record, windows),
            states=replace(states, dangerous=dangerous),
            notice=notice,
            policy=record.policy,
        ),
        curve,
        pd.DataFrame(
            {
                "state": state,
                "slope": sign * slope / grid.step,
                "median": sign * median,
                "upsets that followed": own.caught,
                "harmless visits": own.false_alarms,
                "dangerous": state in dangerous,
            }
            for state, ((slope, median), own) in enumerate(
                zip(states.centres, outcomes, strict=True), 1
            )
        ),
        pd.DataFrame(
            {
                "slope": sign * shown[:, 0] / grid.step,
                "median": sign * shown[:, 1],
                "state": states.of(shown),
            }
        ),
        rehearsal.rows,
        rehearsal.counts(warned).false_alarms,
    )


class _Rehearsal:
    """The training rows, each forecast by a model that has not seen its fold."""

    def __init__(self, record: Record, by_fold: list[Forecaster]) -> None:
        size = len(record.times)
        state, reaches, steps = np.zeros(size, int), np.zeros(size, bool), np.full(size, np.inf)
        seen = np.zeros(size, bool)
        for forecaster, (_, validate) in zip(by_fold, record.folds, strict=True):
            seen[validate] = True
            for outlook in forecaster.outlooks(record.times, record.values, validate):
                state[outlook.rows], steps[outlook.rows] = outlook.state, outlook.trend_steps
                reaches[outlook.rows] = forecaster.causes(outlook).any(axis=1)
        self.state, self.reaches, self.trend_steps = state, reaches, steps
        self._record, self.rows = record, record.counted(seen)
        self._timeline = record.timeline(self.rows)

    def counts(self, warned: Array) -> Counts:
        return self._timeline.outcomes(self._record.sustained(warned * 1.0)[self.rows] > 0).counts

    def safe_notice(self) -> float:
        """Up to a window, but well short of any trend that once pointed at the limit in vain."""
        steps = -self._record.sustained(-self.trend_steps)[self.rows]
        harmless = steps[self._timeline.left > EARLY_HORIZONS * self._record.horizon]
        return float(min(self._record.grid.window, _NOTICE_MARGIN * harmless.min(initial=np.inf)))
