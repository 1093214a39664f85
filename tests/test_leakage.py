"""Nothing is learned from test rows, and nothing is found where there is nothing."""

import numpy as np
import pandas as pd
import pytest

from forewarn.analyses.risk.evaluate import Evaluation
from forewarn.analyses.risk.results import Backtest
from forewarn.core import outputs
from forewarn.core.files import write_csv
from forewarn.dataset.dataset import LABEL, LEFT, TIME, UNIT, Dataset, count_failures
from forewarn.dataset.partitions import write_partition
from forewarn.project.simulate.fleet import fleet
from forewarn.project.simulate.milling import milling
from tests.project import FEW_CANDIDATES, STAGES, stages_until


@pytest.mark.parametrize(
    ("example", "fitted"),
    [
        ("milling", {"risk", "health"}),
        ("fleet", {"risk", "health", "remaining"}),
        ("column", {"forecast", "health"}),
    ],
)
def test_changing_the_test_rows_changes_nothing_that_is_fitted(copy_of, example, fitted):
    project = copy_of(example)
    learned = ["data/transforms.zip", "data/operating.zip", "data/backtest.zip", "data/frozen/*"]
    learned += ["data/studies/structure.zip"]

    def stored(patterns):
        paths = (path for pattern in patterns for path in project.folder.glob(pattern))
        return {path.name: path.read_bytes() for path in paths}

    before, measured = stored(learned), stored(["metrics/*"])
    assert all(project.frozen(name) for name in fitted)
    table, test, dataset = project.table, project.sides.test, project.result("dataset", Dataset)
    table.loc[test, LABEL] = (
        table[LABEL].where(table[LEFT] < dataset.horizon / 2, 0)
        if dataset.horizon
        else 1 - table[LABEL]
    )
    table.loc[test, LEFT] *= 2
    table.loc[test, dataset.schema.sensors] *= 1.2
    write_partition(project / outputs.READINGS, 0, table)
    project.run(*(name for name in STAGES[3:] if name not in ("explain", "bundle", "report")))
    after = stored(learned)
    assert [name for name in before if after[name] != before[name]] == []
    assert stored(["metrics/*"]) != measured


def test_shuffled_labels_score_at_chance_and_the_report_says_so(project_of):
    table = milling(3_000).iloc[:, :9]
    table["Machine failure"] = np.random.default_rng(0).permutation(table["Machine failure"])
    project = project_of(table).set(backtest={"nested": True}).run()
    evaluation = project.result("evaluation", Evaluation)
    assert evaluation.metrics["average_precision"] < 2 * evaluation.failure_rate
    assert "no better than the baseline" in (project / "report.html").read_text("utf-8")
    assert project.result("backtest", Backtest).nested["optimism"].mean() > 0


def test_machines_with_offsets_and_random_labels_score_at_chance(project_of):
    rng, machine = np.random.default_rng(0), np.arange(200).repeat(30)
    values = rng.normal(0, 5, (200, 4))[machine] + rng.normal(size=(6_000, 4))
    table = pd.DataFrame(values, columns=list("abcd")).assign(
        machine=machine, cycle=np.arange(6_000) % 30, failure=(rng.random(200) < 0.5)[machine]
    )
    project = project_of(table).set(compare=FEW_CANDIDATES).run(*stages_until("evaluate"))
    assert abs(project.result("evaluation", Evaluation).roc_auc - 0.5) < 0.17
    project.set(split={"by": "row"}).run(*stages_until("evaluate"))
    assert project.result("evaluation", Evaluation).roc_auc > 0.95  # what the default prevents


def with_test_file(project, table):
    write_csv(project / "data/raw/test.csv", table)
    return project.set(data={"test": "data/raw/test.csv"}).run("ingest", "split")


def test_copies_of_a_test_files_rows_are_not_trained_on(project_of):
    table = milling(2_000)
    split = with_test_file(project_of(table), table[:500]).sides
    assert (split.train.sum(), split.test.sum()) == (1_500, 500)


def test_a_test_file_that_carries_on_keeps_its_failures_and_gets_a_gap(project_of):
    (table, log), cut = fleet(6), pd.Timestamp("2025-04-01")
    project = project_of(table[table["Time"] <= cut], failures=log, horizon="48h")
    split = with_test_file(project, table[table["Time"] >= cut]).sides
    failures = count_failures(project.table, project.result("dataset", Dataset))
    assert failures == (log["Kind"] == "Breakdown").sum()
    ends, starts = (project.table[side].groupby(UNIT)[TIME] for side in (split.train, split.test))
    assert (starts.min() - ends.max()).min() > (48 + 20) * 3_600


def test_test_machines_cut_short_are_not_taken_to_fail(project_of):
    table = fleet(6, 200)[0].drop(columns="Time").assign(cycle=np.arange(1_200) % 200)
    project = project_of(table, run_to_failure=True, horizon="20")
    with pytest.raises(SystemExit, match=r"cut short.*label\.test_remaining"):
        with_test_file(project, table[table["cycle"] < 50])
