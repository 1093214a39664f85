"""What following the plan would have cost on held-out lives, beside policies without sensors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forewarn.alarms.replacement import Costs, LifeTable, tune_replacements
from forewarn.analyses.remaining.survival import Lifetimes, kaplan_meier
from forewarn.core.arrays import Array, Table, ratio

PLAN = "follow the plan"
_DRAWS = 300
_LEAST_AT_RISK, _LEAST_ENDED = 5, 0.25  # lives at the first end, and the share that end at all


@dataclass(frozen=True)
class Backtest:
    """Costs per clock unit of running time."""

    policies: Table  # policy, every, cost_rate: the plan first
    rival: str  # the cheapest policy without sensors
    saving: tuple[float, float, float]  # a share of the rival's cost, and its 90% interval
    services: int
    breakdowns: int


def service_ages(life: Array, age: Array, service_in: Array, lives: int, review: float) -> Array:
    """The age at which each life would have been serviced, or infinity.

    The plan is made anew from the first reading in each `review` period. Its date stands unless
    a new plan comes first. Readings are in order of life, numbered from 0, and then of age.
    """
    readings = pd.DataFrame({"life": life, "age": age, "due": age + service_in})
    plans = readings.assign(period=age // review).drop_duplicates(["life", "period"])
    next_plan = plans.groupby("life")["age"].shift(-1).fillna(np.inf)
    first = plans[plans["due"] < next_plan].groupby("life")["due"].first()
    return first.reindex(range(lives), fill_value=np.inf).to_numpy(float)


def backtest(
    training: Lifetimes, held_out: Lifetimes, machine: Array, serviced_at: Array, costs: Costs
) -> Backtest:
    """Prices each policy on the held-out lives. `machine` and `serviced_at` have an entry each."""
    training = training.alike(start_known=True)  # the others would seem to die young
    learned = LifeTable.by_life(training.exit, training.failed, training.entry)
    rivals = tune_replacements(learned.pooled(), costs)

    # Draw 0 is the data itself; the others resample machines, or the lives of just a few.
    groups = np.unique(machine, return_inverse=True)[1]
    groups = groups if groups.max() >= 4 else np.arange(len(machine))
    count = groups.max() + 1
    rng = np.random.default_rng(0)
    draws = rng.multinomial(count, np.full(count, 1 / count), _DRAWS)
    weights = np.vstack([np.ones(count), draws])[:, groups]

    seen = LifeTable.by_life(held_out.exit, held_out.failed, held_out.entry, learned.band)
    rates = np.array([policy.cost_rate(seen.pooled(weights), costs) for policy in rivals])

    serviced = serviced_at < held_out.exit
    broke = held_out.failed & ~serviced
    # A life that is serviced at its very first reading has to count all the same.
    ends = np.minimum(np.maximum(serviced_at, held_out.entry + 1e-6 * learned.band), held_out.exit)
    spent = costs.repair * serviced + costs.missed * broke
    plan_rate = np.zeros(len(weights))
    for draw, repeats in enumerate(weights.astype(int)):
        lives = np.arange(len(ends)).repeat(repeats)
        plan_rate[draw] = _cost_rate(
            held_out.entry[lives], ends[lives], (serviced | broke)[lives], spent[lives]
        )

    # Resampling cannot show a breakdown that luck spared, so allow for half of one (Jeffreys).
    spared = rng.gamma(0.5, size=_DRAWS) * max(costs.missed - costs.repair, 0)
    plan_rate[1:] += spared / (ends - held_out.entry).sum()

    best = int(rates[:, 0].argmin())
    saving = pd.Series(ratio(rates[best] - plan_rate, rates[best, 0]))
    policies = {
        "policy": [PLAN, *(policy.name for policy in rivals)],
        "every": np.array([None, *(policy.every for policy in rivals)], float),
        "cost_rate": [plan_rate[0], *rates[:, 0]],
    }
    low, high = saving[1:].quantile([0.05, 0.95])
    return Backtest(
        pd.DataFrame(policies),
        rivals[best].name,
        (float(saving[0]), low, high),
        int(serviced.sum()),
        int(broke.sum()),
    )


def _cost_rate(entry: Array, exit: Array, ended: Array, spent: Array) -> float:
    """The cost of a life over its length. Kaplan-Meier makes up for those seen only in part."""
    if (
        entry < exit[ended].min(initial=np.inf)
    ).sum() < _LEAST_AT_RISK or ended.mean() < _LEAST_ENDED:
        return float(spent.sum() / (exit - entry).sum())  # too little of a life is seen for that
    times, survival = kaplan_meier(exit, ended, entry)
    at = np.searchsorted(times, exit[ended])
    cost = np.bincount(at, spent[ended]) / np.bincount(at) @ -np.diff(survival, prepend=1)
    length = np.append(1, survival) @ np.diff(times, prepend=0, append=exit.max())
    return float(ratio(cost, length))
