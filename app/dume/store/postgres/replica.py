"""Brings the local cells up to the database's, each time from one snapshot in one transaction."""

import logging
from collections.abc import Iterator
from functools import partial

import psycopg

from dume.core.errors import DatabaseError, StoreError
from dume.store.cells import Cells, Row
from dume.store.copying import copy_rows, replace_cells
from dume.store.environment import Lease, Transaction
from dume.store.position import Position, read_position, write_position
from dume.store.postgres import tables
from dume.store.postgres.link import Connection
from dume.store.versions import check_format

log = logging.getLogger(__name__)


class Replica:
    def __init__(self, cells: Cells) -> None:
        self._cells, self._transact = cells, cells.environment.transact
        self.rebuilding = self._abandoned = False

    @property
    def position(self) -> Position:
        with Lease.on(self._cells.environment) as lease:
            return read_position(self._cells, lease.txn)

    def pull(self, connection: Connection) -> None:
        if self._head(connection) == self.position:
            return
        while not self._transact(partial(self._follow, connection)):
            self.rebuilding = True
            try:
                self._rebuild(connection)
            finally:
                self.rebuilding = False

    def abandon(self) -> None:
        """Ends a pull that is under way, or closing a new node would wait for its whole copy."""
        self._abandoned = True

    def settle(self, txn: Transaction, position: Position) -> None:
        write_position(self._cells, txn, position)
        self._cells.sweep(txn)
        txn.commit()

    def check(self, own: Position, head: Position) -> None:
        """Following another database would erase what may be the last copy of this one."""
        if own.revision and own.database != head.database:
            raise DatabaseError(
                "This node's home holds data that did not come from the database at "
                "DUME_DATABASE_URL. Correct the URL, move the data in with `dume migrate`, or "
                "give this node a new home to follow that database.",
                code="wrong_database",
            )

    def _until_abandoned(self, rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            if self._abandoned:
                raise StoreError("The store is closed.")
            yield row

    def _head(self, connection: Connection) -> Position:
        try:
            return tables.read_head(connection)
        except psycopg.errors.UndefinedTable:
            if self.position.revision:  # it may be about to be restored, which needs it empty
                raise DatabaseError(
                    "The database at DUME_DATABASE_URL has no Dume tables. Keep this node's home, "
                    "which may be the last copy. Correct the URL, restore the database, or refill "
                    "it with `dume migrate`.",
                    code="wrong_database",
                ) from None
        tables.create(connection)
        return tables.read_head(connection)

    def _follow(self, connection: Connection, txn: Transaction) -> bool:
        check_format(txn, self._cells.meta)
        own = read_position(self._cells, txn)
        with tables.changes_after(connection, own) as (head, follows, rows):
            self.check(own, head)
            copy_rows(self._cells, txn, self._until_abandoned(rows))
        if follows and head != own:
            self.settle(txn, head)
        return follows

    def _rebuild(self, connection: Connection) -> None:
        """A restored database is first moved past this replica, so that no head goes back."""
        own, head = self.position, tables.lock_head(connection)
        self.check(own, head)
        if head.revision <= own.revision and head != own:
            tables.commit(connection, head, tables.next_position(head, own.revision + 1))
        connection.rollback()
        self._transact(partial(self._replace, connection, own))

    def _replace(self, connection: Connection, stale: Position, txn: Transaction) -> None:
        if read_position(self._cells, txn) != stale:
            return  # another process of this node was first
        log.warning("The database was restored, or this replica is far behind. Rebuilding it.")
        with tables.live_cells(connection) as (head, _, rows):
            self.check(stale, head)
            if head.revision <= stale.revision:
                return
            replace_cells(self._cells, txn, self._until_abandoned(rows), head.revision)
        self.settle(txn, head)
