"""The upstream's status, headers and bytes on their way to the client."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from time import monotonic
from typing import cast

import httpx

from dume.core.errors import DumeError
from dume.gateway.downstream import Downstream, Headers
from dume.gateway.offloading import INLINE_BYTES
from dume.gateway.stages import Stages
from dume.gateway.upstream.config import Upstream
from dume.gateway.upstream.idle_timeout import NOT_WAITING, IdleTimeout, broke_off
from dume.gateway.upstream.transport import HOP_BY_HOP
from dume.outbound.shortcut import rest_if_arrived, shortcut
from dume.wire.dialect import Dialect
from dume.wire.reply import Reply
from dume.wire.tap import Tap

Settle = Callable[[Reply], Awaitable[None]]

MAX_READ_BYTES = 32 << 20  # a longer reply that is not a stream passes unread

_NOT_RELAYED = frozenset(name.encode() for name in (*HOP_BY_HOP, "set-cookie", "alt-svc"))
_OWN_PREFIXES = (b"access-control-", b"x-dume-")
_DECODED = (b"gzip", b"deflate", b"zstd")


class Relay:
    def __init__(self, upstream: Upstream, response: httpx.Response, client: Downstream) -> None:
        self._upstream, self._response, self._client = upstream, response, client
        received = [(name.lower(), value) for name, value in response.headers.raw]
        self._headers: Headers = [
            (name, value)
            for name, value in received
            if name not in _NOT_RELAYED and not name.startswith(_OWN_PREFIXES)
        ]
        by_name = dict(received)
        self._media_type = by_name.get(b"content-type", b"").lower()
        # Dume asks for no compression, but a server may apply it anyway.
        coding = by_name.get(b"content-encoding", b"").lower()
        self._is_compressed = coding in _DECODED
        self._opaque = not self._is_compressed and coding not in (b"", b"identity")
        if self._opaque:
            self._headers.append((b"content-encoding", coding))
        as_sent = cast(httpx.AsyncByteStream, response.stream)
        chunks = response.aiter_bytes() if self._is_compressed else as_sent
        self._chunks: AsyncIterator[bytes] = aiter(chunks)

    async def untouched(self) -> None:
        try:
            await self._client.start(self._response.status_code, self._headers)
            await self._pass_the_rest()
            await self._client.end()
        finally:
            await self._response.aclose()

    async def tapped(
        self, dialect: Dialect, settle: Settle, stages: Stages, *, asked_for_stream: bool
    ) -> None:
        """`settle` runs once for a reply that the client gets any of, before it has the end."""
        if self._opaque:
            return await self.untouched()
        succeeded = 200 <= self._response.status_code < 300
        is_stream = self._media_type.startswith(b"text/event-stream")
        if not self._media_type:  # ChatGPT's server names none
            is_stream = asked_for_stream
        is_whole = False
        try:
            if is_stream and succeeded:
                return await self._stream(dialect, settle)
            body = await self._read()
            is_whole = len(body) <= MAX_READ_BYTES
            if not is_whole:
                await settle(Reply(finished=True, flawed=True, overlong=True))
                return await self._pass_after(body)
        finally:
            if not is_whole:  # a body that was read to its end has freed its connection
                await self._response.aclose()
        await stages.next(gathers=True)
        if succeeded and len(body) <= INLINE_BYTES:
            reply = dialect.read_reply(body)
            await stages.next()
            await settle(reply)
        elif succeeded:
            await settle(await asyncio.to_thread(dialect.read_reply, body))
        await stages.next()
        return await self._client.whole(self._response.status_code, self._headers, body)

    def _rest_if_arrived(self) -> bytes | None:
        return None if self._is_compressed else rest_if_arrived(self._response)

    async def _read(self) -> bytes:
        """All of it, or its beginning once that is past the limit."""
        if (whole := self._rest_if_arrived()) is not None:
            return whole
        chunks, size = [], 0
        with IdleTimeout(self._upstream) as idle:
            async for chunk in self._chunks:
                chunks.append(chunk)
                idle.waiting_since = monotonic()
                size += len(chunk)
                if size > MAX_READ_BYTES:
                    break
        return b"".join(chunks)

    async def _pass_after(self, beginning: bytes) -> None:
        await self._client.start(self._response.status_code, self._headers)
        await self._client.write(beginning)
        await self._pass_the_rest()
        await self._client.end()

    async def _stream(self, dialect: Dialect, settle: Settle) -> None:
        if (whole := self._rest_if_arrived()) is not None:  # as a short reply or a cached one has
            tap = Tap(dialect)
            tap.feed(whole)
            if tap.reply.closed:
                await settle(tap.reply)
                return await self._client.at_once(self._response.status_code, self._headers, whole)
            self._chunks = _only(whole)
        return await self._stream_as_it_comes(dialect, settle)

    async def _stream_as_it_comes(self, dialect: Dialect, settle: Settle) -> None:
        tap = Tap(dialect)
        await self._client.start(self._response.status_code, self._headers)
        failure = None
        try:
            await self._pass_until_last_event(tap)
        except DumeError as error:
            failure = error
            tap.reply.flawed = True
            tap.reply.failure = error.message
        finally:
            await settle(tap.reply)  # after a hang-up too: the client may keep what it has
        if failure:
            return await self._client.end(dialect.error_event(failure))
        if (rest := self._rest_if_arrived()) is not None:
            await anext(self._chunks, None)  # so that it ends now, and not in a task of its own
            return await self._client.end(tap.held + rest)
        await self._client.write(tap.held)
        with suppress(DumeError):  # the reply is whole, whatever becomes of the connection
            await self._pass_the_rest()
        return await self._client.end()

    async def _pass_until_last_event(self, tap: Tap) -> None:
        reply, idle = tap.reply, IdleTimeout(self._upstream)
        output = None if self._is_compressed else self._client.output

        def take(chunk: bytes) -> bool:
            idle.waiting_since = monotonic()
            return output is not None and tap.relay_unread(chunk, output.write_chunk)

        try:
            with idle, shortcut(self._response, take):
                async for chunk in self._chunks:
                    if ready := tap.feed(chunk):
                        idle.waiting_since = NOT_WAITING
                        await self._client.write(ready)
                    idle.waiting_since = monotonic()
                    if reply.closed:
                        return
        finally:
            tap.catch_up()
        tap.end()
        if not (reply.finished or reply.closed):
            raise broke_off(self._upstream)

    async def _pass_the_rest(self) -> None:
        with IdleTimeout(self._upstream) as idle:
            async for chunk in self._chunks:
                idle.waiting_since = NOT_WAITING
                await self._client.write(chunk)
                idle.waiting_since = monotonic()


async def _only(chunk: bytes) -> AsyncIterator[bytes]:
    yield chunk
