"""The sensor map as an analysis."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from forewarn.analyses.base import Analysis, Fit, Study
from forewarn.analyses.structure.params import Cluster
from forewarn.core.params import Params

if TYPE_CHECKING:
    from forewarn.analyses.prepared import PreparedData
    from forewarn.dataset.dataset import Dataset
    from forewarn.dataset.split import Split
    from forewarn.presentation.section import Section


class SensorMapping(Analysis):
    """Which sensors move together, and are there operating modes?"""

    name, title, stage = "structure", "Sensor map", "cluster"
    sections: ClassVar = {"cluster": Cluster}

    def study_type(self) -> type:
        from forewarn.analyses.structure.results import Structure

        return Structure

    def fit(self, data: "PreparedData", params: Params) -> Fit:
        from forewarn.analyses.structure.study import study_structure

        sample = data.sample()
        train = sample[data.rows_on("train", sample)]
        return Fit(None, study_structure(train, data.dataset, params.cluster))

    def evaluate(self, fit: Fit, data: "PreparedData", params: Params) -> Study:
        import pandas as pd

        from forewarn.analyses.risk.training import prepare
        from forewarn.analyses.structure.study import one_per_group

        (modes, sensors), reduced = fit.notes, pd.DataFrame()
        if sensors and len(sensors.kept) < len(sensors.sensors) and not data.split.no_risk_model:
            training, matrix = prepare(data, params.history)
            problem = training.problem(matrix, params.compare)
            reduced = one_per_group(problem, training.features, sensors)
        return self.study_type()(modes, sensors, reduced)

    def report(self, study: Any, dataset: "Dataset", split: "Split", plots: Path) -> "Section":
        from forewarn.analyses.structure.figures import draw_modes, draw_sensors
        from forewarn.analyses.structure.report import structure_section

        draw_modes(study.modes, plots)
        if study.sensors:
            draw_sensors(study.sensors, plots)
        return structure_section(study, split.training_rows, plots)


ANALYSIS = SensorMapping()
