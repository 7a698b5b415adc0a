"""Linking memories, and walking the links."""

from itertools import islice
from typing import Annotated, ClassVar, Self

from pydantic import Field

from dume.kinds.memories import links
from dume.kinds.memories.changes import LinkMemories, UnlinkMemories
from dume.kinds.memories.links import DEFAULT_LABEL, Direction
from dume.kinds.memories.reading import find_memory, read_memory
from dume.ops.memory_views import Memory, MemoryId
from dume.ops.operation import Call, Model, Tool, operation

MAX_REACHED = 1000

OnlyLabel = Annotated[str | None, Field(description="Only links with this label.")]


class Link(Model):
    from_id: str
    to_id: str
    label: str

    @classmethod
    def of(cls, link: links.Link) -> Self:
        return cls(from_id=link.src, to_id=link.dst, label=link.label)


class Unlinked(Model):
    removed: list[Link]


class Reached(Memory):
    columns: ClassVar[tuple[str, ...]] = ("depth", "id", "status", "content")

    depth: int
    link: Link  # the one that led here


class Walk(Model):
    count: int
    memories: list[Reached]
    truncated: bool


@operation(
    "writes",
    route="POST /api/memories/link",
    tool=Tool("dume_link_memories", "full"),
    command="memories link",
)
def link_memories(
    call: Call, from_id: MemoryId, to_id: MemoryId, label: str = DEFAULT_LABEL
) -> Link:
    """Link one memory to another."""
    return Link.of(call.commit(LinkMemories(from_id, to_id, label)).result)


@operation(
    "destroys",
    route="POST /api/memories/unlink",
    tool=Tool("dume_unlink_memories", "full"),
    command="memories unlink",
)
def unlink_memories(
    call: Call, from_id: MemoryId, to_id: MemoryId, label: OnlyLabel = None
) -> Unlinked:
    """Remove the links from one memory to another."""
    removed = call.commit(UnlinkMemories(from_id, to_id, label)).result
    return Unlinked(removed=[Link.of(each) for each in removed])


@operation(
    "reads",
    route="GET /api/memories/walk",
    tool=Tool("dume_walk_links", "full"),
    command="memories walk",
)
def walk_links(
    call: Call,
    id: MemoryId,
    depth: Annotated[int, Field(ge=1, le=100, description="How many links away at most.")] = 2,
    direction: Direction = "both",
    label: OnlyLabel = None,
    limit: Annotated[int, Field(ge=1, le=MAX_REACHED)] = 50,
) -> Walk:
    """List the memories that links lead to from one, nearest first."""
    with call.read() as snapshot:
        start = find_memory(snapshot, call.entity, id).id
        steps = links.walk(snapshot, call.entity, start, depth, direction, label)
        found = [
            Reached.of(read_memory(snapshot, call.entity, to), depth=far, link=Link.of(link))
            for to, far, link in islice(steps, limit)
        ]
        return Walk(count=len(found), memories=found, truncated=any(steps))
