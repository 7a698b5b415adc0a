"""What one connection may cost, where uvicorn has no option for it: headers, time and number."""

import asyncio
import sys
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from time import monotonic
from typing import Any, ClassVar, cast

from starlette.types import Scope

from dume.core.errors import BusyError, DumeError, HeadersTooLargeError, RequestTimeoutError
from dume.gateway.downstream import OUTPUT
from dume.gateway.routes import dialect_of
from dume.surfaces.http.guard import MAX_HEADER_BYTES, headers_too_large, read_headers
from dume.surfaces.server.output import SocketOutput
from dume.surfaces.server.upgrades import DecliningUpgrades
from dume.wire.body import encode

MAX_CONNECTIONS = 8192
MAX_HEADERS = 500  # a short one takes fifteen times its size once it is parsed

_OPEN_FILES = (65_536, 10_240)  # the second is the most that macOS takes
_OWN_FILES = 160  # the store, the index and the like
_PROGRESS_BYTES = 64 << 10  # of a body, which earn its sender more time
_LOOKS = 5  # in one timeout
_READING_TIMEOUTS = 4  # a client may be busy with the last part of its reply
_LINGER_SECONDS = 2  # closing on unread input would reset the connection, and lose the refusal


@cache
def connection_limit() -> int:
    """Raises the limit on open files first. A proxied request takes two."""
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return MAX_CONNECTIONS
    for wanted in _OPEN_FILES:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if allowed > soft:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
                soft = allowed
    return min(max((soft - _OWN_FILES) // 2, 1), MAX_CONNECTIONS)


class Connection(DecliningUpgrades):
    timeout: ClassVar[float]  # `client_timeout`

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._unparsed = 0  # bytes of headers, or of trailers, that have not ended
        self._body_bytes = 0  # since the last progress
        self._looks_waited = 0
        self._looks_unread = 0
        self._unread = 0
        self._is_refused = False
        self._asked_at = monotonic()
        self._output = SocketOutput(transport)
        self._timer = self.loop.call_later(self.timeout / _LOOKS, self._look)
        if len(self.connections) > connection_limit():
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def handle_websocket_upgrade(self) -> None:
        self._timer.cancel()  # its pings take over
        super().handle_websocket_upgrade()

    def data_received(self, data: bytes) -> None:
        if self._is_refused:
            return
        self._unparsed += len(data)
        super().data_received(data)
        if self._unparsed > MAX_HEADER_BYTES:
            self._refuse(headers_too_large())
        elif self.headers and len(self.headers) > MAX_HEADERS:
            self._refuse(HeadersTooLargeError(f"A request may have {MAX_HEADERS} headers at most."))

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        self._looks_waited = 0
        self._asked_at = monotonic()
        cast(Scope, self.scope)[OUTPUT] = self._output
        super().on_headers_complete()
        if self.cycle:
            self.cycle.transport = cast(asyncio.Transport, self._output)

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        self._body_bytes += len(body)
        if self._body_bytes >= _PROGRESS_BYTES:
            self._body_bytes = 0
            self._looks_waited = 0
        cycle: Any = self.cycle
        if len(body) >= _PROGRESS_BYTES and self._is_serving and not cycle.body:
            cycle.body, body = body, b""  # or uvicorn would copy it into a buffer, and out again
        elif cycle and type(cycle.body) is bytes:
            cycle.body = bytearray(cycle.body)
        super().on_body(body)

    def resume_writing(self) -> None:
        self._looks_unread = 0
        super().resume_writing()

    @property
    def _is_serving(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    @property
    def _awaits_client(self) -> bool:
        if not self._is_serving:
            return self.timeout_keep_alive_task is None and not self._unread
        is_held_back = self.flow.read_paused or self.cycle.waiting_for_100_continue
        return self.cycle.more_body and not is_held_back

    def _look(self) -> None:
        """One slow timer costs a request nothing, where a deadline would be set for each."""
        self._timer = self.loop.call_later(self.timeout / _LOOKS, self._look)
        unread = self.transport.get_write_buffer_size()
        self._looks_unread = self._looks_unread + 1 if 0 < self._unread <= unread else 0
        self._unread = unread
        self._looks_waited = self._looks_waited + 1 if self._awaits_client else 0
        if self._looks_unread >= _READING_TIMEOUTS * _LOOKS:
            self.transport.abort()
        elif self._looks_waited < _LOOKS:
            return
        elif self._is_serving or self._unparsed:
            self._refuse(RequestTimeoutError(f"The request stalled for {self.timeout:g} s."))
        else:
            self.transport.close()

    def _make_room(self) -> None:
        """The one that has been idle for longest gives way, so that idle ones lock nobody out."""
        others = (each for each in self.connections if each is not self)
        idle = [each for each in others if isinstance(each, Connection) and each._is_idle]
        if not idle:
            return self._refuse(
                BusyError(f"Dume serves {connection_limit():,} connections at most.")
            )
        oldest = min(idle, key=lambda each: each._asked_at)
        self.connections.discard(oldest)
        return oldest.transport.abort()

    @property
    def _is_idle(self) -> bool:
        return not (self._is_serving or self.transport.get_write_buffer_size())

    def _refuse(self, error: DumeError) -> None:
        self._is_refused = True
        self._timer.cancel()
        if self._is_serving:
            self.cycle.disconnected = True
            self.cycle.message_event.set()
            if self.cycle.response_started:
                return self.transport.abort()
        self.transport.write(self._response(error))
        self.transport.write_eof()
        if self.headers:
            self.headers.clear()  # or they would be kept while it lingers
        self._timer = self.loop.call_later(_LINGER_SECONDS, self.transport.abort)
        return None

    def _response(self, error: DumeError) -> bytes:
        path = getattr(self, "url", b"").decode("latin-1")
        headers = read_headers({"headers": self.headers or ()})
        body = encode(dialect_of(path, headers).error_body(error))
        lines = [
            f"HTTP/1.1 {error.status} {HTTPStatus(error.status).phrase}",
            "content-type: application/json",
            f"content-length: {len(body)}",
            "connection: close",
        ]
        if error.retry_after:
            lines.append(f"retry-after: {error.retry_after}")
        return "\r\n".join(lines).encode() + b"\r\n\r\n" + body
