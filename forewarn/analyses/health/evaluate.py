"""Measuring the health monitor through the production scorer, beside plain monitors."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forewarn.alarms.events import Timeline
from forewarn.alarms.planning import Planning, plan
from forewarn.analyses.health.chart_monitor import ChartMonitor
from forewarn.analyses.health.excerpts import chart_excerpts, expected_excerpt
from forewarn.analyses.health.fit import Fitted
from forewarn.analyses.health.params import Health
from forewarn.analyses.health.picture import picture
from forewarn.analyses.health.plain import PLAIN_MONITORS, PlainMonitors
from forewarn.analyses.health.results import AT_OUR_RATE, HealthStudy, Training
from forewarn.analyses.health.trial import BAND, HELD_OUT, METRICS, Trial, resampled_rates
from forewarn.analyses.prepared import PreparedData
from forewarn.core.arrays import Array, ratio
from forewarn.dataset.dataset import EVENT, LABEL, OUTCOME_COLUMNS, UNIT, Dataset

_MARGINS = [0.75, 1, 1.5, 2, 3]  # times the one in use
_MOST_ALARMS = 1_000


def evaluate_health(fitted: Fitted, data: PreparedData, settings: Health) -> HealthStudy:
    """The rates are of held-out rows. Without labels, the charts and alarms are of all rows."""
    learner, dataset, bands = fitted.learner, data.dataset, fitted.learner.bands
    # The monitor learns from no failure, so where they are few, all of them test it.
    few_failures = bool(bands.labelled and data.split.no_risk_model)
    plain_rows = learner.uncorrected()
    plain = PlainMonitors.fit(plain_rows, learner.named_sensors, learner.policy, settings.rate)
    trial = Trial.run(
        data, fitted.learned.monitor, plain, bands, few_failures or learner.from_baselines
    )
    detector = fitted.learned.monitor.detector
    if learner.from_baselines and isinstance(detector, ChartMonitor):
        trial.rows[HELD_OUT] |= trial.rows[UNIT].isin(list(detector.of_machine))
    shown = trial
    if not (bands.labelled or data.split.test_file or learner.from_baselines):
        shown = Trial.run(data, fitted.learned.monitor, None, bands, every_row=True)

    tallies = trial.tallies(dataset)
    resampled = pd.DataFrame(resampled_rates(tallies)[:, 1:].T, columns=METRICS)
    study = HealthStudy(
        metrics=trial.rates(trial.on),
        intervals=resampled.quantile([0.05, 0.95]).to_dict("list"),
        tallies=tallies,
        training=_training(fitted, data),
        judged="post-baseline readings" if learner.from_baselines else "held-out readings",
        failures_of_all_rows=few_failures and not learner.from_baselines,
        rate=settings.rate,
        band_names=bands.names,
        monitors=_monitors(trial),
        margins=_margins(trial, settings.margin),
        bands=_by_band(trial, dataset),
        alarms=_alarms(shown, dataset),
        charts=chart_excerpts(shown, dataset),
        expected=expected_excerpt(shown, data),
        in_alarm_at_end=_in_alarm_at_end(shown, dataset),
        planning=_planning(trial, dataset),
    )
    if (fitter := fitted.learned.pca) is None or isinstance(detector, ChartMonitor):
        return study
    criteria = fitter.criteria(settings.components)
    sizes = {"Gaussians": range(1, len(criteria) + 1), settings.criterion.upper(): criteria}
    return replace(
        study,
        explained=detector.fleet.model.explained,
        criteria=pd.DataFrame(sizes),
        picture=picture(fitter, detector.fleet.view.columns, bands, data),
    )


def _training(fitted: Fitted, data: PreparedData) -> Training:
    healthy, learner, transforms = fitted.learned.healthy, fitted.learner, data.transforms
    sensors, detector, basis = (
        transforms.schema.sensors,
        fitted.learned.monitor.detector,
        learner.bands.meaning,
    )
    if learner.from_baselines:
        basis = f"each machine's own first {transforms.baseline} readings"
    conditions = []
    if found := transforms.conditions:
        conditions = [sensors[at] for at in found.sensors]
        conditions += [list(transforms.levels)[at] for at in found.regimes.categories]
    times = {
        end: data.dataset.shown_times(healthy.left_out[end].to_numpy()) for end in ("start", "end")
    }
    training = Training(basis, healthy.count, healthy.left_out.assign(**times), conditions)
    if not isinstance(detector, ChartMonitor):
        return training
    inputs = detector.inputs
    names = np.array(sensors)[inputs.columns]
    return replace(
        training,
        counters=names[inputs.of_kind("rate")].tolist(),
        angles=names[inputs.of_kind("angle") | inputs.of_kind("sine")].tolist(),
        uses_baselines=bool(detector.with_baseline or detector.self_scaled),
        machines_with_offsets=len(detector.offsets),
        machines_with_models=len(detector.of_machine) - len(detector.offsets),
    )


def _table(rows: list[dict[str, object]]) -> pd.DataFrame:
    table = pd.DataFrame(rows).dropna(axis=1)
    return table.rename(columns=lambda name: "F1" if name == "f1" else name.replace("_", " "))


def _monitors(trial: Trial) -> pd.DataFrame:
    """Each under the same alarm policy, at its own limit and at one that is as quiet as ours."""
    ours = trial.rates(trial.on)
    rows: list[dict[str, object]] = [
        {"monitor": "forewarn", **ours, AT_OUR_RATE: ours["detection_rate"]}
    ]
    for name in PLAIN_MONITORS:
        scores, equal = trial.sustained(name), np.nan
        if trial.healthy.any():
            limit = np.quantile(scores[trial.healthy], 1 - ours["false_alarm_rate"], method="lower")
            equal = trial.rates(scores > limit)["detection_rate"]
        rows.append({"monitor": name, **trial.rates(scores >= 1), AT_OUR_RATE: equal})
    return _table(rows)


def _margins(trial: Trial, margin: float) -> pd.DataFrame:
    scores = trial.sustained("health")
    return _table(
        [{"health.margin": margin * times, **trial.rates(scores >= times)} for times in _MARGINS]
    )


def _is_last(trial: Trial) -> Array:
    return np.diff(trial.rows[UNIT].cat.codes.to_numpy(), append=-1) != 0


def _by_band(trial: Trial, dataset: Dataset) -> pd.DataFrame:
    rows, last = [], _is_last(trial)
    for band, name in enumerate(trial.bands.names):
        in_band = trial.judged & (trial.rows[HELD_OUT] & (trial.rows[BAND] == band)).to_numpy()
        share = ratio(trial.on[in_band].sum(), in_band.sum())[()]
        rows.append({"band": name, "readings": in_band.sum(), "share in alarm": share})
        if dataset.horizon:
            rows[-1]["machines' last readings"] = (in_band & last).sum()
            rows[-1]["of them in alarm"] = trial.on[in_band & last].sum()
    return pd.DataFrame(rows)


def _alarms(trial: Trial, dataset: Dataset) -> pd.DataFrame:
    """Each raised alarm, and its reason."""
    raised = trial.scores["raised"].notna() if "raised" in trial.scores else trial.on
    rows = np.flatnonzero(raised)[:_MOST_ALARMS]
    found = {
        "times the limit": trial.health[rows],
        "band": np.array([*trial.bands.names, "not known"])[trial.rows[BAND].to_numpy()[rows]],
        "reason": trial.scores["health_reason"].to_numpy()[rows],
    }
    if len(trial.bands.names) == 1:
        del found["band"]
    return dataset.keys(trial.rows.iloc[rows]).assign(**found)


def _in_alarm_at_end(trial: Trial, dataset: Dataset) -> list[str]:
    """Machines whose record ends in an alarm, with no failure logged after it."""
    if not dataset.schema.series or trial.bands.labelled:
        return []
    ends = trial.rows[_is_last(trial) & trial.on & (trial.rows[EVENT] < 0).to_numpy()]
    return ends[UNIT].astype(str).tolist()


def _planning(trial: Trial, dataset: Dataset) -> Planning | None:
    known = trial.rows[LABEL].notna().to_numpy()
    if not dataset.horizon or not known.any():
        return None
    rows = trial.rows.loc[known, OUTCOME_COLUMNS]
    timeline = Timeline.from_rows(rows, dataset.horizon, trial.monitor.policy)
    return plan(rows, dataset, timeline, timeline.outcomes(trial.on[known]))
