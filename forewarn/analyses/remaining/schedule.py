"""Fitting the fleet's services into a limited number of jobs a week."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from forewarn.analyses.remaining.policy import ServiceCosts
from forewarn.core.arrays import Array

WEEKS = 13  # how far ahead the limit is applied


def schedule(quantiles: Array, costs: ServiceCosts, week: float, jobs: int | None) -> Array:
    """The time from now at which to service each machine; NaN for one that gets no service.

    Under a limit of `jobs` in each `week`, the jobs go where they lower the fleet's expected
    cost most. So a machine may be brought forward, and one that will surely fail before there is
    room for it gets no date.
    """
    unlimited = costs.service_in(quantiles)
    wanted = np.flatnonzero(unlimited < WEEKS * week)
    if jobs is None or np.bincount((unlimited[wanted] // week).astype(int)).max(initial=0) <= jobs:
        return unlimited
    curves = quantiles[wanted]
    later = costs.service_in(curves, earliest=WEEKS * week)
    left_out = costs.expected(curves, np.where(np.isnan(later), curves[:, -1], later))
    times = np.array(
        [
            costs.service_in(curves, number * week, (number + 0.999) * week)
            for number in range(WEEKS)
        ]
    )
    savings = np.column_stack([left_out - costs.expected(curves, time) for time in times]).clip(0)
    machines, slots = linear_sum_assignment(savings.repeat(jobs, axis=1), maximize=True)
    weeks = slots // jobs
    pays = savings[machines, weeks] > 1e-6 * costs.breakdown
    later[machines[pays]] = times[weeks[pays], machines[pays]]
    limited = unlimited.copy()
    limited[wanted] = later
    return limited
