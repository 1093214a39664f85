"""The results of all the failure-risk stages together."""

from dataclasses import dataclass

from forewarn.analyses.risk.evaluate import Evaluation
from forewarn.analyses.risk.explain import Explanation
from forewarn.analyses.risk.results import Backtest, Comparison, Selection
from forewarn.analyses.risk.threshold import Operating
from forewarn.analyses.risk.training import Training


@dataclass(frozen=True)
class RiskStudy:
    """Each field is one stage's output, and is stored under its own name."""

    training: Training
    comparison: Comparison
    selection: Selection
    operating: Operating
    evaluation: Evaluation
    explanation: Explanation
    backtest: Backtest

    @property
    def metrics(self) -> dict[str, float]:
        """The test figures."""
        return self.evaluation.metrics
