"""What becomes of a card's pointer registers when the card is forgotten or restored."""

from collections.abc import Collection, Mapping
from itertools import chain, groupby
from pathlib import Path

from dume.core.names import Entity
from dume.core.values import Value
from dume.kinds.cards.card import Card
from dume.kinds.cards.filing import POINTERS, file_name
from dume.kinds.cards.ids import identity
from dume.kinds.registers.forgetting import erase_values
from dume.kinds.registers.history import HistoryEntry, decode_entry, list_history
from dume.kinds.registers.state import Register, read_register
from dume.kinds.registers.writer import RegisterWriter
from dume.records.edit import Edit
from dume.store.contract import Snapshot
from dume.store.spaces import Space


def take_pointers(edit: Edit, card: Card) -> list[Register]:
    """Unset those that describe the card, and return them."""
    with RegisterWriter(edit) as writer:
        current = list(filter(None, map(writer.current, POINTERS[card.kind].values())))
        if not _describes({each.key: each.value for each in current}, card):
            return []
        revisions = _while_described(edit.draft, edit.entity, card)
        # A pointer that was locked before this card came holds nothing of it.
        own = [each for each in current if each.revision in revisions or not each.record.locked]
        for register in own:
            writer.unset(register.key)
    return own


def put_back_pointers(edit: Edit, pointers: list[Register]) -> None:
    """Unless they have come to describe another card."""
    with RegisterWriter(edit) as writer:
        if not any(writer.current(each.key) for each in pointers):
            for register in pointers:
                writer.put_back(register)


def erase_pointer_history(edit: Edit, card: Card, through: int) -> None:
    keys = set(POINTERS[card.kind].values())
    revisions = {
        each for each in _while_described(edit.draft, edit.entity, card) if each <= through
    }
    erase_values(edit, lambda held: held.key in keys and held.revision in revisions)


def _while_described(snapshot: Snapshot, entity: Entity, card: Card) -> set[int]:
    """The revisions after which the pointers described this card."""
    keys = POINTERS[card.kind].values()
    entries = (decode_entry(cell.value) for cell in snapshot.scan(Space.HISTORY, entity.id))
    pointers: dict[str, Value | None] = {}
    revisions: set[int] = set()
    every: chain[Register | HistoryEntry] = chain(_before_history(snapshot, entity, keys), entries)
    for revision, changes in groupby(every, lambda entry: entry.revision):
        pointers |= {entry.key: entry.value for entry in changes if entry.key in keys}
        if _describes(pointers, card):
            revisions.add(revision)
    return revisions


def _before_history(snapshot: Snapshot, entity: Entity, keys: Collection[str]) -> list[Register]:
    """What the keys held when history begins, since retention deletes its oldest part."""
    held, start = {key: read_register(snapshot, entity, key) for key in keys}, 0
    for entry in list_history(snapshot, entity):
        start = entry.revision
        if entry.key in held:
            held[entry.key] = entry.before
    earlier = (each for each in held.values() if each and each.revision < start)
    return sorted(earlier, key=lambda each: each.revision)


def _describes(pointers: Mapping[str, Value | None], card: Card) -> bool:
    id, path = (str(pointers.get(POINTERS[card.kind][name]) or "") for name in ("id", "path"))
    is_named = identity(card.kind, id) == identity(card.kind, card.id)
    return is_named or Path(path).match(file_name(card))
