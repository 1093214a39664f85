"""What people entered on the page, as a log in the columns and words of the training log."""

import csv
import io
from collections import Counter
from contextlib import closing
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from forewarn.bundle.bundle import Bundle, load_bundle
from forewarn.core.errors import ForewarnError
from forewarn.core.files import inert, write_text
from forewarn.core.params import Log
from forewarn.dataset.failure_log import VERDICT_KIND
from forewarn.service.episodes import Episode
from forewarn.service.opening import kept_model, only_state
from forewarn.service.state.alarm_log import AlarmLog
from forewarn.service.state.database import Database
from forewarn.service.state.repair_log import Repair, RepairLog
from forewarn.sources.schema import Schema

_FAILURE, _PLANNED_WORK = "Breakdown", "Overhaul"  # where the training log had no such word
_VERDICT, _NOTE = VERDICT_KIND, "forewarn note"  # columns; training knows an export by the first


def export_feedback(state: Path | None, out: Path) -> list[str]:
    """Writes the log, also while the service runs, and returns what there is to say."""
    folder = only_state(state)
    with closing(Database(folder, owned=False)) as database:
        bundle = load_bundle(kept_model(folder, database.note("model")["id"]))
        text, remarks = feedback_csv(database, bundle)
    if out.exists():
        earlier = out.read_text("utf-8", "replace").splitlines()
        if _VERDICT not in "".join(earlier[:1]) or len(earlier) > len(text.splitlines()):
            raise ForewarnError(
                f"{out} holds entries that this export lacks. Delete it, or give another --out."
            )
    write_text(out, text)
    if bundle.label.log:
        remarks.append(f"To learn from them, list {out} in label.log and run `dvc repro`.")
    return remarks


def feedback_csv(database: Database, bundle: Bundle) -> tuple[str, list[str]]:
    """The log, and what there is to say about it.

    A repair of a fault whose alarm was closed as real counts as a failure. Otherwise every
    breakdown that a warning averts would teach the next model that its signs are harmless.
    """
    schema, log = bundle.schema, bundle.log
    if not bundle.label.log:
        log = Log(unit=schema.unit, time="Start", end="End", kind="Kind")
    repairs, judged = RepairLog(database).entered(), AlarmLog(database).with_verdicts()
    confirmed = {_next_repair(episode, repairs, bundle) for episode in judged}
    words = {True: (log.failures or [_FAILURE])[0], False: (log.repairs or [_PLANNED_WORK])[0]}
    rows, counts = [], Counter[bool]()
    for repair in repairs:
        failed = repair.failed or repair in confirmed
        counts[failed] += 1
        if failed or log.kind:
            row = _row(repair.machine, repair.stopped, repair.time, words[failed], log, schema)
            rows.append(
                row | {_VERDICT: "real" if repair in confirmed else None, _NOTE: repair.note}
            )
    for episode in judged if log.kind else []:
        end = episode.last_on if episode.closed is None else episode.closed
        row = _row(episode.machine, episode.opened, end, VERDICT_KIND, log, schema)
        rows.append(row | {_VERDICT: episode.verdict, _NOTE: episode.note})
    columns = [
        *filter(None, [log.unit, log.time, log.time_of_day, log.end, log.kind, log.component])
    ]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(map(inert, header := [*columns, _VERDICT, _NOTE]))
    writer.writerows([inert(row.get(name)) for name in header] for row in rows)
    return text.getvalue(), _remarks(counts, len(judged), log, bool(bundle.label.log))


def _next_repair(episode: Episode, repairs: list[Repair], bundle: Bundle) -> Repair | None:
    """The repair that dealt with a real alarm: the first while it stood, or soon after."""
    if episode.verdict != "real" or episode.kind != "condition":
        return None
    horizon = bundle.schema.clock.span(bundle.label.horizon or 0, "label.horizon")
    end = max(episode.last_on + horizon, episode.last_judged)
    later = (r for r in repairs if r.machine == episode.machine and r.time > episode.opened)
    return next(
        (repair for repair in later if repair.stopped <= end + bundle.schema.clock.step), None
    )


def _row(
    machine: str, start: float, end: float, kind: str, log: Log, schema: Schema
) -> dict[str | None, object]:
    def written(time: float) -> str:
        if schema.clock.kind != "dates":
            return f"{time:.15g}"
        return f"{datetime.fromtimestamp(time, ZoneInfo(schema.read.timezone)):%Y-%m-%d %H:%M:%S}"

    row: dict[str | None, object] = {log.unit: machine, log.end: written(end), log.kind: kind}
    if log.time_of_day:
        row[log.time], _, row[log.time_of_day] = written(start).partition(" ")
    else:
        row[log.time] = written(start)
    return row


def _remarks(counts: Counter[bool], verdicts: int, log: Log, has_log: bool) -> list[str]:
    remarks = [
        f"{counts[True]:,} failure(s), {counts[False]:,} planned repair(s) and "
        f"{verdicts:,} verdict(s) were entered."
    ]
    if not has_log:
        remarks.append("To train on them, give the file to `forewarn init --failures`.")
    elif not log.kind:
        remarks.append("Only the failures are in the file, since the training log has no kinds.")
    elif counts[False] and not log.repairs:
        remarks.append(f"Add {_PLANNED_WORK} to log.repairs in params.yaml.")
    return remarks
