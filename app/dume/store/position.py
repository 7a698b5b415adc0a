"""Where a replica stands in its database's history."""

from typing import NamedTuple

from dume.store.cells import Cells
from dume.store.environment import Transaction

ID_BYTES = 16

_DATABASE, _COMMIT = b"database", b"commit"


class Position(NamedTuple):
    """Both ids are random, and empty in a store that has never followed a database.

    A restored database reuses revisions, but never a commit's id.
    """

    database: bytes
    revision: int
    commit: bytes


def read_position(cells: Cells, txn: Transaction) -> Position:
    meta = cells.meta
    return Position(txn.get(_DATABASE, b"", meta), cells.head(txn), txn.get(_COMMIT, b"", meta))


def write_position(cells: Cells, txn: Transaction, position: Position) -> None:
    txn.put(_DATABASE, position.database, db=cells.meta)
    txn.put(_COMMIT, position.commit, db=cells.meta)
    cells.set_head(txn, position.revision)
