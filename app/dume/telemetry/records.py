"""What is kept of a turn: numbers in the ledger, and text in the conversation cache alone."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

import msgspec
from msgspec import Struct, msgpack

from dume.store.conversation_cache import ConversationCache
from dume.wire.prompt import Insertion

HUNG_UP = 499  # nginx's status for a client that left before its answer
HANDOFF_SHARE = 0.7  # of the context


class TurnRecord(NamedTuple):
    """A row of the ledger. Flags are integers, which SQLite's driver binds fastest."""

    scope: bytes  # tenant and entity; empty for a request refused before they were known
    at: int  # microseconds since 1970, at the turn's end
    api: str
    status: int
    duration_ms: float
    conversation: str = ""
    model: str = ""
    streamed: int = 0
    complete: int = 0
    prepare_ms: float = 0
    upstream_ms: float = 0
    rendering: str = ""
    tokens_in: int = 0
    tokens_out: int = 0
    tokens_cached: int = 0
    tokens_added: int = 0
    tokens_saved: int = 0
    estimated: int = 0
    context_tokens: int = 0  # 0 if unknown
    human_committed: int = 0
    human_rejected: int = 0
    assistant_committed: int = 0
    assistant_rejected: int = 0
    words: str = ""  # names the turn's `Words`, if it has any


class Words(Struct, array_like=True):
    """The text of a turn. It is under the entity's prefix, so forgetting drops it."""

    insertions: list[Insertion] | None  # None if something was forgotten during the turn
    carried: int  # so many of the insertions were in the turn before, too
    human: Sequence[tuple[str, str, str, str]]  # subject, fate, remark, and a proposal's id
    assistant: Sequence[tuple[str, str, str, str]]
    forgot: int = 0  # the revision at which the entity had last forgotten anything
    personal: bytes = b""  # the id of the entity that showed through, whose text this is too
    owner: bytes = b""  # the person whose turns it quotes, if any
    cause: str = ""  # of a reply that failed or was cut short


_encode = msgpack.Encoder().encode
_decode = msgpack.Decoder(Words).decode


def words_entry(scope: bytes, words: Words) -> tuple[str, dict[bytes, bytes]]:
    """A name, and what to put in the cache. Turns with the same words share one entry."""
    raw = _encode(words)
    name = sha256(raw).hexdigest()[:24]
    return name, {_key(scope, name): raw}


def read_words(cache: ConversationCache, record: TurnRecord) -> Words | None:
    """None once they have been forgotten or have expired."""
    if not record.words:
        return Words([], 0, [], [])
    with suppress(msgspec.DecodeError):  # written by another version
        if raw := cache.get(_key(record.scope, record.words)):
            return _decode(raw)
    return None


def _key(scope: bytes, name: str) -> bytes:
    return scope + b"words " + name.encode()
