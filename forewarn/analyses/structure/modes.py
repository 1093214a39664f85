"""Operating modes: k-means over rows, and whether the clusters that it finds are real."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances, silhouette_score
from sklearn.preprocessing import normalize

from forewarn.analyses.structure import params
from forewarn.analyses.structure.results import Modes
from forewarn.core import parallel
from forewarn.core.arrays import Array, at_random, beside, elbow, evenly, z_scores
from forewarn.core.errors import UnsupportedError
from forewarn.sources.names import require

CLUSTERED_ROWS = 10_000
_SILHOUETTE_ROWS = 2_000
_PLOTTED_ROWS = 3_000
_VALLEY = 0.5  # density between two modes, as a share of the thinner one's
_MOST_PASSES = 50

warnings.filterwarnings("ignore", category=ConvergenceWarning)  # fewer distinct rows than centres


def nearest(points: Array, centres: Array, metric: str) -> tuple[Array, Array]:
    """Each point's nearest centre, and its cost there."""
    cost = cdist(points, centres, "cityblock" if metric == "manhattan" else "sqeuclidean")
    return cost.argmin(axis=1), cost.min(axis=1)


def fit_centres(points: Array, count: int, metric: str) -> Array:
    """Means, or medians for the Manhattan distance."""
    centres = KMeans(count, n_init=3, random_state=0).fit(points).cluster_centers_
    for _ in range(_MOST_PASSES if metric == "manhattan" else 0):
        member, before = nearest(points, centres, metric)[0], centres.copy()
        for mode in np.unique(member):
            centres[mode] = np.median(points[member == mode], axis=0)
        if (centres == before).all():
            break
    return centres


def _centres(shared: tuple[Array, str], count: int) -> Array:
    return fit_centres(shared[0], count, shared[1])


def are_distinct(points: Array, count: int, metric: str) -> bool:
    """k-means cuts any cloud into pieces. Real modes have valleys between them.

    The centres come from half of the rows and the valleys from the other half, because in many
    dimensions k-means carves a valley of its own.
    """
    centres, others = fit_centres(points[::2], count, metric), points[1::2]
    member = nearest(others, centres, metric)[0]
    for a, b in combinations(range(count), 2):
        line = centres[b] - centres[a]
        along = (
            (others[(member == a) | (member == b)] - centres[a]) @ line / max(line @ line, 1e-12)
        )
        near = (np.abs(along[:, None] - np.linspace(0, 1, 9)) < 0.125).sum(axis=0)
        valley, peak = near[2:-2].min(), min(near[0], near[-1])
        if valley >= _VALLEY * peak or peak - valley < 2 * np.sqrt(peak + valley):
            return False
    return True


def find_modes(rows: pd.DataFrame, label: Array, settings: params.Cluster) -> Modes:
    """`rows` holds the sensors that vary; `label` is NaN where it is not known."""
    metric, points = settings.metric, z_scores(rows.to_numpy(float))
    if metric == "cosine":
        points = normalize(points)  # on the unit sphere, k-means goes by angle
    most = min(max(settings.max_k, settings.k or 0), len(points) // 4)
    if most < max(2, settings.k or 0):
        raise UnsupportedError(f"{len(points)} rows are too few to cluster.")
    counts = list(range(1, most + 1))
    fitted = parallel.each(_centres, counts, (points, metric), "k-means")
    members, costs = zip(*(nearest(points, centres, metric) for centres in fitted), strict=True)
    few = at_random(np.arange(len(points)), _SILHOUETTE_ROWS)
    apart = pairwise_distances(points[few], metric=metric)
    silhouettes = [
        silhouette_score(apart, member[few], metric="precomputed")
        if np.ptp(member[few])
        else np.nan
        for member in members
    ]
    inertia = np.array([cost.sum() for cost in costs])
    count = settings.k or 2 + int(np.argmax(np.nan_to_num(silhouettes[1:], nan=-1)))
    by_size = np.argsort(-np.bincount(members[count - 1], minlength=count), kind="stable")
    member = 1 + np.argsort(by_size)[members[count - 1]]
    names = list(rows.columns)
    pair = [
        require(name, names, "cluster.pair", "a sensor that varies") for name in settings.pair or []
    ]
    pair = pair or _most_separating(points, member, names)
    shown = evenly(len(rows), _PLOTTED_ROWS)
    x, y = (rows[name].to_numpy()[shown] for name in pair)
    return Modes(
        count=count,
        distinct=are_distinct(points, count, metric),
        silhouette=float(silhouettes[count - 1]),
        elbow=elbow(np.array(counts), inertia),
        rows=len(rows),
        curves=pd.DataFrame({"k": counts, "inertia": inertia, "silhouette": silhouettes}),
        centres=_described(rows, label, member, metric),
        pair=pair,
        points=pd.DataFrame({"x": x, "y": y, "mode": member[shown]}),
    )


def _most_separating(points: Array, member: Array, names: list[str]) -> list[str]:
    between = pd.DataFrame(points).groupby(member).transform("mean").var().to_numpy()
    return [names[at] for at in np.resize(np.argsort(-between, kind="stable"), 2)]


def _described(rows: pd.DataFrame, label: Array, member: Array, metric: str) -> pd.DataFrame:
    """Each mode's size, failure rate and centre in the original units."""
    labels = pd.Series(label).groupby(member)
    summary = pd.DataFrame(
        {"cluster": np.unique(member), "rows": labels.size(), "failure rate": labels.mean()}
    )
    centres = rows.groupby(member).agg("median" if metric == "manhattan" else "mean")
    return beside(summary.dropna(axis=1, how="all"), centres)
