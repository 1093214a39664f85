"""Where the alarm sits, chosen on out-of-fold risk."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forewarn.alarms.events import Counts, Timeline
from forewarn.alarms.intervals import (
    Interval,
    Resampler,
    average_precision_interval,
    lowest_share,
    share_interval,
)
from forewarn.alarms.ranking import brier, reliability
from forewarn.alarms.replacement import Costs
from forewarn.analyses.risk import params
from forewarn.analyses.risk.counting import alarm_policy, least_lead, timeline_of
from forewarn.analyses.risk.kinds import traceless_kinds
from forewarn.analyses.risk.model import NEVER, RiskModel
from forewarn.analyses.risk.results import Selection
from forewarn.analyses.risk.rivals import Rivals, ages, tune_rivals
from forewarn.analyses.risk.training import GROUP, KEY, Training
from forewarn.core.arrays import Array, Table, evenly, ratio
from forewarn.core.errors import ForewarnError
from forewarn.core.params import Alarm
from forewarn.dataset.dataset import LABEL

MOST_TIME_IN_ALARM = 0.2  # of the time far from any failure; nobody heeds an alarm that is on more
RULES = ("auto", "recall", "cost")
_CURVE_POINTS = 250
_DRAWS = 2_000
_GRID = np.linspace(-12, 8, 401)  # thresholds, as log-odds
_BLUR = 0.4  # in log-odds: about how far the risks of a refitted model move


@dataclass(frozen=True)
class Operating:
    """The alarm's setting, and what to expect of it."""

    settings: params.Threshold
    threshold: float
    counts: Counts
    recall: Interval
    brier: float
    options: Table  # the rules, side by side
    curve: Table
    reliability: Table
    out_of_fold: Table  # by row, for `forewarn review`
    rivals: Rivals
    traceless: list[str]  # kinds of failure that had no say in the threshold
    min_lead: float
    votes: tuple[int, int]  # the k and n in force

    @property
    def is_off(self) -> bool:
        """No threshold paid, so the alarm never comes on."""
        return self.threshold >= 1


def sweep(timeline: Timeline, risk: Array, settings: params.Threshold) -> pd.DataFrame:
    """One row for each outcome that a threshold can give, set in the middle of its gap."""
    sustained = timeline.sustained(risk)
    cuts = timeline.cuts(sustained)
    top = cuts[timeline.counts_at(sustained, cuts).diff().ne(0).any(axis=1)]
    high, low = np.r_[NEVER, top], np.r_[top, 0]
    middle = (high + low) / 2
    thresholds = np.where(middle > low, middle, high)
    thresholds[0] = NEVER
    return _outcomes_at(timeline, sustained, thresholds, settings)


def _outcomes_at(
    timeline: Timeline, sustained: Array, thresholds: Array, settings: params.Threshold
) -> pd.DataFrame:
    curve = timeline.counts_at(sustained, thresholds)
    caught, missed, false_alarms = curve.to_numpy().T
    curve.insert(0, "threshold", thresholds)
    return curve.assign(
        recall=caught / len(timeline.event_rows),
        precision=ratio(caught, caught + false_alarms, 0),
        cost=Costs.from_params(settings).total(caught, missed, false_alarms),
    )


def at_min_recall(curve: pd.DataFrame, settings: params.Threshold) -> float:
    """The best precision that holds the recall floor; among equals, the one that catches more."""
    failures, recall = int(curve["missed"].iloc[0]), curve["recall"]
    if settings.confidence:
        recall = pd.Series(lowest_share(curve["caught"].to_numpy(), failures, settings.confidence))
        if recall.max() < settings.recall_floor:
            raise ForewarnError(
                f"{failures} training failures can show a recall of at most "
                f"{recall.max():.2f} with confidence {settings.confidence}. "
                "Lower threshold.min_recall or threshold.confidence."
            )
    holding = curve[recall >= min(settings.recall_floor, recall.max()) - 1e-12]
    best = holding.sort_values(["precision", "caught"], ascending=False, kind="stable")
    return float(best["threshold"].iloc[0])


def at_least_cost(curve: pd.DataFrame) -> float:
    """Among equals, the one that catches more."""
    return float(curve.sort_values(["cost", "missed"], kind="stable")["threshold"].iloc[0])


def at_steady_cost(timeline: Timeline, risk: Array, settings: params.Threshold) -> float:
    """The least cost once it is blurred over nearby thresholds; NEVER unless that saves money.

    The very cheapest threshold sits just under one failure's score, where the next is missed. Of
    those that cost the same, the lowest warns soonest.
    """
    sustained, thresholds = timeline.sustained(risk), 1 / (1 + np.exp(-_GRID))
    floor = timeline.level_exceeded(sustained, MOST_TIME_IN_ALARM)
    # Between two scores nothing changes, so each gap is counted once.
    gap = np.searchsorted(np.sort(sustained), thresholds)
    _, first, of_gap = np.unique(gap, return_index=True, return_inverse=True)
    tried = np.r_[thresholds[first], NEVER]
    costs = _outcomes_at(timeline, sustained, tried, settings)["cost"].to_numpy()
    cost, without_alarm = costs[of_gap], costs[-1]
    kernel = np.exp(-0.5 * ((_GRID[:, None] - _GRID) / _BLUR) ** 2)
    blurred = kernel @ cost / kernel.sum(axis=1)
    paying = np.flatnonzero((thresholds > floor) & (cost < without_alarm))
    if not len(paying):
        return NEVER
    as_cheap = blurred[paying] <= blurred[paying].min() + settings.cost_false_alarm / 2
    return float(thresholds[paying[as_cheap][0]])


def choose_threshold(
    rule: str,
    timeline: Timeline,
    risk: Array,
    settings: params.Threshold,
    curve: Table | None = None,
) -> float:
    """By one of RULES. `curve` is their `sweep`, if that is at hand."""
    if rule == "auto":
        return at_steady_cost(timeline, risk, settings)
    curve = sweep(timeline, risk, settings) if curve is None else curve
    return at_min_recall(curve, settings) if rule == "recall" else at_least_cost(curve)


def set_alarm(
    training: Training, selection: Selection, settings: params.Threshold, alarm: Alarm
) -> tuple[RiskModel, Operating]:
    """The model with its thresholds and policy, and their record out of fold."""
    dataset, scored = training.dataset, ~np.isnan(selection.risks[0])
    rows, kinds = training.rows[scored], training.kinds.reindex(np.flatnonzero(scored))
    risks, unseen = [risk[scored] for risk in selection.risks], selection.unseen_risk[scored]
    group, label = rows[GROUP].to_numpy(), rows[LABEL].to_numpy()
    resampler = Resampler(None if group[0] < 0 else group, _DRAWS)
    min_lead = least_lead(settings.min_lead, dataset)
    policy = alarm_policy(rows, dataset, alarm, min_lead, bool(training.spacing))
    # A thinned row stands for the neighbours that would have voted with it.
    voting = replace(policy, k=1, n=1) if training.spacing else policy
    timeline = timeline_of(rows, dataset, voting, min_lead)

    traceless = (
        traceless_kinds(timeline, risks[0], ages(rows, dataset), kinds) if dataset.horizon else []
    )
    counted = (~kinds[traceless].any(axis=1) | kinds.drop(columns=traceless).any(axis=1)).to_numpy()
    counted = counted if label[counted].any() else np.ones(len(rows), bool)
    deciding = timeline_of(rows[counted], dataset, voting, min_lead)
    curve = sweep(deciding, risks[0][counted], settings)

    def threshold_by(rule: str, risk: Array, curve: Table | None = None) -> float:
        if (
            rule == "auto"
            and average_precision_interval(label, risk, resampler).low <= label.mean()
        ):
            return NEVER  # whatever it seems to save is luck
        return choose_threshold(rule, deciding, risk[counted], settings, curve)

    by_rule = {rule: threshold_by(rule, risks[0], curve) for rule in RULES}
    threshold, model = by_rule[settings.applied_rule], selection.model
    model = replace(
        model,
        full=replace(model.full, threshold=threshold),
        without_life=model.without_life
        and replace(model.without_life, threshold=threshold_by(settings.applied_rule, risks[1])),
        policy=policy,
        min_lead=min_lead,
    )
    sustained = deciding.sustained(risks[0][counted])
    options = _outcomes_at(deciding, sustained, np.array([*by_rule.values()]), settings)
    options.insert(0, "rule", RULES)
    outcomes = timeline.outcomes(timeline.sustained(risks[0]) >= threshold)
    signals = [replace(signal, values=signal.values[scored]) for signal in selection.signals]
    costs = Costs.from_params(settings)
    out_of_fold = rows[[KEY, GROUP, LABEL]].assign(
        risk=risks[0],
        unseen_risk=unseen,
        caught=outcomes.caught,
        missed=outcomes.missed,
        false_alarm=outcomes.false_alarm,
    )
    return model, Operating(
        settings=settings,
        threshold=threshold,
        counts=outcomes.counts,
        recall=share_interval(outcomes.caught, outcomes.missed, resampler),
        brier=brier(label, unseen),
        options=options,
        curve=_thinned(curve, options["threshold"]),
        reliability=reliability(label, unseen),
        out_of_fold=out_of_fold.reset_index(drop=True),
        rivals=tune_rivals(rows, dataset, timeline, signals, costs, MOST_TIME_IN_ALARM),
        traceless=traceless,
        min_lead=min_lead,
        votes=(policy.k, policy.n),
    )


def _thinned(curve: pd.DataFrame, chosen: pd.Series) -> pd.DataFrame:
    """Where a failure is gained, an even spread, and the chosen thresholds."""
    gains = np.flatnonzero(np.diff(curve["caught"], prepend=-1))
    shown = np.union1d(gains, evenly(len(curve), _CURVE_POINTS // 2))
    shown = shown[evenly(len(shown), _CURVE_POINTS)]
    shown = np.union1d(shown, np.flatnonzero(curve["threshold"].isin(chosen)))
    return curve.iloc[shown].reset_index(drop=True)
