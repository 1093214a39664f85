"""The failure-risk figures."""

from pathlib import Path

import numpy as np
import pandas as pd

from forewarn.analyses.risk.evaluate import Evaluation
from forewarn.analyses.risk.explain import Explanation
from forewarn.analyses.risk.results import Comparison, Selection
from forewarn.analyses.risk.savings import MODEL, RUN_TO_FAILURE, Savings
from forewarn.analyses.risk.threshold import Operating
from forewarn.dataset.dataset import Dataset
from forewarn.presentation.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
    SKY,
    bars,
    bars_height,
    figure,
    short,
)
from forewarn.presentation.timeline import draw_timeline

_MOST_BARS = 14


def draw_models(comparison: Comparison, selection: Selection, folder: Path) -> None:
    """The candidates, and what each kind of feature adds."""
    ranking, name = selection.ranking, selection.model.name
    title = (
        f"{name} is chosen, with a cross-validated average precision of "
        f"{selection.average_precision:.3f}"
    )
    label = "average precision (mean and spread over folds)"
    with figure(folder / "models.png", title, height=bars_height(len(ranking))) as [axes]:
        colours = np.where(ranking["model"] == name, BLUE, SKY)
        bars(
            axes, ranking["model"], ranking["average precision"], label, ranking["spread"], colours
        )
    if len(ablation := comparison.ablation):
        gain = ablation["gain"].sum()
        title = f"Features beyond the raw readings change average precision by {gain:+.3f}"
        with figure(folder / "ablation.png", title, height=bars_height(len(ablation))) as [axes]:
            bars(
                axes, ablation["features"], ablation["average precision"], label, ablation["spread"]
            )


def draw_threshold(operating: Operating, folder: Path) -> None:
    """Recall, precision and cost by threshold, and the reliability of the risks."""
    curve, counts, rates = operating.curve.iloc[1:], operating.counts, operating.reliability
    title = (
        f"Out of fold, a threshold of {operating.threshold:.3g} catches {counts.recall:.0%} of "
        f"failures at a precision of {counts.precision:.0%}"
    )
    if operating.is_off:
        title = "Out of fold, no threshold is shown to pay, so the alarm is off"
    with figure(folder / "threshold.png", title, 3, height=3) as [trade, cost, reliability]:
        trade.plot(curve["threshold"], curve["recall"], label="recall")
        trade.plot(curve["threshold"], curve["precision"], "--", label="precision")
        trade.axvline(operating.threshold, color=INK, lw=0.8)
        trade.set(xlabel="threshold", ylim=(0, 1.02), title="Recall against precision")
        trade.legend()
        cost.plot(curve["threshold"], curve["cost"], color=GREY)
        for option, marker, colour in zip(
            operating.options.itertuples(), "osD", (BLUE, GREEN, ORANGE), strict=True
        ):
            cost.plot(
                option.threshold, option.cost, marker, color=colour, label=f"{option.rule} rule"
            )
        cost.set(xlabel="threshold", title="Cost of failures and false alarms")
        cost.set_ylim(
            0, 1.3 * max(operating.curve["cost"].iloc[0], operating.options["cost"].max(), 1)
        )
        cost.yaxis.set_major_formatter("{x:,.0f}")
        cost.legend()
        reliability.plot([0, 1], [0, 1], ":", color=GREY)
        reliability.plot(rates["predicted"], rates["observed"], "o-")
        reliability.set(
            xlabel="risk",
            ylabel="observed failure rate",
            title=f"Reliability (Brier {operating.brier:.4f})",
        )


def draw_test(evaluation: Evaluation, dataset: Dataset, folder: Path) -> None:
    """The test rows, the test machines over time, and the cost of each policy."""
    _draw_savings(evaluation.savings, folder)
    curves, confusion = evaluation.curves, np.array(evaluation.confusion)
    precision = evaluation.intervals["average_precision"].value
    title = (
        f"On the test rows, average precision is {precision:.3f}; "
        f"chance is {evaluation.failure_rate:.3f}"
    )
    with figure(folder / "test.png", title, 3, height=3) as [matrix, recall, roc]:
        matrix.imshow(
            confusion / confusion.sum(axis=1, keepdims=True), cmap="Blues", vmin=0, vmax=1.8
        )
        for (row, column), count in np.ndenumerate(confusion):
            matrix.text(column, row, f"{count:,}", ha="center", va="center", size=13)
        matrix.set(
            xticks=[0, 1],
            xticklabels=["quiet", "alarm"],
            yticks=[0, 1],
            yticklabels=["healthy", "failure"],
            title="Rows",
        )
        matrix.grid(visible=False)
        recall.step(
            [0, *curves["recall"]], [curves["precision"].iloc[0], *curves["precision"]], where="pre"
        )
        hits = confusion[1, 1]
        recall.plot(
            hits / confusion[1].sum(),
            hits / max(int(confusion[:, 1].sum()), 1),
            "o",
            color=RED,
            label="the alarm",
        )
        recall.axhline(evaluation.failure_rate, ls=":", color=GREY, label="chance")
        recall.set(
            xlabel="recall", ylabel="precision", ylim=(0, 1.03), title="Precision and recall"
        )
        recall.legend(loc="center left")
        roc.plot([0, *curves["false_positive_rate"]], [0, *curves["recall"]])
        roc.plot([0, 1], [0, 1], ":", color=GREY)
        roc.set(
            xlabel="false-positive rate",
            ylabel="recall",
            title=f"ROC (area {evaluation.roc_auc:.3f})",
        )
    if evaluation.planning:
        draw_timeline(evaluation.planning, dataset, folder / "timeline.png")


def _draw_savings(savings: Savings, folder: Path) -> None:
    policies, saving = savings.policies.sort_values("cost", kind="stable"), savings.saving
    title = (
        f"On the test data the model costs {abs(saving.value):,.0f} "
        f"{'less' if saving.value > 0 else 'more'} than to {savings.best_without_sensors}"
    )
    if not saving.value:
        title = "On the test data the sensors save nothing"
    elif saving.low <= 0 < saving.value:
        title += ", which may be chance"
    colours = np.select([policies["policy"] == MODEL, policies["sensors"]], [BLUE, SKY], GREY)
    with figure(folder / "savings.png", title, height=bars_height(len(policies))) as [axes]:
        bars(
            axes,
            policies["policy"],
            policies["cost"],
            "cost; grey needs no sensors",
            colour=colours,
        )
        axes.bar_label(axes.containers[0], fmt="{:,.0f}", padding=3)
        # One ruinous policy must not flatten the rest.
        axes.set_xlim(
            0,
            1.15
            * min(
                policies["cost"].max(),
                2 * max(savings.cost_of(RUN_TO_FAILURE), savings.cost_of(MODEL)),
            )
            or 1,
        )
        axes.xaxis.set_major_formatter("{x:,.0f}")


def draw_explanation(explanation: Explanation, folder: Path) -> None:
    """What the model relies on, and its recall by failure mode and category."""
    top = explanation.importance.head(_MOST_BARS)
    title = f"The model relies most on {short(top['input'].iloc[0], 60)}"
    with figure(folder / "importance.png", title, 2, height=bars_height(len(top)), sharey=True) as [
        lost,
        native,
    ]:
        bars(
            lost,
            top["input"],
            top["permutation"],
            "average precision lost when shuffled",
            top["spread"],
        )
        bars(native, top["input"], top["native"], "share of the model's own measure", colour=SKY)
    groups = [
        pd.DataFrame({"name": table[name], "cases": table[cases], "recall": table["recall"]})
        for table, name, cases in [
            (explanation.modes, "mode", "cases"),
            (explanation.slices, "slice", "failures"),
        ]
        if len(table)
    ]
    if groups and len(shown := pd.concat(groups).dropna().head(_MOST_BARS)):
        title = f"Recall is lowest for {short(shown['name'].iloc[shown['recall'].argmin()], 60)}"
        with figure(folder / "recall.png", title, height=bars_height(len(shown))) as [axes]:
            names = [f"{short(row.name, 24)} ({row.cases} cases)" for row in shown.itertuples()]
            bars(axes, names, shown["recall"], "share of test failures caught")
            axes.set_xlim(0, 1)
