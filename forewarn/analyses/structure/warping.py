"""Dynamic time warping (DTW) distances between sensors, within a budget of work.

A series is never warped across two machines. One that is too long is seen in two ways: in pieces
at full resolution, which finds short lags, and thinned, which finds long ones. Two sensors are as
close as the better view shows them.
"""

import numpy as np
from dtaidistance import dtw

from forewarn.core import parallel
from forewarn.core.arrays import Array, evenly

# Work is counted in cells of the warping matrices.
_CELLS_PER_PAIR = 500_000
_CELLS = 150_000_000
_SHORTEST, _LONGEST = 20, 1_000  # points in one warp
_NOISE_SERIES = 3


def is_compiled() -> bool:
    """Without its C part dtaidistance is some hundred times slower, too slow to wait for."""
    return dtw.dtw_cc is not None


def dtw_distances(machines: list[Array], band: float) -> tuple[Array, int]:
    """Sensors × sensors, and how many readings were warped at full resolution.

    Each machine gives readings × sensors. `band` is the furthest shift, as a share of a series.
    """
    budget = min(_CELLS_PER_PAIR, _CELLS / machines[0].shape[1] ** 2)
    width = min(2 * band, 1)
    longest = int(np.clip(np.sqrt(budget / width), _SHORTEST, _LONGEST))

    def affordable(pieces: list[Array]) -> list[Array]:
        cells = np.mean([width * len(piece) ** 2 for piece in pieces])
        return [pieces[at] for at in evenly(len(pieces), max(int(budget / cells), 1))]

    pieces = [
        piece for series in machines for piece in np.array_split(series, -(-len(series) // longest))
    ]
    fine = affordable(pieces)
    distances = warped_distances(fine, band)
    if len(pieces) > len(machines):
        thinned = affordable([series[evenly(len(series), longest)] for series in machines])
        distances = np.minimum(distances, warped_distances(thinned, band))
    return distances, sum(map(len, fine))


def warped_distances(pieces: list[Array], band: float) -> Array:
    """Over all the pieces: 0 for the same shape, and about 1 for two series of unrelated noise."""
    total, chance = np.zeros(1), 0.0
    for warps, noise in parallel.each(_warps_and_chance, pieces, band, "DTW blocks"):
        total, chance = total + warps, chance + noise
    return total / chance


def squared_warps(series: Array, window: int | None) -> Array:
    """Sensors × sensors, for series in columns. A sensor may also match another's mirror image."""
    count = series.shape[1]
    # Each sensor is followed by its mirror image, so all that it is compared with is one block.
    both = np.stack([series.T, -series.T], axis=1).reshape(2 * count, -1).copy()
    upper = np.zeros((count, count))
    for sensor in range(count - 1):
        block = (2 * sensor, 2 * sensor + 1), (2 * sensor + 2, 2 * count)
        found = dtw.distance_matrix_fast(
            both, block=block, window=window, compact=True, parallel=False
        )
        upper[sensor, sensor + 1 :] = np.reshape(found, (-1, 2)).min(axis=1)
    return (upper + upper.T) ** 2


def _warps_and_chance(band: float, series: Array) -> tuple[Array, float]:
    window = max(round(band * len(series)), 1) + 1 if band < 1 else None
    noise = np.random.default_rng(len(series)).normal(size=(len(series), _NOISE_SERIES))
    chance = squared_warps(noise, window)[np.triu_indices(_NOISE_SERIES, 1)].mean()
    return squared_warps(series, window), chance
