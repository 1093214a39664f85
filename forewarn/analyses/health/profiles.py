"""Choosing from healthy rows how much of a machine's own character the monitor should learn.

A machine of which nothing is known is compared with the fleet. If machines differ, one whose first
readings were seen is compared with those, as far as first readings have proved to foretell later
ones. One that was in training gets its offsets from all its healthy rows, or a model of its own
where that predicts its held-out readings clearly better.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from forewarn.analyses.health.chart_monitor import ChartMonitor, Profile
from forewarn.analyses.health.collect import LEAST_KNOWN_ROWS, LEAST_ROWS, Collected
from forewarn.analyses.health.fit_charts import ChartSettings, fit_profile
from forewarn.analyses.health.fit_model import shrunk_covariance
from forewarn.analyses.health.healthy_rows import BLOCKS, HealthyRows
from forewarn.analyses.health.self_scaling import SelfScaling
from forewarn.core.arrays import Array, mean_and_scale, ratio, runs
from forewarn.features.lives import LEAST_LIVES

MOST_MACHINE_MODELS = 40
_WORTHWHILE = 0.1  # share of some input's variance that offsets must explain
_LEAST_MODEL_ROWS = 200
_ROWS_PER_INPUT = 10
_CLEARLY_BETTER = 0.5  # in mean log-likelihood of a reading


def with_baseline_profile(
    monitor: ChartMonitor, rows: HealthyRows, settings: ChartSettings
) -> ChartMonitor:
    """Adds a profile for machines whose first readings were seen, if those are worth knowing."""
    later = rows.take(~rows.in_baseline & ~np.isnan(rows.baseline).all(axis=1))
    if len(later) < LEAST_ROWS:
        return monitor
    origin = mean_and_scale(later.values)[0]
    gain = _baseline_gain(later, origin)
    if gain is None:
        return monitor
    values = later.values - gain * np.nan_to_num(later.baseline - origin)
    later = replace(later, values=values).thinned(settings.most_rows)
    profile = fit_profile(later, later.blocks_of_machines(), settings)
    profile = replace(profile, baseline_gain=gain, origin=origin, waits_for_baseline=True)
    return replace(
        monitor, profiles=[*monitor.profiles, profile], with_baseline=len(monitor.profiles)
    )


def with_self_scaled_profile(
    monitor: ChartMonitor, scaling: SelfScaling, rows: HealthyRows, settings: ChartSettings
) -> ChartMonitor:
    """Adds a profile of `rows` that have each been measured in their own machine's scatter."""
    rows, exact = rows.thinned(settings.most_rows), np.zeros(rows.values.shape[1])
    profile = fit_profile(
        rows, rows.blocks_of_machines(), replace(settings, instrument_error=exact)
    )
    return replace(
        monitor,
        profiles=[*monitor.profiles, replace(profile, waits_for_baseline=True)],
        self_scaling=scaling,
        self_scaled=len(monitor.profiles),
    )


def with_known_machines(
    monitor: ChartMonitor, healthy: Collected, settings: ChartSettings, own_models: bool
) -> ChartMonitor:
    """Adds offsets, or with `own_models` perhaps a whole model, for each machine in training."""
    has_enough = np.bincount(healthy.rows.machine) >= LEAST_KNOWN_ROWS
    rows = healthy.rows.take(has_enough[healthy.rows.machine])
    machines = np.unique(rows.machine)
    if len(machines) < 2:
        return monitor
    origin, block = mean_and_scale(rows.values)[0], rows.blocks_of_time()
    # A row's offset comes from its machine's other blocks, as it will for the rows to come.
    offset = _mean_of_others(rows.values - origin, rows.machine, block)
    shrinkage = _slope(offset, rows.values - origin)
    in_other_lives = _mean_of_others(rows.values - origin, rows.machine, rows.life)
    shared = replace(
        rows,
        values=rows.values - shrinkage * offset,
        baseline=rows.baseline - shrinkage * in_other_lives,
        follows=rows.follows & (np.diff(block, prepend=-1) == 0),
    )
    if own_models and len(machines) <= MOST_MACHINE_MODELS:
        distinct = _distinct_machines(shared, block)
        monitor = with_machine_models(
            monitor, rows.take(np.isin(rows.machine, distinct)), healthy.machines, settings
        )
        machines = np.setdiff1d(machines, distinct)
    if not len(machines) or not _is_worthwhile(rows.values, shared.values):
        return monitor

    lives = pd.Series(rows.life).groupby(rows.machine).transform("nunique").to_numpy()
    gain = _baseline_gain(shared.take((lives > 1) & ~rows.in_baseline), origin)
    if gain is not None:
        early = np.nan_to_num(rows.baseline - origin - shrinkage * offset)
        shared = replace(shared, values=shared.values - gain * early)
    shared = shared.take(np.isin(shared.machine, machines)).thinned(settings.most_rows)
    profile = fit_profile(shared, _blocks_in_turn(shared), settings)
    means = healthy.means.drop(list(monitor.of_machine), errors="ignore")
    offsets = (means - origin).fillna(0) * shrinkage
    return replace(
        monitor,
        profiles=[*monitor.profiles, replace(profile, baseline_gain=gain, origin=origin)],
        of_machine=monitor.of_machine | dict.fromkeys(offsets.index, len(monitor.profiles)),
        offsets=dict(zip(offsets.index, offsets.to_numpy().tolist(), strict=True)),
    )


def with_machine_models(
    monitor: ChartMonitor,
    rows: HealthyRows,
    names: list[str],
    settings: ChartSettings,
    waits_for_baseline: bool = False,
) -> ChartMonitor:
    """Adds a profile for each machine among `rows`, from its rows alone."""
    profiles: list[Profile] = list(monitor.profiles)
    of_machine = dict(monitor.of_machine)
    for run in runs(rows.machine):
        machine = rows.take(np.arange(run.start, run.stop))
        if len(machine) >= LEAST_ROWS:
            of_machine[names[machine.machine[0]]] = len(profiles)
            profile = fit_profile(machine, machine.blocks_of_time(), settings)
            profiles.append(replace(profile, waits_for_baseline=waits_for_baseline))
    return replace(monitor, profiles=profiles, of_machine=of_machine)


def _blocks_in_turn(rows: HealthyRows) -> Array:
    """Blocks of time, unless thinning has left each machine too few rows to cut up."""
    is_long = len(rows) >= _LEAST_MODEL_ROWS * BLOCKS * len(np.unique(rows.machine))
    return rows.blocks_of_time() if is_long else rows.blocks_of_machines()


def _mean_of_others(values: Array, machine: Array, group: Array) -> Array:
    """For each row, the mean of its machine's rows outside its group; 0 where there are none."""
    frame = pd.DataFrame(values)
    whole, part = frame.groupby(machine), frame.groupby([machine, group])
    total = whole.transform("sum") - part.transform("sum")
    return ratio(
        total.to_numpy(), (whole.transform("count") - part.transform("count")).to_numpy(), 0.0
    )


def _slope(early: Array, later: Array) -> Array:
    """For each column, the share of `early` that shows in `later`, between 0 and 1."""
    product, square = np.nansum(early * later, axis=0), np.nansum(early**2, axis=0)
    return ratio(product, square, 0.0).clip(0, 1)


def _baseline_gain(later: HealthyRows, origin: Array) -> Array | None:
    """How far each input stays where a life's baseline was. None if no input clearly does."""
    early, mean = (
        pd.DataFrame(values - origin).groupby(later.life).mean().fillna(0).to_numpy()
        for values in (later.baseline, later.values)
    )
    if (lives := len(early)) < LEAST_LIVES:
        return None
    slope = _slope(early, mean)
    # Few lives line up by chance. This is close to a one-sided t test at 1%.
    explained, left = ((slope * early) ** 2).sum(axis=0), ((mean - slope * early) ** 2).sum(axis=0)
    gain = slope * (explained * (lives - 2) > left * 6 * (1 + 8 / (lives - 2)))
    corrected = later.values - gain * np.nan_to_num(later.baseline - origin)
    return gain if _is_worthwhile(later.values, corrected) else None


def _is_worthwhile(before: Array, after: Array) -> bool:
    return bool(
        (mean_and_scale(after)[1] ** 2 < (1 - _WORTHWHILE) * mean_and_scale(before)[1] ** 2).any()
    )


def _distinct_machines(rows: HealthyRows, block: Array) -> list[int]:
    """Those whose held-out readings are clearly likelier under their own covariance.

    If most are, the rest have no more in common, and all that have enough rows are named.
    """
    centre, scale = mean_and_scale(rows.values)
    scaled = np.nan_to_num((rows.values - centre) / scale)
    pooled = [shrunk_covariance(scaled[block != number], 0) for number in range(BLOCKS)]
    distinct, eligible = [], []
    for run in runs(rows.machine):
        values, blocks = scaled[run], block[run]
        if len(values) < max(_LEAST_MODEL_ROWS, _ROWS_PER_INPUT * values.shape[1]):
            continue
        gains = [
            _log_likelihood(
                values[blocks == number], shrunk_covariance(values[blocks != number], 0)
            )
            - _log_likelihood(values[blocks == number], pooled[number])
            for number in range(BLOCKS)
        ]
        eligible.append(int(rows.machine[run.start]))
        if np.median(gains) > _CLEARLY_BETTER:
            distinct.append(eligible[-1])
    return eligible if 2 * len(distinct) > len(eligible) else distinct


def _log_likelihood(centred: Array, covariance: Array) -> float:
    distances = (centred @ np.linalg.inv(covariance) * centred).sum(axis=1)
    return float(-(distances.mean() + np.linalg.slogdet(covariance)[1]) / 2)
