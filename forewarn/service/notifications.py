"""Telling people, through a durable outbox and Apprise.

A notice is stored with the readings that caused it. Notices become messages, one each or summed
up in a flood, and a message is stored before it is first sent. It is then sent until each target
has taken it, so a kill may repeat a message, under the same id, but cannot lose one.
"""

import json
import logging
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from forewarn.core.clock import DAY, Clock
from forewarn.core.errors import ForewarnError
from forewarn.service.episodes import PRIORITIES, Notice, Priority
from forewarn.service.state.database import Database, StateError
from forewarn.sources.live.source import Say

TARGETS_VARIABLE = "FOREWARN_NOTIFY"
KEPT_DAYS = 30  # for which a message is retried, and then remembered
# ISA-18.2 calls more than ten alarms in ten minutes a flood.
_FLOOD_MESSAGES, _FLOOD_SECONDS = 10, 600
_SUMMARY_SECONDS = 60  # between messages during a flood
_SUMMARY_LINES = 100
_LONGEST_RETRY_SECONDS = 60
_PROVISIONAL_SECONDS = 60
_LOOK_SECONDS = 0.25
_LONGEST_TEXT = 500  # characters of a name or a reason
# Where a chat service would see a mention or a link: @everyone, <!channel>, <https://a|b>.
_MENTION = re.compile(r"(?<=<)(?=[!@#]|\w+:)|(?<=@)(?=\w)")


def printable(text: str) -> str:
    """A feed's text must not drive a terminal or break a header."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _inert(text: str) -> str:
    return _MENTION.sub("\N{ZERO WIDTH SPACE}", printable(text[:_LONGEST_TEXT]))


@dataclass
class _Target:
    key: str  # stands for its URL, which is a secret, in the state
    name: str
    apprise: Any = field(repr=False)
    failures: int = 0  # in a row
    retry_at: float = 0  # on the monotonic clock
    refused: Counter[str] = field(default_factory=Counter)  # by message


def _targets() -> list[_Target]:
    urls = os.environ.get(TARGETS_VARIABLE, "").split()
    if not urls:
        return []
    import apprise

    logging.getLogger("apprise").disabled = True  # its messages can quote a URL
    targets = []
    for number, url in enumerate(urls, 1):
        if not (service := apprise.Apprise()).add(url):
            raise ForewarnError(
                f"URL {number} in {TARGETS_VARIABLE} is not one that Apprise knows. "
                "Write it as in mailtos://user:password@example.com or json://host/path."
            )
        name = f"target {number} ({service[0].service_name})"
        targets.append(_Target(sha256(url.encode()).hexdigest()[:8], name, service))
    return targets


class Outbox:
    """The targets come from the environment. Without any, nothing is posted."""

    def __init__(
        self, database: Database, say: Say, lowest: Priority = "medium", link: str | None = None
    ) -> None:
        """Episodes below the `lowest` priority are not told of. `link` is the fleet page's URL."""
        self._database, self._say, self._lowest, self._link = database, say, lowest, link
        self.targets = _targets()
        self.prefix = ""  # of every title
        self.sent = 0  # messages that every target has taken since the start

    def post_notice(self, notice: Notice, clock: Clock) -> None:
        """Posts what happened to an episode: the machine, the reason, the time left and a link."""
        episode = notice.episode
        if PRIORITIES.index(episode.priority) < PRIORITIES.index(self._lowest):
            return
        what = {"condition": "alarm", "stuck": "stuck sensor", "silent": "silent"}[episode.kind]
        event = "" if notice.event == "opened" else f", {notice.event}"
        title = f"{_inert(episode.machine)}: {what} ({episode.priority} priority{event})"
        lines = [
            _inert(episode.reason),
            episode.time_left and f"Time left: {episode.time_left}",
            f"Since: {clock.say_time(episode.opened)}{' UTC' if clock.kind == 'dates' else ''}",
            self._link and f"{self._link}#machine={quote(episode.machine, safe='')}",
            f"Model: {episode.model}",
        ]
        delay = _PROVISIONAL_SECONDS if notice.is_provisional else 0
        self.post(notice.id, title, "\n".join(filter(None, lines)), delay)

    def withdraw_provisional(self, episode: str) -> None:
        """The episode has ended, so what is not yet due of it is never sent."""
        statement = "DELETE FROM notices WHERE message IS NULL AND at > ? AND id LIKE ?"
        self._database.query(statement, time.time(), f"{episode}-%")

    def post(self, identity: str, title: str, body: str, delay: float = 0) -> None:
        """It is due in so many seconds. A notice whose id was posted before is dropped."""
        if self.targets:
            statement = "INSERT OR IGNORE INTO notices VALUES (?, ?, ?, ?, NULL)"
            self._database.query(statement, identity, time.time() + delay, title, body)

    def thin_out(self, is_worth_telling: Callable[[str], bool]) -> None:
        """Of the notices that wait, keeps each episode's latest, if its id passes the test."""
        waiting = self._database.query(
            "SELECT id FROM notices WHERE message IS NULL ORDER BY rowid"
        )
        latest = {notice.partition("-")[0]: notice for (notice,) in waiting}
        kept = {notice for episode, notice in latest.items() if is_worth_telling(episode)}
        for (notice,) in waiting:
            if notice not in kept:
                self._database.query("DELETE FROM notices WHERE id = ?", notice)

    def failing(self) -> str:
        """The targets that did not take their last message; empty if there are none."""
        return ", ".join(target.name for target in self.targets if target.failures)

    def status(self) -> dict[str, Any]:
        """For the page: how many targets there are, what waits, and which targets fail."""
        [(waiting,)] = self._database.query(
            "SELECT (SELECT count(*) FROM messages WHERE NOT is_sent) "
            "+ (SELECT count(*) FROM notices WHERE message IS NULL)"
        )
        error = f"Cannot reach {failing}." if (failing := self.failing()) else None
        return {"targets": len(self.targets), "waiting": waiting, "error": error}

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Sends in the background while the block runs, and once more if it ends well."""
        stop = threading.Event()

        def keep_sending() -> None:
            while self.targets and not stop.wait(_LOOK_SECONDS):
                try:
                    self.send()
                except StateError as error:
                    self._say(str(error))
                    stop.wait(_LONGEST_RETRY_SECONDS)

        (sender := threading.Thread(target=keep_sending, daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            sender.join()
        self.send(is_last=True)

    def send(self, is_last: bool = False) -> None:
        """Tries each target that is due. The last round of a process waits for nothing."""
        if not self.targets:
            return
        self._compose(is_last)
        for target in self.targets:
            if is_last or target.retry_at <= time.monotonic():
                self._send_to(target)

    def forget_old(self) -> None:
        """Applies the retention."""
        long_ago = time.time() - KEPT_DAYS * DAY
        with self._database.transaction() as sql:
            lost = "SELECT count(*) FROM messages WHERE at < ? AND NOT is_sent"
            if count := sql.execute(lost, [long_ago]).fetchone()[0]:
                self._say(f"Giving up on {count} notification(s) after {KEPT_DAYS} days.")
            for table in ("notices", "messages"):
                sql.execute(f"DELETE FROM {table} WHERE at < ?", [long_ago])

    def _compose(self, is_last: bool) -> None:
        with self._database.transaction() as sql:
            now = time.time()
            notices = sql.execute(
                "SELECT id, title, body FROM notices WHERE message IS NULL AND (at <= ? OR ?) "
                "ORDER BY rowid",
                [now, is_last],
            ).fetchall()
            if not notices:
                return
            recent = "SELECT count(*), max(at) FROM messages WHERE at > ?"
            count, last_at = sql.execute(recent, [now - _FLOOD_SECONDS]).fetchone()
            is_flood = count + len(notices) > _FLOOD_MESSAGES
            if count >= _FLOOD_MESSAGES and 0 <= now - last_at < _SUMMARY_SECONDS and not is_last:
                return
            for group in [notices] if is_flood else [[notice] for notice in notices]:
                identity, title, body = group[0] if len(group) == 1 else self._summary(group)
                message = identity, now, self.prefix + title, f"{body}\nId: {identity}"
                sql.execute("REPLACE INTO messages VALUES (?, ?, ?, ?, '[]', 0)", message)
                marks = [(identity, notice[0]) for notice in group]
                sql.executemany("UPDATE notices SET message = ? WHERE id = ?", marks)

    def _summary(self, notices: list[tuple[str, str, str]]) -> tuple[str, str, str]:
        identity = sha256(" ".join(notice[0] for notice in notices).encode()).hexdigest()[:12]
        gravest_first = sorted(notices, key=lambda notice: "(high priority" not in notice[1])
        lines = [
            f"{title}: {body.splitlines()[0]} [{notice}]"
            for notice, title, body in gravest_first[:_SUMMARY_LINES]
        ]
        if len(notices) > _SUMMARY_LINES:
            lines.append(f"... and {len(notices) - _SUMMARY_LINES:,} more.")
        body = "\n".join(filter(None, [*lines, self._link]))
        return f"summary-{identity}", f"{len(notices):,} alarms", body

    def _send_to(self, target: _Target) -> None:
        unsent = "SELECT id, title, body, sent_to FROM messages WHERE NOT is_sent ORDER BY rowid"
        # A message that the target always refuses must not hold up those behind it.
        messages = sorted(self._database.query(unsent), key=lambda row: target.refused[row[0]])
        for identity, title, body, sent_to in messages:
            reached = set(json.loads(sent_to))
            if target.key not in reached:
                if not target.apprise.notify(body, title, "warning", body_format="text"):
                    self._failed(target, identity)
                    return
                if target.failures:
                    self._say(f"Notifications reach {target.name} again.")
                target.failures = 0
                target.refused.pop(identity, None)
            reached.add(target.key)
            is_sent = all(other.key in reached for other in self.targets)
            if is_sent or len(reached) > len(json.loads(sent_to)):
                statement = "UPDATE messages SET sent_to = ?, is_sent = ? WHERE id = ?"
                self._database.query(statement, json.dumps(sorted(reached)), is_sent, identity)
                self.sent += is_sent

    def _failed(self, target: _Target, identity: str) -> None:
        if not target.failures:
            self._say(f"Notifications do not reach {target.name}. They are kept, and tried again.")
        target.retry_at = time.monotonic() + min(2**target.failures, _LONGEST_RETRY_SECONDS)
        target.failures += 1
        target.refused[identity] += 1
