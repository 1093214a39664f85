"""The report's section on failure risk."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from forewarn.alarms.intervals import LEVEL
from forewarn.analyses.risk.first_screen import (
    cards,
    cautions,
    conclusion,
    next_steps,
    percent_range,
)
from forewarn.analyses.risk.savings import MODEL, RUN_TO_FAILURE
from forewarn.analyses.risk.study import RiskStudy
from forewarn.analyses.risk.threshold import MOST_TIME_IN_ALARM
from forewarn.dataset.split import Split
from forewarn.presentation.section import Section


def risk_section(results: RiskStudy, split: Split, plots: Path) -> Section:
    """`plots` holds the figures that the `explain` stage drew."""
    section = Section(
        "Failure risk", conclusion(results), cards(results), cautions(results, split), leads=True
    )
    section.next_steps += next_steps(results)
    _test(section, results, plots)
    _savings(section, results, plots)
    _reasons(section, results, plots)
    _threshold(section, results, plots)
    _models(section, results, plots)
    return section


def _test(section: Section, results: RiskStudy, plots: Path) -> None:
    evaluation, dataset = results.evaluation, results.training.dataset
    counts, classes = evaluation.counts, evaluation.classes
    if dataset.horizon:
        say, lead = dataset.schema.clock.say, results.operating.min_lead
        in_time = (
            f", with at least {say(lead)} left" if lead >= dataset.schema.clock.step / 2 else ""
        )
        section.say(
            f"A failure is caught if the alarm is on within the {say(dataset.horizon)}",
            f"before it{in_time}.",
            "Its warning counts from the start of the alarm that lasted, up to twice that horizon.",
            "Recall, precision and costs count such events; average precision counts rows.",
        )
    elif dataset.schema.series:
        section.say(
            "A run of failed rows is one failure, caught if the alarm is on during it.",
            "Recall, precision and costs count such events; average precision counts rows.",
        )
    section.figure(plots / "timeline.png", "Alarms and failures on each test machine")
    section.figure(plots / "test.png", "Confusion matrix, precision-recall and ROC curves")
    intervals = [
        {"metric": name.replace("_", " ").replace("f1", "F1"), **asdict(interval)}
        for name, interval in evaluation.intervals.items()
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
        "cost": evaluation.savings.cost_of(MODEL),
        "cost without alarms": evaluation.savings.cost_of(RUN_TO_FAILURE),
    }
    if evaluation.precision_without_baseline is not None:
        others["average precision without a baseline"] = evaluation.precision_without_baseline
    section.table("test_metrics", "Further test figures", pd.DataFrame([others]))
    section.table("test_classes", "Test rows by class", classes)
    section.tables["test_scores"] = evaluation.scores
    if evaluation.planning:
        section.table("test_events", "Test failures", evaluation.planning.events, most=10)
    if evaluation.right_kind is not None:
        section.say(
            f"The column failure_kind named a part that failed for {evaluation.right_kind:.0%} of",
            "the failures that were caught.",
        )
    kinds = evaluation.kinds
    if len(kinds):
        kinds = kinds.assign(**{"leaves a trace": ~kinds["kind"].isin(results.operating.traceless)})
    section.table("failure_kinds", "Test failures by kind", kinds)


def _savings(section: Section, results: RiskStudy, plots: Path) -> None:
    section.heading("What it saves")
    section.say(
        "Each policy was tuned on the training data, and is priced here on the test data.",
        "A caught failure still costs a planned repair, and an inspection finds any failure that",
        "is due. The saving is against the cheapest policy that needs no sensors.",
    )
    section.figure(plots / "savings.png", "The cost of each policy")
    section.table(
        "policies", "The model beside other policies", results.evaluation.savings.policies
    )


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
    aims = {
        "auto": "a steady low cost, with the alarm on for at most "
        f"{MOST_TIME_IN_ALARM:.0%} of the time far from any failure,",
        "recall": f"the best precision at a recall of at least {settings.recall_floor:.0%}{sure}",
        "cost": "the least cost",
    }
    section.heading("The threshold")
    if operating.is_off:
        section.say(
            "Out of fold no threshold was shown to cost less than no alarm, so none is set."
        )
    else:
        k, n = operating.votes
        section.say(
            f"The alarm is set at a risk of {operating.threshold:.3g}, which gave",
            f"{aims[settings.applied_rule]} on out-of-fold scores.",
            f"It is on while {k} of the last {n} readings reach that." if n > 1 else "",
            f"Expect a recall of {operating.recall.value:.0%} ({percent_range(operating.recall)}).",
        )
    section.say(
        f"The Brier score out of fold is {operating.brier:.4f}, and",
        f"{results.selection.raw_brier:.4f} before calibration.",
    )
    section.figure(
        plots / "threshold.png", "Recall, precision and cost by threshold, and reliability"
    )
    options = operating.options.rename(columns={"false_alarms": "false alarms"})
    section.table("threshold_rules", "The rules, out of fold; threshold.rule picks one", options)
    section.table("reliability", "Risk against the observed failure rate", operating.reliability)
    section.tables["threshold_curve"] = operating.curve


def _models(section: Section, results: RiskStudy, plots: Path) -> None:
    comparison, selection, rows = results.comparison, results.selection, len(results.training.rows)
    clock, spacing = results.training.dataset.schema.clock, results.training.spacing
    every = results.training.kept_every
    section.heading("The choice of model")
    section.say(
        f"All candidates ran on the same folds of the {rows:,} labelled training rows.",
        f"The history was thinned to a row every {clock.say(spacing)}." if spacing else "",
        f"One life in {every} was enough to learn from." if every > 1 else "",
        f"They were compared on a weighted sample of {comparison.rows:,}."
        if comparison.rows < rows
        else "",
        f"The chosen one was fitted on a weighted sample of {selection.rows:,}."
        if selection.rows < rows
        else "",
        "No search was run, as tuning could not have changed the winner."
        if selection.search.empty
        else "",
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
    section.table(
        "combinations",
        "Combinations of sensors that paid; features.derived takes their formulas",
        results.training.combinations,
    )
    section.table("chronological", "A chronological hold-out", results.backtest.chronological)
    section.table(
        "nested", "Nested cross-validation: the optimism of choosing", results.backtest.nested
    )
