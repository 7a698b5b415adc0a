"""How cells lie in LMDB. A cell's address is its tenant, space and key.

Every address ever written is in exactly one of `live` and `tombstones`, and once in `feed`, under
its latest revision. Reads touch only `live`, so deleted cells cost them nothing. `usage` sums up
`live`, for each tenant and entity.

    table       key                  value
    meta        format, head         the format version in ASCII digits; the newest revision
    meta        swept                the row of `feed` before which there is no tombstone
    meta        database, commit     in a replica, the ids of its database and its newest commit
    live        address              revision, value
    tombstones  address              the revision that deleted it
    feed        revision, address    empty
    usage       tenant [, entity]    the size of its rows in `live`

A tenant takes 8 bytes and a space one. Revisions and sizes take 8, big-endian.
"""

from collections.abc import Generator, Iterator
from functools import partial
from itertools import starmap
from typing import TypeAlias

import lmdb

from dume.store.contract import KEPT_REVISIONS, Cell, CellChange, Tenant
from dume.store.environment import Environment, Lease, Transaction, sync_directory
from dume.store.spaces import TENANT_SPACES, Space, space_numbered
from dume.store.versions import FORMAT, set_format, stored_format

Cursor: TypeAlias = "lmdb.Cursor[bytes]"
Row = tuple[bytes, int, bytes | None]  # a cell's address, revision, and value unless deleted

REVISION_BYTES = 8
SPACE_OFFSET, KEY_OFFSET = 8, 9  # in an address
MAX_KEY_BYTES = 511 - REVISION_BYTES - KEY_OFFSET  # LMDB's limit, as it binds a key of `feed`
SPACE_TAGS = tuple(bytes([number]) for number in range(256))
_VALUE = slice(REVISION_BYTES, None)

_HEAD = b"head"
_SWEPT = b"swept"  # the feed holds no tombstone before this key
_SWEEP_ROWS = 50_000  # in one commit
_TENANT_BYTES = 8
_THROUGH_ENTITY = slice(KEY_OFFSET + 16)


class Growth:
    """By how many bytes each tenant and entity has grown."""

    __slots__ = ("_by_start",)

    def __init__(self) -> None:
        self._by_start: dict[bytes, int] = {}

    def count(self, address: bytes, before: bytes | None, after: bytes | None) -> None:
        size = len(address)
        if grown := (size + len(after) if after else 0) - (size + len(before) if before else 0):
            start = address[_THROUGH_ENTITY]
            self._by_start[start] = self._by_start.get(start, 0) + grown

    def by_owner(self) -> dict[bytes, int]:
        owners: dict[bytes, int] = {}
        for start, grown in self._by_start.items():
            tenant, entity = start[:_TENANT_BYTES], start[KEY_OFFSET:]
            owners[tenant] = owners.get(tenant, 0) + grown
            if entity and start[_TENANT_BYTES] not in TENANT_SPACES:
                owners[tenant + entity] = owners.get(tenant + entity, 0) + grown
        return owners


class Cells:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        environment.open_tables(self._open_tables)

    def read(self, tenant: Tenant) -> "CellSnapshot":
        snapshot = CellSnapshot()
        snapshot.environment = self.environment
        snapshot.shared = False
        snapshot._cells = self
        snapshot._tenant = tenant
        return snapshot

    def head(self, txn: Transaction) -> int:
        return int.from_bytes(txn.get(_HEAD, b"", self.meta))

    def set_head(self, txn: Transaction, revision: int) -> None:
        txn.put(_HEAD, revision.to_bytes(REVISION_BYTES), db=self.meta)

    def used(self, txn: Transaction, owner: bytes) -> int:
        return int.from_bytes(txn.get(owner, b"", self.usage))

    def tenants(self, txn: Transaction) -> Iterator[Tenant]:
        cursor = txn.cursor(self.live)
        found = cursor.first()
        while found:
            yield (tenant := Tenant(cursor.key()[:_TENANT_BYTES]))
            found = cursor.set_range(tenant + b"\xff")  # which is no space's number

    def grow(self, txn: Transaction, growth: Growth) -> None:
        for owner, grown in growth.by_owner().items():
            if (size := self.used(txn, owner) + grown) > 0:
                txn.put(owner, size.to_bytes(8), db=self.usage)
            else:
                txn.delete(owner, db=self.usage)

    def refile(
        self, txn: Transaction, address: bytes, stamp: bytes, before: bytes | None, *, live: bool
    ) -> None:
        """Move a changed cell to revision `stamp` in the feed. `before` is what `live` held."""
        previous = txn.pop(address, db=self.tombstones) if before is None else before
        if previous is not None:
            txn.delete(previous[:REVISION_BYTES] + address, db=self.feed)
        if not live:
            txn.put(address, stamp, db=self.tombstones)
        # Appending fills the pages, but is refused for a row that does not come last.
        if not txn.put(stamp + address, b"", append=True, db=self.feed):
            txn.put(stamp + address, b"", db=self.feed)

    def sweep(self, txn: Transaction) -> None:
        """Drop the tombstones that no follower may still ask for."""
        end = max(self.head(txn) - KEPT_REVISIONS + 1, 0).to_bytes(REVISION_BYTES)
        cursor = txn.cursor(self.feed)
        cursor.set_range(txn.get(_SWEPT, b"\0", self.meta))
        for _ in range(_SWEEP_ROWS):
            if not (entry := cursor.key()) or entry >= end:
                return
            txn.put(_SWEPT, entry, db=self.meta)
            if txn.delete(entry[REVISION_BYTES:], db=self.tombstones):
                cursor.delete()
            else:
                cursor.next()

    def changes(self, after: int) -> Iterator[CellChange]:
        with Lease.on(self.environment) as lease:
            yield from starmap(as_change, self.rows_after(lease.txn, after))

    def addresses_changed(self, after: int) -> Generator[tuple[int, bytes], None, None]:
        with Lease.on(self.environment) as lease:
            yield from self._feed_after(lease.txn, after)

    def rows_after(self, txn: Transaction, after: int) -> Iterator[Row]:
        for revision, address in self._feed_after(txn, after):
            stored = txn.get(address, None, self.live)
            yield address, revision, stored and stored[_VALUE]

    def _feed_after(self, txn: Transaction, after: int) -> Iterator[tuple[int, bytes]]:
        cursor = txn.cursor(self.feed)
        if cursor.set_range(max(after + 1, 0).to_bytes(REVISION_BYTES)):
            for entry in cursor.iternext(values=False):
                yield int.from_bytes(entry[:REVISION_BYTES]), entry[REVISION_BYTES:]

    def dump(self) -> Iterator[CellChange]:
        with Lease.on(self.environment) as lease:
            yield from self.dump_in(lease.txn)

    def dump_in(self, txn: Transaction) -> Iterator[CellChange]:
        for address, stored in txn.cursor(self.live):
            yield as_change(address, int.from_bytes(stored[:REVISION_BYTES]), stored[_VALUE])

    def _open_tables(self, txn: "Transaction | None") -> None:
        open_table = partial(self.environment.lmdb.open_db, txn=txn, create=txn is not None)
        self.meta = open_table(b"meta")
        self.live = open_table(b"live")
        self.tombstones = open_table(b"tombstones")
        self.feed = open_table(b"feed")
        self.usage = open_table(b"usage")
        if txn is not None:
            if stored_format(txn, self.meta) is None:
                set_format(txn, self.meta, FORMAT)
                sync_directory(self.environment.path)
            txn.commit()


class CellSnapshot(Lease):
    __slots__ = ("_cells", "_tenant")
    _cells: Cells
    _tenant: Tenant

    @property
    def revision(self) -> int:
        return self._cells.head(self.txn)

    def get(self, space: Space, key: bytes) -> bytes | None:
        stored = self.txn.get(self._tenant + SPACE_TAGS[space] + key, None, self._cells.live)
        return stored and stored[_VALUE]

    def scan(
        self,
        space: Space,
        prefix: bytes = b"",
        *,
        after: bytes | None = None,
        reverse: bool = False,
    ) -> Iterator[Cell]:
        base = self._tenant + SPACE_TAGS[space]
        start = base + prefix
        cursor = self.txn.cursor(self._cells.live)
        step = cursor.prev if reverse else cursor.next
        found = seek(cursor, start, None if after is None else base + after, reverse)
        while found and cursor.key().startswith(start):
            yield cell_at(cursor)
            found = step()


def as_change(address: bytes, revision: int, value: bytes | None) -> CellChange:
    tenant = Tenant(address[:_TENANT_BYTES])
    space = space_numbered(address[SPACE_OFFSET])
    return CellChange(space, tenant, address[KEY_OFFSET:], value, revision)


def as_row(change: CellChange) -> Row:
    return change.tenant + SPACE_TAGS[change.space] + change.key, change.revision, change.value


def cell_at(cursor: Cursor) -> Cell:
    address, stored = cursor.item()
    revision = int.from_bytes(stored[:REVISION_BYTES])
    return Cell(address[KEY_OFFSET:], stored[REVISION_BYTES:], revision)


def seek(cursor: Cursor, prefix: bytes, after: bytes | None, reverse: bool) -> bool:
    """Go to where a scan of `prefix` from beyond `after` begins; False if nothing is there."""
    if not reverse:
        return cursor.set_range(prefix if after is None else max(prefix, after + b"\0"))
    end = prefix + b"\xff" * (MAX_KEY_BYTES + 1)  # beyond every address with this prefix
    if cursor.set_range(end if after is None else min(end, after)):
        return cursor.prev()
    return cursor.last()
