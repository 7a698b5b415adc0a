"""A bounded table that processes share and may lose at any time: a lost entry is just a miss.

Nothing waits on the disk, so it is called directly on the event loop. There are two kinds of row:

    "e" key       -> checksum, position, time, value
    "q" position  -> key

The queue rows are in order of writing, so the oldest entry is always the first of them.
"""

import struct
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

import lmdb

from dume.store.disposable import DamageError, Disposable
from dume.store.environment import Transaction

MAX_KEY_BYTES = 510
_ENTRY, _QUEUE = b"e", b"q"
_HEADER = struct.Struct(">4s8sd")
_COMPARED = 64  # entries under one prefix
_EXPIRED_PER_PUT = 64  # beyond one for each item, so that no call pays for a long idle spell
_EVICTIONS_WHEN_FULL = (1, 4, 16, 64, 256, 1024)  # few at first: evicting takes free pages too


class Prefix(bytes):
    """As a key to look up, it stands for the newest entry whose key starts with it."""


class _Entry(NamedTuple):
    position: bytes
    written: float
    value: bytes


class ConversationCache:
    """Open it once per process. The file stays within `max_bytes`, and entries fill half of it."""

    def __init__(
        self,
        path: Path,
        *,
        max_bytes: int = 256 << 20,
        max_age: float = 7 * 24 * 3600,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._files = Disposable(path, max_bytes)
        self._max_bytes = max_bytes
        self._max_age = max_age
        self._recent = min(max_age / 10, 600)
        self._clock = clock
        self._expires_at = 0.0  # no entry does before this

    def first(self, keys: Iterable[bytes]) -> tuple[bytes, bytes] | None:
        """The first of `keys` that is present and not expired, with its value."""

        def find(env: lmdb.Environment) -> tuple[bytes, bytes] | None:
            oldest = self._clock() - self._max_age
            with env.begin() as txn:
                for key in keys:
                    entry = _newest_under(txn, key) if type(key) is Prefix else _load(txn, key)
                    if entry and entry.written > oldest:
                        return key, entry.value
            return None

        return self._files.use(find)

    def get(self, key: bytes) -> bytes | None:
        found = self.first((key,))
        return None if found is None else found[1]

    def put(self, items: Mapping[bytes, bytes]) -> None:
        """Items past an eighth of `max_bytes` in one call are not kept, nor their old values."""
        for _ in range(2):  # the second try finds empty files in place of damaged ones
            if self._files.use(lambda env: self._put(env, items)):
                return

    def drop(self, prefix: bytes) -> None:
        def remove_all(env: lmdb.Environment) -> None:
            with self._files.writing(env) as txn:
                cursor = txn.cursor()
                while cursor.set_range(_ENTRY + prefix):
                    if not cursor.key().startswith(_ENTRY + prefix):
                        break
                    if not _remove(txn, cursor.key()[1:]):
                        raise DamageError("an entry is out of place")

        self._files.use(remove_all)

    @property
    def trouble(self) -> str:
        if self._files.trouble:
            self.get(b"-")  # the cause may have gone since the last use
        return self._files.trouble

    def close(self) -> None:
        self._files.close()

    def _put(self, env: lmdb.Environment, items: Mapping[bytes, bytes]) -> bool:
        now = self._clock()
        with env.begin() as txn:
            due = {key: value for key, value in items.items() if self._due(txn, key, value, now)}
        if not due:
            return True
        for count in _EVICTIONS_WHEN_FULL:
            try:
                with self._files.writing(env) as txn:
                    self._store(txn, due, now)
                return True
            except lmdb.MapFullError:  # free pages are scattered, or not yet released
                env.reader_check()
                with self._files.writing(env) as txn:
                    _evict(txn, count)
        raise DamageError("there is no room left in the file")

    def _due(self, txn: Transaction, key: bytes, value: bytes, now: float) -> bool:
        entry = _load(txn, key)
        return entry is None or entry.value != value or now - entry.written >= self._recent

    def _store(self, txn: Transaction, items: Mapping[bytes, bytes], now: float) -> None:
        room = self._max_bytes // 8
        for key, value in items.items():
            _remove(txn, key)
            cost = 2 * (len(key) + _HEADER.size) + len(value)
            if len(key) <= MAX_KEY_BYTES and cost <= room:
                room -= cost
                _append(txn, key, value, now)
        if now >= self._expires_at:
            self._expire(txn, len(items) + _EXPIRED_PER_PUT, now)
        while _size(txn) > self._max_bytes // 2 and (oldest := _oldest(txn)):
            _remove(txn, oldest[0])

    def _expire(self, txn: Transaction, at_most: int, now: float) -> None:
        for _ in range(at_most):
            oldest = _oldest(txn)
            self._expires_at = (oldest[1].written if oldest else now) + self._max_age
            if oldest is None or self._expires_at > now:
                return
            _remove(txn, oldest[0])


def _checksum(key: bytes, rest: bytes) -> bytes:
    return zlib.crc32(rest, zlib.crc32(key)).to_bytes(4)


def _load(txn: Transaction, key: bytes) -> _Entry | None:
    row = txn.get(_ENTRY + key)
    if row is None:
        return None
    if len(row) < _HEADER.size or row[:4] != _checksum(key, row[4:]):
        raise DamageError("an entry does not match its checksum")
    _, position, written = _HEADER.unpack_from(row)
    return _Entry(position, written, row[_HEADER.size :])


def _newest_under(txn: Transaction, prefix: bytes) -> _Entry | None:
    cursor = txn.cursor()
    if not cursor.set_range(_ENTRY + prefix):
        return None
    rows = takewhile(lambda row: row.startswith(_ENTRY + prefix), cursor.iternext(values=False))
    entries = filter(None, [_load(txn, row[1:]) for row in islice(rows, _COMPARED)])
    return max(entries, key=lambda entry: entry.position, default=None)


def _append(txn: Transaction, key: bytes, value: bytes, now: float) -> None:
    cursor = txn.cursor()
    last = int.from_bytes(cursor.key()[1:]) if cursor.last() else 0
    position = ((last + 1) % (1 << 64)).to_bytes(8)
    rest = _HEADER.pack(b"", position, now)[4:] + value
    if not txn.put(_QUEUE + position, key, append=True):
        raise DamageError("the queue is out of order")
    txn.put(_ENTRY + key, _checksum(key, rest) + rest)


def _remove(txn: Transaction, key: bytes) -> bool:
    entry = _load(txn, key)
    return entry is not None and txn.delete(_ENTRY + key) and txn.delete(_QUEUE + entry.position)


def _oldest(txn: Transaction) -> tuple[bytes, _Entry] | None:
    cursor = txn.cursor()
    if not cursor.set_range(_QUEUE):
        return None
    row, key = cursor.item()
    entry = _load(txn, key)
    if entry is None or _QUEUE + entry.position != row:
        raise DamageError("the queue does not match the entries")
    return key, entry


def _size(txn: Transaction) -> int:
    stat = txn.stat()
    return stat["psize"] * (stat["branch_pages"] + stat["leaf_pages"] + stat["overflow_pages"])


def _evict(txn: Transaction, count: int) -> None:
    for _ in range(count):
        if oldest := _oldest(txn):
            _remove(txn, oldest[0])
