"""Gathering healthy rows to learn from, a partition at a time."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from forewarn.analyses.health.bands import Bands, share_of_life
from forewarn.analyses.health.healthy_rows import HealthyRows
from forewarn.analyses.health.inputs import Inputs
from forewarn.analyses.health.self_scaling import SelfScaling
from forewarn.analyses.health.unlabelled_faults import find_faults, find_spikes, fleet_reach
from forewarn.analyses.health.wander import BRIEF_ROWS, BRIEF_SECONDS
from forewarn.analyses.prepared import PreparedData
from forewarn.core.arrays import Array, runs
from forewarn.core.errors import UnsupportedError
from forewarn.dataset.dataset import LABEL, LIFE, TIME, UNIT

# "baselines" are each machine's first readings, whatever their label or side.
Rows = Literal["train", "baselines"]

LEAST_ROWS = 30
LEAST_KNOWN_ROWS = 2 * LEAST_ROWS  # of a machine that is to be judged at its own levels
_LEFT_OUT = {"machine": str, "start": float, "end": float, "readings": int}
_TRUSTED_SHARE = 0.5  # of an unlabelled life: wear comes later


@dataclass(frozen=True)
class Request:
    """Which rows are wanted."""

    inputs: Inputs
    bands: Bands
    rows: Rows
    most: int  # of each machine, or of each partition of snapshots
    every: int = 1  # of so many partitions one gives its rows, and the others only their means
    self_scaling: SelfScaling | None = None
    screened: bool = True  # of spikes and, unless the user vouched for a period, of faults


@dataclass(frozen=True)
class Collected:
    """A bounded sample of the healthy rows."""

    rows: HealthyRows
    machines: list[str]  # by their numbers in `rows`
    count: int  # of healthy rows, before sampling
    left_out: pd.DataFrame  # machine, start, end and readings of each stretch that looked faulty
    means: pd.DataFrame  # machines with enough rows, by name, × inputs; also those not in `rows`


def collect(data: PreparedData, request: Request) -> Collected:
    """Raises `UnsupportedError` if too few rows are healthy."""
    parts = [
        replace(part, rows=part.rows.take(np.arange(0))) if number % request.every else part
        for number, part in enumerate(data.map(_of_partition, request, "partitions read"))
    ]
    count = sum(part.count for part in parts)
    if count < LEAST_ROWS:
        raise UnsupportedError(
            f"only {count} training rows are healthy; the monitor needs {LEAST_ROWS}."
        )
    machines: list[str] = []
    numbered = []
    for part in parts:
        numbered.append(replace(part.rows, machine=part.rows.machine + len(machines)))
        machines += part.machines
    left_out = pd.concat([part.left_out for part in parts], ignore_index=True)
    means = pd.concat([part.means for part in parts])
    return Collected(HealthyRows.joined(numbered), machines, count, left_out, means)


def _of_partition(data: PreparedData, table: pd.DataFrame, request: Request) -> Collected:
    schema, bands = data.dataset.schema, request.bands
    on_side = data.rows_on("train" if request.rows == "train" else "all", table)
    every = _as_rows(data, table, on_side, request)
    healthy = _healthy(data.split.censored(table), every, on_side, request, schema.series)
    vouched_for = bool(bands.first_period) or request.rows == "baselines"
    trusted = healthy if bands.labelled else _early(table, healthy, schema.clock.kind == "dates")

    positions, codes = np.flatnonzero(healthy), table[UNIT].cat.codes.to_numpy()
    groups = [positions[run] for run in runs(codes[positions])] if schema.series else [positions]
    names = [str(table[UNIT].cat.categories[codes[group[0]]]) for group in groups if len(group)]
    finds_faults = request.screened and schema.series and not vouched_for
    reach = (
        fleet_reach([every.values[group[trusted[group]]] for group in groups])
        if finds_faults
        else None
    )
    kept, left_out, count = [every.take(positions[:0])], [], 0
    for number, (name, group) in enumerate(zip(names, groups, strict=False)):
        rows = replace(every.take(group), machine=np.full(len(group), number))
        if request.screened:
            rows.values[find_spikes(rows.values, schema.series)] = np.nan
        if finds_faults:
            faulty = find_faults(rows.values, trusted[group], _restarts(every, group), reach)
            faults = [rows.time[run] for run in runs(faulty) if faulty[run.start]]
            left_out += [(name, times[0], times[-1], len(times)) for times in faults]
            rows = rows.take(~faulty)
        count += len(rows)
        kept.append(rows.thinned(request.most))
    stretches = pd.DataFrame(left_out, columns=list(_LEFT_OUT)).astype(_LEFT_OUT)
    joined = HealthyRows.joined(kept)
    by_machine = pd.DataFrame(joined.values).groupby(np.array(names, object)[joined.machine])
    means = by_machine.mean()[by_machine.size() >= LEAST_KNOWN_ROWS]
    return Collected(joined, names, count, stretches, means)


def _restarts(every: HealthyRows, machine: Array) -> Array:
    """Which of a machine's rows, given as positions, are the first after an outage or a repair."""
    return np.asarray(~every.follows[machine] & (machine > machine[0]))


def _healthy(
    table: pd.DataFrame, every: HealthyRows, on_side: Array, request: Request, series: bool
) -> Array:
    """Which rows are healthy as far as the labels and the params say, and have most readings."""
    bands = request.bands
    healthy = on_side & (2 * np.isnan(every.values).sum(axis=1) <= every.values.shape[1])
    if request.rows == "baselines":
        first_life = table[LIFE].where(on_side).groupby(table[UNIT], observed=True).transform("min")
        return np.asarray(healthy & every.in_baseline & (every.life == first_life.to_numpy()))
    healthy &= bands.of_rows(table) == bands.healthy
    if series and bands.labelled and not bands.edges:
        healthy &= ~_after_failure(table, healthy)
    return np.asarray(healthy)


def _early(table: pd.DataFrame, wanted: Array, dated: bool) -> Array:
    """The first half of each life. Of a record of minutes it takes more to show what is usual."""
    life = table[LIFE].to_numpy()
    elapsed = table[TIME] - table[TIME].groupby(life).transform("min")
    brief = (elapsed < BRIEF_SECONDS) & (
        pd.Series(wanted, table.index).groupby(life).cumsum() <= BRIEF_ROWS
    )
    return np.asarray((share_of_life(table, wanted) <= _TRUSTED_SHARE) | (brief & dated))


def _after_failure(table: pd.DataFrame, healthy: Array) -> Array:
    """Rows after a life's first marked failure, unless they are most of its `healthy` ones.

    A mark ends when the cause is removed, and the machine may take far longer to settle.
    """
    life = table[LIFE].to_numpy()
    after = (table[LABEL] == 1).groupby(life).cummax().to_numpy()
    share = pd.Series(np.where(healthy, after, np.nan)).groupby(life).transform("mean").to_numpy()
    return np.asarray(after & (share <= 0.5))


def _as_rows(
    data: PreparedData, table: pd.DataFrame, wanted: Array, request: Request
) -> HealthyRows:
    """All the table's rows, as the monitor would see them; NaN where it would not."""
    inputs = request.inputs
    values, baseline = np.full((2, len(table), len(inputs.columns)), np.nan)
    in_baseline, follows = np.zeros((2, len(table)), bool)
    for batch in data.batches(table, wanted):
        found = inputs.transform(batch)
        if request.self_scaling:
            mean, scatter, usable = request.self_scaling.learn(found, batch)
            found = np.where(
                (usable & ~batch.in_baseline)[:, None], (found - mean) / scatter, np.nan
            )
        values[batch.rows] = found
        if data.dataset.schema.series:
            baseline[batch.rows] = np.where(
                batch.has_baseline[:, None], inputs.baseline(batch), np.nan
            )
            in_baseline[batch.rows], follows[batch.rows] = batch.in_baseline, batch.position > 0
    machine, life = np.zeros(len(table), int), table[LIFE].to_numpy()
    return HealthyRows(
        values, baseline, in_baseline, machine, life, table[TIME].to_numpy(), follows
    )
