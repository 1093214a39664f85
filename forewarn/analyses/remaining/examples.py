"""The training lives, and a sample of their readings with what became of each."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forewarn.analyses.prepared import PreparedData
from forewarn.analyses.remaining.inputs import Inputs, RecordInputs, age_score
from forewarn.analyses.remaining.metrics import Outcomes
from forewarn.analyses.remaining.survival import Lifetimes
from forewarn.analyses.risk.record_features import RecordFeatures
from forewarn.core.arrays import Array, at_random, evenly
from forewarn.dataset.dataset import LEFT, LIFE

_MOST_PARTITIONS = 8  # that the sample is drawn from
_SCALING_ROWS = 20_000


@dataclass(frozen=True)
class Examples:
    """A sample of the training readings, and the lives that they come from."""

    levels: Array  # (rows, scales + baseline, sensors)
    context: Array  # (rows, features)
    age_score: Array
    left: Array  # until its life failed or was last seen
    life: Array  # a position in `lives`
    lives: Lifetimes
    machine: Array  # of each life
    typical_life: float

    @property
    def outcomes(self) -> Outcomes:
        """What became of each reading."""
        return Outcomes(self.left, self.lives.failed[self.life])

    @property
    def failed_lives(self) -> Array:
        """The positions of the lives that failed and have a reading in the sample."""
        return np.unique(self.life[self.outcomes.failed])

    def groups(self, least: int) -> Array:
        """Each life's machine, from 0, or the life itself if fewer than `least` machines failed."""
        if len(np.unique(self.machine[self.failed_lives])) < least:
            return np.arange(len(self.machine))
        return np.unique(self.machine, return_inverse=True)[1]


def lives_seen(data: PreparedData) -> pd.DataFrame:
    """The lives with readings, and the `origin` from which a model counts each one's time."""
    lives = data.dataset.lives[data.dataset.lives["readings"] > 0]
    born = pd.Series(data.transforms.lives.born, lives.index)
    return lives.assign(origin=born.fillna(lives["first_reading"]))


def training_lives(data: PreparedData) -> pd.DataFrame:
    """The lives as they stood when each machine's held-out readings began."""
    split, lives = data.split, lives_seen(data)
    machines = split.spans["machine"].astype(str)
    cut = lives["machine"].map(split.held_out_from).astype(float).fillna(np.inf)
    lives = lives.assign(
        censored=lives["censored"] | (lives["end"] >= cut), end=np.minimum(lives["end"], cut)
    )
    trains = lives["machine"].isin(machines[split.of_span.train])
    return lives[trains & (lives["first_reading"] < cut)]


def lifetimes(lives: pd.DataFrame, step: float) -> Lifetimes:
    """Of rows of `lives_seen`. A life of one reading lasted half a `step`."""
    entry = (lives["first_reading"] - lives["origin"]).to_numpy()
    exit = np.maximum((lives["end"] - lives["origin"]).to_numpy(), entry + step / 2)
    return Lifetimes(entry, exit, ~lives["censored"].to_numpy(), lives["start_known"].to_numpy())


def fit_inputs(data: PreparedData, typical_life: float) -> Inputs:
    """Scales each sensor by a thin sample of the training rows."""
    table = data.sample()
    train = np.flatnonzero(data.rows_on("train", table))
    table = table.iloc[train[evenly(len(train), _SCALING_ROWS)]]
    conditions = list(data.transforms.conditions.sensors) if data.transforms.conditions else []
    parts, batches = [], []
    for batch in data.batches(table):
        batches.append(batch)
        parts.append(part := batch.corrected.copy())
        part[:, conditions] = batch.values[:, conditions]
    inputs = Inputs.from_readings(np.vstack(parts), conditions, typical_life)
    records = RecordFeatures.from_training_rows(table, data.dataset)
    if not records.described:
        return inputs
    return replace(inputs, records=RecordInputs.from_batches(records, batches))


def sample_examples(
    data: PreparedData, lives: pd.DataFrame, inputs: Inputs, most: int, seed: int
) -> Examples:
    """At most `most` readings of the `training_lives`, drawn at random."""
    shared = inputs, lives.index, most, seed
    parts = data.in_part(_MOST_PARTITIONS).map(_sample, shared, "partitions sampled")
    batches = [batch for part in parts for batch in part]
    columns = [np.concatenate(column) for column in zip(*batches, strict=True)]
    rows = at_random(np.arange(len(columns[0])), most, seed)
    levels, context, ages, time, life = (column[rows] for column in columns)
    life = lives.index.get_indexer(life)
    return Examples(
        levels,
        context,
        ages,
        np.maximum(lives["end"].to_numpy()[life] - time, 0),
        life,
        lifetimes(lives, data.dataset.schema.clock.step),
        lives["machine"].to_numpy(str),
        inputs.typical_life,
    )


def _sample(
    data: PreparedData, table: pd.DataFrame, shared: tuple[Inputs, pd.Index, int, int]
) -> list[tuple[Array, ...]]:
    inputs, lives, most, seed = shared
    usable = data.rows_on("train", table) & (table[LIFE].isin(lives) & table[LEFT].notna())
    wanted = np.zeros(len(table), bool)
    wanted[at_random(np.flatnonzero(usable), most, seed)] = True
    parts = []
    for batch in data.batches(table, wanted):
        columns = (
            *inputs.transform(batch),
            age_score(batch.age, batch.observed),
            batch.time,
            table[LIFE].to_numpy()[batch.rows],
        )
        parts.append(tuple(column[wanted[batch.rows]] for column in columns))
    return parts
