"""The timed job that deletes old history, extraction logs and once-keys, of every tenant.

History goes oldest first and by whole revisions, so that an undo never takes back half a write.
Cells are read in pages, so no snapshot is open during a write and memory stays flat.
"""

import struct
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice, takewhile

from msgspec import msgpack

from dume.core.record import Record
from dume.kinds.memories.decisions import Decision
from dume.kinds.registers.history import decode_entry
from dume.settings import Settings
from dume.store.contract import Actor, Cell, Draft, Store, Tenant
from dume.store.spaces import Space

KEPT_CHANGES = 1000  # of each entity, at any age: all that `revised_keys` reads
CELLS_A_WRITE = 500

_DAY = 86_400
_SETTLING = 300.0  # seconds after start-up, and before another try
_FIRST_PAGE, _FULL_PAGE = 8, 256
_ENTITY_AND_REVISION = slice(24)
_DECISION_LOG = b"\0"

_Expired = tuple[Space, Cell]


class RetentionJob:
    name = "retention"

    def __init__(
        self, store: Store, settings: Settings, clock: Callable[[], float] = time.time
    ) -> None:
        self._store, self._clock = store, clock
        self._ages = settings.history_days * _DAY, settings.idempotency_days * _DAY
        self._pause = min([_DAY, *(age / 4 for age in self._ages if age)])
        self._look_again(_SETTLING)

    def is_due(self, tick: Callable[[], None]) -> bool:
        """A look that finds nothing is noted only in this process."""
        if self._clock() < self._next or not self._store.ready:
            return False
        found = any(any(search.expired()) for search in self._searches(tick))
        self._look_again(_SETTLING if found else _DAY)
        return found

    def run(self, tick: Callable[[], None]) -> None:
        for search in self._searches(tick):
            expired, by = search.expired(), Actor(search.tenant, self.name)
            while batch := list(islice(expired, CELLS_A_WRITE)):
                self._store.write(partial(_delete, batch), by=by).result()
                tick()
        self._look_again(_DAY)

    def _look_again(self, at_most: float) -> None:
        self._next = self._clock() + min(self._pause, at_most)

    def _searches(self, tick: Callable[[], None]) -> list["_Search"]:
        store, now = self._store, self._clock()
        return [_Search(store, each, tick, now, *self._ages) for each in store.tenants()]


@dataclass(frozen=True, slots=True)
class _Search:
    store: Store
    tenant: Tenant
    tick: Callable[[], None]
    now: float
    history_age: float  # 0 keeps for good
    once_age: float

    def expired(self) -> Iterator[_Expired]:
        if self.history_age:
            for entity in self._cells(Space.ENTITY):
                yield from ((Space.HISTORY, cell) for cell in self._history(entity.key))
                yield from ((Space.DECISION, cell) for cell in self._extractions(entity.key))
        if self.once_age:
            for cell in self._cells(Space.ONCE):
                if struct.unpack(">d", cell.value)[0] < self.now - self.once_age:
                    yield Space.ONCE, cell

    def _history(self, entity: bytes) -> Iterator[Cell]:
        """An import is one revision of many dates, and is as old as the newest of them."""
        oldest = next(self._cells(Space.HISTORY, entity), None)
        if oldest is None or self._is_recent(_changed_at(oldest)):
            return
        kept = self._first_kept(entity)
        older = takewhile(lambda cell: cell.key < kept, self._cells(Space.HISTORY, entity))
        for revision, cells in groupby(older, lambda cell: cell.key[_ENTITY_AND_REVISION]):
            if self._is_recent(at := max(map(_changed_at, cells))):
                return
            if at < self.now:
                yield from self._cells(Space.HISTORY, revision)

    def _first_kept(self, entity: bytes) -> bytes:
        newest = self._cells(Space.HISTORY, entity, reverse=True)
        last = next(islice(newest, KEPT_CHANGES - 1, None), None)
        return last.key[_ENTITY_AND_REVISION] if last else entity

    def _extractions(self, entity: bytes) -> Iterator[Cell]:
        """Decisions about memories stay: by them the judge knows what it has settled."""
        for cell in self._cells(Space.DECISION, entity + _DECISION_LOG):
            decision = msgpack.decode(cell.value, type=Decision)
            if self._is_recent(decision.at):
                return
            if decision.task == "extract" and decision.at < self.now:
                yield cell

    def _is_recent(self, at: float) -> bool:
        """What is dated far ahead is not, or it would hold back all that follows it."""
        return abs(self.now - at) <= self.history_age

    def _cells(self, space: Space, prefix: bytes = b"", *, reverse: bool = False) -> Iterator[Cell]:
        after, size = None, _FIRST_PAGE
        while True:
            self.tick()
            with self.store.read(self.tenant) as snapshot:
                page = list(
                    islice(snapshot.scan(space, prefix, after=after, reverse=reverse), size)
                )
            yield from page
            if len(page) < size:
                return
            after, size = page[-1].key, _FULL_PAGE


def _changed_at(cell: Cell) -> int:
    return Record.unpack(decode_entry(cell.value).raw).timestamp


def _delete(batch: list[_Expired], draft: Draft) -> None:
    for space, cell in batch:
        if draft.get(space, cell.key) == cell.value:  # a once-key may be in use again
            draft.delete(space, cell.key)
