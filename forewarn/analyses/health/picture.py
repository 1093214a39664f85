"""The published picture: readings in two components, where limits can be drawn as regions."""

import numpy as np
import pandas as pd

from forewarn.alarms.policy import Policy
from forewarn.analyses.health.bands import Bands
from forewarn.analyses.health.fit_pca import PCAFitter, Scoring, alarm_limits
from forewarn.analyses.health.results import RATES, Picture
from forewarn.analyses.prepared import PreparedData
from forewarn.core.arrays import Array, at_random
from forewarn.dataset.dataset import LEFT

_GRID = 160
_POINTS = 4_000  # of each side
_FAILURES = 200


def picture(
    fitter: PCAFitter, sensors: list[int], bands: Bands, data: PreparedData
) -> Picture | None:
    """None for a single sensor."""
    inputs, points = _plotted(sensors, bands, data)
    if len(sensors) < 2 or not len(inputs):
        return None
    scorings: list[Scoring] = [
        lambda model, rows: model.score(rows, "mixture"),
        lambda model, rows: model.hotelling(model.components(rows)),
    ]
    model, scores = fitter.fit(2, 1 + int(np.argmin(fitter.criteria(2))), scorings)
    mixture_limits, hotelling_limits = (
        alarm_limits(healthy, Policy(), RATES) for healthy in scores
    )
    components = model.components(inputs)
    reach = np.sqrt(model.variances * hotelling_limits[-1])
    low, high = np.quantile(components, [0.002, 0.998], axis=0)
    # The grid is finest around the limits, which worn machines can leave far behind.
    ends = np.arcsinh(1.15 * np.array([np.minimum(low, -reach), np.maximum(high, reach)]) / reach)
    x, y = (reach * np.sinh(np.linspace(ends[0], ends[1], _GRID))).T
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    assert model.mixture
    return Picture(
        model.explained,
        points.assign(x=components[:, 0], y=components[:, 1]),
        x,
        y,
        float(reach.max()),
        model.mixture.negative_log_likelihood(grid).reshape(_GRID, _GRID),
        model.hotelling(grid).reshape(_GRID, _GRID),
        mixture_limits.tolist(),
        hotelling_limits.tolist(),
    )


def _plotted(sensors: list[int], bands: Bands, data: PreparedData) -> tuple[Array, pd.DataFrame]:
    """A sample of the training and test rows, failures included, and what each is."""
    table = data.sample()
    band, test = bands.of_rows(table), data.rows_on("test", table)
    last_reading = table[LEFT].to_numpy() <= data.dataset.schema.clock.step
    marked = (band == 0) & last_reading & bool(bands.edges)
    failure = marked if bands.edges else (band == 0) & bands.labelled
    chosen = np.zeros(len(table), bool)
    for side in (data.rows_on("train", table), test):
        chosen[at_random(np.flatnonzero(side & (band >= 0)), _POINTS)] = True
        chosen[at_random(np.flatnonzero(side & failure), _FAILURES)] = True
    inputs = np.full((len(table), len(sensors)), np.nan)
    for batch in data.batches(table):
        inputs[batch.rows] = batch.corrected[:, sensors]
    return inputs[chosen], pd.DataFrame({"test": test, "band": band, "failure": marked})[chosen]
