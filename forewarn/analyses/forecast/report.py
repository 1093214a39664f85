"""The report's section on the early warning."""

from math import isnan
from pathlib import Path

import pandas as pd

from forewarn.analyses.forecast.results import (
    COVERAGE,
    EARLY_WARNING,
    LEVEL_ALARM,
    ForecastStudy,
)
from forewarn.core.clock import Clock
from forewarn.presentation.section import Card, Section, plural
from forewarn.sources.names import listed


def forecast_section(study: ForecastStudy, clock: Clock, plots: Path) -> Section:
    """Its figures must already be in `plots`."""
    section = Section("Early warning", leads=True)
    _conclude(section, study, clock)
    _advise(section, study)
    _explain_warning(section, study, clock, plots)
    _explain_forecast(section, study, plots)
    return section


def _conclude(section: Section, study: ForecastStudy, clock: Clock) -> None:
    metrics, upsets = study.metrics, len(study.events)
    false = plural(metrics["false_warnings"], "false warning")
    unseen = f"In {plural(study.readings, 'reading')} that it had not seen, {study.signal}"
    if upsets:
        section.conclusion = (
            f"{unseen} passed {study.limit:g} on {plural(upsets, 'occasion')}. "
            f"It warned of {metrics['caught']:.0f} beforehand, with {false}."
        )
        section.cards.append(Card(f"{metrics['caught']:.0f} of {upsets}", "upsets warned of"))
        if not isnan(lead := metrics["median_lead"]):
            section.cards.append(Card(clock.say(lead), "before the limit", "median"))
        section.cautions.append(
            f"The early warning is tested on {plural(upsets, 'upset')}. "
            "One that starts abruptly cannot be forecast."
        )
    else:
        section.conclusion = f"{unseen} never passed {study.limit:g}. It gave {false}."
        section.cautions.append(
            "No held-out run reached the limit, so the warning's lead is untested on this data."
        )
    watched = f"in {clock.say(study.watched)} between upsets" if upsets else ""
    section.cards.append(Card(f"{metrics['false_warnings']:.0f}", "false warnings", watched))
    if not isnan(share := metrics["rmse_over_persistence"]):
        label = 'of the error of guessing "no change"'
        section.cards.append(Card(f"{share:.0%}", label, f"{clock.say(study.ahead)} ahead"))


def _advise(section: Section, study: ForecastStudy) -> None:
    upsets = study.learned.rehearsed.iloc[0][["caught", "missed"]].sum()
    if not upsets:
        section.next_steps.append(
            f"Add runs in which {study.signal} passed {study.limit:g}, if you have any. The early "
            "warning is then tuned and tested on them."
        )
    elif study.metrics["missed"]:
        section.next_steps.append(
            "Look at the replays of the upsets that were not warned of. If they came without "
            "notice, add a sensor that moves before them."
        )


def _causes(study: ForecastStudy, clock: Clock) -> list[str]:
    triggers, causes = study.triggers, ["it is past its limit"]
    if triggers.chance is not None:
        horizon = clock.say(study.horizon)
        causes.append(
            f"its chance of passing the limit within {horizon} reaches {triggers.chance:.0%}"
        )
    if triggers.forecast:
        causes.append("its forecast passes the limit")
    if triggers.states:
        causes.append("it is in a state that has reliably led to the limit")
    if triggers.level is not None:
        causes.append(f"its recent mean passes {study.sign * triggers.level:.4g}")
    return causes


def _explain_warning(section: Section, study: ForecastStudy, clock: Clock, plots: Path) -> None:
    section.heading("The warning")
    *causes, last = _causes(study, clock)
    section.say(
        f"{study.signal} is warned of when {', when '.join(causes)}, or when {last}.",
        "On the training rows no forecast did better than that plain level, so it is used alone."
        if study.triggers.chance is None
        else "",
        f"The level alarm below sounds at {study.learned.rival_level:.4g}, the most sensitive",
        "setting that gave no more false warnings than ours on the training rows.",
    )
    unit, size = clock.unit_for(study.horizon)
    sides = {"held out": study.warnings, "training, out of fold": study.learned.rehearsed}
    warnings = pd.concat(sides, names=["rows"]).reset_index(0)
    warnings[f"median lead [{unit}]"] = warnings.pop("median lead") / size
    section.table("warnings", "The warning beside a plain level alarm", warnings, folded=False)
    section.figure(plots / "replays.png", "A replay of each held-out upset")
    leads = {name: study.events[name] / size for name in (EARLY_WARNING, LEVEL_ALARM)}
    caption = f"Lead before each upset, in {unit}; empty if it was missed"
    section.table("upsets", caption, study.events.assign(**leads), most=12)


def _explain_forecast(section: Section, study: ForecastStudy, plots: Path) -> None:
    learned = study.learned
    section.heading("The forecast")
    section.say(
        f"{study.model} is the simplest model that no other clearly beat.",
        f"It also reads {listed(study.inputs)}." if study.inputs else "",
        f"Models were compared on a sample of {learned.windows:,} windows, chosen so that those",
        "in which the signal moves are well represented.",
        ""
        if isnan(study.coverage)
        else f"The {COVERAGE:.0%} interval held {study.coverage:.0%} of the held-out readings.",
    )
    section.figure(plots / "errors.png", "Error by step ahead")
    section.table("forecast_models", "Error against the raw signal", learned.comparison)
    errors = {
        name.replace("_", " ").replace("rmse", "RMSE"): value
        for name, value in study.metrics.items()
        if "rmse" in name
    }
    caption = "Held-out error at the end of the forecast"
    section.table("forecast_errors", caption, pd.DataFrame([errors]).dropna(axis=1))
    section.tables["forecast_steps"] = learned.step_errors
    section.figure(plots / "states.png", "The elbow, and the states by slope and median")
    section.table("states", "States, and what followed them out of fold", learned.states)
