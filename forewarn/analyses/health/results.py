"""What the health stage hands to the report."""

from dataclasses import dataclass

from forewarn.alarms.planning import Planning
from forewarn.core.arrays import Array, Table


@dataclass(frozen=True)
class Picture:
    """The first two components, with limits of their own."""

    explained: float
    points: Table  # set, band, failure, x, y
    x: Array
    y: Array
    reach: float  # of the widest limit
    surprise: Array  # the mixture's, over the grid of x and y
    hotelling: Array
    surprise_limits: list[float]
    hotelling_limits: list[float]


@dataclass(frozen=True)
class HealthStudy:
    metrics: dict[str, float]
    basis: str  # what "normal" was learned from
    judged: str  # what the figures were measured on
    rate: float
    limits_on: str
    components: int
    explained: float
    gaussians: int
    healthy_rows: int
    band_names: list[str]
    criteria: Table
    limits: Table
    bands: Table
    alarms: Table
    charts: Table
    picture: Picture | None
    planning: Planning | None
