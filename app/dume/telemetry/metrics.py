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

_COUNTERS = (
    ("requests", "dume_requests", "Chat requests.", ("api", "status")),
    ("others", "dume_other_requests", "Requests other than chat.", ("door", "status")),
    ("tokens", "dume_tokens", "Tokens of answered turns.", ("kind", "source")),
    ("directives", "dume_directives", "Directives in chat.", ("origin", "outcome")),
    ("renderings", "dume_prompt_renderings", "Prompts, by X-Dume-Prompt.", ("rendering",)),
)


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
        for name, public_name, description, labels in _COUNTERS:
            family = CounterMetricFamily(public_name, description, labels=labels)
            for (first, second), value in _named(counts, name).items():
                family.add_metric((first, second)[: len(labels)], value)
            yield family
        yield _durations(counts)
        yield GaugeMetricFamily("dume_streams_in_flight", "Open streamed chats.", streams)
        head = self._store.head()
        yield GaugeMetricFamily("dume_store_revision", "The newest revision on this node.", head)


class _Health(Collector):
    def __init__(self, reachable: bool, ready: bool) -> None:
        self._reachable, self._ready = reachable, ready

    def collect(self) -> Iterator[Metric]:
        gauge = GaugeMetricFamily
        yield gauge("dume_store_reachable", "1 if the authority answers.", self._reachable)
        yield gauge("dume_store_ready", "0 while a replica is being built.", self._ready)


def _durations(counts: list[Count]) -> Metric:
    family = HistogramMetricFamily(
        "dume_request_duration_seconds", "From a chat request to its reply's end.", labels=["api"]
    )
    within = _named(counts, "durations")
    for (api, _), seconds in _named(counts, "seconds").items():
        running = accumulate(within.get((api, str(bound)), 0) for bound in BUCKETS)
        bounds = [*(str(float(bound)) for bound in BUCKETS[:-1]), "+Inf"]
        family.add_metric([api], list(zip(bounds, running, strict=True)), seconds)
    return family


def _named(counts: list[Count], wanted: str) -> dict[tuple[str, str], float]:
    return {(first, second): value for name, first, second, value in counts if name == wanted}
