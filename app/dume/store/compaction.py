"""Replaces a store's file with one that has never held anything but the live cells.

LMDB's own compacting copy takes each page whole, with what was deleted from its free space, so the
cells are written afresh. Tombstones stay behind too, since their keys hold hashes of erased text.
"""

import shutil
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import lmdb

from dume.store.cells import REVISION_BYTES, Cells, Growth
from dume.store.environment import DEFAULT_MAP_SIZE, Environment, Lease, Transaction, sync_directory

_COMMIT_BYTES = 32 << 20

Rows = list[tuple[bytes, bytes]]


def compact(path: Path) -> None:
    """The caller occupies the store alone. Until one rename at the end, the old file stands."""
    fresh = path / "compacting"
    shutil.rmtree(fresh, ignore_errors=True)
    try:
        with (
            closing(Environment(path, DEFAULT_MAP_SIZE)) as old,
            closing(Environment(fresh, DEFAULT_MAP_SIZE)) as new,
        ):
            try:
                _copy(Cells(old), Cells(new))
            except lmdb.Error as error:
                raise old.explain(error) from error
        (fresh / "data.mdb").replace(path / "data.mdb")
        sync_directory(path)
    finally:
        shutil.rmtree(fresh, ignore_errors=True)


def _copy(old: Cells, new: Cells) -> None:
    with Lease.on(old.environment) as lease:
        settings = list(lease.txn.cursor(old.meta))
        for rows in _in_portions(iter(lease.txn.cursor(old.live))):
            new.environment.transact(partial(_write, new, settings, rows))


def _write(cells: Cells, settings: Rows, rows: Rows, txn: Transaction) -> None:
    for name, value in settings:
        txn.put(name, value, db=cells.meta)
    growth = Growth()
    for address, stored in rows:
        growth.count(address, None, stored)
        txn.put(address, stored, append=True, db=cells.live)
        txn.put(stored[:REVISION_BYTES] + address, b"", db=cells.feed)
    cells.grow(txn, growth)
    txn.commit()


def _in_portions(rows: Iterator[tuple[bytes, bytes]]) -> Iterator[Rows]:
    """At least one, so that an empty store keeps its head."""
    portion: Rows = []
    size = 0
    for row in rows:
        portion.append(row)
        if (size := size + len(row[0]) + len(row[1])) > _COMMIT_BYTES:
            yield portion
            portion, size = [], 0
    yield portion
