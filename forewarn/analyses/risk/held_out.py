"""The test rows, scored by the frozen model exactly as `forewarn score` scores them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forewarn.alarms.events import Outcomes, Timeline
from forewarn.analyses.risk.model import RiskModel
from forewarn.analyses.risk.training import feature_rows
from forewarn.core.arrays import Array
from forewarn.dataset.dataset import ACTIVE, LABEL, LIFE, Dataset
from forewarn.dataset.split import Split


@dataclass(frozen=True)
class HeldOut:
    rows: pd.DataFrame  # the test rows whose outcome is known
    features: Array
    risk: Array  # 0 where a row could not be judged
    timeline: Timeline
    outcomes: Outcomes

    @property
    def label(self) -> Array:
        return self.rows[LABEL].to_numpy()


def score_held_out(
    table: pd.DataFrame, dataset: Dataset, split: Split, model: RiskModel, baseline: int
) -> HeldOut:
    wanted = split.test & table[LABEL].notna().to_numpy()
    # A test row's windows and alarm reach back through its life, also into training time.
    needed = (
        table[LIFE].isin(table[LIFE][wanted].unique()).to_numpy()
        if dataset.schema.series
        else wanted
    )
    table, wanted = table[needed], wanted[needed]
    risk, excess, features = np.full(len(table), np.nan), np.full(len(table), np.nan), []
    for rows, matrix in feature_rows(table, dataset, model.features, baseline):
        risk[rows], excess[rows] = model.assess(matrix, np.ones(len(rows), bool))
        features.append(matrix[wanted[rows]])
    active = table[ACTIVE].to_numpy()
    on = model.policy.sustained_by_life(excess[active], table[LIFE].to_numpy()[active]) >= 0
    timeline = dataset.timeline(table[wanted], model.policy)
    outcomes = timeline.outcomes(on[wanted[active]])
    return HeldOut(
        table[wanted].reset_index(drop=True),
        np.vstack(features),
        np.nan_to_num(risk[wanted]),
        timeline,
        outcomes,
    )
