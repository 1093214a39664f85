"""An MQTT 5 subscription as a source. A message is acknowledged only once it is on disk."""

import secrets
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from forewarn.core import limits
from forewarn.core.clock import DAY
from forewarn.core.errors import ForewarnError
from forewarn.sources.live.records import Record, RecordReader, as_cells, records_in
from forewarn.sources.live.source import (
    ROWS_PER_DELIVERY,
    TICK_SECONDS,
    Address,
    Deliveries,
    Delivery,
    Position,
    Say,
    SourceDownError,
)
from forewarn.sources.names import find
from forewarn.sources.schema import Schema

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_SESSION_SECONDS = 7 * DAY  # for which the broker keeps messages while we are away
_KEEP_ALIVE_SECONDS = 30
_AT_LEAST_ONCE = 1


class MqttSource:
    """Each message is a JSON reading, or a list of them.

    Where a reading names no machine, the topic's level under the filter's first `+` does.
    """

    def __init__(self, url: str, schema: Schema) -> None:
        self._address, self._schema = Address.from_url(url), schema
        parts = urlsplit(url, allow_fragments=False)
        self._topic, self._reader = parts.path[1:], RecordReader(schema)
        self.name = self.key = self._address.public
        if not (parts.hostname and self._topic):
            raise ForewarnError(f"{self.name} needs a host and a topic: mqtt://broker/plant/+/data")

    def deliveries(self, position: Position, say: Say) -> Deliveries:
        # The broker keeps our session under this id, so it must outlive the process.
        position = position or {"client": f"forewarn-{secrets.token_hex(6)}"}
        inbox: list[paho.MQTTMessage] = []
        with closing(_Connection(self._address, position["client"], inbox.append)) as connection:
            connection.open(self._topic)
            yield Delivery(position=position)
            while True:
                lost = None
                try:
                    connection.receive(lambda: len(inbox))
                except SourceDownError as error:
                    lost = error  # what has come is kept, since a broker that died may not have it
                records = [record for message in inbox for record in self._records(message, say)]
                yield Delivery([as_cells(records, self.name)] if records else [])
                if lost:
                    raise lost
                for message in inbox:
                    connection.client.ack(message.mid, message.qos)
                inbox.clear()

    def _records(self, message: paho.MQTTMessage, say: Say) -> list[Record]:
        source = f"A message on {message.topic}"
        levels, unit = self._topic.split("/"), self._schema.unit
        try:
            limits.require_within(
                len(message.payload),
                limits.REQUEST_BYTES,
                f"bytes on {message.topic}",
                "Send less.",
            )
            records = records_in(message.payload, source)
            if unit and "+" in levels and records and not find(unit, list(records[0])):
                machine = message.topic.split("/")[levels.index("+")]
                records = [{unit: machine, **record} for record in records]
            return self._reader.leniently(records, source, say)
        except ForewarnError as error:
            say(f"{error} Skipped.")
            return []


class _Connection:
    """A client driven from the caller's thread, so that nothing is received behind its back."""

    def __init__(
        self, address: Address, client_id: str, on_message: Callable[[paho.MQTTMessage], None]
    ) -> None:
        self._address, self._is_subscribed = address, False
        self.client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=paho.MQTTv5, manual_ack=True
        )
        self.client.on_message = lambda _client, _data, message: on_message(message)
        self.client.on_connect = lambda _client, _data, _flags, code, _: self._require(code)
        self.client.on_subscribe = self._subscribed
        self.client.disable_logger()  # we say when it is down

    def open(self, topic: str) -> None:
        parts = urlsplit(self._address.url)
        if self._address.user:
            self.client.username_pw_set(self._address.user, self._address.password)
        if parts.scheme == "mqtts":
            self.client.tls_set()
        session = Properties(PacketTypes.CONNECT)
        session.SessionExpiryInterval, session.ReceiveMaximum = _SESSION_SECONDS, ROWS_PER_DELIVERY
        try:
            port = parts.port or _PORTS[parts.scheme]
            self.client.connect(
                str(parts.hostname),
                port,
                _KEEP_ALIVE_SECONDS,
                clean_start=False,
                properties=session,
            )
            self.client.subscribe(topic, _AT_LEAST_ONCE)
        except OSError as error:
            raise self._address.down(error.strerror or error) from error
        except ValueError as error:
            raise ForewarnError(f"{self._address.public}: {error} Check the address.") from error
        while not self._is_subscribed:
            self._step(TICK_SECONDS)

    def receive(self, count: Callable[[], int]) -> None:
        """Waits a tick for a message, and then takes those that follow at once."""
        deadline, before = time.monotonic() + TICK_SECONDS, count()
        self._step(0 if before else TICK_SECONDS)
        while count() > before and time.monotonic() < deadline:
            before = count()
            self._step(0)

    def close(self) -> None:
        self.client.disconnect()

    def _step(self, seconds: float) -> None:
        if code := self.client.loop(seconds):
            raise self._address.down(paho.error_string(code))

    def _require(self, code: Any) -> None:
        if code.is_failure:
            raise self._address.down(f"the broker refused: {code}")

    def _subscribed(self, _client: Any, _data: Any, _id: int, codes: Any, _properties: Any) -> None:
        self._require(codes[0])
        self._is_subscribed = True
