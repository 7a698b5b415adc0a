"""The index files: one for each entity that is searched, made when it first is.

With a file of its own, an entity's scores, speed and write lock owe nothing to its neighbours.
A file that is missing, damaged or of another version is rebuilt from the store.

Each of a file's thirty tables takes a page, so it starts with tiny ones. Once its entity has grown,
it gets large pages. Once it is searched too, it gets a write-ahead log, which spares each new turn
a wait for the disk, but would have a first ingest write everything twice.

A small file stays open only from its second use on. Where hundreds of users take turns, each would
hold its pages in memory until it was pushed out unused.
"""

import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from dume.core.errors import StoreError
from dume.search import follower
from dume.search.follower import Follower
from dume.search.projection import Projection
from dume.store.contract import Store, Tenant
from dume.store.sqlite_file import SqliteFile, transaction

T = TypeVar("T")

WHOLE_TENANT = b""

# Set for a chat, whose few threads must not all queue behind a use that has lasted so many seconds.
patience: ContextVar[float | None] = ContextVar("patience", default=None)

_OPEN_FILES = 32
_LOCK_SECONDS = 60  # another process may be indexing a large ingest
_SMALL_ENTITY_BYTES, _LARGE_ENTITY_BYTES = 64 << 10, 1 << 20
_CACHE_KB, _LARGE_CACHE_KB = 128, 2000
_LARGE_PAGE_BYTES = 8192  # which chunks fill well
_PRAGMAS = (
    "page_size = 512",  # only a new file takes it
    "synchronous = NORMAL",
    "temp_store = MEMORY",
    f"journal_size_limit = {8 << 20}",
)


class Index:
    def __init__(self, folder: Path, store: Store, projections: Sequence[Projection]) -> None:
        self._folder, self._store, self._projections = folder, store, projections
        self._schema = ";".join([follower.SCHEMA, *(each.schema for each in projections)])
        self._files: dict[bytes, _File] = {}  # least recently used first
        self._lock = threading.Lock()

    def use(
        self, tenant: Tenant, entity: bytes, work: Callable[[sqlite3.Connection], T]
    ) -> T | None:
        """Run `work` on a file that has every write so far; None if there is nothing to index.

        `work` runs a second time if it finds the file damaged.
        """
        return self._file(tenant, entity).use(work)

    def read(
        self, tenant: Tenant, entity: bytes, work: Callable[[sqlite3.Connection], T]
    ) -> T | None:
        """As `use`, on one state of the file, which is then locked once for all statements."""

        def in_transaction(db: sqlite3.Connection) -> T:
            with transaction(db, "DEFERRED"):
                return work(db)

        return self._file(tenant, entity).use(in_transaction, is_search=True)

    def path(self, tenant: Tenant, entity: bytes) -> Path:
        return self._folder / tenant.hex() / f"{entity.hex() or 'tenant'}.sqlite3"

    def close(self) -> None:
        with self._lock:
            files, self._files = self._files, {}
        for file in files.values():
            file.close()

    def _file(self, tenant: Tenant, entity: bytes) -> "_File":
        with self._lock:
            file = self._files.pop(tenant + entity, None) or _File(
                self.path(tenant, entity),
                self._schema,
                Follower(self._store, tenant, entity, self._projections),
            )
            self._files[tenant + entity] = file
            is_full = len(self._files) > _OPEN_FILES
            oldest = self._files.pop(next(iter(self._files))) if is_full else None
        del oldest  # its last user closes it, which waits for the disk, so not under the lock
        return file


class _File:
    def __init__(self, path: Path, schema: str, follower: Follower) -> None:
        self._file = SqliteFile("The search index", path, schema, _PRAGMAS, _LOCK_SECONDS)
        self._follower, self._lock = follower, threading.Lock()
        # Each is the connection for which that has been seen to.
        self._grown: sqlite3.Connection | None = None
        self._large: sqlite3.Connection | None = None
        self._logged: sqlite3.Connection | None = None
        self._taken_at: float | None = None
        self._was_used = False

    def use(self, work: Callable[[sqlite3.Connection], T], *, is_search: bool = False) -> T | None:
        def caught_up(db: sqlite3.Connection) -> T:
            if db is not self._large:
                self._fit_to_size(db)
            if is_search and db is self._grown and db is not self._logged and _start_log(db):
                self._logged = db
            self._follower.catch_up(db)
            return work(db)

        if not self._lock.acquire(timeout=self._seconds_to_wait()):
            raise StoreError("The search index is busy. Try again in a moment.")
        self._taken_at = time.monotonic()
        try:
            if not self._file.exists() and not self._follower.has_cells():
                self._file.close()
                return None
            found = self._file.use(caught_up)
            if not (self._was_used or self._large):
                self._file.close()
            self._was_used = True
            return found
        finally:
            self._taken_at = None
            self._lock.release()

    def _fit_to_size(self, db: sqlite3.Connection) -> None:
        size = self._follower.stored_bytes()
        if size > _SMALL_ENTITY_BYTES and db is not self._grown:
            _grow(db)
            self._grown = db
        if size > _LARGE_ENTITY_BYTES:
            db.execute(f"PRAGMA cache_size = -{_LARGE_CACHE_KB}")
            self._large = db

    def _seconds_to_wait(self) -> float:
        seconds = patience.get()
        if seconds is None:
            return _LOCK_SECONDS
        now = time.monotonic()
        return max((self._taken_at or now) + seconds - now, 0)

    def close(self) -> None:
        with self._lock:
            self._file.close()


def _grow(db: sqlite3.Connection) -> None:
    if db.execute("PRAGMA page_size").fetchall()[0][0] < _LARGE_PAGE_BYTES:
        db.execute(f"PRAGMA page_size = {_LARGE_PAGE_BYTES}")
        db.execute("VACUUM")
    db.execute(f"PRAGMA cache_size = -{_CACHE_KB}")  # or it would keep its count of tiny pages


def _start_log(db: sqlite3.Connection) -> bool:
    """False while another process writes, for which SQLite does not wait here."""
    try:
        db.execute("PRAGMA journal_mode = WAL").fetchall()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname != "SQLITE_BUSY":
            raise
        return False
    return True
