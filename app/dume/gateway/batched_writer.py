"""Puts replies' entries in the conversation cache. Replies that end together share one commit."""

import asyncio
from collections.abc import Mapping

from dume.runtime import Runtime


class BatchedWriter:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._entries: dict[bytes, bytes] = {}
        self._waiting: list[asyncio.Future[None]] = []

    def put(self, entries: Mapping[bytes, bytes]) -> asyncio.Future[None]:
        """Done once every worker can read them. They are put even if the wait is cancelled."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._commit)
        self._entries.update(entries)
        self._waiting.append(done := loop.create_future())
        return done

    def _commit(self) -> None:
        entries, waiting = self._entries, self._waiting
        self._entries, self._waiting = {}, []
        try:
            self._runtime.cache.put(entries)
        finally:
            for done in waiting:
                if not done.cancelled():
                    done.set_result(None)
