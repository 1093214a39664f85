"""The monitor's inputs in two dimensions, where limits can be drawn as regions."""

import numpy as np
import pandas as pd

from forewarn.alarms.policy import Policy
from forewarn.analyses.health import params
from forewarn.analyses.health.learn import (
    Reference,
    Scoring,
    fit_normal,
    limits_of,
    mixture_criteria,
)
from forewarn.analyses.health.monitor import RATES
from forewarn.analyses.health.results import Picture
from forewarn.core.arrays import Array

_GRID = 160


def picture(
    reference: Reference, settings: params.Health, inputs: Array, points: pd.DataFrame
) -> Picture | None:
    """`points` describes the rows of `inputs`, which are the ones to plot."""
    if inputs.shape[1] < 2 or not len(inputs):
        return None
    flat = settings.model_copy(update={"components": 2})
    gaussians = 1 + int(np.argmin(mixture_criteria(reference, flat)))
    normal = fit_normal(reference.healthy, reference.everything, flat, gaussians)
    scorings: list[Scoring] = [
        lambda fitted, rows: fitted.score(rows, "mixture"),
        lambda fitted, rows: fitted.hotelling(fitted.components(rows)),
    ]
    limits = limits_of(reference, flat, gaussians, Policy(), scorings)
    components = normal.components(inputs)
    reach = np.sqrt(normal.variances * limits[1][len(RATES) - 1])
    low, high = np.quantile(components, [0.002, 0.998], axis=0)
    # The grid is finest around the limits, which worn machines can leave far behind.
    ends = np.arcsinh(1.15 * np.array([np.minimum(low, -reach), np.maximum(high, reach)]) / reach)
    x, y = (reach * np.sinh(np.linspace(ends[0], ends[1], _GRID))).T
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    assert normal.mixture
    return Picture(
        normal.explained,
        points.assign(x=components[:, 0], y=components[:, 1]),
        x,
        y,
        float(reach.max()),
        normal.mixture.surprise(grid).reshape(_GRID, _GRID),
        normal.hotelling(grid).reshape(_GRID, _GRID),
        *(own[: len(RATES)] for own in limits),
    )
