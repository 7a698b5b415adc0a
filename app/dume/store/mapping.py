"""Opening LMDB's two files so that no use of their maps is a bus error, which ends the process.

That is what comes of touching a hole on a full disk, or a page past the end of a file.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

import lmdb
from lmdb.verify import VerifyError, verify

from dume.core.errors import StoreError

LIB_VERSION = 0  # LMDB 0.9's file format, whatever py-lmdb's default becomes
MAX_READERS = 2048
MAX_TABLES = 16
_LOCK_FILE_BYTES = 64 * (MAX_READERS + 2)  # LMDB's header, and a slot for each reader


def allocate_lock_file(path: Path) -> None:
    """LMDB would make it with holes. If this fails, the directory must not be opened.

    Call it before the directory is opened: closing the file drops this process's locks on it.
    """
    file = path / "lock.mdb"
    with suppress(FileExistsError):
        file.touch(0o600, exist_ok=False)
    if sys.platform == "linux" and file.stat().st_blocks * 512 < _LOCK_FILE_BYTES:
        with file.open("r+b") as opened:
            os.posix_fallocate(opened.fileno(), 0, _LOCK_FILE_BYTES)


def open_lmdb(
    path: Path, map_size: int, *, sync: bool, metasync: bool = True, readonly: bool = False
) -> lmdb.Environment:
    while True:
        try:
            return lmdb.open(
                str(path),
                map_size=map_size,
                sync=sync,
                metasync=metasync,
                readonly=readonly,
                create=False,  # a directory that has just been deleted has no allocated lock file
                mode=0o700,
                max_readers=MAX_READERS,
                max_dbs=MAX_TABLES,
                max_spare_txns=1,
                lib_version=LIB_VERSION,
            )
        except lmdb.MapResizedError:  # another process outgrew the map while it was being opened
            map_size *= 2


def used_bytes(env: lmdb.Environment) -> int:
    return (env.info()["last_pgno"] + 1) * env.stat()["psize"]


def refuse_if_cut_short(env: lmdb.Environment, data: Path) -> None:
    """The caller keeps writers out. A sound file may be short too, if its last pages are free."""
    used = used_bytes(env)
    if data.stat().st_size >= used:
        return
    with suppress(VerifyError):
        if not verify(str(data)):  # type: ignore[no-untyped-call]
            os.truncate(data, used)  # so that it is walked only once
            return
    raise StoreError(
        f"The store at {data.parent} was cut short, as by a copy that did not finish. Copy it "
        "again, or move that folder away and restore a backup."
    )
