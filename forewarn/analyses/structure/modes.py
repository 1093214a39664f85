"""Operating modes: k-means over rows, and whether the clusters that it finds are real."""

import warnings
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances, silhouette_score
from sklearn.preprocessing import normalize

from forewarn.analyses.structure.params import Cluster
from forewarn.analyses.structure.results import Modes
from forewarn.core import parallel
from forewarn.core.arrays import Array, at_random, beside, elbow, evenly, varying, z_scores
from forewarn.core.errors import UnsupportedError
from forewarn.sources.names import require

_CLUSTERED_ROWS = 5_000
_SILHOUETTE_ROWS = 1_000
_PLOTTED_ROWS = 2_000
_LEAST_ROWS_PER_MODE = 4
_MOST_MEDIAN_PASSES = 50
_NEAR_BEST_SILHOUETTE = 0.8  # of the best
_MOST_COARSE_VALUES = 12
_VALLEY_DENSITY = 0.5  # between two modes, as a share of the thinner one's
_STATIONS = np.linspace(0, 1, 9)  # from one centre to another, at which density is counted
_MOST_LEFT_BY_CONDITIONS = 0.1  # share of a corrected sensor's variance between the modes

warnings.filterwarnings("ignore", category=ConvergenceWarning)  # fewer distinct rows than centres


def find_modes(
    readings: pd.DataFrame, label: Array, settings: Cluster, corrected: pd.DataFrame | None = None
) -> Modes:
    """Cluster a sample of the rows. `label` is NaN where it is not known.

    `corrected` holds the same rows corrected for operating conditions, if there are any.
    """
    chosen = at_random(np.arange(len(readings)), _CLUSTERED_ROWS)
    rows = readings.iloc[chosen, varying(readings.to_numpy(float))]
    if not rows.shape[1]:
        raise UnsupportedError("no sensor varies among the training rows.")
    metric, points = settings.metric, z_scores(rows.to_numpy(float))
    if metric == "cosine":
        points = normalize(points)  # on the unit sphere, k-means goes by angle
    most = min(max(settings.max_k, settings.k or 0), len(points) // _LEAST_ROWS_PER_MODE)
    if most < max(2, settings.k or 0):
        raise UnsupportedError(f"{len(points)} rows are too few to cluster.")
    curves, memberships = _clusterings(points, most, metric)
    silhouettes = curves.set_index("k")["silhouette"].loc[2:].fillna(-1)

    @cache
    def distinct(count: int) -> bool:
        return _are_distinct(
            points, count, metric, rows.nunique().to_numpy() <= _MOST_COARSE_VALUES
        )

    # The best silhouette merges modes that lie close, compared with how far the others lie.
    near_best = silhouettes.index[silhouettes >= _NEAR_BEST_SILHOUETTE * silhouettes.max()]
    count = settings.k or int(next(filter(distinct, near_best[::-1]), silhouettes.idxmax()))
    mode = _numbered_by_size(memberships[count], count)
    pair = [
        require(name, list(rows.columns), "cluster.pair", "a sensor that varies")
        for name in settings.pair or []
    ] or _most_separating(rows, mode)
    shown = evenly(len(rows), _PLOTTED_ROWS)
    x, y = (rows[name].to_numpy()[shown] for name in pair)
    return Modes(
        count=count,
        distinct=distinct(count),
        silhouette=float(silhouettes[count]),
        elbow=elbow(curves["k"].to_numpy(), curves["inertia"].to_numpy()),
        rows=len(rows),
        curves=curves,
        centres=_described(rows, label[chosen], mode, metric),
        pair=pair,
        points=pd.DataFrame({"x": x, "y": y, "mode": mode[shown]}),
        accounted_for=corrected is not None
        and bool(_between(corrected.iloc[chosen], mode).max() < _MOST_LEFT_BY_CONDITIONS),
    )


def _are_distinct(points: Array, count: int, metric: str, coarse: Array) -> bool:
    """k-means cuts any cloud into pieces. Real modes have valleys between them.

    The centres come from half of the rows and the valleys from the other half, because in many
    dimensions k-means carves a valley of its own. The step of one `coarse` sensor makes no valley.
    """
    centres, others = _fit_centres((points[::2], metric), count), points[1::2]
    member = _nearest(others, centres, metric)[0]
    for a, b in combinations(range(count), 2):
        line, both = centres[b] - centres[a], others[(member == a) | (member == b)]
        if coarse[widest := np.abs(line).argmax()]:
            line[widest] = 0
        along = (both - centres[a]) @ line / max(line @ line, 1e-12)
        density = (np.abs(along[:, None] - _STATIONS) < _STATIONS[1]).sum(axis=0)
        valley, peak = density[2:-2].min(), min(density[0], density[-1])
        within_chance = peak - valley < 2 * np.sqrt(peak + valley)
        if valley >= _VALLEY_DENSITY * peak or within_chance:
            return False
    return True


def _clusterings(points: Array, most: int, metric: str) -> tuple[pd.DataFrame, dict[int, Array]]:
    """For each number of clusters: its inertia and silhouette, and each point's cluster."""
    counts = range(1, most + 1)
    few = at_random(np.arange(len(points)), _SILHOUETTE_ROWS)
    distances = pairwise_distances(points[few], metric=metric)
    curves, memberships = [], {}
    fitted = parallel.each(_fit_centres, counts, (points, metric), "k-means")
    for count, centres in zip(counts, fitted, strict=True):
        memberships[count], cost = _nearest(points, centres, metric)
        silhouette = np.nan
        if np.ptp(member := memberships[count][few]):
            silhouette = silhouette_score(distances, member, metric="precomputed")
        curves.append({"k": count, "inertia": cost.sum(), "silhouette": silhouette})
    return pd.DataFrame(curves), memberships


def _nearest(points: Array, centres: Array, metric: str) -> tuple[Array, Array]:
    """Each point's nearest centre, and its cost there."""
    cost = cdist(points, centres, "cityblock" if metric == "manhattan" else "sqeuclidean")
    return cost.argmin(axis=1), cost.min(axis=1)


def _fit_centres(points_and_metric: tuple[Array, str], count: int) -> Array:
    """Means, or medians for the Manhattan distance."""
    points, metric = points_and_metric
    centres = KMeans(count, n_init=3, random_state=0).fit(points).cluster_centers_
    if metric == "manhattan":
        for _ in range(_MOST_MEDIAN_PASSES):
            member, before = _nearest(points, centres, metric)[0], centres.copy()
            for cluster in np.unique(member):
                centres[cluster] = np.median(points[member == cluster], axis=0)
            if (centres == before).all():
                break
    return centres


def _numbered_by_size(member: Array, count: int) -> Array:
    """The largest cluster becomes 1."""
    by_size = np.argsort(-np.bincount(member, minlength=count), kind="stable")
    return 1 + np.argsort(by_size)[member]


def _between(rows: pd.DataFrame, mode: Array) -> pd.Series:
    """By sensor, the share of its variance that lies between the modes."""
    scaled = pd.DataFrame(z_scores(rows.to_numpy(float)), columns=rows.columns)
    return scaled.groupby(mode).transform("mean").var(ddof=0)


def _most_separating(rows: pd.DataFrame, mode: Array) -> list[str]:
    """The sensor that the modes explain best, and of the next best the one least like it."""
    between = _between(rows, mode).round(3)  # ties go to the earlier column, on any CPU
    first = between.idxmax()
    scaled = z_scores(rows.to_numpy(float))
    likeness = np.abs(scaled.T @ scaled[:, rows.columns.get_loc(first)]) / len(rows)
    others = (between * (1 - likeness)).drop(first)
    return [first, others.idxmax() if len(others) else first]


def _described(rows: pd.DataFrame, label: Array, mode: Array, metric: str) -> pd.DataFrame:
    """Each mode's size, failure rate and centre in the original units."""
    labels = pd.Series(label).groupby(mode)
    summary = pd.DataFrame(
        {"cluster": np.unique(mode), "rows": labels.size(), "failure rate": labels.mean()}
    )
    centres = rows.groupby(mode).agg("median" if metric == "manhattan" else "mean")
    return beside(summary.dropna(axis=1, how="all"), centres)
