"""Choose and fit the forecaster, and replay the held-out runs through it."""

from dataclasses import replace

import numpy as np
import pandas as pd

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
from forewarn.analyses.forecast.learn import Learned, learn
from forewarn.analyses.forecast.record import Record
from forewarn.analyses.forecast.results import ForecastStudy
from forewarn.analyses.prepared import PreparedData
from forewarn.core.arrays import Array, ratio
from forewarn.core.params import Alarm
from forewarn.dataset.dataset import TIME, UNIT, Dataset
from forewarn.features.windows import window_mean

_MOST_REPLAYS = 24
_LEVEL_CUTS = 1_200


def fit_forecaster(data: PreparedData, settings: params.Forecast, alarm: Alarm) -> Fit:
    """The notes are what `study_forecast` takes."""
    table = data.sample()
    record = Record.from_table(table, data.dataset, data.split.sides(table), settings, alarm)
    record.require_calm_rows()
    if settings.inputs is None:
        record = with_helpful_inputs(record, settings.max_windows)
    windows = Windows.sampled(record, settings.max_windows)
    record = replace(record, folds=record.folds.only(windows.usable_folds))
    trials = compare(windows, settings)
    learned = learn(record, windows, cheapest_of_the_best(trials), settings)
    return Fit(learned.forecaster, (record, windows, trials, learned))


def study_forecast(
    data: PreparedData, record: Record, windows: Windows, trials: list[Trial], learned: Learned
) -> ForecastStudy:
    """Replays the held-out runs."""
    dataset = data.dataset
    forecaster, grid = learned.forecaster, record.grid
    replay = _Replay(record, learned)
    dated = dataset.schema.clock.kind == "dates"
    watched = len(replay.rows) * grid.step / (3_600 if dated else 1_000)
    per = "hour" if dated else f"1,000 {dataset.schema.clock.unit_for(0)[0]}"
    alarms = pd.DataFrame(
        {
            "alarm": name,
            **_record_of(outcomes),
            f"per {per}": outcomes.counts.false_alarms / watched,
        }
        for name, outcomes in replay.outcomes.items()
    )
    ours, steps = alarms.iloc[0], np.arange(1, grid.ahead + 1) * grid.step
    metrics = {name.replace(" ", "_"): ours[name] for name in ours.index[1:5]} | replay.errors()
    return ForecastStudy(
        metrics=metrics,
        signal=record.signal.name,
        limit=record.signal.sign * record.signal.limit,
        model=forecaster.name,
        inputs=[dataset.schema.sensors[at] for at in record.signal.columns[1:]],
        ahead=grid.ahead * grid.step,
        per=per,
        watched=watched,
        windows=len(windows.rows),
        coverage=replay.coverage,
        comparison=pd.DataFrame(map(_summary, trials)),
        step_errors=pd.DataFrame(
            {"ahead": steps}
            | {NAMES[own.model]: np.sqrt(own.errors.mean(axis=0)) for own in trials}
        ),
        elbow=learned.elbow,
        states=learned.states,
        clustered=learned.windows,
        warnings=alarms,
        events=replay.events(dataset),
        replays=replay.replays(),
    )


def _summary(trial: Trial) -> dict[str, object]:
    tuned = trial.model not in UNTUNED
    return {
        "model": NAMES[trial.model],
        "settings": f"{trial.trees} trees of depth {trial.depth}" if tuned else "",
        "RMSE": trial.rmse,
        "spread": trial.by_fold.std(),
        "training time [s]": round(trial.seconds, 2),
    }


def _record_of(outcomes: Outcomes) -> dict[str, float]:
    counts = outcomes.counts
    return {
        "caught": counts.caught,
        "missed": counts.missed,
        "median lead": float(pd.Series(outcomes.lead).dropna().median()),
        "false warnings": counts.false_alarms,
    }


class _Replay:
    """The held-out rows through the frozen forecaster, beside simpler alarms."""

    def __init__(self, record: Record, learned: Learned) -> None:
        self.record, forecaster = record, learned.forecaster
        size = len(record.times)
        warned, plain = np.full((2, size), np.nan)
        self.band = np.full((3, size), np.nan)
        self.squares = np.full((2, size), np.nan)  # the forecast's errors, and persistence's
        covered = np.full(size, np.nan)
        lives = np.flatnonzero(np.isin(record.life, record.life[record.test]))
        for outlook in forecaster.outlooks(record.times, record.values, lives):
            rows, states = outlook.rows, forecaster.states
            warned[rows] = forecaster.causes(outlook).any(axis=1)
            plain[rows] = np.isin(states.of(outlook.history), states.dangerous)
            path, low, high = forecaster.band(outlook)
            self.band[:, rows] = path[:, -1], low[:, -1], high[:, -1]
            future = record.future(rows)
            guesses = outlook.path, outlook.reading[:, None]
            self.squares[:, rows] = [((future - own) ** 2).mean(axis=1) for own in guesses]
            future *= record.signal.sign
            covered[rows] = ((low <= future) & (future <= high)).mean(axis=1)
        self.scored = record.test & record.whole_ahead
        self.coverage = float(ratio(covered[self.scored].sum(), self.scored.sum()))
        self.rows = record.counted(record.test)
        self.timeline = record.timeline(self.rows)
        self.on = record.sustained(warned) > 0
        level = record.sustained(window_mean(record.values[:, 0], record.grid.span))
        cut = _level_cut(record, level, learned)
        alarms = {
            "Forecast and states": self.on,
            "States without the forecast": record.sustained(plain) > 0,
            f"Level alarm tuned to {record.signal.sign * cut:.4g}": level >= cut,
            "Plain alarm at the limit": record.values[:, 0] >= record.signal.limit,
        }
        self.outcomes = {name: self.timeline.outcomes(on[self.rows]) for name, on in alarms.items()}

    def errors(self) -> dict[str, float]:
        errors = {}
        for prefix, rows in [("", self.scored), ("upset_", self.scored & self.record.in_upset)]:
            ours, persistence = np.sqrt(ratio(self.squares[:, rows].sum(axis=1), rows.sum()))
            errors[f"{prefix}rmse"] = float(ours)
            errors[f"{prefix}rmse_over_persistence"] = float(ratio(ours, persistence))
        return errors

    @property
    def _crossings(self) -> Array:
        return self.record.upsets[self.timeline.event[self.timeline.event_rows], 0]

    def events(self, dataset: Dataset) -> pd.DataFrame:
        rows = self.record.rows.iloc[self._crossings]
        leads = {name: own.lead[self.timeline.event_rows] for name, own in self.outcomes.items()}
        place = {
            "run": rows[UNIT].astype(str).to_numpy(),
            "limit passed": dataset.shown_times(rows[TIME].to_numpy()),
        }
        return pd.DataFrame(place | leads)

    def replays(self) -> pd.DataFrame:
        """Around each upset: the signal, the warning, and what was forecast for each moment."""
        record, frames = self.record, []
        for number, crossing in enumerate(self._crossings[:_MOST_REPLAYS]):
            time = record.times - record.times[crossing]
            near = (time >= -2 * record.horizon) & (time <= record.horizon)
            rows = np.flatnonzero(near & (record.life == record.life[crossing]))
            columns = {
                "event": number,
                "time": time[rows],
                "signal": record.signal.sign * record.values[rows, 0],
                "warning": self.on[rows],
            }
            frames.append(
                pd.DataFrame(
                    columns
                    | dict(zip(["forecast", "low", "high"], self.band[:, rows], strict=True))
                )
            )
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def _level_cut(record: Record, level: Array, learned: Learned) -> float:
    """The lowest level that gives no more false warnings on the same training rows."""
    timeline, level = record.timeline(learned.rehearsed), level[learned.rehearsed]
    cuts = timeline.cuts(level, _LEVEL_CUTS)
    quiet = timeline.counts_at(level, cuts)["false_alarms"].cummax() <= learned.false_warnings
    return float(min([record.signal.limit, *cuts[quiet]]))
