"""A request is read the same whether or not an earlier one's messages were kept."""

import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dume.access.grant import OPEN_GRANT, Grant
from dume.access.incoming import Incoming
from dume.core.errors import InvalidError, TooLargeError
from dume.core.names import Entity
from dume.gateway.histories import Histories, read_request
from dume.gateway.prompt.compose import compose
from dume.gateway.prompt.edits import apply_edits
from dume.gateway.prompt.replay import Replay
from dume.gateway.prompt.state import Layout
from dume.gateway.turn.privacy import asks_for_privacy
from dume.gateway.turn.progress.done import progress_in
from dume.projects.layers import Layers
from dume.runtime import Runtime
from dume.settings import load_settings
from dume.store.contract import tenant_named
from dume.wire.body import MAX_PARTS, Body
from dume.wire.history import longest_repeat, read_prompt
from dume.wire.reply import Reply
from tests.gateway.test_compose import RED, Memory
from tests.support import chat
from tests.support.cli import Cli
from tests.support.turns import DIALECTS, ask_everything, turn_with

CHAT = DIALECTS["chat"]
WORDS = ("Go on.", "dume: set db=pg", "dume: private", "<private>x", '"messages": [ é\\', "\ud83d")
TOOLS = (
    ("read", {"path": "a.py"}),
    ("edit", {"path": "a.py"}),
    ("write_file", {"path": "b.py"}),
    ("todo_write", {"todos": [{"id": "1", "content": "Ship", "status": "pending"}]}),
    ("task_update", {"taskId": "1", "status": "completed"}),
)
STEP = st.tuples(
    st.sampled_from(["say", "say", "call", "call", "call", "cut", "rewrite", "change"]),
    st.sampled_from(WORDS[:-1] * 4 + WORDS[-1:]),
    st.sampled_from(TOOLS),
    st.sampled_from(["Done.", "Error: no such file"]),
)
SPELLINGS = ({}, {"separators": (",", ":")}, {"indent": 1})


def read(dialect, data, histories):
    return read_prompt(dialect, data, longest_repeat(dialect, data, histories))


def tool_exchange(api, id, name, arguments, result):
    if api == "responses":
        call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
        output = {"type": "function_call_output", "output": result}
        return [call | {"call_id": id}, output | {"call_id": id}]
    if api == "messages":
        use = {"type": "tool_use", "id": id, "name": name, "input": arguments}
        answer = {"type": "tool_result", "tool_use_id": id, "content": result}
        return [chat.assistant([use]), chat.user([answer])]
    call = {"id": id, "function": {"name": name, "arguments": json.dumps(arguments)}}
    answer = {"role": "tool", "tool_call_id": id, "content": result}
    return [chat.assistant(None, tool_calls=[call]), answer]


class Cache(dict):
    def first(self, keys):
        for key in keys:
            for held in reversed(self):
                if held.startswith(key):
                    return key, self[held]
        return None


def served(api, prompt, memory, layout, cache):
    """The upstream's bytes, and all else that the gateway takes from the request."""
    turn = turn_with(prompt, RED, b"tenant00", api)
    replay = Replay(turn.scope, prompt, api)
    composed = compose(turn, memory, layout, replay.find(cache))
    entries = replay.for_history(composed.edits, Reply(["Noted."]))
    cache.update(entries)
    marks = turn.marks
    return [
        apply_edits(turn.dialect, composed.prompt, composed.edits, {}).body,
        (entries, prompt.text_bytes(), prompt.has_reply, ask_everything(prompt)),
        (
            marks.slots,
            marks.of_conversation,
            asks_for_privacy(turn.speakers),
            turn.has_private_span,
        ),
        progress_in(prompt, marks.slots[0] if marks.slots else 0, None),
    ]


@settings(max_examples=120)
@given(
    st.sampled_from(list(DIALECTS)),
    st.lists(STEP, min_size=3, max_size=24),
    st.sampled_from(SPELLINGS),
    st.sampled_from([0, 0, 60]),
)
def test_the_upstream_gets_the_same_bytes(api, steps, spelling, window):
    dialect, memory = DIALECTS[api], Memory({"DB": "sqlite"})
    layout = Layout(350, 600, window_budget=window)
    messages, histories, caches = [chat.user("Fix the build. " * 20)], [], (Cache(), Cache())
    for number, (kind, words, (name, arguments), result) in enumerate(steps):
        if kind == "say":
            messages += [chat.assistant("Noted."), chat.user(words)]
        elif kind == "call":
            messages += tool_exchange(api, f"call_{number}", name, arguments, result)
        elif kind == "cut":
            del messages[max(len(messages) - 2, 1) :]
        elif kind == "rewrite":
            messages[len(messages) // 2] = messages[len(messages) // 2] | {"name": str(number)}
        else:
            memory.change(DB=f"v{number}")
        body = {"model": "m" * number, dialect.list_field: messages, "stream": number % 2 == 0}
        data = json.dumps(body, **spelling).encode()

        reading = read(dialect, data, histories)
        histories[:0] = filter(None, [reading.history])

        plain = served(api, dialect.read(Body(data)), memory, layout, caches[0])
        assert served(api, reading.prompt, memory, layout, caches[1]) == plain


LISTED = json.dumps([chat.user("Hello. " * 3000), chat.assistant("Hi."), chat.user("Go on.")])
KNOWN = read(CHAT, b'{"messages": %s}' % LISTED.encode(), []).history


def test_repeated_messages_are_not_read_again():
    longer = LISTED[:-1] + ', {"role": "assistant", "content": "Yes."}]'

    prompt = read(CHAT, b'{"a": 1, "messages": %s}' % longer.encode(), [KNOWN]).prompt

    assert list(map(id, prompt.items[1:4])) == list(map(id, KNOWN.items))
    assert prompt.items[4].content == "Yes."


@pytest.mark.parametrize(
    "body",
    [
        '{"metadata": {"messages": LIST}, "messages": [{"role": "user", "content": "Mine."}]}',
        '{"messages": LIST, "messages": [{"role": "user", "content": "Mine."}]}',
    ],
)
def test_a_known_list_elsewhere_in_the_body_is_not_the_conversation(body):
    prompt = read(CHAT, body.replace("LIST", LISTED).encode(), [KNOWN]).prompt

    assert [item.content for item in prompt.items[1:]] == ["Mine."]


@pytest.mark.parametrize("ending", [",]}", "{}]}", ", 1]}", "]", "]} x"])
def test_what_follows_known_messages_is_checked(ending):
    with pytest.raises(InvalidError):
        read(CHAT, f'{{"messages": {LISTED[:-1]}{ending}'.encode(), [KNOWN])


@pytest.mark.parametrize(
    "message",
    [chat.user("Hi."), chat.user("a" * 5000 + "🚀"), chat.user("Hi.") | {"ids": ["ab", 0.5] * 200}],
    ids=["short", "wide characters", "many values"],
)
def test_a_history_knows_how_much_it_holds(message):
    def grown(histories, count):
        body = {"messages": [*[message] * count, chat.user(f"Step {count}.")]}
        reading = read(CHAT, json.dumps(body).encode(), histories)
        reading.prompt.digest(count)
        return reading.history

    tracemalloc.start()
    history = grown([grown([grown([], 300)], 400)], 350)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()

    assert 0.5 < held / history.size < 1.1
    assert history.weight == grown([], 350).weight


def test_the_limit_on_values_counts_the_known_ones():
    half = chat.user("Hi.") | {"ids": [0] * (MAX_PARTS // 2)}
    known = read(CHAT, json.dumps({"messages": [half]}).encode(), []).history

    with pytest.raises(TooLargeError):
        read(CHAT, json.dumps({"messages": [half, half]}).encode(), [known])


def test_histories_are_bounded_kept_apart_and_cleared_by_forgetting(tmp_path):
    cli, entity = Cli(tmp_path), Entity.named("default")
    cli.ok("set", "db", "pg")

    def send(histories, text, grant=OPEN_GRANT):
        body = json.dumps(chat.body(text * 20_000)).encode()
        request = Incoming("POST", chat.PATH, "", {}, body, grant)
        reading = read_request(CHAT, request, histories.repeat_in(CHAT, request))
        histories.keep(reading, grant, Layers(entity), forgot_at=0)
        return reading.continues is not None

    with Runtime(load_settings(home=tmp_path)) as runtime:
        histories = Histories(runtime.store, max_bytes=130_000)
        assert [send(histories, "a"), send(histories, "a"), len(histories)] == [False, True, 1]
        assert not send(histories, "a", Grant(tenant_named("other"), "other"))
        for text in "bcd":
            send(histories, text)
        assert (len(histories), send(histories, "a")) == (3, False)

        histories.sweep()
        assert len(histories) == 3
        assert cli.process("forget", "--keys", "db").status == 0
        histories.sweep()
        assert len(histories) == 0
