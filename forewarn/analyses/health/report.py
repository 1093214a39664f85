"""The report's section on the health monitor."""

from math import isnan
from pathlib import Path

from forewarn.analyses.health.learn import FITTED_ROWS
from forewarn.analyses.health.results import HealthStudy
from forewarn.dataset.dataset import Dataset
from forewarn.presentation.section import Card, Section, plural


def health_section(study: HealthStudy, dataset: Dataset, plots: Path) -> Section:
    found, false = study.metrics["detection_rate"], study.metrics["false_alarm_rate"]
    failing = "near a failure" if dataset.horizon else "labelled as failures"
    healthy = "healthy ones" if dataset.labelled else "those taken as healthy"
    section, said = Section("Health monitor"), []
    if not isnan(found):
        said.append(f"{found:.0%} of those {failing}")
        section.cards.append(Card(f"{found:.0%}", f"of readings {failing} flagged"))
    if not isnan(false):
        said.append(f"{false:.1%} of {healthy}")
        section.cards.append(
            Card(f"{false:.1%}", "of healthy readings flagged", f"the aim is {study.rate:.1%}")
        )
    section.conclusion = f"Among {study.judged}, the health monitor flags {' and '.join(said)}."
    if not said:
        section.conclusion = (
            "It is fitted, but no held-out reading is known to be healthy or failing."
        )
    if (planning := study.planning) and planning.counts.failures:
        counts = planning.counts
        section.conclusion += (
            f" Its alarms caught {counts.caught} of {plural(counts.failures, 'failure')}, with "
            f"{planning.false_alarm_rate:.2g} false or too early per {planning.per}."
        )
    if false > 2.5 * study.rate:
        section.cautions.append(
            f"The health monitor's nominal {study.rate:.1%} limit does not hold here: "
            f"expect {false:.1%}. "
            "Normal running changes over time or between machines; health.margin raises the limit."
        )
    if not dataset.labelled:
        section.cautions.append("Without labels, nothing shows that a health alarm means a fault.")
    section.say(
        section.conclusion,
        f"Normal is learned from {study.basis}.",
        f"{plural(study.components, 'principal component')} hold {study.explained:.1%} "
        "of the variance.",
        f"Limits are set on {study.limits_on} healthy readings. Warm-up rows are left out.",
        f"Fits use a sample of {FITTED_ROWS:,} healthy rows." * (study.healthy_rows > FITTED_ROWS),
    )
    section.table("health_limits", "What each limit achieves", study.limits)
    section.table("health_bands", "Held-out readings by band", study.bands)
    section.figure(plots / "components.png", "The first two components with limit regions")
    section.figure(plots / "charts.png", "Control charts")
    section.figure(plots / "timeline.png", "Health alarms and failures on each machine")
    section.table(
        "health_alarms", "Raised alarms and the sensors behind them", study.alarms, most=12
    )
    section.table(
        "health_mixture", f"The mixture has {plural(study.gaussians, 'Gaussian')}", study.criteria
    )
    return section
