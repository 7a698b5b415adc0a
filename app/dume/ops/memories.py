"""Adding and changing memories."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from msgspec.structs import replace
from pydantic import Field

from dume.core.errors import ConflictError, DumeError, RevisionMismatchError
from dume.kinds.memories.model import Kind
from dume.kinds.memories.reading import find_memory
from dume.kinds.memories.screening import Screened, screen
from dume.kinds.memories.writer import MemoryWriter
from dume.ops.arguments import Moment
from dume.ops.memory_views import Memory, MemoryId, NewMemory, Salience, Weight, given_fields
from dume.ops.operation import Call, Model, Tool, operation
from dume.ops.register_views import redaction_notes

T = TypeVar("T")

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
    screened = [_screen_one_of(place, each) for place, each in enumerate(memories)]
    return _add(call, memories, screened)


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
    added = _add(call, [new], [screen(new.as_memory())])
    return Remembered(id=added.ids[0], notes=added.notes)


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
    screened = screen(replace(seen, **changes))
    clean = {name: getattr(screened.memory, name) for name in {*changes, "content"}}

    def change(writer: MemoryWriter) -> Memory:
        current = find_memory(writer.draft, call.entity, seen.id)
        if if_version not in (None, current.version):
            raise RevisionMismatchError(
                f"The memory is at version {current.version}, not {if_version}."
            )
        if (current.content, current.key) != (seen.content, seen.key):
            raise ConflictError("The memory has just changed. Read it again, then retry.")
        return Memory.of(writer.update(screened._replace(memory=replace(current, **clean))))

    memory = write_memories(call, change)
    return Changed(memory=memory, notes=redaction_notes(memory.id, screened.redacted))


@operation(
    "writes",
    route="POST /api/memories/pin",
    tool=Tool("dume_pin_memory", "full"),
    command="memories pin",
)
def pin_memory(call: Call, id: MemoryId, pinned: bool = True) -> Changed:
    """Pin a memory, so that it never fades. An archived one becomes active again."""

    def change(writer: MemoryWriter) -> Memory:
        return Memory.of(writer.pin(find_memory(writer.draft, call.entity, id), pinned))

    return Changed(memory=write_memories(call, change))


def write_memories(call: Call, change: Callable[[MemoryWriter], T]) -> T:
    result = call.write(lambda draft: change(MemoryWriter(draft, call.entity)))
    if call.origin != "cli":  # a command ends before a model could load; the next recall embeds
        call.runtime.recall.notice(call.grant.tenant, call.entity)
    return result


def _add(call: Call, memories: list[NewMemory], screened: list[Screened]) -> Added:
    def change(writer: MemoryWriter) -> list[str]:
        pairs = zip(memories, screened, strict=True)
        return [writer.add(clean, new.replaced_ids).id for new, clean in pairs]

    ids = write_memories(call, change)
    found = zip(ids, screened, strict=True)
    notes = [note for id, each in found for note in redaction_notes(id, each.redacted)]
    return Added(ids=ids, notes=notes)


def _screen_one_of(place: int, new: NewMemory) -> Screened:
    try:
        return screen(new.as_memory())
    except DumeError as error:
        raise type(error)(f"`memories.{place}`: {error.message}", code=error.code) from None
