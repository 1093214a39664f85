"""Two revisions' warnings, compared out of fold on the same machines or blocks of time."""

import numpy as np

from forewarn.alarms.intervals import Resampler
from forewarn.analyses.forecast.results import ForecastStudy
from forewarn.analyses.forecast.training import LEAST_UPSETS
from forewarn.analyses.verdicts import Difference, Verdicts, listed_metrics
from forewarn.core.arrays import Array, ratio

_KEYS = ["machine", "start", "rows"]
_DRAWS = 2_000
_LEAD_MARGIN = 0.05  # of the horizon
_RMSE_MARGIN = 0.02  # of the base's


def review_warning(before: ForecastStudy, after: ForecastStudy) -> Verdicts:
    """The held-out figures are listed, but get no verdict: choosing by them would spend them."""
    held_out = listed_metrics(before.metrics, after.metrics).unjudged
    base, rev = before.learned.groups, after.learned.groups
    if (before.signal, before.limit) != (after.signal, after.limit):
        return Verdicts([], "The signal or its limit differs, so there is no verdict.", held_out)
    if not base[_KEYS].equals(rev[_KEYS]):
        return Verdicts([], "The training rows differ, so there is no verdict.", held_out)
    resampler = Resampler(np.arange(len(base)), _DRAWS)

    def totals(column: str) -> Array:
        """Sides × (the total, and then its resamples)."""
        amounts = (side[column].to_numpy() for side in (base, rev))
        return np.array([np.append(amount.sum(), resampler.total(amount)) for amount in amounts])

    def difference(name: str, sides: Array, higher: bool, margin: float, digits: str) -> Difference:
        return Difference.from_resamples(name, sides[0], sides[1], higher, margin, digits=digits)

    differences, upsets = [], totals("upsets")
    if (count := int(upsets[:, 0].min())) >= LEAST_UPSETS:
        caught, lead = (ratio(totals(column), upsets) for column in ("caught", "lead"))
        differences += [
            difference("share of upsets caught", caught, True, 1 / count, ".3f"),
            difference("mean lead", lead, True, _LEAD_MARGIN * before.horizon, ",.1f"),
        ]
    differences.append(difference("false warnings", totals("false"), False, 1, ".0f"))
    if before.ahead == after.ahead:
        rmse = np.sqrt(ratio(totals("squares"), totals("windows")))
        differences.append(difference("RMSE", rmse, False, _RMSE_MARGIN * rmse[0, 0], ".4g"))
    basis = f"Out of fold on the training rows, which hold {count:,} upsets."
    if before.horizon != after.horizon:
        basis += " The horizons differ, and each warning is judged by its own."
    return Verdicts(differences, basis, held_out)
