"""OpenAI's Chat Completions."""

import re
import time
import uuid
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from dume.core.errors import DumeError
from dume.wire.body import Body, Rendered, encode, pieces_of
from dume.wire.calls import chat_call
from dume.wire.dialect import Dialect, checked_content, nested, role_of
from dume.wire.prompt import Insertion, Item, Message, Role, ids_in, parts_of, texts_of
from dume.wire.reply import Reply
from dume.wire.sse import format_event

_ROLES: dict[str, Role] = {
    "system": "instructions",
    "developer": "instructions",
    "user": "user",
    "assistant": "assistant",
}
_CLEAN_FINISHES = ("stop", "tool_calls", "function_call")


class _Said(Struct, gc=False):
    content: Any = None
    tool_calls: Any = None
    annotations: Any = None  # the pages that a search has found


class _Choice(Struct, gc=False):
    index: int | None = 0
    delta: _Said | None = None
    message: _Said | None = None
    finish_reason: str | None = None


class _Completion(Struct, gc=False):
    choices: list[_Choice] | None = None
    error: Any = None
    usage: Any = None


_decode = msgspec.json.Decoder(_Completion).decode


class ChatCompletions(Dialect):
    name = "chat"
    last_event_mark = re.compile(rb"\[DONE]")

    def read_message(self, message: Message) -> Item:
        role, content = _ROLES.get(role_of(message), "tool"), checked_content(message)
        if content is None and role == "instructions":
            content = ""  # it still takes the block: some templates refuse a second one
        item = Item(role, message, content)
        if "tool_calls" in message:
            item.reply_ids = ids_in(parts_of(message["tool_calls"]), "id")
        return item

    def wants_json(self, body: Body) -> bool:
        return nested(body.get("response_format"), "type") in ("json_object", "json_schema")

    def insert_lead(self, fields: Rendered, insertion: Insertion) -> None:
        added = encode({"role": "system", "content": insertion.text})
        opening, *rest = pieces_of(fields["messages"])
        fields["messages"] = [b"[", added, b",", memoryview(opening)[1:], *rest]

    def apply_event(self, data: bytes, reply: Reply) -> None:
        if data.startswith(b"[DONE]"):
            reply.closed = True
        else:
            self.apply_reply(data, reply)

    def apply_reply(self, data: bytes, reply: Reply) -> None:
        completion = _decode(data)
        if completion.error:
            reply.end_in_error()
        if completion.usage:
            reply.take_usage(completion.usage, "prompt_tokens", "completion_tokens")
        for choice in completion.choices or ():
            if choice.index:
                continue
            if said := choice.delta or choice.message:
                reply.texts += texts_of(said.content)
                if said.annotations:
                    reply.fetched = True
                if said.tool_calls:
                    calls = parts_of(said.tool_calls)
                    reply.ids += ids_in(calls, "id")
                    reply.arguments += map(_arguments, calls)
                    for call in calls:
                        _apply_call(call, reply)
            if choice.finish_reason:
                reply.finished = True
                reply.flawed |= choice.finish_reason not in _CLEAN_FINISHES

    def error_event(self, error: DumeError) -> bytes:
        return format_event(self.error_body(error))

    def own_reply(self, model: str, text: str) -> Message:
        message = {"role": "assistant", "content": text}
        return {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
        }

    def own_events(self, reply: Message) -> Iterator[bytes]:
        head = {**reply, "object": "chat.completion.chunk", "usage": None}
        for delta, finish in ((reply["choices"][0]["message"], None), ({}, "stop")):
            choice: Message = {"index": 0, "delta": delta, "finish_reason": finish}
            yield format_event({**head, "choices": [choice]})
        yield b"data: [DONE]\n\n"


def _apply_call(part: Message, reply: Reply) -> None:
    """Some servers give all calls one index or none, and some repeat the name in each piece."""
    call = chat_call(part)
    index = part["index"] if type(part.get("index")) is int else None
    current = reply.open_calls.get(index)
    if current is None:
        is_new = True
    elif call.id:
        is_new = bool(call.name) and call.id != current.id
    else:
        is_new = bool(call.name) and (index is None or call.name != current.name)
    if is_new:
        reply.begin_call(index, call)
    else:
        reply.extend_call(index, call.arguments)


def _arguments(call: Message) -> str:
    """Some servers send an object in place of its JSON."""
    arguments = nested(call, "function", "arguments") or ""
    return arguments if isinstance(arguments, str) else encode(arguments).decode()
