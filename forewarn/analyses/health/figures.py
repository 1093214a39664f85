"""The health monitor's figures."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, NullLocator

from forewarn.analyses.health.results import RATES, HealthStudy, Picture
from forewarn.dataset.dataset import Dataset
from forewarn.presentation.style import BLUE, GREEN, INK, ORANGE, RED, figure, legend_below, short
from forewarn.presentation.timeline import draw_timeline

_REGIONS = ["#C9CDD2", "#DDE0E4", "#EFF1F3"]
_STRETCHED_TICKS = [0, *(sign * size for size in (5, 20, 50, 200, 1_000) for sign in (1, -1))]
_SHOWN_SCORES = (0.1, 1_000)
_BAND_COLOURS = {1: [BLUE], 2: [RED, BLUE], 4: [RED, ORANGE, GREEN, BLUE]}


def draw_health(study: HealthStudy, dataset: Dataset, folder: Path) -> None:
    """Writes the figures that the results allow."""
    if study.picture:
        _draw_components(study.picture, study.band_names, folder / "components.png")
    if len(study.charts):
        _draw_charts(study, dataset, folder / "charts.png")
    if len(study.expected):
        _draw_expected(study.expected, dataset, folder / "expected.png")
    if study.planning:
        draw_timeline(study.planning, dataset, folder / "timeline.png")


def _draw_components(picture: Picture, bands: list[str], path: Path) -> None:
    title = (
        f"Two components hold {picture.explained:.1%} of the variance; "
        "healthy readings lie in the grey"
    )
    levels = np.array([0, *picture.mixture_limits]) + 1e-9 * np.arange(4)
    with figure(path, title, 2, height=4.2, sharex=True, sharey=True) as panels:
        for axes, is_test in zip(panels, (False, True), strict=True):
            axes.contourf(picture.x, picture.y, picture.mixture, levels, colors=_REGIONS)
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
            _draw_points(axes, picture.points[picture.points["test"] == is_test], bands)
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


def _draw_points(axes: Any, points: pd.DataFrame, bands: list[str]) -> None:
    for band, colour in reversed(list(enumerate(_BAND_COLOURS[len(bands)]))):
        in_band = points[points["band"] == band]
        axes.plot(in_band["x"], in_band["y"], ".", ms=1.8, alpha=0.6, color=colour)
        axes.plot([], [], "o", color=colour, label=bands[band])
    if len(failures := points[points["failure"]]):
        style = {"ms": 7, "mfc": "white", "color": INK, "mew": 0.6}
        axes.plot(failures["x"], failures["y"], "*", label="failure", **style)


def _draw_charts(study: HealthStudy, dataset: Dataset, path: Path) -> None:
    machines = study.charts.groupby("machine", sort=False)
    alarmed, several = int(machines["alarm"].any().sum()), len(machines) > 1
    title = f"The health alarm comes on in {alarmed} of the {len(machines)} machines shown"
    if not several:
        title = f"The health score peaks at {study.charts['health'].max():.3g} times its limit"
    height = 1.7 if len(machines) > 2 else 2.8
    with figure(path, title, len(machines), height=height, sharey=True) as panels:
        for axes, (name, rows) in zip(panels, machines, strict=True):
            time, health = rows["time"], rows["health"].clip(*_SHOWN_SCORES)
            if study.charts["failing"].any():
                _shade(axes, time, rows["failing"], ORANGE, study.band_names[0])
            axes.plot(time, health, lw=0.7, label="health score")
            on = rows["alarm"]
            axes.plot(time[on], health[on], ".", ms=2.5, color=RED, label="alarm")
            axes.axhline(1, color=INK, lw=0.8, ls="--", label="limit")
            axes.set(title=short(name, 30) if several else "", yscale="log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_locator(NullLocator())
            _thin_ticks(axes, dataset)
        panels[0].set_ylabel("times the limit")
        panels[-1].set_xlabel(short(dataset.schema.time or "row"))
        legend_below(panels[0])


def _draw_expected(expected: pd.DataFrame, dataset: Dataset, path: Path) -> None:
    sensors = expected.groupby("sensor", sort=False)
    machine = (
        f" of {short(expected['machine'].iloc[0])}"
        if dataset.schema.unit or dataset.schema.per_file
        else ""
    )
    title = f"The sensors{machine} that were furthest from their expected values during alarms"
    with figure(path, title, len(sensors), across=1, height=1.35, sharex=True) as panels:
        for axes, (name, rows) in zip(panels, sensors, strict=True):
            _shade(axes, rows["time"], rows["alarm"], RED, "alarm")
            axes.plot(rows["time"], rows["read"], lw=0.7, label="read")
            axes.plot(
                rows["time"], rows["expected"], lw=0.7, color=INK, alpha=0.7, label="expected"
            )
            axes.set_title(short(name))
        panels[-1].set_xlabel(short(dataset.schema.time or "row"))
        legend_below(panels[0])


def _shade(axes: Any, time: pd.Series, where: pd.Series, colour: str, label: str) -> None:
    style = {"color": colour, "alpha": 0.2, "lw": 0, "transform": axes.get_xaxis_transform()}
    axes.fill_between(time, 0, 1, where=where, label=label, **style)


def _thin_ticks(axes: Any, dataset: Dataset) -> None:
    axes.tick_params(labelsize=7)
    if dataset.schema.clock.kind == "dates":
        locator = axes.xaxis.get_major_locator()
        locator.maxticks, locator.minticks = dict.fromkeys(range(8), 6), 2
