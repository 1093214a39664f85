"""Policies that need no sensors, against a plain simulation of each."""

import numpy as np
import pytest

from forewarn.alarms.replacement import Costs, LifeTable, tune_replacements

COSTS = Costs(missed=5_000, false_alarm=150, repair=1_000)
LIVES = 500 * np.random.default_rng(0).weibull(3, 20_000)


def priced(table):
    return {
        policy.name: (policy.every, float(policy.cost_rate(table, COSTS)))
        for policy in tune_replacements(table, COSTS)
    }


def test_cost_rates_match_a_simulation():
    policies = priced(LifeTable.by_life(LIVES, np.ones(len(LIVES))).pooled())
    assert policies["run to failure"][1] == pytest.approx(5_000 / LIVES.mean())
    age, rate = policies["replace at a fixed age"]
    spent = np.where(age >= LIVES, 5_000, 1_000).sum()
    assert rate == pytest.approx(spent / np.minimum(LIVES, age).sum(), rel=0.01)
    interval, rate = policies["replace at a fixed interval"]
    failures = (LIVES.reshape(-1, 4).cumsum(axis=1) <= interval).sum(axis=1).mean()
    assert rate == pytest.approx((1_000 + 5_000 * failures) / interval, rel=0.03)


def test_lives_seen_in_part_give_the_same_policy():
    first, last = np.sort(np.random.default_rng(1).uniform(-200, 900, (2, len(LIVES))), axis=0)
    seen = (first < LIVES) & (last > 0)
    partial = LifeTable.by_life(
        np.minimum(LIVES, last)[seen], (last >= LIVES)[seen], first[seen].clip(0)
    )
    whole = LifeTable.by_life(LIVES, np.ones(len(LIVES)))
    rates = [priced(table.pooled())["replace at a fixed age"][1] for table in (partial, whole)]
    assert rates[0] == pytest.approx(rates[1], rel=0.03)


def test_replacing_does_not_pay_when_failures_come_at_random():
    lives = np.random.default_rng(2).exponential(500, 20_000)
    rates = [rate for _, rate in priced(LifeTable.by_life(lives, lives > 0).pooled()).values()]
    assert min(rates) > 0.95 * rates[0]
