"""The store on one machine, where LMDB's write lock orders the commits of every process."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from dume.core.errors import SettingsError
from dume.store.base import BaseStore
from dume.store.environment import DEFAULT_MAP_SIZE, Lease, Transaction
from dume.store.migrations import Keeping, Migration, keep_cells, migrate_cells
from dume.store.position import Position, read_position
from dume.store.versions import FORMAT

T = TypeVar("T")


class LocalStore(BaseStore):
    ready = True
    is_cut_off = False

    def __init__(
        self,
        path: Path,
        *,
        map_size: int = DEFAULT_MAP_SIZE,
        finish: Migration | None = None,
        keep: Keeping | None = None,
    ) -> None:
        self._keep = keep
        super().__init__(path, map_size, finish)

    def catch_up(self) -> bool:
        """The local cells are the authority, so there is never anything to wait for."""
        return True

    async def caught_up(self) -> bool:
        return True

    def _open(self, opened: ExitStack) -> None:
        with Lease.on(self._environment) as lease:
            found = self._own_position(lease.txn).format
        if found < FORMAT:
            self._environment.transact(self._migrate)

    def _migrate(self, txn: Transaction) -> None:
        """The format is read again under the write lock: another process may have been first."""
        found = self._own_position(txn).format
        keep_cells(self._cells, txn, found, self._keep)
        migrate_cells(self._cells, txn, found, self._finish_migration)
        txn.commit()

    def _commit(self, change: Callable[[Transaction], T], *, reads: bool = False) -> T:
        def work(txn: Transaction) -> T:
            head = self._own_position(txn).revision
            result = change(txn)
            if self._cells.head(txn) != head:
                self._cells.sweep(txn)
                txn.commit()
            return result

        return self._environment.transact(work)

    def _own_position(self, txn: Transaction) -> Position:
        """Raises if the home has become a replica, or a newer Dume has migrated it."""
        position = read_position(self._cells, txn)
        if position.database:
            raise SettingsError(
                f"The home {self._environment.path.parent} is a replica of a PostgreSQL database. "
                "Set DUME_DATABASE_URL. To leave the database, run `dume backup` with it set, "
                "then `dume restore` in a new home.",
                code="home_is_replica",
            )
        return position
