import json
import os
import subprocess

import pytest

from forewarn.project.simulate.fleet import fleet
from tests.project import environment
from tests.watching import append, watching

TABLE = fleet(3, 300)[0].sort_values("Time", kind="stable")
HEADER, *LINES = TABLE.to_csv(index=False).splitlines(keepends=True)


def test_it_survives_what_feeds_do(finished, tmp_path):
    project, feed = finished("fleet"), tmp_path / "feed.csv"
    append(feed, HEADER, *LINES[:90], "\0\1 noise\n", "P101,soon,1,2,3,4,5,6\n", LINES[90][:20])
    with watching(project, feed, "--silence", "0.3") as watch:
        rows = watch.rows(90)
        assert "no machine or time" in watch.rows(1)[0]["flags"]
        assert watch.hears("line 92 does not have the header's cells")
        assert watch.hears("silent")
        append(feed, LINES[90][20:], LINES[90], LINES[3])
        whole, repeated, late = watch.rows(3)
        assert (repeated["flags"], late["flags"], late["alarm"]) == ("repeated", "late", None)
        assert watch.hears("back")
        feed.rename(tmp_path / "feed.csv.1")
        append(feed, HEADER, *LINES[91:120])
        rows += [whole, *watch.rows(29)]
        feed.write_text(HEADER + "".join(LINES[120:130]), "utf-8")
        rows += watch.rows(10)
    expected = project.model.score(TABLE[:130])["risk"]
    assert [row["risk"] or 0 for row in rows] == pytest.approx(list(expected.fillna(0)), abs=1e-6)


def test_bare_carriage_returns_and_a_units_row(finished, tmp_path):
    feed = "".join([HEADER, ",,rpm,mm/s,°C,bar,m³/h,A\n", *LINES[:9]]).replace("\n", "\r")
    done = finished("fleet").call(
        "forewarn", "watch", "-", "--json", "--state", tmp_path, input=feed
    )
    assert [json.loads(row)["Pump"] for row in done.stdout.splitlines()] == list(TABLE["Pump"][:9])


def test_standard_input_carries_on_where_it_stopped(finished, tmp_path):
    project, rows = finished("fleet"), []
    for part in (LINES[:100], LINES[100:200]):
        command = ["forewarn", "watch", "-", "--json", "--state", tmp_path]
        rows += project.call(*command, input=HEADER + "".join(part)).stdout.splitlines()
    expected = project.model.score(TABLE[:200])["risk"].fillna(0)
    assert [json.loads(row)["risk"] or 0 for row in rows] == pytest.approx(list(expected), abs=1e-6)


def test_a_missing_column_is_named(finished, tmp_path):
    feed = TABLE[:5].drop(columns="Current [A]").to_csv(index=False)
    done = finished("fleet").call(
        "forewarn", "watch", "-", "--state", tmp_path, input=feed, check=False
    )
    assert done.returncode == 1
    assert done.stderr == "error: The feed has no column 'Current [A]'. Add it to the feed.\n"


def test_a_replay_in_a_terminal_shows_each_machine(finished, tmp_path):
    pty = pytest.importorskip("pty")
    TABLE[:90].replace("P103", "[red]P\x1b[2J").to_parquet(tmp_path / "feed.parquet")
    ours, theirs = pty.openpty()
    command = ["forewarn", "watch", tmp_path / "feed.parquet", "--speed", "1e9"]
    env = environment(COLUMNS="120", TERM="xterm")
    subprocess.run(command, cwd=finished("fleet").folder, env=env, stdout=theirs, check=True)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        screen = terminal.read(2**16).decode(errors="replace")
    assert all(word in screen for word in ("risk", "health", "P101", "P102", "[red]P?[2J"))
