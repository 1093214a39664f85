"""The params of the sensor map."""

from typing import Literal

from forewarn.core.params import Pair, Section, Share, param


class Cluster(Section):
    """Operating modes and sensor groups."""

    metric: Literal["euclidean", "cosine", "manhattan"] = param(
        "euclidean", "between rows: euclidean, cosine or manhattan"
    )
    k: int | None = param(
        None, "number of modes; null: as many as have gaps between them", ge=2, le=50
    )
    max_k: int = param(8, "largest number tried", ge=2, le=50)
    pair: Pair | None = param(None, "[x, y] to plot; null: the two that separate the modes most")
    group_distance: Share = param(0.3, "sensors closer than this share a group")
    band: float = param(0.1, "longest delay between sensors, as a share of a series", gt=0, le=1)
