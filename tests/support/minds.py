"""A runtime in this process with one entity's memories, and a scripted judge."""

import json

from dume.core.names import Entity
from dume.kinds.memories.model import Memory
from dume.kinds.memories.reading import list_memories, read_memory
from dume.kinds.memories.screening import screen
from dume.kinds.memories.writer import MemoryWriter
from dume.learning.judging.trial import ADDING
from dume.records.forget import Forget
from dume.runtime import Runtime
from dume.settings import load_settings
from dume.store.contract import tenant_named
from tests.support import chat
from tests.support.changes import PERSON, Doing, author


def idle():
    """A job's `tick` that never stops it."""


def answering(upstream, **answers):
    """Give each question the answer under the name of its schema, but pass the trial."""

    def reply(request):
        if "response_format" not in request.json:  # a chat, and not the judge
            return chat.says("OK")
        name = request.json["response_format"]["json_schema"]["name"]
        if any(older in request.messages[-1]["content"] for older, _ in ADDING):
            return chat.says('{"newer": "adds"}')
        return chat.says(json.dumps(answers.get(name)))

    upstream.standing[chat.PATH] = reply


class Mind(Runtime):
    tenant, entity = tenant_named("default"), Entity.named("default")

    def __init__(self, home, **settings):
        super().__init__(load_settings(home=home, embedder="off", **settings))

    def write(self, change, origin="rest"):
        work = Doing(lambda edit: change(MemoryWriter.of(edit)))
        return self.records.commit(author(origin, self.tenant), self.entity, work).result

    def forget(self, memory):
        self.records.commit(PERSON, self.entity, Forget((memory.id,)))

    def add(self, content, *, origin="rest", **fields):
        return self.add_all([Memory(content, **fields)], origin)[0]

    def add_all(self, memories, origin="rest"):
        return self.write(
            lambda writer: [writer.add(screen(each).memory) for each in memories], origin
        )

    def now(self, memory):
        with self.store.read(self.tenant) as snapshot:
            return read_memory(snapshot, self.entity, memory.id)

    def memories(self, **wanted):
        with self.store.read(self.tenant) as snapshot:
            found = list_memories(snapshot, self.entity)
            return [m for m in found if all(getattr(m, k) == v for k, v in wanted.items())]
