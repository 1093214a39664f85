"""The health monitor's figures."""

from pathlib import Path

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, NullFormatter

from forewarn.analyses.health.monitor import RATES
from forewarn.analyses.health.results import HealthStudy, Picture
from forewarn.dataset.dataset import Dataset
from forewarn.presentation.style import BLUE, GREEN, INK, ORANGE, RED, figure, legend_below, short
from forewarn.presentation.timeline import draw_timeline

_REGIONS = ["#C9CDD2", "#DDE0E4", "#EFF1F3"]
_STRETCHED_TICKS = [0, *(sign * size for size in (5, 20, 50, 200, 1_000) for sign in (1, -1))]
_BAND_COLOURS = {1: [BLUE], 2: [RED, BLUE], 4: [RED, ORANGE, GREEN, BLUE]}


def draw_health(study: HealthStudy, dataset: Dataset, folder: Path) -> None:
    if study.picture:
        _draw_components(study.picture, study.band_names, folder / "components.png")
    if len(study.charts):
        _draw_charts(study, dataset, folder / "charts.png")
    if study.planning:
        draw_timeline(study.planning, dataset, folder / "timeline.png")


def _draw_components(picture: Picture, bands: list[str], path: Path) -> None:
    title = (
        f"Two components hold {picture.explained:.1%} of the variance; "
        "healthy readings lie in the grey"
    )
    levels = np.array([0, *picture.surprise_limits]) + 1e-9 * np.arange(4)
    with figure(path, title, 2, height=4.2, sharex=True, sharey=True) as panels:
        for axes, is_test in zip(panels, (False, True), strict=True):
            axes.contourf(picture.x, picture.y, picture.surprise, levels, colors=_REGIONS)
            axes.contour(
                picture.x,
                picture.y,
                picture.hotelling,
                picture.hotelling_limits[1:2],
                colors=INK,
                linestyles="--",
                linewidths=0.9,
                zorder=3,
            )
            points = picture.points[picture.points["test"] == is_test]
            for band, colour in reversed(list(enumerate(_BAND_COLOURS[len(bands)]))):
                own = points[points["band"] == band]
                axes.plot(own["x"], own["y"], ".", ms=1.8, alpha=0.6, color=colour)
                axes.plot([], [], "o", color=colour, label=bands[band])
            if picture.points["failure"].any():
                failures = points[points["failure"]]
                axes.plot(
                    failures["x"],
                    failures["y"],
                    "*",
                    ms=7,
                    mfc="white",
                    color=INK,
                    mew=0.6,
                    label="failure",
                )
            axes.plot([], [], "--", color=INK, lw=0.9, label="T² 1% limit")
            if np.ptp(picture.x) > 6 * picture.reach:
                for scale, axis in [(axes.set_xscale, axes.xaxis), (axes.set_yscale, axes.yaxis)]:
                    scale("asinh", linear_width=picture.reach / 2)
                    axis.set_major_locator(FixedLocator(_STRETCHED_TICKS))
                    axis.set_major_formatter("{x:g}")
                    axis.minorticks_off()
            axes.set(
                title="Test" if is_test else "Training",
                xlabel="first component",
                xlim=picture.x[[0, -1]],
                ylim=picture.y[[0, -1]],
            )
            axes.grid(visible=False)
        panels[0].set_ylabel("second component")
        regions = [
            Patch(color=colour, label=f"mixture {rate:.1%} limit")
            for rate, colour in zip(RATES, _REGIONS, strict=True)
        ]
        handles = [*panels[0].get_legend_handles_labels()[0], *regions]
        panels[0].figure.legend(handles=handles, loc="outside lower center", ncols=5)


def _draw_charts(study: HealthStudy, dataset: Dataset, path: Path) -> None:
    machines = study.charts.groupby("machine", sort=False)
    alarmed = int(machines["alarm"].any().sum())
    title = f"Control charts: the alarm comes on in {alarmed} of the {len(machines)} shown"
    if len(machines) == 1:
        title = (
            f"Control chart: the score peaks at {study.charts['health'].max():.3g} times its limit"
        )
    with figure(
        path, title, len(machines), height=1.7 if len(machines) > 2 else 2.8, sharey=True
    ) as panels:
        for axes, (name, own) in zip(panels, machines, strict=True):
            health = own["health"].clip(lower=0.02)
            if study.charts["failing"].any():
                axes.fill_between(
                    own["time"],
                    0,
                    1,
                    where=own["failing"],
                    color=ORANGE,
                    alpha=0.25,
                    lw=0,
                    transform=axes.get_xaxis_transform(),
                    label=study.band_names[0],
                )
            axes.plot(own["time"], health, lw=0.7, label="health score")
            axes.plot(
                own["time"][own["alarm"]],
                health[own["alarm"]],
                ".",
                ms=2.5,
                color=RED,
                label="alarm",
            )
            axes.axhline(1, color=INK, lw=0.8, ls="--", label="limit")
            axes.set(title=short(name, 30) * (len(machines) > 1), yscale="log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(NullFormatter())
            axes.tick_params(labelsize=7)
            axes.tick_params(which="minor", left=False)
            if dataset.schema.clock.kind == "dates":
                axes.xaxis.get_major_locator().maxticks = dict.fromkeys(range(8), 6)
                axes.xaxis.get_major_locator().minticks = 2
        panels[0].set_ylabel("times the limit")
        panels[-1].set_xlabel(short(dataset.schema.time or "row"))
        legend_below(panels[0])
