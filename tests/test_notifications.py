"""The outbox, against a real webhook receiver and a real mail server."""

import time
from itertools import islice

import pytest

from forewarn import ForewarnError
from forewarn.cli import main
from forewarn.core.clock import DAY
from forewarn.service import following, views
from forewarn.service.notifications import Outbox
from forewarn.service.state.database import Database
from forewarn.sources.live.recording import FolderSource
from tests.servers import Mailbox, Webhook
from tests.serving import BREAKDOWN, MODEL, PUMP, engine_in, feed, pumps, until

# Apprise looks for this module, and does without it where it is gone.
pytestmark = pytest.mark.filterwarnings("ignore:.imghdr. is deprecated")
NAME = "<b>=1+1 @everyone\nBcc: x"


@pytest.fixture
def hook(monkeypatch):
    with Webhook() as receiver:
        monkeypatch.setenv("FOREWARN_NOTIFY", receiver.url)
        yield receiver


def test_a_message_gives_the_machine_the_reason_and_a_link_as_text(tmp_path, hook, monkeypatch):
    with Mailbox() as mailbox:
        monkeypatch.setenv("FOREWARN_NOTIFY", f"{hook.url} {mailbox.url}")
        with engine_in(tmp_path, link="http://plant/", lowest_notified="high") as engine:
            rows = feed(engine, pumps(NAME, rows=slice(60, 90)))
    [posted], [mail] = hook.received, mailbox.received
    assert posted["title"] == mail["Subject"]
    assert posted["title"].startswith("<b>=1+1 @\u200beveryone?Bcc: x: alarm (high priority")
    assert next(row["reason"] for row in rows if row["alarm"]) in posted["message"]
    assert "http://plant/#machine=%3Cb%3E%3D1%2B1" in posted["message"]
    assert rows[0]["model"] in posted["message"]
    assert {part.get_content_type() for part in mail.walk()} == {"text/plain"}
    assert mail["Bcc"] is None


def test_a_message_outlives_its_process_and_only_its_failed_target_gets_it_again(
    tmp_path, hook, monkeypatch
):
    said, hook.status = [], 500
    with Webhook() as other:
        monkeypatch.setenv("FOREWARN_NOTIFY", f"{hook.url} {other.url}")
        with engine_in(tmp_path, said=said) as engine:
            feed(engine, PUMP[:60])
            until(lambda: engine.outbox.status()["error"])
        hook.status, refused = 200, len(hook.ids)
        with engine_in(tmp_path) as engine:
            until(lambda: engine.outbox.status()["waiting"] == 0)
    assert len(other.ids) == 1
    assert hook.ids == other.ids * (refused + 1)
    assert any("do not reach target 1" in line for line in said)
    assert "s3cret" not in "".join(said)
    assert not any(b"s3cret" in file.read_bytes() for file in tmp_path.glob("state.*"))


def test_a_flood_is_summed_up_without_losing_an_alarm(hook):
    outbox = Outbox(Database(None), print)
    for number in range(40):
        outbox.post(f"n{number}", f"Pump {number}", "worn")
        outbox.post(f"n{number}", f"Pump {number}", "worn")
        outbox.send()
    assert len(hook.received) == 10
    outbox.send(is_last=True)
    assert [message["title"] for message in hook.received[10:]] == ["30 alarms"]
    assert all(f"Pump {number}: worn" in hook.received[10]["message"] for number in range(10, 40))


def test_a_target_that_is_not_understood_is_refused_without_quoting_it(monkeypatch):
    monkeypatch.setenv("FOREWARN_NOTIFY", "pigeon://s3cret@loft")
    with pytest.raises(ForewarnError, match="URL 1 in FOREWARN_NOTIFY") as refusal:
        Outbox(Database(None), print)
    assert "s3cret" not in str(refusal.value)


def test_scheduled_runs_over_overlapping_exports_tell_of_a_problem_once(
    tmp_path, hook, monkeypatch
):
    monkeypatch.chdir(tmp_path)

    def score(rows):
        PUMP[rows].to_csv("export.csv", index=False)
        main(["score", "export.csv", "--out", "scores.csv", "--model", str(MODEL), "--notify"])
        return [message["title"] for message in hook.received]

    assert score(slice(0, 35)) == []
    hook.status = 500
    with pytest.raises(SystemExit, match="kept for the next run"):
        score(slice(0, 60))
    hook.status = 200
    hook.received.clear()
    [title] = score(slice(20, 80))
    assert title.startswith("P102: alarm (high priority")
    assert score(slice(40, BREAKDOWN)) == score(slice(0, None)) == [title]


def test_stuck_and_silent_are_told_but_not_a_machine_whose_export_merely_came_second(
    tmp_path, hook
):
    table = pumps("Prompt", "Second", "Gone", rows=slice(0, 30))
    table.loc[table["Pump"] == "Prompt", "Flow [m³/h]"] = 120.5
    with engine_in(tmp_path) as engine:
        feed(engine, table[:30])
        for name in ("Prompt", "Second"):
            feed(engine, table[30:].query("Pump == @name", local_dict={"name": name}))
            until(lambda: engine.tick() or ("Gone", "silent") in engine.episodes.current)
        assert len(engine.alarm_log.latest("Second")) == 1
    told = {message["title"].partition(" (")[0]: message["message"] for message in hook.received}
    assert list(told) == ["Prompt: stuck sensor", "Gone: silent"]
    assert "repeating in Flow [m³/h], which" in told["Prompt: stuck sensor"]


def test_a_source_that_stays_down_and_a_silent_feed_are_told_once(tmp_path, hook, monkeypatch):
    monkeypatch.setattr(following, "_DOWN_SECONDS", 0)
    with engine_in(tmp_path / "state") as engine:
        feed(engine, PUMP[:30])
        source = FolderSource(tmp_path / "unmounted", engine.bundle.schema, str)
        follower = following.Follower(engine, source, None, silence=0.01)
        for _ in islice(follower.deliveries(), 3):
            follower.tick()
        assert [entry["status"] for entry in views.fleet(engine)] == ["silent"]
    titles = {message["title"] for message in hook.received}
    assert titles == {f"{source.name} is down", "P102: silent (medium priority)"}
    assert len(hook.received) == 2


def test_old_alarms_and_messages_go_but_verdicts_stay(tmp_path, hook, monkeypatch):
    with engine_in(tmp_path, new=True) as engine:
        feed(engine, pumps("Judged", "Forgotten", rows=slice(0, 70)))
        engine.enter_repair("Judged", None, True, None)
        engine.enter_repair("Forgotten", None, False, None)
        until(lambda: engine.outbox.sent == 2)
        next_year = time.time() + 366 * DAY
        monkeypatch.setattr(time, "time", lambda: next_year)
        engine.tick()
        assert [alarm["machine"] for alarm in views.alarms(engine, "all", None)] == ["Judged"]
        assert engine.database.query("SELECT * FROM messages") == []
