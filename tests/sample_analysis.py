"""A whole analysis in one module: an alarm when a sensor passes its highest training reading."""

from dataclasses import dataclass

import numpy as np

from forewarn.alarms.policy import Policy
from forewarn.analyses.base import Analysis, Fit
from forewarn.core.params import Section, param
from forewarn.presentation import section
from forewarn.scoring.model import Alarm, Assessment


class Overload(Section):
    """An alarm on record readings."""

    sensor: int = param(0, "the position of the sensor to watch")


@dataclass(frozen=True)
class Record:
    sensor: int
    highest: float

    columns = ("load",)
    alarm = Alarm("overload", "overload_reason", Policy())

    def assess(self, batch, earlier):
        load = batch.values[:, self.sensor] / self.highest
        return Assessment({"load": load}, load - 1, lambda on: [np.full(len(on), "a record")])


@dataclass(frozen=True)
class OverloadStudy:
    metrics: dict[str, float]


class OverloadAnalysis(Analysis):
    name, title, stage = "overload", "Overload", "overload"
    sections = {"overload": Overload}  # noqa: RUF012

    def model_type(self):
        return Record

    def study_type(self):
        return OverloadStudy

    def fit(self, data, params):
        table, sensor = data.sample(), params.overload.sensor
        train = table[data.rows_on("train", table)]
        return Fit(Record(sensor, float(train[data.dataset.schema.sensors[sensor]].max())))

    def evaluate(self, fit, data, params):
        _, scores = data.score([fit.model])
        return OverloadStudy({"highest_load": float(scores["load"].max())})

    def report(self, study, dataset, split, plots):
        return section.Section(self.title, f"The load reached {study.metrics['highest_load']:.2f}.")


ANALYSIS = OverloadAnalysis()
