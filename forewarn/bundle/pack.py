"""Making the bundle from the stages' results."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import forewarn
from forewarn.analyses import analyses
from forewarn.analyses.prepared import PreparedData
from forewarn.bundle.bundle import Bundle
from forewarn.core.arrays import Array
from forewarn.core.errors import UnsupportedError
from forewarn.core.params import Params
from forewarn.dataset.dataset import ACTIVE, LIFE, TIME, Dataset
from forewarn.dataset.lives import TEST_SUFFIX
from forewarn.features.batch import PATIENCE
from forewarn.features.drift import DriftReference
from forewarn.features.lives import KnownLives


def pack(data: PreparedData, params: Params, parts: dict[str, Any]) -> Bundle:
    """Each of `parts` is an analysis's frozen model, or the reason that there is none."""
    models = {name: part for name, part in parts.items() if not isinstance(part, str)}
    if not models:
        reasons = " ".join(f"{analyses()[name].title}: {why}" for name, why in parts.items())
        raise UnsupportedError(f"no model could be made. {reasons}")
    rows, digests, latest, baselines = zip(*data.map(_summary, None, "baselines"), strict=True)
    provenance: dict[str, str | int] = {
        "forewarn": forewarn.__version__,
        "data": params.data.path,
        "rows": sum(rows),
        "training_rows": data.split.training_rows,
        "readings_hash": f"{sum(digests) % 2**64:016x}",
    }
    if (clock := data.dataset.schema.clock).kind == "dates":
        provenance["trained_until"] = clock.say_time(max(latest))
    sample = data.sample()
    train = sample[data.rows_on("train", sample)]
    readings = train[data.dataset.schema.sensors].to_numpy(float)
    life = train[LIFE].to_numpy() if data.dataset.schema.series else np.arange(len(train))
    return Bundle(
        provenance,
        replace(
            data.transforms, lives=_with_baselines(data.transforms.lives, np.vstack(baselines))
        ),
        DriftReference.from_readings(readings, life),
        params.label,
        params.log,
        models,
        replace(data.dataset.records, complete_until=_last_time(data.dataset)),
    )


def _last_time(dataset: Dataset) -> float:
    """Of any reading. Where each machine counts its own time, none is the last."""
    is_dated = dataset.schema.clock.kind == "dates"
    return float(dataset.lives["last_reading"].max() if is_dated else np.finfo(float).max)


def _summary(data: PreparedData, table: pd.DataFrame, _: None) -> tuple[int, int, float, Array]:
    """A partition's rows, their digest, its last training time, and each life's baseline.

    A baseline is the readings seen, then their sums and counts by sensor.
    """
    schema = data.dataset.schema
    digest = pd.util.hash_pandas_object(table[[TIME, *schema.sensors]]).to_numpy().sum()
    baselines: dict[int, Array] = {}
    if schema.series:
        place = table[ACTIVE].groupby(table[LIFE]).cumsum()
        early = table[place <= PATIENCE * data.transforms.baseline]
        for batch in data.batches(early):
            life = early[LIFE].to_numpy()[batch.rows]
            state = np.column_stack([batch.life_position + 1, *batch.baseline_sums])
            last = np.diff(life, append=-1) != 0
            baselines |= dict(zip(life[last].tolist(), state[last], strict=True))
    columns = 1 + 2 * len(schema.sensors)
    latest = table[TIME].to_numpy()[data.rows_on("train", table)].max(initial=-np.inf)
    return (
        len(table),
        int(digest),
        float(latest),
        np.reshape(list(baselines.values()), (-1, columns)),
    )


def _with_baselines(lives: KnownLives, baselines: Array) -> KnownLives:
    """Test machines are among them: a baseline is a machine's own past, not something learned."""
    totals, counts = np.hsplit(baselines[:, 1:], 2)
    return replace(
        lives,
        seen=baselines[:, 0].astype(int),
        totals=totals,
        counts=counts,
        # Of two namesakes the training machine is gone, so new readings are the test machine's.
        successors={
            name.removesuffix(TEST_SUFFIX): name
            for name in lives.machines
            if name.endswith(TEST_SUFFIX)
        },
    )
