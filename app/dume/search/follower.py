"""Brings an index file up to the store's head.

A file holds one row in `cells` for each cell it has indexed, with that cell's revision, and the
revision up to which it has seen everything. Both change in one transaction.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby, islice
from operator import attrgetter

from dume.search.projection import Projection, Row, insert_rows
from dume.store.cells import as_row
from dume.store.contract import KEPT_REVISIONS, CellChange, Store, Tenant
from dume.store.spaces import Space
from dume.store.sqlite_file import transaction

SCHEMA = """
CREATE TABLE cells(
    id INTEGER PRIMARY KEY AUTOINCREMENT, space INTEGER, key BLOB, revision INTEGER,
    UNIQUE(space, key)
);
CREATE TABLE progress(revision INTEGER);
INSERT INTO progress VALUES (0)
"""

_MIN_FEED = 200
_BATCH = 256

_Edit = tuple[bytes, bytes | None, int]  # a cell's key, its value unless deleted, and its revision


class Follower:
    def __init__(
        self, store: Store, tenant: Tenant, prefix: bytes, projections: Sequence[Projection]
    ) -> None:
        self._store, self._tenant, self._prefix = store, tenant, prefix
        self._projections = {
            space: [each for each in projections if space in each.spaces]
            for space in sorted({space for each in projections for space in each.spaces})
        }
        self._addresses = tuple(tenant + bytes([space]) + prefix for space in self._projections)
        self._checked = (0, 0)  # nothing of ours lies between these revisions

    def has_cells(self) -> bool:
        with self._store.read(self._tenant) as snapshot:
            return any(any(snapshot.scan(space, self._prefix)) for space in self._projections)

    def stored_bytes(self) -> int:
        return self._store.stored_bytes(self._tenant, self._prefix)

    def catch_up(self, db: sqlite3.Connection) -> None:
        seen, head = _progress(db), self._store.head()
        since = self._checked[1] if self._checked[0] == seen else seen
        if head - _MIN_FEED <= since <= head and self._is_quiet(since):
            self._checked = seen, head
            return
        with transaction(db, "IMMEDIATE"):
            # Read only under the lock, or an older view could overwrite another process's newer.
            seen, head = _progress(db), self._store.head()
            is_in_feed = max(1, head - KEPT_REVISIONS) <= seen <= head
            if not (is_in_feed and self._follow_feed(db, seen, head)):
                self._reconcile(db)
            db.execute("UPDATE progress SET revision = ?", (head,))

    def _is_quiet(self, since: int) -> bool:
        with closing(self._store.addresses_changed(since)) as changes:
            for count, (_, address) in enumerate(changes):
                if count == _MIN_FEED or address.startswith(self._addresses):
                    return False
        return True

    def _follow_feed(self, db: sqlite3.Connection, since: int, head: int) -> bool:
        """Gives up once other entities' changes have cost more than reading all of ours would."""
        patience = max(_MIN_FEED, db.execute("SELECT max(id) FROM cells").fetchone()[0] or 0)
        if head - since > patience:
            return False

        def ours() -> Iterator[CellChange]:
            nonlocal patience
            for change in self._store.changes(since):
                if self._is_ours(change):
                    yield change
                elif (patience := patience - 1) < 0:
                    return

        for space, changes in groupby(ours(), attrgetter("space")):
            self._apply(db, space, map(attrgetter("key", "value", "revision"), changes))
        return patience >= 0

    def _reconcile(self, db: sqlite3.Connection) -> None:
        with self._store.read(self._tenant) as snapshot:
            for space in self._projections:
                held = "SELECT key, revision FROM cells WHERE space = ? ORDER BY id"
                unmet = dict(db.execute(held, (int(space),)))
                cells = snapshot.scan(space, self._prefix)
                self._apply(db, space, (it for it in cells if unmet.pop(it.key, 0) != it.revision))
                self._apply(db, space, [(key, None, 0) for key in unmet])

    def _is_ours(self, change: CellChange) -> bool:
        return as_row(change)[0].startswith(self._addresses)

    def _apply(self, db: sqlite3.Connection, space: Space, edits: Iterable[_Edit]) -> None:
        """Removals go first and in order: FTS5 writes a segment whenever a row number falls."""
        for batch in _batches(edits):
            held = _held(db, space, [key for key, _, _ in batch])
            due = [(key, raw, at) for key, raw, at in batch if raw is None or (key, at) not in held]
            if not due:
                continue
            keys = {key for key, _, _ in due}
            self._remove(db, space, sorted(row for (key, _), row in held.items() if key in keys))
            self._add(db, space, [(key, raw, at) for key, raw, at in due if raw is not None])

    def _remove(self, db: sqlite3.Connection, space: Space, rows: list[int]) -> None:
        db.executemany("DELETE FROM cells WHERE id = ?", zip(rows))
        for projection in self._projections[space]:
            for row in rows:
                projection.remove(db, row)

    def _add(
        self, db: sqlite3.Connection, space: Space, cells: list[tuple[bytes, bytes, int]]
    ) -> None:
        last = db.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = 'cells'").fetchone()[0]
        rows, number = list(enumerate(cells, (last or 0) + 1)), int(space)
        insert_rows(db, "cells", [(row, number, key, at) for row, (key, _, at) in rows])
        added = [Row(row, key, value) for row, (key, value, _) in rows]
        for projection in self._projections[space]:
            projection.add(db, space, added)


def _batches(edits: Iterable[_Edit]) -> Iterator[list[_Edit]]:
    rest = iter(edits)
    return iter(lambda: list(islice(rest, _BATCH)), [])


def _held(db: sqlite3.Connection, space: Space, keys: list[bytes]) -> dict[tuple[bytes, int], int]:
    """The row of each of these cells that the file has, by its key and revision."""
    marks = ",".join("?" * len(keys))
    statement = f"SELECT key, revision, id FROM cells WHERE space = ? AND key IN ({marks})"
    return {(key, at): row for key, at, row in db.execute(statement, (int(space), *keys))}


def _progress(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(revision), 0) FROM progress").fetchone()[0])
