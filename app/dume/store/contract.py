"""What features may assume of the store, whichever authority orders its commits.

- Data is versioned cells: (space, tenant, key) -> value or tombstone, with a revision.
- Keys hold ids and hashes, never text. No read or write spans two tenants.
- Each write that changes something takes the next revision, so revision order is commit order.
- The head never goes back, not even when a backup or the database is restored.
- A write's future resolves only once the write is durable.
"""

import hashlib
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, NamedTuple, NewType, Protocol, TypeVar

from dume.core.errors import StoreError
from dume.store.spaces import Space
from dume.store.versions import FORMAT

T = TypeVar("T")

Tenant = NewType("Tenant", bytes)

SYSTEM_TENANT = Tenant(bytes(8))
DEFAULT_TENANT_NAME = "default"

# Older tombstones leave the change feed, so a follower further behind must read the cells again.
KEPT_REVISIONS = 100_000


@lru_cache(maxsize=1024)
def tenant_named(name: str) -> Tenant:
    return Tenant(hashlib.sha256(name.encode()).digest()[:8])


class Quota(NamedTuple):
    """A write that would grow the tenant, or that one entity, past `max_bytes` is refused."""

    max_bytes: int
    entity: bytes = b""


@dataclass(frozen=True, slots=True)
class Actor:
    """Who writes. `origin` is the voice or door: human, assistant, rest, mcp, cli."""

    tenant: Tenant
    origin: str
    quota: Quota | None = None
    is_patient: bool = False  # nobody waits for its writes, so they outwait a locked store


class Once(NamedTuple):
    """Makes a retry a no-op. The same `key` with another `request` is refused."""

    key: str
    request: bytes = b""


class Cell(NamedTuple):
    key: bytes
    value: bytes
    revision: int


class CellChange(NamedTuple):
    space: Space
    tenant: Tenant
    key: bytes
    value: bytes | None  # None is a tombstone
    revision: int


@dataclass(frozen=True, slots=True)
class Receipt(Generic[T]):
    revision: int  # this write's revision, or the head if it changed nothing
    result: T | None  # what `decide` returned; None when `repeated`
    repeated: bool = False  # the once-key had been used, so `decide` did not run


class Snapshot(Protocol):
    """One tenant's live cells at one revision. Never keep one across an `await`."""

    @property
    def revision(self) -> int: ...

    def get(self, space: Space, key: bytes) -> bytes | None: ...

    def scan(
        self,
        space: Space,
        prefix: bytes = b"",
        *,
        after: bytes | None = None,
        reverse: bool = False,
    ) -> Iterator[Cell]:
        """Cells whose key starts with `prefix`, lazily and in key order, from beyond `after`."""


class Draft(Snapshot, Protocol):
    """A write in the making. It reads its own changes; `revision` is the one it will take."""

    @property
    def actor(self) -> Actor: ...

    @property
    def now(self) -> float:
        """Unix time, the same for the whole write."""

    def put(self, space: Space, key: bytes, value: bytes) -> None:
        """Putting the value that a cell already has changes nothing."""

    def delete(self, space: Space, key: bytes) -> None:
        """Deleting an absent cell changes nothing."""

    def savepoint(self) -> int:
        """A mark to `roll_back` to."""

    def roll_back(self, savepoint: int) -> None:
        """Take back every put and delete since then."""


class Store(Protocol):
    def read(self, tenant: Tenant) -> AbstractContextManager[Snapshot]: ...

    def write(
        self, decide: Callable[[Draft], T], *, by: Actor, once: Once | None = None
    ) -> Future[Receipt[T]]:
        """Queue a write, without blocking.

        `decide` is short, synchronous, free of I/O and safe to run again. If it raises, nothing of
        it is kept and the future carries the error. A queued write cannot be cancelled. `once` is
        stored in the same commit, per tenant, and makes a retry a no-op.
        """

    def changes(self, after: int) -> Iterator[CellChange]:
        """Every tenant's cells newer than revision `after`, oldest first, from one snapshot."""

    def addresses_changed(self, after: int) -> Generator[tuple[int, bytes], None, None]:
        """As `changes`, but only each one's revision, and its tenant, space and key joined."""

    def tenants(self) -> list[Tenant]:
        """Those that have a live cell, in order."""

    def stored_bytes(self, tenant: Tenant, entity: bytes = b"") -> int:
        """The size of the tenant's live cells, or of that one entity's: what a quota counts."""

    def head(self) -> int:
        """The newest revision that a read sees. It never waits."""

    def catch_up(self) -> bool:
        """Wait until reads see every write acknowledged so far, on any node.

        False if the authority is out of reach, so that reads may be behind. Raises if there is
        then nothing to read from.
        """

    async def caught_up(self) -> bool:
        """`catch_up` for the event loop. It raises at once while the store is not `ready`."""

    @property
    def ready(self) -> bool:
        """False while a replica is first catching up, or is being rebuilt."""

    @property
    def is_cut_off(self) -> bool:
        """True while a replica cannot follow its database, and the cause lies there."""

    def trouble(self) -> StoreError | None:
        """Why this machine could not write now: its disk is full, or the lock is not let go."""

    def dump(self) -> Iterator[CellChange]:
        """Every live cell, from one snapshot, in order of tenant, space and key."""

    def load(
        self, dumped: Callable[[], Iterable[CellChange]], head: int, format: int = FORMAT
    ) -> int:
        """Make the live cells those of a dump, in one commit, and return the revision of that.

        A dump of an older `format` is migrated in the same commit, at the next revision.

        `head` is at or past the dump's newest revision, and the new head is past both it and the
        store's. Followers see the difference as ordinary changes. If `dumped` raises, nothing
        is changed. It may be called more than once, and may read the store: writers are waiting
        by then, and it sees every earlier commit.
        """

    def close(self) -> None:
        """Commit what is queued, then release the files."""
