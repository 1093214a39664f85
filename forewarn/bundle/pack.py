"""Making the bundle from the stages' results."""

from typing import TypeVar

import numpy as np
import pandas as pd

import forewarn
from forewarn.alarms.policy import Policy
from forewarn.analyses.forecast.forecaster import Forecaster
from forewarn.analyses.health.monitor import HealthMonitor
from forewarn.analyses.risk.model import RiskModel
from forewarn.bundle.bundle import Bundle
from forewarn.core.errors import UnsupportedError
from forewarn.core.params import Params
from forewarn.dataset.dataset import TIME, UNIT, Dataset
from forewarn.dataset.split import Split
from forewarn.features.drift import Usual
from forewarn.features.lives import TEST_SUFFIX, Lives, fingerprint

Part = TypeVar("Part")


def pack(
    table: pd.DataFrame,
    dataset: Dataset,
    split: Split,
    params: Params,
    parts: tuple[RiskModel | str, HealthMonitor | str, Forecaster | str],
) -> Bundle:
    """Each part is a model, or the reason that there is none."""
    if all(isinstance(part, str) for part in parts):
        raise UnsupportedError(
            "no model could be made. Risk: {} Health: {} Forecast: {}".format(*parts)
        )
    schema, baseline = dataset.schema, dataset.baseline_readings(params.history)
    readings = table[[TIME, *schema.sensors]]
    provenance: dict[str, str | int] = {
        "forewarn": forewarn.__version__,
        "data": params.data.path,
        "rows": len(table),
        "training_rows": int(split.train.sum()),
        "readings_hash": f"{pd.util.hash_pandas_object(readings).to_numpy().sum():016x}",
    }
    return Bundle(
        provenance,
        schema,
        Policy.of(params.alarm, schema, dataset.horizon),
        baseline,
        known_lives(table, dataset, baseline),
        Usual.of(table.loc[split.train, schema.sensors].to_numpy(float)),
        params.label,
        params.log,
        _made(parts[0]),
        _made(parts[1]),
        _made(parts[2]),
    )


def _made(part: Part | str) -> Part | None:
    return None if isinstance(part, str) else part


def known_lives(table: pd.DataFrame, dataset: Dataset, baseline: int) -> Lives:
    """Test machines are among them: a baseline is a machine's own past, not something learned."""
    schema = dataset.schema
    stretches = dataset.stretches(table, 1, baseline) if schema.series else []
    names = {stretch.machine for stretch in stretches}
    starts = table.groupby(UNIT, observed=True)[TIME].min()
    count_from_new = schema.clock.kind == "counter" and starts.max() <= baseline * schema.clock.step
    namesakes = {
        own.machine: np.unique([fingerprint(reading) for reading in own.values])
        for own in stretches
        if own.machine + TEST_SUFFIX in names
    }
    lives, shape = [stretch.life for stretch in stretches], (-1, len(schema.sensors))
    return Lives(
        machines=[stretch.machine for stretch in stretches],
        born=np.array([life.born for life in lives], float),
        seen=np.array([life.baseline_rows for life in lives], int),
        totals=np.reshape([life.totals for life in lives], shape),
        counts=np.reshape([life.counts for life in lives], shape),
        repairs=dataset.repairs,
        new_until=float(starts.max()) if count_from_new else None,
        namesakes=namesakes,
    )
