"""Brings the local cells up to the database's, each time from one snapshot in one transaction."""

import logging
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import psycopg

from dume.core.errors import DatabaseError, StoreError
from dume.store.cells import Cells, Row
from dume.store.copying import copy_rows, replace_cells
from dume.store.environment import Lease, Transaction
from dume.store.migrations import Keeping, Migration, keep_cells, migrate_cells
from dume.store.position import Position, read_position, write_position
from dume.store.postgres import tables
from dume.store.postgres.link import Connection, Heartbeat
from dume.store.versions import FORMAT

log = logging.getLogger(__name__)


class Replica:
    def __init__(
        self, cells: Cells, finish_migration: Migration | None = None, keep: Keeping | None = None
    ) -> None:
        self._keep = keep
        self._finish_migration = finish_migration
        self._cells, self._transact = cells, cells.environment.transact
        self.rebuilding = self._abandoned = False

    @property
    def position(self) -> Position:
        with Lease.on(self._cells.environment) as lease:
            return read_position(self._cells, lease.txn)

    def is_readable(self) -> bool:
        """Whether it holds a copy of a database, in this version's format."""
        try:
            position = self.position
        except StoreError:  # a newer Dume shares the home
            return False
        return bool(position.database) and position.format == FORMAT

    def pull(self, connection: Connection) -> None:
        head = self._head(connection)
        if head.format < FORMAT:
            self.rebuilding = True  # until it has been migrated, the copy cannot be read
            self._catch_up(connection)
            self._migrate(connection)
            self._catch_up(connection)
        elif head != self.position:
            self._catch_up(connection)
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

    def _catch_up(self, connection: Connection) -> None:
        while not self._transact(partial(self._follow, connection)):
            was_rebuilding = self.rebuilding
            self.rebuilding = True
            try:
                self._rebuild(connection)
            finally:
                self.rebuilding = was_rebuilding

    def _migrate(self, connection: Connection) -> None:
        """One commit changes the cells and the format. From then on, older nodes refuse both."""
        head = tables.lock_head(connection)
        if head.format < FORMAT:
            log.warning("The database has format %d. Migrating it to %d.", head.format, FORMAT)
            with closing(Heartbeat(connection.patience)) as heartbeat:
                position = self._transact(partial(self._rehearse, connection, heartbeat, head))
            tables.commit(connection, head, position)
        else:
            connection.rollback()  # another node was first

    def _rehearse(
        self, connection: Connection, heartbeat: Heartbeat, head: Position, txn: Transaction
    ) -> Position:
        """Only the database keeps the result, which this replica then follows like any other."""
        own = read_position(self._cells, txn)
        with tables.changes_after(connection, own) as (_, follows, rows):
            copy_rows(self._cells, txn, self._until_abandoned(rows))
        if not follows:
            raise DatabaseError("The database changed while it was being migrated. Try again.")
        self._cells.set_head(txn, head.revision)
        with heartbeat.on(connection):
            keep_cells(self._cells, txn, head.format, self._keep)
            migrate_cells(self._cells, txn, head.format, self._finish_migration)
            tables.put_rows(connection, self._cells.rows_after(txn, head.revision))
        revision = head.revision + 1 if head.revision else 0  # an empty one stays empty
        return tables.next_position(head, revision)._replace(format=FORMAT)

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
