"""Commits directives off the event loop.

Writes that wait together share one commit. When `capacity` of them are waiting, the next caller
waits for room. Once handed over, a write no longer depends on its client staying.
"""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial

from dume.core.directives import Directive
from dume.core.errors import LimitError, StoreError
from dume.core.names import Entity
from dume.gateway.actions import carry_out, read_packs
from dume.gateway.outcomes import Outcome, rejected
from dume.runtime import Runtime
from dume.store.contract import Actor

log = logging.getLogger(__name__)


class Scribe:
    def __init__(self, runtime: Runtime, capacity: int = 1024) -> None:
        self._runtime = runtime
        self._room = asyncio.Semaphore(capacity)
        self._pending: set[asyncio.Task[list[Outcome]]] = set()

    async def commit(
        self, directives: Sequence[Directive], entity: Entity, by: Actor, once: str | None = None
    ) -> list[Outcome]:
        """Returns once they are durable; with no outcomes if `once` has been used."""
        task = asyncio.create_task(self._write(directives, entity, by, once))
        self._pending.add(task)
        task.add_done_callback(self._pending.discard)
        return await asyncio.shield(task)

    async def drain(self) -> None:
        while self._pending:
            await asyncio.wait(self._pending)

    async def _write(
        self, directives: Sequence[Directive], entity: Entity, by: Actor, once: str | None
    ) -> list[Outcome]:
        settings = self._runtime.settings
        names = {each.value for each in directives if each.verb == "bootstrap"}
        packs = await asyncio.to_thread(read_packs, names, settings.home) if names else {}
        decide = partial(carry_out, directives, packs, entity, settings)
        once = f"{by.origin} {entity.uuid} {once}" if once else None
        try:
            async with self._room:
                write = self._runtime.store.write(decide, by=by, once=once)
                outcomes = (await asyncio.wrap_future(write)).result or []
        except (StoreError, LimitError) as error:
            log.error("%d directives were not saved: %s", len(directives), error.message)
            return [rejected(directive, error.message) for directive in directives]
        if any(each.committed and each.subject == "remember" for each in outcomes):
            await asyncio.to_thread(lambda: self._runtime.recall.notice(by.tenant, entity))
        return outcomes
