"""Whether a change made the health monitor better or worse."""

import numpy as np

from forewarn.analyses.health.results import HealthStudy
from forewarn.analyses.health.trial import METRICS, resampled_rates
from forewarn.analyses.verdicts import Difference, Verdicts, listed_metrics

# For each of METRICS: whether higher is better, and the margin for the luck of the fit.
_JUDGED = [(True, 0.01), (False, 0.005), (True, 0.01)]


def review_health(before: HealthStudy, after: HealthStudy) -> Verdicts:
    """Paired over the same groups of rows. With failures, only F1 can fail a review.

    Detection and false alarms trade against each other, so neither decides by itself.
    """
    if before.tallies.rows_digest != after.tallies.rows_digest:
        unjudged = listed_metrics(before.metrics, after.metrics).unjudged
        return Verdicts([], "The two sides were measured on different rows.", unjudged)
    old, new = resampled_rates(before.tallies), resampled_rates(after.tallies)
    measured = np.isfinite(old[:, 0] + new[:, 0])
    deciding = "f1" if measured[-1] else "false_alarm_rate"
    differences = [
        Difference.from_resamples(name, old[at], new[at], *_JUDGED[at], decisive=name == deciding)
        for at, name in enumerate(METRICS)
        if measured[at]
    ]
    groups = len(after.tallies.counts)
    return Verdicts(
        differences, f"Both sides are judged on the same rows, resampled in {groups} groups."
    )
