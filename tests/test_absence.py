"""Machines that have failed, are long gone, or only stand still."""

from dataclasses import replace

import pandas as pd
import pytest

from forewarn.bundle.bundle import load_bundle, save_bundle
from forewarn.service import views
from forewarn.service.batch import score_file
from forewarn.service.following import Follower
from forewarn.service.tables import TableFiles
from forewarn.sources.live.records import as_cells
from forewarn.sources.live.source import Delivery
from tests.serving import BREAKDOWN, MODEL, engine_in, feed, pumps

LAST_RAN = "2025-02-09 19:00:00"


def by_name(engine):
    return {entry["machine"]: entry for entry in views.fleet(engine)}


def test_failed_and_long_silent_machines_rank_last_and_raise_no_alarm(tmp_path):
    bundle, model = load_bundle(MODEL), tmp_path / "model.forewarn"
    label = bundle.label.model_copy(update={"log": None, "column": "Broke"})
    save_bundle(model, bundle := replace(bundle, label=label))
    hours = {"Live": 600, "Quiet": 580, "Broken": 580, "Gone": 60}
    table = pd.concat(
        pumps(name, rows=slice(0, 40))
        .sample(count, replace=True, random_state=0)
        .assign(Time=pd.date_range("2026-01-01", periods=count, freq="h").astype(str))
        .assign(Broke=[0] * (count - 1) + [int(name == "Broken")])
        for name, count in hours.items()
    ).sort_values("Time")
    with engine_in(tmp_path, model) as engine:
        feed(engine, table)
    with engine_in(tmp_path, model) as engine:
        fleet = by_name(engine)
        alarmed = {alarm["machine"] for alarm in views.alarms(engine, "open", None)}
    assert list(fleet)[2:] == ["Broken", "Gone"] and alarmed - {"Live"} == {"Quiet"}
    assert (fleet["Broken"]["status"], fleet["Gone"]["status"]) == ("failed", "out of service")
    assert not any(fleet["Broken"]["scores"].values())

    table.to_csv(export := tmp_path / "export.csv", index=False)
    lines = score_file(bundle, export, tmp_path / "scores.csv")
    assert {line.split()[0] for line in lines if line.startswith("  ")} - {"Live"} == {"Quiet"}
    assert "Failed, the latest first: Broken." in lines


@pytest.mark.parametrize(("end", "has_failed"), [("", True), ("2025-02-09 21:30:00", False)])
def test_a_logged_failure_stands_until_its_repair(tmp_path, end, has_failed):
    log = tmp_path / "log.csv"
    log.write_text(f"Pump,Start,End,Kind\nA,2025-02-09 19:30:00,{end},Breakdown\n")
    with engine_in(tmp_path) as engine:
        Follower(engine, None, TableFiles(repairs=[log]), None)
        feed(engine, pumps("A", rows=slice(BREAKDOWN + 4)))
        assert (by_name(engine)["A"]["status"] == "failed") == has_failed
        feed(engine, pumps("A", rows=slice(BREAKDOWN + 4, BREAKDOWN + 9)))
        assert by_name(engine)["A"]["status"] != "failed"


def test_a_machine_that_stands_still_keeps_its_last_judged_figures(tmp_path):
    with engine_in(tmp_path) as engine:
        rows = feed(engine, pumps("A", rows=slice(BREAKDOWN + 2)))
    with engine_in(tmp_path) as engine:
        entry = by_name(engine)["A"]
    assert rows[-1]["risk"] is None
    assert entry["scores"]["risk"] == pytest.approx(rows[BREAKDOWN - 1]["risk"])
    assert entry["judged"] == pd.Timestamp(LAST_RAN).timestamp()


def test_the_service_is_catching_up_until_its_source_has_no_more_old_readings(tmp_path):
    class Backlog:
        key = name = "backlog"

        def deliveries(self, position, say):
            yield Delivery([as_cells(pumps("A", rows=slice(9)).to_dict("records"), self.name)])
            yield Delivery()

    with engine_in(tmp_path) as engine:
        follower, seen = Follower(engine, source := Backlog(), None, None), []
        for delivery in follower.deliveries():
            engine.take(delivery, source)
            seen.append(follower.is_catching_up())
    assert seen == [True, False]
