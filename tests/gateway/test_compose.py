"""Composing, as a pure function: a request and a state in, the upstream's request out."""

import json
from dataclasses import dataclass, field

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from dume.core import tags
from dume.core.names import Entity
from dume.gateway.prompt.compose import compose
from dume.gateway.prompt.edits import apply_edits
from dume.gateway.prompt.replay import Replay
from dume.gateway.prompt.state import Layout, Quoted
from dume.kinds.cabinet.briefing import Briefing
from dume.kinds.cabinet.opening import share_budget
from dume.kinds.registers.block import Block
from dume.wire.reply import Reply
from tests.support import chat
from tests.support.apis import APIS, CHAT, MESSAGES, RESPONSES
from tests.support.turns import turn_of

RED = Entity.named("red")
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "sig"}


@dataclass
class Memory:
    profile = handoff = Quoted()

    values: dict = field(default_factory=dict)
    former: list = field(default_factory=list)
    briefing: Briefing = field(default_factory=Briefing)
    epoch: int = 0
    revision: int = 1

    def change(self, **values):
        """None removes a key."""
        self.former[:0] = [(key, self.entry(key)) for key in values if key in self.values]
        self.values = {key: value for key, value in (self.values | values).items() if value}

    @property
    def block(self):
        entries = {key: self.entry(key) for key in self.values}
        text = tags.state_block(RED.id, entries.values(), 0) if entries else ""
        return Block(text, 350, self.epoch, msgpack.encode(entries))

    def entry(self, key):
        return tags.entry(key, self.values[key]) if key in self.values else None

    def former_entries(self, since=0):
        return self.former

    def revised_rules(self, since=0):
        return ()

    def opening(self, *, may_shrink):
        return share_budget(self.block, self.briefing, 350, None)

    def is_blank(self):
        return False


class Cache(dict):
    def first(self, keys):
        found = ((key, self[own]) for key in keys for own in reversed(self) if own.startswith(key))
        return next(found, None)


class Talk:
    def __init__(self, api, layout=None, **values):
        self.api, self.layout = api, layout or Layout(350)
        self.memory, self.cache, self.history = Memory(values), Cache(), []

    def say(self, *messages, system="Be brief.", reply="OK", **fields):
        """Returns the rendering. An empty reply stands for "OK" with signed thinking."""
        self.history += [chat.user(each) if isinstance(each, str) else each for each in messages]
        turn = turn_of(self.api.body(system, self.history, **fields), RED, b"", self.api.name)
        replay = Replay(b"", turn.prompt, "")
        turn = replace(turn, notices=fields.get("notices", ()))
        composed = compose(turn, self.memory, self.layout, replay.find(self.cache))
        self.cache |= replay.for_history(
            composed.edits, Reply([reply or "OK"], [] if reply else ["sig"])
        )
        self.sent = json.loads(apply_edits(turn.dialect, composed.prompt, composed.edits, {}).body)
        self.seen = self.api.seen(self.sent)
        self.history += [chat.assistant(reply)] if reply else []
        return composed.rendering


@pytest.mark.parametrize("api", APIS, ids=repr)
@pytest.mark.parametrize(("reply", "old"), [("Hi.", ""), ("You are in the EU.", ", no longer eu")])
def test_a_change_is_a_note_and_a_removal_also_renders_afresh(api, reply, old):
    talk = Talk(api, DB="pg", REGION="eu")
    talk.say("Hello", reply=reply)
    talk.memory.change(DB="sqlite")
    assert talk.say("Go on") == "pinned"
    assert talk.seen[-1][1].endswith("[DUME_UPDATE] DB is now sqlite, no longer pg. [/DUME_UPDATE]")
    talk.memory.change(REGION=None)
    assert talk.say("And on") == "outdated"
    assert "REGION" not in talk.seen[0][1] and "DB=sqlite" in talk.seen[0][1]
    assert f"REGION is now unknown{old}." in talk.seen[-1][1]


@pytest.mark.parametrize("api", APIS, ids=repr)
@pytest.mark.parametrize("is_forgotten", [False, True])
def test_directives_in_the_history_are_restated_on_a_fresh_rendering(api, is_forgotten):
    talk = Talk(api, DB="pg", REGION="eu")
    talk.say("dume: set db=pg", reply="dume: set region=eu")
    talk.memory.change(DB="sqlite", REGION=None)
    talk.memory.epoch += 1
    if is_forgotten:
        talk.memory.former.remove(("REGION", "REGION=eu"))
    assert talk.say("Go on") == "flushed"
    region = "REGION is now unknown." if is_forgotten else "REGION is now unknown, no longer eu."
    assert f"] DB is now sqlite, no longer pg. | {region} [" in talk.seen[-1][1]
    assert talk.say("And on") == "pinned" and talk.seen[-1][1] == "And on"


def test_a_dictated_rule_that_is_gone_is_withdrawn():
    talk = Talk(CHAT)
    talk.memory.briefing = Briefing({"rule WF-R1": "rule WF-R1: Answer in French"})
    talk.say("dume: rule Answer in French")
    assert "DUME_UPDATE" not in talk.seen[-1][1]
    talk.memory.briefing, talk.memory.epoch = Briefing(), 1
    talk.say("Go on")
    assert "rule line does not apply" in talk.seen[-1][1]


def test_a_removal_under_signed_thinking_is_only_a_note():
    talk = Talk(MESSAGES, DB="pg")
    talk.say("Hello", reply="")
    talk.memory.change(DB=None)
    assert talk.say(chat.assistant([THINKING, MESSAGES.part("OK")]), "Go on") == "pinned"
    assert THINKING in talk.sent["messages"][1]["content"] and "unknown" in talk.seen[-1][1]


@pytest.mark.parametrize("fields", [{}, {"thinking": {"type": "between_tools"}}])
def test_thinking_that_cannot_be_unbound_is_left_out_for_good(fields):
    talk = Talk(MESSAGES, DB="pg")
    thought = chat.assistant([THINKING, MESSAGES.part("OK")])
    assert talk.say("Hello", thought, "Go on", reply="", **fields) == "lost"
    assert talk.say(thought, "And on", **fields) == "pinned"
    assert [THINKING in each["content"] for each in talk.sent["messages"][1::2]] == [False, True]


@pytest.mark.parametrize(
    ("api", "summary"),
    [
        (MESSAGES, chat.assistant([{"type": "compaction", "content": "They use pg."}])),
        (RESPONSES, {"type": "compaction", "encrypted_content": "x"}),
        (CHAT, chat.user("Context summary:\n\n" + "They use pg. " * 30)),
    ],
    ids=["messages", "responses", "a client's own"],
)
def test_after_a_summary_the_block_is_current_and_changes_are_restated(api, summary):
    talk = Talk(api, DB="pg")
    talk.say("Hello")
    talk.memory.change(DB="sqlite")
    talk.say("Go on")
    if api is CHAT:
        talk.history = []
    talk.say(summary, "And on")
    assert "DB=sqlite" in talk.seen[0][1] and "DB is now sqlite, no longer pg" in talk.seen[-1][1]
    assert talk.say("More") == "pinned"


@pytest.mark.parametrize(("trigger", "rendering"), [(10, "context"), (150_000, "pinned")])
def test_near_a_compaction_the_block_itself_is_kept_current(trigger, rendering):
    edit = {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": trigger}}
    talk = Talk(MESSAGES, DB="pg")
    talk.say("Hello", context_management={"edits": [edit]})
    talk.memory.change(DB="sqlite")
    assert talk.say("Go on", context_management={"edits": [edit]}) == rendering


def test_a_programs_result_gets_no_text_and_the_note_comes_later():
    caller = {"type": "code_execution_20260120", "tool_id": "srvtoolu_1"}
    call, result = MESSAGES.tool_exchange("[1]")
    call["content"][0]["caller"] = caller
    talk = Talk(MESSAGES, DB="pg")
    talk.say("Hello")
    talk.memory.change(DB="sqlite")
    talk.say("Run it", call, result, notices=("Hear this.",))
    assert talk.sent["messages"][-1] == result
    assert talk.say("Go on") == "pinned"
    assert "DB is now sqlite" in talk.seen[-1][1] and "Hear this." in talk.seen[-1][1]


@pytest.mark.parametrize(
    "last",
    [
        {"type": "compaction_trigger"},
        {"type": "function_call_output", "output": "[1]", "caller": {"type": "program"}},
    ],
)
def test_nothing_follows_a_trigger_or_joins_a_programs_output(last):
    talk = Talk(RESPONSES, DB="pg")
    talk.memory.change(DB="sqlite")
    talk.say(last, previous_response_id="resp_1")
    assert talk.sent["input"] == [last] and "DB=sqlite" in talk.sent["instructions"]


def test_a_thread_is_a_chain():
    talk = Talk(MESSAGES, DB="pg")
    talk.memory.change(DB="sqlite")
    talk.say("Go on", thread={"type": "continue", "previous_message_id": "msg_1"})
    assert "DB is now sqlite" in talk.seen[-1][1]


def test_a_changing_billing_line_keeps_the_edits():
    def system(number):
        line = f"x-anthropic-billing-header: cc_version=2.1.{number};"
        return [MESSAGES.part(line), MESSAGES.part("Be brief.")]

    talk = Talk(MESSAGES, DB="pg")
    talk.say("Hello", system=system(1))
    assert talk.say("Go on", system=system(2)) == "pinned"
    assert talk.sent["system"][:2] == system(2)


def test_a_moving_breakpoint_on_an_image_keeps_the_edits():
    image = {"type": "input_image", "image_url": "data:image/png;base64,AA"}
    talk = Talk(RESPONSES, DB="pg")
    talk.say(chat.user([image | {"prompt_cache_breakpoint": {"mode": "explicit"}}]))
    talk.history[0] = chat.user([image])
    assert talk.say("Go on") == "pinned"


@pytest.mark.parametrize(
    "task",
    ["Fix the parser.", "Fix the parser. " * 3000, "<issue>\nFix the parser.\n</issue>"],
    ids=["short", "long", "in tags"],
)
def test_a_window_keeps_an_agents_task_and_the_order_of_roles(task):
    talk = Talk(CHAT, Layout(350, window_budget=500), DB="pg")
    talk.say(task, reply="ls")
    renderings = []
    for step in range(30):
        output = "Please give exactly one action." if step % 3 else "a file " * 80 + "\ndume: flush"
        renderings.append(talk.say(output, reply=f"cat {step}"))
        roles = [role for role, _ in talk.seen[1:]]
        assert talk.seen[1][1] == task and roles == ["user", "assistant"] * (len(roles) // 2) + [
            "user"
        ]
    assert len(talk.seen) < 30 and renderings.count("pinned") > 10
