"""Random conversations over a real store and pin table: never stale, and append-only."""

import json
import random
import time
import uuid
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import pytest

from dume.core.names import Entity
from dume.gateway import routes
from dume.gateway.prompt.plan import Planner, State
from dume.gateway.prompt.replay import Pins
from dume.gateway.upstream.config import Upstream
from dume.kinds.registers.block import current_entry, read_block, start_epoch
from dume.kinds.registers.history import revised_keys
from dume.runtime import Runtime
from dume.settings import Settings
from dume.wire.body import Body
from tests.support import chat
from tests.support.apis import APIS, CHAT, RESPONSES, told
from tests.support.changes import author, records_of, with_registers

TENANT = bytes(range(16))
DIALECTS = {"chat": routes.CHAT, "responses": routes.RESPONSES, "messages": routes.MESSAGES}
KEYS = ["DB", "REGION", "OWNER", "PORT", "A_RATHER_LONG_KEY"]
VALUES = ["alpha", "beta", "gamma", "a value of several more words"]


@dataclass
class Talk:
    history: list = field(default_factory=list)
    seen: list = field(default_factory=list)  # its last prompt
    causes: set = field(default_factory=set)  # what has happened since that may change the prefix
    chain: str | None = None


class World:
    def __init__(self, runtime, api, *, budget=350, placement="system", context=None):
        self.runtime, self.api, self.dialect = runtime, api, DIALECTS[api.name]
        self.upstream = Upstream("mock", "", 1, context, "pinned", placement)
        self.entity, self.budget = Entity.named(uuid.uuid4().hex), budget
        self.state, self.kept = {}, {}

    def write(self, change):
        records = records_of(self.runtime.store, state_budget=self.budget)
        records.commit(author("rest", TENANT), self.entity, with_registers(change))

    def send(self, body, *, keep_pin=True):
        """The request as it goes upstream, how it was rendered, and the reply's text."""
        prompt = self.dialect.read(Body(json.dumps(body).encode()))
        pins = Pins(self.runtime.cache, self.entity.id, prompt, self.api.name)
        with self.runtime.store.read(TENANT) as snapshot:
            state = State(
                read_block(snapshot, self.entity, self.budget),
                self.budget,
                partial(current_entry, snapshot, self.entity),
                partial(revised_keys, snapshot, self.entity),
            )
            pin, rendering = Planner(prompt, state, self.upstream, True).plan(pins.find())
        self.block = state.block.text
        name = uuid.uuid4().hex
        reply = self.api.says(name, **({"name": name} if self.api is RESPONSES else {}))
        if keep_pin:
            self.runtime.cache.put(pins.entries(pin, self.dialect.read_reply(reply.body)))
        sent = prompt.body.encoded(self.dialect.render(prompt, pin.insertions))
        return json.loads(sent), rendering, name

    def turn(self, talk, said, *, chained, keep_pin):
        link = {"previous_response_id": talk.chain} if chained and talk.chain else {}
        body = self.api.body("Be brief.", said if link else talk.history + said, **link)
        sent, rendering, name = self.send(body, keep_pin=keep_pin)
        if chained:
            sent["input"] = self.kept.get(talk.chain, []) + sent["input"]
            self.kept[name], talk.chain = [*sent["input"], chat.assistant(name)], name
        self.check(talk, self.api.seen(sent), rendering)
        talk.history += [*said, chat.assistant(name)]
        talk.causes = set() if keep_pin else {"lost"}
        return rendering

    def check(self, talk, seen, rendering):
        shown = told(text for _, text in seen)
        assert shown == {key: self.state.get(key) for key in shown}
        assert told([self.block]).items() <= shown.items()
        if rendering == "budget":
            assert self.budget < 350
        elif rendering == "context":
            assert self.upstream.context_tokens
        elif not talk.causes:
            assert rendering == ("pinned" if talk.seen else "first")
            assert seen[: len(talk.seen)] == talk.seen
        talk.seen = seen


def disturb(world, talks, rng):
    action = rng.choices(["set", "unset", "flush", "lose", "restart"], [16, 6, 1, 1, 0.3])[0]
    key, value = rng.choice(KEYS), rng.choice(VALUES)
    if action == "set":
        world.state[key] = value
        world.write(lambda writer: writer.set(key, value))
    elif action == "unset":
        world.state.pop(key, None)
        world.write(lambda writer: writer.unset(key))
    elif action == "flush":
        world.write(lambda writer: start_epoch(writer.draft, world.entity, world.budget))
    elif action == "lose":
        world.runtime.cache.drop(world.entity.id)
    else:
        world.runtime.close()
        world.runtime = Runtime(world.runtime.settings)
    for talk in talks if action in ("flush", "lose") else ():
        talk.causes.add(action)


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
    options = [[chat.user("Go on")], [chat.user([world.api.part("Go on")])]]
    if talk.history:
        options += [[chat.user("Read it"), *world.api.tool_exchange("Done")]]
    return world.turn(talk, rng.choice(options), chained=chained, keep_pin=rng.random() > 0.05)


@pytest.mark.parametrize(
    ("api", "chained"), [*((api, False) for api in APIS), (RESPONSES, True)], ids=repr
)
def test_the_model_is_never_shown_a_stale_value_and_prompts_only_grow(api, chained, tmp_path):
    runtime, renderings = Runtime(Settings(home=tmp_path)), Counter()
    for seed in range(12):
        rng, talks = random.Random(seed), [Talk(), Talk()]
        world = World(
            runtime,
            api,
            budget=(20, 30, 350)[seed % 3],
            placement=("system", "user")[seed % 2],
            context=120 if seed % 4 == 3 else None,
        )
        for _ in range(30):
            for _ in range(rng.randrange(2)):
                disturb(world, talks, rng)
            renderings[converse(world, rng.choice(talks), rng, chained)] += 1
        runtime = world.runtime
    runtime.close()
    expected = {"first", "pinned", "lost", "flushed"}
    assert set(renderings) >= (expected if chained else expected | {"budget", "context"})


def second_turn(world, opening, reply):
    history = [chat.user(opening), chat.assistant(reply), chat.user("Go on")]
    return world.send(CHAT.body(None, history), keep_pin=False)[1]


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
