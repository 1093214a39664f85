"""The early warning as an analysis."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from forewarn.analyses.base import Analysis, Fit, Study
from forewarn.analyses.forecast.params import Forecast
from forewarn.core.errors import UnsupportedError
from forewarn.core.params import Params

if TYPE_CHECKING:
    from forewarn.analyses.prepared import PreparedData
    from forewarn.analyses.verdicts import Verdicts
    from forewarn.dataset.dataset import Dataset
    from forewarn.dataset.split import Split
    from forewarn.presentation.section import Section


class EarlyWarning(Analysis):
    """Is a process signal heading for its limit?"""

    name, title, stage = "forecast", "Early warning", "forecast"
    sections: ClassVar = {"forecast": Forecast}

    def require(self, params: Params) -> None:
        if params.forecast.signal is None:
            raise UnsupportedError("no forecast.signal is set.")

    def model_type(self) -> type:
        from forewarn.analyses.forecast.warning import WarningModel

        return WarningModel

    def study_type(self) -> type:
        from forewarn.analyses.forecast.results import ForecastStudy

        return ForecastStudy

    def fit(self, data: "PreparedData", params: Params) -> Fit:
        from forewarn.analyses.forecast.learn import learn_warning

        return learn_warning(data, params.forecast, params.alarm)

    def evaluate(self, fit: Fit, data: "PreparedData", params: Params) -> Study:
        from forewarn.analyses.forecast.study import study_warning

        return study_warning(fit.model, fit.notes, data)

    def report(self, study: Any, dataset: "Dataset", split: "Split", plots: Path) -> "Section":
        from forewarn.analyses.forecast.figures import draw_forecast
        from forewarn.analyses.forecast.report import forecast_section

        draw_forecast(study, dataset.schema.clock, plots)
        return forecast_section(study, dataset.schema.clock, plots)

    def review(self, before: Any, after: Any) -> "Verdicts":
        from forewarn.analyses.forecast.review import review_warning

        return review_warning(before, after)


ANALYSIS = EarlyWarning()
