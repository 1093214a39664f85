"""The early warning as an analysis."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from forewarn.analyses.base import Analysis, Fit, Study
from forewarn.analyses.forecast.params import Forecast
from forewarn.core.clock import Clock
from forewarn.core.errors import UnsupportedError
from forewarn.core.params import Params
from forewarn.presentation.readout import Readout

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

    def readouts(self, model: Any, clock: Clock, horizon: str | None) -> list[Readout]:
        signal, grid = model.forecaster.signal, model.forecaster.grid
        limit, ahead = signal.sign * signal.limit, clock.say(grid.ahead * grid.step)
        readouts = [
            Readout(
                "forecast",
                "Forecast",
                f"{signal.name} {ahead} ahead. Its limit is {limit:g}.",
                low="forecast_low",
                high="forecast_high",
                limit=limit,
                alarm="warning",
                sensor=signal.name,
            ),
            Readout("time_to_limit", "Time to limit", "Empty if it is not heading there.", "span"),
        ]
        if model.crossing:
            soon = clock.say(model.crossing.horizon * grid.step)
            meaning, threshold = f"That it passes the limit within {soon}.", model.triggers.chance
            chance = Readout("chance_of_limit", "Chance of limit", meaning, "share")
            readouts.append(replace(chance, limit=threshold, alarm="warning"))
        return readouts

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
