"""A reply that calls one tool, in each API. Streamed, its arguments come in pieces."""

import json

from tests.support import chat
from tests.support.apis import CHAT, RESPONSES
from tests.support.replies import event, json_reply, stream


def tool_call(api, arguments, *, streamed=False):
    text = json.dumps(arguments)
    pieces = [text[start : start + 7] for start in range(0, len(text), 7)]
    if api is CHAT:
        return _chat(pieces) if streamed else _whole_chat(text)
    if api is RESPONSES:
        item = {"type": "function_call", "call_id": "call_1", "name": "task", "arguments": text}
        whole = {"id": "resp_1", "status": "completed", "output": [item]}
        done = event({"type": "response.completed", "response": whole})
        return stream(done) if streamed else json_reply(whole)
    block = {"type": "tool_use", "id": "toolu_1", "name": "task", "input": arguments}
    if not streamed:
        return json_reply({"content": [block], "stop_reason": "tool_use"})
    deltas = ({"type": "input_json_delta", "partial_json": each} for each in pieces)
    return stream(
        event({"type": "content_block_start", "content_block": block | {"input": {}}}),
        *(event({"type": "content_block_delta", "delta": each}) for each in deltas),
        event({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
        event({"type": "message_stop"}),
    )


def _whole_chat(text):
    call = chat.TOOL_CALL | {"function": {"name": "task", "arguments": text}}
    return chat.completion(chat.choice(None, finish_reason="tool_calls", tool_calls=[call]))


def _chat(pieces):
    calls = ({"index": 0, "function": {"arguments": each}} for each in pieces)
    chunks = (chat.chunk({"tool_calls": [each]}) for each in calls)
    return stream(*chunks, chat.finish("tool_calls"), chat.DONE)
