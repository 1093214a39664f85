"""The report's section on the health monitor."""

from math import isnan
from pathlib import Path

from forewarn.analyses.health.results import AT_OUR_RATE, HealthStudy, Training
from forewarn.dataset.dataset import Dataset
from forewarn.presentation.section import Card, Section, plural
from forewarn.sources.names import listed

_RATE_BROKEN = 2.5  # times the aim
_FEW_FAILURES = 10
_FEW_HEALTHY = 5  # false alarms that the aim would allow among the held-out rows
_CLEARLY_BETTER = 0.05  # in detection rate


def health_section(study: HealthStudy, dataset: Dataset, plots: Path) -> Section:
    """`plots` holds what `draw_health` drew."""
    section = Section("Health monitor", _conclusion(study, dataset))
    section.cards, section.cautions = _cards(study, dataset), _cautions(study)
    section.next_steps = _next_steps(study, dataset)
    section.say(
        section.conclusion, "The rates count readings, and leave out any that were not judged."
    )
    section.table(
        "health_monitors",
        "Beside textbook monitors of all machines' raw readings",
        study.monitors,
        folded=False,
    )
    section.figure(plots / "components.png", "The first two components with limit regions")
    section.figure(plots / "charts.png", "Health scores over time")
    section.figure(plots / "expected.png", "Readings beside their expected values")
    section.figure(plots / "timeline.png", "Health alarms and failures on each machine")
    section.say(*_method(study.training))
    if study.explained is not None:
        section.say(f"The principal components hold {study.explained:.1%} of the variance.")
    section.table("health_alarms", "Raised alarms and their reasons", study.alarms, most=12)
    section.table("health_limits", "What a lower or higher limit would give", study.margins)
    if len(study.bands) > 1:
        section.table("health_bands", "Held-out readings by band", study.bands)
    section.table("health_left_out", "Stretches that looked faulty", study.training.left_out)
    if study.criteria is not None:
        section.table("health_mixture", "How well each size of mixture fits", study.criteria)
    return section


def _failing(dataset: Dataset) -> str:
    return "near a failure" if dataset.horizon else "labelled as failures"


def _has_labels(study: HealthStudy) -> bool:
    return study.band_names[0] in ("urgent", "failure")


def _conclusion(study: HealthStudy, dataset: Dataset) -> str:
    found, false = study.metrics["detection_rate"], study.metrics["false_alarm_rate"]
    said = []
    if not isnan(found):
        among = "all readings" if study.failures_of_all_rows else study.judged
        said.append(f"{found:.0%} of {among} {_failing(dataset)}")
    if not isnan(false):
        healthy = (
            "healthy ones" if said and not study.failures_of_all_rows else f"healthy {study.judged}"
        )
        said.append(f"{false:.1%} of {healthy if _has_labels(study) else study.judged}")
    if not said:
        return "It is fitted, but no held-out reading is known to be healthy or failing."
    conclusion = f"The health monitor flags {' and '.join(said)}."
    if (planning := study.planning) and planning.counts.failures:
        conclusion += (
            f" Its alarms caught {planning.counts.caught} of "
            f"{plural(planning.counts.failures, 'failure')}. Alarms that no failure soon followed: "
            f"{planning.false_alarm_pace(dataset.schema.clock)}."
        )
    return conclusion


def _cards(study: HealthStudy, dataset: Dataset) -> list[Card]:
    cards = []
    if not isnan(found := study.metrics["detection_rate"]):
        low, high = study.intervals["detection_rate"]
        detail = f"90% interval {low:.0%} to {high:.0%}"
        cards.append(Card(f"{found:.0%}", f"of readings {_failing(dataset)} flagged", detail))
    if not isnan(false := study.metrics["false_alarm_rate"]):
        label = f"of {'healthy' if _has_labels(study) else 'held-out'} readings flagged"
        cards.append(Card(f"{false:.1%}", label, f"the aim is at most {study.rate:.1%}"))
    return cards


def _cautions(study: HealthStudy) -> list[str]:
    cautions, false = [], study.metrics["false_alarm_rate"]
    healthy, failures = study.tallies.counts[:, 0].sum(), study.tallies.independent_failures
    if not _has_labels(study):
        cautions.append("Without labels, nothing shows that a health alarm means a fault.")
    elif false > _RATE_BROKEN * study.rate:
        cautions.append(
            f"The health monitor's aim of {study.rate:.1%} false alarms does not hold here: expect "
            f"{false:.1%}. Normal running changes over time or between machines. Name what changes "
            "it in data.conditions, or raise health.margin."
        )
    if study.failures_of_all_rows and failures:
        cautions.append(
            "Failures are too few to hold any out, so the health monitor is tested on all of them. "
            "It learned from none. Its count of false alarms per period includes rows that it "
            "learned from, so trust the held-out share instead."
        )
    if 0 < failures < _FEW_FAILURES:
        cautions.append(
            f"The health monitor's detection rests on only {plural(failures, 'failure')}."
        )
    if 0 < healthy * study.rate < _FEW_HEALTHY and _has_labels(study):
        cautions.append(
            f"Its false alarm rate rests on only {plural(healthy, 'held-out reading')}."
        )
    if AT_OUR_RATE in study.monitors:
        best = study.monitors.loc[study.monitors[AT_OUR_RATE].idxmax()]
        if best[AT_OUR_RATE] > study.metrics["detection_rate"] + _CLEARLY_BETTER:
            cautions.append(
                f"A textbook monitor ({best['monitor']}) finds more here at the same false alarm "
                f"rate: {best[AT_OUR_RATE]:.0%}."
            )
    return cautions


def _next_steps(study: HealthStudy, dataset: Dataset) -> list[str]:
    steps = []
    if machines := study.in_alarm_at_end:
        named = (
            listed(machines) if dataset.schema.unit or dataset.schema.per_file else "the machine"
        )
        steps.append(f"Look at {named}: the health alarm is on at the last reading.")
    if len(study.training.left_out) and not _has_labels(study):
        steps.append(
            "Check the stretches that the health monitor took for faults. If they were healthy, "
            "set health.first_period to 1."
        )
    return steps


def _method(training: Training) -> list[str]:
    said = [f"Normal is learned from {training.basis}: {plural(training.rows, 'row')}."]
    if stretches := len(training.left_out):
        readings = plural(training.left_out["readings"].sum(), "reading")
        places = plural(stretches, "place")
        said.append(f"It left out {readings} in {places}, which looked like faults.")
    if training.conditions:
        said.append(
            f"Sensors are judged by what they should read given {listed(training.conditions)}."
        )
    if training.counters:
        said.append(f"Counters are judged by their rate: {listed(training.counters)}.")
    if training.angles:
        said.append(f"Angles may wrap round: {listed(training.angles)}.")
    if count := training.machines_with_models:
        said.append(f"It has a separate model for {plural(count, 'machine')}.")
    if count := training.machines_with_offsets:
        said.append(f"It knows the usual levels of {plural(count, 'machine')}.")
    if training.uses_baselines:
        which = "Any other" if training.machines_with_models or count else "Each"
        said.append(f"{which} machine is compared with its own first readings, if those were seen.")
    return said
