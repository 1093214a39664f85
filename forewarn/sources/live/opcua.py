"""An OPC UA subscription as a source. It browses and subscribes, and never writes."""

import logging
import os
import queue
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import Any, NamedTuple

from asyncua import sync, ua

from forewarn.core.errors import ForewarnError
from forewarn.sources.cells import as_text
from forewarn.sources.files import read_whole
from forewarn.sources.live.records import as_cells
from forewarn.sources.live.regrid import Regrid
from forewarn.sources.live.source import (
    TICK_SECONDS,
    Address,
    Deliveries,
    Delivery,
    Position,
    Say,
)
from forewarn.sources.names import find, listed, require
from forewarn.sources.schema import FILE, Schema

SECURITY_VARIABLE = "FOREWARN_OPCUA_SECURITY"
_CONNECTION_ERRORS = OSError, ua.UaError, CancelledError
_PUBLISH_MILLISECONDS = 250
_QUEUED_VALUES = 1_000  # that the server keeps for each node between two publications
_NODES_PER_CALL = 500
_MOST_BROWSED = 100_000
_LULL_SECONDS = 0.05  # after which a publication is taken to be whole
_LONGEST_BURST_SECONDS = 2


class Tag(NamedTuple):
    """What a node measures."""

    machine: str
    sensor: str


class OpcUaSource:
    """Values are put on the model's time grid by their source times.

    A server reports only changes, so a value holds until the next one. One whose status is not
    Good is a missing reading.
    """

    def __init__(self, url: str, schema: Schema, nodes: Path | None) -> None:
        if schema.clock.kind != "dates":
            raise ForewarnError("OPC UA gives dated values, but the model's data had no dates.")
        self._address = Address.from_url(url)
        self.name = self.key = self._address.public
        self._has_one_machine = not (schema.unit or schema.per_file)
        long_form = {"tag": "tag", "value": "value", "quality": None, "tag_separator": None}
        grid = {"step": schema.read.step or f"{schema.clock.step:f}s", "on_change": schema.inputs}
        read = schema.read.model_copy(update=long_form | grid | {"time_of_day": None})
        self._schema = replace(schema, read=read, unit=schema.unit or FILE)
        self._listed = _tags_in(nodes, schema) if nodes else None
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # we say when it is down

    def deliveries(self, position: Position, say: Say) -> Deliveries:
        regrid, inbox = Regrid.from_json(position), _Inbox()
        try:
            with self._connected() as client:
                tags = self._listed or _browsed(client, self._schema.inputs)
                self._check(tags, say)
                self._subscribe(client, tags, inbox, say)
                unheard = set(tags)
                while True:
                    entries = self._entries(inbox.publication(), tags, unheard)
                    if not entries:
                        client.nodes.server_state.read_value()  # raises if the server is gone
                        yield Delivery()
                        continue
                    logged = replace(as_cells(entries, self.name), decimal=".")
                    cells = regrid.add(logged, self._schema, say)
                    yield Delivery([cells] if cells else [], regrid.to_json())
        except _CONNECTION_ERRORS as error:
            raise self._address.down(error) from None

    @contextmanager
    def _connected(self) -> Iterator[sync.Client]:
        with sync.ThreadLoop() as loop:
            client = sync.Client(self._address.public, tloop=loop)
            if self._address.user:
                client.set_user(self._address.user)
                client.set_password(self._address.password or "")
            if security := os.environ.get(SECURITY_VARIABLE):
                try:
                    client.set_security_string(security)
                except (ValueError, AttributeError, OSError, ua.UaError):
                    raise ForewarnError(
                        f"{SECURITY_VARIABLE} cannot be used. Check its files, and write it as in "
                        "Basic256Sha256,SignAndEncrypt,client.der,client.pem"
                    ) from None
            client.connect()
            try:
                yield client
            finally:
                with suppress(*_CONNECTION_ERRORS):
                    client.disconnect()

    def _check(self, tags: dict[ua.NodeId, Tag], say: Say) -> None:
        machines = dict.fromkeys(tag.machine for tag in tags.values())
        if not tags or (self._has_one_machine and len(machines) > 1):
            found = f"several machines ({listed(machines)})" if tags else "none"
            raise ForewarnError(
                f"Among the variables of {self.name} named {listed(self._schema.inputs)}, there "
                f"are {found}. Pass --nodes with a table of node, machine and sensor."
            )
        present = set(tags.values())
        wanted = (Tag(machine, sensor) for machine in machines for sensor in self._schema.inputs)
        if absent := [" ".join(tag) for tag in wanted if tag not in present]:
            say(f"{self.name} has no node for {listed(absent)}. These count as missing readings.")

    def _subscribe(
        self, client: sync.Client, tags: dict[ua.NodeId, Tag], inbox: "_Inbox", say: Say
    ) -> None:
        subscription, nodes = client.create_subscription(_PUBLISH_MILLISECONDS, inbox), list(tags)
        sampling = min(self._schema.clock.step * 1_000 / 2, 1_000)  # milliseconds
        refused = []
        for start in range(0, len(nodes), _NODES_PER_CALL):
            some = nodes[start : start + _NODES_PER_CALL]
            handles = subscription.subscribe_data_change(
                [client.get_node(node) for node in some],
                queuesize=_QUEUED_VALUES,
                sampling_interval=sampling,
            )
            refused += [
                f"{node.to_string()} ({handle.name})"
                for node, handle in zip(some, handles, strict=True)
                if isinstance(handle, ua.StatusCode)
            ]
        if len(refused) == len(nodes):
            raise self._address.down(f"it refused every node: {listed(refused, 2)}")
        if refused:
            say(f"{self.name} refused {listed(refused)}. These count as missing readings.")

    def _entries(
        self, changes: list[tuple[ua.NodeId, Any]], tags: dict[ua.NodeId, Tag], unheard: set[Any]
    ) -> list[dict[str, Any]]:
        """Changes as the rows of a long-form table."""
        unit, time_column = str(self._schema.unit), str(self._schema.time)
        entries, opening = [], defaultdict(list)
        for node, change in changes:
            stamp = change.SourceTimestamp or change.ServerTimestamp
            is_good = change.StatusCode is None or change.StatusCode.is_good()
            entry: dict[str, Any] = {
                unit: tags[node].machine,
                time_column: stamp.replace(tzinfo=UTC).timestamp() if stamp else time.time(),
                "tag": tags[node].sensor,
                "value": as_text(change.Value.Value) if is_good and change.Value else "Bad",
            }
            entries.append(entry)
            if node in unheard:
                unheard.remove(node)
                opening[tags[node].machine].append(entry)
        # A node's first value is its current one, however long ago it last changed.
        for current in opening.values():
            now = max(entry[time_column] for entry in current)
            for entry in current:
                entry[time_column] = now
        return sorted(entries, key=lambda entry: entry[time_column])


class _Inbox:
    """The subscription's handler, which the client's thread calls."""

    def __init__(self) -> None:
        self._changes = queue.SimpleQueue[tuple[ua.NodeId, ua.DataValue]]()
        self._status: ua.StatusCode | None = None

    def datachange_notification(self, node: Any, _value: Any, data: Any) -> None:
        self._changes.put((node.nodeid, data.monitored_item.Value))

    def status_change_notification(self, change: ua.StatusChangeNotification) -> None:
        self._status = change.Status

    def publication(self) -> list[tuple[ua.NodeId, ua.DataValue]]:
        """The changes that came together. They come by node, so half of them would mislead."""
        changes: list[tuple[ua.NodeId, ua.DataValue]] = []
        deadline = time.monotonic() + _LONGEST_BURST_SECONDS
        with suppress(queue.Empty):
            while time.monotonic() < deadline:
                changes.append(
                    self._changes.get(timeout=_LULL_SECONDS if changes else TICK_SECONDS)
                )
        if not changes and self._status is not None:
            self._status.check()  # raises if the server has ended the subscription
        return changes


def _tags_in(path: Path, schema: Schema) -> dict[ua.NodeId, Tag]:
    cells = read_whole(path, type(schema.read)())
    columns = (cells[name].to_pylist() for name in ("node", "machine", "sensor"))
    tags = {}
    for row, (node, machine, sensor) in enumerate(zip(*columns, strict=True)):
        try:
            node_id = ua.NodeId.from_string(str(node).strip())
        except ua.UaError:
            raise cells.error("node", row, "is not a node id. Write it as ns=2;s=Name.") from None
        tags[node_id] = Tag(str(machine).strip(), require(str(sensor), schema.inputs, str(path)))
    return tags


def _browsed(client: sync.Client, inputs: list[str]) -> dict[ua.NodeId, Tag]:
    """The variables that are named like the model's inputs. Each one's parent is its machine."""
    tags, seen = {}, set[ua.NodeId]()
    parents = [(client.nodes.objects, "Objects")]
    for parent, machine in parents:
        children = [
            child
            for child in parent.get_children_descriptions()
            if child.NodeId.NamespaceIndex and child.NodeId not in seen  # 0 is the server's own
        ]
        seen.update(child.NodeId for child in children)
        if len(seen) > _MOST_BROWSED:
            raise ForewarnError(f"The server has over {_MOST_BROWSED:,} nodes. Pass --nodes.")
        variables = {}
        for child in children:
            node = ua.NodeId(child.NodeId.Identifier, child.NodeId.NamespaceIndex)
            if child.NodeClass == ua.NodeClass.Variable:
                variables[child.BrowseName.Name] = node
            elif child.NodeClass == ua.NodeClass.Object:
                parents.append((client.get_node(node), child.BrowseName.Name))
        for sensor in inputs:
            if name := find(sensor, list(variables)):
                tags[variables[name]] = Tag(machine, sensor)
    if len(set(tags.values())) < len(tags):
        raise ForewarnError("Two of the server's objects have one name. Pass --nodes.")
    return tags
