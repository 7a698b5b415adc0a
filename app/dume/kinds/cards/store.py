"""An entity's cards in the store."""

from collections.abc import Iterator, Sequence

from msgspec import msgpack

from dume.core.errors import InvalidError, NotFoundError, excerpt
from dume.core.names import Entity, name_hash
from dume.core.values import check_size
from dume.kinds.cards.card import Card, Kind
from dume.kinds.cards.ids import MAX_ID, could_mean, identity
from dume.records.entities import open_entity, save_entity
from dume.store.contract import Draft, Snapshot
from dume.store.spaces import Space

__all__ = ["Card", "decode_card", "delete_card", "find_card", "list_cards", "put_card", "read_card"]

_TAGS: dict[Kind | None, bytes] = {"adr": b"\1", "error": b"\2", "incident": b"\3", None: b""}
_DECODER = msgpack.Decoder(Card)


def decode_card(raw: bytes) -> Card:
    return _DECODER.decode(raw)


def list_cards(snapshot: Snapshot, entity: Entity, kind: Kind | None = None) -> Iterator[Card]:
    return (decode_card(cell.value) for cell in snapshot.scan(Space.CARD, entity.id + _TAGS[kind]))


def read_card(snapshot: Snapshot, entity: Entity, kind: Kind, id: str) -> Card | None:
    raw = snapshot.get(Space.CARD, _key(entity, kind, id))
    return decode_card(raw) if raw else None


def find_card(snapshot: Snapshot, entity: Entity, kinds: Sequence[Kind], typed: str) -> Card:
    """The one card that a person means by `typed`."""
    check_size(typed, "An id", 4 * MAX_ID)
    found = [card for kind in kinds if (card := read_card(snapshot, entity, kind, typed))] or [
        card
        for kind in kinds
        for card in list_cards(snapshot, entity, kind)
        if could_mean(typed, card.id)
    ]
    if not found:
        message = f"This entity has no {' or '.join(kinds)} card {excerpt(typed)}."
        raise NotFoundError(message, code="unknown_card")
    if len(found) > 1:
        choices = " or ".join(sorted(f"{card.kind} {card.id}" for card in found)[:5])
        raise InvalidError(f"{excerpt(typed)} could be {choices}.", code="ambiguous_card")
    return found[0]


def put_card(draft: Draft, entity: Entity, card: Card) -> None:
    save_entity(draft, entity, open_entity(draft, entity))
    draft.put(Space.CARD, _key(entity, card.kind, card.id), msgpack.encode(card))


def delete_card(draft: Draft, entity: Entity, card: Card) -> None:
    draft.delete(Space.CARD, _key(entity, card.kind, card.id))


def _key(entity: Entity, kind: Kind, id: str) -> bytes:
    return entity.id + _TAGS[kind] + name_hash(identity(kind, id))
