"""The migration of format 1: a folder with `state.zip` and a journal of the lines since.

That format kept each machine's last few readings, but of its baseline only the sums. Today's state
keeps readings, so the baseline becomes readings with the same mean, which are never drawn. The old
files are left as they are.
"""

import json
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forewarn.core import archive
from forewarn.core.arrays import Array, ratio
from forewarn.core.errors import ForewarnError
from forewarn.service.engine import Engine
from forewarn.sources.cells import Words
from forewarn.sources.live.lines import Columns
from forewarn.sources.live.regrid import Regrid
from forewarn.sources.live.source import Delivery
from forewarn.sources.live.text import Bookmark, TextSource
from forewarn.sources.names import fold
from forewarn.sources.schema import Readings

_SNAPSHOT = "state.zip"
_PATIENCE = 3  # baselines' lengths after which format 1 stopped counting a life's readings


def find_state(given: Path | None, model: Path, feed: Path | None) -> Path | None:
    """The folder in which a released `watch` would have resumed, if it holds a state."""
    digest = sha256(model.read_bytes()).hexdigest()
    name = sha256(f"{digest}{feed and feed.resolve()}".encode()).hexdigest()[:12]
    folder = given or Path(".forewarn") / f"watch-{name}"
    return folder if (folder / _SNAPSHOT).exists() else None


def migrate(folder: Path, engine: Engine, model: Path, feed: Path | None) -> None:
    """Fills an empty state, and starts its engine."""
    with archive.reading(folder / _SNAPSHOT, "state"):
        state = archive.read_manifest(folder / _SNAPSHOT)["content"]
        journal = folder / f"journal-{state['generation']}.jsonl"
        # An empty line follows each batch that was answered. The last line may be cut off.
        entries = journal.read_text("utf-8").split("\n")[:-1] if journal.exists() else []
        batches = [json.loads(entry) for entry in entries if entry]
        if state["model"] != sha256(model.read_bytes()).hexdigest():
            raise ForewarnError(
                f"{folder} holds an older release's state of another model. Start once with that "
                "model, which converts it, or pass --fresh to discard it."
            )
        engine.repair_log.add_listed(state["repairs"])
        for key, track in state["tracks"].items():
            _store_machine(engine, key, track)
        engine.database.set_note("answered", state["readings"])
        engine.database.set_note("regrid", _regrid(state["regrid"]).to_json())
        columns = state["columns"] and Columns(**state["columns"])
        bookmark = Bookmark(state["lines"], state["checksum"], columns, state["first_reading"])
    engine.start()
    source = TextSource(feed, engine.bundle.schema, engine.bundle.run_in(feed) if feed else "")
    unanswered = batches.pop() if entries and entries[-1] else []
    bookmark.unscored = [line for lines in batches for line in lines]
    position = asdict(bookmark)
    if bookmark.unscored:
        delivery = next(source.deliveries(position, lambda _: None))
        engine.take(delivery, source)
        position = delivery.position or position
    engine.take(Delivery(position=position | {"unscored": unanswered}), source)


def _regrid(stored: dict[str, Any]) -> Regrid:
    waiting: pd.DataFrame = stored["waiting"]
    newest = {} if waiting.empty else waiting.groupby("unit")["time"].max().to_dict()
    return Regrid(waiting, stored["done"], stored["spellings"], newest)


def _store_machine(engine: Engine, key: str, track: dict[str, Any]) -> None:
    schema, life = engine.bundle.schema, track["life"]
    name = track["machine"] if fold(track["machine"]) == key else key
    times, values = np.empty(0), np.empty((0, len(schema.sensors)))
    if life:
        early_times, early_values = _early_readings(engine, track)
        times = np.concatenate([early_times, life["times"]])
        values = np.concatenate([early_values, life["values"]])
    # It was heard from, but not in service, at these times.
    since, last = track["stopped_since"], track["last"]
    before = [since] if since is not None and since < times.min(initial=last) else []
    after = [last] if last > times.max(initial=-np.inf) else []
    running = np.concatenate([np.zeros(len(before)), np.ones(len(times)), np.zeros(len(after))])
    values = np.pad(values, [(len(before), len(after)), (0, 0)], constant_values=np.nan)
    unknown = Words(np.full(len(values), -1), [])
    readings = Readings(
        Words.repeated(name, len(values)),
        np.concatenate([before, times, after]),
        values,
        dict.fromkeys(schema.categories, unknown),
        running,
    )
    if len(readings):
        engine.machines.store(readings, None)
        engine.machines.note_raised(engine.machine(name), life["raised"] if life else {})


def _early_readings(engine: Engine, track: dict[str, Any]) -> tuple[Array, Array]:
    """Times and values for those of the baseline's readings that are no longer in the buffer."""
    life, schema = track["life"], engine.bundle.schema
    length, buffered = engine.bundle.transforms.baseline, len(life["times"])
    is_young = life["baseline_rows"] < _PATIENCE * length
    count = min(length, life["baseline_rows"] - buffered) if is_young else length
    if not (buffered and life["born"] < life["times"][0] and count > 0):
        return np.empty(0), np.empty((0, len(schema.sensors)))
    still_there = life["values"][: max(int(life["counts"].max()) - count, 0)]
    totals = life["totals"] - np.nansum(still_there, axis=0)
    mean = ratio(totals, life["counts"] - np.isfinite(still_there).sum(axis=0))
    step = min(schema.clock.step, (life["times"][0] - life["born"]) / count)
    times = life["born"] + step * np.arange(count)
    if (since := track["stopped_since"]) is not None and since < life["born"]:
        starting_up = np.linspace(since, life["born"], schema.startup + 2)[1:-1]
        times = np.concatenate([starting_up, times])
    values = np.tile(mean, (len(times), 1))
    values[::2] = np.nextafter(values[::2], np.inf)  # equal readings would be called stuck
    return times, values
