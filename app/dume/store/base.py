"""What the two stores share: every read is from local LMDB, and every write is decided there.

They differ in `_commit`, which says who orders the commits, and in how they catch up.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from dume.core.errors import StoreError
from dume.store.batch import run_batch
from dume.store.cells import Cells, as_row
from dume.store.contract import Actor, CellChange, Draft, Once, Receipt, Tenant
from dume.store.copying import replace_cells
from dume.store.environment import Environment, Lease, Transaction
from dume.store.migrations import Migration, migrate_cells
from dume.store.occupancy import occupy
from dume.store.versions import FORMAT
from dume.store.writer import BatchingWriter, Write, WriteResult

T = TypeVar("T")


class BaseStore(ABC):
    """Open it once per process, after any fork. `map_size` is where the map starts, not a cap."""

    def __init__(
        self, path: Path, map_size: int, finish: Migration | None, *, replica: bool = False
    ) -> None:
        self._finish_migration = finish
        with ExitStack() as opened:
            opened.enter_context(occupy(path))
            self._environment = Environment(path, map_size, replica=replica)
            opened.callback(self._environment.close)
            self._cells = Cells(self._environment)
            self._open(opened)
            self._opened = opened.pop_all()
        self._writer = BatchingWriter(self._commit_batch)
        self.read = self._cells.read  # not wrapped: each call shows on the hot path

    def write(
        self, decide: Callable[[Draft], T], *, by: Actor, once: Once | None = None
    ) -> Future[Receipt[T]]:
        return self._writer.submit(decide, by, once)

    def changes(self, after: int) -> Iterator[CellChange]:
        return self._cells.changes(after)

    def addresses_changed(self, after: int) -> Generator[tuple[int, bytes], None, None]:
        return self._cells.addresses_changed(after)

    def tenants(self) -> list[Tenant]:
        with Lease.on(self._environment) as lease:
            return list(self._cells.tenants(lease.txn))

    def stored_bytes(self, tenant: Tenant, entity: bytes = b"") -> int:
        with Lease.on(self._environment) as lease:
            return self._cells.used(lease.txn, tenant + entity)

    def head(self) -> int:
        with Lease.on(self._environment) as lease:
            return self._cells.head(lease.txn)

    def trouble(self) -> StoreError | None:
        return self._environment.trouble()

    def dump(self) -> Iterator[CellChange]:
        return self._cells.dump()

    def load(
        self, dumped: Callable[[], Iterable[CellChange]], head: int, format: int = FORMAT
    ) -> int:
        def change(txn: Transaction) -> int:
            new_head = max(head, self._cells.head(txn)) + 1
            replace_cells(self._cells, txn, map(as_row, dumped()), new_head)
            migrate_cells(self._cells, txn, format, self._finish_migration)
            return new_head

        return self._commit(change, reads=True)

    def close(self) -> None:
        self._writer.close()
        self._opened.close()

    def _commit_batch(self, writes: Sequence[Write]) -> list[WriteResult]:
        return self._commit(lambda txn: run_batch(self._cells, txn, writes))

    @abstractmethod
    def _open(self, opened: ExitStack) -> None:
        """Refuse the cells if they are not this store's, and open whatever else it needs."""

    @abstractmethod
    def _commit(self, change: Callable[[Transaction], T], *, reads: bool = False) -> T:
        """Run `change` on the newest cells. If it moves the head, make that durable.

        If it also `reads` snapshots, they must hold every earlier commit.
        """
