import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from forewarn import RuleListClassifier


def noise(seed, rows=4_000):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.normal(size=(rows, 6)).round(2), columns=list("abcdef"))


@parametrize_with_checks([RuleListClassifier()])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_planted_limits_are_recovered_and_the_printed_rules_pick_the_same_rows():
    _, table = noise(0, 8_000)
    failed = table.eval("(a > 1 and b < -0.5) or c > 2")
    model = RuleListClassifier().fit(table.mask(table == 0.33), failed)
    assert sorted(model.describe()) == ["a > 1 and b < -0.5", "c > 2"]
    fresh = noise(1)[1].mask(table == 0.1)
    for text, rule in zip(model.describe(), model.rules_, strict=True):
        assert list(fresh.eval(text)) == list(rule.holds(fresh.to_numpy()))


def test_a_fringe_narrower_than_a_bin_gets_a_rule_of_its_own():
    rng, table = noise(0, 12_000)
    table["a"] = table["a"].mask(table["a"].between(0.98, 1), 1)
    fringe = table.eval("a == 1 and b < 0") & (rng.random(len(table)) < 0.45)
    failed = table.eval("a > 1 and b < 0") | fringe | (rng.random(len(table)) < 0.005)
    first, second = RuleListClassifier().fit(table, failed).describe()
    assert (first[:9], second[:10]) == ("a > 1 and", "a >= 1 and")


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.4])
def test_no_rules_are_found_in_noise(rate):
    for seed in range(5):
        rng, table = noise(seed)
        assert RuleListClassifier().fit(table, rng.random(len(table)) < rate).rules_ == []


def test_it_loses_gracefully_without_sharp_limits():
    rng, table = noise(0, 12_000)
    failed = rng.logistic(size=len(table)) + table.eval("1.5 * a - b") > 4
    ours, ideal = (
        average_precision_score(
            failed[6_000:],
            model.fit(table[:6_000], failed[:6_000]).predict_proba(table[6_000:])[:, 1],
        )
        for model in (RuleListClassifier(), LogisticRegression())
    )
    assert ours > ideal - 0.06


def test_it_works_in_a_pipeline():
    _, table = noise(0)
    pipeline = make_pipeline(StandardScaler(), RuleListClassifier())
    assert cross_val_score(pipeline, table, table["a"] > 1.5, scoring="f1", cv=3).min() > 0.98


@pytest.mark.parametrize(
    "wrong",
    [{"max_rules": -1}, {"max_conditions": 0}, {"beam_width": 2.5}, {"min_rate": float("nan")}],
)
def test_a_wrong_param_is_named(wrong):
    _, table = noise(0, 100)
    with pytest.raises((TypeError, ValueError), match=next(iter(wrong))):
        RuleListClassifier(**wrong).fit(table, table["a"] > 1)


def test_weights_of_rows_are_not_taken_for_factors_of_classes():
    _, table = noise(0, 500)
    failed, weights = table["a"] > 1, np.ones(len(table))
    with pytest.raises(TypeError):
        RuleListClassifier().fit(table, failed, weights)
    with pytest.raises(ValueError, match="two positive numbers"):
        RuleListClassifier().fit(table, failed, class_factor=weights)
    [rule] = RuleListClassifier().fit(table, failed, class_factor=(10, 2)).rules_
    assert rule.failures == 2 * failed.sum()
