"""Episodes in the state, and the notices that they give rise to."""

import json
import time
from dataclasses import asdict

from forewarn.core.clock import DAY, Clock
from forewarn.service.episodes import Episode, Episodes
from forewarn.service.notifications import Outbox
from forewarn.service.state.database import Database

KEPT_DAYS = 365  # after an episode has ended, unless someone gave it a verdict or a note
MOST_LISTED = 10_000


class AlarmLog:
    """Stores episodes, and puts their notices in the outbox within the same transaction."""

    def __init__(self, database: Database, outbox: Outbox | None = None) -> None:
        self._database, self._outbox = database, outbox

    def current(self) -> list[Episode]:
        """Those that have not ended."""
        return self._where("ended_at IS NULL")

    def find(self, identity: str) -> Episode | None:
        """By its id."""
        return next(iter(self._where("id = ?", identity)), None)

    def latest(self, machine: str | None = None) -> list[Episode]:
        """Of one machine or of all, the newest first."""
        order = f"ORDER BY opened DESC LIMIT {MOST_LISTED}"
        if machine is None:
            return self._where(f"1 {order}")
        return self._where(f"machine = ? {order}", machine)

    def with_verdicts(self) -> list[Episode]:
        """The oldest first."""
        return self._where("json_extract(json, '$.verdict') NOT NULL ORDER BY opened")

    def save(self, episodes: Episodes, clock: Clock) -> None:
        """Takes what has changed in `episodes`, and what there is to tell."""
        now = time.time()
        rows = [
            (e.id, e.machine, e.opened, now if e.has_ended else None, json.dumps(asdict(e)))
            for e in episodes.changed.values()
        ]
        with self._database.transaction() as sql:
            sql.executemany("REPLACE INTO episodes VALUES (?, ?, ?, ?, ?)", rows)
            if outbox := self._outbox:
                for notice in episodes.notices:
                    outbox.post_notice(notice, clock)
                for episode in episodes.changed.values():
                    if episode.has_ended:
                        outbox.withdraw_provisional(episode.id)
        episodes.changed, episodes.notices = {}, []

    def forget_old(self) -> None:
        """Applies the retention."""
        self._database.query(
            "DELETE FROM episodes WHERE ended_at < ? AND json_extract(json, '$.verdict') IS NULL "
            "AND json_extract(json, '$.note') IS NULL",
            time.time() - KEPT_DAYS * DAY,
        )

    def _where(self, condition: str, *values: object) -> list[Episode]:
        rows = self._database.query(f"SELECT json FROM episodes WHERE {condition}", *values)
        return [Episode(**json.loads(text)) for (text,) in rows]
