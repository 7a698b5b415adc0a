"""One LMDB directory, whose map grows as it fills.

Replacing the map kills this process's open transactions, so each one is held through a `Lease`,
and the map is replaced only while there is none. A lease signs in and then looks at the gate; a
grower shuts the gate and then looks at who has signed in. One of the two always sees the other,
so a read takes no lock.

Opening a table takes the write lock. While another process sits on that, the directory is opened
for reading alone, and the first write that gets the lock opens it again.
"""

import errno
import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from threading import Lock, get_ident
from typing import Self, TypeAlias, TypeVar

import lmdb

from dume.core.errors import StoreError, StoreFullError, StoreLockedError
from dume.store.mapping import allocate_lock_file, open_lmdb, refuse_if_cut_short, used_bytes
from dume.store.write_lock import WriteLock

T = TypeVar("T")
Transaction: TypeAlias = "lmdb.Transaction[bytes]"
Table: TypeAlias = "lmdb._Database"

# A map takes address space, which may be limited. Windows may also allocate all of it on disk.
DEFAULT_MAP_SIZE = 64 << 20 if sys.platform == "win32" or sys.maxsize < 1 << 32 else 1 << 30
GROWTH_TIMEOUT = 30.0
LOCK_SECONDS = 10
_OPENING_SECONDS = 0.5  # of waiting for the write lock, before reading goes on without it
_LEAST_FREE_BYTES = 256 << 10
_FULL_SECONDS = 5  # for which a failed write is taken to show that the disk is full
_POLL = 0.001


def make_private_directory(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.mkdir(mode=0o700, exist_ok=True)
    path.chmod(0o700)


def sync_directory(path: Path) -> None:
    """A new file outlives a power cut only once its name is on disk too."""
    if sys.platform != "win32":
        for directory in (path, path.parent):
            descriptor = os.open(directory, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


class Environment:
    def __init__(self, path: Path, map_size: int, *, replica: bool = False) -> None:
        """A `replica` syncs once a commit, not twice. A power cut may cost it the last one."""
        self.path = path
        self._data = path / "data.mdb"
        self._map_size = map_size
        self._is_replica = replica
        self.leases: dict[Lease, int] = {}  # with the thread that holds each
        self.gate_shut = False
        self._gate = Lock()
        self._growing = Lock()
        self._growths = 0
        self._full_until = 0.0
        self._open_tables: Callable[[Transaction | None], None]
        with ExitStack() as opened:
            try:
                make_private_directory(path)
                allocate_lock_file(path)
                self.write_lock = WriteLock(path / "write.lock", LOCK_SECONDS)
                opened.enter_context(closing(self.write_lock))
                if self._is_new():
                    self._create()
                else:
                    self._open(readonly=False)
            except (lmdb.Error, OSError) as error:
                raise self.explain(error) from error
            opened.pop_all()

    def open_tables(self, open_tables: Callable[["Transaction | None"], None]) -> None:
        """`open_tables` gets a write transaction to commit, or None where it can only read."""
        self._open_tables = open_tables
        try:
            self.write_lock.acquire(_OPENING_SECONDS)
        except StoreLockedError:
            try:
                self._reopen(readonly=True)
            except lmdb.Error:  # the holder is still making them
                self.transact(lambda _: None)
            return
        try:
            refuse_if_cut_short(self.lmdb, self._data)
            self._transact(open_tables)
        finally:
            self.write_lock.release()

    def transact(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` in a write transaction, and again if the map was too small.

        `work` commits the transaction if it is to be kept. That is durable once this returns.
        """
        with self.write_lock:
            while self._is_readonly:
                self._replace_map(self._growths, lambda: self._reopen(readonly=False))
            return self._transact(work)

    def trouble(self) -> StoreError | None:
        """Why a write would fail now, as far as can be told without making one."""
        try:
            disk = shutil.disk_usage(self.path)
            is_full = disk.free < _LEAST_FREE_BYTES < disk.total  # some mounts report no size
            if is_full or time.monotonic() < self._full_until:
                return self._full("no space is left")
            return self.write_lock.overdue()
        except OSError as error:
            return self.explain(error)

    def admit(self, lease: "Lease", *, write: bool = False) -> None:
        """Give `lease` a transaction, waiting out or doing whatever stands in the way."""
        self.leases.pop(lease, None)
        thread = get_ident()
        outer = next((held for held, by in self.leases.copy().items() if by == thread), None)
        while True:
            if outer is None:
                with self._gate:
                    self.leases[lease] = thread
            else:  # the grower is waiting for this very thread
                self.leases[lease] = thread
            growths = self._growths
            try:
                lease.txn = self._begin(write)
                return
            except lmdb.MapResizedError:
                if outer is not None and not write:
                    # The map cannot be replaced under the outer read, so both see its revision.
                    lease.txn, lease.shared, outer.shared = outer.txn, True, True
                    return
                del self.leases[lease]
                self._replace_map(growths, self._double)
            except lmdb.Error as error:
                del self.leases[lease]
                raise self.explain(error) from error

    def explain(self, error: lmdb.Error | OSError) -> StoreError:
        code = error.errno if isinstance(error, OSError) else getattr(error, "code", None)
        # LMDB reports a write that the disk cut short as EIO.
        if code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
            return self._full(str(error))
        return StoreError(f"The store at {self.path} cannot be used: {error}")

    def close(self) -> None:
        self.lmdb.close()
        self.write_lock.close()

    def _is_new(self) -> bool:
        return not self._data.exists() or not self._data.stat().st_size

    def _create(self) -> None:
        """A full disk may take half of the header, and such a file would never open."""
        with self.write_lock:
            was_new = self._is_new()
            try:
                self._open(readonly=False)
            except lmdb.Error:
                if was_new and self._data.exists():
                    os.truncate(self._data, 0)
                raise

    def _open(self, *, readonly: bool) -> None:
        self.lmdb = open_lmdb(
            self.path, self._map_size, sync=True, metasync=not self._is_replica, readonly=readonly
        )
        self.begin = self.lmdb.begin
        self._is_readonly = readonly

    def _reopen(self, *, readonly: bool) -> None:
        self.lmdb.close()
        self._open(readonly=readonly)
        if readonly:
            self._open_tables(None)
        else:
            self._run_nested(self.lmdb.begin(write=True), self._open_tables)

    def _transact(self, work: Callable[[Transaction], T]) -> T:
        while True:
            growths = self._growths
            try:
                with WriteLease.on(self) as lease:
                    self.lmdb.reader_check()  # a killed reader would keep old pages from reuse
                    result = self._run_nested(lease.txn, work)
                self._full_until = 0
                return result
            except lmdb.MapFullError:
                self._replace_map(growths, self._double)
            except lmdb.Error as error:
                failure = self.explain(error)
                if isinstance(failure, StoreFullError):
                    self._full_until = time.monotonic() + _FULL_SECONDS
                raise failure from error

    def _full(self, cause: str) -> StoreFullError:
        return StoreFullError(
            f"The disk that holds {self.path} is full or cannot be written ({cause}). "
            "Earlier data is intact: free some space and try again."
        )

    def _run_nested(self, outer: Transaction, work: Callable[[Transaction], T]) -> T:
        """Never abort a write: py-lmdb first waits until no thread is reading, perhaps for ever.

        Committing a parent drops its unfinished child at once, and an empty commit skips the disk.
        """
        try:
            result = work(self.lmdb.begin(parent=outer, write=True))
        except BaseException:
            with suppress(lmdb.Error):
                outer.commit()
            raise
        outer.commit()
        return result

    def _begin(self, write: bool) -> Transaction:
        try:
            return self.lmdb.begin(write=write)
        except lmdb.ReadersFullError:
            self.lmdb.reader_check()
            return self.lmdb.begin(write=write)

    def _double(self) -> None:
        self.lmdb.set_mapsize(2 * max(self.lmdb.info()["map_size"], used_bytes(self.lmdb)))

    def _replace_map(self, growths: int, replace: Callable[[], None]) -> None:
        """Call `replace`, unless another thread has done so since the count was `growths`.

        Reads go on while a long one is waited out. The gate shuts only for a moment, which
        lengthens if overlapping reads never leave a gap.
        """
        deadline = time.monotonic() + GROWTH_TIMEOUT
        moment = 0.005
        with self._growing:
            while self._growths == growths:
                if not self._outwait(deadline):
                    raise StoreError(
                        f"The store at {self.path} has to grow, but a read has stayed open for "
                        f"{GROWTH_TIMEOUT:.0f} seconds. Try again."
                    )
                self._replace_within(moment, replace)
                moment *= 2

    def _outwait(self, deadline: float) -> bool:
        """Wait for the leases that are open now, not for later ones."""
        waited_for = self.leases.copy()
        while any(lease in self.leases for lease in waited_for):
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL)
        return True

    def _replace_within(self, seconds: float, replace: Callable[[], None]) -> None:
        with self._gate:
            self.gate_shut = True
            try:
                if self._outwait(time.monotonic() + seconds) and not self.leases:
                    replace()
                    self._growths += 1
            except lmdb.Error as error:
                raise self.explain(error) from error
            finally:
                self.gate_shut = False


class Lease:
    """A read transaction for the length of a `with` block. This is the gateway's hot path."""

    __slots__ = ("environment", "shared", "txn")
    environment: Environment
    shared: bool  # with another lease, so the transaction ends when both let go of it
    txn: Transaction

    # A constructor written in Python would be the dearest step of a read.
    @classmethod
    def on(cls, environment: Environment) -> Self:
        lease = cls()
        lease.environment, lease.shared = environment, False
        return lease

    def __enter__(self) -> Self:
        environment = self.environment
        environment.leases[self] = get_ident()
        if not environment.gate_shut:
            try:
                self.txn = environment.begin()
                return self
            except lmdb.Error:
                pass  # `admit` meets the same error and deals with it
        environment.admit(self)
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        try:
            if not self.shared:
                self.txn.abort()
        finally:
            del self.txn  # a finished transaction keeps its reader slot until it is freed
            del self.environment.leases[self]


class WriteLease(Lease):
    __slots__ = ()

    def __enter__(self) -> Self:
        self.environment.admit(self, write=True)
        return self
