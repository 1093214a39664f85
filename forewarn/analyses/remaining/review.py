"""Whether a revision estimates remaining life better, on the held-out readings that both share."""

import numpy as np
import pandas as pd

from forewarn.analyses.remaining.distribution import LOW
from forewarn.analyses.remaining.model import HIGHEST, LOWEST, REMAINING
from forewarn.analyses.remaining.results import RemainingStudy
from forewarn.analyses.verdicts import Difference, Verdicts, listed_metrics

_LEAST_LIVES = 5
_DRAWS = 2_000
_LUCK_OF_THE_FIT = 0.05  # share by which another seed can move either figure


def review_remaining(before: RemainingStudy, after: RemainingStudy) -> Verdicts:
    """A paired bootstrap over the lives that failed."""
    listed = listed_metrics(before.metrics, after.metrics)
    if (before.cap, before.unit) != (after.cap, after.unit):
        return Verdicts([], "The caps differ, so these figures get no verdict.", listed.unjudged)
    shared = _losses(before).merge(_losses(after), on=["machine", "time"], suffixes=("", " after"))
    by_life = shared.drop(columns=["machine", "time"]).assign(readings=1).groupby("life").sum()
    if (lives := len(by_life)) < _LEAST_LIVES:
        basis = f"Fewer than {_LEAST_LIVES} held-out failures are shared, so there is no verdict."
        return Verdicts([], basis, listed.unjudged)
    draws = np.random.default_rng(0).multinomial(lives, np.full(lives, 1 / lives), _DRAWS)
    totals = np.vstack([np.ones(lives), draws]) @ by_life
    differences = []
    for name, power in (("rmse", 0.5), ("interval score", 1)):
        base, rev = (
            (totals[side] / totals["readings"]).to_numpy() ** power
            for side in (name, f"{name} after")
        )
        margin = _LUCK_OF_THE_FIT * base[0]
        differences.append(Difference.from_resamples(name, base, rev, False, margin, digits=".1f"))
    unjudged = {name: pair for name, pair in listed.unjudged.items() if name != "rmse"}
    return Verdicts(differences, f"On the {lives} held-out failures that both share.", unjudged)


def _losses(study: RemainingStudy) -> pd.DataFrame:
    """Each reading's squared error, and its interval's width plus a penalty for any miss."""
    rows = study.readings[study.readings["failed"]]
    truth = rows["left"].clip(upper=study.cap)
    missed_by = (rows[LOWEST] - truth).clip(0) + (truth - rows[HIGHEST]).clip(0)
    losses = {
        "rmse": (rows[REMAINING] - truth) ** 2,
        "interval score": rows[HIGHEST] - rows[LOWEST] + missed_by / LOW,
    }
    return rows[["machine", "time", "life"]].assign(**losses)
