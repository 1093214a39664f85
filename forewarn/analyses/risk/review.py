"""Differences between two sets of out-of-fold results, with intervals and a verdict."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forewarn.alarms.intervals import Resampler, resampled_tallies
from forewarn.alarms.ranking import average_precision, precision_area
from forewarn.alarms.replacement import Costs
from forewarn.analyses.risk import params
from forewarn.analyses.risk.threshold import Operating
from forewarn.analyses.risk.training import GROUP, KEY
from forewarn.analyses.verdicts import Difference, Verdicts
from forewarn.core.arrays import Array, ratio
from forewarn.dataset.dataset import LABEL

_DRAWS = 2_000
_LEAST_SHARED = 0.5

# The interval covers the draw of the rows, not the luck of the fit. A margin allows for that.
_MARGINS = {"average precision": 0.005, "recall": 0.01, "precision": 0.01}
_RELATIVE_MARGIN = 0.03
# Recall and precision trade against each other, so a fall in one alone is a choice, not a fault.
_DECISIVE = ("average precision", "cost per failure")
_TRADED = ("recall", "precision")
_DIGITS = {"cost per failure": ",.0f", "Brier score": ".4f"}


def shared_rows(base: pd.DataFrame, rev: pd.DataFrame) -> tuple[Array, Array] | None:
    """Where the rows that both have stand in each, if they are most rows and their labels agree."""
    sides = (
        rows[[KEY, LABEL]].assign(at=range(len(rows)), repeat=rows.groupby(KEY).cumcount())
        for rows in (base, rev)
    )
    both = pd.merge(*sides, on=[KEY, "repeat"])
    same = both[both[f"{LABEL}_x"] == both[f"{LABEL}_y"]]
    failures = min(base[LABEL].sum(), rev[LABEL].sum())
    enough = len(same) >= _LEAST_SHARED * min(len(base), len(rev))
    agree = same[f"{LABEL}_x"].sum() >= max(
        0.95 * both[f"{LABEL}_x"].sum(), 0.95 * both[f"{LABEL}_y"].sum(), _LEAST_SHARED * failures
    )
    return (same["at_x"].to_numpy(), same["at_y"].to_numpy()) if enough and agree else None


def _resampler(rows: pd.DataFrame, seed: int = 0) -> Resampler:
    group = rows[GROUP].to_numpy()
    return Resampler(np.arange(len(rows)) if group[0] < 0 else group, _DRAWS, seed)


def _metrics(rows: pd.DataFrame, resampler: Resampler, costs: params.Threshold) -> dict[str, Array]:
    """Each metric's value, followed by its resamples."""
    label, risk = rows[LABEL].to_numpy(), rows["risk"].to_numpy()
    amounts = [
        *(rows[name].to_numpy(float) for name in ("caught", "missed", "false_alarm")),
        (rows["unseen_risk"].to_numpy() - label) ** 2,
        np.ones(len(rows)),
    ]
    caught, missed, false, squares, count = (
        np.append(amount.sum(), resampler.total(amount)) for amount in amounts
    )
    areas = precision_area(*resampled_tallies(label, risk, resampler))
    precision = average_precision(label, risk)
    return {
        "average precision": np.append(precision, areas - areas.mean() + precision),
        "recall": ratio(caught, caught + missed, 0),
        "precision": ratio(caught, caught + false, 0),
        "cost per failure": ratio(
            Costs.from_params(costs).total(caught, missed, false), caught + missed, 0
        ),
        "Brier score": squares / count,
    }


def differences(
    base: pd.DataFrame, rev: pd.DataFrame, costs: params.Threshold
) -> tuple[list[Difference], int | None]:
    """Paired on the rows that both sides have, whose number is returned; otherwise unpaired."""
    if shared := shared_rows(base, rev):
        base, rev = base.iloc[shared[0]], rev.iloc[shared[1]]
    resampler = _resampler(base)
    before = _metrics(base, resampler, costs)
    after = _metrics(rev, resampler if shared else _resampler(rev, seed=1), costs)
    found = [
        Difference.from_resamples(
            name,
            figures,
            after[name],
            higher_is_better=name in _MARGINS,
            margin=_MARGINS.get(name, _RELATIVE_MARGIN * figures[0]),
            decisive=name in _DECISIVE,
            digits=_DIGITS.get(name, ".3f"),
        )
        for name, figures in before.items()
    ]
    return found, len(base) if shared else None


def without_chance_trades(found: list[Difference]) -> list[Difference]:
    """For two sides whose thresholds were set by the same rule and costs.

    Where many thresholds cost about the same, the luck of the fit picks one. So recall and
    precision get a verdict only if the ranking or the cost has one.
    """
    if any(change.decisive and change.verdict != "within noise" for change in found):
        return found
    return [
        replace(change, margin=np.inf) if change.metric in _TRADED else change for change in found
    ]


def review_operating(base: Operating, rev: Operating) -> Verdicts:
    """On out-of-fold results, so that no test row is spent."""
    found, paired = differences(base.out_of_fold, rev.out_of_fold, rev.settings)
    if base.settings == rev.settings:
        found = without_chance_trades(found)
    basis = _basis(paired, len(base.out_of_fold), len(rev.out_of_fold))
    return Verdicts(found, f"{basis} Costs are the later side's. No test row is used.")


def _basis(paired: int | None, before: int, after: int) -> str:
    if paired == before == after:
        return f"Paired on the same {paired:,} out-of-fold rows."
    differ = f"The rows differ ({before:,} and {after:,} out of fold)"
    if paired:
        return f"{differ}: the figures are paired on the {paired:,} that both sides have."
    return (
        f"{differ}, or their labels do: the sides are resampled apart, "
        "and the data may be the cause."
    )
