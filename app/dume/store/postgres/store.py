"""The store of one node among several.

A write locks the head, catches up, is decided against the replica, and commits to the database
and then to the replica. The head is always locked before LMDB, so the two never deadlock.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import psycopg

from dume.core.errors import DatabaseError, SettingsError, StoreError
from dume.store.base import BaseStore
from dume.store.cells import Row
from dume.store.copying import copy_rows
from dume.store.environment import DEFAULT_MAP_SIZE, Transaction
from dume.store.migrations import Keeping, Migration
from dume.store.position import Position, read_position
from dume.store.postgres import tables
from dume.store.postgres.link import Address, Connection, Heartbeat, Link, cause_of
from dume.store.postgres.probe import Probe
from dume.store.postgres.replica import Replica
from dume.store.postgres.watch import Watch
from dume.store.versions import FORMAT

T = TypeVar("T")

log = logging.getLogger(__name__)

_ROWS_UNDER_LOCK = 5000  # a writer that is further behind catches up without the head
_NOT_READY_SECONDS = 1  # after which a balancer had better try another node


class PostgresStore(BaseStore):
    def __init__(
        self,
        path: Path,
        url: str,
        timeout: float,
        *,
        map_size: int = DEFAULT_MAP_SIZE,
        finish: Migration | None = None,
        keep: Keeping | None = None,
    ) -> None:
        self._keep = keep
        self._address = Address(url, timeout)
        self._probe: Probe | None = None
        super().__init__(path, map_size, finish, replica=True)

    @property
    def ready(self) -> bool:
        return self._watch.has_copy and not self._replica.rebuilding

    @property
    def is_cut_off(self) -> bool:
        return isinstance(self._watch.trouble, DatabaseError)

    def trouble(self) -> StoreError | None:
        """A replica that cannot be written falls behind, by no fault of the database's."""
        trouble = self._watch.trouble
        if trouble is None or isinstance(trouble, DatabaseError):
            return super().trouble()
        return trouble

    def catch_up(self) -> bool:
        return self._checked(self._watch.ask().result())

    async def caught_up(self) -> bool:
        if not self.ready:
            with suppress(TimeoutError):
                async with asyncio.timeout(_NOT_READY_SECONDS):
                    return self._checked(await asyncio.wrap_future(self._watch.ask()))
            raise DatabaseError("This node is catching up. Try again.", code="not_ready")
        if self._watch.trouble:
            return False
        if self._probe is None or self._probe.loop is not asyncio.get_running_loop():
            self._close_probe()
            self._probe = Probe(self._address, self._replica)
        return await self._probe.is_current() or await asyncio.wrap_future(self._watch.ask())

    def _checked(self, is_current: bool) -> bool:
        if not self._watch.has_copy:
            self._watch.raise_trouble()
            raise DatabaseError("This node is catching up. Try again.", code="not_ready")
        return is_current

    def _open(self, opened: ExitStack) -> None:
        self._replica = Replica(self._cells, self._finish_migration, self._keep)
        if (own := self._replica.position).revision and not own.database:
            raise SettingsError(
                f"The home {self._environment.path.parent} holds data of its own. Move that into "
                "the database with `dume migrate`, or give this node a new home.",
                code="home_not_migrated",
            )
        self._link = opened.enter_context(closing(Link(self._address)))
        self._heartbeat = opened.enter_context(closing(Heartbeat(self._address.timeout)))
        self._watch = opened.enter_context(closing(Watch(self._replica, Link(self._address))))
        opened.callback(self._close_probe)

    def _close_probe(self) -> None:
        if self._probe:
            self._probe.close()

    def _commit(self, change: Callable[[Transaction], T], *, reads: bool = False) -> T:
        if not self.ready:
            self.catch_up()
        while True:
            self._watch.raise_trouble()
            if locked := self._environment.write_lock.overdue():
                raise locked  # without taking the head, for which every other node would wait
            try:
                results = self._link.use(partial(self._attempt, change, reads))
            except DatabaseError as error:
                log.error("A write failed: %s", cause_of(error))
                raise
            if results:
                return results[0]
            if not self.catch_up() and not self._watch.trouble:
                raise StoreError("The store is closed.")

    def _attempt(
        self, change: Callable[[Transaction], T], reads: bool, connection: Connection
    ) -> list[T]:
        """The result, or none if the replica must first catch up."""
        head = tables.lock_head(connection)
        if head.format < FORMAT:  # it was restored from an old dump, and awaits its migration
            return []
        if (missed := self._missed(connection, head)) is None:
            return []
        if reads and missed:
            self._replica.pull(connection)
        results: list[T] = []
        applied = False

        def work(txn: Transaction) -> None:
            nonlocal applied
            if not results:  # else the map grew, after the database had committed
                with self._heartbeat.on(connection):
                    result, position = self._decide(change, connection, txn, head, missed)
                results.append(result)
                if position != read_position(self._cells, txn):
                    self._replica.settle(txn, position)
                applied = True

        try:
            self._environment.transact(work)
        except StoreError:
            if not results:
                raise
            applied = False
        if not applied:
            with suppress(psycopg.Error):  # or the link would make the write a second time
                connection.rollback()
            self._watch.ask().result()  # the write is durable, and its author must read it
        return results

    def _missed(self, connection: Connection, head: Position) -> list[Row] | None:
        if (own := self._replica.position) == head:
            return []
        self._replica.check(own, head)
        with tables.changes_after(connection, own, _ROWS_UNDER_LOCK) as (_, follows, rows):
            missed = list(rows)
        return missed if follows and len(missed) < _ROWS_UNDER_LOCK else None

    def _decide(
        self,
        change: Callable[[Transaction], T],
        connection: Connection,
        txn: Transaction,
        head: Position,
        missed: list[Row],
    ) -> tuple[T, Position]:
        cells = self._cells
        known = read_position(cells, txn).revision
        if known > head.revision:
            connection.close()  # so that the link tries again
            raise psycopg.OperationalError("the head's lock was lost while this process was paused")
        copy_rows(cells, txn, (row for row in missed if row[1] > known))
        cells.set_head(txn, head.revision)
        result = change(txn)
        if (revision := cells.head(txn)) == head.revision:
            return result, head
        position = tables.next_position(head, revision)
        tables.put_rows(connection, cells.rows_after(txn, head.revision))
        tables.commit(connection, head, position)
        return result, position
