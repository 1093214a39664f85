"""The report's section on operating modes and sensor groups."""

from pathlib import Path

import pandas as pd

from forewarn.analyses.structure.results import Modes, SensorMap, Structure
from forewarn.presentation.section import Section, plural
from forewarn.sources.names import listed


def structure_section(structure: Structure, training_rows: int, plots: Path) -> Section:
    """The figures must already be in `plots`."""
    modes, sensors = structure.modes, structure.sensors
    section = Section("Sensor map", " ".join(_findings(modes, sensors)))
    section.say(section.conclusion)
    if modes.distinct and not modes.accounted_for:
        section.next_steps.append(
            f"If a setting or a product switches between the {modes.count} operating modes, add "
            f"its column to data.conditions. The modes differ most in {modes.pair[0]}."
        )
    _add_modes(section, modes, training_rows, plots)
    if sensors:
        _add_groups(section, structure, sensors, training_rows, plots)
    return section


def _findings(modes: Modes, sensors: SensorMap | None) -> list[str]:
    if not modes.distinct:
        found = ["The readings show no separate operating modes."]
    elif modes.accounted_for:
        found = [f"There are {modes.count} operating modes, and the models allow for them."]
    else:
        found = [f"There are {modes.count} separate operating modes."]
    if sensors and len(sensors.kept) < len(sensors.sensors):
        groups = plural(len(sensors.kept), "group")
        found.append(f"The {len(sensors.sensors)} sensors that vary fall into {groups}.")
    elif sensors:
        found.append("No two sensors move together.")
    return found


def _add_modes(section: Section, modes: Modes, training_rows: int, plots: Path) -> None:
    section.heading("Operating modes")
    section.say(
        f"Similar rows were put into {modes.count} clusters by k-means.",
        "Few rows lie between the clusters, so they are real."
        if modes.distinct
        else "It cuts any cloud of points into pieces, and these have no gaps between them.",
        f"Their silhouette is {modes.silhouette:.2f}, where 1 is far apart and 0 is overlapping.",
        f"This used {modes.rows:,} of the training rows." if modes.rows < training_rows else "",
    )
    section.figure(plots / "modes.png", "The clusters, and how well each number of them fits")
    section.table(
        "cluster_centres",
        "Each cluster's typical readings",
        modes.centres,
        folded=not modes.distinct,
    )
    section.tables["cluster_curves"] = modes.curves


def _add_groups(
    section: Section, structure: Structure, sensors: SensorMap, training_rows: int, plots: Path
) -> None:
    section.heading("Sensors that move together")
    sampled = sensors.dtw and sensors.warped_rows < training_rows
    section.say(
        "Two sensors are alike if they rise and fall together, or if one mirrors the other.",
        "The effect of the operating conditions was taken out first."
        if structure.corrected
        else "",
        _method(sensors),
        f"DTW used {sensors.warped_rows:,} of the rows." if sampled else "",
        f"Left out as conditions: {listed(structure.conditions)}." if structure.conditions else "",
        f"Left out as constant: {listed(sensors.constant)}." if sensors.constant else "",
    )
    section.figure(
        plots / "dendrograms.png", "Which sensors join into groups, and at what distance"
    )
    section.figure(plots / "distances.png", "The distance between each two sensors")
    section.table("sensor_groups", "Each group's most typical sensor, and the rest", sensors.groups)
    if len(structure.one_per_group):
        section.say(_worth(structure.one_per_group))
    section.table("one_per_group", "A quick model with fewer sensors", structure.one_per_group)


def _method(sensors: SensorMap) -> str:
    if sensors.dtw is None:
        return (
            "The groups are by cosine distance, which misses sensors that follow with a delay. "
            "Dynamic time warping would find them, but dtaidistance is installed here without its "
            "compiled part. Install a C compiler (on macOS, also libomp), and reinstall it."
        )
    if sensors.is_series:
        return "One may also follow the other with a delay, which dynamic time warping (DTW) finds."
    return (
        "The groups are by cosine distance. Dynamic time warping (DTW), which allows for a delay, "
        "is only shown for comparison, because these rows do not follow each other in time."
    )


def _worth(table: pd.DataFrame) -> str:
    every, fewer = table.to_dict("records")
    before, after = every["average precision"], fewer["average precision"]
    verdict = (
        "The others add something, so keep them."
        if before - after > every["spread"]
        else "That is no loss beyond chance."
    )
    return (
        f"With one sensor of each group, a quick failure model's average precision goes from "
        f"{before:.2f} to {after:.2f}. {verdict}"
    )
