"""When each turn was said, and what replies said: as hashes in the cache, which workers share."""

import hashlib
import math
import time
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import msgpack

from dume.core.names import name_hash
from dume.gateway.extraction.grounding import sentences
from dume.gateway.turn.voice import split_voice
from dume.store.contract import Tenant
from dume.store.conversation_cache import ConversationCache
from dume.wire.prompt import Prompt

LATELY = 3600.0  # after that, the same words are a new conversation's and not a resend
MAX_PROSE = 16_000

_SENTENCES = 128
_SHORTEST, _TAIL = 12, 32


class Moment(NamedTuple):
    revision: int = 0
    at: float = 0.0

    @property
    def is_recent(self) -> bool:
        return time.time() - self.at < LATELY


class Timeline:
    def __init__(self, cache: ConversationCache, scope: bytes) -> None:
        self._cache, self._scope = cache, scope

    def turn_id(self, prompt: Prompt, slot: int, prose: str) -> bytes:
        """The same when the turn is resent, and when it has become history."""
        replies = (item for item in reversed(prompt.items[:slot]) if item.role == "assistant")
        answered = next(("".join(item.texts) for item in replies), prompt.chain or "")
        return self._scope + b"xt" + _hash(f"{slot} {answered}\0{prose}")

    def when(self, turn_id: bytes) -> Moment | None:
        raw = self._cache.get(turn_id)
        return msgpack.decode(raw, type=Moment) if raw else None

    def note_turn(self, turn_id: bytes, moment: Moment) -> None:
        self._cache.put({turn_id: msgpack.encode(moment)})

    def last_word_on(self, key: str) -> float | None:
        return _time(self._cache.get(self._of_key(key)))

    def note_word_on(self, keys: Iterable[str], at: float) -> None:
        self._cache.put({self._of_key(key): msgpack.encode(at) for key in keys})

    def note_directives_on(self, keys: Iterable[str]) -> None:
        """One that repeats the present value leaves no history, yet outranks all said so far."""
        self.note_word_on(keys, math.nextafter(time.time(), math.inf))

    def _of_key(self, key: str) -> bytes:
        return self._scope + b"xk" + name_hash(key)


class RelayedSentences:
    """Sentences of replies. They are the tenant's: a request for a title may name no entity."""

    def __init__(self, cache: ConversationCache, tenant: Tenant) -> None:
        self._cache, self._tenant = cache, tenant

    def note(self, reply: str) -> None:
        now = msgpack.encode(time.time())
        said = sentences(split_voice([reply[:MAX_PROSE]]).prose)[:_SENTENCES]
        tails = (tail for tail in map(_tail, said) if len(tail) >= _SHORTEST)
        self._cache.put({self._key(tail): now for tail in tails})

    def without_returned(self, said: Iterable[str]) -> list[str]:
        return [each for each in said if not self._is_returned(_tail(each))]

    def _is_returned(self, tail: str) -> bool:
        """By any of its endings, since a client's own words may run into its start."""
        keys = (self._key(tail[-length:]) for length in range(_SHORTEST, len(tail) + 1))
        times = (_time(self._cache.get(key)) for key in keys)
        return any(at and time.time() - at < LATELY for at in times)

    def _key(self, tail: str) -> bytes:
        return self._tenant + b"xr" + _hash(tail)


def _tail(sentence: str) -> str:
    return "".join(sentence.split())[-_TAIL:]


def _time(raw: bytes | None) -> float | None:
    return msgpack.decode(raw, type=float) if raw else None


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
