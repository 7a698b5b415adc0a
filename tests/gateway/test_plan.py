"""Random conversations over a real store and pin table: never stale, and append-only."""

import json
import random
import re
import time
import uuid
from collections import Counter
from dataclasses import dataclass, field

import pytest

from dume.core.names import Entity
from dume.gateway.prompt.compose import after_reply, compose
from dume.gateway.prompt.edits import apply_edits
from dume.gateway.prompt.replay import Replay
from dume.gateway.prompt.state import Layout
from dume.gateway.saved import SavedCache
from dume.gateway.stored_state import StoredState
from dume.kinds.registers.block import start_epoch
from dume.projects.layers import Layers
from dume.records.forget import Forget
from dume.runtime import Runtime
from dume.settings import Settings
from tests.support import chat
from tests.support.apis import APIS, CHAT, MESSAGES, RESPONSES, told
from tests.support.changes import author, records_of, with_registers
from tests.support.turns import turn_of

TENANT = bytes(range(8))
KEYS = ["DB", "REGION", "OWNER", "PORT", "A_RATHER_LONG_KEY"]
VALUES = ["alpha", "beta", "gamma", "a value of several more words"]
_DIRECTIVE = re.compile(r"(?m)^dume: (?:global )?(?:set (\w+)=(.*)|unset (\w+))$")


@dataclass
class Talk:
    history: list = field(default_factory=list)
    seen: list = field(default_factory=list)  # its last prompt
    causes: set = field(default_factory=set)  # what has happened since that may change the prefix
    chain: str | None = None


def believed(seen):
    """The last that a reader finds of each key, in Dume's text, directives and summaries."""

    def as_entry(directive):
        piece = f"{directive[3]} removed" if directive[3] else f"{directive[1]}={directive[2]}"
        return f"[DUME_UPDATE] {piece} [/DUME_UPDATE]"

    def readable(text):
        is_summary = text.startswith('{"type": "compaction"')
        return json.loads(text)["content"] if is_summary else _DIRECTIVE.sub(as_entry, text)

    return told(readable(text) for _, text in seen)


def after_compaction(seen):
    """The upstream keeps the instructions, and the messages from its last summary on."""
    summaries = [at for at, (_, text) in enumerate(seen) if '"type": "compaction"' in text]
    instructions = [each for each in seen if each[0] == "system"]
    return instructions + seen[summaries[-1] :] if summaries else seen


class World:
    def __init__(self, runtime, api, *, budget=350, truncates=False, layered=False, **layout):
        self.api, self.budget, self.truncates = api, budget, truncates
        self.layout = Layout(budget, hint=True, **layout)
        self.entity = Entity.named(uuid.uuid4().hex)
        self.layers = Layers(self.entity, Entity.named(uuid.uuid4().hex) if layered else None)
        self.start(runtime)
        self.own, self.personal, self.kept = {}, {}, {}

    def start(self, runtime):
        settings = runtime.settings.model_copy(update={"state_budget": self.budget})
        self.runtime, self.saved = runtime, SavedCache(runtime.store, settings)

    @property
    def state(self):
        return self.personal | {key: value for key, value in self.own.items() if value}

    def layer(self, is_global):
        return self.personal if is_global else self.own

    def commit(self, change, is_global=False):
        records = records_of(self.runtime.store, state_budget=self.budget)
        records.commit(author("rest", TENANT), self.layers[is_global], change)

    def write(self, change, is_global=False):
        self.commit(with_registers(change), is_global)

    def put(self, key, value, is_global=False):
        """None unsets it."""
        self.layer(is_global)[key] = value
        self.write(lambda writer: writer.set(key, value) if value else writer.unset(key), is_global)

    def send(self, body, *, keeps_edits=True, reply_line=""):
        """The request as it goes upstream, how it was rendered, and the reply's text."""
        turn = turn_of(body, self.entity, TENANT, self.api.name)
        replay = Replay(self.entity.id, turn.prompt, self.api.name)
        with self.runtime.store.read(TENANT) as snapshot:
            saved = self.saved.read(snapshot, TENANT, self.layers)
            state = StoredState(snapshot, self.layers, saved)
            composed = compose(turn, state, self.layout, replay.find(self.runtime.cache))
        self.block = state.block.text
        name = uuid.uuid4().hex
        text = f"{name}\n{reply_line}".strip()
        said = self.api.says(text, **({"name": name} if self.api is RESPONSES else {}))
        if keeps_edits:
            reply = turn.dialect.read_reply(said.body)
            self.runtime.cache.put(replay.for_history(composed.edits, reply))
            self.runtime.cache.put(replay.for_chain(after_reply(composed.edits, reply), reply))
        sent = apply_edits(turn.dialect, composed.prompt, composed.edits, {}).body
        return json.loads(sent), composed.rendering, text

    def turn(self, talk, said, rng, *, chained, keeps_edits, reply_line):
        fields = {"previous_response_id": talk.chain} if chained and talk.chain else {}
        messages = said if fields else talk.history + said
        fields |= {"truncation": "auto"} if self.truncates else {}
        body = self.api.body("Be brief.", messages, **fields)
        sent, rendering, text = self.send(body, keeps_edits=keeps_edits, reply_line=reply_line)
        if chained:
            sent["input"] = self.kept.get(talk.chain, []) + sent["input"]
            talk.chain = text.split()[0]
            self.kept[talk.chain] = [*sent["input"], chat.assistant(text)]
        seen = self.api.seen(sent)
        self.check_cache(talk, seen, rendering)
        if self.truncates:
            sent["input"] = sent["input"][rng.randrange(len(sent["input"])) :]
        self.check_truth(after_compaction(self.api.seen(sent)))
        talk.history += [*said, chat.assistant(text)]
        talk.causes = set() if keeps_edits else {"lost"}
        return rendering

    def check_truth(self, seen):
        shown = believed(seen)
        assert shown == {key: self.state.get(key) for key in shown}
        assert told([self.block]).items() <= shown.items()

    def check_cache(self, talk, seen, rendering):
        if rendering == "budget":
            assert self.budget < 350
        elif rendering == "context":
            assert self.layout.context_tokens or self.truncates or after_compaction(seen) != seen
        elif rendering == "outdated":
            assert "is now unknown" in seen[-1][1]
        elif not talk.causes:
            assert rendering == ("pinned" if talk.seen else "first")
            assert seen[: len(talk.seen)] == talk.seen
        talk.seen = seen


def disturb(world, talks, rng):
    actions = {"set": 16, "unset": 4, "flush": 1, "lose": 1, "restart": 0.3, "forget": 0.7}
    action = rng.choices(list(actions), actions.values())[0]
    key, is_global = rng.choice(KEYS), chooses_global(world, rng)
    if action in ("set", "unset"):
        world.put(key, rng.choice(VALUES) if action == "set" else None, is_global)
    elif action == "flush":
        world.write(
            lambda writer: start_epoch(writer.draft, writer.entity, world.budget), is_global
        )
    elif action == "lose":
        world.runtime.cache.drop(world.entity.id)
    elif action == "restart":
        world.runtime.close()
        world.start(Runtime(world.runtime.settings))
    elif world.api is CHAT:  # elsewhere the upstream has text that only history could correct
        world.layer(is_global).pop(key, None)
        world.commit(Forget(keys=(key,)), is_global)
    for talk in talks if action in ("flush", "lose", "forget") else ():
        talk.causes.add(action)


def directive(world, rng):
    """A line, with the key and value that it saves."""
    key, is_global = rng.choice(KEYS), chooses_global(world, rng)
    value = rng.choice([*VALUES, None] if world.layer(is_global).get(key) else VALUES)
    words = f"set {key}={value}" if value else f"unset {key}"
    return f"dume: {'global ' * is_global}{words}", key, value, is_global


def chooses_global(world, rng):
    return world.layers.personal is not None and rng.random() < 0.5


def converse(world, talk, rng, chained):
    if talk.history and rng.random() < 0.12:
        talk.causes.add("edit")
        position = rng.randrange(len(talk.history))
        if chained:
            talk.chain = rng.choice(list(world.kept))
        elif rng.random() < 0.5:
            talk.history[position] = chat.user("Edited")
        else:
            del talk.history[position:]
    elif talk.history and world.api is MESSAGES and rng.random() < 0.15:
        # The last reply came with a summary, true when it was made.
        entries = " | ".join(f"{k}={v}" for k, v in believed(talk.seen).items() if v)
        summary = {"type": "compaction", "content": f"[DUME_STATE] {entries} [/DUME_STATE]"}
        talk.history[-1] = chat.assistant([summary, world.api.part(talk.history[-1]["content"])])
        talk.causes.add("compacted")
    words, reply_line = "Go on", ""
    if rng.random() < 0.25:
        words, *saved = directive(world, rng)
        world.put(*saved)
    if rng.random() < 0.15:
        reply_line, *saved = directive(world, rng)
    options = [[chat.user(words)], [chat.user([world.api.part(words)])]]
    if talk.history:
        options += [[chat.user(words), *world.api.tool_exchange("Done")]]
    how = {"chained": chained, "keeps_edits": rng.random() > 0.05, "reply_line": reply_line}
    rendering = world.turn(talk, rng.choice(options), rng, **how)
    if reply_line:
        world.put(*saved)
    return rendering


@pytest.mark.parametrize(
    ("api", "chained"), [*((api, False) for api in APIS), (RESPONSES, True)], ids=repr
)
@pytest.mark.parametrize("layered", [False, True], ids=["one layer", "two layers"])
def test_the_model_is_never_shown_a_stale_value_and_prompts_only_grow(
    api, chained, layered, tmp_path
):
    runtime, renderings = Runtime(Settings(home=tmp_path)), Counter()
    for seed in range(20):
        rng, talks = random.Random(seed), [Talk(), Talk()]
        world = World(
            runtime,
            api,
            budget=(20, 30, 350)[seed % 3],
            placement=("system", "user")[seed % 2],
            context_tokens=120 if seed % 4 == 3 else None,
            truncates=api is RESPONSES and seed % 5 == 4,
            layered=layered,
        )
        for _ in range(30):
            for _ in range(rng.randrange(2)):
                disturb(world, talks, rng)
            renderings[converse(world, rng.choice(talks), rng, chained)] += 1
        runtime = world.runtime
    runtime.close()
    expected = {"first", "pinned", "lost", "flushed", "outdated", "context"}
    assert set(renderings) >= (expected if chained else expected | {"budget"})


def second_turn(world, opening, reply):
    history = [chat.user(opening), chat.assistant(reply), chat.user("Go on")]
    return world.send(CHAT.body(None, history), keeps_edits=False)[1]


def test_the_table_keeps_to_its_size_by_losing_the_oldest(tmp_path):
    with Runtime(Settings(home=tmp_path, pins_max_megabytes=1)) as runtime:
        world = World(runtime, CHAT)
        world.write(lambda writer: writer.set("BIO", "word " * 200))
        replies = [world.send(chat.body(f"Hello {number}"))[2] for number in range(500)]
        assert second_turn(world, "Hello 0", replies[0]) == "lost"
        assert second_turn(world, "Hello 499", replies[-1]) == "pinned"
        assert max(path.stat().st_size for path in (tmp_path / "pins").rglob("*")) <= 1 << 20


def test_a_pin_expires(tmp_path):
    with Runtime(Settings(home=tmp_path, pins_max_days=0.01 / 86_400)) as runtime:
        world = World(runtime, CHAT)
        reply = world.send(chat.body("Hello"))[2]
        time.sleep(0.02)
        assert second_turn(world, "Hello", reply) == "lost"
