"""Takes a reply's bytes straight from aiohttp, where that needs no waiting.

To wake a task for each chunk, through aiohttp's buffer and httpx's iterator, costs twice what the
system calls do.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import httpx
from aiohttp import StreamReader
from httpx_aiohttp.transport import AiohttpResponseStream

from dume.outbound.transport import Reads

_FRAMING_BYTES = 16  # around an HTTP chunk


def rest_if_arrived(response: httpx.Response) -> bytes | None:
    reader = _reader_of(response)
    return reader.read_nowait() if reader.is_eof() and not reader.exception() else None


@contextmanager
def shortcut(response: httpx.Response, take: Callable[[bytes], bool]) -> Iterator[None]:
    """While the body's reader waits, `take` is offered what arrives. What it declines is read."""
    reader = _reader_of(response)
    if reader.is_eof():  # its connection may serve another reply by now
        yield
        return
    reads = cast(Reads, reader._protocol)
    reader.__class__ = _Offering
    reads.take = take
    try:
        yield
    finally:
        reader.__class__ = StreamReader
        if reads.take is take:
            del reads.take


def _reader_of(response: httpx.Response) -> StreamReader:
    return cast(AiohttpResponseStream, response.stream)._aiohttp_response.content


class _Offering(StreamReader):
    __slots__ = ()

    def feed_data(self, data: bytes, size: int = 0) -> Any:
        reads: Any = self._protocol
        # Chunks that arrive together are left to the reader, which makes one write of them.
        is_alone = reads.last_size <= len(data) + _FRAMING_BYTES
        if self._waiter and is_alone and reads.take(data):
            return False
        return StreamReader.feed_data(self, data, size)
