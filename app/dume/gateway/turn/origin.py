"""Recognises a relayed reply that a client sends back as if the human had typed it.

Clients do this to ask for a title. Only hashes are kept: of each directive, and of the words
beside it, since the human may well type the bare directive that the assistant suggested.
A reply of directives alone has no such words, so it is recognised for a few minutes only.
"""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec import DecodeError, Struct, msgpack

from dume.core.directives import Directive, human_directives
from dume.core.errors import TooLargeError
from dume.store.conversation_cache import ConversationCache

_CONTEXT = 40
_MARKS_KEPT = 8
_BARE_SECONDS = 180


class _Mark(Struct, frozen=True, array_like=True):
    before: int  # characters before the directive
    length: int  # characters in all
    digest: bytes
    expires: float | None = None


_decode = msgpack.Decoder(list[_Mark]).decode


class ReturnedReplies:
    def __init__(
        self, cache: ConversationCache, scope: bytes, clock: Callable[[], float] = time.time
    ) -> None:
        self._cache, self._scope, self._clock = cache, scope, clock

    def entries(self, reply: str) -> dict[bytes, bytes]:
        """What to store of a reply that was relayed."""
        directives: list[Directive] = []
        with suppress(TooLargeError):  # sent back, it would be refused for the same reason
            directives = human_directives(reply)
        if not directives:
            return {}
        text, entries = _squeeze(reply), {}
        expires = self._clock() + _BARE_SECONDS if _is_bare(text, directives) else None
        for source in {_squeeze(directive.source) for directive in directives}:
            mark = _mark(text, source, expires)
            others = [each for each in self._marks(source) if each.digest != mark.digest]
            entries[self._key(source)] = msgpack.encode([mark, *others][:_MARKS_KEPT])
        return entries

    def without_returned(
        self, directives: list[Directive], words: str, *, in_conversation: bool
    ) -> list[Directive]:
        text = _squeeze(words)
        if _is_bare(text, directives):
            return directives
        return [each for each in directives if not self._returned(each, text, in_conversation)]

    def _returned(self, directive: Directive, text: str, in_conversation: bool) -> bool:
        source = _squeeze(directive.source)
        return any(
            _hash(text[start - mark.before : start - mark.before + mark.length]) == mark.digest
            for mark in self._marks(source)
            if mark.length > len(source) or not in_conversation
            for start in _places(text, source)
        )

    def _marks(self, source: str) -> list[_Mark]:
        try:
            marks = _decode(self._cache.get(self._key(source)) or b"")
        except DecodeError:  # none, or written by another version
            return []
        return [each for each in marks if each.expires is None or each.expires > self._clock()]

    def _key(self, source: str) -> bytes:
        return self._scope + b"r" + _hash(source)


def _is_bare(text: str, directives: list[Directive]) -> bool:
    return text == "".join(_squeeze(each.source) for each in directives)


def _mark(text: str, source: str, expires: float | None) -> _Mark:
    start = max(text.find(source), 0)
    before = min(start, _CONTEXT)
    window = text[start - before : start + len(source) + (0 if before else _CONTEXT)]
    return _Mark(before, len(window), _hash(window), expires)


def _places(text: str, source: str) -> Iterator[int]:
    return iter({text.find(source), text.rfind(source)})


def _squeeze(text: str) -> str:
    return "".join(text.split())


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
