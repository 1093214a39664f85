"""What the cluster stage hands to the report."""

from dataclasses import dataclass

from forewarn.core.arrays import Array, Table


@dataclass(frozen=True)
class Modes:
    """The clusters of rows, and whether they are operating modes."""

    count: int
    distinct: bool  # a valley lies between every two of them
    silhouette: float
    elbow: int  # the count at which inertia stops falling fast
    rows: int  # clustered
    curves: Table  # k, inertia, silhouette
    centres: Table  # each cluster's size, failure rate and centre, in the sensors' units
    pair: list[str]  # the sensors to plot
    points: Table  # x, y, mode
    accounted_for: bool  # by the operating conditions: the corrected sensors show no such modes


@dataclass(frozen=True)
class Hierarchy:
    """Sensors merged by average linkage."""

    distances: Array  # sensors × sensors
    linkage: Array  # as SciPy gives it
    groups: Array  # each sensor's, from 1


@dataclass(frozen=True)
class SensorMap:
    """The groups of sensors that move together."""

    sensors: list[str]
    constant: list[str]  # left out: they never move within a machine, conditions apart
    cosine: Hierarchy
    dtw: Hierarchy | None  # by the nearer of DTW and cosine; None without dtaidistance's C part
    cut: float  # the distance within which sensors share a group
    is_series: bool
    warped_rows: int  # readings that DTW saw at full resolution
    groups: Table
    kept: list[str]  # the most typical sensor of each group

    @property
    def deciding(self) -> Hierarchy:
        """The one that the groups come from."""
        return self.dtw if self.dtw and self.is_series else self.cosine


@dataclass(frozen=True)
class Structure:
    """The study of the sensor map."""

    modes: Modes
    sensors: SensorMap | None  # None with fewer than two sensors that vary
    conditions: list[str]  # the sensors that are operating conditions, and are in no group
    corrected: bool  # the groups are of sensors corrected for operating conditions
    one_per_group: Table  # a quick risk model with all sensors, and with one of each group

    @property
    def metrics(self) -> dict[str, float]:
        """The few figures that go into git."""
        groups = {"sensor_groups": len(self.sensors.kept)} if self.sensors else {}
        return {"modes": self.modes.count if self.modes.distinct else 1, **groups}
