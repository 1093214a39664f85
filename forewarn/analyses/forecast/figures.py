"""The early warning's figures."""

from pathlib import Path

import numpy as np

from forewarn.analyses.forecast.results import ForecastStudy
from forewarn.core.clock import Clock
from forewarn.presentation.style import (
    BLUE,
    CYCLE,
    GREEN,
    GREY,
    INK,
    MARKERS,
    ORANGE,
    RED,
    SKY,
    figure,
    legend_below,
    short,
)


def draw_forecast(study: ForecastStudy, clock: Clock, folder: Path) -> None:
    """The errors by step, the states, and the replays of the held-out upsets."""
    unit, size = clock.unit_for(study.ahead)
    errors = study.learned.step_errors.set_index("ahead")
    share = errors[study.model].iloc[-1] / max(errors["Persistence"].iloc[-1], 1e-30)
    title = (
        f"{clock.say(study.ahead)} ahead, "
        f"the chosen model ({study.model}) has {share:.0%} of persistence's error"
    )
    with figure(folder / "errors.png", title, height=3.2) as [axes]:
        for (name, rmse), colour, marker in zip(errors.items(), CYCLE, MARKERS, strict=False):
            axes.plot(
                rmse.index / size,
                rmse,
                marker=marker,
                ms=3,
                color=colour,
                lw=2.5 if name == study.model else 1,
                label=name,
            )
        axes.set(xlabel=f"ahead [{unit}]", ylabel=f"RMSE of {short(study.signal)}", ylim=(0, None))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    if len(study.learned.states):
        _draw_states(study, unit, size, folder / "states.png")
    if len(study.replays):
        _draw_replays(study, clock, folder / "replays.png")


def _draw_states(study: ForecastStudy, unit: str, size: float, path: Path) -> None:
    states, name = study.learned.states, short(study.signal, 30)
    dangerous = int(states["dangerous"].sum())
    title = (
        f"{dangerous or 'None'} of the {len(states)} states {'warns' if dangerous < 2 else 'warn'}"
    )
    title += ", marked red" if dangerous else ", as none has reliably led to the limit"
    with figure(path, title, 2, height=3.2, width_ratios=[1, 2]) as [elbow, scatter]:
        elbow.plot(study.learned.elbow["k"], study.learned.elbow["inertia"], "o-")
        elbow.axvline(len(states), color=GREY, ls=":")
        elbow.set(xlabel="states", ylabel="inertia", ylim=(0, None))
        for state in states.itertuples():
            inside = study.learned.clustered.query(f"state == {state.state}")
            colour = RED if state.dangerous else [BLUE, SKY, GREEN, GREY][state.state % 4]
            scatter.plot(
                inside["slope"] * size, inside["median"], ".", ms=2.5, alpha=0.6, color=colour
            )
            box = {"boxstyle": "circle", "fc": "white", "ec": colour}
            scatter.text(
                state.slope * size, state.median, state.state, ha="center", va="center", bbox=box
            )
        scatter.set(xlabel=f"slope of {name} per {unit}", ylabel=f"median of {name}")


def _draw_replays(study: ForecastStudy, clock: Clock, path: Path) -> None:
    unit, size = clock.unit_for(study.horizon)
    events, metrics = study.replays.groupby("event"), study.metrics
    title = f"{metrics['caught']:.0f} of {len(study.events)} held-out upsets were warned of"
    if not np.isnan(metrics["median_lead"]):
        title += f", a median of {clock.say(metrics['median_lead'])} before the limit"
    with figure(
        path, title, len(events), height=1.8 if len(events) > 3 else 2.8, sharey=True, sharex=True
    ) as panels:
        for axes, (event, replay) in zip(panels, events, strict=True):
            time, due = replay["time"] / size, (replay["time"] + study.ahead) / size
            axes.fill_between(
                time,
                0,
                1,
                where=replay["warning"] == 1,
                color=ORANGE,
                alpha=0.3,
                lw=0,
                transform=axes.get_xaxis_transform(),
                label="warning",
            )
            axes.fill_between(
                due, replay["forecast_low"], replay["forecast_high"], color=SKY, alpha=0.35, lw=0
            )
            axes.plot(
                due,
                replay["forecast"],
                color=BLUE,
                lw=1,
                label=f"as forecast {clock.say(study.ahead)} before",
            )
            axes.plot(time, replay["signal"], color=INK, lw=1, label=short(study.signal, 30))
            axes.axhline(study.limit, color=RED, ls="--", lw=0.8, label="limit")
            axes.set(
                title=short(study.events["run"].iloc[event], 30), xlim=(time.min(), time.max())
            )
            axes.tick_params(labelbottom=True)
        panels[-1].set_xlabel(f"time from the limit [{unit}]")
        legend_below(panels[0])
