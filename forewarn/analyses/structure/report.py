"""The report's section on operating modes and sensor groups."""

from pathlib import Path

from forewarn.analyses.structure.results import Structure
from forewarn.presentation.section import Section, plural
from forewarn.sources.names import listed


def structure_section(structure: Structure, training_rows: int, plots: Path) -> Section:
    modes, sensors = structure.modes, structure.sensors
    found = (
        f"There are {modes.count} distinct operating modes."
        if modes.distinct
        else "There are no distinct operating modes."
    )
    section = Section("Sensor map", found)
    if sensors:
        redundant = len(sensors.sensors) - len(sensors.kept)
        section.conclusion += (
            f" The {len(sensors.sensors)} sensors form {plural(len(sensors.kept), 'group')}"
            if redundant
            else " No sensor repeats another"
        ) + "."
    section.say(
        section.conclusion,
        f"With {modes.count} clusters the silhouette is {modes.silhouette:.2f}; "
        f"the elbow is at {modes.elbow}.",
        "k-means cuts any cloud into pieces, and here no gap lies between them: "
        "there is no real structure." * (not modes.distinct),
        f"It ran on a sample of {modes.rows:,} training rows." * (modes.rows < training_rows),
    )
    section.figure(plots / "modes.png", "Elbow, silhouette and the clusters")
    section.table("cluster_centres", "Cluster centres in original units", modes.centres)
    section.tables["cluster_curves"] = modes.curves
    if sensors:
        section.heading("Sensors that move together")
        section.say(
            "A sensor and its mirror image count as alike.",
            "Groups are by DTW, which also finds sensors that follow with a lag."
            if sensors.is_series
            else "The rows are snapshots, not a series, so DTW is only illustrative; "
            "groups are by cosine distance.",
            f"DTW saw a sample of {sensors.warped_rows:,} rows."
            * (sensors.warped_rows < training_rows),
            f"Left out as constant: {listed(sensors.constant)}." * bool(sensors.constant),
        )
        section.figure(plots / "dendrograms.png", "Dendrograms by cosine and DTW distance")
        section.figure(plots / "distances.png", "Distances between sensors")
        section.table("sensor_groups", "Groups and their redundant sensors", sensors.groups)
        if len(structure.one_per_group):
            every, fewer = structure.one_per_group.to_dict("records")
            lost = every["average precision"] - fewer["average precision"]
            section.say(
                f"Without the redundant sensors, average precision changes by {-lost:+.3f}:",
                "keep them." if lost > every["spread"] else "no more than the folds differ.",
            )
        section.table(
            "one_per_group", "XGBoost with one sensor of each group", structure.one_per_group
        )
    return section
