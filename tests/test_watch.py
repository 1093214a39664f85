"""`forewarn watch`: feeds of text, as they really come."""

import json
import os
import shutil
import subprocess
from hashlib import sha256
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forewarn import ForewarnError
from forewarn.bundle.bundle import load_bundle
from forewarn.core.params import Read
from forewarn.service.display import Display
from forewarn.service.engine import Engine, Settings
from forewarn.service.opening import Deployment
from forewarn.service.tables import TableFiles
from forewarn.service.watch import watch
from forewarn.sources.live import feed as feeds
from forewarn.sources.live.opening import SourceOptions
from forewarn.sources.live.records import as_cells
from forewarn.sources.live.regrid import Regrid
from forewarn.sources.schema import Schema
from tests.project import Project, environment
from tests.serving import MODEL, PUMP, STORED, assert_scored_as_a_file, pumps
from tests.watching import append, watching

TABLE = pumps("P102", "P103")
HEADER, *LINES = TABLE.to_csv(index=False).splitlines(keepends=True)
BUNDLE = load_bundle(MODEL)


class Killed(BaseException):
    pass


def kill(*_):
    raise Killed


class Collected(Display):
    """What `watch` shows and says. With `enough`, it is killed once it has shown so many rows."""

    def __init__(self, enough=None):
        self.rows, self.said, self.enough = [], "", enough

    def show(self, answers, engine):
        if self.enough is not None and len(self.rows) >= self.enough and not answers:
            kill()
        self.rows += [row for _, row in answers]

    def say(self, message):
        self.said += f"{message}\n"


def piped(state, *chunks, display=None, **options):
    """Runs `watch -` within this process, on standard input that comes in these chunks."""
    raw = [chunk if isinstance(chunk, bytes) else chunk.encode() for chunk in chunks]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(feeds, "_standard_input", lambda: iter(filter(None, raw)))
        display = display or Collected()
        watch(Deployment(BUNDLE, MODEL, Settings(), state), SourceOptions("-"), display, **options)
    return display


def test_it_survives_what_feeds_do(tmp_path):
    feed = tmp_path / "feed.csv"
    append(feed, HEADER, *LINES[:90], "\0\1 noise\n", "P102,soon,1,2,3,4,5,6\n", LINES[90][:20])
    with watching(Project(tmp_path), feed, "--silence", "0.3", model=MODEL) as watcher:
        rows = watcher.rows(90)
        assert "no machine or time" in watcher.rows(1)[0]["flags"]
        assert watcher.hears("line 92 does not have the header's cells")
        assert watcher.hears("silent")
        append(feed, LINES[90][20:], LINES[90], LINES[3])
        whole, repeated, late = watcher.rows(3)
        assert (repeated["flags"], late["flags"], late["alarm"]) == ("repeated", "late", None)
        assert watcher.hears("back")
        feed.rename(tmp_path / "feed.csv.1")
        append(feed, HEADER, *LINES[91:120])
        rows += [whole, *watcher.rows(29)]
        feed.write_text(HEADER + "".join(LINES[120:130]), "utf-8")
        rows += watcher.rows(10)
    assert_scored_as_a_file(rows, TABLE[:130])


@pytest.mark.parametrize(
    "form", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "json", "carriage returns"]
)
@settings(max_examples=3)
@given(cuts=st.lists(st.integers(4, 900), max_size=4))
def test_a_feed_in_any_encoding_may_be_cut_anywhere(tmp_path_factory, form, cuts):
    table = TABLE[:16].copy()
    table.loc[9:, "Pump"] = table["Pump"][9:].replace("P103", "Kühler Süd")
    plain = table.rename(columns=lambda name: name.partition(" [")[0])  # so the header is ASCII
    text = plain.to_csv(index=False)
    if form == "json":
        raw = plain.to_json(orient="records", lines=True, force_ascii=False).encode()
    elif form == "carriage returns":
        raw = text.replace("\n", "\n,,rpm,mm/s,°C,bar,m³/h,A\n", 1).replace("\n", "\r").encode()
    else:
        raw = text.encode(form)
    edges = sorted({0, raw.find(b"P1"), *cuts, len(raw)} - {-1})
    shown = piped(tmp_path_factory.mktemp("state"), *(raw[a:b] for a, b in pairwise(edges)))
    assert [row["Pump"] for row in shown.rows] == list(table["Pump"])
    assert_scored_as_a_file(shown.rows, table)


def test_json_lines_may_leave_a_sensor_out_or_be_broken(tmp_path):
    records = PUMP[:4].to_dict("records")
    del records[1]["Current [A]"], records[2]["Time"]
    lines = [json.dumps(record) + "\n" for record in records]
    shown = piped(tmp_path, *lines, '{"Pump": "P1\n', "noise\n")
    assert ["missing reading" in row["flags"] for row in shown.rows] == [False, True, False]
    for words in (
        "line 2 has no Current",
        "line 3 has no column 'Time'",
        "5 is not JSON",
        "6 is not JSON",
    ):
        assert words in shown.said


@pytest.mark.parametrize("moment", ["before it is scored", "before it is shown"])
def test_a_kill_loses_no_alarm_from_standard_input(tmp_path, monkeypatch, moment):
    rows = piped(tmp_path, HEADER, *LINES[:80]).rows
    with monkeypatch.context() as patch, pytest.raises(Killed):
        if moment == "before it is scored":
            patch.setattr(Engine, "_scored", kill)
        else:
            patch.setattr(Collected, "show", lambda _, answers, engine: answers and kill())
        piped(tmp_path, HEADER, "".join(LINES[80:100]))
    rows += piped(tmp_path, HEADER + "".join(LINES[100:120])).rows
    assert any(row["raised"] for row in rows[80:100])
    assert_scored_as_a_file(rows, TABLE[:120])


def test_a_feed_that_is_sent_again_is_scored_again(tmp_path):
    first, again = (piped(tmp_path, HEADER + "".join(LINES[:120])) for _ in range(2))
    assert "starts over" in again.said
    assert again.rows == first.rows


@pytest.mark.parametrize("wrong", [[0], [10], list(range(10, 40))], ids=["first", "one", "thirty"])
def test_readings_dated_ahead_are_named_and_blind_nothing_even_across_a_restart(tmp_path, wrong):
    table = PUMP[:90].assign(Time=pd.to_datetime(PUMP["Time"][:90]))
    ahead = table.iloc[wrong].assign(Time=lambda rows: rows["Time"] + pd.Timedelta(days=400))
    header, *lines = table.to_csv(index=False).splitlines(keepends=True)
    before = piped(tmp_path, header, *lines[: wrong[0]], ahead.to_csv(index=False))
    after = piped(tmp_path, header, "".join(lines[wrong[0] :]))
    assert "P102: the time went back" in after.said
    assert_scored_as_a_file(before.rows[: wrong[0]] + after.rows, table)


def test_a_misdated_entry_does_not_blind_a_long_feed():
    schema = Schema(["a"], unit="m", time="t", series=True, read=Read(tag="tag", value="v", step=1))
    times, regrid, steps, said = (
        [9_000, 1, 2, 3, 4, 5_000, 5, 6, 100, 101, 102, 103],
        Regrid(),
        [],
        [],
    )
    for time in times:
        regrid = Regrid.from_json(json.loads(json.dumps(regrid.to_json())))
        entry = as_cells([{"m": "P", "t": time, "tag": "a", "v": time}], "The feed")
        if cells := regrid.add(entry, schema, said.append):
            steps += cells["t"].to_pylist()
    assert steps == [1, 2, 3, 4, 5, 6, 7, 8, 9, 100, 101, 102]  # a value is carried three steps
    assert len(said) == 2


def test_a_machine_that_stops_reporting_is_named_and_listed(tmp_path):
    table = TABLE[:60].query("Pump == 'P103' or index < 40")
    command = ["forewarn", "watch", "-", "--model", MODEL]
    done = Project(tmp_path).call(*command, input=table.to_csv(index=False), COLUMNS="150")
    assert "P102 is silent: no reading since 2025-02-06 19:00:00" in done.stderr
    assert any("P102" in line and "silent" in line for line in done.stdout.splitlines())


def test_a_missing_column_is_named_and_does_not_stop_the_next_run(tmp_path):
    with pytest.raises(ForewarnError, match=r"The feed has no column 'Current \[A\]'. Add it"):
        piped(tmp_path, TABLE[:5].drop(columns="Current [A]").to_csv(index=False))
    assert len(piped(tmp_path, HEADER, *LINES[:5]).rows) == 5


def test_a_new_kind_of_repair_gets_a_remedy_that_works(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("Pump,Start,End,Kind\nP102,2025-07-01 08:00,2025-07-01 12:00,Rebuild\n")
    with pytest.raises(ForewarnError, match=r"row 2.*model knows \(Breakdown, Overhaul\)"):
        piped(tmp_path, HEADER, LINES[0], tables=TableFiles(repairs=[log]))
    log.write_text(log.read_text().replace("Rebuild", "Overhaul"))
    assert piped(tmp_path, HEADER, LINES[0], tables=TableFiles(repairs=[log])).rows


@pytest.mark.parametrize("was_killed_while_answering", [False, True])
def test_the_state_of_the_first_release_carries_on(
    tmp_path, monkeypatch, was_killed_while_answering
):
    """That release had answered 110 of the feed's readings. Its later answers are stored too."""
    monkeypatch.chdir(tmp_path)
    feed = shutil.copy(STORED / "watch_feed.csv", tmp_path)
    digest = sha256(f"{sha256(MODEL.read_bytes()).hexdigest()}{os.path.realpath(feed)}".encode())
    folder = shutil.copytree(
        STORED / "watch_state", tmp_path / f".forewarn/watch-{digest.hexdigest()[:12]}"
    )
    expected, again = (
        pd.read_parquet(STORED / "watch_scores.parquet"),
        6 * was_killed_while_answering,
    )
    if was_killed_while_answering:
        (journal := folder / "journal-3.jsonl").write_bytes(journal.read_bytes()[:-1])
    with pytest.raises(Killed):
        shown = Collected(enough=len(expected) + again)
        watch(Deployment(BUNDLE, MODEL, Settings()), SourceOptions(feed), shown)
    rows = pd.DataFrame(shown.rows[again:])
    for name in ("risk", "alarm", "health", "health_alarm", "forecast", "warning"):
        np.testing.assert_allclose(
            rows[name].astype(float), expected[name].astype(float), atol=1e-6
        )
    for name in ("Pump", "Time", "raised", "flags"):
        assert list(rows[name].fillna("")) == list(expected[name].fillna(""))


def test_a_replay_in_a_terminal_shows_each_machine(tmp_path):
    pty = pytest.importorskip("pty")
    TABLE[:90].replace("P103", "[red]P\x1b[2J").to_parquet(tmp_path / "feed.parquet")
    ours, theirs = pty.openpty()
    command = ["forewarn", "watch", "feed.parquet", "--speed", "1e9", "--model", MODEL]
    env = environment(COLUMNS="120", TERM="xterm")
    subprocess.run(command, cwd=tmp_path, env=env, stdout=theirs, check=True)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        screen = terminal.read(2**16).decode(errors="replace")
    assert all(word in screen for word in ("risk", "health", "P102", "[red]P?[2J"))
    assert not (tmp_path / ".forewarn").exists()
