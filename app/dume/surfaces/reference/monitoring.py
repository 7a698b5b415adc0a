"""The metrics and the live events."""

from collections.abc import Iterator

from dume.surfaces.inspector.events import EVENT_TYPES
from dume.surfaces.reference.markdown import Row, as_code, page, table
from dume.telemetry.metrics import COUNTERS, DURATIONS, GAUGES

_METRICS = """`GET /metrics` gives the totals of the whole home, and they outlast a restart. No \
label holds an
entity, a tenant, a key or a client's text."""
_EVENTS = f"""`GET /api/events` (SSE) and `GET /api/ws/inspector` (WebSocket) carry the same JSON \
events.

- `MUTATION_COMMIT`, `MUTATION_UNSET` and `MUTATION_MARK` say that a register was set, removed, or
  locked or pinned. They hold the register's fields.
- {as_code(sorted(set(EVENT_TYPES.values())))} hold only `entity_id` and `revision`, so read what \
you need afresh.
- `after`, or SSE's `Last-Event-ID`, resumes past a revision. What was forgotten is not replayed.
- A browser gives its key as a subprotocol: `new WebSocket(url, ["dume", key])`."""


def monitoring_page() -> str:
    metrics = table(("name", "labels", "meaning"), _metrics())
    return page("Metrics and events", "## Metrics", _METRICS, metrics, "## Events", _EVENTS)


def _metrics() -> Iterator[Row]:
    for _, name, meaning, labels in COUNTERS:
        yield f"`{name}_total`", as_code(labels), meaning
    name, meaning, labels = DURATIONS
    yield f"`{name}`", as_code(labels), meaning
    for name, meaning in GAUGES.items():
        yield f"`{name}`", "", meaning
