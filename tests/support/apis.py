"""The three APIs behind one interface: requests to send, replies to script, prompts to read.

Prompts are read here without any of Dume's code, so that a test judges what a model would see.
"""

import hashlib
import re
import uuid
from functools import cache

import anthropic
import openai

from tests.support import chat
from tests.support.replies import encode, event, json_reply, stream

MARKER = {"cache_control": {"type": "ephemeral"}}
_PIECE = re.compile(r"\[DUME_(STATE|UPDATE)[^\]]*\] (.*?) \[/DUME_\1\]")
_CHANGE = re.compile(r"(\w+) is now (.*?)(?:, no longer .*)?\.")


@cache
def sdk(module, url, key="dume-local"):
    http = module.DefaultHttpxClient(trust_env=False, verify=False)
    options = {"api_key": key, "max_retries": 0, "http_client": http}
    if module is openai:
        return openai.OpenAI(base_url=f"{url}/v1", **options)
    return anthropic.Anthropic(base_url=url, **options)


def told(texts):
    """The last thing said of each key: its value, or None if that it was removed."""
    last = {}
    for _, pieces in _PIECE.findall("\n".join(texts)):
        for piece in pieces.split(" | "):
            if change := _CHANGE.fullmatch(piece):
                last[change[1]] = None if change[2] == "unknown" else change[2]
            elif "=" in piece:
                key, _, last[key] = piece.partition("=")
            elif piece.endswith(" removed"):
                last[piece.removesuffix(" removed")] = None
    return last


def blocks(content):
    """Content as a model reads it: a string is one block, and cache markers are not text."""
    if isinstance(content, str):
        return [content]
    parts = [content] if isinstance(content, dict) else content or ()
    return [part.get("text") or encode(_unmarked(part)).decode() for part in parts]


def _unmarked(part):
    return {name: value for name, value in part.items() if name != "cache_control"}


def _named(kind, **fields):
    return event({"type": kind, **fields}, kind)


def _pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


class Api:
    text_type = "text"

    def __repr__(self):
        return self.name

    def part(self, text, **fields):
        return {"type": self.text_type, "text": text, **fields}

    def seen(self, body):
        """The prompt, as a list of (role, text)."""
        turns = [("system", body.get(self.lead))]
        listed = body.get(self.listed, [])
        for each in [chat.user(listed)] if isinstance(listed, str) else listed:
            turns.append(
                (each.get("role") or each["type"], each.get("content", each.get("output")))
            )
        return [(role, text) for role, content in turns for text in blocks(content)]

    def text(self, body):
        return "\n".join(text for _, text in self.seen(body))

    def told(self, body):
        return told([self.text(body)])

    def body(self, system, history, **fields):
        lead = {} if system is None else {self.lead: system}
        return {"model": "mock", **lead, self.listed: list(history), **fields}

    def default_reply(self, request):
        """Worded anew each time, as a sampled reply is."""
        return self.says(f"Reply {uuid.uuid4().hex}", streamed=bool(request.json.get("stream")))


class Chat(Api):
    name, path, lead, listed = "chat", chat.PATH, None, "messages"
    says = staticmethod(chat.says)
    tool_exchange = staticmethod(chat.tool_exchange)

    def body(self, system, history, **fields):
        lead = [] if system is None else [chat.system(system)]
        return super().body(None, [*lead, *history], **fields)

    def send(self, entity, body, streamed=False):
        """Through the SDK: the response's headers, and the reply as it joins the history."""
        calls = sdk(openai, entity.gateway.url).chat.completions.with_raw_response
        raw = calls.create(**body, stream=streamed, extra_headers={"X-Entity-ID": entity.name})
        if streamed:
            text = "".join(each.choices[0].delta.content or "" for each in raw.parse())
            return raw.headers, [chat.assistant(text)]
        return raw.headers, [raw.parse().choices[0].message.model_dump()]


class Responses(Api):
    name, path, lead, listed = "responses", "/v1/responses", "instructions", "input"
    text_type = "input_text"

    def tool_exchange(self, result):
        call = {"type": "function_call", "call_id": "call_1", "name": "read", "arguments": "{}"}
        return [call, {"type": "function_call_output", "call_id": "call_1", "output": result}]

    def says(self, text, *, streamed=False, cut_short=False, name="resp_1", thought=None):
        part = {"type": "output_text", "text": text, "annotations": []}
        item = {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}
        summary = [{"type": "summary_text", "text": thought}]
        thoughts = [{"type": "reasoning", "id": "rs_1", "summary": summary}] if thought else []
        status = "incomplete" if cut_short else "completed"
        whole = {"id": name, "object": "response", "status": status, "output": [*thoughts, item]}
        if not streamed:
            return json_reply(whole)
        index = len(thoughts)
        place = {"item_id": "msg_1", "output_index": index, "content_index": 0}
        events = [_named("response.created", response=whole | {"output": []})]
        for each in thoughts:
            events += [
                _named("response.output_item.added", output_index=0, item=each),
                _named("response.reasoning_summary_text.delta", output_index=0, delta=thought),
                _named("response.output_item.done", output_index=0, item=each),
            ]
        return stream(
            *events,
            _named("response.output_item.added", output_index=index, item=item | {"content": []}),
            _named("response.content_part.added", **place, part=part | {"text": ""}),
            *(_named("response.output_text.delta", **place, delta=each) for each in _pieces(text)),
            _named("response.output_text.done", **place, text=text),
            _named("response.output_item.done", output_index=index, item=item),
            _named(f"response.{status}", response=whole),
        )

    def send(self, entity, body, streamed=False):
        calls = sdk(openai, entity.gateway.url).responses.with_raw_response
        raw = calls.create(**body, stream=streamed, extra_headers={"X-Entity-ID": entity.name})
        response = list(raw.parse())[-1].response if streamed else raw.parse()
        return raw.headers, [item.model_dump(exclude_none=True) for item in response.output]


class Messages(Api):
    name, path, lead, listed = "messages", "/v1/messages", "system", "messages"

    def body(self, system, history, **fields):
        return super().body(system, history, max_tokens=50, **fields)

    def tool_exchange(self, result):
        call = {"type": "tool_use", "id": "toolu_1", "name": "read", "input": {}}
        answer = {"type": "tool_result", "tool_use_id": "toolu_1", "content": result}
        return [chat.assistant([call]), chat.user([answer])]

    def says(self, text, *, streamed=False, cut_short=False, thought=None, signature="sig"):
        thinking = {"type": "thinking", "thinking": thought, "signature": signature}
        content = [thinking, self.part(text)] if thought else [self.part(text)]
        stop = {"stop_reason": "max_tokens" if cut_short else "end_turn", "stop_sequence": None}
        usage = {"input_tokens": 5, "output_tokens": 2}
        head = {"id": "msg_1", "type": "message", "role": "assistant", "usage": usage}
        if not streamed:
            return json_reply({**head, "content": content, **stop})
        return stream(
            _named("message_start", message={**head, "content": []}),
            _named("ping"),
            *(each for pair in enumerate(content) for each in self._block_events(*pair)),
            _named("message_delta", delta=stop, usage=usage),
            _named("message_stop"),
        )

    def _block_events(self, index, block):
        names = [name for name in block if name != "type"]
        yield _named(
            "content_block_start", index=index, content_block=block | dict.fromkeys(names, "")
        )
        for name in names:
            for piece in [block[name]] if name == "signature" else _pieces(block[name]):
                delta = {"type": f"{name}_delta", name: piece}
                yield _named("content_block_delta", index=index, delta=delta)
        yield _named("content_block_stop", index=index)

    def send(self, entity, body, streamed=False):
        calls = sdk(anthropic, entity.gateway.url).messages
        options = {**body, "extra_headers": {"X-Entity-ID": entity.name}}
        if streamed:
            with calls.stream(**options) as events:
                headers, message = events.response.headers, events.get_final_message()
        else:
            raw = calls.with_raw_response.create(**options)
            headers, message = raw.headers, raw.parse()
        return headers, [chat.assistant([b.model_dump(exclude_none=True) for b in message.content])]


CHAT, RESPONSES, MESSAGES = APIS = Chat(), Responses(), Messages()


def serve_all(upstream):
    upstream.standing |= {api.path: api.default_reply for api in APIS}


def signing_upstream(request):
    """Signs thinking with a hash of all that precedes it, and checks that on replay."""
    body = request.json

    def signature(count):
        before = MESSAGES.seen({**body, "messages": body["messages"][:count]})
        return hashlib.sha256(encode(before)).hexdigest()

    binding = body["thinking"].get("block_binding", {}).get("prefix_mismatch_behavior")
    beta = "thinking-binding-controls-2026-08-01" in request.headers.get("anthropic-beta", "")
    mismatched = any(
        message["content"][0]["signature"] != signature(count)
        for count, message in enumerate(body["messages"])
        if message["role"] == "assistant"
    )
    if mismatched and not (binding == "drop_block" and beta):
        error = {"type": "invalid_request_error", "message": "Invalid signature in thinking block"}
        return json_reply({"type": "error", "error": error}, 400)
    own = signature(len(body["messages"]))
    return MESSAGES.says("OK", streamed=bool(body.get("stream")), thought="Hm.", signature=own)


class Conversation:
    """A client that keeps its history. `prompts` holds what the upstream saw on each turn."""

    def __init__(self, api, entity, upstream, system="Be brief.", **fields):
        self.api, self.entity, self.upstream = api, entity, upstream
        self.system, self.fields = system, fields
        self.history, self.prompts = [], []

    def say(self, *messages, streamed=False):
        """Returns `X-Dume-Prompt`. A message given as a string is the user's."""
        self.history += [chat.user(each) if isinstance(each, str) else each for each in messages]
        body = self.api.body(self.system, self.history, **self.fields)
        self.headers, reply = self.api.send(self.entity, body, streamed)
        self.history += reply
        self.prompts.append(self.api.seen(self.upstream.last.json))
        return self.headers["x-dume-prompt"]

    @property
    def extends(self):
        before, now = self.prompts[-2:]
        return now[: len(before)] == before

    @property
    def told(self):
        return told(text for _, text in self.prompts[-1])

    @property
    def text(self):
        return "\n".join(text for _, text in self.prompts[-1])
