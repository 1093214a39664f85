"""The test figures, with intervals."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forewarn.alarms import ranking
from forewarn.alarms.events import Counts, f_score
from forewarn.alarms.intervals import (
    Interval,
    Resampler,
    average_precision_interval,
    outcome_intervals,
)
from forewarn.alarms.planning import Planning, plan
from forewarn.alarms.replacement import Costs
from forewarn.analyses.risk import params
from forewarn.analyses.risk.held_out import KIND, WITHOUT_LIFE, HeldOut
from forewarn.analyses.risk.kinds import failure_kinds
from forewarn.analyses.risk.model import RiskModel
from forewarn.analyses.risk.savings import Savings, price_policies
from forewarn.analyses.risk.threshold import Operating
from forewarn.core.arrays import Array, Table, ratio
from forewarn.dataset.dataset import Dataset, count_occasions
from forewarn.dataset.split import resampling_groups


@dataclass(frozen=True)
class Evaluation:
    """The frozen model on the test rows."""

    rows: int
    failure_rate: float  # of rows: the average precision of a model that knows nothing
    counts: Counts  # the missed include the unseen
    unseen: int  # failures in a gap of the readings
    late: int  # missed, though the alarm came on before the failure
    occasions: int  # failures, with those that came at once counted as one
    time_in_alarm: float
    idle_time_in_alarm: float  # of the time far from any failure
    intervals: dict[str, Interval]
    roc_auc: float
    brier: float
    precision_without_baseline: float | None  # the average precision of that variant
    savings: Savings
    kinds: Table  # by component: failures, those caught, and those named rightly
    right_kind: float | None  # the share of caught failures
    confusion: list[list[int]]  # of rows: [healthy, failed] × [quiet, alarm]
    classes: Table
    curves: Table
    scores: Table  # each test row's keys, risk and alarm
    planning: Planning | None

    @property
    def beats_baseline(self) -> bool:
        """Whether it ranks failures better than chance can explain."""
        return self.intervals["average_precision"].low > self.failure_rate

    @property
    def metrics(self) -> dict[str, float]:
        """For metrics/test.json."""
        counts, saving = self.counts, self.savings.saving
        metrics = {
            "average_precision": self.intervals["average_precision"].value,
            "recall": counts.recall,
            "precision": counts.precision,
            "caught": counts.caught,
            "missed": counts.missed,
            "false_alarms": counts.false_alarms,
            "median_lead": self.planning.median_lead_in_unit if self.planning else None,
            "time_in_alarm": self.time_in_alarm,
            "saving": saving.value,
            "saving_low": saving.low,
            "saving_high": saving.high,
            "right_kind": self.right_kind,
        }
        return {name: value for name, value in metrics.items() if value is not None}


def evaluate(
    test: HeldOut,
    dataset: Dataset,
    model: RiskModel,
    operating: Operating,
    settings: params.Evaluate,
) -> Evaluation:
    """Failures in a gap of the readings count as missed, each as a group of its own."""
    label, timeline, on = test.label, test.timeline, test.outcomes.on
    groups, unseen = resampling_groups(test.rows, dataset), len(test.unseen)
    of_rows = np.arange(len(label)) if groups is None else groups
    with_unseen = np.r_[of_rows, of_rows.max() + 1 + np.arange(unseen)]
    outcomes = test.outcomes.with_missed(unseen)
    of_events = Resampler(None if groups is None else with_unseen, settings.resamples)
    confusion = np.bincount(2 * (label == 1) + on, minlength=4).reshape(2, 2)
    costs, without_life = Costs.from_params(operating.settings), None
    if model.without_life:
        without_life = ranking.average_precision(
            label, test.scores[WITHOUT_LIFE].fillna(0).to_numpy()
        )
    kinds, right_kind = _by_kind(test, dataset, model)
    return Evaluation(
        rows=len(label),
        failure_rate=float(label.mean()),
        counts=outcomes.counts,
        unseen=unseen,
        late=replace(timeline, min_lead=0).outcomes(on).counts.caught - outcomes.counts.caught,
        occasions=count_occasions(test.rows, dataset) + unseen,
        time_in_alarm=timeline.time_in_alarm(on),
        idle_time_in_alarm=timeline.time_in_alarm(on, timeline.calm),
        intervals={
            "average_precision": average_precision_interval(
                label, test.risk, Resampler(groups, settings.resamples)
            ),
            **outcome_intervals(outcomes, of_events),
        },
        roc_auc=ranking.roc_auc(label, test.risk),
        brier=ranking.brier(label, test.risk),
        precision_without_baseline=without_life,
        savings=price_policies(
            test,
            dataset,
            model,
            operating.rivals,
            costs,
            Resampler(with_unseen, settings.resamples),
        ),
        kinds=kinds,
        right_kind=right_kind,
        confusion=confusion.tolist(),
        classes=_by_class(confusion),
        curves=ranking.curves(label, test.risk),
        scores=dataset.keys(test.rows).assign(
            failure=label.astype(int), risk=test.risk, alarm=on.astype(int)
        ),
        planning=plan(test.rows, dataset, timeline, test.outcomes) if dataset.horizon else None,
    )


def _by_kind(
    test: HeldOut, dataset: Dataset, model: RiskModel
) -> tuple[pd.DataFrame, float | None]:
    """A caught failure is named as at the last alarm that still left time to act."""
    timeline, ends = test.timeline, test.timeline.event_rows
    kinds, caught = failure_kinds(test.rows.iloc[ends], dataset), test.outcomes.caught[ends]
    if kinds.columns.empty:
        return pd.DataFrame(), None
    table = pd.DataFrame({"failures": kinds.sum(), "caught": kinds[caught].sum()})
    table["recall"], right_share = table["caught"] / table["failures"], None
    if model.kinds and caught.any():
        alarms = test.outcomes.on & timeline.timely
        said = test.scores[KIND][alarms].groupby(timeline.event[alarms]).last()
        named = np.array(model.kinds.names)[said.loc[timeline.event[ends][caught]].astype(int)]
        right = (kinds[caught] & (named[:, None] == kinds.columns.to_numpy())).any(axis=1)
        table["named rightly"] = kinds[caught][right].sum()
        right_share = float(right[kinds[caught].any(axis=1)].mean())
    return table[table["failures"] > 0].rename_axis("kind").reset_index(), right_share


def _by_class(confusion: Array) -> pd.DataFrame:
    right, actual, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    table = pd.DataFrame(
        {
            "precision": ratio(right, called, 0),
            "recall": right / actual,
            "F1": f_score(right, actual - right, called - right),
        },
        index=["healthy", "failure"],
    )
    means = {"macro average": table.mean(), "weighted average": table.T @ actual / actual.sum()}
    table = pd.concat([table, pd.DataFrame(means).T]).assign(
        rows=[*actual, actual.sum(), actual.sum()]
    )
    return table.rename_axis("class").reset_index()
