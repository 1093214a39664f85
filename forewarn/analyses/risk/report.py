"""The report's section on failure risk, and the first screen that it gives."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from forewarn.alarms.intervals import LEVEL, Interval
from forewarn.analyses.risk.study import RiskStudy
from forewarn.dataset.split import Split
from forewarn.presentation.section import Card, Section, plural

_FEW_FAILURES = 30


def _range(interval: Interval) -> str:
    return f"{interval.low:.0%} to {interval.high:.0%}"


def risk_section(results: RiskStudy, split: Split, plots: Path) -> Section:
    section = Section(
        "Failure risk", _conclusion(results), _cards(results), _cautions(results, split), leads=True
    )
    _test(section, results, plots)
    _reasons(section, results, plots)
    _threshold(section, results, plots)
    _models(section, results, plots)
    return section


def _conclusion(results: RiskStudy) -> str:
    evaluation, counts = results.evaluation, results.evaluation.counts
    if not evaluation.beats_baseline:
        return (
            "The model is no better than the baseline: on the test data it cannot be told from "
            "guessing. Do not act on its alarms."
        )
    dataset, ahead = results.training.dataset, ""
    failure = "failed reading" if dataset.schema.series and not dataset.horizon else "failure"
    if evaluation.planning and counts.caught:
        ahead = f", typically {dataset.schema.clock.say(evaluation.planning.median_lead)} ahead"
    return (
        f"On data that it had not seen, the alarm caught {counts.caught:,} of "
        f"{plural(counts.failures, failure)}{ahead}, "
        f"with {plural(counts.false_alarms, 'false alarm')}."
    )


def _cards(results: RiskStudy) -> list[Card]:
    evaluation, costs = results.evaluation, results.operating.settings
    counts, planning = evaluation.counts, evaluation.planning
    saved = evaluation.cost_without_alarms - evaluation.cost
    rate = f"in {plural(evaluation.rows, 'row')}"
    cards = [
        Card(
            f"{counts.recall:.0%}",
            "of failures caught",
            f"{counts.caught:,} of {counts.failures:,}",
        )
    ]
    if planning:
        rate = f"{planning.false_alarm_rate:.2g} per {planning.per}"
        if counts.caught:
            lead = results.training.dataset.schema.clock.say(planning.median_lead)
            cards.append(Card(lead, "of warning", "median, for those caught"))
    return [
        *cards,
        Card(f"{counts.false_alarms:,}", "false alarm" + "s" * (counts.false_alarms != 1), rate),
        Card(
            f"{abs(saved):,.0f}",
            f"{'saved' if saved >= 0 else 'lost'} against running to failure",
            f"at {costs.cost_missed:,.0f} a miss and {costs.cost_false_alarm:,.0f} a false alarm",
        ),
    ]


def _cautions(results: RiskStudy, split: Split) -> list[str]:
    evaluation, operating = results.evaluation, results.operating
    recall, precision = evaluation.intervals["recall"], evaluation.intervals["precision"]
    cautions = [
        f"Tested on {split.held_out}. With {LEVEL:.0%} confidence, it catches {_range(recall)} of "
        f"failures, and {_range(precision)} of its alarms are right."
    ]
    if evaluation.counts.failures < _FEW_FAILURES:
        cautions.append(
            f"The test holds only {plural(evaluation.counts.failures, 'failure')}. "
            "Cross-validation "
            f"caught {operating.counts.caught} of {operating.counts.failures}."
        )
    if len(order := results.backtest.chronological):
        forward, mixed = order.iloc[0], order["average precision"].iloc[1]
        if forward["high"] < mixed:
            cautions.append(
                "Fitted on earlier rows alone, "
                f"average precision on later ones falls from {mixed:.2f} "
                f"to {forward['average precision']:.2f}: expect less in service."
            )
    return cautions


def _test(section: Section, results: RiskStudy, plots: Path) -> None:
    evaluation, dataset = results.evaluation, results.training.dataset
    counts, classes = evaluation.counts, evaluation.classes
    if dataset.horizon:
        section.say(
            "A failure is caught if the alarm is on within the "
            f"{dataset.schema.clock.say(dataset.horizon)}",
            "before it. Its lead counts from the first alarm within twice that time.",
            "Recall, precision and costs count such events; average precision counts rows.",
        )
    section.figure(plots / "timeline.png", "Alarms and failures on each test machine")
    section.figure(plots / "test.png", "Confusion matrix, precision-recall and ROC curves")
    intervals = [
        {"metric": name.replace("_", " ").replace("f1", "F1"), **asdict(own)}
        for name, own in evaluation.intervals.items()
    ]
    table = pd.DataFrame(intervals).rename(columns={"mean": "mean of resamples"})
    section.table("test_intervals", f"Test figures with {LEVEL:.0%} intervals", table)
    others = {
        "threshold": results.operating.threshold,
        "accuracy": classes["recall"].iloc[-1],
        "balanced accuracy": classes["recall"].iloc[-2],
        "F2": counts.f_score(beta=2),
        "ROC-AUC": evaluation.roc_auc,
        "Brier score": evaluation.brier,
        "cost": evaluation.cost,
        "cost without alarms": evaluation.cost_without_alarms,
    }
    section.table("test_metrics", "Further test figures", pd.DataFrame([others]))
    section.table("test_classes", "Test rows by class", classes)
    section.tables["test_scores"] = evaluation.scores
    if evaluation.planning:
        section.table("test_events", "Test failures", evaluation.planning.events, most=10)


def _reasons(section: Section, results: RiskStudy, plots: Path) -> None:
    explanation = results.explanation
    section.heading("What it relies on, and where it errs")
    if len(explanation.rules):
        section.say(
            "The model found sharp limits. A row takes the first rule that it meets; "
            "support counts",
            "the rows that a rule takes, and precision the share of them that failed.",
        )
    section.table("rules", "Operating limits", explanation.rules)
    section.figure(plots / "importance.png", "Importance of the inputs")
    if explanation.shuffled_rows < results.evaluation.rows:
        section.say(
            f"Inputs were shuffled on a weighted sample of {explanation.shuffled_rows:,} test rows."
        )
    section.tables["importance"] = explanation.importance
    section.figure(plots / "recall.png", "Recall by failure mode and category")
    section.table("failure_modes", "Recall by failure mode", explanation.modes)
    section.table("slices", "Slices; one with few failures says little", explanation.slices)
    section.table("missed", "Missed failures", explanation.missed, most=15)
    section.table("false_alarms", "False alarms", explanation.false_alarms, most=15)
    section.table("outcome_profiles", "Median readings by outcome", explanation.profiles)


def _threshold(section: Section, results: RiskStudy, plots: Path) -> None:
    operating, settings = results.operating, results.operating.settings
    sure = f" with {settings.confidence:.0%} confidence" if settings.confidence else ""
    aim = f"the best precision at a recall of at least {settings.min_recall:.0%}{sure}"
    section.heading("The threshold")
    section.say(
        f"The alarm is set at a risk of {operating.threshold:.3g}, which gave",
        f"{aim if settings.rule == 'recall' else 'the least cost'} on out-of-fold scores.",
        f"Expect a recall of {operating.recall.value:.0%} ({_range(operating.recall)}).",
        f"The Brier score out of fold is {operating.brier:.4f}, and",
        f"{results.selection.raw_brier:.4f} before calibration.",
    )
    section.figure(
        plots / "threshold.png", "Recall, precision and cost by threshold, and reliability"
    )
    options = operating.options.rename(columns={"false_alarms": "false alarms"})
    section.table("threshold_rules", "Both rules, out of fold; threshold.rule picks one", options)
    section.table("reliability", "Risk against the observed failure rate", operating.reliability)
    section.tables["threshold_curve"] = operating.curve


def _models(section: Section, results: RiskStudy, plots: Path) -> None:
    comparison, selection, rows = results.comparison, results.selection, len(results.training.rows)
    section.heading("The choice of model")
    section.say(
        f"All candidates ran on the same folds of the {rows:,} labelled training rows.",
        f"They were compared on a weighted sample of {comparison.rows:,}."
        * (comparison.rows < rows),
        f"The chosen one was fitted on a weighted sample of {selection.rows:,}."
        * (selection.rows < rows),
    )
    section.figure(plots / "models.png", "Average precision of each model")
    section.table("models", "Untuned candidates; counts are at a score of 0.5", comparison.table)
    section.table("tuned", "Tuned beside untuned", selection.tuned)
    section.tables |= {"search": selection.search, "ranking": selection.ranking}
    section.figure(plots / "ablation.png", "Average precision by set of features")
    section.table("ablation", "What the features add to XGBoost", comparison.ablation)
    section.table("ablation_folds", "That gain in each fold", comparison.ablation_folds)
    section.table(
        "derived_features", "Derived features on the training rows", results.training.summary
    )
    section.table("chronological", "A chronological hold-out", results.backtest.chronological)
    section.table(
        "nested", "Nested cross-validation: the optimism of choosing", results.backtest.nested
    )
