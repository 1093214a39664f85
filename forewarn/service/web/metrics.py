"""Prometheus metrics. None has a label for each machine, so a large fleet adds no series."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from forewarn.service import views
from forewarn.service.engine import Engine
from forewarn.service.episodes import PRIORITIES
from forewarn.service.following import Follower
from forewarn.service.status import STATUSES


class Metrics(Collector):
    """Read from the engine when they are asked for."""

    def __init__(self, engine: Engine, follower: Follower) -> None:
        self._engine, self._follower, self._registry = engine, follower, CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self.request_seconds = Histogram(
            "forewarn_post_seconds",
            "From receiving posted readings to having their scores on disk.",
            registry=self._registry,
        )

    def text(self) -> bytes:
        """In Prometheus's text format."""
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        """What the registry calls."""
        engine = self._engine
        yield InfoMetricFamily("forewarn_model", "The deployed bundle.", {"id": engine.model})
        for what in ("scored", "skipped"):
            name = f"forewarn_readings_{what}"
            yield CounterMetricFamily(
                name, f"Readings {what} since the start.", engine.counts[what]
            )
        statuses = Counter(entry["status"] for entry in views.fleet(engine))
        machines = GaugeMetricFamily("forewarn_machines", "Machines by status.", labels=["status"])
        for status in STATUSES:
            machines.add_metric([status], statuses[status])
        yield machines
        priorities = Counter(alarm["priority"] for alarm in views.alarms(engine, "open", None))
        alarms = GaugeMetricFamily("forewarn_alarms_open", "Open alarms.", labels=["priority"])
        for priority in PRIORITIES:
            alarms.add_metric([priority], priorities[priority])
        yield alarms
        is_up = all(source["up"] for source in self._follower.status())
        yield GaugeMetricFamily("forewarn_source_up", "Whether readings can come.", is_up)
        waiting = engine.outbox.status()["waiting"]
        yield GaugeMetricFamily("forewarn_notifications_waiting", "In the outbox.", waiting)
