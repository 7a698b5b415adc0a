"""What one turn leaves for the later turns of its conversation: proposals, and news of failures.

A proposal bears the *mark* of the turn that asked for it, a hash of what was said there. A later
request holds that turn in its history, and so can work the mark out again. A chain's requests
have no history, so for them the conversation cache passes the marks on from response to response.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

import msgspec
from msgspec import Struct, msgpack

from dume.core.directives import Directive, assistant_directives
from dume.core.errors import TooLargeError
from dume.gateway.outcomes import Outcome
from dume.gateway.turn.voice import split_voice
from dume.store.conversation_cache import ConversationCache
from dume.telemetry.conversations import ending_of
from dume.wire.prompt import Item, Prompt
from dume.wire.reply import Reply

_MAX_MARKS = 512


class _Left(Struct, frozen=True, array_like=True):
    unsaved: Sequence[Outcome] = ()
    marks: Sequence[bytes] = ()


_NOTHING = _Left()


def mark_of(words: str, directive: Directive | None = None) -> bytes:
    """Of the human's words and, for a reply's proposal, of its directive too."""
    said = "".join(words.split()) + "\0" + (directive.source if directive else "")
    return hashlib.sha256(said.encode(errors="replace")).digest()[:12]


def newest_words(prompt: Prompt) -> str:
    return next(filter(None, map(_human_words, reversed(prompt.items))), "")


def turn_id(prompt: Prompt) -> bytes:
    """The same when a request is sent again. Instructions take no part: some hold a clock."""
    digest = hashlib.sha256((prompt.chain or "").encode(errors="replace"))
    for item in prompt.items:
        said = "".join(item.texts) if item.role == "assistant" else _human_words(item)
        digest.update(said.encode(errors="replace") + b"\0")
    return digest.digest()[:12]


class Sequel:
    """One request's view. `scope` is its tenant and entity."""

    def __init__(self, cache: ConversationCache, scope: bytes, prompt: Prompt) -> None:
        self._cache = cache
        self._scope = scope
        self._prompt = prompt
        self._left = self._read()

    @property
    def unsaved(self) -> Sequence[Outcome]:
        """Those of the last reply's directives that did not commit."""
        return self._left.unsaved

    def earlier_marks(self) -> list[bytes]:
        return [*self._left.marks, *_marks_in(self._prompt.items)]

    def entries(
        self, reply: Reply, unsaved: Sequence[Outcome] | None, marks: Sequence[bytes]
    ) -> dict[bytes, bytes]:
        """For the conversation cache. `unsaved` is None if the reply had no directives."""
        prompt = self._prompt
        entries = {}
        if unsaved is not None and not prompt.chain:
            entries[self._key(ending_of(reply.text))] = msgpack.encode(_Left(unsaved))
        carried = [*self._left.marks, *marks][-_MAX_MARKS:]
        if unsaved or carried or self._left.unsaved:
            left = msgpack.encode(_Left(unsaved or (), carried))
            if reply.chain and (prompt.chainable or prompt.chain):
                entries[self._key(reply.chain)] = left
            if prompt.chain and prompt.body.get("conversation"):
                entries[self._key(prompt.chain)] = left
        return entries

    def _read(self) -> _Left:
        name = self._prompt.chain or _last_reply(self._prompt.items)
        raw = self._cache.get(self._key(name)) if name else None
        if raw:
            with suppress(msgspec.DecodeError):  # written by another version
                return msgpack.decode(raw, type=_Left)
        return _NOTHING

    def _key(self, name: str) -> bytes:
        return self._scope + b"left " + hashlib.sha256(name.encode(errors="replace")).digest()[:16]


def _last_reply(items: Sequence[Item]) -> str:
    """The ending of the last reply, if that may have held a directive."""
    last = len(items) - 1
    while last >= 0 and items[last].role != "assistant":
        last -= 1
    backwards = (items[slot] for slot in range(last, -1, -1))
    reply = list(takewhile(lambda item: item.role == "assistant", backwards))
    text = "".join(text for item in reversed(reply) for text in item.texts)
    return ending_of(text) if "!" in text or "dume" in text.lower() else ""


def _marks_in(items: Sequence[Item]) -> Iterator[bytes]:
    words = ""
    for item in items:
        if said := _human_words(item):
            words = said
            yield mark_of(words)
        elif item.role == "assistant":
            with suppress(TooLargeError):  # none of them was carried out
                for directive in assistant_directives("".join(item.texts)):
                    yield mark_of(words, directive)


def _human_words(item: Item) -> str:
    return split_voice(item.texts).words.strip() if item.role == "user" else ""
