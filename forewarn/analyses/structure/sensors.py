"""Which sensors move together: hierarchical clustering of their z-scored series."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from forewarn.analyses.structure import params
from forewarn.analyses.structure.results import SensorMap, Tree
from forewarn.analyses.structure.warping import dtw_distances
from forewarn.core.arrays import Array, evenly, mean_and_scale, ratio, runs

_MOST_READINGS = 10_000_000  # rows × sensors
_LEAST_LENGTH = 10


def machine_series(rows: pd.DataFrame, machine: Array) -> list[Array]:
    """Each machine's readings less its own mean, scaled alike, with gaps bridged."""
    spans = [run for run in runs(machine) if run.stop - run.start >= _LEAST_LENGTH]
    spans = spans or [slice(None)]
    spans = [
        spans[at] for at in evenly(len(spans), max(len(spans) * _MOST_READINGS // rows.size, 1))
    ]
    series = []
    for span in spans:
        own = rows.iloc[span].interpolate(limit_direction="both")
        series.append((own - own.mean()).fillna(0).to_numpy(float))
    scale = np.sqrt(sum((own**2).sum(axis=0) for own in series) / sum(map(len, series)))
    still = scale < 1e-9 * mean_and_scale(rows.to_numpy(float))[1]
    return [ratio(own, np.where(still, 0, scale), 0) for own in series]


def cosine_distances(series: list[Array]) -> Array:
    """A mirror image counts as the same."""
    distances = 1 - np.abs(sum(own.T @ own for own in series)) / sum(map(len, series))
    np.fill_diagonal(distances, 0)
    return distances.clip(0)


def tree_of(distances: Array, cut: float) -> Tree:
    merges = linkage(squareform(distances, checks=False), "average")
    return Tree(distances, merges, pd.factorize(fcluster(merges, cut, "distance"))[0] + 1)


def map_sensors(
    rows: pd.DataFrame,
    machine: Array,
    constant: list[str],
    is_series: bool,
    settings: params.Cluster,
) -> SensorMap | None:
    series = machine_series(rows, machine if is_series else np.zeros(len(rows)))
    moving = np.any([own.any(axis=0) for own in series], axis=0)
    if moving.sum() < 2:
        return None
    names, series = rows.columns[moving], [own[:, moving] for own in series]
    warped, warped_rows = dtw_distances(series, settings.band)
    cosine, dtw = (
        tree_of(own, settings.group_distance) for own in (cosine_distances(series), warped)
    )
    used = dtw if is_series else cosine
    groups = []
    for group in np.unique(used.groups):
        members = np.flatnonzero(used.groups == group)
        central = members[used.distances[np.ix_(members, members)].sum(axis=1).argmin()]
        redundant = ", ".join(names[members[members != central]])
        groups.append({"group": group, "keep": names[central], "redundant": redundant})
    table = pd.DataFrame(groups)
    return SensorMap(
        sensors=list(names),
        constant=[*constant, *rows.columns[~moving]],
        cosine=cosine,
        dtw=dtw,
        cut=settings.group_distance,
        is_series=is_series,
        warped_rows=warped_rows,
        groups=table,
        kept=list(table["keep"]),
    )
