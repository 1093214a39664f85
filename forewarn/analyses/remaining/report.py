"""The report's section on remaining life and the maintenance plan."""

from math import isnan
from pathlib import Path

import pandas as pd

from forewarn.analyses.remaining.compare import LEAST_FAILURES
from forewarn.analyses.remaining.evaluate import TRUSTED_ERROR
from forewarn.analyses.remaining.figures import draw_remaining
from forewarn.analyses.remaining.results import RemainingStudy
from forewarn.core.clock import DAY, Clock
from forewarn.dataset.dataset import Dataset
from forewarn.presentation.section import Card, Section, plural

_LEAST_COVERAGE = 0.8
_LEAST_FAILED = 0.25
_BASES = {
    "sensors": "Remaining life is estimated from the sensors and the age.",
    "sensors add nothing": (
        "The sensors told no more about remaining life than age does, so it is estimated from "
        "age alone."
    ),
    "few failures": (
        f"It takes {LEAST_FAILURES} failures to learn remaining life from the sensors, so it is "
        "estimated from age alone."
    ),
    "trend": (
        "There are too few failures to learn remaining life from the sensors, so the signal's "
        "trend is followed to its limit. That interval is a rule of thumb."
    ),
}


def remaining_section(study: RemainingStudy, dataset: Dataset, plots: Path) -> Section:
    """Draws its figures too."""
    clock = dataset.schema.clock
    unit = "h" if clock.kind == "dates" else clock.unit_for(0)[0]
    draw_remaining(study, unit, plots)
    section = Section("Remaining life", leads=not dataset.horizon)
    section.conclusion = f"{_BASES[study.basis]} {_accuracy(study, clock)}"
    _cards_and_cautions(section, study, clock)
    section.say(
        section.conclusion,
        _trust(study, clock),
        "Errors are known only for the lives that failed, which are the shorter ones."
        if study.failures and not study.readings["failed"].all()
        else "",
    )
    section.figure(plots / "lives.png", "Estimated against true life left, with the 90% interval")
    section.figure(plots / "errors.png", "The error by the true life left")
    section.table(
        "remaining_stages",
        "Each third of the lives that failed: coverage and width are of the 90% interval",
        _with_units(study.stages, unit),
    )
    _plan(section, study, clock)
    _backtest(section, study, clock, unit)

    section.heading("How long lives last")
    lives = study.training_lives
    section.say(
        f"Of the training lives, {lives['failed']:,} ended in a failure and {lives['censored']:,} "
        "in planned work or not yet (censored); those count for as long as they were seen.",
        f"{lives['unseen start']:,} began before the records do." if lives["unseen start"] else "",
    )
    section.figure(plots / "survival.png", "Kaplan-Meier and Weibull survival curves")
    section.table(
        "remaining_comparison",
        "Cross-validation over whole machines. A lower log loss is better",
        _with_units(study.comparison, unit),
    )
    return section


def _span(study: RemainingStudy, clock: Clock, length: float) -> str:
    return clock.say(float(f"{length * study.unit:.3g}"))


def _accuracy(study: RemainingStudy, clock: Clock) -> str:
    metrics = study.metrics
    if not study.failures:
        return "No held-out life with an estimate has failed, so it is untested."
    error = f"is off by {_span(study, clock, metrics['rmse'])} (RMSE"
    if study.cap:
        error += f", with life capped at {_span(study, clock, study.cap)}"
    if study.basis in ("sensors", "trend") and not isnan(metrics["age_rmse"]):
        error += f"; age alone: {_span(study, clock, metrics['age_rmse'])}"
    return (
        f"Ahead of {plural(study.failures, 'held-out failure')} it {error}), and its 90% interval "
        f"covers {metrics['coverage']:.0%} of readings."
    )


def _trust(study: RemainingStudy, clock: Clock) -> str:
    if not study.failures:
        return ""
    if not study.trusted_within:
        return "Even shortly before a failure the estimate is far off, so go by its interval."
    return (
        f"It can be trusted in the last {_span(study, clock, study.trusted_within)} of a life, "
        f"where four errors in five are small or under {TRUSTED_ERROR:.0%} of the truth. "
        "Before that, go by the interval."
    )


def _cards_and_cautions(section: Section, study: RemainingStudy, clock: Clock) -> None:
    if len(study.plan.table):
        week = study.plan.week
        section.cards.append(
            Card(
                f"{week.left_alone:.1f}",
                f"breakdowns expected in the next {clock.say(week.within)}",
                f"{week.with_plan:.1f} with the plan's {plural(week.services, 'service')}",
            )
        )
    lives = study.training_lives
    failed = lives["failed"] / (lives["failed"] + lives["censored"])
    if failed < _LEAST_FAILED and study.basis != "trend":
        section.cautions.append(
            f"Only {failed:.0%} of the training lives were seen to fail, so long estimates of "
            "remaining life reach far past the records and cannot be tested. Go by the chance of "
            "failure in the coming weeks."
        )
    if not study.failures:
        return
    coverage = study.metrics["coverage"]
    section.cards.append(
        Card(
            _span(study, clock, study.metrics["rmse"]),
            "error of remaining life (RMSE)",
            f"its 90% interval covers {coverage:.0%}",
        )
    )
    if study.failures < LEAST_FAILURES:
        section.cautions.append(
            f"Remaining life was tested on only {plural(study.failures, 'failure')}, so its "
            "figures are rough."
        )
    if study.basis == "sensors" and study.metrics["rmse"] > study.metrics["age_rmse"]:
        section.cautions.append(
            "On the held-out lives that failed, the life left was further off than by age alone. "
            "Go by the chance of failure in the coming days rather than by the typical life."
        )
    if coverage < _LEAST_COVERAGE:
        section.cautions.append(
            f"The 90% interval of remaining life covered only {coverage:.0%} of held-out readings. "
            "Those lives differ from the training lives, so allow a wider margin."
        )


def _plan(section: Section, study: RemainingStudy, clock: Clock) -> None:
    section.heading("Maintenance plan")
    cheaper = study.backtest.rival if study.backtest and study.backtest.saving[2] < 0 else None
    if cheaper:
        section.next_steps.append(
            f"Do not follow the plan: on test lives it cost less to {cheaper}."
        )
    if study.plan.table.empty:
        section.say("No machine is still running where the data ends.")
    else:
        section.say("From the last readings in the data.", *study.plan.sentences(clock))
        if (due := study.plan.week.services) and not cheaper:
            within = clock.say(study.plan.week.within)
            section.next_steps.append(
                f"Review the {plural(due, 'service')} due within {within} "
                "in tables/plan.csv, and plan again as new readings come."
            )
        section.table("plan", "The fleet, most urgent first", study.plan.table, most=12)
    section.say("To plan from new readings, run: forewarn plan FILE --out plan.csv")


def _backtest(section: Section, study: RemainingStudy, clock: Clock, unit: str) -> None:
    if not (tested := study.backtest):
        return
    saving, low, high = tested.saving
    verdict = "That is within noise."
    if low > 0 or high < 0:
        verdict = "" if low > 0 else "Do not follow the plan here."
    if study.basis in ("sensors add nothing", "few failures"):
        verdict += " This plan is itself a replacement by age: it owes nothing to the sensors."
    section.say(
        f"On the held-out lives, a plan revised every {clock.say(study.revised_every)} "
        f"would have led to {plural(tested.services, 'service')} and "
        f"{plural(tested.breakdowns, 'breakdown')}.",
        f"It would have cost {abs(saving):.0%} {'less' if saving > 0 else 'more'} than the best "
        f"policy without sensors, which was to {tested.rival} (90% interval of the saving: "
        f"{low:.0%} to {high:.0%}).",
        verdict,
    )
    per, period = ("machine-day", DAY) if clock.kind == "dates" else (f"1,000 {unit}", 1_000)
    policies = {
        "policy": tested.policies["policy"],
        f"every [{unit}]": (tested.policies["every"] / study.unit).round(),
        f"cost per {per}": tested.policies["cost_rate"] * period,
    }
    section.table("plan_backtest", "What each policy would have cost", pd.DataFrame(policies))


def _with_units(table: pd.DataFrame, unit: str) -> pd.DataFrame:
    lengths = [name for name in table if name.startswith(("rmse", "width"))]
    names = {name: f"{name.replace('rmse', 'RMSE')} [{unit}]" for name in lengths}
    return table.dropna(axis=1, how="all").rename(columns=names)
