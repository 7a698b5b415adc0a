"""One LMDB directory, whose map grows as it fills.

Replacing the map kills this process's open transactions, so each one is held through a `Lease`,
and the map is replaced only while there is none. A lease signs in and then looks at the gate; a
grower shuts the gate and then looks at who has signed in. One of the two always sees the other,
so a read takes no lock.
"""

import errno
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock, get_ident
from typing import Self, TypeAlias, TypeVar

import lmdb

from dume.core.errors import StoreError, StoreFullError

T = TypeVar("T")
Transaction: TypeAlias = "lmdb.Transaction[bytes]"
Table: TypeAlias = "lmdb._Database"

# A map is only address space, except on Windows, which may allocate all of it on disk.
DEFAULT_MAP_SIZE = 64 << 20 if sys.platform == "win32" or sys.maxsize < 1 << 32 else 64 << 30
LIB_VERSION = 0  # LMDB 0.9's file format, whatever py-lmdb's default becomes
MAX_READERS = 2048
MAX_TABLES = 16
GROWTH_TIMEOUT = 30.0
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


def open_lmdb(path: Path, map_size: int, *, sync: bool, metasync: bool = True) -> lmdb.Environment:
    while True:
        try:
            return lmdb.open(
                str(path),
                map_size=map_size,
                sync=sync,
                metasync=metasync,
                mode=0o700,
                max_readers=MAX_READERS,
                max_dbs=MAX_TABLES,
                max_spare_txns=1,
                lib_version=LIB_VERSION,
            )
        except lmdb.MapResizedError:  # another process outgrew the map while it was being opened
            map_size *= 2


class Environment:
    def __init__(self, path: Path, map_size: int, *, replica: bool = False) -> None:
        """A `replica` syncs once a commit, not twice. A power cut may cost it the last one."""
        self.path = path
        try:
            make_private_directory(path)
            self.lmdb = open_lmdb(path, map_size, sync=True, metasync=not replica)
        except (lmdb.Error, OSError) as error:
            raise self.explain(error) from error
        self.begin = self.lmdb.begin
        self.leases: dict[Lease, int] = {}  # with the thread that holds each
        self.gate_shut = False
        self._gate = Lock()
        self._growing = Lock()
        self._growths = 0

    def transact(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` in a write transaction, and again if the map was too small.

        `work` commits the transaction if it is to be kept. That is durable once this returns.
        """
        while True:
            growths = self._growths
            try:
                with WriteLease.on(self) as lease:
                    self.lmdb.reader_check()  # a killed reader would keep old pages from reuse
                    return self._run_nested(lease.txn, work)
            except lmdb.MapFullError:
                self._grow(growths)
            except lmdb.Error as error:
                raise self.explain(error) from error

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
                self._grow(growths)
            except lmdb.Error as error:
                del self.leases[lease]
                raise self.explain(error) from error

    def explain(self, error: lmdb.Error | OSError) -> StoreError:
        code = error.errno if isinstance(error, OSError) else getattr(error, "code", None)
        # LMDB reports a write that the disk cut short as EIO.
        if code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
            return StoreFullError(
                f"The disk that holds {self.path} is full or cannot be written ({error}). "
                "Earlier data is intact: free some space and try again."
            )
        return StoreError(f"The store at {self.path} cannot be used: {error}")

    def close(self) -> None:
        self.lmdb.close()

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

    def _grow(self, growths: int) -> None:
        """Double the map, unless another thread has done so since the count was `growths`.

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
                self._remap_within(moment)
                moment *= 2

    def _outwait(self, deadline: float) -> bool:
        """Wait for the leases that are open now, not for later ones."""
        waited_for = self.leases.copy()
        while any(lease in self.leases for lease in waited_for):
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL)
        return True

    def _remap_within(self, seconds: float) -> None:
        with self._gate:
            self.gate_shut = True
            try:
                if self._outwait(time.monotonic() + seconds) and not self.leases:
                    info = self.lmdb.info()
                    used = (info["last_pgno"] + 1) * self.lmdb.stat()["psize"]
                    self.lmdb.set_mapsize(2 * max(info["map_size"], used))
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
