"""The client's side of a call."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Protocol, cast

from starlette.types import Receive, Scope, Send

from dume.wire.body import encode

Headers = list[tuple[bytes, bytes]]

JSON = (b"content-type", b"application/json")

OUTPUT = "dume.output"  # in the scope, from the server

_DEGRADED = b"x-dume-degraded"
_UNWATCHED_SECONDS = 0.1


class Output(Protocol):
    def write_chunk(self, data: bytes) -> bool:
        """Of a reply of unknown length, outside any task. It never waits for the client."""

    def hold(self) -> None:
        """What is sent until `flush` takes one system call."""

    def flush(self) -> None: ...


class Downstream:
    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.receive, self.send = receive, send
        self.output: Output | None = scope.get(OUTPUT)  # a WebSocket has none
        self.headers: Headers = []  # Dume's own, sent with whatever the answer turns out to be
        self.started = self._hung_up = False
        self._watch: asyncio.TimerHandle | asyncio.Task[None]

    def degrade(self, cause: str) -> None:
        """Name something that this request goes without, in one header with any others."""
        for place, (name, causes) in enumerate(self.headers):
            if name == _DEGRADED:
                if cause.encode() not in causes:
                    self.headers[place] = (name, b"%s, %s" % (causes, cause.encode()))
                return
        self.headers.append((_DEGRADED, cause.encode()))

    def start(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> Awaitable[None]:
        self.started = True
        headers = [*headers, *self.headers]
        return self.send({"type": "http.response.start", "status": status, "headers": headers})

    def write(self, data: bytes) -> Awaitable[None]:
        return self.send({"type": "http.response.body", "body": data, "more_body": True})

    def end(self, data: bytes = b"") -> Awaitable[None]:
        return self.send({"type": "http.response.body", "body": data})

    def whole(self, status: int, headers: Headers, body: bytes) -> Awaitable[None]:
        length = [] if status in (204, 304) else [(b"content-length", b"%d" % len(body))]
        return self.at_once(status, [*headers, *length], body)

    async def at_once(self, status: int, headers: Headers, body: bytes) -> None:
        if self.output:
            self.output.hold()
        try:
            await self.start(status, headers)
            await self.end(body)
        finally:
            if self.output:
                self.output.flush()

    async def json(self, status: int, value: object) -> None:
        await self.whole(status, [JSON], encode(value))

    async def while_connected(self, work: Awaitable[None]) -> None:
        """Cancel the work if the client hangs up, which `send` would never tell."""
        loop = asyncio.get_running_loop()
        task = cast("asyncio.Task[None]", asyncio.current_task(loop))
        # A timer costs less than a task, and a quick reply ends before it is due.
        self._watch = loop.call_later(_UNWATCHED_SECONDS, self._start_watching, task)
        try:
            await work
        except asyncio.CancelledError:
            if not self._hung_up or task.uncancel():
                raise
        finally:
            self._watch.cancel()
            del self._watch  # its traceback refers back here, and would keep the request alive

    def _start_watching(self, task: asyncio.Task[None]) -> None:
        self._watch = asyncio.create_task(self._cancel_on_hang_up(task))

    async def _cancel_on_hang_up(self, task: asyncio.Task[None]) -> None:
        while (await self.receive())["type"] != "http.disconnect":
            pass
        self._hung_up = True
        task.cancel()
