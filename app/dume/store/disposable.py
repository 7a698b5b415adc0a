"""An unsynced LMDB directory that is thrown away at the first sign of damage.

Any process may throw it away, so each use first checks that the files on disk are still the ones
that are mapped. That also keeps reads away from a truncated file, where they would be a bus error.
A process that sits on the write lock loses the files too, since the event loop cannot wait for it.

Throwing it away unlinks only the data, so it waits for nobody. The next process to open it replaces
the lock files, and processes open it in turn: LMDB would make a missing lock file itself, with
holes, or pair one that is in use with new data.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import TypeVar

import lmdb
from lmdb.verify import VerifyError, verify

from dume.core.errors import StoreLockedError
from dume.store.environment import Transaction, make_private_directory
from dume.store.mapping import allocate_lock_file, open_lmdb, used_bytes
from dume.store.write_lock import WriteLock

T = TypeVar("T")

log = logging.getLogger(__name__)

_QUICKLY_WALKED = 16 << 20
_WRITE_LOCK = "write.lock"
_OPENING_LOCK = "opening.lock"  # never removed
_LOCK_SECONDS = 0.5


class DamageError(Exception):
    """The file holds something that was never written to it."""


class Disposable:
    def __init__(self, path: Path, map_size: int) -> None:
        self._path = path
        self._data, self._lock = path / "data.mdb", path / "lock.mdb"
        self._map_size = map_size
        self._env: lmdb.Environment | None = None
        self._inodes: tuple[int, int] | None = None
        self._size = 0
        self._closed = False
        self._mutex = RLock()
        self._write_lock: WriteLock
        self._opening_seconds = _LOCK_SECONDS
        self._failures = 0  # in a row
        self.trouble = ""  # why the files cannot be used, while that lasts

    def use(self, work: Callable[[lmdb.Environment], T]) -> T | None:
        """The result of `work`, or None if the files failed it and were thrown away."""
        with self._mutex:
            if self._closed:
                return None
            try:
                result = work(self._current())
            except (lmdb.Error, OSError, DamageError, VerifyError, StoreLockedError) as error:
                self._give_up(error)
                return None
            self._failures = 0
            self.trouble = ""
            return result

    @contextmanager
    def writing(self, env: lmdb.Environment) -> Iterator[Transaction]:
        """For `work` to call in place of `env.begin(write=True)`."""
        with self._write_lock, env.begin(write=True) as txn:
            yield txn
        self._size = self._data.stat().st_size

    def close(self) -> None:
        with self._mutex:
            self._closed = True
            self._release()

    def _give_up(self, error: Exception) -> None:
        if not self.trouble:
            log.warning("Starting the scratch data in %s afresh: %s", self._path, error)
        self._release()
        _remove(self._data)
        self._failures += 1
        if self._failures > 1:  # even new files fail
            self.trouble = f"The scratch data in {self._path} cannot be used: {error}"

    def _current(self) -> lmdb.Environment:
        inodes, size = self._look()
        if self._env is None or inodes != self._inodes:
            self._release()
            return self._open()
        if size < self._size:
            raise DamageError("the file was cut short")
        self._size = size
        return self._env

    def _open(self) -> lmdb.Environment:
        make_private_directory(self._path)
        with self._turn_to_open():
            self._env = self._map_files()
        self._inspect(self._env)
        return self._env

    @contextmanager
    def _turn_to_open(self) -> Iterator[None]:
        """A process that is suspended in its turn is waited for once, and not at every use."""
        seconds = self._opening_seconds
        self._opening_seconds = 0
        with closing(WriteLock(self._path / _OPENING_LOCK, seconds)) as turn, turn:
            self._opening_seconds = _LOCK_SECONDS
            yield

    def _map_files(self) -> lmdb.Environment:
        if not self._data.exists():
            self._remove_all()  # the lock file counts the commits of the data that is gone
            self._data.touch(0o600)
        allocate_lock_file(self._path)
        self._inodes, self._size = self._look()
        with ExitStack() as opened:
            self._write_lock = WriteLock(self._path / _WRITE_LOCK, _LOCK_SECONDS)
            opened.callback(self._write_lock.close)
            env = opened.enter_context(open_lmdb(self._path, self._map_size, sync=False))
            if self._inodes is None or self._look()[0] != self._inodes:
                self._remove_all()
                raise DamageError("the file was thrown away while it was being opened")
            opened.pop_all()
        return env

    def _inspect(self, env: lmdb.Environment) -> None:
        """A power cut can leave pages on which LMDB aborts the process, so walk them without it."""
        with self.writing(env):  # keeps the file still
            used = used_bytes(env)
            if used > self._map_size:
                raise DamageError("the file is larger than its limit")
            file = self._data.stat()
            # A large file is slow to walk, and one written since the boot has met no power cut.
            spared = used > _QUICKLY_WALKED and file.st_mtime > time.time() - time.monotonic()
            if (spared or _has_readers(env)) and file.st_size >= used:
                return  # another process has walked them
            if problems := verify(str(self._path)):  # type: ignore[no-untyped-call]
                raise DamageError(problems[0])

    def _look(self) -> tuple[tuple[int, int] | None, int]:
        """Which files are on disk, and the size of the data."""
        try:
            data, lock = self._data.stat(), self._lock.stat()
        except FileNotFoundError:
            return None, 0
        return (data.st_ino, lock.st_ino), data.st_size

    def _release(self) -> None:
        if self._env is not None:
            self._env.close()
            self._write_lock.close()
            self._env = None

    def _remove_all(self) -> None:
        _remove(self._path / _WRITE_LOCK, self._lock, self._data)


def _remove(*files: Path) -> None:
    for file in files:
        with suppress(OSError):
            file.unlink()


def _has_readers(env: lmdb.Environment) -> bool:
    """A process keeps a reader slot from its first read until it closes."""
    env.reader_check()
    return any(line.split()[0].isdigit() for line in env.readers().splitlines())
