"""The one shape of an analysis: its params, and how it is fitted, evaluated, shown and reviewed.

Every stage imports every analysis for its params. So a subclass imports its libraries inside its
methods, and a stage pays only for what it runs.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from forewarn.core import archive, outputs
from forewarn.core.clock import Clock
from forewarn.core.params import Params, Section
from forewarn.presentation.readout import Readout

if TYPE_CHECKING:
    from forewarn.analyses.prepared import PreparedData
    from forewarn.analyses.verdicts import Verdicts
    from forewarn.dataset.dataset import Dataset
    from forewarn.dataset.split import Split
    from forewarn.presentation import section


class Study(Protocol):
    """A dataclass of all that the report and a review need of an analysis."""

    @property
    def metrics(self) -> Mapping[str, float]:
        """The few figures that go into git."""


@dataclass(frozen=True)
class Fit:
    """What an analysis has learned from the training rows."""

    model: Any  # a FrozenModel, or None for an analysis that deploys nothing
    notes: Any = None  # for `evaluate`, such as the results of cross-validation


class Analysis(ABC):
    """Raise `UnsupportedError` anywhere to say why the data cannot answer this question."""

    name: ClassVar[str]  # of its part of the bundle, its outputs and its figures
    title: ClassVar[str]  # as a reader calls it
    stage: ClassVar[str]  # the one that `review` reproduces
    sections: ClassVar[dict[str, type[Section]]]  # of params.yaml

    def require(self, params: Params) -> None:  # noqa: B027
        """Rules the analysis out by its params alone, before anything is loaded."""

    def model_type(self) -> type | None:
        """The class of its frozen model, if it has one."""
        return None

    def readouts(self, model: Any, clock: Clock, horizon: str | None) -> list[Readout]:
        """What the fleet page shows of its frozen model. `horizon` is the label's, in words."""
        return [Readout(model.columns[0], self.title, alarm=model.alarm and model.alarm.column)]

    @abstractmethod
    def study_type(self) -> type:
        """The class of what `evaluate` returns."""

    @abstractmethod
    def fit(self, data: "PreparedData", params: Params) -> Fit:
        """Learns from the training rows alone."""

    @abstractmethod
    def evaluate(self, fit: Fit, data: "PreparedData", params: Params) -> Study:
        """Measures a model on held-out rows, scored by `data.score` as they would be in service."""

    @abstractmethod
    def report(
        self, study: Any, dataset: "Dataset", split: "Split", plots: Path
    ) -> "section.Section":
        """Draws its figures into `plots`, and writes its section."""

    def review(self, before: Any, after: Any) -> "Verdicts":
        """Compares two revisions' `load_for_review`. By default it only lists their metrics."""
        from forewarn.analyses.verdicts import listed_metrics

        return listed_metrics(before.metrics, after.metrics)

    def load_study(self, project: Path = Path()) -> Any:
        """As its stages left it."""
        return archive.load(project / outputs.study(self.name), self.study_type())

    def load_for_review(self, project: Path) -> Any:
        """As `stage` left it."""
        return self.load_study(project)
