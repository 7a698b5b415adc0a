"""Recognises a model's text when it comes back in the human's place.

Clients send a reply back to ask for a title, and a tool call's arguments to start a subagent. Only
hashes are kept: of each whole argument, and of each directive with the words beside it, since the
human may well type the bare directive that a model suggested. A text of directives alone has no
such words, so it is recognised for a few minutes only.

The hashes stand outside the entity's prefix, or any forgetting would make that text the human's.
"""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from msgspec import DecodeError, Struct, msgpack

from dume.core.directives import Directive, human_directives, may_hold_directive
from dume.core.errors import TooLargeError
from dume.gateway.turn.voice import entity_tags, may_hold_tag, split_voice
from dume.store.conversation_cache import ConversationCache
from dume.wire.reply import Reply

_CONTEXT = 40  # characters
_MARKS_KEPT = 8
_BARE_SECONDS = 180
_WHOLE_SECONDS = 3600
_WHOLE_CHARACTERS = range(40, 100_000)  # people say shorter things again by chance
_WHOLE_TEXTS = 16  # of one reply


class Origin(Struct, frozen=True, array_like=True):
    is_argument: bool  # of a tool call; a reply's own directives have had their turn
    doubt: str  # why it would be held, had the reply stated it


class _Mark(Struct, frozen=True, array_like=True):
    before: int  # characters before the directive
    length: int  # characters in all
    digest: bytes
    expires: float | None
    origin: Origin


_decode = msgpack.Decoder(list[_Mark]).decode


class RelayedText:
    def __init__(
        self, cache: ConversationCache, scope: bytes, clock: Callable[[], float] = time.time
    ) -> None:
        self._cache = cache
        self._scope = scope
        self._clock = clock
        self._wrote: dict[str, bool] = {}  # since a request asks several times

    def entries(
        self, reply: Reply, said: Callable[[], str], doubt: Callable[[Directive | None], str]
    ) -> dict[bytes, bytes]:
        """What to store of a reply. `said` gives the human's words, which a model may repeat."""
        entries: dict[bytes, bytes] = {}
        self._add_marks(entries, reply.text, partial(_origin, False, doubt))
        if not reply.arguments:
            return entries
        arguments = [text for text in reply.argument_texts() if text.strip() != said()]
        for text in arguments:
            self._add_marks(entries, text, partial(_origin, True, doubt))
        expires = msgpack.encode(self._clock() + _WHOLE_SECONDS)
        wholes = [text for text in arguments if len(text) in _WHOLE_CHARACTERS]
        for text in wholes[-_WHOLE_TEXTS:]:
            if text not in said():
                entries[self._key(b"w", _squeeze(split_voice([text]).words))] = expires
        return entries

    def wrote(self, words: str) -> bool:
        """Whether a model has lately written just these words."""
        if len(words) not in _WHOLE_CHARACTERS:
            return False
        if words not in self._wrote:
            expires = self._cache.get(self._key(b"w", _squeeze(words)))
            self._wrote[words] = expires is not None and msgpack.decode(expires) > self._clock()
        return self._wrote[words]

    def origin_of(
        self, source: str, words: str, *, is_bare: bool, in_conversation: bool, is_suggested: bool
    ) -> Origin | None:
        """Of a directive or a tag among the words, if a model wrote it.

        The words are bare if they are only directives. `is_suggested` says that a reply in this
        conversation has it.
        """
        text, source = _squeeze(words), _squeeze(source)
        for mark in self._marks(source):
            origin = mark.origin
            # A human could have typed these very words, so only a risk outweighs that.
            could_be_typed = is_bare or (mark.length == len(source) and in_conversation)
            if could_be_typed and (is_suggested or not (origin.is_argument or origin.doubt)):
                continue
            for start in {text.find(source), text.rfind(source)}:
                window = text[start - mark.before : start - mark.before + mark.length]
                if _hash(window) == mark.digest:
                    return origin
        return None

    def _add_marks(
        self, entries: dict[bytes, bytes], text: str, origin: Callable[[Directive | None], Origin]
    ) -> None:
        """Sent back, it may be read with its tags or without them."""
        if not (may_hold_directive(text) or may_hold_tag(text)):
            return
        for form in {text, split_voice([text]).words}:
            directives: list[Directive] = []
            with suppress(TooLargeError):  # sent back, it would be refused for the same reason
                directives = human_directives(form)
            found = dict(_sources(directives, form))
            squeezed = _squeeze(form)
            expires = self._clock() + _BARE_SECONDS if squeezed == "".join(found) else None
            for source, directive in found.items():
                key = self._key(b"r", source)
                mark = _mark(squeezed, source, expires, origin(directive))
                known = _decode(entries[key]) if key in entries else self._marks(source)
                others = [each for each in known if each.digest != mark.digest]
                entries[key] = msgpack.encode([mark, *others][:_MARKS_KEPT])

    def _marks(self, source: str) -> list[_Mark]:
        try:
            marks = _decode(self._cache.get(self._key(b"r", source)) or b"")
        except DecodeError:  # none, or written by another version
            return []
        return [each for each in marks if each.expires is None or each.expires > self._clock()]

    def _key(self, kind: bytes, text: str) -> bytes:
        return b"relayed " + self._scope + kind + _hash(text)


def _origin(
    is_argument: bool, doubt: Callable[[Directive | None], str], directive: Directive | None
) -> Origin:
    return Origin(is_argument, doubt(directive))


def _sources(directives: Iterable[Directive], text: str) -> Iterator[tuple[str, Directive | None]]:
    yield from ((_squeeze(tag.source), None) for tag in entity_tags(text)[-_MARKS_KEPT:])
    yield from ((_squeeze(each.source), each) for each in directives)


def _mark(text: str, source: str, expires: float | None, origin: Origin) -> _Mark:
    start = max(text.find(source), 0)
    before = min(start, _CONTEXT)
    window = text[start - before : start + len(source) + (0 if before else _CONTEXT)]
    return _Mark(before, len(window), _hash(window), expires, origin)


def _squeeze(text: str) -> str:
    return "".join(text.split())


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()[:16]
