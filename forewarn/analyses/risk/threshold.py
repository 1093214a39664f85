"""Where the alarm sits, chosen on out-of-fold risk."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forewarn.alarms.events import Counts, Timeline
from forewarn.alarms.intervals import Interval, Resampler, lowest_share, share_interval
from forewarn.alarms.policy import Policy
from forewarn.alarms.ranking import brier, reliability
from forewarn.analyses.risk import params
from forewarn.analyses.risk.model import RiskModel
from forewarn.analyses.risk.results import Selection
from forewarn.analyses.risk.training import GROUP, KEY, Training
from forewarn.core.arrays import Array, Table, evenly, ratio
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Alarm
from forewarn.dataset.dataset import LABEL

_CURVE_POINTS = 250
_DRAWS = 4_000


@dataclass(frozen=True)
class Operating:
    """The alarm's setting, and what to expect of it."""

    settings: params.Threshold
    threshold: float
    counts: Counts
    recall: Interval
    brier: float
    options: Table  # both rules, side by side
    curve: Table
    reliability: Table
    out_of_fold: Table  # by row, for `forewarn review`


def cost_of(missed: Array | int, false_alarms: Array | int, settings: params.Threshold) -> Array:
    return np.add(missed * settings.cost_missed, false_alarms * settings.cost_false_alarm)


def sweep(timeline: Timeline, risk: Array, settings: params.Threshold) -> pd.DataFrame:
    """One row for each outcome that a threshold can give, set in the middle of its gap."""
    sustained = timeline.sustained(risk)
    cuts = timeline.cuts(sustained)
    top = cuts[timeline.counts_at(sustained, cuts).diff().ne(0).any(axis=1)]
    high, low = np.r_[1 + 1e-9, top], np.r_[top, 0]
    middle = (high + low) / 2
    thresholds = np.where(middle > low, middle, high)
    curve = timeline.counts_at(sustained, thresholds)
    curve.insert(0, "threshold", thresholds)
    curve["recall"] = curve["caught"] / len(timeline.event_rows)
    curve["precision"] = ratio(curve["caught"], curve["caught"] + curve["false_alarms"], 0)
    curve["cost"] = cost_of(curve["missed"], curve["false_alarms"], settings)
    return curve


def at_min_recall(curve: pd.DataFrame, settings: params.Threshold) -> pd.Series:
    """The best precision that holds the recall floor; among equals, the one that catches more."""
    failures, recall = int(curve["missed"].iloc[0]), curve["recall"]
    if settings.confidence:
        recall = pd.Series(lowest_share(curve["caught"].to_numpy(), failures, settings.confidence))
        if recall.max() < settings.min_recall:
            raise ForewarnError(
                f"{failures} training failures can show a recall of at most "
                f"{recall.max():.2f} with "
                f"confidence {settings.confidence}. "
                "Lower threshold.min_recall or threshold.confidence."
            )
    holding = curve[recall >= min(settings.min_recall, recall.max()) - 1e-12]
    return holding.sort_values(["precision", "caught"], ascending=False, kind="stable").iloc[0]


def at_least_cost(curve: pd.DataFrame) -> pd.Series:
    return curve.sort_values(["cost", "missed"], kind="stable").iloc[0]


def choose_threshold(curve: pd.DataFrame, settings: params.Threshold) -> float:
    chosen = at_min_recall(curve, settings) if settings.rule == "recall" else at_least_cost(curve)
    return float(chosen["threshold"])


def set_alarm(
    training: Training, selection: Selection, settings: params.Threshold, alarm: Alarm
) -> tuple[RiskModel, Operating]:
    dataset, model = training.dataset, selection.model
    scored = ~np.isnan(selection.risks[0])
    rows = training.rows[scored]
    risk = selection.risks[0][scored]
    unseen = selection.unseen_risk[scored]
    timeline = Timeline.from_rows(
        rows, dataset.horizon, Policy.from_params(alarm, dataset.schema, dataset.horizon)
    )
    curves = [sweep(timeline, own[scored], settings) for own in selection.risks]
    curve, threshold = curves[0], choose_threshold(curves[0], settings)
    model = replace(model, full=replace(model.full, threshold=threshold), policy=timeline.policy)
    if model.without_life:
        model = replace(
            model,
            without_life=replace(
                model.without_life, threshold=choose_threshold(curves[1], settings)
            ),
        )
    outcomes = timeline.outcomes(timeline.sustained(risk) >= threshold)
    group, label = rows[GROUP].to_numpy(), rows[LABEL].to_numpy()
    options = pd.DataFrame([at_min_recall(curve, settings), at_least_cost(curve)])
    shown = np.union1d(
        curve.index[np.r_[True, np.diff(curve["caught"]) != 0]],
        evenly(len(curve), _CURVE_POINTS // 2),
    )
    shown = np.union1d(shown[evenly(len(shown), _CURVE_POINTS)], options.index)
    options.insert(0, "rule", ["recall", "cost"])
    return model, Operating(
        settings,
        threshold,
        outcomes.counts,
        share_interval(
            outcomes.caught, outcomes.missed, Resampler(None if group[0] < 0 else group, _DRAWS)
        ),
        brier(label, unseen),
        options.astype(curve.dtypes.to_dict()).reset_index(drop=True),
        curve.loc[shown].reset_index(drop=True),
        reliability(label, unseen),
        rows[[KEY, GROUP, LABEL]]
        .assign(
            risk=risk,
            unseen_risk=unseen,
            caught=outcomes.caught,
            missed=outcomes.missed,
            false_alarm=outcomes.false_alarm,
        )
        .reset_index(drop=True),
    )
