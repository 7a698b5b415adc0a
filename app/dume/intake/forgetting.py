"""Erasing a card or a document, with what the registers took from it."""

import re
from collections.abc import Collection, Mapping
from itertools import chain, groupby
from pathlib import Path

from dume.core.errors import InvalidError, excerpt
from dume.core.names import Entity
from dume.core.values import Value
from dume.intake.library import Library
from dume.kinds.cards.card import Card
from dume.kinds.cards.filing import POINTERS, file_name
from dume.kinds.cards.ids import PREFIXES, identity
from dume.kinds.cards.store import delete_card, read_card
from dume.kinds.documents.files import files_with
from dume.kinds.registers.forgetting import erase_history, forget_registers, unset_all
from dume.kinds.registers.history import HistoryEntry, decode_entry, list_history
from dume.kinds.registers.state import Register, list_registers, read_register
from dume.store.contract import Draft, Snapshot
from dume.store.spaces import Space

_PASSAGE_ID = re.compile(r"doc_([0-9a-f]{40})", re.IGNORECASE)


def forget_card(draft: Draft, entity: Entity, typed: str, budget: int) -> bool:
    if (card := _named_card(draft, entity, typed)) is None:
        return False
    keys, revisions = set(POINTERS[card.kind].values()), _while_described(draft, entity, card)
    current = [register for key in keys if (register := read_register(draft, entity, key))]
    described = _describes({each.key: each.value for each in current}, card)
    # A pointer that was locked before this card came holds nothing of it.
    own = [each for each in current if each.revision in revisions or not each.record.locked]
    unset_all(draft, entity, [each.key for each in own if described], budget)
    erase_history(draft, entity, lambda key, revision: key in keys and revision in revisions)
    delete_card(draft, entity, card)
    return True


def forget_document(draft: Draft, library: Library, typed: str) -> bool:
    """The whole of the text that the passage is in, under every path that has it."""
    entity, found = library.entity, _PASSAGE_ID.fullmatch(typed.strip())
    if not found or not (files := files_with(draft, entity.id + bytes.fromhex(found[1]))):
        return False
    before = _values(draft, entity)
    library.flip(draft, [], files)
    after = _values(draft, entity)
    forget_registers(draft, entity, before.keys() - after.keys(), library.state_budget)
    if changed := {key for key in before if after.get(key, before[key]) != before[key]}:
        erase_history(draft, entity, lambda key, at: key in changed and at < draft.revision)
    return True


def _named_card(snapshot: Snapshot, entity: Entity, typed: str) -> Card | None:
    """By its id alone, never by a likeness. `incident:7` says which kind is meant."""
    prefix, _, rest = typed.partition(":")
    asked = [(kind, rest) for kind in PREFIXES if kind == prefix.strip().lower()]
    asked = asked or [(kind, typed) for kind in PREFIXES]
    found = [card for kind, id in asked if (card := read_card(snapshot, entity, kind, id))]
    if len(found) > 1:
        choices = " or ".join(f"{card.kind}:{card.id}" for card in found)
        raise InvalidError(f"{excerpt(typed)} could be {choices}.", code="ambiguous_card")
    return found[0] if found else None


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


def _values(snapshot: Snapshot, entity: Entity) -> dict[str, Value]:
    return {register.key: register.value for register in list_registers(snapshot, entity)}
