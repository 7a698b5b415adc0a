"""Cards as a kind of record. One is known by its kind of card and its id."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Self

from msgspec import msgpack
from msgspec.structs import asdict, replace

from dume.core.errors import ConflictError, InvalidError, excerpt
from dume.core.names import Entity
from dume.kinds.cards.card import Card, clip
from dume.kinds.cards.changes import FileCard, ResolveCard, screened
from dume.kinds.cards.filing import file_name
from dume.kinds.cards.ids import PREFIXES
from dume.kinds.cards.pointers import erase_pointer_history, put_back_pointers, take_pointers
from dume.kinds.cards.store import (
    NUMBER,
    card_at,
    card_key,
    decode_card,
    delete_card,
    list_cards,
    put_card,
    read_card,
)
from dume.kinds.registers.state import Register
from dume.records.edit import Edit
from dume.records.journal import Ref, images_of
from dume.records.kind import Found, Importer, Kind, Page, Reversal, Summary, Text, delete_cells
from dume.records.lines import Line, check_moment, check_origin
from dume.records.screen import Screen
from dume.store.contract import Snapshot
from dume.store.spaces import Space


class _Removed(Card, frozen=True):
    """It reads as a plain card too."""

    pointers: list[Register] = []


class CardLine(Line, tag="card"):
    card: Card

    def screened(self, screen: Screen) -> Self:
        check_origin(self.card.origin)
        check_moment(self.card.timestamp, "timestamp")
        return replace(self, card=screened(self.card, screen))


class Cards(Kind):
    name = "card"
    number = NUMBER
    spaces = frozenset({Space.CARD})
    labels = ("card",)
    changes = (FileCard, ResolveCard)
    lines = (CardLine,)
    searchable = {Space.CARD: lambda raw: decode_card(raw).markdown}
    events = {Space.CARD: "CARD_CHANGE"}
    page_spaces = spaces
    page_patterns = tuple(f"{kind}s/*.md" for kind in PREFIXES)

    def summaries(
        self, snapshot: Snapshot, entity: Entity, keys: Collection[bytes]
    ) -> dict[bytes, Summary]:
        cards = _existing(snapshot, entity, keys)
        return {key: _summary(card, _name(snapshot, entity, card)) for key, card in cards.items()}

    def summary_of(self, key: bytes, image: bytes) -> Summary:
        card = decode_card(image)
        return _summary(card, card.id)._replace(earlier=[_words(card)])

    def texts(self, snapshot: Snapshot, entity: Entity) -> Iterator[Text]:
        for cell in snapshot.scan(Space.CARD, entity.id):
            yield Text(cell.key[16:], _words(decode_card(cell.value)))

    def find(
        self, snapshot: Snapshot, entity: Entity, ids: Collection[str], keys: Collection[str]
    ) -> dict[str, list[bytes]]:
        if not any(snapshot.scan(Space.CARD, entity.id)):
            return {}
        return {typed: _named(snapshot, entity, typed) for typed in ids}

    def found(self, snapshot: Snapshot, entity: Entity, space: Space, key: bytes) -> Found | None:
        card = card_at(snapshot, entity, key)
        return Found(self.name, card.id, card.markdown) if card else None

    def overview(self, snapshot: Snapshot, entity: Entity) -> str:
        counts = Counter(card.kind for card in list_cards(snapshot, entity))
        listed = ", ".join(f"{kind} {count}" for kind, count in counts.items())
        return f"Cards: {listed}." if counts else ""

    def revert(self, edit: Edit, reversals: Sequence[Reversal], *, force: bool) -> None:
        """The pointers that moved with a card are steps of their own."""
        for step, _, before in reversals:
            if before:
                put_card(edit, decode_card(before), "file")
            else:
                delete_card(edit, step.key)

    def remove(self, edit: Edit, keys: Collection[bytes]) -> dict[bytes, bytes]:
        images = {}
        for key, card in _existing(edit.draft, edit.entity, keys).items():
            images[key] = msgpack.encode(
                _Removed(**asdict(card), pointers=take_pointers(edit, card))
            )
            delete_card(edit, key)
        return images

    def restore(self, edit: Edit, images: Mapping[bytes, bytes]) -> None:
        for key, image in images.items():
            if card := card_at(edit.draft, edit.entity, key):
                raise ConflictError(
                    f"{card.id} has been filed again. Undo that first: see `dume history`.",
                    code="changed_since",
                )
            put_card(edit, decode_card(image), "file")
            put_back_pointers(edit, msgpack.decode(image, type=_Removed).pointers)

    def erase_traces(self, edit: Edit, images: Mapping[bytes, bytes | None], through: int) -> None:
        for key, image in images.items():
            past = (each.data for each in images_of(edit.draft, edit.entity, Ref(NUMBER, key)))
            if known := image or next(past, None):
                erase_pointer_history(edit, decode_card(known), through)

    def wipe(self, edit: Edit) -> int:
        return delete_cells(edit, self.spaces, Space.CARD)

    def export(self, snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
        return (CardLine(replace(card, revision=0)) for card in list_cards(snapshot, entity))

    @contextmanager
    def importer(self, edit: Edit, notes: list[str]) -> Iterator[Importer]:
        def take(line: CardLine) -> bool:
            if read_card(edit.draft, edit.entity, line.card.kind, line.card.id):
                return False
            put_card(edit, replace(line.card, revision=edit.draft.revision), "import")
            return True

        yield take

    def pages(
        self, snapshot: Snapshot, entity: Entity, keys: Collection[bytes] | None
    ) -> dict[str, Page]:
        if keys is None:
            keys = [cell.key[16:] for cell in snapshot.scan(Space.CARD, entity.id)]
        cards = _existing(snapshot, entity, keys)
        return {file_name(card): partial(_markdown, entity, key) for key, card in cards.items()}

    def faults(self, snapshot: Snapshot, entity: Entity) -> Iterator[str]:
        for cell in snapshot.scan(Space.CARD, entity.id):
            card = decode_card(cell.value)
            if cell.key[16:] != card_key(card.kind, card.id):
                yield f"The card {card.id} is stored under another id."
            if card.revision > snapshot.revision:
                yield "A card holds a revision that is yet to come."


def _existing(snapshot: Snapshot, entity: Entity, keys: Collection[bytes]) -> dict[bytes, Card]:
    found = {key: card_at(snapshot, entity, key) for key in keys}
    return {key: card for key, card in found.items() if card}


def _summary(card: Card, id: str) -> Summary:
    return Summary("card", id, "", card.title or clip(" ".join(card.fields.values())))


def _name(snapshot: Snapshot, entity: Entity, card: Card) -> str:
    """Its id, with its kind if the id alone would name another card too."""
    namesakes = [kind for kind in PREFIXES if read_card(snapshot, entity, kind, card.id)]
    return card.id if len(namesakes) == 1 else f"{card.kind}:{card.id}"


def _words(card: Card) -> str:
    return "\n".join([card.id, *card.fields.values()])


def _named(snapshot: Snapshot, entity: Entity, typed: str) -> list[bytes]:
    """By its id alone, never by a likeness. `incident:7` says which kind is meant."""
    prefix, _, rest = typed.partition(":")
    asked = [(kind, rest) for kind in PREFIXES if kind == prefix.strip().lower()]
    asked = asked or [(kind, typed) for kind in PREFIXES]
    found = _existing(snapshot, entity, [card_key(kind, id) for kind, id in asked])
    if len(found) > 1:
        choices = " or ".join(f"{card.kind}:{card.id}" for card in found.values())
        raise InvalidError(f"{excerpt(typed)} could be {choices}.", code="ambiguous_card")
    return list(found)


def _markdown(entity: Entity, key: bytes, snapshot: Snapshot) -> str | None:
    card = card_at(snapshot, entity, key)
    return card.markdown if card else None
