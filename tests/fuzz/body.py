"""A body is refused by name, or is passed on unchanged and has a fingerprint for its meaning."""

import json
from contextlib import suppress

from dume.core.errors import DumeError, InvalidError
from dume.wire.body import MAX_DEPTH, Body, check_depth
from tests.fuzz.sse import DIALECTS
from tests.support.turns import ask_everything

WORDS = ["\\ud83d", "\\udc00", "\\ufdd0\\ufdd1", "\\\\", '\\"', "[" * 99, "]" * 99, "1e999", "null"]
WORDS += ['"cache_control":{},', '"type":"message",', '"id":"a",', '"output":"a",', '"role":1,']
_TEXT = {"type": "text", "text": "!set a=b", "cache_control": {}}
_MESSAGES = [
    {"role": "system", "content": "Be brief"},
    {"role": "assistant", "content": [{"type": "thinking", "signature": "s"}], "tool_calls": [{}]},
    {"role": "user", "content": [{"type": "tool_result", "content": [_TEXT]}, _TEXT]},
]
_ITEMS = [{"type": "function_call_output", "output": "a"}, {"role": "user", "content": "b"}]
_DEEP = json.loads("[" * (MAX_DEPTH - 3) + "]" * (MAX_DEPTH - 3))
SEEDS = [
    {"model": "m", "system": [_TEXT], "messages": _MESSAGES, "thinking": {"type": "enabled"}},
    {"instructions": "a", "input": _ITEMS, "conversation": {"id": "c"}, "tools": [{"a": "b"}]},
    {"input": "Hi \ud83d", "text": {"format": {"type": "json_object"}}},
    {"messages": [{"role": "user", "content": "a", "x": _DEEP}], "tools": [[_DEEP]]},
]


def prepare(_folder):
    return [json.dumps(seed).encode() for seed in SEEDS], check


def check(data):
    for dialect in DIALECTS:
        with suppress(DumeError):
            _converse(dialect, data)
    with suppress(ValueError, RecursionError):
        depth = _depth(_parsed(data))
        try:
            check_depth(data)
        except InvalidError:
            assert depth > MAX_DEPTH
        else:
            assert depth <= MAX_DEPTH


def _converse(dialect, data):
    prompt = dialect.read(body := Body(data))
    ask_everything(prompt), prompt.text_bytes()
    for item in prompt.items[1:]:
        assert item.fingerprint() == dialect.read_message(_in_parts(item.message)).fingerprint()
    slots = {0, prompt.first("instructions"), prompt.newest_input()} - {None}
    fields = dialect.render(prompt, [prompt.insertion(slot, "Added") for slot in slots])
    assert body.encoded(fields).count(b"Added") >= len(slots)
    if signed := [slot for slot, item in enumerate(prompt.items) if item.signed]:
        dialect.drop_thinking(dict(body.fields), signed)
    if dialect.can_unbind_thinking(body):
        dialect.unbind_thinking(fields, {})
    with suppress(UnicodeError, RecursionError):  # in a field that Dume does not read
        assert _by_name(body.encoded(body.fields)) == _by_name(data)
        assert _parsed(body.encoded(fields))


def _in_parts(message):
    texts = (name for name in ("content", "output") if isinstance(message.get(name), str))
    return message | {name: [_TEXT | {"text": message[name]}] for name in texts}


def _parsed(data):
    """An object is a list of its values, so that those of a repeated name count too."""
    return json.loads(data.decode(), object_pairs_hook=lambda pairs: [v for _, v in pairs])


def _by_name(data):
    return list(json.loads(data.decode(), parse_float=str, parse_int=str).items())


def _depth(value):
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
