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
        from forewarn.analyses.structure.modes import find_modes
        from forewarn.analyses.structure.sample import training_sample
        from forewarn.analyses.structure.sensors import map_sensors

        sample, schema = training_sample(data), data.dataset.schema
        corrected = sample.corrected if data.transforms.conditions else None
        modes = find_modes(sample.readings, sample.label, params.cluster, corrected)
        # Left in, a change of load would make nearly all sensors look alike.
        watched = sample.corrected.drop(columns=_conditions(data))
        sensors = map_sensors(watched, sample.machine, schema.series, params.cluster)
        return Fit(None, (sample, modes, sensors))

    def evaluate(self, fit: Fit, data: "PreparedData", params: Params) -> Study:
        import pandas as pd

        from forewarn.analyses.structure.worth import one_per_group

        (sample, modes, sensors), worth = fit.notes, pd.DataFrame()
        if sensors and len(sensors.kept) < len(sensors.sensors) and not data.split.no_risk_model:
            worth = one_per_group(sample, sensors)
        corrected = data.transforms.conditions is not None
        return self.study_type()(modes, sensors, _conditions(data), corrected, worth)

    def report(self, study: Any, dataset: "Dataset", split: "Split", plots: Path) -> "Section":
        from forewarn.analyses.structure.figures import draw_modes, draw_sensors
        from forewarn.analyses.structure.report import structure_section

        draw_modes(study.modes, plots)
        if study.sensors:
            draw_sensors(study.sensors, plots)
        return structure_section(study, split.training_rows, plots)


def _conditions(data: "PreparedData") -> list[str]:
    """The sensors that are operating conditions."""
    conditions = data.transforms.conditions
    return [data.dataset.schema.sensors[at] for at in conditions.sensors] if conditions else []


ANALYSIS = SensorMapping()
