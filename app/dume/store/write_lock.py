"""The lock that a process takes before LMDB's own, which nobody can give up waiting for.

A holder that is suspended keeps its lock, and only the system takes one from a process that has
ended. So the holder signs the file, and whoever waits can say for how long and for whom.
"""

import os
import struct
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from dume.core.errors import StoreLockedError

_SIGNATURE = struct.Struct(">Id24s")  # the process, since when, and its command
_UNSIGNED = bytes(_SIGNATURE.size)
_LEAST_SECONDS = 0.1  # a new holder may not yet have signed over a dead one
_FIRST_PAUSE, _LONGEST_PAUSE = 0.0001, 0.002


class WriteLock:
    """Entering it raises once the wait, or the holder's turn, has lasted `seconds`."""

    def __init__(self, path: Path, seconds: float) -> None:
        self._path = path
        self._seconds = seconds
        self._file = os.fdopen(os.open(path, os.O_CREAT | os.O_RDWR, 0o600), "r+b", buffering=0)
        self._in_process = threading.Lock()  # the file's lock does not tell threads apart
        self._command = _own_command()

    def __enter__(self) -> None:
        self.acquire(self._seconds)

    def __exit__(self, *_: object) -> None:
        self.release()

    def acquire(self, seconds: float) -> None:
        self._in_process.acquire()
        try:
            if not try_lock(self._file):
                self._wait(seconds)
        except BaseException:
            self._in_process.release()
            raise
        _sign(self._file, _SIGNATURE.pack(os.getpid(), time.time(), self._command))

    def release(self) -> None:
        _sign(self._file, _UNSIGNED)
        _unlock(self._file)
        self._in_process.release()

    def overdue(self) -> StoreLockedError | None:
        """What a write would meet now, if another process has held the lock for too long."""
        with self._path.open("r+b", buffering=0) as file:
            pid, held_for, _ = _holder(file)
            if pid == os.getpid() or held_for < self._seconds:
                return None
            if not try_lock(file):
                return self._error(file)
            _sign(file, _UNSIGNED)  # it has died, and whoever looks next must not pass for it
            return None

    def close(self) -> None:
        self._file.close()

    def _wait(self, seconds: float) -> None:
        began = time.monotonic()
        pause = _FIRST_PAUSE
        while not try_lock(self._file):
            waited = time.monotonic() - began
            is_overdue = waited > _LEAST_SECONDS and _holder(self._file)[1] > seconds
            if is_overdue or waited >= seconds:
                raise self._error(self._file)
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _error(self, file: BinaryIO) -> StoreLockedError:
        pid, held_for, command = _holder(file)
        holder = "Another process is writing"
        if pid:
            holder = f"Process {pid} ({command}) has been writing for {held_for:.0f} s"
        return StoreLockedError(
            f"{holder} to {self._path.parent}, so no other can. If it is suspended, resume it "
            "(`fg`) or end it. Then try again."
        )


def _sign(file: BinaryIO, signature: bytes) -> None:
    with suppress(OSError):  # on a full disk, the holder goes unnamed
        file.seek(0)
        file.write(signature)


def _holder(file: BinaryIO) -> tuple[int, float, str]:
    """Its process, the seconds for which it has held the lock, and its command."""
    file.seek(0)
    signature = file.read(_SIGNATURE.size).ljust(_SIGNATURE.size, b"\0")
    pid, since, command = _SIGNATURE.unpack(signature)
    held_for = time.time() - since if pid else 0
    return pid, held_for, command.rstrip(b"\0").decode(errors="replace")


def _own_command() -> bytes:
    """Only the first argument, since the others may be what a user is saving."""
    verbs = [word for word in sys.argv[1:2] if word.isascii() and word.replace("-", "").isalpha()]
    return " ".join(["dume", *verbs]).encode()


if sys.platform == "win32":
    import msvcrt

    _LOCKED_BYTE = 4096  # past the content, which others could not read if it were locked

    def try_lock(file: BinaryIO) -> bool:
        """Held until the file is closed. False if it is locked already."""
        file.seek(_LOCKED_BYTE)
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def _unlock(file: BinaryIO) -> None:
        file.seek(_LOCKED_BYTE)
        msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def try_lock(file: BinaryIO) -> bool:
        """Held until the file is closed. False if it is locked already."""
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _unlock(file: BinaryIO) -> None:
        fcntl.flock(file, fcntl.LOCK_UN)
