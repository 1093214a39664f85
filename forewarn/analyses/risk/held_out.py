"""The test rows, scored by the frozen model exactly as `forewarn score` scores them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forewarn.alarms.events import EARLY_HORIZONS, Outcomes, Timeline
from forewarn.analyses.prepared import PreparedData
from forewarn.analyses.risk.counting import timeline_of
from forewarn.analyses.risk.model import RiskModel
from forewarn.analyses.risk.rivals import SensorLimit
from forewarn.core.arrays import Array
from forewarn.dataset.dataset import EVENT, LABEL, TIME, UNIT, Dataset
from forewarn.dataset.split import Split
from forewarn.features.batch import Batch
from forewarn.scoring.model import Alarm, Assessment

WITHOUT_LIFE, OVER_LIMIT, KIND = "risk without life", "excess over the limit", "likeliest kind"


@dataclass(frozen=True)
class HeldOut:
    """The test rows whose outcome is known, with the table's index."""

    rows: pd.DataFrame
    risk: Array  # 0 where a row could not be judged
    timeline: Timeline
    outcomes: Outcomes
    scores: pd.DataFrame  # the scorer's columns, and WITHOUT_LIFE, OVER_LIMIT and KIND
    unseen: pd.DataFrame  # lives that failed in the test's time, with no reading to warn from

    @property
    def label(self) -> Array:
        """1 for a row that fails or is due to, and otherwise 0."""
        return self.rows[LABEL].to_numpy()


@dataclass(frozen=True)
class _WithRivals:
    """The model as it is deployed, with further figures from the same features."""

    model: RiskModel
    limit: SensorLimit | None

    @property
    def columns(self) -> list[str]:
        return [*self.model.columns, WITHOUT_LIFE, OVER_LIMIT, KIND]

    @property
    def alarm(self) -> Alarm:
        return self.model.alarm

    def assess(self, batch: Batch, earlier: Mapping[str, Array]) -> Assessment:
        model, matrix = self.model, self.model.features.transform(batch)
        assessment = model.assess_features(matrix, batch)
        figures = dict(assessment.figures)
        if model.without_life:
            figures[WITHOUT_LIFE] = model.without_life.risk(matrix)
        if self.limit:
            figures[OVER_LIMIT] = self.limit.excess(matrix)
        if model.kinds:
            figures[KIND] = model.kinds.likeliest(matrix)
        return replace(assessment, figures=figures)


def score_held_out(data: PreparedData, model: RiskModel, limit: SensorLimit | None) -> HeldOut:
    """A row that is not judged counts as quiet."""
    rows, scores = data.score([_WithRivals(model, limit)], "test")
    return _held_out(rows, scores[rows[LABEL].notna()], data, model)


def restore_held_out(data: PreparedData, model: RiskModel, recorded: pd.DataFrame) -> HeldOut:
    """From `Evaluation.scores`, without scoring again. Its scores are only the risk and alarm."""
    return _held_out(data.rows("test"), recorded[["risk", "alarm"]], data, model)


def _held_out(
    rows: pd.DataFrame, scores: pd.DataFrame, data: PreparedData, model: RiskModel
) -> HeldOut:
    """`scores` are of the test `rows` whose outcome is known."""
    unseen, rows = _unseen_failures(rows, data.dataset, data.split), rows[rows[LABEL].notna()]
    timeline = timeline_of(rows, data.dataset, model.policy, model.min_lead)
    outcomes = timeline.outcomes(scores["alarm"].to_numpy() == 1)
    risk = scores["risk"].fillna(0).to_numpy()
    return HeldOut(rows, risk, timeline, outcomes, scores.set_axis(rows.index), unseen)


def _unseen_failures(rows: pd.DataFrame, dataset: Dataset, split: Split) -> pd.DataFrame:
    """Not those after the end of a machine's record: that is a record cut short, not a gap."""
    lives, horizon = dataset.lives[~dataset.lives["censored"]], dataset.horizon
    if not horizon:
        return lives.iloc[:0]
    times = rows[TIME].groupby(rows[UNIT].astype(str))
    first, last = (lives["machine"].map(ends) for ends in (times.min(), times.max()))
    if dataset.schema.clock.kind == "dates":
        last = np.minimum(last + EARLY_HORIZONS * horizon, rows[TIME].max())
        first = rows[TIME].min() if split.kind == "time" and not split.test_file else first
    in_the_test = (lives["end"] >= first + horizon) & (lives["end"] <= last)
    return lives[in_the_test & ~lives.index.isin(rows[EVENT][rows[LABEL] == 1])]
