"""The routes for monitors, and their description. `app` serves them, ahead of the framework."""

from typing import Any

from dume.runtime.health import Health
from dume.store.contract import Store


def readiness(store: Store, health: Health) -> tuple[int, dict[str, Any]]:
    """It needs no key, so it names causes but no path or process."""
    if not store.ready:
        return 503, {"status": "catching_up"}
    troubles = health.lately()  # as they were just found for this request's headers
    causes = [each.cause for each in troubles]
    if store.is_cut_off:
        causes.append("database-unreachable")
    if not causes:
        return 200, {"status": "ready"}
    if any(each.stops_writes for each in troubles):
        return 503, {"status": "read_only", "degraded": causes}
    return 200, {"status": "ready", "degraded": causes}


def _status(*statuses: str) -> dict[str, Any]:
    properties = {
        "status": {"enum": list(statuses)},
        "degraded": {"type": "array", "items": {"type": "string"}},
    }
    schema = {"type": "object", "properties": properties, "required": ["status"]}
    return {"description": statuses[0], "content": {"application/json": {"schema": schema}}}


_TEXT = {
    "description": "Prometheus text",
    "content": {"text/plain": {"schema": {"type": "string"}}},
}

PROBES: dict[str, dict[str, Any]] = {
    "/health": {
        "description": "Say that the process runs. It needs no key.",
        "responses": {"200": _status("healthy")},
    },
    "/ready": {
        "description": "Answer 200 while this node can serve and write, else 503. It needs no key.",
        "responses": {"200": _status("ready"), "503": _status("catching_up", "read_only")},
    },
    "/metrics": {"description": "Give the server's metrics.", "responses": {"200": _TEXT}},
}


def with_probes(document: dict[str, Any]) -> dict[str, Any]:
    probes = {path: {"get": {"operationId": path[1:], **each}} for path, each in PROBES.items()}
    return document | {"paths": probes | document["paths"]}
