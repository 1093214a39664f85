"""Which sensors move together: hierarchical clustering of their standardised series."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from forewarn.analyses.structure import warping
from forewarn.analyses.structure.params import Cluster
from forewarn.analyses.structure.results import Hierarchy, SensorMap
from forewarn.core.arrays import Array, mean_and_scale, ratio, runs

_LEAST_LENGTH = 10  # of a machine's series
_ROUNDING = 1e-9  # of a sensor's spread over all machines


def map_sensors(
    rows: pd.DataFrame, machine: Array, is_series: bool, settings: Cluster
) -> SensorMap | None:
    """Group the sensors, given rows in order of machine and time. None if under two vary."""
    series = machine_series(rows, machine if is_series else np.zeros(len(rows)))
    moving = np.any([readings.any(axis=0) for readings in series], axis=0)
    if moving.sum() < 2:
        return None
    names, series = rows.columns[moving], [readings[:, moving] for readings in series]
    cut = settings.group_distance
    cosine, dtw, warped_rows = hierarchy(_cosine_distances(series), cut), None, 0
    if warping.is_compiled():
        distances, warped_rows = warping.dtw_distances(series, settings.band)
        # DTW is scaled against warped noise, which is strict on noisy sensors that need no delay.
        dtw = hierarchy(np.minimum(distances, cosine.distances), cut)
    groups = _groups(dtw if dtw and is_series else cosine, names)
    return SensorMap(
        sensors=list(names),
        constant=list(rows.columns[~moving]),
        cosine=cosine,
        dtw=dtw,
        cut=cut,
        is_series=is_series,
        warped_rows=warped_rows,
        groups=groups,
        kept=list(groups["keep"]),
    )


def machine_series(rows: pd.DataFrame, machine: Array) -> list[Array]:
    """For each machine, readings × sensors: less their means, scaled alike, with gaps bridged."""
    values = rows.to_numpy(float)
    spans = [run for run in runs(machine) if run.stop - run.start >= _LEAST_LENGTH]
    series = [_centred(values[span]) for span in spans or [slice(None)]]
    scale = np.sqrt(np.mean(np.vstack(series) ** 2, axis=0))
    mean, spread = mean_and_scale(values)
    still = scale < _ROUNDING * np.maximum(spread, np.abs(mean) * 1e-3)
    return [ratio(readings, np.where(still, 0, scale), 0) for readings in series]


def hierarchy(distances: Array, cut: float) -> Hierarchy:
    """Average linkage, cut into groups at this distance."""
    merges = linkage(squareform(distances, checks=False), "average")
    return Hierarchy(distances, merges, pd.factorize(fcluster(merges, cut, "distance"))[0] + 1)


def _centred(readings: Array) -> Array:
    if np.isnan(readings).any():
        readings = pd.DataFrame(readings).interpolate(limit_direction="both").fillna(0).to_numpy()
    return readings - readings.mean(axis=0)


def _cosine_distances(series: list[Array]) -> Array:
    """Sensors × sensors. A mirror image counts as the same."""
    stacked = np.vstack(series)
    distances = 1 - np.abs(stacked.T @ stacked) / len(stacked)
    np.fill_diagonal(distances, 0)
    return distances.clip(0)


def _groups(merged: Hierarchy, names: pd.Index) -> pd.DataFrame:
    """Each group's most central sensor, and its others."""
    groups = []
    for group in np.unique(merged.groups):
        members = np.flatnonzero(merged.groups == group)
        central = members[merged.distances[np.ix_(members, members)].sum(axis=1).argmin()]
        others = ", ".join(names[members[members != central]])
        groups.append({"group": group, "keep": names[central], "redundant": others})
    return pd.DataFrame(groups)
