"""Watches a request to its end, for the access log and the count by door and status."""

import logging
import re
import time
from collections.abc import Awaitable
from urllib.parse import unquote

from starlette.types import Message, Scope

from dume.access.incoming import presented_keys
from dume.access.keys import KEY_PREFIX, key_id
from dume.gateway.downstream import Downstream
from dume.gateway.routes import find_route, split_run_path
from dume.runtime import Runtime
from dume.surfaces.http.probes import PROBES
from dume.telemetry.records import HUNG_UP

log = logging.getLogger("dume.access")

# Turns count themselves, so they are spared the watching unless there is an access log.
CHAT_PATHS = ("/v1/chat/completions", "/v1/responses", "/v1/messages")

_ENTITY_PREFIX = re.compile(rb"^/e/[^/]*")
_ID = re.compile(r"(?<=^/models/).+|(?<=^/responses/)(?!compact$|input_tokens$)[^/]+")
_HANDSHAKES = {"websocket.accept": 101, "websocket.close": 403}


class Visit:
    def __init__(self, scope: Scope, headers: dict[str, str], client: Downstream) -> None:
        self._scope, self._headers, self._began = scope, headers, time.perf_counter()
        self._status: int | None = None
        self._send, client.send = client.send, self._note_status

    def finish(self, runtime: Runtime) -> None:
        method, status = self._scope.get("method", "GET"), self._status or HUNG_UP
        door, route = self._door_and_route(method)
        if door not in ("chat", "probe"):
            runtime.telemetry.count_request(door, status)
        if runtime.settings.log_format == "json":
            fields = {
                "method": method,
                "route": route,
                "status": status,
                "duration_ms": round((time.perf_counter() - self._began) * 1000, 3),
                "key_id": self._key_id(),
            }
            # A balancer may ask /ready before every request.
            level = logging.DEBUG if (door, status) == ("probe", 200) else logging.INFO
            log.log(level, "%s %s %d", method, route or "-", status, extra={"fields": fields})

    def _note_status(self, message: Message) -> Awaitable[None]:
        if self._status is None:
            self._status = message.get("status") or _HANDSHAKES.get(message["type"])
        return self._send(message)

    def _door_and_route(self, method: str) -> tuple[str, str | None]:
        """The route is never the path as sent, which may name an entity."""
        if route := self._scope.get("route"):  # which only the REST door sets
            return "rest", getattr(route, "path_format", None)
        path = unquote(_ENTITY_PREFIX.sub(b"", self._scope["raw_path"]))
        if path.startswith("/r/"):
            _, path = split_run_path(path)
        if path in PROBES:
            return "probe", path
        if proxied := find_route(method, path):
            door = "chat" if proxied.converses else "passthrough"
            return door, "/v1" + _ID.sub("{id}", proxied.path)
        if path.rstrip("/") == "/mcp":
            return "mcp", "/mcp"
        return "rest", None

    def _key_id(self) -> str | None:
        """Of a refused key too, so that whoever still uses a revoked one can be found."""
        keys = presented_keys(self._headers)
        return next((key_id(key) for key in keys if key.startswith(KEY_PREFIX)), None)
