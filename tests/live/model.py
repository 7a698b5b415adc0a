"""A scripted model that works as an agent's would, over any of the three APIs."""

import json
from itertools import count

from tests.support import chat
from tests.support.replies import event, stream

ANSWER = "All done here."
SUBAGENT_HEADERS = ("x-claude-code-agent-id", "x-openai-subagent", "x-parent-session-id")
_ids = count(1)


def play_agent(upstream, *tool_calls, meanwhile=None, answer=ANSWER):
    """Make each tool call in turn, then answer. Subagents and titles just get the answer.

    A call is a name, arguments and perhaps a namespace, or a function from the request to those.
    `meanwhile` runs just before a tool call is sent to the client.
    """
    waiting = list(tool_calls)

    def reply(request):
        may_call = request.json.get("tools") and not from_subagent(request)
        call = waiting.pop(0) if waiting and may_call else None
        if callable(call):
            call = call(request)
        if call and meanwhile:
            meanwhile()
        return _REPLIES[request.path.partition("?")[0]](request, call, answer)

    upstream.standing |= dict.fromkeys(_REPLIES, reply)


def from_subagent(request):
    return any(name in request.headers for name in SUBAGENT_HEADERS)


def turns(upstream):
    """The requests that offer tools, as those for a title do not; or all, if none does."""
    return [request for request in upstream.calls if request.json.get("tools")] or upstream.calls


def _chat_reply(request, call, answer):
    if call is None:
        return chat.says(answer, streamed=bool(request.json.get("stream")))
    function = {"name": call[0], "arguments": json.dumps(call[1])}
    change = {
        "role": "assistant",
        "tool_calls": [chat.TOOL_CALL | {"index": 0, "function": function}],
    }
    return stream(chat.chunk(change), chat.finish("tool_calls"), chat.DONE)


def _responses_reply(_request, call, answer):
    if call is None:
        text = {"type": "output_text", "text": answer, "annotations": []}
        item = {"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}
    else:
        item = {"type": "function_call", "id": f"fc_{next(_ids)}", "call_id": f"call_{next(_ids)}"}
        item |= {"name": call[0], "arguments": json.dumps(call[1])}
        item |= {"namespace": call[2]} if call[2:] else {}
    response = {"id": "resp_1", "object": "response", "status": "completed", "output": [item]}
    return _events(
        {
            "type": "response.created",
            "response": response | {"status": "in_progress", "output": []},
        },
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response},
    )


def _messages_reply(request, call, answer):
    if call is None:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": answer}
    else:
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    stop = "tool_use" if call else "end_turn"
    usage = {"input_tokens": 5, "output_tokens": 2}
    message = {"type": "message", "id": f"msg_{next(_ids)}", "role": "assistant", "content": []}
    message |= {"model": request.json["model"], "usage": usage}
    return _events(
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    )


def _events(*events):
    return stream(*(event(data, data["type"]) for data in events))


_REPLIES = {
    chat.PATH: _chat_reply,
    "/v1/responses": _responses_reply,
    "/v1/messages": _messages_reply,
}
