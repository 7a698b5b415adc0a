"""Writes that nobody waits for, but that the next reader in this process must see."""

import asyncio
import threading
import time
from concurrent.futures import Future, wait
from functools import partial
from typing import NamedTuple

_PATIENCE_SECONDS = 0.5


class _Write(NamedTuple):
    done: Future[None]
    deadline: float


class Pending:
    """Writes are done in order, so only the last of each scope is kept."""

    def __init__(self) -> None:
        self._writes: dict[bytes, _Write] = {}
        self._lock = threading.Lock()
        self._moved_at = 0.0

    def __len__(self) -> int:
        return len(self._writes)

    def add(self, scope: bytes, done: Future[None]) -> None:
        """Behind a write that is stuck, patience does not begin anew."""
        with self._lock:
            if not self._writes:
                self._moved_at = time.monotonic()
            self._writes[scope] = _Write(done, self._moved_at + _PATIENCE_SECONDS)
        done.add_done_callback(partial(self._remove, scope))  # a closure would make a cycle

    def wait(self) -> None:
        with self._lock:
            writes = list(self._writes.values())
        if writes:
            patience = max(write.deadline for write in writes) - time.monotonic()
            wait([write.done for write in writes], max(patience, 0))

    async def settled(self, scope: bytes, at_most: float = _PATIENCE_SECONDS) -> None:
        write = self._writes.get(scope)
        patience = min(write.deadline - time.monotonic(), at_most) if write else 0
        if write and patience > 0:
            await asyncio.wait([asyncio.wrap_future(write.done)], timeout=patience)

    def _remove(self, scope: bytes, done: Future[None]) -> None:
        with self._lock:
            self._moved_at = time.monotonic()
            if scope in self._writes and self._writes[scope].done is done:
                del self._writes[scope]
