"""The report's section on the early warning."""

from math import isnan
from pathlib import Path

import pandas as pd

from forewarn.analyses.forecast.learn import COVERAGE
from forewarn.analyses.forecast.results import ForecastStudy
from forewarn.core.clock import Clock
from forewarn.presentation.section import Card, Section, plural
from forewarn.sources.names import listed


def forecast_section(study: ForecastStudy, clock: Clock, plots: Path) -> Section:
    metrics, upsets = study.metrics, len(study.events)
    false = plural(metrics["false_warnings"], "false warning")
    watched = (
        clock.say(3_600 * study.watched)
        if study.per == "hour"
        else f"{1_000 * study.watched:,.0f} readings"
    )
    section = Section("Early warning", leads=True)
    if upsets:
        section.conclusion = (
            f"In {watched} that it had not seen, {study.signal} passed {study.limit:g} on "
            f"{plural(upsets, 'occasion')}. It warned of {metrics['caught']:.0f}, with {false}."
        )
        section.cards.append(Card(f"{metrics['caught']:.0f} of {upsets}", "upsets warned"))
        if not isnan(metrics["median_lead"]):
            section.cards.append(
                Card(clock.say(metrics["median_lead"]), "before the limit", "median")
            )
        section.cautions.append(
            f"The early warning is tested on {plural(upsets, 'upset')}. "
            "One that starts abruptly cannot be forecast."
        )
    else:
        section.conclusion = (
            f"In {watched} that it had not seen, {study.signal} never passed {study.limit:g}. "
            f"It gave {false}."
        )
        section.cautions.append(
            "No held-out run reached the limit, so the warning's lead is untested on this data."
        )
    rate = metrics["false_warnings"] / study.watched
    section.cards.append(
        Card(f"{metrics['false_warnings']:.0f}", "false warnings", f"{rate:.2g} per {study.per}")
    )
    if not isnan(share := metrics["rmse_over_persistence"]):
        section.cards.append(
            Card(
                f"{share:.0%}",
                'of the error of guessing "no change"',
                f"forecasting {clock.say(study.ahead)}",
            )
        )
    section.say(
        f"A warning comes when {study.signal} is past its limit, is forecast to pass it, is in a",
        "dangerous state, or is trending to the limit faster than it ever harmlessly did.",
        f"Leads are in {'seconds' if clock.kind == 'dates' else clock.unit_for(0)[0]}.",
    )
    section.table("warnings", "Held-out warnings beside simpler alarms", study.warnings)
    section.figure(plots / "replays.png", "A replay of each held-out upset")
    section.table("upsets", "Lead before each upset", study.events, most=12)
    section.heading("The forecast")
    section.say(
        f"{study.model} is the cheapest of the best models.",
        f"It also reads {listed(study.inputs)}." * bool(study.inputs),
        f"Models were compared on a sample of {study.windows:,} windows that favours lively ones.",
        f"The {COVERAGE:.0%} interval held {study.coverage:.0%} of the held-out readings."
        * (not isnan(study.coverage)),
    )
    section.figure(plots / "errors.png", "Error by step ahead")
    section.table(
        "forecast_models", "Cross-validated error against the raw signal", study.comparison
    )
    errors = {
        name.replace("_", " ").replace("rmse", "RMSE"): own
        for name, own in metrics.items()
        if "rmse" in name
    }
    section.table("forecast_errors", "Held-out error", pd.DataFrame([errors]).dropna(axis=1))
    section.tables["forecast_steps"] = study.step_errors
    section.figure(plots / "states.png", "The elbow, and the states by slope and median")
    section.table("states", "States, and what followed them out of fold", study.states)
    return section
