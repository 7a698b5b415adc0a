"""Changes memories, and logs each as it was.

Three lookups are kept in step with every change: from what an active memory says to that memory,
from a key to its active memory, and the list of those that a profile may show.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from msgspec import Struct, msgpack
from msgspec.structs import replace

from dume.core.comparing import comparable
from dume.core.moments import DAY
from dume.kinds.memories.ids import id_of, key_of, new_ids
from dume.kinds.memories.links import park_links, unpark_links
from dume.kinds.memories.model import NUMBER, SYNC, Memory, Status
from dume.kinds.memories.reading import (
    earlier_versions,
    keyed,
    memory_at,
    memory_key,
    memory_with_key,
    read_memory,
    said,
)
from dume.kinds.memories.screening import MAX_TAGS
from dume.records.edit import Edit
from dume.records.entities import ensure_entity
from dume.store.spaces import Space

_VOUCHING = ("update", "pin", "repeat")


class Image(Struct, frozen=True, omit_defaults=True):
    """Only that of a removed memory has more than the memory."""

    memory: Memory
    versions: list[Memory] = []


decode_image = msgpack.Decoder(Image).decode


class MemoryWriter:
    """Get it by `MemoryWriter.of`: one numbers all the memories of a commit."""

    def __init__(self, edit: Edit) -> None:
        self.edit = edit
        self.draft = edit.draft
        self.entity = edit.entity
        self._ids = new_ids(edit.draft.now)
        self._orders = count(edit.draft.revision << 24)

    @staticmethod
    def of(edit: Edit) -> "MemoryWriter":
        return edit.shared(MemoryWriter)

    def add(self, new: Memory, supersedes: Iterable[str] = (), *, recurs: bool = True) -> Memory:
        """A repeat merges into the memory that it repeats.

        Without `recurs`, as for a request that may merely have been sent again, it changes nothing.
        """
        replaced = [read_memory(self.draft, self.entity, each) for each in supersedes]
        slot = said(self.entity, new)
        twin = memory_at(self.draft, self.draft.get(Space.MEMORY_SAID, slot))
        if twin is None:
            before = self.current(new.id) if new.id else None
            memory = self._assert(before, self._numbered(self.stamped(new)), "remember")
        elif recurs:
            memory = self._assert(twin, self._merged(twin, new), "repeat")
        else:
            memory = twin
        self.edit.settles(NUMBER, slot[16:])
        for old in replaced:
            self.supersede(read_memory(self.draft, self.entity, old.id), memory)
        return memory

    def stamped(self, memory: Memory) -> Memory:
        """With an id, an origin and a time, unless it got those when it was proposed."""
        if memory.id:
            return memory
        now = self.draft.now
        origin = self.edit.author.origin
        memory = _timed(memory)
        return replace(memory, id=next(self._ids), origin=origin, created=now, asserted=now)

    def current(self, memory_id: str) -> Memory | None:
        return memory_at(self.draft, memory_key(self.entity, memory_id))

    def were_said_last(self, contents: Sequence[str]) -> bool:
        """Whether these, in this order, are the last things that the entity was told."""
        order = int.from_bytes(self.draft.get(Space.MEMORY_LATEST, self.entity.id) or b"")
        for content in reversed(contents):
            slot = said(self.entity, Memory(content))
            twin = memory_at(self.draft, self.draft.get(Space.MEMORY_SAID, slot))
            if twin is None or twin.asserted_order != order:
                return False
            order -= 1
        return True

    def adopt(self, whole: Memory, versions: Iterable[Memory] = ()) -> Memory:
        """Store a memory that has its id and past already, as one from an export does."""
        before = self.current(whole.id)
        order = before.order if before else next(self._orders)
        memory = replace(whole, id=id_of(key_of(whole.id)), order=order, asserted_order=order)
        return self._put_whole(before, memory, versions, "import")

    def put_back(self, image: Image) -> Memory:
        """One that was removed. If its key has passed to another meanwhile, that one keeps it."""
        memory = image.memory
        holder = memory_with_key(self.draft, self.entity, memory.key) if memory.key else None
        if holder and memory.status == "active" and holder.created > memory.created:
            ended = max(holder.moment, memory.moment)
            memory = replace(memory, status="superseded", superseded_by=holder.id, retired_at=ended)
        self.draft.delete(Space.LESSON_SOURCES, memory_key(self.entity, memory.id))
        unpark_links(self.edit, memory.id)
        return self._put_whole(None, memory, image.versions, "remember")

    def update(self, changed: Memory) -> Memory:
        """Replace the memory with this one's id, and keep the old version."""
        before = read_memory(self.draft, self.entity, changed.id)
        if before == changed:
            return before
        if changed.occurred_at != before.occurred_at:
            changed = _timed(changed)
        self._put_version(replace(before, retired_at=self.draft.now))
        return self.save(before, replace(changed, version=before.version + 1), "update")

    def supersede(self, old: Memory, new: Memory) -> None:
        if old.id != new.id and old.status != "superseded":
            ended = max(new.moment, old.moment)
            after = replace(old, status="superseded", superseded_by=new.id, retired_at=ended)
            self.save(old, after, "supersede")

    def set_status(self, memory: Memory, status: Status) -> Memory:
        if status == memory.status:
            return memory
        retired_at = None if status == "active" else self.draft.now
        after = replace(
            memory, status=status, retired_at=retired_at, superseded_by="", lost_successors=()
        )
        return self.save(memory, after, "revive" if status == "active" else "archive")

    def pin(self, memory: Memory, pinned: bool) -> Memory:
        if pinned and memory.status == "archived":
            memory = self.set_status(memory, "active")
        after = replace(memory, pinned=pinned)
        if pinned and not memory.is_persons and not self.edit.author.is_model:
            after = replace(after, vouched=True)  # even if another has pinned it already
        return self.save(memory, after, "pin" if pinned else "unpin")

    def release_key(self, memory_id: str) -> None:
        """For one that is about to be removed, so that another can take its key unopposed."""
        if memory := self.current(memory_id):
            self._unlist(memory)

    def remove(self, memory: Memory) -> bytes:
        """With its versions. Returns its image."""
        key = memory_key(self.entity, memory.id)
        versions = list(earlier_versions(self.draft, self.entity, memory.id))
        self._unlist(memory)
        self.draft.delete(Space.MEMORY, key)
        self.draft.delete(Space.MEMORY_USED, key)
        for cell in self.draft.scan(Space.MEMORY_VERSION, key):
            self.draft.delete(Space.MEMORY_VERSION, cell.key)
        park_links(self.edit, memory.id)
        image = msgpack.encode(Image(memory, versions))
        self.edit.log(NUMBER, key[16:], "remove", image)
        return image

    def save(self, before: Memory | None, after: Memory, action: str) -> Memory:
        if before == after:
            return after
        if before and action in _VOUCHING:
            after = self._vouched(before, after)
        if before:
            self._unlist(before)
        else:
            ensure_entity(self.draft, self.entity)
        holder = after.key and memory_with_key(self.draft, self.entity, after.key)
        if holder and after.status == "active":
            self.supersede(holder, after)
        key = memory_key(self.entity, after.id)
        self.draft.put(Space.MEMORY, key, msgpack.encode(after))
        for space, lookup in self._lookups(after):
            self.draft.put(space, lookup, key)
        self.edit.log(NUMBER, key[16:], action, msgpack.encode(Image(before)) if before else None)
        return after

    def _vouched(self, before: Memory, after: Memory) -> Memory:
        """No model or file may reach the profile, by a pin or by rewording a person's memory."""
        is_reworded = comparable(after.content) != comparable(before.content)
        if not (is_reworded or (after.pinned and not before.pinned)):
            return after
        if not self.edit.author.is_model and self.edit.author.origin != SYNC:
            return after if after.is_persons else replace(after, vouched=True)
        return after if before.is_featured and not is_reworded else replace(after, vouched=False)

    def _put_whole(
        self, before: Memory | None, memory: Memory, versions: Iterable[Memory], action: str
    ) -> Memory:
        self.draft.delete(Space.FORGOTTEN, memory_key(self.entity, memory.id))
        for version in versions:
            self._put_version(replace(version, id=memory.id))
        return self.save(before, memory, action)

    def _put_version(self, version: Memory) -> None:
        key = memory_key(self.entity, version.id) + version.version.to_bytes(4)
        self.draft.put(Space.MEMORY_VERSION, key, msgpack.encode(version))

    def _assert(self, before: Memory | None, after: Memory, action: str) -> Memory:
        self.save(before, after, action)
        if after.status == "active":
            self.draft.put(Space.MEMORY_LATEST, self.entity.id, after.asserted_order.to_bytes(8))
        return after

    def _numbered(self, memory: Memory) -> Memory:
        order = next(self._orders)
        return replace(memory, order=order, asserted_order=order)

    def _merged(self, twin: Memory, again: Memory) -> Memory:
        """The newer spelling stands, since it may be a correction, as from `-v` to `-V`."""
        if again.content.strip() != twin.content.strip():
            self._put_version(replace(twin, retired_at=self.draft.now))
            twin = replace(twin, content=again.content, version=twin.version + 1)
        return replace(
            twin,
            tags=tuple(dict.fromkeys(twin.tags + again.tags))[:MAX_TAGS],
            metadata=twin.metadata or again.metadata,
            pinned=twin.pinned or again.pinned,
            recurrence=twin.recurrence + 1,
            asserted=self.draft.now,
            asserted_order=next(self._orders),
        )

    def _unlist(self, memory: Memory) -> None:
        key = memory_key(self.entity, memory.id)
        for space, lookup in self._lookups(memory):
            if self.draft.get(space, lookup) == key:
                self.draft.delete(space, lookup)

    def _lookups(self, memory: Memory) -> Iterator[tuple[Space, bytes]]:
        if memory.status == "active":
            yield Space.MEMORY_SAID, said(self.entity, memory)
            if memory.key:
                yield Space.MEMORY_KEY, keyed(self.entity, memory.key)
        if memory.is_featured:
            yield Space.MEMORY_FEATURED, memory_key(self.entity, memory.id)


def _timed(memory: Memory) -> Memory:
    is_midnight = memory.occurred_at is not None and memory.occurred_at % DAY == 0
    return replace(memory, at_midnight=is_midnight)
