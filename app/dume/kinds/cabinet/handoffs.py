"""What one conversation leaves for the next. Every handoff is kept.

A handoff is known by its revision. Those that an import puts behind the last count down from -1.
"""

from collections.abc import Iterator

from msgspec import Struct, msgpack
from msgspec.structs import replace

from dume.core.names import Entity
from dume.kinds.cabinet.briefing import read_briefing, save_briefing
from dume.kinds.cabinet.wording import CUT, one_line
from dume.records.entities import open_entity, save_entity
from dume.store.contract import Draft, Snapshot
from dume.store.spaces import Space

_BRIEFED_CHARACTERS = 2000  # of each text, so that the cell that every request reads stays small


class Handoff(Struct, frozen=True):
    summary: str
    next_move: str
    files_touched: str
    origin: str = ""
    timestamp: int = 0
    revision: int = 0


_decode = msgpack.Decoder(Handoff).decode


def leave_handoff(draft: Draft, entity: Entity, new: Handoff) -> Handoff:
    kept = replace(
        new, origin=draft.actor.origin, timestamp=int(draft.now), revision=draft.revision
    )
    put_handoff(draft, entity, kept)
    _brief(draft, entity, kept)
    save_entity(draft, entity, open_entity(draft, entity))
    return kept


def put_handoff(draft: Draft, entity: Entity, handoff: Handoff) -> None:
    draft.put(Space.HANDOFF, _key(entity, handoff.revision), msgpack.encode(handoff))


def delete_handoff(draft: Draft, entity: Entity, revision: int) -> bool:
    """If it was the last, the one before it becomes so."""
    if draft.get(Space.HANDOFF, key := _key(entity, revision)) is None:
        return False
    draft.delete(Space.HANDOFF, key)
    _brief(draft, entity, last_handoff(draft, entity) or Handoff("", "", ""))
    return True


def list_handoffs(
    snapshot: Snapshot, entity: Entity, before: int | None = None
) -> Iterator[Handoff]:
    """Newest first, from below the revision `before`."""
    after = None if before is None else _key(entity, before)
    cells = snapshot.scan(Space.HANDOFF, entity.id, after=after, reverse=True)
    return (_decode(cell.value) for cell in cells)


def last_handoff(snapshot: Snapshot, entity: Entity) -> Handoff | None:
    return next(list_handoffs(snapshot, entity), None)


def _key(entity: Entity, revision: int) -> bytes:
    below_zero = (2**63 + revision).to_bytes(8) if revision <= 0 else b""
    return entity.id + max(revision, 0).to_bytes(8) + below_zero


def _brief(draft: Draft, entity: Entity, last: Handoff) -> None:
    starts = {"summary": _start_of(last.summary), "next_move": _start_of(last.next_move)}
    save_briefing(draft, entity, replace(read_briefing(draft, entity), **starts))


def _start_of(text: str) -> str:
    line = one_line(text)
    return line if len(line) <= _BRIEFED_CHARACTERS else line[:_BRIEFED_CHARACTERS] + CUT
