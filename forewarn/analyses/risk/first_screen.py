"""What a planner reads first about failure risk: the verdict, a few figures, and the cautions."""

from typing import Literal

from forewarn.alarms.intervals import LEVEL, Interval
from forewarn.alarms.replacement import Costs
from forewarn.analyses.risk import params
from forewarn.analyses.risk.evaluate import Evaluation
from forewarn.analyses.risk.savings import MODEL
from forewarn.analyses.risk.study import RiskStudy
from forewarn.analyses.risk.threshold import MOST_TIME_IN_ALARM
from forewarn.dataset.split import Split
from forewarn.presentation.section import Card, plural
from forewarn.sources.names import listed

Verdict = Literal["no skill", "always on", "no saving", "unproven", "saves"]

_BY_AGE = "Age does the work: the sensors add nothing to it, and save nothing."
_FEW_FAILURES = 30
_TOLERATED = 1.5  # times MOST_TIME_IN_ALARM, which a threshold may just have met in training


def verdict(evaluation: Evaluation) -> Verdict:
    """How far the test supports acting on the alarm. Only "saves" claims a saving."""
    if evaluation.idle_time_in_alarm > _TOLERATED * MOST_TIME_IN_ALARM:
        return "always on"
    if not evaluation.beats_baseline:
        return "no skill"
    if evaluation.savings.saving.value <= 0:
        return "no saving"
    return "saves" if evaluation.savings.saving.low > 0 else "unproven"


def percent_range(interval: Interval) -> str:
    """Such as '71% to 93%'."""
    return f"{interval.low:.0%} to {interval.high:.0%}"


def conclusion(study: RiskStudy) -> str:
    """The report's first sentences."""
    evaluation, counts = study.evaluation, study.evaluation.counts
    best, found = evaluation.savings.best_without_sensors, verdict(evaluation)
    instead = f"The cheapest policy without sensors is to {best}."
    if found == "always on":
        return (
            f"The alarm was on {_share(evaluation.time_in_alarm)} of the time, so its catches "
            f"show nothing. Do not act on it. {instead}"
        )
    if found == "no skill":
        off = (
            "Its alarm is switched off." if study.operating.is_off else "Do not act on its alarms."
        )
        return (
            "The model is no better than the baseline: on the test data it cannot be told from "
            f"guessing. {off} {instead}"
        )
    by_age = not study.selection.model.uses_sensors
    if study.operating.is_off:
        off = "No threshold paid on the training data, so the alarm is switched off."
        return f"{_BY_AGE} {off} {instead}" if by_age else f"{off} {instead}"
    ahead = ""
    if evaluation.planning and counts.caught:
        lead = study.training.dataset.schema.clock.say(evaluation.planning.median_lead)
        ahead = f", typically {lead} ahead"
    record = (
        f"the alarm caught {counts.caught:,} of {plural(counts.failures, 'failure')}{ahead}, "
        f"with {plural(counts.false_alarms, 'false alarm')}."
    )
    if evaluation.unseen:
        record += (
            f" {evaluation.unseen:,} of the failures came in a gap of the readings, "
            "and could not be seen."
        )
    if by_age:
        return f"{_BY_AGE} Going by age alone, {record} {instead}"
    if found == "no saving":
        return f"The sensors save nothing: it costs no more to {best}. On unseen data {record}"
    doubt = f" The test cannot show that this costs less than to {best}."
    return f"On data that it had not seen, {record}{doubt if found == 'unproven' else ''}"


def cards(study: RiskStudy) -> list[Card]:
    """An alarm that shows nothing gets no card that would flatter it."""
    evaluation, dataset = study.evaluation, study.training.dataset
    counts, planning = evaluation.counts, evaluation.planning
    what = "the time" if dataset.schema.series else "rows"
    in_alarm = Card(_share(evaluation.time_in_alarm), f"of {what} in alarm")
    if verdict(evaluation) in ("no skill", "always on") or study.operating.is_off:
        precision = evaluation.intervals["average_precision"].value
        chance = f"guessing gives {evaluation.failure_rate:.2f}"
        unseen = f"{evaluation.unseen:,} in a gap of the readings" if evaluation.unseen else ""
        return [
            Card(f"{precision:.2f}", "average precision", chance),
            Card(f"{counts.failures:,}", "failures in the test", unseen),
            in_alarm,
            _saving(study),
        ]
    shown = [
        Card(
            f"{counts.recall:.0%}",
            "of failures caught",
            f"{counts.caught:,} of {counts.failures:,}",
        )
    ]
    rate = f"in {plural(evaluation.rows, 'row')}"
    if planning:
        rate = planning.false_alarm_pace(dataset.schema.clock)
        if counts.caught:
            lead = dataset.schema.clock.say(planning.median_lead)
            shown.append(Card(lead, "of warning", "median, for those caught"))
    label = "false alarm" if counts.false_alarms == 1 else "false alarms"
    return [*shown, Card(f"{counts.false_alarms:,}", label, rate), in_alarm, _saving(study)]


def _saving(study: RiskStudy) -> Card:
    savings, found = study.evaluation.savings, verdict(study.evaluation)
    against, saving = f"against “{savings.best_without_sensors}”", savings.saving
    if not study.selection.model.uses_sensors:
        return Card("No", "saving from the sensors")
    bounds = f"{saving.low:,.0f} to {saving.high:,.0f}"
    if found == "saves":
        return Card(f"{saving.value:,.0f}", f"saved {against}", f"{LEVEL:.0%} interval {bounds}")
    if found == "unproven":
        return Card("Unproven", f"saving {against}", f"anything from {bounds}")
    loss = f"it costs {-saving.value:,.0f} more" if saving.value < 0 else ""
    return Card("No", f"saving {against}", loss)


def cautions(study: RiskStudy, split: Split) -> list[str]:
    """What limits the figures."""
    evaluation, operating = study.evaluation, study.operating
    costs, counts = Costs.from_params(operating.settings), evaluation.counts
    recall, precision = evaluation.intervals["recall"], evaluation.intervals["precision"]
    tested = f"Tested on {split.held_out}."
    priced = (
        f"Costs assume {costs.missed:,.0f} a breakdown, {costs.repair:,.0f} a planned repair and "
        f"{costs.false_alarm:,.0f} a false alarm."
    )
    if verdict(evaluation) in ("no skill", "always on") or operating.is_off:
        return [f"{tested} {priced}", *_few_failures(study)]
    said = [
        f"{tested} With {LEVEL:.0%} confidence, it catches {percent_range(recall)} of failures, "
        f"and {percent_range(precision)} of its alarms are right. {priced}",
        *_few_failures(study),
    ]
    if evaluation.late:
        said.append(
            f"For {evaluation.late:,} of the {counts.missed:,} missed, the alarm came with less "
            f"than {study.training.dataset.schema.clock.say(operating.min_lead)} to act."
        )
    if study.training.dataset.schema.series and not study.training.dataset.horizon:
        said.append(
            "The labels mark failures while they last, so this detects them and gives no warning. "
            "To warn ahead, set label.horizon."
        )
    if operating.traceless:
        said.append(
            f"Failures of {listed(operating.traceless)} leave little or no trace in the data. "
            "Do not count on an alarm before them."
        )
    savings = evaluation.savings
    limit = savings.limit if study.selection.model.uses_sensors else None
    if limit and savings.cost_of(limit) <= savings.cost_of(MODEL):
        said.append(f"One sensor did as well as the model, with {limit}.")
    return [*said, *_harder_tests(study)]


def next_steps(study: RiskStudy) -> list[str]:
    """What the results ask of the reader."""
    found, settings, steps = verdict(study.evaluation), study.operating.settings, []
    if Costs.from_params(settings) == Costs.from_params(params.Threshold()):
        steps.append(
            "Set threshold.cost_missed, cost_repair and cost_false_alarm to your own costs. "
            "The alarm and the saving rest on them."
        )
    if settings.applied_rule != "auto" and found in ("always on", "no saving"):
        steps.append(
            "Set threshold.rule to auto and min_recall to null, so that no alarm loses money."
        )
    if found == "no skill" or not study.selection.model.uses_sensors:
        steps.append(
            "Look for other signs of these failures: more sensors, or error codes (--events)."
        )
    if study.evaluation.unseen:
        steps.append("Find out why the readings stopped before some failures.")
    return steps


def _few_failures(study: RiskStudy) -> list[str]:
    evaluation, out_of_fold = study.evaluation, study.operating.counts
    if min(evaluation.occasions, evaluation.counts.failures) >= _FEW_FAILURES:
        return []
    said = f"The test holds only {plural(evaluation.counts.failures, 'failure')}"
    if evaluation.occasions < evaluation.counts.failures:
        said += f", in {plural(evaluation.occasions, 'separate event')}"
    if study.operating.is_off or verdict(evaluation) == "always on":
        return [f"{said}."]
    return [f"{said}. Cross-validation caught {out_of_fold.caught} of {out_of_fold.failures}."]


def _harder_tests(study: RiskStudy) -> list[str]:
    if (table := study.backtest.chronological).empty:
        return []
    earlier, out_of_fold, *other_machines = table.to_dict("records")
    said, precision = [], earlier["average precision"]
    if earlier["high"] < out_of_fold["average precision"]:
        said.append(
            "Fitted on earlier rows alone, average precision on later ones falls from "
            f"{out_of_fold['average precision']:.2f} to {precision:.2f}: expect less in service."
        )
    for unseen in other_machines:
        said.append(
            f"Within the training time, average precision is {precision:.2f} on known machines "
            f"and {unseen['average precision']:.2f} on machines that it has never seen."
        )
    return said


def _share(share: float) -> str:
    return f"{share:.0%}" if 0.1 <= share <= 0.99 or share in (0, 1) else f"{share:.1%}"
