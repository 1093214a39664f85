"""The figures of operating modes and sensor groups."""

from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import dendrogram, leaves_list

from forewarn.analyses.structure.results import Modes, SensorMap
from forewarn.presentation.style import BLUE, CYCLE, GREY, INK, MARKERS, RED, figure, short

_MOST_NAMED = 40


def draw_modes(modes: Modes, folder: Path) -> None:
    title = (
        f"The rows fall into {modes.count} distinct operating modes"
        if modes.distinct
        else f"No distinct operating modes: the {modes.count} clusters are slices of one cloud"
    )
    with figure(folder / "modes.png", title, 3, height=3, width_ratios=[1, 1, 1.6]) as panels:
        for axes, name in zip(panels, ("inertia", "silhouette"), strict=False):
            axes.plot(modes.curves["k"], modes.curves[name], "o-")
            axes.axvline(modes.elbow if name == "inertia" else modes.count, color=GREY, ls=":")
            axes.set(xlabel="clusters", ylabel=name)
            axes.locator_params(axis="x", integer=True)
        for mode, own in modes.points.groupby("mode"):
            at = int(mode) - 1
            panels[2].plot(
                own["x"],
                own["y"],
                MARKERS[at % len(MARKERS)],
                ms=1.5,
                alpha=0.6,
                color=CYCLE[at % len(CYCLE)],
                label=str(mode),
            )
        panels[2].set(xlabel=short(modes.pair[0]), ylabel=short(modes.pair[1]))
        if modes.count <= len(CYCLE):
            panels[2].legend(
                markerscale=4, title="cluster", loc="upper left", bbox_to_anchor=(1, 1)
            )


def draw_sensors(sensors: SensorMap, folder: Path) -> None:
    count, names = len(sensors.sensors), np.array([short(name, 28) for name in sensors.sensors])
    named = count <= _MOST_NAMED
    title = f"The {count} sensors form {len(sensors.groups)} groups"
    height = 1.2 + 0.17 * min(count, _MOST_NAMED)
    with figure(folder / "dendrograms.png", title, 2, height=height) as panels:
        for axes, tree, label in zip(
            panels, (sensors.cosine, sensors.dtw), ("cosine distance", "DTW distance"), strict=True
        ):
            drawn = dendrogram(tree.linkage, no_plot=True, truncate_mode="level", p=200)
            for heights, places in zip(drawn["dcoord"], drawn["icoord"], strict=True):
                axes.plot(
                    heights,
                    places,
                    lw=1.2 if named else 0.4,
                    color=BLUE if max(heights) <= sensors.cut else GREY,
                )
            axes.axvline(sensors.cut, color=RED, ls="--", lw=0.8)
            axes.set_yticks(
                *((5 + 10 * np.arange(count), names[drawn["leaves"]]) if named else ([],))
            )
            axes.set(xlabel=f"{label} (dashed: the cut)", xlim=(0, None))
            axes.grid(axis="y", visible=False)
    tree, label = (sensors.dtw, "DTW") if sensors.is_series else (sensors.cosine, "cosine")
    apart = tree.distances + np.diag(np.full(count, np.inf))
    a, b = np.unravel_index(apart.argmin(), apart.shape)
    order = leaves_list(tree.linkage)
    title = f"{names[a]} and {names[b]} are the most alike"
    with figure(folder / "distances.png", title, height=min(height + 1.5, 7.5)) as [axes]:
        image = axes.imshow(
            tree.distances[np.ix_(order, order)], cmap="Blues_r", vmin=0, vmax=1, aspect="auto"
        )
        axes.figure.colorbar(image, label=f"{label} distance")
        ticks = (range(count), names[order]) if named else ([], [])
        axes.set_yticks(*ticks, color=INK)
        axes.set_xticks(*ticks, rotation=45, ha="right")
        axes.grid(visible=False)
