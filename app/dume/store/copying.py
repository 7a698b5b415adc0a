"""Writing cells that were decided elsewhere: another node's commits, or a whole dump."""

from collections.abc import Iterable, Iterator

from dume.core.errors import InvalidError
from dume.store.cells import MAX_KEY_BYTES, REVISION_BYTES, Cells, Growth, Row
from dume.store.environment import Transaction

_BEYOND = b"\xff" * (MAX_KEY_BYTES * 2)


def copy_rows(cells: Cells, txn: Transaction, rows: Iterable[Row]) -> None:
    growth = Growth()
    for address, revision, value in rows:
        stamp, before = revision.to_bytes(REVISION_BYTES), txn.get(address, None, cells.live)
        after = None if value is None else stamp + value
        if after is None:
            txn.delete(address, db=cells.live)
        else:
            txn.put(address, after, db=cells.live)
        cells.refile(txn, address, stamp, before, live=after is not None)
        growth.count(address, before, after)
    cells.grow(txn, growth)


def replace_cells(cells: Cells, txn: Transaction, rows: Iterable[Row], head: int) -> None:
    """Make the live cells those of `rows`, which come in order of address.

    What differs is filed under `head`, where every follower of the feed has yet to look. A store
    that was never written has no followers, so there each cell keeps its own revision.
    """
    differences = _differences(cells, txn, rows)
    if cells.head(txn):
        differences = ((address, head, value) for address, _, value in differences)
    copy_rows(cells, txn, differences)
    cells.set_head(txn, head)


def _differences(cells: Cells, txn: Transaction, rows: Iterable[Row]) -> Iterator[Row]:
    previous = b""
    for address, revision, value in rows:
        if address <= previous:
            raise InvalidError("The cells to load are out of order.")
        yield from _deletions(cells, txn, previous, address)
        stored = txn.get(address, None, cells.live)
        if value != (stored and stored[REVISION_BYTES:]):
            yield address, revision, value
        previous = address
    yield from _deletions(cells, txn, previous, _BEYOND)


def _deletions(cells: Cells, txn: Transaction, after: bytes, before: bytes) -> Iterator[Row]:
    """It seeks anew each time, since the caller writes between steps."""
    with txn.cursor(cells.live) as cursor:
        found = cursor.set_range(after) if after else cursor.first()
        while found and (address := cursor.key()) < before:
            if address == after:
                found = cursor.next()
            else:
                yield address, 0, None
                found = cursor.set_range(after := address)
