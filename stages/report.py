"""Write report.html and its tables from the saved results."""

from pathlib import Path

from forewarn.analyses.forecast.figures import draw_forecast
from forewarn.analyses.forecast.report import forecast_section
from forewarn.analyses.forecast.results import ForecastStudy
from forewarn.analyses.health.figures import draw_health
from forewarn.analyses.health.report import health_section
from forewarn.analyses.health.results import HealthStudy
from forewarn.analyses.risk.evaluate import Evaluation
from forewarn.analyses.risk.explain import Explanation
from forewarn.analyses.risk.report import RiskResults, risk_section
from forewarn.analyses.risk.results import Backtest, Comparison, Selection
from forewarn.analyses.risk.threshold import Operating
from forewarn.analyses.risk.training import Training
from forewarn.analyses.structure.figures import draw_modes, draw_sensors
from forewarn.analyses.structure.report import structure_section
from forewarn.analyses.structure.results import Structure
from forewarn.core import archive, files
from forewarn.core.params import Params
from forewarn.dataset.dataset import Dataset
from forewarn.dataset.profile import Profile
from forewarn.dataset.split import Split
from forewarn.project import stage
from forewarn.report.data import data_section
from forewarn.report.page import render


def main(params: Params) -> None:
    dataset = archive.load("data/dataset.zip", Dataset)
    split = archive.load("data/split.zip", Split)
    plots, clock, sections, skipped = Path("plots"), dataset.schema.clock, [], {}

    if isinstance(evaluation := archive.load_or_reason("data/evaluation.zip", Evaluation), str):
        skipped["Failure risk"] = evaluation
    else:
        results = RiskResults(
            archive.load("data/training.zip", Training),
            archive.load("data/comparison.zip", Comparison),
            archive.load("data/selection.zip", Selection),
            archive.load("data/operating.zip", Operating),
            evaluation,
            archive.load("data/explanation.zip", Explanation),
            archive.load("data/backtest.zip", Backtest),
        )
        sections.append(risk_section(results, split, plots / "risk"))

    if isinstance(forecast := archive.load_or_reason("data/forecast.zip", ForecastStudy), str):
        skipped["Early warning"] = forecast
    else:
        draw_forecast(forecast, clock, plots / "forecast")
        sections.append(forecast_section(forecast, clock, plots / "forecast"))

    if isinstance(health := archive.load_or_reason("data/health.zip", HealthStudy), str):
        skipped["The health monitor"] = health
    else:
        draw_health(health, dataset, plots / "health")
        sections.append(health_section(health, dataset, plots / "health"))

    if isinstance(structure := archive.load_or_reason("data/structure.zip", Structure), str):
        skipped["The sensor map"] = structure
    else:
        draw_modes(structure.modes, plots / "structure")
        if structure.sensors:
            draw_sensors(structure.sensors, plots / "structure")
        sections.append(structure_section(structure, int(split.train.sum()), plots / "structure"))

    sections.append(
        data_section(archive.load("data/profile.zip", Profile), dataset, split, plots / "data")
    )
    for name in ("forecast", "health", "structure"):
        if not (plots / name).exists():
            stage.note_skipped(plots / name, "The report says why there are no figures.")
    for section in sections:
        for name, table in section.tables.items():
            files.write_csv(f"tables/{name}.csv", table)
    files.write_text("report.html", render(params.report, sections, skipped))
    files.write_text("data/headline.txt", f"{sections[0].conclusion}\n")
    print(f"{sections[0].conclusion}\nThe report: {Path('report.html').resolve()}")


if __name__ == "__main__":
    stage.run(main)
