"""An entity's cards in the store."""

from collections.abc import Iterator, Sequence

from msgspec import msgpack

from dume.core.errors import InvalidError, NotFoundError, excerpt
from dume.core.names import Entity, name_hash
from dume.core.values import check_size
from dume.kinds.cards.card import Card, Kind
from dume.kinds.cards.ids import MAX_ID, could_mean, identity
from dume.records.edit import Edit
from dume.records.entities import ensure_entity
from dume.store.contract import Snapshot
from dume.store.spaces import Space

NUMBER = 5  # of this kind of record, in the journal

_TAGS: dict[Kind | None, bytes] = {"adr": b"\1", "error": b"\2", "incident": b"\3", None: b""}

decode_card = msgpack.Decoder(Card).decode


def list_cards(snapshot: Snapshot, entity: Entity, kind: Kind | None = None) -> Iterator[Card]:
    return (decode_card(cell.value) for cell in snapshot.scan(Space.CARD, entity.id + _TAGS[kind]))


def cards_that_mention(snapshot: Snapshot, entity: Entity, kind: Kind, text: str) -> Iterator[Card]:
    """It spares decoding the others."""
    wanted = text.encode()
    for cell in snapshot.scan(Space.CARD, entity.id + _TAGS[kind]):
        if wanted in cell.value:
            yield decode_card(cell.value)


def read_card(snapshot: Snapshot, entity: Entity, kind: Kind, id: str) -> Card | None:
    return card_at(snapshot, entity, card_key(kind, id))


def card_at(snapshot: Snapshot, entity: Entity, key: bytes) -> Card | None:
    raw = snapshot.get(Space.CARD, entity.id + key)
    return decode_card(raw) if raw else None


def find_card(snapshot: Snapshot, entity: Entity, kinds: Sequence[Kind], typed: str) -> Card:
    """The one card that a person means by `typed`."""
    check_size(typed, "An id", 4 * MAX_ID)
    found = [card for kind in kinds if (card := read_card(snapshot, entity, kind, typed))] or [
        card
        for kind in kinds
        for card in list_cards(snapshot, entity, kind)
        if could_mean(typed, card.id) or could_mean(typed, card.issue)
    ]
    if not found:
        message = f"This entity has no {' or '.join(kinds)} card {excerpt(typed)}."
        raise NotFoundError(message, code="unknown_card")
    if len(found) > 1:
        choices = " or ".join(sorted(f"{card.kind} {card.id}" for card in found)[:5])
        raise InvalidError(f"{excerpt(typed)} could be {choices}.", code="ambiguous_card")
    return found[0]


def put_card(edit: Edit, card: Card, action: str) -> None:
    key = card_key(card.kind, card.id)
    edit.log(NUMBER, key, action, edit.draft.get(Space.CARD, edit.entity.id + key))
    edit.draft.put(Space.CARD, edit.entity.id + key, msgpack.encode(card))
    ensure_entity(edit.draft, edit.entity)


def delete_card(edit: Edit, key: bytes) -> None:
    if image := edit.draft.get(Space.CARD, edit.entity.id + key):
        edit.log(NUMBER, key, "remove", image)
        edit.draft.delete(Space.CARD, edit.entity.id + key)


def card_key(kind: Kind, id: str) -> bytes:
    return _TAGS[kind] + name_hash(identity(kind, id))
