"""Erasing memories, with all that hangs on them or came of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec import msgpack

from dume.core.errors import NotFoundError
from dume.core.names import Entity
from dume.kinds.memories.decisions import erase_about
from dume.kinds.memories.ids import id_of, key_of
from dume.kinds.memories.links import links_of, remove_link
from dume.kinds.memories.model import Memory, decode_memory
from dume.kinds.memories.reading import folded_key, list_memories, memory_key, read_memory
from dume.kinds.memories.writer import MemoryWriter
from dume.store.contract import Draft, Snapshot
from dume.store.spaces import Space

Edges = Mapping[str, list[str]]


class Lineage:
    """How an entity's memories came of one another, from one pass over them."""

    def __init__(self, snapshot: Snapshot, entity: Entity) -> None:
        self.with_key = defaultdict[str, list[str]](list)
        self.replaced = defaultdict[str, list[str]](list)
        self.derived = defaultdict[str, list[str]](list)
        for memory in list_memories(snapshot, entity):
            if memory.key:
                self.with_key[folded_key(memory.key)].append(memory.id)
            if memory.superseded_by:
                self.replaced[_own_id(memory.superseded_by)].append(memory.id)
            self._note_sources(memory)
        for cell in snapshot.scan(Space.MEMORY_VERSION, entity.id):
            self._note_sources(decode_memory(cell.value))

    def _note_sources(self, memory: Memory) -> None:
        for source in memory.derived_from:
            self.derived[_own_id(source)].append(memory.id)


def forget_memories(
    draft: Draft, entity: Entity, ids: Collection[str], keys: Collection[str] = ()
) -> list[Memory]:
    """The ids must exist. A key stands for every memory that has it, and all that they replaced."""
    if not ids and not keys:
        return []
    lineage, writer = Lineage(draft, entity), MemoryWriter(draft, entity)
    keyed = [id for key in keys for id in lineage.with_key[folded_key(key)]]
    named = _reached(keyed, lineage.replaced) | set(map(_own_id, ids))
    doomed = {id: read_memory(draft, entity, id) for id in _reached(named, lineage.derived)}
    for memory in doomed.values():
        erase_memory(writer, memory)
        mark_forgotten(draft, memory_key(entity, memory.id))
        for id in lineage.replaced[memory.id]:
            if id not in doomed:
                writer.skip_successor(read_memory(draft, entity, id), _survivor(memory, doomed))
    return list(doomed.values())


def erase_memory(writer: MemoryWriter, memory: Memory) -> None:
    for link in links_of(writer.draft, writer.entity, memory.id):
        remove_link(writer.draft, writer.entity, link)
    erase_about(writer.draft, writer.entity, [memory.id])
    keep_sources(writer.draft, memory_key(writer.entity, memory.id), memory.derived_from)
    writer.erase(memory)


def keep_sources(draft: Draft, cell_key: bytes, ids: Sequence[str]) -> None:
    """Their ids outlive an erased lesson, so that it is not learnt from them again."""
    if ids:
        draft.put(Space.LESSON_SOURCES, cell_key, msgpack.encode(ids))


def kept_sources(snapshot: Snapshot, cell_key: bytes) -> list[str]:
    raw = snapshot.get(Space.LESSON_SOURCES, cell_key)
    return msgpack.decode(raw, type=list[str]) if raw else []


def mark_forgotten(draft: Draft, cell_key: bytes) -> None:
    draft.put(Space.FORGOTTEN, cell_key, int(draft.now).to_bytes(8))


def _survivor(memory: Memory, doomed: Mapping[str, Memory]) -> str:
    """Its nearest successor that stays. The search is bounded: an import may bring a cycle."""
    for _ in doomed:
        if (successor := _own_id(memory.superseded_by)) not in doomed:
            return successor
        memory = doomed[successor]
    return ""


def _reached(starts: Iterable[str], edges: Edges) -> set[str]:
    reached = set(starts)
    waiting = list(reached)
    while waiting:
        new = set(edges.get(waiting.pop(), ())) - reached
        reached |= new
        waiting += new
    return reached


def _own_id(memory_id: str) -> str:
    with suppress(NotFoundError):
        return id_of(key_of(memory_id))
    return memory_id
