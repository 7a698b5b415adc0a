"""Looks for damage below the cells' values: in the file's pages, and between its tables."""

from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

import lmdb
from lmdb.verify import VerifyError, verify

from dume.store.cells import KEY_OFFSET, REVISION_BYTES, Cells
from dume.store.environment import DEFAULT_MAP_SIZE, Environment, Lease, Transaction
from dume.store.occupancy import occupy
from dume.store.spaces import Space


def file_faults(path: Path, known: Collection[Space] = frozenset(Space)) -> list[str]:
    """For a process that does not have the store open. Writers wait while pages are walked."""
    with occupy(path), closing(Environment(path, DEFAULT_MAP_SIZE)) as environment:
        # First, because LMDB may end the process when it meets a damaged page.
        if faults := environment.transact(lambda _: _page_faults(path)):
            return faults
        cells = Cells(environment)
        try:
            with Lease.on(environment) as lease:
                return list(_table_faults(cells, lease.txn, known))
        except lmdb.Error as error:
            return [f"The store's tables cannot be read: {error}"]


def _page_faults(path: Path) -> list[str]:
    try:
        problems = verify(str(path))  # type: ignore[no-untyped-call]
    except VerifyError as error:
        problems = [error]
    return [f"The store's file is damaged: {problem}" for problem in problems]


def _table_faults(cells: Cells, txn: Transaction, known: Collection[Space]) -> Iterator[str]:
    head, addresses = cells.head(txn), 0
    for table in (cells.live, cells.tombstones):
        for address, stored in txn.cursor(table):
            addresses += 1
            stamp = stored[:REVISION_BYTES]
            if len(address) < KEY_OFFSET or address[KEY_OFFSET - 1] not in known:
                yield f"The cell {address.hex()} is of no known kind."
            if int.from_bytes(stamp) > head:
                yield f"The cell {address.hex()} is newer than the store's head."
            if txn.get(stamp + address, db=cells.feed) is None:
                yield f"The cell {address.hex()} is missing from the change feed."
    if (rows := txn.stat(cells.feed)["entries"]) != addresses:
        yield f"The change feed has {rows} rows for {addresses} cells."
