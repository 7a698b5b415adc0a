"""What one turn leaves for the later turns of its conversation: proposals, and news of failures.

A proposal bears the *mark* of the turn that asked for it, a hash of what was said there. A later
request holds that turn in its history, and so can work the mark out again. A chain's requests have
no history, so the cache passes on from response to response all that history would have shown.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

import msgspec
from msgspec import Struct, msgpack

from dume.core.directives import Directive, may_hold_directive
from dume.gateway.outcomes import DirectiveOutcome
from dume.gateway.turn.read import Turn
from dume.gateway.turn.reply import ChainChecksums
from dume.gateway.turn.speakers import Speakers, reply_directives
from dume.store.conversation_cache import ConversationCache
from dume.telemetry.conversations import ending_of, opening_id, short_id
from dume.wire.prompt import Item
from dume.wire.reply import Reply

_MAX_MARKS = 512
_UNANSWERED, _ANSWERED = b"unanswered", b"answered"


class Left(Struct, frozen=True, array_like=True):
    unsaved: Sequence[DirectiveOutcome] = ()  # of the reply's directives
    # The rest is for chains.
    marks: Sequence[bytes] = ()
    conversation: str = ""
    tokens: int = 0  # that the upstream holds
    has_outside_text: bool = True  # of a chain that is not known, nothing else is safe
    heard: ChainChecksums = ChainChecksums()


_NOTHING = Left()


def mark_of(words: str, directive: Directive | None = None) -> bytes:
    """Of the human's words and, for a reply's proposal, of its directive too."""
    said = "".join(words.split()) + "\0" + (directive.source if directive else "")
    return hashlib.sha256(said.encode(errors="replace")).digest()[:12]


def newest_words(speakers: Speakers) -> str:
    slot = next(speakers.spoken_slots(), None)
    return "" if slot is None else speakers.voice_at(slot).words


def turn_id(speakers: Speakers, whose: bytes = b"") -> bytes:
    """The same when a request is sent again. Instructions take no part: some hold a clock."""
    prompt = speakers.prompt
    digest = hashlib.sha256(whose)  # other people, and other projects, write to the same entity
    digest.update(f"{speakers.session}\0{prompt.chain}".encode(errors="replace"))
    for slot, item in enumerate(prompt.items):
        if item.role == "assistant":
            digest.update("".join([*item.texts, *item.reply_ids]).encode(errors="replace") + b"\0")
        elif item.role != "instructions":
            digest.update(speakers.voice_at(slot).words.encode(errors="replace") + b"\0")
    return digest.digest()[:12]


class Sequel:
    """One request's view."""

    def __init__(self, cache: ConversationCache, turn: Turn) -> None:
        self._turn = turn
        self._prompt = turn.prompt
        self._left = self._read(cache)
        self._undo_key = _undo_key(turn) if turn.said and turn.asks_to("undo") else b""
        # A first message reads the same each time. Only after a failure is it the same undo.
        self.repeats_an_undo = bool(self._undo_key) and cache.get(self._undo_key) == _UNANSWERED

    @property
    def unsaved(self) -> Sequence[DirectiveOutcome]:
        """Those of the last reply's directives that did not commit."""
        return self._left.unsaved

    @property
    def chained_tokens(self) -> int:
        return self._left.tokens

    @property
    def chain_has_outside_text(self) -> bool:
        return self._prompt.chain is not None and self._left.has_outside_text

    @property
    def heard(self) -> ChainChecksums:
        return self._left.heard

    def conversation(self, reply: Reply | None = None) -> str:
        """Its id in telemetry. A first turn has one only with its reply."""
        if chain := self._prompt.chain:
            return self._left.conversation or short_id(chain)
        return opening_id(self._prompt, reply)

    def earlier_marks(self) -> list[bytes]:
        return [*self._left.marks, *_marks_in(self._turn.speakers)]

    def unanswered(self) -> dict[bytes, bytes]:
        return {self._undo_key: _UNANSWERED} if self._undo_key else {}

    def answered(self) -> dict[bytes, bytes]:
        return {self._undo_key: _ANSWERED} if self._undo_key else {}

    def for_history(self, reply: Reply, unsaved: Sequence[DirectiveOutcome]) -> dict[bytes, bytes]:
        if self._prompt.chain or not may_hold_directive(reply.text):
            return {}
        return {self._key(ending_of(reply.text)): msgpack.encode(Left(unsaved))}

    def for_chain(self, reply: Reply, left: Left) -> dict[bytes, bytes]:
        prompt = self._prompt
        marks = [*self._left.marks, *left.marks][-_MAX_MARKS:]
        raw = msgpack.encode(msgspec.structs.replace(left, marks=marks))
        names = [reply.chain, prompt.chain if prompt.body.get("conversation") else None]
        return {self._key(name): raw for name in names if name}

    def _read(self, cache: ConversationCache) -> Left:
        name = self._prompt.chain or _last_reply(self._prompt.items)
        raw = cache.get(self._key(name)) if name else None
        if raw:
            with suppress(msgspec.DecodeError):  # written by another version
                return msgpack.decode(raw, type=Left)
        return _NOTHING

    def _key(self, name: str) -> bytes:
        digest = hashlib.sha256(name.encode(errors="replace")).digest()
        return self._turn.scope + b"left " + digest[:16]


def _undo_key(turn: Turn) -> bytes:
    """Outside the entity's prefix, which the undo itself may clear."""
    return b"undo " + turn_id(turn.speakers, turn.scope + turn.person.owner)


def _last_reply(items: Sequence[Item]) -> str:
    """The ending of the last reply, if that may have held a directive."""
    last = len(items) - 1
    while last >= 0 and items[last].role != "assistant":
        last -= 1
    if last < 0:
        return ""
    backwards = (items[slot] for slot in range(last, -1, -1))
    reply = list(takewhile(lambda item: item.role == "assistant", backwards))
    text = "".join(text for item in reversed(reply) for text in item.texts)
    return ending_of(text) if may_hold_directive(text) else ""


def _marks_in(speakers: Speakers) -> Iterator[bytes]:
    words = ""
    for slot, item in enumerate(speakers.prompt.items):
        if item.role == "assistant":
            yield from (mark_of(words, each) for each in reply_directives("".join(item.texts)))
        elif said := speakers.voice_at(slot).words:
            words = said
            yield mark_of(words)
