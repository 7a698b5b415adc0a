"""Under which keys a conversation's edits are cached, and how the next request finds them.

Edits are kept under the hash of their request's messages joined with the reply's, because
conversations can begin alike. If a client has changed the reply, the newest edits for that request
serve. Losing them costs a cache miss and nothing else.

Some clients end a request with a reminder, as last paragraphs or a last instruction, and leave it
out of the history. Those edits are found only if the text before the reminder is the same, and so
is the reply.
"""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, Protocol

import msgspec
from msgspec import msgpack
from msgspec.structs import replace
from propcache import cached_property

from dume.gateway.prompt.edits import Previous, PromptEdits
from dume.gateway.turn.clients import SHAPES
from dume.store.conversation_cache import Prefix
from dume.wire.prompt import LEAD, Item, Prompt, reply_digest
from dume.wire.reply import Reply

_decode = msgpack.Decoder(PromptEdits).decode
_encode = msgpack.Encoder().encode
_decode_pointer = msgpack.Decoder(tuple[bytes, list[bytes]]).decode  # the edits' key, and `_marks`
_LOST = b""
_SEE = b"\xc1"  # starts no MessagePack; the key of the edits follows
_PARAGRAPH = "\n\n"
_MAX_PARAGRAPHS = 128
_MAX_REPLIES = 16  # how far back to look: older edits would save little of the cache


class _Place(NamedTuple):
    key: bytes
    sent: int
    certain: int
    mark: bytes = b""  # of a message that may have been shortened; the key then holds a pointer


class Lookup(Protocol):
    def get(self, key: bytes) -> bytes | None: ...

    def first(self, keys: Iterable[bytes]) -> tuple[bytes, bytes] | None: ...


class Replay:
    """One request's keys. `scope` is its tenant and entity; edits serve only their `flavour`."""

    def __init__(self, scope: bytes, prompt: Prompt, flavour: str) -> None:
        self._scope = scope
        self._prompt = prompt
        self._flavour = flavour.encode()

    def find(self, cache: Lookup) -> Previous | None:
        earlier = islice(self._prompt.items, len(self._prompt.items) - 1)
        if not self._prompt.chain and all(it.role == "instructions" for it in earlier):
            return None  # a first message continues nothing
        places: dict[bytes, _Place] = {}

        def keys() -> Iterator[bytes]:
            for place in self._candidates():
                places[place.key] = place
                yield place.key

        remaining = keys()
        while hit := cache.first(remaining):
            place = places[hit[0]]
            try:
                if raw := _followed(cache, hit[1], place.mark):
                    return Previous(_decode(raw), place.sent, place.certain)
            except msgspec.DecodeError:  # damaged, or written by another version
                break
        return None

    def in_flight(self, edits: PromptEdits) -> dict[bytes, bytes]:
        """What to store before sending: a conversation may keep a note that gets no reply."""
        if self._conversation and any(each.slot != LEAD for each in edits.insertions):
            return {self._chain_key(self._conversation): _LOST}
        return {}

    def for_history(self, edits: PromptEdits, reply: Reply) -> dict[bytes, bytes]:
        """What to store for a next request that sends the whole history."""
        return {} if self._prompt.chain else self._by_history(edits, reply.digest)

    def for_chain(self, edits: PromptEdits, reply: Reply) -> dict[bytes, bytes]:
        """What to store for a next request that only names this one."""
        entries = {}
        if reply.chain and (self._prompt.chainable or self._prompt.chain):
            entries[self._chain_key(reply.chain)] = _chained(edits)
        if self._conversation:
            # Only a clean end shows that the upstream kept this turn's note.
            entries[self._chain_key(self._conversation)] = _chained(edits) if reply.clean else _LOST
        return entries

    @property
    def _conversation(self) -> str | None:
        return (
            self._prompt.chain
            if self._prompt.chain and self._prompt.body.get("conversation")
            else None
        )

    def _by_history(self, edits: PromptEdits, reply: bytes) -> dict[bytes, bytes]:
        last, slot = self._prompt.items[-1], len(self._prompt.items) - 1
        answered = self._key(self._hash(slot), reply)
        entries = {answered: _encode(edits)}
        if last.role == "instructions":
            if slot > 1 and all(each.slot < slot for each in edits.insertions):
                entries[self._reminded_key(slot - 1, reply)] = _SEE + answered
        elif _may_shorten(last) and (marks := _marks(last)[:-1]):
            entries[self._shortened_key(slot, marks, reply)] = _encode((answered, marks))
        return entries

    def _candidates(self) -> Iterator[_Place]:
        """The requests that this one may continue, the longest first."""
        if self._prompt.chain:
            yield _Place(self._chain_key(self._prompt.chain), 0, 0)
            return
        items = self._prompt.items
        reply_end, replies = len(items), 0
        for sent in range(len(items) - 1, 1, -1):
            if replies == _MAX_REPLIES:
                return
            if items[sent].role != "assistant":
                reply_end = sent
            elif items[sent - 1].role != "assistant":
                replies += 1
                yield from self._answered(sent, reply_end)
            yield _Place(Prefix(self._key(self._hash(sent - 1))), sent, sent)

    def _answered(self, sent: int, reply_end: int) -> Iterator[_Place]:
        asked, *reply = self._prompt.items[sent - 1 : reply_end]
        texts = (text for item in reply for text in item.texts)
        digest = reply_digest(texts, [each for item in reply for each in item.reply_ids])
        yield _Place(self._key(self._hash(sent - 1), digest), sent, reply_end)
        yield _Place(self._reminded_key(sent - 1, digest), sent, reply_end)
        if asked.role == "user" and (marks := _marks(asked)):
            yield _Place(self._shortened_key(sent - 1, marks, digest), sent, reply_end, marks[-1])

    def _reminded_key(self, slot: int, reply: bytes) -> bytes:
        """For a request that ended in an instruction, which the history leaves out."""
        return self._key(self._hash(slot)[::-1], reply)

    def _shortened_key(self, slot: int, marks: list[bytes], reply: bytes) -> bytes:
        return self._key(hashlib.sha256(self._hash(slot - 1) + marks[0]).digest(), reply)

    def _hash(self, slot: int) -> bytes:
        """Of the conversation up to and with that slot."""
        return hashlib.sha256(self._lead_hash + self._prompt.digest(slot)).digest()

    @cached_property
    def _lead_hash(self) -> bytes:
        lead = _without_volatile(self._prompt.items[LEAD])
        return hashlib.sha256(self._flavour + lead.fingerprint()).digest()

    def _chain_key(self, chain: str) -> bytes:
        return self._key(hashlib.sha256(self._flavour + chain.encode()).digest())

    def _key(self, request: bytes, reply: bytes = b"") -> bytes:
        return self._scope + request[:16] + reply[:16]


def _followed(cache: Lookup, value: bytes, mark: bytes) -> bytes | None:
    if not mark:
        return cache.get(value[1:]) if value.startswith(_SEE) else value
    key, marks = _decode_pointer(value)
    return cache.get(key) if mark in marks else None


def _without_volatile(lead: Item) -> Item:
    """A client's line for the provider's accounts changes by the request, and no model sees it."""
    texts = lead.texts
    if not (texts and (line := SHAPES.volatile.match(texts[0]))):
        return lead
    lasting = [texts[0][line.end() :], *texts[1:]]
    return Item("instructions", {"content": lasting}, lasting)


def _chained(edits: PromptEdits) -> bytes:
    """The upstream keeps a chain's messages, so only the instructions need replaying."""
    leading = tuple(each for each in edits.insertions if each.slot == LEAD)
    return _encode(replace(edits, insertions=leading))


def _may_shorten(item: Item) -> bool:
    return item.role == "user" and type(item.content) is str and _PARAGRAPH in item.texts[0]


def _marks(item: Item) -> list[bytes]:
    """For each paragraph, the hash of the message up to and with it."""
    running, marks = hashlib.sha256(), []
    for paragraph in _PARAGRAPH.join(item.texts).split(_PARAGRAPH, _MAX_PARAGRAPHS):
        if words := paragraph.strip():
            running.update(words.encode() + b"\0")
            marks.append(running.digest()[:8])
    return marks
