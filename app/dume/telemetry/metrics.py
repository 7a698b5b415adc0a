"""The home's counters and the store's state, in Prometheus's text format."""

from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from dume.store.contract import Store
from dume.telemetry.counters import BUCKETS, Count, read_counts, read_streams
from dume.telemetry.recorder import Recorder

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4

COUNTERS = (
    ("requests", "dume_requests", "Chat requests.", ("api", "status")),
    ("others", "dume_other_requests", "Requests by rest, mcp or passthrough.", ("door", "status")),
    ("tokens", "dume_tokens", "Tokens, from usage or an estimate.", ("kind", "source")),
    ("directives", "dume_directives", "Directives in chat.", ("origin", "outcome")),
    ("renderings", "dume_prompt_renderings", "Prompts, by X-Dume-Prompt.", ("rendering",)),
)
DURATIONS = ("dume_request_duration_seconds", "From a chat request to its reply's end.", ("api",))
GAUGES = {
    "dume_streams_in_flight": "Open streamed chats.",
    "dume_store_revision": "The newest revision on this node.",
    "dume_store_reachable": "0 while PostgreSQL does not answer.",
    "dume_store_ready": "0 while a replica is being built.",
}


def exposition(recorder: Recorder | None, store: Store, reachable: bool) -> bytes:
    """Without a recorder, it tells nothing of the home's use."""
    registry = CollectorRegistry()
    if recorder:
        registry.register(_Home(recorder, store))
    registry.register(_Health(reachable, store.ready))
    return generate_latest(registry)


class _Home(Collector):
    def __init__(self, recorder: Recorder, store: Store) -> None:
        self._recorder, self._store = recorder, store

    def collect(self) -> Iterator[Metric]:
        counts, streams = self._recorder.read(lambda db: (read_counts(db), read_streams(db)))
        for name, public_name, description, labels in COUNTERS:
            family = CounterMetricFamily(public_name, description, labels=labels)
            for (first, second), value in _named(counts, name).items():
                family.add_metric((first, second)[: len(labels)], value)
            yield family
        yield _durations(counts)
        yield _gauge("dume_streams_in_flight", streams)
        yield _gauge("dume_store_revision", self._store.head())


class _Health(Collector):
    def __init__(self, reachable: bool, ready: bool) -> None:
        self._reachable, self._ready = reachable, ready

    def collect(self) -> Iterator[Metric]:
        yield _gauge("dume_store_reachable", self._reachable)
        yield _gauge("dume_store_ready", self._ready)


def _gauge(name: str, value: float) -> Metric:
    return GaugeMetricFamily(name, GAUGES[name], value)


def _durations(counts: list[Count]) -> Metric:
    name, description, labels = DURATIONS
    family = HistogramMetricFamily(name, description, labels=labels)
    within = _named(counts, "durations")
    for (api, _), seconds in _named(counts, "seconds").items():
        running = accumulate(within.get((api, str(bound)), 0) for bound in BUCKETS)
        bounds = [*(str(float(bound)) for bound in BUCKETS[:-1]), "+Inf"]
        family.add_metric([api], list(zip(bounds, running, strict=True)), seconds)
    return family


def _named(counts: list[Count], wanted: str) -> dict[tuple[str, str], float]:
    return {(first, second): value for name, first, second, value in counts if name == wanted}
