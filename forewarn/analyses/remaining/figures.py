"""The figures on remaining life."""

from pathlib import Path

import numpy as np

from forewarn.analyses.remaining.model import HIGHEST, LOWEST, REMAINING
from forewarn.analyses.remaining.results import RemainingStudy
from forewarn.core.arrays import evenly
from forewarn.dataset.lives import TEST_SUFFIX
from forewarn.presentation.style import BLUE, GREY, INK, ORANGE, figure, legend_below, short

_MOST_LIVES = 6


def draw_remaining(study: RemainingStudy, unit: str, plots: Path) -> None:
    """Those that the study has the data for. `unit` names that of its times."""
    if study.failures:
        _lives(study, unit, plots / "lives.png")
    if len(study.errors) > 1:
        _errors(study, unit, plots / "errors.png")
    if study.weibull:
        _survival(study, unit, plots / "survival.png")


def _lives(study: RemainingStudy, unit: str, path: Path) -> None:
    """A spread of lives, from the best judged to the worst."""
    rows = study.readings[study.readings["failed"]]
    rows = rows.assign(truth=rows["left"].clip(upper=study.cap))
    sizes = rows.groupby("life")["life"].transform("size")
    rows = rows[sizes >= sizes.max() / 10]  # a glimpse of a life shows nothing
    ranked = (rows[REMAINING] - rows["truth"]).abs().groupby(rows["life"]).mean().sort_values()
    shown = ranked.index[evenly(len(ranked), _MOST_LIVES)]
    title = "Estimated against true life left on held-out lives, from the best judged to the worst"
    with figure(path, title, len(shown), height=2.4) as panels:
        for axes, life in zip(panels, shown, strict=True):
            one = rows[rows["life"] == life]
            band = one["age"], one[LOWEST], one[HIGHEST]
            axes.fill_between(*band, color=BLUE, alpha=0.2, lw=0, label="90% interval")
            axes.plot(one["age"], one[REMAINING], color=BLUE, label="estimate")
            axes.plot(one["age"], one["truth"], color=INK, ls="--", lw=1, label="truth")
            axes.set(
                title=short(one["machine"].iloc[0].removesuffix(TEST_SUFFIX)),
                xlabel=f"time in this life [{unit}]",
                ylim=(0, None),
            )
        for axes in panels[::3]:
            axes.set(ylabel=f"life left [{unit}]")
        legend_below(panels[0])


def _errors(study: RemainingStudy, unit: str, path: Path) -> None:
    errors = study.errors
    with figure(path, "How far off the estimate is as a failure draws near", height=2.8) as (axes,):
        if study.trusted_within:
            axes.axvspan(0, study.trusted_within, color=BLUE, alpha=0.08, lw=0, label="trusted")
        axes.plot(errors["left"], errors["error"], "o-", color=BLUE, label="estimate")
        if study.basis in ("sensors", "trend") and study.weibull:
            axes.plot(errors["left"], errors["error by age"], "s-", color=GREY, label="age alone")
        axes.set(
            xlabel=f"true life left [{unit}]",
            ylabel=f"4 in 5 errors are under [{unit}]",
            ylim=(0, None),
        )
        axes.invert_xaxis()
        legend_below(axes)


def _survival(study: RemainingStudy, unit: str, path: Path) -> None:
    assert study.weibull
    weibull, curve = study.weibull, study.survival
    ages = np.linspace(0, curve["age"].max() or weibull.scale, 200)
    with figure(path, "The share of lives that last to each age", height=2.8) as (axes,):
        if len(curve) > 2:
            axes.step(curve["age"], curve["surviving"], where="post", label="Kaplan-Meier")
        axes.plot(
            ages,
            np.exp(weibull.log_survival(ages)),
            color=ORANGE,
            ls="--",
            label=f"Weibull: shape {weibull.shape:.1f}, scale {weibull.scale:,.0f} {unit}",
        )
        axes.set(xlabel=f"age [{unit}]", ylabel="surviving", ylim=(0, 1.03))
        legend_below(axes)
