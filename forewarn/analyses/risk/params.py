"""The params of the failure-risk stages."""

from typing import Literal

from forewarn.core.params import Count, Pause, Section, Share, param

_USUAL_RECALL = 0.8


class Threshold(Section):
    """Where the risk alarm sits, chosen on out-of-fold scores."""

    rule: Literal["auto", "recall", "cost"] = param(
        "auto", "auto: a steady low cost; recall: best precision at min_recall; cost: the least"
    )
    min_lead: Pause | None = param(
        None, "time to act, so a later alarm is no catch; null: a third of the horizon"
    )
    min_recall: float | None = param(
        None, "such as 0.9: share of failures to catch; auto then uses the recall rule", gt=0, le=1
    )
    confidence: Share | None = param(None, "such as 0.9: how sure it must be that min_recall holds")
    cost_missed: float = param(5_000, "cost of a breakdown", ge=0)
    cost_false_alarm: float = param(150, "cost of an inspection that finds nothing", ge=0)
    cost_repair: float | None = param(
        None, "cost of a planned repair; null: a fifth of cost_missed", ge=0
    )

    @property
    def applied_rule(self) -> Literal["auto", "recall", "cost"]:
        """Who names a recall to reach wants the rule that reaches it."""
        asks_for_recall = self.min_recall is not None or self.confidence is not None
        return "recall" if self.rule == "auto" and asks_for_recall else self.rule

    @property
    def recall_floor(self) -> float:
        """What the recall rule must reach."""
        return self.min_recall or _USUAL_RECALL


class Tune(Section):
    """The search, and the choice of the final model."""

    forest_trials: int = param(20, "configurations tried", ge=0, le=500)
    xgboost_trials: int = param(30, "configurations tried", ge=0, le=500)
    stop_early: bool = param(True, "skip a search that cannot win by more than noise")
    blend: bool = param(True, "let a blend of the best models win")
    calibrate: bool = param(True, "make risk a probability")
    max_rows: int = param(200_000, "rows sampled for fitting the chosen model", ge=200)


class Evaluate(Section):
    """The test figures."""

    resamples: int = param(2_000, "bootstrap draws behind each interval", ge=100, le=20_000)


class Explain(Section):
    """What the model relies on, and where it errs."""

    repeats: Count = param(10, "shuffles per input")
    max_rows: int = param(5_000, "test rows sampled for shuffling", ge=200)


class Backtest(Section):
    """Harder tests of the chosen model, within the training rows."""

    nested: bool = param(False, "repeat the whole selection in each fold to measure its optimism")
