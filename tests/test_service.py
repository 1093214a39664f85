"""The engine and its state: restarts, swaps, repairs, retention and the released state."""

import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forewarn import ForewarnError, load
from forewarn.bundle.bundle import load_bundle, save_bundle
from forewarn.project.simulate.fleet import fleet
from forewarn.service import views
from forewarn.service.episodes import Episode
from forewarn.service.opening import kept_model, model_id
from forewarn.service.state.database import FILE_NAME
from tests.serving import (
    BREAKDOWN,
    MODEL,
    PUMP,
    STORED,
    assert_scored_as_a_file,
    engine_in,
    feed,
    pumps,
)

LONG = fleet(2, 700)[0].sort_values("Time", kind="stable").replace({"P101": "A", "P102": "B"})


def seconds(text):
    return pd.Timestamp(text, tz="UTC").timestamp()


def statuses(engine):
    return {entry["machine"]: entry["status"] for entry in views.fleet(engine)}


@pytest.fixture
def retrained(tmp_path):
    """Another bundle with the same risk model, and no other."""
    bundle = load_bundle(MODEL)
    save_bundle(
        path := tmp_path / "next.forewarn", replace(bundle, models={"risk": bundle.models["risk"]})
    )
    return path


@settings(max_examples=4)
@given(st.lists(st.integers(1, len(LONG) - 1), min_size=2, max_size=3, unique=True))
def test_restarts_change_no_score_and_no_episode(tmp_path_factory, cuts):
    folder, rows = tmp_path_factory.mktemp("state"), []
    for part in np.split(np.arange(len(LONG)), sorted(cuts)):
        with engine_in(folder, new=True, keep=100) as engine:
            rows += feed(engine, LONG.iloc[part])
            episodes = [e for e in views.alarms(engine, "all", None) if e["kind"] != "silent"]
    assert_scored_as_a_file(rows, LONG, new=True)
    with engine_in(tmp_path_factory.mktemp("state"), new=True) as engine:
        feed(engine, LONG)
        assert episodes == views.alarms(engine, "all", None) != []


def test_old_readings_go_but_a_new_model_still_gets_the_baseline(tmp_path, retrained):
    with engine_in(tmp_path, new=True, keep=100) as engine:
        for start in range(0, 1_300, 100):
            feed(engine, LONG[start : start + 100])
        [(kept,)] = engine.database.query("SELECT count(*) FROM readings WHERE machine = 1")
        assert len(views.history(engine, "A", None, None, 600)["time"]) == 100
    assert kept < 500  # of 650
    with engine_in(tmp_path, retrained, new=True, keep=100) as engine:
        rows = feed(engine, LONG[1_300:])
    risk = load(retrained).score(LONG, new=True)["risk"][1_300:]
    assert [row["risk"] for row in rows] == pytest.approx(
        [None if np.isnan(r) else r for r in risk]
    )


def test_a_swap_and_a_rollback_keep_history_and_alarms_and_raise_nothing_twice(tmp_path, retrained):
    said = []
    with engine_in(tmp_path) as engine:
        rows = feed(engine, PUMP[:60])
        [alarm] = views.alarms(engine, "all", None)
        engine.handle(alarm["id"], Episode.acknowledge, "on it")
    with engine_in(tmp_path, retrained, said) as engine:
        assert statuses(engine) == {"P102": "alarm"}
        rows += feed(engine, PUMP[60:70])
        [same] = views.alarms(engine, "all", None)
        history = views.history(engine, "P102", None, None, 600)
    assert (same["id"], same["state"], same["note"]) == (alarm["id"], "acknowledged", "on it")
    assert [row["model"] for row in rows[59:61]] == [model_id(MODEL), model_id(retrained)]
    assert len(history["scores"]["risk"]) == 70
    previous = kept_model(tmp_path, model_id(MODEL))
    assert str(previous) in said[0]
    with engine_in(tmp_path, previous) as engine:
        rows += feed(engine, PUMP[70:BREAKDOWN])
        assert [episode["id"] for episode in views.alarms(engine, "all", None)] == [alarm["id"]]
    with engine_in(tmp_path / "unswapped") as engine:
        unswapped = feed(engine, PUMP[:BREAKDOWN])
    assert rows[70:] == [
        row | {"drift": new["drift"]} for row, new in zip(unswapped[70:], rows[70:], strict=True)
    ]


def test_a_model_of_another_plant_is_refused(tmp_path):
    with engine_in(tmp_path) as engine:
        feed(engine, PUMP[:5])
    other = MODEL.with_name("snapshots.forewarn")
    with pytest.raises(ForewarnError, match="other sensors"), engine_in(tmp_path, other):
        pass
    with engine_in(tmp_path) as engine:
        assert list(statuses(engine)) == ["P102"]
    with engine_in(tmp_path, other, fresh=True) as engine:
        rows = feed(engine, pd.read_csv(MODEL.with_name("snapshots.csv")))
        assert len(views.history(engine, "machine", None, None, 600)["time"]) == len(rows)


def test_a_repair_takes_effect_at_once_even_if_it_is_entered_late(tmp_path):
    table, back = pumps("P900"), PUMP["Time"].iloc[100]
    with engine_in(tmp_path, new=True) as engine:
        feed(engine, table[:90])
        mistake = engine.enter_repair("p900", None, False, None)
        assert statuses(engine) == {"P900": "repaired"}
        assert views.alarms(engine, "open", None) == []
        feed(engine, table[90:92])
        engine.withdraw_repair("P900", mistake.time)
        assert statuses(engine) != {"P900": "repaired"}
        feed(engine, table[92:110])
        repair = engine.enter_repair("P900", seconds(back), True, "bearing")
    assert repair.stopped == seconds(PUMP["Time"].iloc[BREAKDOWN - 1]) + 3_600 < repair.time
    with engine_in(tmp_path, new=True) as engine:
        rows = feed(engine, table[110:])
    repairs = pd.DataFrame({"Pump": ["P900"], "Time": [back]})
    expected = load(MODEL).score(table, repairs, new=True)[110:]
    assert [row["risk"] for row in rows] == pytest.approx(list(expected["risk"]))


def test_drift_is_judged_for_each_machine(tmp_path):
    table, said = LONG[:400].copy(), []
    table.loc[table["Pump"] == "B", "Current [A]"] += 40
    with engine_in(tmp_path, said=said) as engine:
        feed(engine, table)
        drift = {entry["machine"]: entry["drift"] for entry in views.fleet(engine)}
    assert "Current [A]" in drift["B"]
    assert "Current [A]" not in drift["A"]
    assert any(line.startswith("Drift in Current [A] of B") for line in said)


def test_a_failed_write_stops_the_engine_and_stores_none_of_its_readings(tmp_path):
    with engine_in(tmp_path) as engine:
        rows = feed(engine, PUMP[:10])
        [(pages,)] = engine.database.query("PRAGMA page_count")
        engine.database.query(f"PRAGMA max_page_count = {pages}")
        with pytest.raises(ForewarnError, match="disk is full"):
            feed(engine, PUMP[10:])
        with pytest.raises(ForewarnError, match="has stopped"):
            feed(engine, PUMP[10:11])
    with engine_in(tmp_path) as engine:
        assert_scored_as_a_file(rows + feed(engine, PUMP[10:]), PUMP)


def test_a_state_that_is_newer_or_damaged_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(ForewarnError, match=r"format 99.*Upgrade"), engine_in(tmp_path):
        pass
    (tmp_path / FILE_NAME).write_bytes(b"not a database" * 100)
    with pytest.raises(ForewarnError, match=r"not a database.*--fresh"), engine_in(tmp_path):
        pass
    assert (tmp_path / FILE_NAME).read_bytes() == b"not a database" * 100


def test_a_memory_that_cannot_be_read_is_rebuilt_from_the_readings(tmp_path):
    with engine_in(tmp_path, new=True) as engine:
        rows = feed(engine, LONG[:600])
        assert engine.database.query("UPDATE memories SET memory = x'00' RETURNING machine")
    with engine_in(tmp_path, new=True) as engine:
        assert_scored_as_a_file(rows + feed(engine, LONG[600:700]), LONG[:700], new=True)


def test_an_alarm_stands_while_its_machine_is_stopped(tmp_path):
    with engine_in(tmp_path) as engine:
        feed(engine, PUMP[: BREAKDOWN + 3])
        [entry] = views.fleet(engine)
    assert entry["status"] == "alarm"
    assert entry["reason"].endswith("Since then: stopped")


def test_a_stored_state_of_format_2_carries_on(tmp_path):
    """It was stored after 70 readings of each pump, with its receiver down."""
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.executescript(
            STORED.with_name("format_2").joinpath("state.sql").read_text("utf-8")
        )
        database.execute("UPDATE messages SET at = ?", [time.time()])  # or it would expire
        database.commit()
    with engine_in(tmp_path, new=True) as engine:
        alarms = {alarm["machine"]: alarm for alarm in views.alarms(engine, "all", None)}
        assert (alarms["P900"]["state"], alarms["P900"]["note"]) == ("acknowledged", "on it")
        assert statuses(engine) == {"P900": "alarm", "P901": "repaired"}
        assert engine.outbox.status()["waiting"] == 2
        assert len(views.history(engine, "P900", None, None, 600)["time"]) == 70
        rows = feed(engine, pumps("P900", rows=slice(70, BREAKDOWN)))
    expected = load(MODEL).score(pumps("P900", rows=slice(0, BREAKDOWN)), new=True)[70:]
    assert [row["risk"] for row in rows] == pytest.approx(list(expected["risk"]))
    assert [row["raised"] or "" for row in rows] == list(expected["raised"].fillna(""))
