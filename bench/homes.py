"""A home in which every feature has data, for the gateway's benchmark and the soak.

Its memories are made-up sentences whose words follow Zipf's law. Its documents and code graph are
Python's own asyncio package.
"""

import asyncio
import random
import subprocess
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from bench import english
from bench.common import operate
from dume.access.grant import OPEN_GRANT
from dume.access.keys import KEY_PREFIX, ApiKey, key_id, save_key
from dume.core.names import Entity
from dume.intake.crawl import Crawl
from dume.intake.jobs import PathJob
from dume.kinds.conversations.changes import Heard, StoreTurns, Thread
from dume.kinds.conversations.model import Conversation, Person, Turn
from dume.kinds.registers.changes import SetRegisters
from dume.ops import cabinet, cards, memories, workflows
from dume.ops.ingest import run_ingest
from dume.ops.operation import Call
from dume.projects.bindings import Bind
from dume.projects.checkouts import look_at
from dume.projects.finding import binding_for
from dume.records.commit import Ask
from dume.records.policy import Author
from dume.runtime import Runtime
from dume.settings import load_settings
from dume.store.contract import DEFAULT_TENANT_NAME
from dume.store.system import write_system

USUAL_ENTITIES = 10_000  # with ten registers each, on average
CHATTING = 500  # of them, each with twenty registers, two rules and a handoff
PROJECTS = 100  # as those that chat, each with a checkout, and a personal entity beneath
CHECKOUTS = Path(gettempdir(), "dume-bench-checkouts")
LIBRARY = "library"  # the entity that also has memories, cards, documents and a code graph
MEMORIES = 1000
NOTEBOOK, NOTEBOOK_MEMORIES = "notebook", 10_000  # in English
DIARY, DIARY_TURNS = "diary", 100_000  # in English, twenty to a conversation
KEY = KEY_PREFIX + "bench"
REGISTERS = {f"SETTING_{number:02}": f"choice-{number:02}" for number in range(1, 21)}


def entity_name(number: int) -> str:
    return f"user-{number:06}"


def sentences(seed: int) -> Iterator[str]:
    dice = random.Random(seed)
    while True:
        yield english.made_up_words(dice, 20)


def build_home(home: Path, scale: int) -> None:
    """A home that is there already is used as it is."""
    _make_checkouts()
    if home.exists():
        return
    unfinished = home.with_suffix(".unfinished")
    with Runtime(load_settings(home=unfinished, embedder="off")) as runtime:
        _fill_registers(runtime, USUAL_ENTITIES * scale)
        for name in (LIBRARY, *map(entity_name, range(CHATTING))):
            _furnish(Call(runtime, OPEN_GRANT, Entity.named(name), "cli"))
        _stock(Call(runtime, OPEN_GRANT, Entity.named(LIBRARY), "cli"), MEMORIES * scale)
        _fill_projects(runtime)
        _fill_diary(runtime)
        key = partial(save_key, secret=KEY, key=ApiKey(key_id(KEY), DEFAULT_TENANT_NAME))
        write_system(runtime.store, key)
    unfinished.rename(home)


def _fill_registers(runtime: Runtime, entities: int) -> None:
    def fill(name: str, count: int) -> Future[Any]:
        asks = [Ask(SetRegisters(dict(list(REGISTERS.items())[:count])))]
        author = Author.through("cli", OPEN_GRANT)
        return runtime.records.submit(author, Entity.named(name), asks, strict=True)

    waiting = deque([fill(LIBRARY, 20)])
    for number in range(entities):
        waiting.append(fill(entity_name(number), 20 if number < CHATTING else 10))
        if len(waiting) > 1000:
            waiting.popleft().result()
    for write in waiting:
        write.result()


def checkout_of(number: int) -> Path:
    return CHECKOUTS / f"shop-{number:06}"


def _make_checkouts() -> None:
    for folder in map(checkout_of, range(PROJECTS)):
        if not folder.exists():
            subprocess.run(["git", "init", "--quiet", folder], check=True)
            remote = ["remote", "add", "origin", f"git@example.com:team/{folder.name}.git"]
            subprocess.run(["git", "-C", folder, *remote], check=True)


def _fill_projects(runtime: Runtime) -> None:
    for folder in map(checkout_of, range(PROJECTS)):
        call = Call(runtime, OPEN_GRANT, Entity.named(folder.name), "cli")
        call.commit(Bind([binding_for(look_at(str(folder)))]))
        call.commit(SetRegisters(dict(REGISTERS)))
        _furnish(call)
    personal = Call(runtime, OPEN_GRANT, Entity.named("default"), "cli")
    personal.commit(SetRegisters({f"TASTE_{number}": "plain" for number in range(5)}))
    operate(workflows.mint_rule, personal, title="Tone", move="Answer briefly.")


def _fill_diary(runtime: Runtime) -> None:
    author, entity = Author.through("capture", OPEN_GRANT), Entity.named(DIARY)
    thread = Thread(Conversation(Person().owner, 0, 0))
    said, replies = english.human_turns(seed=3), english.passages(seed=4, length=3)
    for first in range(0, DIARY_TURNS, 1000):
        asks = []
        for start in range(first, first + 1000, 20):
            marks = [number.to_bytes(16) for number in range(start, start + 20)]
            earlier = [(), *zip(marks[:-1])]
            heard = [
                Heard(Turn(0, next(said), next(replies)), mark, before)
                for mark, before in zip(marks, earlier, strict=True)
            ]
            asks.append(Ask(StoreTurns(thread, heard)))
        runtime.records.submit(author, entity, asks, strict=True).result()
    runtime.index.use(OPEN_GRANT.tenant, entity.id, lambda _: None)


def _furnish(call: Call) -> None:
    operate(workflows.mint_rule, call, title="Tests", move="Run the tests before each commit.")
    operate(workflows.mint_rule, call, title="Style", move="Keep each file to one job.")
    operate(
        cabinet.leave_handoff, call, summary="The parser is done.", next_move="Write the printer."
    )


def _stock(call: Call, count: int) -> None:
    said = sentences(seed=0)
    for _ in range(count // 500):
        operate(memories.add_memories, call, memories=[{"content": next(said)} for _ in range(500)])
    operate(cards.ingest_enterprise, call, payload={"id": 7, "title": "Use one event loop"})
    run_ingest(call, PathJob(Crawl(Path(asyncio.__file__).parent)))
