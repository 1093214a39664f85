from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from forewarn.analyses import analyses
from forewarn.analyses.risk.params import Threshold
from forewarn.analyses.risk.review import differences, without_chance_trades
from forewarn.analyses.risk.training import GROUP, KEY
from forewarn.analyses.verdicts import Difference
from forewarn.dataset.dataset import LABEL
from forewarn.project.review.review import review
from forewarn.project.review.sides import Side, reviewed_analyses


def out_of_fold(seed, model, noise=0.3, rows=3_000):
    """Models differ by noise of their own on the same rows."""
    rng = np.random.default_rng(seed)
    label = rng.random(rows) < 0.05
    score = (
        3 * label
        + rng.normal(size=rows)
        + np.random.default_rng([seed, model]).normal(0, noise, rows)
    )
    risk, on = 1 / (1 + np.exp(7.4 - 3 * score)), score > 2.2
    counts = {"caught": on & label, "missed": ~on & label, "false_alarm": on & ~label}
    keys = {KEY: np.arange(rows) + seed * rows, GROUP: -1, LABEL: label * 1.0}
    return pd.DataFrame({**keys, "risk": risk, "unseen_risk": risk, **counts})


def verdicts(base, rev):
    found, paired = differences(base, rev, Threshold())
    return {own.metric: own.verdict for own in found}, paired


def test_noise_alone_seldom_gets_a_verdict():
    found = [verdicts(out_of_fold(seed, 1), out_of_fold(seed, 2))[0] for seed in range(30)]
    assert np.mean([set(own.values()) != {"within noise"} for own in found]) <= 0.1


def test_a_real_change_gets_one_in_the_right_direction():
    good, poor = out_of_fold(0, 1), out_of_fold(0, 2, noise=1.5)
    for metric in ("average precision", "cost per failure", "Brier score"):
        assert verdicts(good, poor)[0][metric] == "worse"
        assert verdicts(poor, good)[0][metric] == "better"


def test_rows_are_paired_as_far_as_both_sides_have_them():
    base = out_of_fold(0, 1)
    found, paired = verdicts(base, base[500:].sample(frac=1, random_state=0))
    assert (set(found.values()), paired) == ({"within noise"}, 2_500)
    assert verdicts(base, out_of_fold(1, 1))[1] is None


def side(project, name, title="a", data="x", **results):
    skipped = {analysis.name: "it was skipped." for analysis in reviewed_analyses()}
    risk = {"risk": analyses()["risk"].load_for_review(project.folder)}
    return Side(name, {"report.title": title}, data, skipped | risk | results, [])


def test_other_rows_are_pointed_out_and_users_text_stays_text(finished):
    base = side(project := finished("milling"), "main")
    fewer = replace(base.results["risk"], out_of_fold=base.results["risk"].out_of_fold[100:])
    text, regressed = review(base, side(project, "new", "<b>|@all", "y", risk=fewer))
    assert "The rows differ (2,400 and 2,300 out of fold)" in text
    assert "`data/raw` changed" in text
    assert r"\<b\>\|\@all" in text
    assert not regressed


def test_losing_a_model_is_a_regression_and_gaining_one_is_not(finished):
    whole = side(finished("milling"), "whole")
    without = side(finished("milling"), "without", risk="too few failures.")
    text, regressed = review(whole, without)
    assert regressed
    assert "**Lost.** without has none: too few failures." in text
    assert not review(without, whole)[1]


@pytest.mark.parametrize("name", ["nothing", "--all"])
def test_an_unknown_revision_is_named(finished, name):
    done = finished("milling").call("forewarn", "review", "--", name, check=False)
    assert done.stderr.startswith(f"error: '{name}' is no commit")


@pytest.mark.parametrize(
    ("ranking", "verdict"), [((-0.01, 0.01), "within noise"), ((-0.2, -0.1), "worse")]
)
def test_a_threshold_that_slid_at_equal_cost_is_no_loss_of_precision(ranking, verdict):
    found = [
        Difference("average precision", 0.9, 0.9, *ranking, True, 0.005),
        Difference("precision", 0.8, 0.6, -0.25, -0.15, True, 0.01, decisive=False),
    ]
    assert without_chance_trades(found)[1].verdict == verdict
