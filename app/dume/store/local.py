"""The store on one machine, where LMDB's write lock orders the commits of every process."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from dume.core.errors import SettingsError
from dume.store.base import BaseStore
from dume.store.environment import DEFAULT_MAP_SIZE, Lease, Transaction
from dume.store.position import read_position
from dume.store.versions import check_format

T = TypeVar("T")


class LocalStore(BaseStore):
    ready = True

    def __init__(self, path: Path, *, map_size: int = DEFAULT_MAP_SIZE) -> None:
        super().__init__(path, map_size)

    def catch_up(self) -> bool:
        """The local cells are the authority, so there is never anything to wait for."""
        return True

    async def caught_up(self) -> bool:
        return True

    def _open(self, opened: ExitStack) -> None:
        with Lease.on(self._environment) as lease:
            self._refuse_replica(lease.txn)

    def _commit(self, change: Callable[[Transaction], T], *, reads: bool = False) -> T:
        def work(txn: Transaction) -> T:
            check_format(txn, self._cells.meta)  # a newer Dume may have migrated it since opening
            self._refuse_replica(txn)
            head, result = self._cells.head(txn), change(txn)
            if self._cells.head(txn) != head:
                self._cells.sweep(txn)
                txn.commit()
            return result

        return self._environment.transact(work)

    def _refuse_replica(self, txn: Transaction) -> None:
        if read_position(self._cells, txn).database:
            raise SettingsError(
                f"The home {self._environment.path.parent} is a replica of a PostgreSQL database. "
                "Set DUME_DATABASE_URL. To leave the database, run `dume backup` with it set, "
                "then `dume restore` in a new home.",
                code="home_is_replica",
            )
