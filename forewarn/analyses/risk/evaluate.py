"""The test figures, with intervals."""

from dataclasses import dataclass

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
from forewarn.analyses.risk import params
from forewarn.analyses.risk.held_out import HeldOut
from forewarn.analyses.risk.threshold import cost_of
from forewarn.core.arrays import Table, ratio
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.split import resampling_groups


@dataclass(frozen=True)
class Evaluation:
    rows: int
    failure_rate: float  # of rows: the average precision of a model that knows nothing
    counts: Counts
    intervals: dict[str, Interval]
    roc_auc: float
    brier: float
    cost: float
    cost_without_alarms: float
    confusion: list[list[int]]  # of rows: [healthy, failed] × [quiet, alarm]
    classes: Table
    curves: Table
    scores: Table  # each test row's keys, risk and alarm
    planning: Planning | None

    @property
    def beats_baseline(self) -> bool:
        return self.intervals["average_precision"].low > self.failure_rate

    @property
    def metrics(self) -> dict[str, float]:
        counts = self.counts
        return {
            "average_precision": self.intervals["average_precision"].value,
            "recall": counts.recall,
            "precision": counts.precision,
            "caught": counts.caught,
            "missed": counts.missed,
            "false_alarms": counts.false_alarms,
            **({"median_lead": self.planning.median_lead_in_unit} if self.planning else {}),
        }


def evaluate(
    test: HeldOut, dataset: Dataset, costs: params.Threshold, settings: params.Evaluate
) -> Evaluation:
    label, outcomes, counts = test.label, test.outcomes, test.outcomes.counts
    resampler = Resampler(resampling_groups(test.rows, dataset), settings.resamples)
    confusion = np.bincount(2 * (label == 1) + outcomes.on, minlength=4).reshape(2, 2)
    return Evaluation(
        rows=len(label),
        failure_rate=float(label.mean()),
        counts=counts,
        intervals={
            "average_precision": average_precision_interval(label, test.risk, resampler),
            **outcome_intervals(outcomes, resampler),
        },
        roc_auc=ranking.roc_auc(label, test.risk),
        brier=ranking.brier(label, test.risk),
        cost=float(cost_of(counts.missed, counts.false_alarms, costs)),
        cost_without_alarms=float(cost_of(counts.failures, 0, costs)),
        confusion=confusion.tolist(),
        classes=_by_class(confusion),
        curves=ranking.curves(label, test.risk),
        scores=dataset.keys(test.rows).assign(
            failure=label.astype(int), risk=test.risk, alarm=outcomes.on.astype(int)
        ),
        planning=plan(test.rows, dataset, test.timeline, outcomes) if dataset.horizon else None,
    )


def _by_class(confusion: np.ndarray) -> pd.DataFrame:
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
