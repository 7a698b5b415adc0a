"""Anthropic's Messages API."""

import re
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from dume.core.errors import DumeError
from dume.wire.body import Body, Rendered, encode, fields_of, joined, raw_of, value_of
from dume.wire.calls import messages_call
from dume.wire.dialect import Dialect, checked_content, nested, role_of
from dume.wire.prompt import Item, Message, Prompt, Role, ids_in, is_text_part, parts_of, texts_of
from dume.wire.reply import Reply, count_in
from dume.wire.sse import format_event

BINDING_BETA = "thinking-binding-controls-2026-08-01"

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}
_CLEAN_STOPS = ("end_turn", "tool_use", "stop_sequence")
_USUAL_TRIGGER_TOKENS = 150_000
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
}


class _Delta(Struct):
    text: str | None = None
    signature: str | None = None
    partial_json: str | None = None
    stop_reason: str | None = None


class _Event(Struct):
    """An event, or a whole message."""

    type: str = ""
    id: Any = None
    delta: _Delta | None = None
    content_block: Message | None = None
    content: list[Message] | None = None
    stop_reason: str | None = None
    message: Any = None
    usage: Any = None


_decode = msgspec.json.Decoder(_Event).decode


class Messages(Dialect):
    name = "messages"
    last_event_mark = re.compile(b"message_stop")
    lead_field = "system"

    def read(self, body: Body, known: Sequence[Item] = ()) -> Prompt:
        prompt = super().read(body, known)
        thread = body.get("thread")
        chain = nested(thread, "previous_message_id")
        prompt.chain = chain if isinstance(chain, str) else None
        prompt.chainable = thread is not None
        prompt.binds_chain = prompt.chain is not None
        prompt.refuses_notes = _answers_a_program(prompt.items)
        prompt.may_be_cut = _may_be_compacted(body)
        return prompt

    def read_message(self, message: Message) -> Item:
        role, content = _ROLES.get(role_of(message), "instructions"), checked_content(message)
        if role == "instructions":  # the block belongs in `system`, not in one for a single turn
            return Item(role, message, None)
        item = Item(role, message, content)
        blocks = parts_of(content)
        kinds = [block.get("type") for block in blocks]
        if item.role == "assistant":
            item.reply_ids = ids_in(blocks, "id", "signature")
            item.signed = "thinking" in kinds or "redacted_thinking" in kinds
            item.compacts = "compaction" in kinds
            item.fetched = any(map(_is_fetched, kinds))
        elif "tool_result" in kinds and "text" not in kinds:
            item.role = "tool"
        return item

    def wants_json(self, body: Body) -> bool:
        return bool(nested(body.get("output_config"), "format") or body.get("output_format"))

    def can_unbind_thinking(self, body: Body) -> bool:
        return nested(body.get("thinking"), "type") in ("enabled", "adaptive")

    def unbind_thinking(self, fields: Rendered, headers: dict[str, str]) -> bool:
        thinking = value_of(joined(fields["thinking"]))
        if nested(thinking, "block_binding", "prefix_mismatch_behavior"):
            return False  # the client has chosen
        given = fields_of(joined(fields["thinking"]))
        has_binding = isinstance(nested(thinking, "block_binding"), dict)
        binding = fields_of(given["block_binding"]) if has_binding else {}
        binding["prefix_mismatch_behavior"] = raw_of("drop_block")
        fields["thinking"] = raw_of({**given, "block_binding": binding})
        betas = headers.get("anthropic-beta", "")
        if BINDING_BETA not in betas:
            headers["anthropic-beta"] = f"{betas},{BINDING_BETA}".removeprefix(",")
        return True

    def apply_event(self, data: bytes, reply: Reply) -> None:
        event = _decode(data)
        if event.usage:
            _apply_usage(event.usage, reply)
        if delta := event.delta:
            reply.texts += texts_of(delta.text)
            reply.ids += texts_of(delta.signature)
            if delta.partial_json is not None:
                reply.arguments.append(delta.partial_json)
                reply.extend_call(None, delta.partial_json)
            _apply_stop(delta.stop_reason, reply)
        elif event.content_block:
            _apply_block(event.content_block, reply)
        elif event.type == "message_start":
            _apply_input(nested(event.message, "usage"), reply)  # its output is a placeholder
            reply.chain = next(iter(texts_of(nested(event.message, "id"))), None)
        elif event.type == "message_stop":
            reply.closed = True
        elif event.type == "error":
            reply.end_in_error()

    def apply_reply(self, data: bytes, reply: Reply) -> None:
        message = _decode(data)
        reply.chain = next(iter(texts_of(message.id)), None)
        for block in message.content or ():
            _apply_block(block, reply)
        _apply_stop(message.stop_reason, reply)
        _apply_usage(message.usage, reply)

    def error_body(self, error: DumeError) -> Message:
        kind = _ERROR_TYPES.get(error.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": error.message}}

    def error_event(self, error: DumeError) -> bytes:
        return format_event(self.error_body(error), "error")

    def own_reply(self, model: str, text: str) -> Message:
        return {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }

    def own_events(self, reply: Message) -> Iterator[bytes]:
        delta = {**reply["content"][0], "type": "text_delta"}
        stop = {"stop_reason": "end_turn", "stop_sequence": None}
        events: dict[str, Message] = {
            "message_start": {"message": {**reply, "content": [], "stop_reason": None}},
            "content_block_start": {"index": 0, "content_block": {"type": "text", "text": ""}},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": stop, "usage": reply["usage"]},
            "message_stop": {},
        }
        for name, fields in events.items():
            yield format_event({"type": name, **fields}, name)


def _apply_block(block: Message, reply: Reply) -> None:
    # Citations split one sentence over several text blocks, so only other blocks end a line.
    reply.texts.append(block["text"] if is_text_part(block) else "\n")
    reply.ids += ids_in([block], "id", "signature")
    reply.fetched |= _is_fetched(block.get("type"))
    reply.compacts |= block.get("type") == "compaction"
    if arguments := block.get("input"):
        reply.arguments.append(encode(arguments).decode())
    reply.open_calls.clear()  # blocks come one after another
    if block.get("type") == "tool_use":
        reply.begin_call(None, messages_call(block))


def _is_fetched(kind: object) -> bool:
    return isinstance(kind, str) and kind.endswith("_tool_result")


def _answers_a_program(items: list[Item]) -> bool:
    """The results of calls that the model's own code made may have no text beside them."""
    newest_first = (item for item in reversed(items) if item.role != "instructions")
    last, before = next(newest_first, None), next(newest_first, None)
    if last is None or before is None or last.role != "tool":
        return False
    callers = (nested(block, "caller", "type") for block in parts_of(before.content))
    return any(caller not in (None, "direct") for caller in callers)


def _may_be_compacted(body: Body) -> bool:
    for edit in parts_of(nested(body.get("context_management"), "edits")):
        if str(edit.get("type")).startswith("compact_"):
            trigger = count_in(edit.get("trigger"), "value") or _USUAL_TRIGGER_TOKENS
            size = sum(len(raw) for raw in body.fields.values())
            # A thread's size is not known, and no text has fewer than two bytes a token.
            return "thread" in body.fields or size > 2 * trigger
    return False


def _apply_usage(usage: Any, reply: Reply) -> None:
    _apply_input(usage, reply)
    reply.tokens_out = count_in(usage, "output_tokens") or reply.tokens_out


def _apply_input(usage: Any, reply: Reply) -> None:
    """`input_tokens` leaves out the cache. A stream's later counts replace its earlier ones."""
    uncached = reply.tokens_in - reply.tokens_cached - reply.tokens_cache_written
    cached = count_in(usage, "cache_read_input_tokens") or reply.tokens_cached
    written = count_in(usage, "cache_creation_input_tokens") or reply.tokens_cache_written
    reply.tokens_in = (count_in(usage, "input_tokens") or uncached) + cached + written
    reply.tokens_cached, reply.tokens_cache_written = cached, written


def _apply_stop(reason: str | None, reply: Reply) -> None:
    if reason:
        reply.finished = True
        reply.flawed |= reason not in _CLEAN_STOPS
