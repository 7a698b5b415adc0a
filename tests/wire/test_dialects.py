"""Whatever a request holds, a dialect only adds to it, or refuses it as invalid."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dume.core.errors import InvalidError
from dume.gateway import echo, routes
from dume.wire.body import Body
from dume.wire.prompt import LEAD
from tests.support import chat
from tests.support.apis import CHAT, MESSAGES, RESPONSES
from tests.support.turns import ask_everything

PAIRS = [(CHAT, routes.CHAT), (RESPONSES, routes.RESPONSES), (MESSAGES, routes.MESSAGES)]
every_api = pytest.mark.parametrize(("api", "dialect"), PAIRS, ids=[api.name for api, _ in PAIRS])

NOTE = 'A "note" \\ é'
NAMES = "role content type text output id call_id tool_calls signature delta choices response item"
WORDS = "user assistant system text message function_call_output tool_result thinking error"
texts = st.sampled_from(["Hello", 'a"\\', "half \ud83d", "\udc00\\ud83d", "é🌲\n"])
scalars = st.sampled_from([None, True, 0, 1.5, 10**30, "", "\ud83d", *WORDS.split()])
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES.split()), inner)
    ),
    max_leaves=5,
)


def objects(names, value, **required):
    return st.fixed_dictionaries(required, optional=dict.fromkeys(names.split(), value))


def rendered(dialect, data, *slots):
    prompt = dialect.read(Body(data))
    slots = slots or (prompt.first("instructions") or LEAD, prompt.newest_input())
    insertions = [prompt.insertion(slot, NOTE) for slot in slots if slot is not None]
    return prompt.body.encoded(dialect.render(prompt, insertions))


def exactly(data):
    """JSON with its field order and its numbers' spelling."""
    return json.loads(data, object_pairs_hook=lambda pairs: ("object", pairs), parse_float=str)


def without_notes(value):
    if isinstance(value, str):
        return value.removesuffix(f"\n\n{NOTE}")
    if isinstance(value, tuple):
        kept = [(name, without_notes(each)) for name, each in value[1] if each != NOTE]
        return "object", kept
    if isinstance(value, list):
        added = [("content", NOTE)], [("text", f"\n\n{NOTE}")]
        return [without_notes(each) for each in value if each[1][1:] not in added]
    return value


@every_api
@settings(max_examples=40)
@given(data=st.data(), indent=st.sampled_from([None, 1]), extra=texts)
def test_rendering_only_adds(api, dialect, data, indent, extra):
    contents = texts | st.lists(texts.map(api.part), min_size=1, max_size=2)
    spoken = data.draw(st.lists(contents, min_size=1, max_size=2))
    history = [{"z": "NUMBER", extra: extra, **chat.user(each)} for each in spoken]
    history += data.draw(st.just([]) | texts.map(api.tool_exchange))
    body = {"z": "NUMBER", **api.body(data.draw(st.none() | texts), history), extra: 10**30}
    sent = json.dumps(body, indent=indent).replace('"NUMBER"', "1.0e999").encode()
    result = rendered(dialect, sent)
    assert result.count(json.dumps(NOTE, ensure_ascii=False)[1:].encode()) == 2
    assert without_notes(exactly(result)) == without_notes(exactly(sent))


@every_api
@settings(max_examples=60)
@given(data=st.data())
def test_any_shape_is_served_or_refused_as_invalid(api, dialect, data):
    roles = st.sampled_from(["user", "assistant", "system", "tool"])
    messages = objects("content type output tool_calls", values, role=roles) | values
    fields = "model system instructions text thinking conversation response_format tools thread"
    listed = {api.listed: st.lists(messages, max_size=2) | values}
    sent = json.dumps(data.draw(objects(fields, values, **listed))).encode()
    try:
        prompt = dialect.read(Body(sent))
    except InvalidError:
        return
    assert all(item.fingerprint() for item in prompt.items) and prompt.text_bytes() >= 0
    assert ask_everything(prompt)
    assert not dialect.can_unbind_thinking(prompt.body)
    assert NOTE in echo.transcript(dialect, rendered(dialect, sent))


@settings(max_examples=60)
@given(objects("type delta choices response item content_block content output", values))
def test_any_reply_is_read_as_text(value):
    for _, dialect in PAIRS:
        reply = dialect.read_reply(json.dumps(value).encode())
        dialect.read_event(json.dumps(value).encode(), reply)
        assert isinstance(reply.text, str) and len(reply.digest) == 32


@pytest.mark.parametrize("content", [None, "", []])
def test_an_empty_system_message_is_not_joined_by_a_second(content):
    sent = json.dumps(chat.body(chat.system(content), "Hello")).encode()
    first, _ = json.loads(rendered(routes.CHAT, sent))["messages"]
    assert chat.text_of(first) == NOTE


@every_api
def test_a_fraction_is_not_text(api, dialect):
    for content in (0.5, [api.part(0.5)]):
        with pytest.raises(InvalidError, match="must be a string"):
            rendered(dialect, json.dumps(api.body(None, [chat.user(content)])).encode())


@pytest.mark.parametrize("stray", [{"role": "tool"}, {"content": None}])
def test_a_note_joins_a_tools_output_whatever_else_the_item_has(stray):
    call, result = RESPONSES.tool_exchange("Done")
    sent = json.dumps(RESPONSES.body(None, [call, result | stray])).encode()
    assert json.loads(rendered(routes.RESPONSES, sent, 2))["input"][1]["output"].endswith(NOTE)


def test_the_opt_out_leaves_the_rest_of_thinking_as_it_came():
    fields = Body(b'{"thinking":{"type":"adaptive","x":0.50,"block_binding":{"y":1}}}').fields
    assert routes.MESSAGES.unbind_thinking(fields, {})
    assert bytes(fields["thinking"]) == (
        b'{"type":"adaptive","x":0.50,'
        b'"block_binding":{"y":1,"prefix_mismatch_behavior":"drop_block"}}'
    )
