"""A write in the making, made in its batch's transaction with a record of how to undo it."""

from collections.abc import Iterator

import lmdb

from dume.core.errors import LimitError, TooLargeError
from dume.store.cells import (
    MAX_KEY_BYTES,
    REVISION_BYTES,
    SPACE_OFFSET,
    SPACE_TAGS,
    Cells,
    Growth,
    cell_at,
    seek,
)
from dume.store.contract import Actor, Cell, Quota
from dume.store.environment import Transaction
from dume.store.spaces import Space

_FULL_FOR_SECONDS = 3600  # waiting frees nothing, and SDKs do not retry after so long a delay


class CellDraft:
    def __init__(
        self, cells: Cells, txn: Transaction, actor: Actor, revision: int, now: float
    ) -> None:
        self.actor = actor
        self.revision = revision
        self.now = now
        self.fault: lmdb.Error | None = None  # kept, in case `decide` swallows or wraps it
        self._cells = cells
        self._txn = txn
        self._stamp = revision.to_bytes(REVISION_BYTES)
        self._before: dict[bytes, bytes | None] = {}  # what each changed address held
        self._after: dict[bytes, bytes | None] = {}  # and what it holds now
        self._edits = 0
        self._created: dict[bytes, int] = {}  # address -> the edit that created it
        self._trail: list[tuple[bytes, bytes | None]] = []  # each edit's address and old row

    def get(self, space: Space, key: bytes) -> bytes | None:
        return _value(self._txn.get(self._address(space, key), None, self._cells.live))

    def scan(
        self,
        space: Space,
        prefix: bytes = b"",
        *,
        after: bytes | None = None,
        reverse: bool = False,
    ) -> Iterator[Cell]:
        """Follows edits made along the way, but passes over new cells, so it always ends."""
        start, began = self._address(space, prefix), self._edits
        cursor = self._txn.cursor(self._cells.live)
        step = cursor.prev if reverse else cursor.next
        found = seek(cursor, start, None if after is None else self._address(space, after), reverse)
        while found and (address := cursor.key()).startswith(start):
            edits = self._edits
            if self._created.get(address, 0) <= began:
                yield cell_at(cursor)
            found = step() if edits == self._edits else seek(cursor, start, address, reverse)

    def put(self, space: Space, key: bytes, value: bytes) -> None:
        if len(key) > MAX_KEY_BYTES:
            raise TooLargeError(f"A cell's key has {len(key)} bytes; the limit is {MAX_KEY_BYTES}.")
        self._edit(self._address(space, key), value)

    def delete(self, space: Space, key: bytes) -> None:
        self._edit(self._address(space, key), None)

    def savepoint(self) -> int:
        return len(self._trail)

    def roll_back(self, savepoint: int) -> None:
        for address, stored in reversed(self._trail[savepoint:]):
            self._edit(address, _value(stored))
        del self._trail[savepoint:]

    def seal(self) -> bool:
        """Enter the changes in the feed, and say whether there were any."""
        cells, txn, growth = self._cells, self._txn, Growth()
        for address in sorted(self._before):  # the feed is appended to, in key order
            before, after = self._before[address], self._after[address]
            cells.refile(txn, address, self._stamp, before, live=after is not None)
            growth.count(address, before, after)
        cells.grow(txn, growth)
        return bool(self._before)

    def check_quota(self, quota: Quota) -> None:
        """A write that frees space passes, so that a full tenant can always make room."""
        owner, growth = self.actor.tenant + quota.entity, Growth()
        for address, before in self._before.items():
            if address[SPACE_OFFSET] != Space.ONCE:
                growth.count(address, before, self._after[address])
        used, grown = self._cells.used(self._txn, owner), growth.by_owner().get(owner, 0)
        if grown > 0 and used + grown > quota.max_bytes:
            raise LimitError(
                f"This API key may store {quota.max_bytes:,} bytes. {used:,} are in use, and this "
                f"write needs {grown:,} more. Forget something, empty the bin, "
                "or have the limit raised.",
                code="storage_limit_exceeded",
                retry_after=_FULL_FOR_SECONDS,
            )

    def undo(self) -> None:
        for address, stored in self._before.items():
            self._store(address, stored)

    def _address(self, space: Space, key: bytes) -> bytes:
        return self.actor.tenant + SPACE_TAGS[space] + key

    def _edit(self, address: bytes, value: bytes | None) -> None:
        stored = self._txn.get(address, None, self._cells.live)
        if value == _value(stored):
            return
        replacement = None if value is None else self._stamp + value
        if address not in self._before:
            self._before[address] = stored
        elif value == _value(self._before[address]):
            replacement = self._before.pop(address)  # changed back, so it keeps its old revision
        self._after[address] = replacement
        self._edits += 1
        self._trail.append((address, stored))
        if stored is None:
            self._created[address] = self._edits
        self._store(address, replacement)

    def _store(self, address: bytes, stored: bytes | None) -> None:
        try:
            if stored is None:
                self._txn.delete(address, db=self._cells.live)
            else:
                self._txn.put(address, stored, db=self._cells.live)
        except lmdb.Error as error:
            self.fault = error
            raise


def _value(stored: bytes | None) -> bytes | None:
    return None if stored is None else stored[REVISION_BYTES:]
