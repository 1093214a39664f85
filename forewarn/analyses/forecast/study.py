"""The held-out runs, replayed through the production scorer beside a level alarm."""

import numpy as np
import pandas as pd

from forewarn.analyses.forecast.record import Record, tally
from forewarn.analyses.forecast.results import EARLY_WARNING, LEVEL_ALARM, ForecastStudy, Learned
from forewarn.analyses.forecast.warning import WarningModel
from forewarn.analyses.prepared import PreparedData
from forewarn.core.arrays import Array, ratio
from forewarn.dataset.dataset import LIFE, TIME, UNIT

_MOST_REPLAYS = 24
_SIGNAL = "signal"


def study_warning(model: WarningModel, learned: Learned, data: PreparedData) -> ForecastStudy:
    """Of a model that `learn_warning` has just fitted."""
    assert model.crossing
    signal, grid, dataset = model.forecaster.signal, model.forecaster.grid, data.dataset
    scores = pd.concat(data.map(_held_out, model, "partitions scored"), ignore_index=True)
    horizon, turned = model.crossing.horizon * grid.step, signal.sign * scores[_SIGNAL].to_numpy()
    record = Record.from_rows(scores, turned, signal.limit, grid, horizon, model.policy)
    rows = np.flatnonzero(record.counted)
    timeline, level = record.timeline(rows), record.sustained(record.level(grid.span))
    alarms = {
        EARLY_WARNING: scores["warning"].to_numpy() == 1,
        LEVEL_ALARM: level >= signal.sign * learned.rival_level,
    }
    outcomes = {name: timeline.outcomes(on[rows]) for name, on in alarms.items()}
    crossings = record.upsets[timeline.event[timeline.event_rows], 0]
    events = {
        "run": scores[UNIT].iloc[crossings].astype(str).to_numpy(),
        "limit passed": dataset.shown_times(scores[TIME].to_numpy()[crossings]),
        **{name: outcomes[name].lead[timeline.event_rows] for name in alarms},
    }
    ours = tally(outcomes[EARLY_WARNING])
    errors, coverage = _forecast_errors(record, scores, signal.sign)
    return ForecastStudy(
        metrics={name.replace(" ", "_"): value for name, value in ours.items()} | errors,
        signal=signal.name,
        limit=signal.sign * signal.limit,
        sign=signal.sign,
        model=model.forecaster.name,
        inputs=[dataset.schema.sensors[at] for at in signal.columns[1:]],
        triggers=model.triggers,
        ahead=grid.ahead * grid.step,
        horizon=horizon,
        readings=len(scores),
        watched=len(rows) * grid.step,
        coverage=coverage,
        warnings=pd.DataFrame({"alarm": name, **tally(outcomes[name])} for name in alarms),
        events=pd.DataFrame(events),
        replays=_replays(record, scores, crossings),
        learned=learned,
    )


def _held_out(data: PreparedData, table: pd.DataFrame, model: WarningModel) -> pd.DataFrame:
    """The test rows' scores, beside their valid signal."""
    signal, test = model.forecaster.signal, data.rows_on("test", table)
    readings = np.full(len(table), np.nan)
    for batch in data.batches(table, test):
        readings[batch.rows] = batch.sensors[:, signal.columns[0]]
    scores = data.scored(table, [model], test, reasons=False)[[*model.columns, "warning"]]
    rows = table.loc[test, [UNIT, TIME, LIFE]].join(scores)
    return rows.assign(**{_SIGNAL: readings[test]})


def _forecast_errors(
    record: Record, scores: pd.DataFrame, sign: float
) -> tuple[dict[str, float], float]:
    """At the end of the forecast: its errors, and the share of readings that its interval held."""
    rows = np.flatnonzero(record.whole_ahead)
    actual = sign * record.future(rows, np.array([record.grid.ahead]))[:, 0]
    forecast, low, high, last = (
        scores[name].to_numpy()[rows]
        for name in ("forecast", "forecast_low", "forecast_high", _SIGNAL)
    )
    squares = (np.array([forecast, last]) - actual) ** 2
    in_upset = (record.aftermath | (record.left <= record.horizon))[rows]
    errors = {}
    for prefix, chosen in [("", squares), ("upset_", squares[:, in_upset])]:
        ours, persistence = np.sqrt(ratio(chosen.sum(axis=1), chosen.shape[1]))
        errors[f"{prefix}rmse"] = float(ours)
        errors[f"{prefix}rmse_over_persistence"] = float(ratio(ours, persistence))
    return errors, float(ratio(((low <= actual) & (actual <= high)).sum(), len(rows)))


def _replays(record: Record, scores: pd.DataFrame, crossings: Array) -> pd.DataFrame:
    """Around each upset: the signal, the warning, and what was forecast from each moment."""
    frames = []
    columns = [_SIGNAL, "warning", "forecast", "forecast_low", "forecast_high"]
    for number, crossing in enumerate(crossings[:_MOST_REPLAYS]):
        time = record.times - record.times[crossing]
        near = (time >= -2 * record.horizon) & (time <= record.horizon)
        near &= record.life == record.life[crossing]
        frames.append(scores.loc[near, columns].assign(event=number, time=time[near]))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
