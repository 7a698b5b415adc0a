"""Whose turns a reader may see. Code that reads through `seen_by` needs no case for that."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct, msgpack

from dume.kinds.conversations.model import HALF_OWNER, NUMBER, Person
from dume.records.bin import Contents
from dume.store.contract import Cell, Snapshot
from dume.store.spaces import Space

_OWNED = frozenset({Space.CONVERSATION, Space.TURN, Space.TURN_TEXT, Space.STANDING, Space.BIN})


class Audience(NamedTuple):
    owner: bytes = b""  # or its start: the half that stands for a key, or nothing for everyone
    hears_private: bool = True  # it is no model, or one that the user runs

    @classmethod
    def of_key(cls, name: str) -> "Audience":
        """Everyone who spoke under that key, since its holder can name any of them."""
        return cls(Person(name).owner[:HALF_OWNER])

    def includes(self, owner: bytes, is_private: bool) -> bool:
        return owner.startswith(self.owner) and (self.hears_private or not is_private)


EVERYONE = Audience()


class _Owned(Struct):
    owner: bytes
    is_private: bool = False


_decode_owned = msgpack.Decoder(_Owned).decode
_decode_binned = msgpack.Decoder(Contents).decode


def seen_by(audience: Audience, whole: Snapshot) -> Snapshot:
    return whole if audience == EVERYONE else _Seen(whole, audience)


def has_turns(snapshot: Snapshot, entity_id: bytes, *, private: bool) -> bool:
    """Any that are private, or any that are not. An empty id means any entity."""
    cells = snapshot.scan(Space.TURN, entity_id, reverse=True)
    return any(_decode_owned(cell.value).is_private == private for cell in cells)


class _Seen:
    __slots__ = ("_audience", "_whole")

    def __init__(self, whole: Snapshot, audience: Audience) -> None:
        self._whole = whole
        self._audience = audience

    @property
    def revision(self) -> int:
        return self._whole.revision

    def get(self, space: Space, key: bytes) -> bytes | None:
        value = self._whole.get(space, key)
        if value and space in _OWNED and not self._shows(space, key, value):
            return None
        return value

    def scan(
        self,
        space: Space,
        prefix: bytes = b"",
        *,
        after: bytes | None = None,
        reverse: bool = False,
    ) -> Iterator[Cell]:
        cells = self._whole.scan(space, prefix, after=after, reverse=reverse)
        if space not in _OWNED:
            return cells
        return (cell for cell in cells if self._shows(space, cell.key, cell.value))

    def _shows(self, space: Space, key: bytes, value: bytes) -> bool:
        if space == Space.BIN:
            image = _decode_binned(value).image if key[16] == NUMBER else None
            if image is None:
                return True
            value = image
        owned = _decode_owned(value)
        return self._audience.includes(owned.owner, owned.is_private)
