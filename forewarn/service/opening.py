"""Starting the engine on its state, under the same model as last time or another."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Self

from forewarn.bundle.bundle import Bundle
from forewarn.core.errors import ForewarnError
from forewarn.core.files import atomic
from forewarn.service.engine import Engine, Settings
from forewarn.service.state import format_1
from forewarn.service.state.database import FILE_NAME, Database
from forewarn.service.tables import TableFiles
from forewarn.sources.live.opening import SourceOptions
from forewarn.sources.live.source import Say
from forewarn.sources.names import find

STATES = Path(".forewarn")
_KEPT_MODELS = 5


@dataclass(frozen=True)
class Deployment:
    """A model, and where it keeps what it remembers."""

    bundle: Bundle
    model: Path  # the bundle's file
    settings: Settings
    state: Path | None = None  # None for the default
    fresh: bool = False

    def with_tables(self, tables: TableFiles | None) -> Self:
        """So that stored readings are replayed with them. `Follower` reports any that is faulty."""
        try:
            return replace(self, bundle=tables.read_into(self.bundle)[0]) if tables else self
        except ForewarnError:
            return self

    def folder(self, feed: Path | None, prefix: str = "fleet") -> Path:
        """By default one for each file that is followed, and one for all other sources.

        It does not depend on the model, so that another model carries on from the same state.
        """
        schema = self.bundle.schema
        identity = f"{feed and feed.resolve()}\n{schema.unit}\n{schema.time}\n{schema.clock.kind}"
        return self.state or STATES / f"{prefix}-{sha256(identity.encode()).hexdigest()[:12]}"


def model_id(path: Path) -> str:
    """What every score and alarm calls the model in this file: the start of its SHA-256."""
    return sha256(path.read_bytes()).hexdigest()[:12]


def kept_model(folder: Path, model: str) -> Path:
    """Where a state keeps its copy of the model with this id."""
    return folder / "models" / f"{model}.forewarn"


def only_state(given: Path | None) -> Path:
    """The folder that the user named, or else the one state of `watch` or `serve` that is here."""
    found = sorted(given.glob(FILE_NAME) if given else STATES.glob(f"fleet-*/{FILE_NAME}"))
    if not found:
        raise ForewarnError(f"There is no state in {given or STATES}. Pass the service's --state.")
    if len(found) > 1:
        folders = ", ".join(str(path.parent) for path in found)
        raise ForewarnError(f"There are several states: {folders}. Choose one with --state.")
    return found[0].parent


@contextmanager
def running_engine(
    deployment: Deployment, source: SourceOptions | None, say: Say
) -> Iterator[Engine]:
    """An engine that has taken up its state and sends notifications. A replay keeps no state."""
    is_replay, feed = bool(source and source.speed), source.path if source else None
    folder = None if is_replay else deployment.folder(feed)
    with closing(Database(folder, deployment.fresh)) as database:
        model = model_id(deployment.model)
        engine = Engine(deployment.bundle, model, database, deployment.settings, say)
        engine.outbox.prefix = "[replay] " if is_replay else ""
        with engine.working():
            is_first = database.note("model") is None
            if folder:
                _deploy(engine, deployment.model, folder)
            released = format_1.find_state(deployment.state, deployment.model, feed)
            if released and folder and is_first and not deployment.fresh:
                format_1.migrate(released, engine, deployment.model, feed)
            else:
                engine.start()
        if count := len(engine.machines.by_key):
            say(f"Resuming with the history of {count:,} machine(s); --fresh starts anew.")
        with engine.outbox.sending():
            yield engine


def _deploy(engine: Engine, model: Path, folder: Path) -> None:
    """Notes which model runs, and keeps a copy, since the next `dvc repro` overwrites the file."""
    schema, before = engine.bundle.schema, engine.database.note("model")
    now = {"id": engine.model, "clock": schema.clock.kind, "sensors": schema.sensors}
    if before and before["id"] != engine.model:
        shared = [name for name in schema.sensors if find(name, before["sensors"])]
        if not shared or before["clock"] != now["clock"]:
            raise ForewarnError(
                f"{folder} holds the history of machines with other sensors or times than {model} "
                "knows. Give this model another --state, or pass --fresh to discard that history."
            )
        engine.say(
            f"Model {engine.model} takes over from {before['id']}, with its history and open "
            f"alarms. To go back, pass --model {kept_model(folder, before['id'])}"
        )
    engine.database.set_note("model", now)
    with atomic(kept := kept_model(folder, engine.model)) as copy:
        shutil.copyfile(model, copy)
    copies = sorted(kept.parent.glob("*.forewarn"), key=lambda path: path.stat().st_mtime)
    for old in copies[:-_KEPT_MODELS]:
        old.unlink()
