"""Finds what has been kept long enough: journal entries, the bin, and each kind's own past.

History goes oldest first and by whole revisions, so that an undo never takes back half a write.
Cells are read in pages, so no snapshot is open during a write and memory stays flat.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from dume.core.moments import DAY
from dume.core.names import Entity
from dume.records import journal
from dume.records.bin import KEPT_SECONDS, list_bin
from dume.records.change import Change
from dume.records.edit import Edit
from dume.records.forget import EmptyBin
from dume.records.kind import Kinds
from dume.records.lateness import decode_gone
from dume.store.contract import Cell, Store, Tenant
from dume.store.spaces import Space

KEPT_CHANGES = 1000  # of each entity, at any age
CELLS_A_WRITE = 500
NO_ENTITY = Entity("", bytes(16))  # for cells that belong to a tenant

_LONGEST_REPLY_SECONDS = DAY
_FIRST_PAGE, _FULL_PAGE = 8, 256


class DeleteCells(Change[None], frozen=True):
    frees_room = True

    space: Space
    cells: list[Cell]

    def apply(self, edit: Edit) -> None:
        for cell in self.cells:
            if edit.draft.get(self.space, cell.key) == cell.value:  # it may be in use again
                edit.draft.delete(self.space, cell.key)


class ExpireEntries(Change[None], frozen=True):
    """Each goes with its images."""

    frees_room = True

    revisions: list[int]

    def apply(self, edit: Edit) -> None:
        draft, entity = edit.draft, edit.entity
        for revision in self.revisions:
            entry = journal.read_entry(draft, entity, revision)
            for position, step in entry.numbered_steps() if entry else ():
                draft.delete(Space.PAST, journal.image_key(entity, step.ref, revision, position))
            draft.delete(Space.JOURNAL, entity.id + revision.to_bytes(8))


@dataclass(frozen=True, slots=True)
class Ages:
    """One tenant's cells, and how old they may be. An age of 0 keeps for good."""

    store: Store
    tenant: Tenant
    tick: Callable[[], None]
    now: float
    history: float
    once: float
    capture: float = 0

    def is_recent(self, at: float) -> bool:
        """What is dated far ahead is not, or it would hold back all that follows it."""
        return abs(self.now - at) <= self.history

    def cells(
        self, space: Space, prefix: bytes = b"", *, reverse: bool = False, page: int = _FULL_PAGE
    ) -> Iterator[Cell]:
        after = None
        size = min(_FIRST_PAGE, page)
        while True:
            self.tick()
            with self.store.read(self.tenant) as snapshot:
                cells = snapshot.scan(space, prefix, after=after, reverse=reverse)
                found = list(islice(cells, size))
            yield from found
            if len(found) < size:
                return
            after = found[-1].key
            size = page


def expired(ages: Ages, kinds: Kinds) -> Iterator[tuple[Entity, Change[Any]]]:
    for cell in ages.cells(Space.ENTITY):
        entity = Entity("", cell.key)
        changes = [_overdue_bin(ages, entity), _old_entries(ages, entity)]
        changes += [kind.expired(ages, entity) for kind in kinds]
        yield from ((entity, change) for some in changes for change in some)
    for change in (*_old_once_keys(ages), *old_marks(ages, _LONGEST_REPLY_SECONDS)):
        yield NO_ENTITY, change


def deleting(space: Space, cells: Iterable[Cell]) -> Iterator[DeleteCells]:
    rest = iter(cells)
    while batch := list(islice(rest, CELLS_A_WRITE)):
        yield DeleteCells(space, batch)


def old_marks(ages: Ages, seconds: float) -> Iterator[DeleteCells]:
    """Those by which late changes are caught. Their keys hold hashes of what was erased."""
    marks = (cell for cell in ages.cells(Space.GONE) if len(cell.key) > 16)
    old = (cell for cell in marks if decode_gone(cell.value).timestamp <= ages.now - seconds)
    return deleting(Space.GONE, old)


def _overdue_bin(ages: Ages, entity: Entity) -> Iterator[Change[Any]]:
    before = ages.now - KEPT_SECONDS
    with ages.store.read(ages.tenant) as snapshot:
        is_due = any(each.contents.timestamp < before for each in list_bin(snapshot, entity))
    if is_due:
        yield EmptyBin(before=before)


def _old_entries(ages: Ages, entity: Entity) -> Iterator[Change[Any]]:
    revisions = _old_revisions(ages, entity)
    while batch := list(islice(revisions, CELLS_A_WRITE)):
        yield ExpireEntries(batch)


def _old_revisions(ages: Ages, entity: Entity) -> Iterator[int]:
    if not ages.history:
        return
    first_kept = None
    for cell in ages.cells(Space.JOURNAL, entity.id):
        timestamp = journal.decode_entry(cell.value).timestamp
        if ages.is_recent(timestamp):
            return
        first_kept = first_kept or _first_kept(ages, entity)
        if cell.key >= first_kept:
            return
        if timestamp < ages.now:
            yield int.from_bytes(cell.key[16:])


def _first_kept(ages: Ages, entity: Entity) -> bytes:
    steps = 0
    for cell in ages.cells(Space.JOURNAL, entity.id, reverse=True):
        steps += len(journal.decode_entry(cell.value).steps)
        if steps >= KEPT_CHANGES:
            return cell.key
    return entity.id


def _old_once_keys(ages: Ages) -> Iterator[DeleteCells]:
    cells = ages.cells(Space.ONCE) if ages.once else ()
    old = (cell for cell in cells if struct.unpack_from(">d", cell.value)[0] < ages.now - ages.once)
    return deleting(Space.ONCE, old)
