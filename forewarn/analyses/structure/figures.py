"""The figures of operating modes and sensor groups."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import dendrogram, leaves_list

from forewarn.analyses.structure.results import Hierarchy, Modes, SensorMap
from forewarn.presentation.section import plural
from forewarn.presentation.style import BLUE, CYCLE, GREY, INK, MARKERS, RED, figure, short

_MOST_NAMED = 40  # sensors
_LONGEST_NAME = 28
_AT_ONCE, _DELAYED = "without delay (cosine)", "allowing a delay (DTW)"
_DEEPEST_LEVEL = 200  # SciPy draws by recursion


def draw_modes(modes: Modes, folder: Path) -> None:
    """The rows by cluster, beside the elbow and silhouette curves."""
    title = (
        f"The rows fall into {modes.count} separate operating modes"
        if modes.distinct
        else f"No separate operating modes: the {modes.count} clusters are slices of one cloud"
    )
    with figure(folder / "modes.png", title, 3, height=3, width_ratios=[1.6, 1, 1]) as panels:
        _draw_clusters(panels[0], modes)
        curves = [
            ("inertia", "spread within (dotted: the elbow)", modes.elbow),
            ("silhouette", "silhouette (dotted: chosen)", modes.count),
        ]
        for axes, (column, label, marked) in zip(panels[1:], curves, strict=True):
            axes.plot(modes.curves["k"], modes.curves[column], "o-", ms=4)
            axes.axvline(marked, color=GREY, ls=":")
            axes.set(xlabel="clusters", ylabel=label)
            axes.locator_params(axis="x", integer=True)
        panels[1].set_yticks([])


def _draw_clusters(axes: Any, modes: Modes) -> None:
    size = 4 if modes.distinct else 1.5  # a tight mode is a single dot
    for mode, points in modes.points.groupby("mode"):
        marker, colour = MARKERS[(mode - 1) % len(MARKERS)], CYCLE[(mode - 1) % len(CYCLE)]
        axes.plot(points["x"], points["y"], marker, ms=size, alpha=0.6, color=colour, label=mode)
    axes.set(xlabel=short(modes.pair[0]), ylabel=short(modes.pair[1]))
    if modes.count <= len(CYCLE):
        axes.legend(markerscale=6 / size, title="cluster", loc="upper left", bbox_to_anchor=(1, 1))


def draw_sensors(sensors: SensorMap, folder: Path) -> None:
    """The dendrograms, and the distances that the groups come from."""
    count = len(sensors.sensors)
    names = np.array([short(name, _LONGEST_NAME) for name in sensors.sensors])
    height = 1.2 + 0.17 * min(count, _MOST_NAMED)
    shown = {_AT_ONCE: sensors.cosine} | ({_DELAYED: sensors.dtw} if sensors.dtw else {})
    deciding = _AT_ONCE if sensors.deciding is sensors.cosine else _DELAYED
    groups = plural(len(sensors.kept), "group")
    title = f"The {count} sensors form {groups}: those that join left of the dashed line"
    with figure(folder / "dendrograms.png", title, len(shown), height=height) as panels:
        for axes, (name, merged) in zip(panels, shown.items(), strict=True):
            _draw_dendrogram(axes, merged, names, sensors.cut)
            axes.set_xlabel(f"distance {name}")

    distances, order = sensors.deciding.distances, leaves_list(sensors.deciding.linkage)
    closest = np.unravel_index((distances + np.diag([np.inf] * count)).argmin(), distances.shape)
    title = f"{' and '.join(names[list(closest)])} are the most alike"
    with figure(folder / "distances.png", title, height=min(height + 1.5, 7.5)) as [axes]:
        ordered = distances[np.ix_(order, order)]
        image = axes.imshow(ordered, cmap="Blues_r", vmin=0, vmax=1, aspect="auto")
        axes.figure.colorbar(image, label=f"distance {deciding}")
        ticks = (range(count), names[order]) if count <= _MOST_NAMED else ([], [])
        axes.set_yticks(*ticks, color=INK)
        axes.set_xticks(*ticks, rotation=45, ha="right")
        axes.grid(visible=False)


def _draw_dendrogram(axes: Any, merged: Hierarchy, names: Any, cut: float) -> None:
    named = len(names) <= _MOST_NAMED
    drawn = dendrogram(merged.linkage, no_plot=True, truncate_mode="level", p=_DEEPEST_LEVEL)
    for heights, places in zip(drawn["dcoord"], drawn["icoord"], strict=True):
        colour = BLUE if max(heights) <= cut else GREY
        axes.plot(heights, places, lw=1.2 if named else 0.4, color=colour)
    axes.axvline(cut, color=RED, ls="--", lw=0.8)
    if named:  # SciPy puts the leaves at 5, 15, 25 ...
        axes.set_yticks(5 + 10 * np.arange(len(names)), names[drawn["leaves"]])
    else:
        axes.set_yticks([])
    axes.set_xlim(left=0)
    axes.grid(axis="y", visible=False)
