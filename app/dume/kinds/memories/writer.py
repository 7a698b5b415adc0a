"""The one way in for memories.

Three lookups are kept in step with every change: from what a memory says to that memory, while it
is active or proposed; from a key to its active memory; and the list of those that are proposed.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from msgspec import msgpack
from msgspec.structs import replace

from dume.core.names import Entity
from dume.kinds.memories.ids import id_of, key_of, new_ids
from dume.kinds.memories.model import Memory, Status
from dume.kinds.memories.reading import (
    keyed,
    memory_at,
    memory_key,
    memory_with_key,
    read_memory,
    said,
)
from dume.kinds.memories.screening import MAX_TAGS, Screened
from dume.records.entities import open_entity, read_entity, save_entity
from dume.store.contract import Draft
from dume.store.spaces import Space


class MemoryWriter:
    """Make one for a write: it numbers that write's memories."""

    def __init__(self, draft: Draft, entity: Entity) -> None:
        self.draft, self.entity = draft, entity
        self._ids = new_ids(draft.now)
        self._orders = count(draft.revision << 24)

    def add(self, new: Screened, supersedes: Iterable[str] = (), *, recurs: bool = True) -> Memory:
        """An exact duplicate merges into the memory that it repeats.

        Without `recurs`, as for a request that may merely have been sent again, it changes nothing.
        """
        replaced = [read_memory(self.draft, self.entity, each) for each in supersedes]
        if twin := self._twin(new.memory):
            if twin.status == "proposed":
                twin = self.set_status(twin, new.memory.status)
            memory = self._assert(twin, self._merged(twin, new.memory)) if recurs else twin
        else:
            memory = self._assert(None, self._stamped(new.memory))
        for old in replaced:
            self.supersede(read_memory(self.draft, self.entity, old.id), memory)
        return memory

    def were_said_last(self, news: Sequence[Screened]) -> bool:
        """Whether these, in this order, are the last things that the entity was told."""
        latest = int.from_bytes(self.draft.get(Space.MEMORY_LATEST, self.entity.id) or b"")
        twins = [self._twin(new.memory) for new in news]
        orders = [twin and twin.asserted_order for twin in twins]
        return orders == list(range(latest - len(news) + 1, latest + 1))

    def restore(self, whole: Screened) -> Memory:
        """Store a memory that has its id and past already, as one from an export does."""
        key = memory_key(self.entity, whole.memory.id)
        before = memory_at(self.draft, key)
        order = before.order if before else next(self._orders)
        own_id = id_of(key_of(whole.memory.id))
        memory = replace(whole.memory, id=own_id, order=order, asserted_order=order)
        self.draft.delete(Space.FORGOTTEN, key)
        self._save(before, memory)
        return memory

    def update(self, changed: Screened) -> Memory:
        """Replace the memory with this one's id, and keep the old version."""
        before = read_memory(self.draft, self.entity, changed.memory.id)
        if before == changed.memory:
            return before
        key = memory_key(self.entity, before.id) + before.version.to_bytes(4)
        kept = replace(before, retired_at=self.draft.now)
        self.draft.put(Space.MEMORY_VERSION, key, msgpack.encode(kept))
        after = replace(changed.memory, version=before.version + 1)
        self._save(before, after)
        return after

    def supersede(self, old: Memory, new: Memory) -> None:
        if old.id != new.id and old.status != "superseded":
            ended = max(new.moment, old.moment)
            self._save(
                old, replace(old, status="superseded", superseded_by=new.id, retired_at=ended)
            )

    def set_status(self, memory: Memory, status: Status) -> Memory:
        if status == memory.status:
            return memory
        retired_at = None if status == "active" else self.draft.now
        after = replace(memory, status=status, retired_at=retired_at, superseded_by="")
        self._save(memory, after)
        return after

    def pin(self, memory: Memory, pinned: bool) -> Memory:
        if pinned and memory.status == "archived":
            memory = self.set_status(memory, "active")
        after = replace(memory, pinned=pinned)
        self._save(memory, after)
        return after

    def skip_successor(self, memory: Memory, successor: str) -> None:
        """What replaced it is being erased. It stays retired."""
        self._save(memory, replace(memory, superseded_by=successor))

    def erase(self, memory: Memory) -> None:
        """The memory and its versions. Its links and what came of it are the caller's."""
        key = memory_key(self.entity, memory.id)
        self._unlist(memory)
        self.draft.delete(Space.MEMORY, key)
        for cell in self.draft.scan(Space.MEMORY_VERSION, key):
            self.draft.delete(Space.MEMORY_VERSION, cell.key)

    def _twin(self, memory: Memory) -> Memory | None:
        return memory_at(self.draft, self.draft.get(Space.MEMORY_SAID, said(self.entity, memory)))

    def _assert(self, before: Memory | None, after: Memory) -> Memory:
        self._save(before, after)
        if after.status == "active":
            self.draft.put(Space.MEMORY_LATEST, self.entity.id, after.asserted_order.to_bytes(8))
        return after

    def _stamped(self, memory: Memory) -> Memory:
        order, now = next(self._orders), self.draft.now
        return replace(
            memory,
            id=next(self._ids),
            origin=self.draft.actor.origin,
            created=now,
            order=order,
            asserted=now,
            asserted_order=order,
        )

    def _merged(self, twin: Memory, again: Memory) -> Memory:
        return replace(
            twin,
            tags=tuple(dict.fromkeys(twin.tags + again.tags))[:MAX_TAGS],
            metadata=twin.metadata or again.metadata,
            pinned=twin.pinned or again.pinned,
            recurrence=twin.recurrence + 1,
            asserted=self.draft.now,
            asserted_order=next(self._orders),
        )

    def _save(self, before: Memory | None, after: Memory) -> None:
        if before:
            self._unlist(before)
        elif not read_entity(self.draft, self.entity):
            save_entity(self.draft, self.entity, open_entity(self.draft, self.entity))
        holder = after.key and memory_with_key(self.draft, self.entity, after.key)
        if holder and after.status == "active":
            self.supersede(holder, after)
        key = memory_key(self.entity, after.id)
        self.draft.put(Space.MEMORY, key, msgpack.encode(after))
        for space, lookup in self._lookups(after):
            self.draft.put(space, lookup, key)

    def _unlist(self, memory: Memory) -> None:
        key = memory_key(self.entity, memory.id)
        for space, lookup in self._lookups(memory):
            if self.draft.get(space, lookup) == key:
                self.draft.delete(space, lookup)

    def _lookups(self, memory: Memory) -> Iterator[tuple[Space, bytes]]:
        if memory.status in ("active", "proposed"):
            yield Space.MEMORY_SAID, said(self.entity, memory)
        if memory.status == "active" and memory.key:
            yield Space.MEMORY_KEY, keyed(self.entity, memory.key)
        if memory.status == "proposed":
            yield Space.MEMORY_PROPOSED, memory_key(self.entity, memory.id)
