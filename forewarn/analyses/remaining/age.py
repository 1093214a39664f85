"""The life left by age alone: the baseline that sensors have to beat."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from forewarn.analyses.remaining.distribution import LifeCurves, quantiles_from_survival
from forewarn.analyses.remaining.survival import Lifetimes, plausible_weibulls

_AGES = 48
_OLDEST = 1.5  # times the longest life seen; an older machine is judged as if that old
_LONGEST_LEFT = 100  # likewise


def age_curves(lives: Lifetimes) -> LifeCurves:
    """The life left by `age_score`: a Weibull model averaged over its plausible parameters."""
    longest = lives.exit.max()
    ages = np.linspace(0, 1, _AGES) ** 1.5 * _OLDEST * longest
    ahead = np.append(0, np.geomspace(1e-4, _LONGEST_LEFT, 240)) * longest
    times = np.append(0, np.geomspace(1e-4, _LONGEST_LEFT + _OLDEST, 600)) * longest
    curves = {}
    for known in (True, False):
        alike, from_start = lives.alike(known), known
        if not (known or alike.start_known.any()):
            # By themselves, such lives are simply timed from their first reading.
            alike, from_start = replace(alike, start_known=~alike.start_known), True
        posterior = plausible_weibulls(alike)
        each = [np.log(weight) + fit.log_survival(times, from_start) for weight, fit in posterior]
        log_survival = np.interp(ages[:, None] + ahead, times, logsumexp(each, axis=0))
        survival = np.exp(log_survival - log_survival[:, :1])
        curves[known] = [quantiles_from_survival(ahead, row) for row in survival]
    return LifeCurves(
        np.append(-1 - ages[::-1], ages), np.array(curves[False][::-1] + curves[True])
    )
