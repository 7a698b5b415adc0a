"""A request's conversation, in the one shape that all three APIs are read into.

Slot 0 stands for the instructions that lie outside the list of messages, whether or not the
request has any. Message `n` of the list is slot `n + 1`.
"""

import hashlib
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Struct

from dume.wire.body import Body

T = TypeVar("T")
Role = Literal["instructions", "user", "assistant", "tool"]
Message: TypeAlias = dict[str, Any]

LEAD = 0
MAX_READ_CHARACTERS = 4 << 20  # of one message: more than a million tokens
TEXT_TYPES = ("text", "input_text", "output_text")

_FOLDS_KEPT = 12  # items from the end, since clients move their cache markers there
_FOLDS_APART = 32  # before those
_NO_LEAD = {"content": None}
_CACHE_MARKERS = frozenset({"cache_control", "prompt_cache_breakpoint"})
_NOT_IDENTITY = _CACHE_MARKERS | {"id", "status", "type"}
_NOT_TEXT = frozenset({"type", "role", "signature", "encrypted_content", "input_audio"})
_ENCODED_DATA = re.compile(r"data:[^\s,]{0,200};base64,")
_encode_sorted = msgspec.json.Encoder(order="sorted").encode


class Item(Struct, gc=False):
    role: Role
    message: Message
    content: Any  # the string or parts that an insertion would join
    reply_ids: tuple[str, ...] = ()  # tool call ids and signatures, which tell replies apart
    signed: bool = False  # holds thinking that is bound to everything before it
    compacts: bool = False  # holds the upstream's summary, which replaces everything before it
    fetched: bool = False  # holds what a tool of the upstream's own brought in
    # The rest is worked out once, and serves each request that shares the item.
    texts: list[str] = []  # what is visible, without tool results or reasoning, up to a limit
    holds_result: bool = False
    outline: int = 0  # see `Marks`
    _digest: bytes = b""
    _folded: dict[Hashable, Any] = {}  # what `Prompt.fold` has reached at this item

    def __post_init__(self) -> None:
        content = self.content
        self.holds_result = self.role == "tool"
        if type(content) is str:
            self.texts = [content[:MAX_READ_CHARACTERS]]
        elif content:
            self.texts = _beginning(texts_of(content))
            self.holds_result |= any(it.get("type") == "tool_result" for it in parts_of(content))

    @property
    def writable(self) -> bool:
        return isinstance(self.content, (str, list))

    @property
    def is_read_whole(self) -> bool:
        return sum(map(len, self.texts)) < MAX_READ_CHARACTERS

    def fingerprint(self) -> bytes:
        """The same however a client spells the message or moves its cache markers."""
        message = self.message
        if message == _NO_LEAD:
            return b"{}"
        if len(message) == 2 and type(text := message.get("content")) is str and "role" in message:
            return _said(message["role"], text)
        match plain := _plain(message, _NOT_IDENTITY):
            case {"role": role, "content": [str(text)]} if len(plain) == 2:
                return _said(role, text)
            case {"role": role, "content": [str(text)], "tool_call_id": call} if len(plain) == 3:
                return _said((role, call), text)
        return _encode_sorted(plain)


class Insertion(Struct, frozen=True, array_like=True):
    slot: int
    text: str
    own_part: bool  # a part of its own, or the end of the last text; kept the same on replay


@dataclass(slots=True)
class Prompt:
    body: Body
    items: list[Item]
    model: str
    stream: bool
    wants_json: bool = False
    chain: str | None = None  # names earlier turns that the upstream keeps and the request omits
    chainable: bool = False  # a later request may inherit these messages
    may_be_cut: bool = False  # the upstream may drop or summarise early messages, unseen
    refuses_notes: bool = False  # the API allows no text to be added after the newest input
    binds_chain: bool = False  # the chain may hold signed thinking
    shares_items: bool = False  # with the later requests that begin as this one does
    _tested: dict[object, bool] = field(default_factory=dict, init=False, compare=False)

    def fold(
        self, key: Hashable, step: Callable[[T, int], T], value: T, slots: range | None = None
    ) -> T:
        """Take `step` for each message's slot, but go on from where an earlier request left off.

        So a step may look at no later message, nor at the lead. Its value may hold no item.
        """
        items = self.items
        slots = range(LEAD + 1, len(items)) if slots is None else slots
        if not self.shares_items:
            return reduce(step, slots, value)
        start = slots.start
        for slot in reversed(slots):
            if key in items[slot]._folded:
                value, start = items[slot]._folded[key], slot + 1
                break
        for slot in range(start, slots.stop):
            value = step(value, slot)
            if slot >= slots.stop - _FOLDS_KEPT or slot % _FOLDS_APART == 0:
                items[slot]._folded[key] = value
        return value

    def digest(self, slot: int) -> bytes:
        """Of the messages up to and with that slot. Never ask it of a trimmed prompt."""
        items = self.items
        known = slot
        while known > LEAD and not items[known]._digest:
            known -= 1
        for at in range(known + 1, slot + 1):
            chained = items[at - 1]._digest + items[at].fingerprint()
            items[at]._digest = hashlib.sha256(chained).digest()
        return items[slot]._digest

    def has(self, test: Callable[[Item], object]) -> bool:
        """Whether any item passes. `test` is the fold's key, so it must not be a closure."""
        if test not in self._tested:
            self._tested[test] = self._has(test)
        return self._tested[test]

    def _has(self, test: Callable[[Item], object]) -> bool:
        items = self.items
        if not self.shares_items:
            return any(map(test, items))
        if test(items[LEAD]):
            return True
        return self.fold(test, lambda so_far, slot: so_far or bool(test(items[slot])), False)

    @property
    def has_signed_thinking(self) -> bool:
        return self.binds_chain or self.has(_is_signed)

    @property
    def has_reply(self) -> bool:
        return self.has(is_reply)

    def first(self, role: Role) -> int | None:
        return self._find(role, slots=range(len(self.items)))

    def newest_input(self) -> int | None:
        """Where a note goes. A chain can take a further message, which is never replayed."""
        if self.refuses_notes:
            return None
        slot = self._find("user", "tool", slots=reversed(range(len(self.items))))
        return len(self.items) if slot is None and self.chain else slot

    def insertion(self, slot: int, text: str) -> Insertion:
        has_parts = slot < len(self.items) and isinstance(self.items[slot].content, list)
        return Insertion(slot, text, has_parts)

    def text_bytes(self) -> int:
        """About how much the model has to read. Images and other encoded data do not count."""
        items = self.items
        listed = self.fold(_text_bytes, lambda size, slot: size + _text_bytes(items[slot]), 0)
        return _text_bytes(items[LEAD]) + listed + len(self.body.fields.get("tools", b""))

    def _find(self, *roles: Role, slots: Iterable[int]) -> int | None:
        for slot in slots:
            item = self.items[slot]
            if item.role in roles and item.writable:
                return slot
        return None


def texts_of(content: Any) -> list[str]:
    if isinstance(content, str):
        return [content]
    if content is None:
        return []
    return [part["text"] for part in parts_of(content) if is_text_part(part)]


def parts_of(content: Any) -> list[Message]:
    return [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []


def is_text_part(part: Message) -> bool:
    return part.get("type") in TEXT_TYPES and isinstance(part.get("text"), str)


def tool_results(item: Item) -> Iterator[tuple[object, Message, list[str]]]:
    """For each call that the item answers: its id, the result's own fields, and its text."""
    message = item.message
    if "tool_call_id" in message or "call_id" in message:
        yield message.get("tool_call_id") or message.get("call_id"), message, item.texts
    for part in parts_of(item.content):
        if part.get("type") == "tool_result":
            yield part.get("tool_use_id"), part, texts_of(part.get("content"))


def strings_in(value: Any) -> Iterator[str]:
    """All the text in a message: tool arguments and results too."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            if not (value.startswith("data:") and _ENCODED_DATA.match(value)):
                yield value
        elif isinstance(value, list):
            waiting += reversed(value)
        elif isinstance(value, dict) and value.get("type") != "base64":
            waiting += [value[name] for name in reversed(value) if name not in _NOT_TEXT]


def ids_in(objects: Iterable[Message], *names: str) -> tuple[str, ...]:
    found = (each.get(name) for each in objects for name in names)
    return tuple(value for value in found if value and isinstance(value, str))


def reply_digest(texts: Iterable[str], ids: Sequence[str]) -> bytes:
    """The same for a reply as it was streamed and as a client sends it back."""
    squeezed = "".join("".join(texts).split())
    return hashlib.sha256(_encode_sorted([squeezed, sorted(set(ids))])).digest()


def _is_signed(item: Item) -> bool:
    return item.signed


def is_reply(item: Item) -> bool:
    return item.role == "assistant"


def _text_bytes(item: Item) -> int:
    return len("".join(strings_in(item.message)).encode())


def _beginning(texts: list[str]) -> list[str]:
    room = MAX_READ_CHARACTERS
    for place, text in enumerate(texts):
        if len(text) > room:
            return [*texts[:place], text[:room]]
        room -= len(text)
    return texts


def _said(role: object, text: str) -> bytes:
    """Most messages are no more than this, and escaping them would cost more than hashing."""
    return f"{role!r} {len(text)} {text}".encode()


def _plain(value: Any, ignored: frozenset[str] = _CACHE_MARKERS) -> Any:
    if not isinstance(value, dict):
        return value
    plain = {name: each for name, each in value.items() if each is not None and name not in ignored}
    for name in ("content", "output"):
        if isinstance(content := plain.get(name), str):
            plain[name] = [content]
        elif isinstance(content, list):
            plain[name] = [_plain_part(part) for part in content]
    return plain


def _plain_part(part: Any) -> Any:
    return part["text"] if isinstance(part, dict) and is_text_part(part) else _plain(part)
