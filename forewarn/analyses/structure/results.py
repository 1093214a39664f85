"""What the cluster stage hands to the report."""

from dataclasses import dataclass

from forewarn.core.arrays import Array, Table


@dataclass(frozen=True)
class Modes:
    count: int
    distinct: bool  # a valley lies between every two of them
    silhouette: float
    elbow: int
    rows: int  # clustered
    curves: Table
    centres: Table
    pair: list[str]
    points: Table  # x, y, mode


@dataclass(frozen=True)
class Tree:
    distances: Array
    linkage: Array
    groups: Array


@dataclass(frozen=True)
class SensorMap:
    sensors: list[str]
    constant: list[str]
    cosine: Tree
    dtw: Tree
    cut: float
    is_series: bool
    warped_rows: int  # readings that DTW saw at full resolution
    groups: Table
    kept: list[str]  # one sensor of each group


@dataclass(frozen=True)
class Structure:
    modes: Modes
    sensors: SensorMap | None  # None with fewer than two sensors that vary
    one_per_group: Table

    @property
    def metrics(self) -> dict[str, float]:
        """How many operating modes and groups of sensors there are."""
        groups = {"sensor_groups": len(self.sensors.kept)} if self.sensors else {}
        return {"modes": self.modes.count if self.modes.distinct else 1, **groups}
