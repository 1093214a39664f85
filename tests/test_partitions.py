"""Cutting the work into pieces and partitions changes no result."""

import numpy as np
import pandas as pd
import pytest

from forewarn.checks.profile import Profile
from forewarn.core import limits, outputs
from forewarn.core.files import write_csv
from forewarn.dataset import parsing, partitions
from forewarn.dataset.dataset import LABEL, LEFT, TIME, UNIT, Dataset
from forewarn.dataset.intake import Intake
from forewarn.dataset.partitions import Partitions
from forewarn.dataset.split import Split
from forewarn.project.simulate.fleet import fleet
from forewarn.project.simulate.milling import milling
from forewarn.sources import text
from tests.surveyed import surveyed

READINGS, LOG = fleet(6, 2_400)
UNTIDY = pd.concat([READINGS, READINGS[::50]]).sample(frac=1, random_state=0).sort_values("Time")
LOGGED = {"failures": LOG, "horizon": "48h"}
SHORT = READINGS.groupby("Pump").head(300)
CASES = {
    "log": (UNTIDY, LOGGED),
    "countdown": (
        SHORT.assign(RUL=99 - np.arange(len(SHORT)) % 100),
        {"target": "RUL", "horizon": "20h"},
    ),
    "long form": (SHORT.melt(["Pump", "Time"], var_name="Tag", value_name="Value"), {}),
    "ordered snapshots": (milling(2_500).sample(frac=1, random_state=0), {}),
    "snapshots": (milling(2_500).iloc[:, 2:9], {}),
}


@pytest.fixture
def make_tiny(monkeypatch):
    def change():
        monkeypatch.setattr(limits, "PARTITION_CELLS", 9_000)
        monkeypatch.setattr(limits, "PIECE_CELLS", 6_000)
        monkeypatch.setattr(text, "HEAD_ROWS", 50)
        monkeypatch.setattr(partitions, "_PARTITIONS_IN_A_SAMPLE", 16)

    return change


@pytest.mark.parametrize("case", CASES)
def test_tiny_partitions_give_the_same_table_checks_and_split(
    project_of, make_tiny, monkeypatch, case
):
    monkeypatch.setattr("stages.quality.draw_profile", lambda *_: None)
    table, hints = CASES[case]
    project, found = project_of(table, **hints), []
    for _ in range(2):
        project.run("ingest", "quality", "split")
        profile, sides = project.result("profile", Profile), project.sides
        tables = [project.table, project.result("dataset", Dataset).lives, profile.columns]
        found.append((tables, project.result("intake", Intake), profile.findings, sides))
        make_tiny()
    assert len(list((project / outputs.READINGS).iterdir())) > 2
    (whole, *facts, sides), (cut, *cut_facts, cut_sides) = found
    for expected, actual in zip(whole, cut, strict=True):
        pd.testing.assert_frame_equal(actual, expected)
    assert cut_facts == facts
    np.testing.assert_array_equal(cut_sides.test, sides.test)
    np.testing.assert_array_equal(cut_sides.folds.roles, sides.folds.roles)


def test_a_split_made_from_thinned_rows_keeps_its_gaps(project_of, monkeypatch):
    project = project_of(READINGS.drop(range(1_700, 2_100)), **LOGGED).run("ingest", "split")
    exact = project.result("split", Split)
    monkeypatch.setattr(limits, "OUTLINED_ROWS", 1_000)
    split, sides, table = project.run("split").result("split", Split), project.sides, project.table
    time = table[TIME].to_numpy()
    assert (split.kind, split.gap) == ("time", exact.gap)
    assert time[sides.test].min() - time[sides.train].max() >= exact.gap
    for fitted, held_out in sides.folds:
        assert (
            np.abs(time[fitted, None] - [time[held_out].min(), time[held_out].max()]).min()
            >= 48 * 3_600
        )
    assert (split.training_rows, split.test_rows) == (sides.train.sum(), sides.test.sum())
    assert split.test_rows == pytest.approx(exact.test_rows, rel=0.1)
    assert table[LABEL][sides.test].any()


def test_a_large_fleet_is_tested_on_some_of_its_machines(project_of, monkeypatch):
    project = project_of(fleet(45, 100)[0]).set(split={"by": "time"}).run("ingest")
    monkeypatch.setattr(limits, "OUTLINED_ROWS", 2_500)
    monkeypatch.setattr(limits, "TESTED_ROWS", 100)
    split, sides, table = project.run("split").result("split", Split), project.sides, project.table
    assert [table[UNIT][side].nunique() for side in (sides.train, sides.test)] == [45, 23]
    assert "one machine in 2" in split.held_out


def test_only_new_and_changed_files_are_parsed(project_of, monkeypatch):
    project, parsed, real = project_of(READINGS, **LOGGED), [], parsing.stored_pieces
    expected = project.run("ingest").table
    months = dict(iter(READINGS.groupby(READINGS["Time"].dt.month)))
    monkeypatch.setattr(
        parsing, "stored_pieces", lambda *args: parsed.append(args[-1][0].stem) or real(*args)
    )

    def parsed_after(files):
        for month, rows in files.items():
            write_csv(project / f"data/raw/exports/{month}.csv", rows)
        parsed.clear()
        project.set(data={"path": "data/raw/exports"}).run("ingest")
        return sorted(parsed)

    assert parsed_after({1: months[1], 2: months[2][1:]}) == ["1", "2"]
    assert parsed_after({3: months[3], 4: months[4]}) == ["3", "4"]
    assert parsed_after({2: months[2]}) == ["2"]
    pd.testing.assert_frame_equal(project.table, expected)
    stored = sorted((project / outputs.PARSED).glob("*.arrow"))
    assert len(stored) == 4
    stored[0].write_bytes(stored[0].read_bytes()[:-50])
    assert len(parsed_after({})) == 1
    project.set(read={"timezone": "Asia/Tokyo"})
    assert len(parsed_after({})) == 4


@pytest.mark.parametrize("case", ["log", "long form"])
def test_init_surveys_only_the_start_of_large_data(tmp_path, make_tiny, monkeypatch, case):
    table = READINGS if case == "log" else CASES[case][0]
    write_csv(tmp_path / "a.csv", table)
    write_csv(tmp_path / "log.csv", LOG[LOG["Pump"] > "P103"])
    options = {"failures": (tmp_path / "log.csv",), "horizon": "48h"} if case == "log" else {}
    whole = surveyed(tmp_path / "a.csv", **options).params
    make_tiny()
    monkeypatch.setattr(limits, "SURVEYED_CELLS", 40_000)
    found = surveyed(tmp_path / "a.csv", **options)
    assert found.said.startswith("The data is large")
    assert "lacks" not in found.said
    assert (found.params.data.sensors, found.params.log) == (whole.data.sensors, whole.log)


def test_one_long_life_is_sampled_in_every_season(project_of, monkeypatch):
    monkeypatch.setattr(limits, "PARTITION_CELLS", 5_000)
    project = project_of(fleet(8, 400)[0]).run("ingest")
    sample = Partitions.in_folder(project / outputs.READINGS).sample()
    assert len(sample) < 1_000
    assert np.ptp(sample[TIME]) == 399 * 3_600


def test_training_rows_do_not_know_of_failures_in_the_test_period(finished):
    project = finished("fleet")
    table, sides = project.table, project.sides
    train = project.result("split", Split).censored(table)[sides.train]
    first_test = table[TIME][sides.test].groupby(table[UNIT], observed=True).min()
    cut = train[UNIT].map(first_test).astype(float)
    assert ((table[TIME] + table[LEFT])[sides.train] > cut).any()
    assert not (train[TIME] + train[LEFT] > cut).any()
