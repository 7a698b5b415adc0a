"""Adding and changing memories."""

from typing import Annotated

from pydantic import Field

from dume.kinds.memories.changes import PinMemory, RememberAll, UpdateMemory
from dume.kinds.memories.model import Kind
from dume.kinds.memories.reading import find_memory
from dume.ops.arguments import Moment
from dume.ops.memory_views import Memory, MemoryId, NewMemory, Salience, Weight, given_fields
from dume.ops.operation import Call, Model, Tool, operation
from dume.records.screen import redaction_note

MAX_BATCH = 100_000


class Added(Model):
    ids: list[str]
    notes: list[str]


class Remembered(Model):
    id: str
    notes: list[str]


class Changed(Model):
    memory: Memory
    notes: list[str] = Field(default_factory=list)


@operation("writes", route="POST /api/memories")
def add_memories(
    call: Call, memories: Annotated[list[NewMemory], Field(max_length=MAX_BATCH)]
) -> Added:
    """Save memories in one commit: all of them or none."""
    outcome = call.commit(RememberAll([each.as_change() for each in memories]))
    ids = [memory.id for memory in outcome.result]
    found = outcome.screen.found.items()
    return Added(ids=ids, notes=[redaction_note(ids[int(place)], kinds) for place, kinds in found])


@operation("writes", tool=Tool("dume_remember", "minimal"), command="remember")
def remember(
    call: Call,
    content: str,
    kind: Kind | None = None,
    type: str | None = None,
    key: Annotated[str | None, Field(description="Replaces the last with this key.")] = None,
    tags: list[str] | None = None,
    salience: Salience | None = None,
    pain: Weight | None = None,
    importance: Weight | None = None,
    source: str | None = None,
    speaker: str | None = None,
    thread: str | None = None,
    occurred_at: Moment | None = None,
    pinned: bool = False,
    supersedes: Annotated[list[str] | None, Field(description="Ids that it replaces.")] = None,
) -> Remembered:
    """Save a fact, event or lesson for later recall."""
    given = locals()
    new = NewMemory.model_validate({name: given.get(name) for name in NewMemory.model_fields})
    outcome = call.commit(new.as_change())
    id, kinds = outcome.result.id, outcome.screen.kinds
    return Remembered(id=id, notes=[redaction_note(id, kinds)] if kinds else [])


@operation(
    "destroys",
    route="POST /api/memories/update",
    tool=Tool("dume_update_memory", "full"),
    command="memories update",
)
def update_memory(
    call: Call,
    id: MemoryId,
    content: str | None = None,
    kind: Kind | None = None,
    type: str | None = None,
    key: str | None = None,
    tags: list[str] | None = None,
    salience: Salience | None = None,
    pain: Weight | None = None,
    importance: Weight | None = None,
    source: str | None = None,
    speaker: str | None = None,
    thread: str | None = None,
    occurred_at: Moment | None = None,
    if_version: Annotated[int | None, Field(description="Only if it is at this version.")] = None,
) -> Changed:
    """Change the given fields of a memory. Its earlier version is kept."""
    given = locals()
    changes = given_fields({name: given.get(name) for name in NewMemory.model_fields})
    with call.read() as snapshot:
        seen = find_memory(snapshot, call.entity, id)
    outcome = call.commit(UpdateMemory.of(seen, changes, if_version))
    return Changed(memory=Memory.of(outcome.result), notes=outcome.screen.notes)


@operation(
    "writes",
    route="POST /api/memories/pin",
    tool=Tool("dume_pin_memory", "full"),
    command="memories pin",
)
def pin_memory(call: Call, id: MemoryId, pinned: bool = True) -> Changed:
    """Pin a memory, so that it never fades. An archived one becomes active again."""
    return Changed(memory=Memory.of(call.commit(PinMemory(id, pinned)).result))
