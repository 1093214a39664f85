"""Finding spikes and faults among one machine's training rows, so that they are not learned.

A fault is a lasting departure far beyond the machine's usual scatter that happens only once or a
few times. One that keeps coming back is a way in which the machine normally runs.
"""

import numpy as np

from forewarn.analyses.health.charts import WINDOW
from forewarn.analyses.health.wander import BRIEF_ROWS
from forewarn.core.arrays import Array, evenly, medians, runs
from forewarn.features.windows import window_mean

_MAD_TO_STD = 1.4826
_LEAST_ROWS = 4 * WINDOW
_MOST_REFERENCE_ROWS = 2_000
_SPIKE = 10  # standard deviations
_MOST_SPIKES = 0.02  # share of a sensor's readings
_APART = 5  # times the distance within which all other readings lie
_MOST_WILD_SNAPSHOTS = 0.004  # no alarm policy will hold these back in service
_FAR = 6  # standard deviations of the recent mean ...
_LEAST_SHIFT = 3  # ... and of single readings
_BRIEF_GAIN = 20
_ONSET = 1 / 3  # of that distance: where a fault is taken to begin and end
_MOST_EPISODES = 4
_LEAST_FLEET = 4
_BEYOND = 1.5  # times the fleet's reach
_MOST_FAULTY = 0.55  # of all rows
_LEAST_REBUILT = 0.25  # of all rows
_MOST_LEFT_OUT = 0.35  # of the trusted rows
_CORE = 0.75  # share of the trusted rows, the most ordinary, that shows how sensors relate
_ROWS_PER_INPUT = 10


def _median_and_scale(reference: Array) -> tuple[Array, Array]:
    reference = reference[evenly(len(reference), _MOST_REFERENCE_ROWS)]
    median = medians(reference)
    return median, _MAD_TO_STD * medians(np.abs(reference - median))


def find_spikes(values: Array, series: bool) -> Array:
    """Rows × inputs: rare, wild readings that last no longer than two rows."""
    median, scale = _median_and_scale(values)
    distance = np.nan_to_num(np.abs(values - median))
    # The far end of a long tail is no spike: a spike stands apart from it.
    tail = np.quantile(
        distance[evenly(len(values), _MOST_REFERENCE_ROWS)], 1 - _MOST_SPIKES, axis=0
    )
    wild = (distance > np.maximum(_SPIKE * scale, _APART * tail)) & (scale > 0)
    if not series:
        wild &= wild.mean(axis=0) <= _MOST_WILD_SNAPSHOTS
    if not wild.any():
        return wild
    padded = np.pad(wild, ((2, 2), (0, 0)))
    third = padded[2:] & padded[1:-1] & padded[:-2]
    return np.asarray(wild & ~(third[:-2] | third[1:-1] | third[2:]))


def fleet_reach(machines: list[Array]) -> Array | None:
    """How far from its median each input goes in a quarter of these machines' trusted rows.

    None for too few machines to tell what is usual among them.
    """
    samples = [
        rows[evenly(len(rows), _MOST_REFERENCE_ROWS)]
        for rows in machines
        if len(rows) >= _LEAST_ROWS
    ]
    if len(samples) < _LEAST_FLEET:
        return None
    distances = (np.sort(np.nan_to_num(np.abs(rows - medians(rows))), axis=0) for rows in samples)
    return np.quantile([ordered[-WINDOW] for ordered in distances], 0.75, axis=0)


def find_faults(
    values: Array, trusted: Array, restarts: Array, reach: Array | None = None
) -> Array:
    """Which rows of `values` (rows × inputs, in time order) lie in a fault.

    The `trusted` rows, most of which must be healthy, say what is usual. A departure within the
    `reach` of other machines, such as a start-up, is usual too. So is a long one from one of the
    `restarts` after an outage to the end: the machine was rebuilt, or its sensors were.
    """
    faulty = np.zeros(len(values), bool)
    if trusted.sum() < _LEAST_ROWS:
        return faulty
    median, scale = _median_and_scale(values[trusted])
    departure, moves = _departure(values, trusted), scale > 0
    if moves.sum() > 1 and _CORE * trusted.sum() >= _ROWS_PER_INPUT * values.shape[1]:
        scaled = (values[:, moves] - median[moves]) / scale[moves]
        worst = np.nan_to_num(departure[:, moves]).max(axis=1)
        core = trusted & (worst <= np.quantile(worst[trusted], _CORE))
        departure = np.hstack([departure, _departure(_residuals(scaled, core), trusted)])
    for distance in departure.T[(departure > 1).any(axis=0)]:
        episodes = [run for run in runs(distance > _ONSET) if (distance[run] > 1).sum() > WINDOW]
        for run in episodes if len(episodes) <= _MOST_EPISODES else []:
            beyond = (
                reach is None
                or (np.abs(values[run] - median) > _BEYOND * reach).sum(axis=0).max() > WINDOW
            )
            faulty[max(run.start - WINDOW, 0) : run.stop] |= beyond
    *_, last = runs(faulty)
    if restarts[last][: 2 * WINDOW].any() and last.start < (1 - _LEAST_REBUILT) * len(values):
        faulty[last] = False
    # A machine that keeps departing in new ways, or mostly does, has no one usual state to go by.
    restless = (np.diff(faulty.astype(int), prepend=0) > 0).sum() > _MOST_EPISODES
    if restless or faulty.mean() > _MOST_FAULTY or faulty[trusted].mean() > _MOST_LEFT_OUT:
        return np.zeros(len(values), bool)
    return faulty


def _residuals(scaled: Array, core: Array) -> Array:
    """Each column given the others; NaN in a row that lacks any."""
    known = np.nan_to_num(scaled[core].clip(-_SPIKE, _SPIKE))
    return np.asarray(scaled @ np.linalg.inv(np.cov(known.T) + 1e-3 * np.eye(known.shape[1])))


def _departure(values: Array, trusted: Array) -> Array:
    """Rows × columns: how far each recent mean lies from the usual, where 1 is too far."""
    median, scale = _median_and_scale(values[trusted])
    # A sensor that rests on one value has no scatter to go by, so each move counts in full.
    resting = scale <= 0
    scaled = (values - median) / np.where(resting, 1, scale)
    scaled = np.where(resting, _SPIKE * np.sign(scaled), scaled.clip(-100 * _SPIKE, 100 * _SPIKE))
    means = window_mean(scaled, WINDOW)
    centre, spread = _median_and_scale(means[trusted])
    # A smooth sensor's first few hundred readings say little of how far it goes.
    brevity = min(BRIEF_ROWS / trusted.sum(), 1) ** 2
    far = _FAR * spread * (1 + _BRIEF_GAIN * brevity * spread.clip(max=1) ** 4)
    return np.asarray(np.abs(means - centre) / np.maximum(far, _LEAST_SHIFT))
