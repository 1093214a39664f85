"""The test rows, scored by the frozen model exactly as `forewarn score` scores them."""

from dataclasses import dataclass

import pandas as pd

from forewarn.alarms.events import Outcomes, Timeline
from forewarn.analyses.prepared import PreparedData
from forewarn.analyses.risk.model import RiskModel
from forewarn.core.arrays import Array
from forewarn.dataset.dataset import LABEL


@dataclass(frozen=True)
class HeldOut:
    rows: pd.DataFrame  # the test rows whose outcome is known
    risk: Array  # 0 where a row could not be judged
    timeline: Timeline
    outcomes: Outcomes

    @property
    def label(self) -> Array:
        return self.rows[LABEL].to_numpy()


def score_held_out(data: PreparedData, model: RiskModel) -> HeldOut:
    """A row that is not judged counts as quiet."""
    rows, scores = data.score([model], "test")
    known = rows[LABEL].notna().to_numpy()
    rows, scores = rows[known].reset_index(drop=True), scores[known]
    timeline = Timeline.from_rows(rows, data.dataset.horizon, model.policy)
    outcomes = timeline.outcomes(scores["alarm"].to_numpy() == 1)
    return HeldOut(rows, scores["risk"].fillna(0).to_numpy(), timeline, outcomes)
