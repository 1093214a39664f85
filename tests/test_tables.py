"""Events, replaced components and the machine list: from `init` to scoring, with no look ahead."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forewarn import ForewarnError
from forewarn.analyses import analyses
from forewarn.analyses.risk.evaluate import Evaluation
from forewarn.analyses.risk.threshold import Operating
from forewarn.core import archive, outputs
from forewarn.core.files import write_csv
from forewarn.dataset.dataset import LABEL, TIME, Dataset
from forewarn.dataset.log_period import logged_period
from forewarn.dataset.records import ENTRY_COLUMNS, EVENT, Records
from tests.project import QUICK, Project, stages_until
from tests.watching import append, watching

START, DAY, DAYS = pd.Timestamp("2025-01-01"), pd.Timedelta("1D"), 300
LATER = START + 260 * DAY


def plant():
    """An error code comes before a seal fails, and heat before a bearing does. Fuses just blow."""
    rng, readings, failures, events, work = np.random.default_rng(0), [], [], [], []
    for name in (f"P{number}" for number in range(1, 25)):
        heat = rng.normal(50, 1, DAYS)
        for day in rng.integers(15, 40, 20).cumsum():
            if day < DAYS:
                part = rng.choice(["seal", "bearing", "fuse"])
                failures.append((name, START + (day + 0.25) * DAY, part))
                if part == "seal":
                    events.append((name, START + (day - 2.5) * DAY, "E7"))
                heat[day - 2 : day + 1] += 8 * (part == "bearing")
        events += [(name, START + day * DAY, "E1") for day in rng.integers(0, 2 * DAYS, 30) / 2]
        work += [(name, START + day * DAY, "filter") for day in range(5, DAYS, 11)]
        days = START + np.arange(DAYS) * DAY
        sensors = {"heat": heat, "flow": rng.normal(size=DAYS)}
        readings.append(pd.DataFrame({"pump": name, "time": days, **sensors}).round({"heat": 2}))
    return pd.concat(readings, ignore_index=True), {
        "failures": pd.DataFrame(failures, columns=["pump", "when", "component"]),
        "events": pd.DataFrame(events, columns=["pump", "when", "error code"]),
        "repairs": pd.DataFrame(work, columns=["pump", "when", "part"]),
        "machines": pd.DataFrame({"pump": [f"p-{n}" for n in range(1, 25)], "make": [*"AB"] * 12}),
    }


READINGS, TABLES = plant()


def until(table, time=LATER):
    dated = table.columns.intersection(["time", "when"])
    return table[table[dated[0]] < time] if len(dated) else table


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    earlier = {role: until(table) for role, table in TABLES.items()}
    made = Project.bare(tmp_path_factory.mktemp("plant"), until(READINGS), horizon="3d", **earlier)
    made.set(**QUICK).set(compare={"candidates": ["xgboost"], "boosting_rounds": 150})
    for name in analyses():
        archive.save_skipped(made / outputs.frozen_model(name), "only risk is tested here")
    return made.run(*stages_until("evaluate"), "bundle")


def scored(project, **tables):
    tables = {
        "events": TABLES["events"],
        "repairs": [TABLES["repairs"], TABLES["failures"]],
    } | tables
    return project.model.score(READINGS, **tables)


def test_each_kind_is_caught_and_named_unless_it_leaves_no_trace(project):
    evaluation = project.result("evaluation", Evaluation)
    recall = evaluation.kinds.set_index("kind")["recall"]
    assert min(recall["seal"], recall["bearing"]) > 0.85
    assert project.result("operating", Operating).traceless == ["fuse"]
    assert evaluation.right_kind > 0.8
    assert evaluation.idle_time_in_alarm < 0.1


def test_a_replaced_component_does_not_renew_its_machine(project):
    lives = project.result("dataset", Dataset).lives
    assert lives["repaired"].sum() == len(until(TABLES["failures"]))


def test_a_repair_of_the_whole_machine_starts_a_life(project_of):
    overhauls = TABLES["repairs"].drop(columns="part")
    project = project_of(READINGS, repairs=overhauls).run("ingest")
    assert project.result("dataset", Dataset).lives["repaired"].sum() == len(overhauls)


def test_later_entries_change_no_earlier_score(project):
    cut = LATER + 20 * DAY
    earlier = {
        "events": until(TABLES["events"], cut),
        "repairs": [until(TABLES[role], cut) for role in ("repairs", "failures")],
    }
    with pytest.warns(UserWarning, match="looks stale"):
        before = scored(project, **earlier)
    whole = scored(project)
    pd.testing.assert_frame_equal(before[READINGS["time"] < cut], whole[READINGS["time"] < cut])
    assert not before["risk"].equals(whole["risk"])
    seals = whole[
        (READINGS["time"] > cut) & (whole["failure_kind"] == "seal") & (whole["risk"] > 0.5)
    ]
    assert len(seals) > 5
    assert seals["reason"].str.contains("time since E7").all()


def test_without_its_events_the_model_says_so_and_is_not_quiet(project):
    with pytest.warns(UserWarning, match=r"needs the plant's table of events .* --events"):
        alarm = scored(project, events=None)["alarm"]
    assert not (alarm[READINGS["time"] >= LATER] == 0).any()


def test_a_monitor_takes_new_events(project):
    monitor, rows = project.model.monitor(), READINGS.query("pump == 'P1'")
    monitor.update(TABLES["events"], [TABLES["repairs"], TABLES["failures"]])
    risks = [monitor.step(row)["risk"] for row in rows.to_dict("records")]
    np.testing.assert_allclose(
        np.array(risks, float), scored(project)["risk"][rows.index], atol=1e-6
    )


def test_the_command_takes_the_same_tables(project, tmp_path):
    options = []
    for role, table in {"data": READINGS, **TABLES}.items():
        write_csv(path := tmp_path / f"{role}.csv", table)
        options += [*{"data": [], "failures": ["--repairs"]}.get(role, [f"--{role}"]), path]
    said = project.call("forewarn", "score", *options, "--out", tmp_path / "scores.csv").stdout
    assert "needs the plant's" not in said
    assert "Against the labels" in said
    written = pd.read_csv(tmp_path / "scores.csv")
    np.testing.assert_allclose(written["risk"], scored(project)["risk"], atol=1e-6)


def test_watch_follows_the_file_of_events(project, tmp_path):
    feed, events = tmp_path / "feed.csv", tmp_path / "events.csv"
    lines = READINGS.query("pump == 'P1'").to_csv(index=False).splitlines(True)
    write_csv(events, until(TABLES["events"]))
    append(feed, *lines[:261])
    with watching(project, feed, "--events", events, "--state", tmp_path / "state") as watch:
        watch.rows(260)
        append(events, f"P1,{LATER - DAY / 2},E7\n")
        append(feed, *lines[261:263])
        assert "seal" in [row["failure_kind"] for row in watch.rows(2)]


def test_events_with_other_columns_are_refused(project):
    with pytest.raises(ForewarnError, match=r"lacks the columns .* pump, when, error code"):
        scored(project, events=TABLES["repairs"])


def test_several_logs_count_as_one(tmp_path):
    halves = [TABLES["failures"][::2], TABLES["failures"][1::2], TABLES["repairs"]]
    paths = [tmp_path / f"{number}.csv" for number in range(3)]
    for path, half in zip([*paths, tmp_path / "data.csv"], [*halves, READINGS], strict=True):
        write_csv(path, half)
    options = {"data": tmp_path / "data.csv", "horizon": "3d"}
    with pytest.raises(ForewarnError, match=r"2\.csv has other columns .* --repairs"):
        Project.init(tmp_path / "mixed", failures=tuple(paths), **options)
    project = Project.init(tmp_path / "both", failures=tuple(paths[:2]), **options).run("ingest")
    assert (~project.result("dataset", Dataset).lives["censored"]).sum() == len(TABLES["failures"])


def test_time_in_which_no_log_was_kept_is_not_healthy(project_of):
    log = TABLES["failures"]
    log = log[log["when"].between(START + 100 * DAY, START + 200 * DAY)]
    project = project_of(READINGS, failures=log, horizon="3d").run("ingest")
    days = (project.table.dropna(subset=LABEL)[TIME] - START.timestamp()) / 86_400
    assert 96 <= days.min() < days.max() <= 200
    table = project.set(log={"complete": True}).run("ingest").table
    assert table[LABEL].count() > 0.85 * len(table)


def test_a_new_fleets_first_quiet_is_no_gap_in_the_log():
    ends = (500 * np.random.default_rng(0).weibull(6, (200, 4))).cumsum(axis=1)
    machine, times = pd.Series(np.arange(200).repeat(4)), pd.Series(ends.ravel())
    kept = times < 1_500
    assert logged_period(machine[kept], times[kept], np.arange(1_500.0)) == (-np.inf, np.inf)


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 9))), st.sampled_from("abc"))
def test_as_of_look_ups_against_a_loop(entries, machine):
    rows = [("events", EVENT, name, "E", time) for name, time in entries]
    records = Records(pd.DataFrame(rows, columns=list(ENTRY_COLUMNS)).astype(ENTRY_COLUMNS))
    series, now = records.series((EVENT,)), np.arange(10.0)
    position = records.positions([machine.upper()]).repeat(len(now))
    made = [[at for name, at in entries if name == machine and at <= time] for time in now]
    assert list(series.latest(position, now)) == [max(times, default=-np.inf) for times in made]
    recent = [sum(at > time - 3 for at in times) for time, times in zip(now, made, strict=True)]
    assert list(series.count(position, now - 3, now)) == recent
