"""Brings cells of an older format up to the present one.

A migration is an ordinary write, so a home, a restored backup and a database all run the same
code, and followers of the change feed need no case for it. It reads and writes raw cells, so that
it stays the same however the features' own types change.
"""

import time
from collections.abc import Callable, Iterable, Mapping

from dume.store.cells import Cells
from dume.store.contract import Actor, CellChange, Draft
from dume.store.draft import CellDraft
from dume.store.environment import Transaction
from dume.store.migrations import to_format_2
from dume.store.versions import FORMAT, set_format

Migration = Callable[[Draft], None]
Keeping = Callable[[Iterable[CellChange], int, int], None]  # cells, their head and their format

# Each makes one tenant's cells those of its format.
MIGRATIONS: Mapping[int, Migration] = {2: to_format_2.migrate}


def keep_cells(cells: Cells, txn: Transaction, found: int, keep: Keeping | None) -> None:
    """Before they are migrated. If `keep` raises, they stay as they are."""
    if keep and found < FORMAT and cells.head(txn):
        keep(cells.dump_in(txn), cells.head(txn), found)


def migrate_cells(cells: Cells, txn: Transaction, found: int, finish: Migration | None) -> None:
    """From the format `found`, at one new revision. The caller commits.

    `finish` sees cells of the present format, and so may use the features' own code.
    """
    if found == FORMAT:
        return
    revision = cells.head(txn) + 1
    for tenant in list(cells.tenants(txn)):
        draft = CellDraft(cells, txn, Actor(tenant, "migration"), revision, time.time())
        for version in range(found + 1, FORMAT + 1):
            MIGRATIONS[version](draft)
        if finish:
            finish(draft)
        if draft.seal():
            cells.set_head(txn, revision)
    set_format(txn, cells.meta, FORMAT)
