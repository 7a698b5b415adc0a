"""Recognises a chat turn that was applied before, so that sending it again undoes nothing.

Its mark is a once-key, and lapses as those do.
"""

import hashlib
import struct
from typing import NamedTuple

from dume.core.names import Entity
from dume.records.edit import Edit, Savepoint
from dume.records.lateness import LateError
from dume.store.contract import Snapshot
from dume.store.spaces import Space


class Sending(NamedTuple):
    """One change of one turn."""

    id: bytes
    may_be_again: bool  # a first message reads the same each time that someone types it

    def key(self, entity: Entity) -> bytes:
        return hashlib.sha256(entity.id + self.id).digest()[:16]


def was_applied(snapshot: Snapshot, entity: Entity, sending: Sending) -> bool:
    return sending.may_be_again and snapshot.get(Space.ONCE, sending.key(entity)) is not None


def note_applied(edit: Edit, sending: Sending) -> None:
    edit.draft.put(Space.ONCE, sending.key(edit.entity), struct.pack(">d", edit.draft.now))


def take_back_repeat(edit: Edit, start: Savepoint) -> None:
    """If applying it again did anything, that is because something has changed since."""
    if any(step and step.action != "repeat" for step in edit.steps[start.steps :]):
        raise LateError(
            "this message was sent before, and what has changed since then stays. "
            "To apply it again, send it as a new message."
        )
    edit.roll_back(start)
