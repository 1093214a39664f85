"""For fleets whose machines differ even in their noise: each is measured in its own scatter."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from forewarn.analyses.health.healthy_rows import BLOCKS, HealthyRows
from forewarn.analyses.health.wander import BRIEF_ROWS, allowances
from forewarn.core.arrays import Array, mean_and_scale, ratio
from forewarn.features.batch import Batch
from forewarn.features.memory import Scope

_LEAST_READINGS = 100
_SHARE_OF_HEALTHY_LIFE = 2 / 3
_PRIOR_READINGS = 10
_UNLIKE = 3  # ratio of the noisier lives' noise to the quieter lives'
_MOST_SCATTER = 2  # times the greatest in training, so that a spike cannot blind a machine


@dataclass(frozen=True)
class SelfScaling:
    """Learns each input's mean and scatter from a life's first readings, as they come."""

    readings: int
    origin: Array  # the fleet's mean
    usual_scatter: Array
    most_scatter: Array

    @classmethod
    def if_needed(cls, rows: HealthyRows) -> Self | None:
        """None if the lives are too few or too short, or alike in their noise."""
        by_life = pd.DataFrame(rows.values).groupby(rows.life)
        readings = int(min(_SHARE_OF_HEALTHY_LIFE * by_life.size().median(), BRIEF_ROWS))
        if by_life.ngroups < BLOCKS or readings < _LEAST_READINGS:
            return None
        quiet, noisy = (
            by_life.diff().abs().groupby(rows.life).mean().quantile([0.1, 0.9]).to_numpy()
        )
        if not ((noisy > _UNLIKE * quiet) & (quiet > 0)).any():
            return None
        (origin, overall), scatter = mean_and_scale(rows.values), by_life.std().fillna(0)
        usual = scatter.where(scatter > 0).median().fillna(pd.Series(overall)).to_numpy()
        return cls(
            readings, origin, usual, _MOST_SCATTER * np.fmax(scatter.max().to_numpy(), usual)
        )

    def learn(self, inputs: Array, batch: Batch) -> tuple[Array, Array, Array]:
        """Rows × inputs: the mean and the scatter before each row. Then whether they can be used.

        They cannot if the readings began in mid-life.
        """
        seen = batch.accumulate("health readings seen", np.ones((len(batch), 1)), scope=Scope.LIFE)
        taken = ~np.isnan(inputs) & (seen <= self.readings)
        centred = np.where(taken, inputs - self.origin, 0)
        steps = inputs - batch.window("health previous", inputs, 1, Scope.LIFE).lag(1)
        # Half a squared step estimates the noise. Where there is no step, the usual stands in.
        noise = np.where(taken, np.where(np.isnan(steps), self.usual_scatter**2, steps**2 / 2), 0)
        terms = np.hstack([taken, centred, centred**2, noise])
        earlier = batch.accumulate("health moments", terms, scope=Scope.LIFE) - terms
        count, total, squares, noise = np.hsplit(earlier, 4)
        mean, prior = ratio(total, count, 0.0), _PRIOR_READINGS * self.usual_scatter**2
        squares = (squares - total * mean).clip(0) + prior
        variance = (squares / (count + _PRIOR_READINGS)).clip(max=self.most_scatter**2)
        # What is not noise is wander, of which so few readings have shown only a part.
        wander = (1 - (noise + prior) / squares).clip(0)
        scatter = np.sqrt(variance * (1 + sum(allowances(slow=wander, fast=1 - wander))))
        from_start = batch.has_baseline & (seen[:, 0] == batch.life_position + 1)
        return np.where(count > 0, self.origin + mean, np.nan), scatter, from_start
