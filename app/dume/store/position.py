"""Where a replica stands in its database's history."""

from typing import NamedTuple

from dume.store.cells import Cells
from dume.store.environment import Transaction
from dume.store.versions import FORMAT, set_format, stored_format

ID_BYTES = 16

_DATABASE, _COMMIT = b"database", b"commit"


class Position(NamedTuple):
    """Both ids are random, and empty in a store that has never followed a database.

    A restored database reuses revisions, but never a commit's id.
    """

    database: bytes
    revision: int
    commit: bytes
    format: int = FORMAT  # of the cells


def read_position(cells: Cells, txn: Transaction) -> Position:
    """Raises if a newer Dume has migrated the cells."""
    return Position(
        txn.get(_DATABASE, b"", cells.meta),
        cells.head(txn),
        txn.get(_COMMIT, b"", cells.meta),
        stored_format(txn, cells.meta) or FORMAT,
    )


def write_position(cells: Cells, txn: Transaction, position: Position) -> None:
    txn.put(_DATABASE, position.database, db=cells.meta)
    txn.put(_COMMIT, position.commit, db=cells.meta)
    set_format(txn, cells.meta, position.format)
    cells.set_head(txn, position.revision)
