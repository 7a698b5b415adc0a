"""Taking a write back. The undo is a write too, so history only grows."""

from dume.core.errors import ConflictError, NotFoundError
from dume.core.names import Entity
from dume.core.record import Record
from dume.core.values import same
from dume.kinds.registers.history import HistoryEntry, entries_at, list_history
from dume.kinds.registers.writer import RegisterWriter
from dume.store.contract import Snapshot


def undo(writer: RegisterWriter, revision: int | None = None, *, force: bool = False) -> int:
    """Revert one revision, by default the newest that still stands, and return its number."""
    if revision is None:
        revision = _newest_standing(writer.draft, writer.entity)
    entries = list(entries_at(writer.draft, writer.entity, revision))
    if not entries:
        raise NotFoundError(
            f"Revision {revision} changed no register of this entity.", code="unknown_revision"
        )
    for entry in entries:
        if not force:
            _check_still_stands(writer, entry)
        writer.revert(entry)
    return revision


def _newest_standing(snapshot: Snapshot, entity: Entity) -> int:
    undone: set[int] = set()
    for entry in list_history(snapshot, entity):
        if entry.revision in undone:
            continue
        if entry.undoes is None:
            return entry.revision
        undone.add(entry.undoes)
    raise NotFoundError("This entity has no write left to undo.", code="unknown_revision")


def _check_still_stands(writer: RegisterWriter, entry: HistoryEntry) -> None:
    current = writer.current(entry.key)
    if entry.changed_value:
        stands = same(current.value if current else None, entry.value)
    else:
        flags = Record.unpack(entry.raw).flags
        stands = current is not None and not (current.record.flags ^ flags) & entry.changed_marks
    if not stands:
        raise ConflictError(
            f"{entry.key} has changed since revision {entry.revision}. Undo the later write "
            "first, or use force.",
            code="changed_since",
        )
