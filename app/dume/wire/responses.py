"""OpenAI's Responses API."""

import re
import time
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct

from dume.core.errors import DumeError
from dume.wire.body import Body, Fields, Rendered, encode, is_string, joined, raw_of, value_of
from dume.wire.calls import responses_call
from dume.wire.dialect import Dialect, checked_content, nested, role_of
from dume.wire.prompt import Insertion, Item, Message, Prompt, Role, ids_in, texts_of
from dume.wire.reply import Reply
from dume.wire.sse import format_event

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}
_RESULTS = ("_output", "_response")
_TEXT_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_SETTINGS = (
    *("additional_tools", "compaction_trigger", "configuration_update"),
    *("current_time_reminder", "reasoning_deadline"),
)
_FETCHING = (
    *("agent_message", "code_interpreter_call", "file_search_call"),
    *("item_reference", "mcp_call", "web_search_call"),
)
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_CALL_DELTAS = ("response.function_call_arguments.delta", "response.custom_tool_call_input.delta")
_NULL = raw_of(None)


class _Response(Struct):
    id: str | None = None
    status: str | None = None
    error: Any = None
    output: list[Message] | None = None
    usage: Any = None


class _Event(Struct):
    type: str = ""
    delta: Any = None
    output_index: int | None = None
    item: Message | None = None
    response: _Response | None = None
    error: Any = None


_decode_response = msgspec.json.Decoder(_Response).decode
_decode_event = msgspec.json.Decoder(_Event).decode


class Responses(Dialect):
    name = "responses"
    last_event_mark = re.compile("|".join(_LAST_EVENTS).encode())
    list_field = "input"
    lead_field = "instructions"
    text_type = "input_text"
    needs_messages = False  # a chain or a stored prompt may hold them all

    def read(self, body: Body, known: Sequence[Item] = ()) -> Prompt:
        prompt = super().read(body, known)
        conversation = body.get("conversation")
        chain = body.get("previous_response_id") or nested(conversation, "id") or conversation
        prompt.chain = chain if isinstance(chain, str) else None
        prompt.chainable = body.get("store") is not False
        prompt.refuses_notes = _refuses_notes(prompt.items)
        prompt.may_be_cut = body.get("truncation") == "auto" or bool(body.get("context_management"))
        return prompt

    def messages(self, body: Body) -> list[Message]:
        raw = body.fields.get("input")
        if raw is None or raw == _NULL:
            return []
        if is_string(raw):
            return [{"role": "user", "content": body.get("input")}]
        return super().messages(body)

    def read_message(self, message: Message) -> Item:
        kind = str(message.get("type") or ("message" if "role" in message else "item_reference"))
        if kind == "message":
            role = _ROLES.get(role_of(message), "instructions")
            return Item(role, message, checked_content(message))
        if kind.endswith(_RESULTS):
            return Item("tool", message, "" if _is_closed(message) else message["output"])
        if kind in _SETTINGS:
            return Item("instructions", message, None)
        ids = ids_in([message], "call_id")
        compacts, fetched = kind == "compaction", kind in _FETCHING
        return Item("assistant", message, None, ids, compacts=compacts, fetched=fetched)

    def wants_json(self, body: Body) -> bool:
        return nested(body.get("text"), "format", "type") in ("json_object", "json_schema")

    def insert_in_list(
        self, fields: Rendered, insertions: list[Insertion], ends: list[int]
    ) -> None:
        given = joined(fields.get("input", _NULL))
        if given == _NULL:
            fields["input"] = raw_of([])
        if is_string(given):
            for insertion in insertions:
                given = self.extended(given, Insertion(1, insertion.text, False))
            fields["input"] = given
        else:
            super().insert_in_list(fields, insertions, ends)

    def content_field(self, message: Fields) -> str:
        return "output" if value_of(message.get("type", _NULL)) in _TEXT_OUTPUTS else "content"

    def with_insertions(self, raw: Raw, insertions: list[Insertion]) -> bytes:
        """An item that takes no text is followed by a message for each."""
        if not _is_closed(value_of(raw)):
            return super().with_insertions(raw, insertions)
        added = (encode({"role": "user", "content": each.text}) for each in insertions)
        return b",".join([bytes(raw), *added])

    def apply_event(self, data: bytes, reply: Reply) -> None:
        event = _decode_event(data)
        if event.type == "response.output_text.delta":
            reply.texts += texts_of(event.delta)
        elif event.type in _CALL_DELTAS:
            reply.extend_call(event.output_index, event.delta)
        elif event.type == "response.output_item.added" and event.item:
            if call := responses_call(event.item):
                reply.begin_call(event.output_index, call)
        elif event.type == "response.output_item.done" and event.item:
            reply.texts.append("\n")
            reply.ids += ids_in([event.item], "call_id")
            _apply_item(event.item, reply)
        elif event.type in _LAST_EVENTS:
            reply.finished = reply.closed = True
            reply.flawed |= event.type != "response.completed"
            _apply(event.response or _Response(), reply)
        elif event.type == "error" or event.error:
            reply.end_in_error()

    def apply_reply(self, data: bytes, reply: Reply) -> None:
        _apply(_decode_response(data), reply)

    def error_event(self, error: DumeError) -> bytes:
        # The SDK raises only for the nested `error`; the API's own event has the flat fields.
        body = self.error_body(error)
        return format_event({**body["error"], "type": "error", **body}, "error")

    def own_reply(self, model: str, text: str) -> Message:
        part = {"type": "output_text", "text": text, "annotations": []}
        name = uuid.uuid4().hex
        item = {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": [part]}
        return {
            "id": f"resp_{name}",
            "object": "response",
            "created_at": int(time.time()),
            "model": model,
            "status": "completed",
            "output": [{**item, "status": "completed"}],
            "parallel_tool_calls": False,
            "tool_choice": "none",
            "tools": [],
        }

    def own_events(self, reply: Message) -> Iterator[bytes]:
        item = reply["output"][0]
        part = item["content"][0]
        place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        events: dict[str, Message] = {
            "created": {"response": {**reply, "status": "in_progress", "output": []}},
            "output_item.added": {"output_index": 0, "item": {**item, "content": []}},
            "content_part.added": {**place, "part": {**part, "text": ""}},
            "output_text.delta": {**place, "delta": part["text"], "logprobs": []},
            "output_text.done": {**place, "text": part["text"], "logprobs": []},
            "content_part.done": {**place, "part": part},
            "output_item.done": {"output_index": 0, "item": item},
            "completed": {"response": reply},
        }
        for number, (name, fields) in enumerate(events.items()):
            kind = f"response.{name}"
            yield format_event({"type": kind, "sequence_number": number, **fields}, kind)


def _is_closed(item: Message) -> bool:
    """A result that holds no free text, such as a screenshot. A note follows it as a message."""
    kind = str(item.get("type"))
    has_text = kind in _TEXT_OUTPUTS and isinstance(item.get("output"), str | list)
    return kind.endswith(_RESULTS) and not has_text


def _refuses_notes(items: list[Item]) -> bool:
    """A result that a program reads must stay as it is, and a compaction's trigger come last."""
    last = next((item for item in reversed(items) if item.role != "instructions"), None)
    if last is None or last.role == "assistant":
        return items[-1].message.get("type") == "compaction_trigger"
    return bool(nested(last.message, "caller", "type") == "program")


def _apply_item(item: Message, reply: Reply) -> None:
    reply.fetched |= item.get("type") in _FETCHING
    reply.compacts |= item.get("type") == "compaction"
    if isinstance(arguments := item.get("arguments"), str):
        reply.arguments.append(arguments)
    elif isinstance(text := item.get("input"), str):  # a custom tool's, which is not JSON
        reply.arguments.append(encode(text).decode())
    if call_id := item.get("call_id"):
        # The whole call replaces its pieces. With an output here, the upstream has run it itself.
        reply.calls = [call for call in reply.calls if call.id != call_id]
    if call := responses_call(item):
        reply.begin_call(None, call)


def _apply(response: _Response, reply: Reply) -> None:
    reply.chain = response.id
    reply.take_usage(response.usage, "input_tokens", "output_tokens")
    reply.flawed |= response.status not in (None, "completed")
    if response.error or response.status == "failed":
        reply.end_in_error()
    if response.output:  # it repeats what the deltas said
        messages = [item for item in response.output if item.get("type") == "message"]
        reply.texts = ["".join(texts_of(item.get("content"))) + "\n" for item in messages]
        reply.ids = list(ids_in(response.output, "call_id"))
        reply.arguments = []
        reply.calls = []
        for item in response.output:
            _apply_item(item, reply)
