"""Writes to a client in the two ways for which ASGI has no message."""

import asyncio
from collections.abc import Callable
from typing import Any


class SocketOutput:
    """One connection's. uvicorn writes through it, in place of the transport."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._held: list[bytes] = []
        self.write: Callable[[bytes], None] = transport.write

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write_chunk(self, data: bytes) -> bool:
        if self._transport.is_closing():
            return False
        self._transport.write(b"%x\r\n%b\r\n" % (len(data), data))
        return True

    def hold(self) -> None:
        self.write = self._held.append

    def flush(self) -> None:
        self.write = self._transport.write
        held, self._held = self._held, []
        if held and not self._transport.is_closing():
            self._transport.writelines(held)

    def close(self) -> None:
        self.flush()
        self._transport.close()
