"""The routes for monitors, as OpenAPI describes them. `app` serves them, ahead of the framework."""

from typing import Any


def _status(status: str) -> dict[str, Any]:
    schema = {"type": "object", "properties": {"status": {"const": status}}, "required": ["status"]}
    return {"description": status, "content": {"application/json": {"schema": schema}}}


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
        "description": "Answer 200 once this node can serve, and 503 until then. It needs no key.",
        "responses": {"200": _status("ready"), "503": _status("catching_up")},
    },
    "/metrics": {"description": "Give the server's metrics.", "responses": {"200": _TEXT}},
}


def with_probes(document: dict[str, Any]) -> dict[str, Any]:
    probes = {path: {"get": {"operationId": path[1:], **each}} for path, each in PROBES.items()}
    return document | {"paths": probes | document["paths"]}
