"""Every change to a register, with its origin and what it replaced."""

import struct
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Literal

from msgspec import Struct, msgpack

from dume.core.names import Entity
from dume.core.record import MARKS, Flag, Record
from dume.core.values import Value, same
from dume.kinds.registers.state import Register
from dume.store.contract import Draft, Snapshot
from dume.store.spaces import Space

Action = Literal["set", "unset", "mark", "undo"]

MOMENT = struct.Struct(">QI")  # revision, position


class HistoryEntry(Struct, frozen=True, omit_defaults=True):
    action: Action
    key: str
    raw: bytes  # the record after the change; not active if the register was removed
    value: Value | None
    origin: str
    revision: int
    position: int
    before: Register | None = None
    undoes: int | None = None

    @property
    def changed_value(self) -> bool:
        return self.before is None or not same(self.before.value, self.value)

    @property
    def changed_marks(self) -> int:
        """The lock and pin flags that it switched."""
        before = self.before.record.flags if self.before else 0
        return (before ^ Record.unpack(self.raw).flags) & MARKS

    @property
    def values(self) -> list[Value]:
        """The new value, if there is one, and then the old."""
        old = self.before.value if self.before else None
        return [value for value in (self.value, old) if value is not None]

    @property
    def deed(self) -> str:
        """What it did, in a word: set, unset, lock, unlock, pin or unpin."""
        if self.value is None:
            return "unset"
        if self.action == "set" or self.changed_value or not self.changed_marks:
            return "set"
        record = Record.unpack(self.raw)
        if self.changed_marks & Flag.LOCKED:
            return "lock" if record.locked else "unlock"
        return "pin" if record.pinned else "unpin"


decode_entry = msgpack.Decoder(HistoryEntry).decode


def append_entry(draft: Draft, entity: Entity, entry: HistoryEntry) -> None:
    key = entity.id + MOMENT.pack(entry.revision, entry.position)
    draft.put(Space.HISTORY, key, msgpack.encode(entry))


def read_entry(
    snapshot: Snapshot, entity: Entity, revision: int, position: int
) -> HistoryEntry | None:
    raw = snapshot.get(Space.HISTORY, entity.id + MOMENT.pack(revision, position))
    return decode_entry(raw) if raw else None


def list_history(
    snapshot: Snapshot, entity: Entity, before: int | None = None
) -> Iterator[HistoryEntry]:
    """Newest first, from below the revision `before`."""
    after = None if before is None else entity.id + before.to_bytes(8)
    cells = snapshot.scan(Space.HISTORY, entity.id, after=after, reverse=True)
    return (decode_entry(cell.value) for cell in cells)


def entries_at(snapshot: Snapshot, entity: Entity, revision: int) -> Iterator[HistoryEntry]:
    """The changes of one revision, last first."""
    cells = snapshot.scan(Space.HISTORY, entity.id + revision.to_bytes(8), reverse=True)
    return (decode_entry(cell.value) for cell in cells)


def lost_values(snapshot: Snapshot, entity: Entity, since: int = 0) -> Iterator[Register]:
    """Newest first: what keys held until a change past the revision `since`.

    Only the newest thousand changes are read. A value that was forgotten is in none of them.
    """
    newest = islice(list_history(snapshot, entity), 1000)
    entries = takewhile(lambda entry: entry.revision > since, newest)
    return (entry.before for entry in entries if entry.before and entry.action != "mark")
