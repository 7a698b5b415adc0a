"""Recognises a change that was decided on a state that no longer holds, as in a slow reply."""

from typing import NamedTuple

from msgspec import msgpack

from dume.core.errors import ConflictError
from dume.core.names import Entity
from dume.records.edit import Edit
from dume.records.journal import Ref, entries_since
from dume.store.contract import Snapshot
from dume.store.spaces import Space

_ONLY_REORDER = ("pin", "unpin")


class LateError(ConflictError):
    code = "changed_since"


class Forgetting(NamedTuple):
    """The revisions at which an entity last forgot anything, and everything."""

    anything: int = 0
    everything: int = 0


class Gone(NamedTuple):
    """When a slot was forgotten. It is kept only for as long as a reply might take."""

    revision: int
    timestamp: float


_NEVER = Forgetting()
_decode_forgetting = msgpack.Decoder(Forgetting).decode
decode_gone = msgpack.Decoder(Gone).decode


def last_forgetting(snapshot: Snapshot, entity: Entity) -> Forgetting:
    raw = snapshot.get(Space.GONE, entity.id)
    return _decode_forgetting(raw) if raw else _NEVER


def note_forgetting(edit: Edit) -> None:
    revision = edit.draft.revision
    everything = revision if edit.wiped else last_forgetting(edit.draft, edit.entity).everything
    edit.draft.put(Space.GONE, edit.entity.id, msgpack.encode(Forgetting(revision, everything)))


def note_gone(edit: Edit, slot: Ref) -> None:
    """Erasing leaves no step in the journal by which a late change could be caught."""
    gone = Gone(edit.draft.revision, edit.draft.now)
    edit.draft.put(Space.GONE, slot.under(edit.entity), msgpack.encode(gone))


def check_entity_remains(edit: Edit, decided_at: int) -> None:
    if last_forgetting(edit.draft, edit.entity).everything > decided_at:
        raise LateError("all of this entity was forgotten after the request began.")


def check_subjects_unchanged(edit: Edit, decided_at: int) -> None:
    for subject in edit.subjects:
        raw = edit.draft.get(Space.GONE, subject.under(edit.entity))
        if raw and decode_gone(raw).revision > decided_at:
            raise LateError("it was forgotten after the request began.")
    for entry in entries_since(edit.draft, edit.entity, decided_at):
        for step in entry.steps:
            if step and step.action not in _ONLY_REORDER and step.ref in edit.subjects:
                raise LateError("it was changed after the request began, and that value stays.")
