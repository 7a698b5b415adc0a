"""A conversation, its turns, and the pieces in which their text is stored and searched.

Every cell names its `owner` and says whether it is private, so that it can be kept from a reader
without a second lookup. Defaults are not stored, so they are part of the store's format.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct, msgpack

from dume.core.names import name_hash

NUMBER = 8  # of this kind of record, in the journal

CONVERSATION_BYTES = 8
TURN_BYTES = 12
PIECE_CHARACTERS = 800
HALF_OWNER = 8
ORDER_BITS = 24  # of an order, which tell apart the turns of one revision

CHAT = "conversation"  # the origin of a turn that was captured
WINDOW = "window"  # and of one that was stored only because a window dropped it

# The middle of a long message was probably pasted, and so is not quoted as the user's own.
Role = Literal["user", "pasted", "assistant"]

_ID = re.compile(r"conv_([0-9a-f]{16})|turn_([0-9a-f]{16})_([0-9]{1,9})")


@dataclass(frozen=True, slots=True)
class Person:
    """Who talks. Both parts are empty for the one user of a home without keys."""

    key: str = ""  # the API key's name
    user: str = ""  # whom the request names
    owner: bytes = field(init=False)

    def __post_init__(self) -> None:
        owner = name_hash(self.key)[:HALF_OWNER] + name_hash(self.user)[:HALF_OWNER]
        object.__setattr__(self, "owner", owner)

    @property
    def label(self) -> str:
        return "/".join(filter(None, (self.key, self.user)))


class Conversation(Struct, frozen=True, omit_defaults=True):
    owner: bytes
    started: float
    updated: float
    person: str = ""  # the label of its owner
    client: str = ""
    turns: int = 0  # how many it has had, with any that are gone
    is_sealed: bool = False  # `dume: private` was typed, so it has no turns and gets none
    omits_replies: bool = False  # they could repeat a <private> span
    is_delegated: bool = False  # a model spoke in the human's place
    imported: float = 0  # when an import last added to it; it expires no sooner than a turn of then


class Turn(Struct, frozen=True, omit_defaults=True):
    at: float
    words: str = ""
    reply: str = ""
    is_private: bool = False  # it was said to a private upstream
    origin: str = CHAT
    speaker: str = ""  # the names that the client gave the two messages
    responder: str = ""
    statements: tuple[str, ...] = ()  # the standing ones among the words
    resumes: bool = False  # it asked to go on from an earlier conversation
    failure: str = ""  # why it has no whole reply, if that is known
    todos: tuple[str, ...] | None = None  # the open ones; None if it made no list
    files: tuple[str, ...] = ()  # that it edited
    owner: bytes = b""
    order: int = 0  # within the entity, on the scale of memories' orders
    marks: tuple[bytes, ...] = ()  # those that an import made for it, which go if that is undone

    @property
    def text(self) -> str:
        parts = (self.words, self.reply, *(self.todos or ()), *self.files)
        return "\n".join(filter(None, parts))


class Piece(Struct, frozen=True, omit_defaults=True):
    text: str
    role: Role
    owner: bytes
    at: float
    order: int
    is_private: bool = False
    is_part: bool = False  # of a longer message
    origin: str = CHAT
    name: str = ""

    @property
    def revision(self) -> int:
        return self.order >> ORDER_BITS

    @property
    def speaker(self) -> str:
        return self.name or ("assistant" if self.role == "assistant" else "user")


class Standing(Struct, frozen=True, omit_defaults=True):
    """A turn's standing statements, where a profile finds them without reading turns."""

    texts: tuple[str, ...]
    owner: bytes
    at: float
    is_private: bool = False


decode_conversation = msgpack.Decoder(Conversation).decode
decode_turn = msgpack.Decoder(Turn).decode
decode_piece = msgpack.Decoder(Piece).decode
decode_standing = msgpack.Decoder(Standing).decode


def turn_key(conversation: bytes, number: int) -> bytes:
    return conversation + number.to_bytes(TURN_BYTES - CONVERSATION_BYTES)


def id_of(key: bytes) -> str:
    """Of a conversation, or of the turn that a key starts with."""
    conversation = key[:CONVERSATION_BYTES].hex()
    if len(key) == CONVERSATION_BYTES:
        return f"conv_{conversation}"
    return f"turn_{conversation}_{int.from_bytes(key[CONVERSATION_BYTES:TURN_BYTES]) + 1}"


def key_of(id: str) -> bytes | None:
    found = _ID.fullmatch(id.strip().lower())
    if found is None:
        return None
    if found[1]:
        return bytes.fromhex(found[1])
    number = int(found[3]) - 1
    return turn_key(bytes.fromhex(found[2]), number) if number >= 0 else None
