"""The exploratory figures."""

from pathlib import Path

import numpy as np

from forewarn.checks.profile import Profile
from forewarn.dataset.dataset import LABEL
from forewarn.presentation.style import BLUE, RED, bars, bars_height, figure, legend_below, short

_MOST_PANELS = 9
_MOST_CATEGORIES = 20


def draw_profile(profile: Profile, folder: Path) -> None:
    """Distributions, the chosen pairs, and failure rates by category, as far as each applies."""
    folder.mkdir(parents=True, exist_ok=True)
    failed = profile.sample[LABEL].to_numpy() == 1
    classes = [("healthy", ~failed, BLUE), ("failure", failed, RED)][: 1 + failed.any()]
    if names := list(profile.separation)[:_MOST_PANELS]:
        title = (
            f"{short(names[0])} alone tells failures apart best"
            if failed.any()
            else "The sensors' usual ranges"
        )
        with figure(folder / "distributions.png", title, len(names), height=1.6) as panels:
            for axes, name in zip(panels, names, strict=True):
                values = profile.sample[name].to_numpy()
                edges = np.linspace(np.nanmin(values), np.nanmax(values), 36)
                for label, rows, colour in classes:
                    counts = np.histogram(values[rows], edges)[0]
                    axes.stairs(
                        counts / max(counts.sum(), 1),
                        edges,
                        fill=True,
                        alpha=0.55,
                        color=colour,
                        label=label,
                    )
                axes.set(xlabel=short(name), yticks=[])
                axes.locator_params(axis="x", nbins=4)
            panels[0].set_ylabel("share of each class" if failed.any() else "share of rows")
            if failed.any():
                legend_below(panels[0])
    if pairs := profile.pairs[:_MOST_PANELS]:
        title = "Where the failures lie" if failed.any() else "How the chosen pairs relate"
        with figure(folder / "pairs.png", title, len(pairs), height=2.8) as panels:
            for axes, (x, y) in zip(panels, pairs, strict=True):
                for label, rows, colour in classes:
                    points = profile.sample[rows]
                    axes.plot(
                        points[x], points[y], ".", ms=2.5, alpha=0.6, color=colour, label=label
                    )
                axes.set(xlabel=short(x), ylabel=short(y))
            if failed.any():
                legend_below(panels[0])
    if len(rates := profile.category_rates.dropna()):
        rates = rates.nlargest(_MOST_CATEGORIES, "rows")
        rates = rates.sort_values("failure rate", ascending=False, kind="stable")
        names = list(rates["column"] + " = " + rates["category"])
        title = f"{short(names[0])} fails most often"
        with figure(folder / "categories.png", title, height=bars_height(len(names))) as [axes]:
            bars(axes, names, 100 * rates["failure rate"], "failure rate [%]")
