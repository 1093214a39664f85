"""What the health stage hands to the report and to a review."""

from dataclasses import dataclass, field

from forewarn.alarms.planning import Planning
from forewarn.core.arrays import Array, Table

RATES = [0.05, 0.01, 0.001]  # of the limits that the picture shows
AT_OUR_RATE = "detection at our false alarm rate"  # a column of `HealthStudy.monitors`


@dataclass(frozen=True)
class Picture:
    """The published methods' view of the first two components, with limits of their own."""

    explained: float
    points: Table  # test, band, failure, x, y
    x: Array
    y: Array
    reach: float  # of the widest limit
    mixture: Array  # its score, over the grid of x and y
    hotelling: Array
    mixture_limits: list[float]
    hotelling_limits: list[float]


@dataclass(frozen=True)
class Tallies:
    """Rows counted in groups that are taken as independent: machines, or blocks of time."""

    rows_digest: str  # equal for equal rows and bands, so that two revisions can be paired
    counts: Array  # groups × (healthy, of them in alarm, failing, of them in alarm)
    independent_failures: int  # failures, or separate stretches of failing rows


@dataclass(frozen=True)
class Training:
    """What the deployed monitor learned from, and what it made of it."""

    basis: str
    rows: int
    left_out: Table  # stretches that looked faulty
    conditions: list[str]
    counters: list[str] = field(default_factory=list)
    angles: list[str] = field(default_factory=list)
    uses_baselines: bool = False
    machines_with_offsets: int = 0
    machines_with_models: int = 0


@dataclass(frozen=True)
class HealthStudy:
    """Its rates are shares of readings."""

    metrics: dict[str, float]
    intervals: dict[str, list[float]]  # 90%, by metric
    tallies: Tallies
    training: Training
    judged: str  # what the figures were measured on
    failures_of_all_rows: bool  # they were too few to hold some out
    rate: float
    band_names: list[str]
    monitors: Table  # ours, then the plain ones
    margins: Table
    bands: Table
    alarms: Table
    charts: Table  # machine, time, health, alarm, failing
    expected: Table  # machine, sensor, time, read, expected, alarm
    in_alarm_at_end: list[str]  # machines
    planning: Planning | None
    # Of the published methods alone:
    explained: float | None = None
    criteria: Table | None = None
    picture: Picture | None = None
