"""DTW distances between sensors, within a budget of work.

A series is never warped across two machines. One that is too long is seen in two ways: in pieces
at full resolution, which finds short lags, and thinned, which finds long ones. Two sensors are as
close as the better view shows them.
"""

import numpy as np
from dtaidistance import dtw

from forewarn.core import parallel
from forewarn.core.arrays import Array, evenly

_LONGEST = 1_000  # points in one warp
_CELLS_PER_PAIR = 1_500_000
_CELLS = 600_000_000


def squared_warps(series: Array, window: int | None) -> Array:
    """Sensors × sensors, for series in columns. A sensor may also match another's mirror image."""
    count = series.shape[1]
    both = np.ascontiguousarray(np.vstack([series.T, -series.T]))
    found = dtw.distance_matrix_fast(
        both, block=((0, count), (0, 2 * count)), window=window, compact=True, parallel=False
    )
    square = np.zeros((count, 2 * count))
    square[np.triu_indices(count, 1, 2 * count)] = found
    upper = np.triu(np.minimum(square[:, :count], square[:, count:]), 1)
    return (upper + upper.T) ** 2


def _warps_and_chance(band: float, series: Array) -> tuple[Array, float]:
    window = max(round(band * len(series)), 1) + 1 if band < 1 else None
    noise = np.random.default_rng(len(series)).normal(size=(len(series), 3))
    return squared_warps(series, window), squared_warps(noise, window).sum() / 6


def warped_distances(pieces: list[Array], band: float) -> Array:
    """0 for the same shape, and about 1 for two series of unrelated noise."""
    total, chance = np.zeros(1), 0.0
    for warps, noise in parallel.each(_warps_and_chance, pieces, band, "DTW blocks"):
        total, chance = total + warps, chance + noise
    return total / chance


def dtw_distances(machines: list[Array], band: float) -> tuple[Array, int]:
    """The distances, and how many readings were warped at full resolution."""
    budget = min(_CELLS_PER_PAIR, _CELLS / machines[0].shape[1] ** 2)
    width = min(2 * band, 1)
    longest = int(np.clip(np.sqrt(budget / width), 20, _LONGEST))

    def affordable(pieces: list[Array]) -> list[Array]:
        cells = np.mean([width * len(piece) ** 2 for piece in pieces])
        return [pieces[at] for at in evenly(len(pieces), max(int(budget / cells), 1))]

    cut = [piece for own in machines for piece in np.array_split(own, -(-len(own) // longest))]
    fine = affordable(cut)
    distances = warped_distances(fine, band)
    if len(cut) > len(machines):
        thinned = affordable([own[evenly(len(own), longest)] for own in machines])
        distances = np.minimum(distances, warped_distances(thinned, band))
    return distances, sum(map(len, fine))
