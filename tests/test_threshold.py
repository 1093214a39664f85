import numpy as np
import pytest

from forewarn import ForewarnError
from forewarn.alarms.events import Timeline
from forewarn.analyses.risk.params import Threshold
from forewarn.analyses.risk.threshold import choose_threshold


def chosen(failed, healthy, **settings):
    risk, settings = np.r_[failed, healthy], Threshold(**{"rule": "recall"} | settings)
    nothing = np.zeros(len(risk))
    timeline = Timeline(np.arange(len(risk)) < len(failed), nothing, nothing, nothing, nothing)
    return choose_threshold(settings.rule, timeline, risk, settings)


FAILED, HEALTHY = [0.9, 0.8, 0.7, 0.6, 0.2], [0.5, 0.4, 0.3, 0.1]


@pytest.mark.parametrize(
    ("settings", "threshold"),
    [
        ({"min_recall": 0.8}, 0.55),
        ({"min_recall": 0.2}, 0.55),  # as precise as 0.85, and it catches more
        ({"min_recall": 1}, 0.15),
        ({"rule": "cost"}, 0.15),
        ({"rule": "cost", "cost_missed": 400, "cost_repair": 0}, 0.55),
    ],
)
def test_the_threshold_sits_in_the_middle_of_its_gap(settings, threshold):
    assert chosen(FAILED, HEALTHY, **settings) == pytest.approx(threshold)


def test_confidence_makes_the_floor_hold_that_often():
    rng, held = np.random.default_rng(0), {None: [], 0.9: []}
    for _ in range(100):
        failed, healthy = rng.random(80), rng.random(3_000) ** 3
        for confidence, own in held.items():
            own.append(1 - chosen(failed, healthy, confidence=confidence) >= 0.8)
    assert np.mean(held[None]) < 0.7 < 0.86 <= np.mean(held[0.9])


def test_a_confidence_that_the_failures_cannot_give_is_refused():
    with pytest.raises(ForewarnError, match=r"5 training failures .* at most 0\.55"):
        chosen(FAILED, HEALTHY, confidence=0.95)


def test_a_recall_that_the_user_names_is_not_ignored_by_the_default_rule():
    asked = [{}, {"min_recall": 0.8}, {"confidence": 0.9}, {"min_recall": 0.9, "rule": "cost"}]
    rules = [Threshold(**settings).applied_rule for settings in asked]
    assert rules == ["auto", "recall", "recall", "cost"]


def test_the_usual_rule_keeps_clear_of_both_classes():
    assert 0.025 < chosen([0.99] * 20, [0.01] * 500, rule="auto") < 0.5


def test_the_usual_rule_sets_no_alarm_that_loses_money():
    rng = np.random.default_rng(0)
    failed, healthy = 0.3 + 0.1 * rng.random(20), rng.random(20_000)
    assert chosen(failed, healthy) < 0.4  # the recall floor
    assert chosen(failed, healthy, rule="auto") > 1


def test_the_usual_rule_is_not_on_all_the_time():
    failed, healthy = np.linspace(0.01, 0.99, 200), np.linspace(0.01, 0.99, 1_000)
    assert chosen(failed, healthy, rule="cost") < 0.05
    assert chosen(failed, healthy, rule="auto") > 0.79
