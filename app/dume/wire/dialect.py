"""What differs between the APIs: where the text is, where an insertion goes, how a reply ends
and how an error looks."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import Any, ClassVar

import msgspec
from msgspec import Raw

from dume.core.errors import DumeError, InvalidError
from dume.wire.body import (
    Body,
    Fields,
    Pieces,
    Rendered,
    encode,
    fields_of,
    joined,
    list_of,
    raw_of,
    start_after,
    value_of,
)
from dume.wire.prompt import LEAD, TEXT_TYPES, Insertion, Item, Message, Prompt, is_text_part
from dume.wire.reply import Reply

THINKING_TYPES = ("thinking", "redacted_thinking")

_GAP = "\n\n"
_slot_of = attrgetter("slot")
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_OPENAI_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    429: "rate_limit_error",
}


class Dialect(ABC):
    name: ClassVar[str]
    last_event_mark: ClassVar[re.Pattern[bytes]]  # which other events may hold too
    list_field: ClassVar[str] = "messages"
    lead_field: ClassVar[str | None] = None
    text_type: ClassVar[str] = "text"
    needs_messages: ClassVar[bool] = True

    def read(self, body: Body, known: Sequence[Item] = ()) -> Prompt:
        """`known` are the items of the messages that the body has passed over."""
        model, lead = body.get("model"), self.lead_field and body.get(self.lead_field)
        if not isinstance(model, str | None):
            raise InvalidError("`model` must be a string.")
        if not isinstance(lead, str | list | None):
            raise InvalidError(f"`{self.lead_field}` must be a string or a list.")
        items = [Item("instructions", {"content": lead}, lead), *known]
        items += map(self.read_message, self.messages(body))
        if len(items) == 1 and self.needs_messages:
            raise InvalidError(f"`{self.list_field}` must hold at least one message.")
        return Prompt(body, items, model or "", body.get("stream") is True, self.wants_json(body))

    def messages(self, body: Body) -> list[Message]:
        messages = body.new_messages(self.list_field)
        if not isinstance(messages, list) or not all(type(each) is dict for each in messages):
            raise InvalidError(f"`{self.list_field}` must be a list of objects.")
        return messages

    @abstractmethod
    def read_message(self, message: Message) -> Item: ...

    @abstractmethod
    def wants_json(self, body: Body) -> bool: ...

    def render(self, prompt: Prompt, insertions: Sequence[Insertion]) -> Rendered:
        """The request's fields with the insertions made, and nothing else changed."""
        fields: Rendered = dict(prompt.body.fields)
        leading = [each for each in insertions if each.slot == LEAD]
        if listed := [each for each in insertions if each.slot != LEAD]:
            self.insert_in_list(fields, listed, prompt.body.ends_in(self.list_field))
        for insertion in leading:
            self.insert_lead(fields, insertion)
        return fields

    def trimmed(self, prompt: Prompt, kept: list[int]) -> Prompt:
        """The prompt with only these slots."""
        messages = list_of(prompt.body.fields[self.list_field])
        left = [messages[slot - 1] for slot in kept if slot != LEAD]
        body = prompt.body.with_messages(self.list_field, left)
        items = [prompt.items[slot] for slot in kept]
        return replace(prompt, body=body, items=items, shares_items=False)

    def drop_thinking(self, fields: Rendered, signed: list[int]) -> None:
        """Take the signed thinking out of these slots, and any message that is left empty."""
        messages: list[Raw | None] = [*list_of(joined(fields[self.list_field]))]
        for slot in signed:
            message = fields_of(messages[slot - 1] or Raw())
            blocks = list_of(message["content"])
            left = [each for each in blocks if nested(value_of(each), "type") not in THINKING_TYPES]
            messages[slot - 1] = raw_of({**message, "content": left}) if left else None
        fields[self.list_field] = raw_of([each for each in messages if each is not None])

    def insert_lead(self, fields: Rendered, insertion: Insertion) -> None:
        name = str(self.lead_field)
        fields[name] = self.extended(joined(fields[name]) if name in fields else None, insertion)

    def insert_in_list(
        self, fields: Rendered, insertions: list[Insertion], ends: list[int]
    ) -> None:
        """Only the messages that get one are decoded. `ends` are those of all messages."""
        data = memoryview(joined(fields[self.list_field]))
        pieces: Pieces = []
        copied = 0
        for slot, own in groupby(sorted(insertions, key=_slot_of), _slot_of):
            if slot > len(ends):
                end = len(data) - 1
                message = self.with_insertions(raw_of({"role": "user"}), list(own))
                pieces += data[copied:end], b"," if slot > 1 else b"", message
            else:
                start, end = start_after(data, ends[slot - 2] if slot > 1 else 1), ends[slot - 1]
                pieces += data[copied:start], self.with_insertions(Raw(data[start:end]), list(own))
            copied = end
        fields[self.list_field] = [*pieces, data[copied:]]

    def with_insertions(self, raw: Raw, insertions: list[Insertion]) -> bytes:
        message = fields_of(raw)
        name = self.content_field(message)
        for insertion in insertions:
            message[name] = self.extended(message.get(name), insertion)
        return encode(message)

    def content_field(self, message: Fields) -> str:
        return "content"

    def extended(self, content: Raw | None, insertion: Insertion) -> Raw:
        """Content with text added at its end, to the same effect whether string or parts."""
        data = b"null" if content is None else bytes(content)
        if data in (b"null", b'""') and not insertion.own_part:
            return raw_of(insertion.text)
        if data.startswith(b'"') and not insertion.own_part:
            return Raw(data[:-1] + encode(_GAP + insertion.text)[1:])
        parts = self._as_parts(data)
        if parts and not insertion.own_part and _is_text(parts[-1]):
            last = fields_of(parts[-1])
            parts[-1] = raw_of({**last, "text": self.extended(last["text"], insertion)})
        else:
            parts.append(self._text_part((_GAP if parts else "") + insertion.text))
        return raw_of(parts)

    def can_unbind_thinking(self, body: Body) -> bool:
        """Otherwise, signed thinking that no longer matches has to be left out."""
        return False

    def unbind_thinking(self, fields: Rendered, headers: dict[str, str]) -> bool:
        """Tell the upstream that signed thinking may no longer match what precedes it."""
        return False

    def read_event(self, data: bytes, reply: Reply) -> None:
        try:
            self.apply_event(data, reply)
        except _UNREADABLE:
            # Text may be missing from the reply now; but a keep-alive need not be JSON.
            reply.flawed |= data.lstrip().startswith(b"{")

    def read_reply(self, data: bytes) -> Reply:
        reply = Reply(finished=True, closed=True)
        try:
            self.apply_reply(data, reply)
        except _UNREADABLE:
            reply.flawed = True
        return reply

    @abstractmethod
    def apply_event(self, data: bytes, reply: Reply) -> None: ...

    @abstractmethod
    def apply_reply(self, data: bytes, reply: Reply) -> None: ...

    def error_body(self, error: DumeError) -> Message:
        return openai_error(error)

    @abstractmethod
    def error_event(self, error: DumeError) -> bytes: ...

    @abstractmethod
    def own_reply(self, model: str, text: str) -> Message:
        """A whole reply of Dume's own making, for `dume-echo`."""

    @abstractmethod
    def own_events(self, reply: Message) -> Iterator[bytes]:
        """The same reply as a stream."""

    def _as_parts(self, data: bytes) -> list[Raw]:
        if data.startswith(b"["):
            return list_of(Raw(data))
        return [] if data in (b"null", b'""') else [self._text_part(Raw(data))]

    def _text_part(self, text: str | Raw) -> Raw:
        return raw_of({"type": self.text_type, "text": text})


def openai_error(error: DumeError) -> Message:
    fallback = "invalid_request_error" if error.status < 500 else "server_error"
    kind = _OPENAI_ERROR_TYPES.get(error.status, fallback)
    return {"error": {"message": error.message, "type": kind, "param": None, "code": error.code}}


def nested(value: Any, *names: str) -> Any:
    """A field within fields, or None if the request has another shape."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def role_of(message: Message) -> str:
    role = message.get("role")
    if not isinstance(role, str):
        raise InvalidError("Each message needs a `role`.")
    return role


def checked_content(message: Message) -> Any:
    content = message.get("content")
    if type(content) is list:
        for part in content:
            is_text = type(part) is dict and part.get("type") in TEXT_TYPES
            if is_text and type(part.get("text")) is not str:
                raise InvalidError("A text part's `text` must be a string.")
    elif content is not None and type(content) is not str:
        raise InvalidError("A message's `content` must be a string or a list of parts.")
    return content


def _is_text(part: Raw) -> bool:
    value = value_of(part)
    return isinstance(value, dict) and is_text_part(value)
