"""What can be asked of memories."""

from collections.abc import Iterator
from typing import Self

from msgspec import msgpack
from msgspec.structs import replace

from dume.core.errors import ConflictError, DumeError, NotFoundError, RevisionMismatchError, excerpt
from dume.core.names import Entity, name_hash
from dume.core.redaction import redact
from dume.kinds.memories.links import Link, add_link, links_of, remove_link
from dume.kinds.memories.model import Memory
from dume.kinds.memories.reading import find_memory, memory_key, memory_with_key, read_memory, said
from dume.kinds.memories.screening import screen_label, screened
from dume.kinds.memories.writer import MemoryWriter
from dume.records.change import Change, Held, Request
from dume.records.edit import Edit
from dume.records.policy import only_proposes
from dume.records.proposals import list_proposals
from dume.records.screen import Screen
from dume.store.contract import Snapshot
from dume.store.spaces import Space


class Remember(Change[Memory], frozen=True, tag="remember"):
    """`message` is all that one chat message asks to have remembered, in order.

    A resent request looks just like a new one. So, as with a register, a repeat changes nothing
    unless something else has been said since.
    """

    memory: Memory
    supersedes: tuple[str, ...] = ()
    message: tuple[str, ...] = ()

    def screened(self, screen: Screen) -> Self:
        return replace(self, memory=screened(self.memory, screen))

    def apply(self, edit: Edit) -> Memory:
        is_resent = bool(self.message) and self.message in edit.shared(_Resent)
        recurs = not (is_resent or only_proposes(edit.author, edit.settings))
        return MemoryWriter.of(edit).add(self.memory, self.supersedes, recurs=recurs)

    def held(self, edit: Edit) -> Held:
        memory = MemoryWriter.of(edit).stamped(self.memory)
        return Held(
            Remember(memory, self.supersedes),
            Request("memory", "remember", memory.key, memory.content),
            slot=said(edit.entity, memory)[16:],
            id=memory.id,
            words=memory.labels,
            details=" ".join(self._effects(edit)),
        )

    def _effects(self, edit: Edit) -> Iterator[str]:
        draft, entity, key = edit.draft, edit.entity, self.memory.key
        replaced = [read_memory(draft, entity, id) for id in self.supersedes]
        if key and (holder := memory_with_key(draft, entity, key)):
            replaced.append(holder)
        for memory in replaced:
            yield f"It supersedes {memory.id} {excerpt(memory.content, 200)}."
        if self.memory.pinned:
            yield "It is pinned."


class _Resent:
    """The messages that only repeat what the entity was last told, judged before any is applied."""

    def __init__(self, edit: Edit) -> None:
        self._writer = MemoryWriter.of(edit)
        self._known: dict[tuple[str, ...], bool] = {}

    def __contains__(self, message: tuple[str, ...]) -> bool:
        if message not in self._known:
            self._known[message] = self._writer.were_said_last([redact(t).text for t in message])
        return self._known[message]


class RememberAll(Change[list[Memory]], frozen=True):
    """The screen names each by its place in the list."""

    memories: list[Remember]

    def screened(self, screen: Screen) -> Self:
        clean = []
        for place, each in enumerate(self.memories):
            try:
                clean.append(replace(each, memory=screened(each.memory, screen, str(place))))
            except DumeError as error:
                raise type(error)(f"`memories.{place}`: {error.message}", code=error.code) from None
        return replace(self, memories=clean)

    def apply(self, edit: Edit) -> list[Memory]:
        return [each.apply(edit) for each in self.memories]


class UpdateMemory(Change[Memory], frozen=True, tag="update_memory"):
    """It is screened whole, since what counts as a secret depends on a memory's key."""

    wanted: Memory
    fields: tuple[str, ...]  # those that are to change
    seen: bytes  # stands for the content and key that it had
    if_version: int | None = None

    @classmethod
    def of(cls, seen: Memory, changes: dict[str, object], if_version: int | None) -> Self:
        return cls(replace(seen, **changes), tuple(changes), _digest(seen), if_version)

    def screened(self, screen: Screen) -> Self:
        return replace(self, wanted=screened(self.wanted, screen, self.wanted.id))

    def apply(self, edit: Edit) -> Memory:
        current = find_memory(edit.draft, edit.entity, self.wanted.id)
        if self.if_version not in (None, current.version):
            raise RevisionMismatchError(
                f"The memory is at version {current.version}, not {self.if_version}."
            )
        if _digest(current) != self.seen:
            raise ConflictError("The memory has changed meanwhile. Read it again, then retry.")
        changes = {name: getattr(self.wanted, name) for name in {*self.fields, "content"}}
        return MemoryWriter.of(edit).update(replace(current, **changes))

    def held(self, edit: Edit) -> Held:
        shown = "; ".join(f"{name}: {getattr(self.wanted, name)}" for name in self.fields)
        return Held(self, Request("memory", "update", self.wanted.id, shown))


class PinMemory(Change[Memory], frozen=True, tag="pin_memory"):
    id: str
    pinned: bool

    def apply(self, edit: Edit) -> Memory:
        return MemoryWriter.of(edit).pin(find_memory(edit.draft, edit.entity, self.id), self.pinned)

    def held(self, edit: Edit) -> Held:
        id = find_memory(edit.draft, edit.entity, self.id).id
        action = "pin" if self.pinned else "unpin"
        return Held(PinMemory(id, self.pinned), Request("memory", action, id, None))


class LinkMemories(Change[Link], frozen=True, tag="link"):
    src: str
    dst: str
    label: str

    def screened(self, screen: Screen) -> Self:
        return replace(self, label=screen_label(self.label))

    def apply(self, edit: Edit) -> Link:
        return add_link(edit, *_ends(edit, self.src, self.dst), self.label)

    def held(self, edit: Edit) -> Held:
        src, dst = _ends(edit, self.src, self.dst)
        request = Request("memory", "link", src, f"{self.label} {dst}")
        return Held(replace(self, src=src, dst=dst), request)


class UnlinkMemories(Change[list[Link]], frozen=True, tag="unlink"):
    src: str
    dst: str
    label: str | None = None

    def apply(self, edit: Edit) -> list[Link]:
        src, dst = _ends(edit, self.src, self.dst)
        outgoing = links_of(edit.draft, edit.entity, src, "out")
        found = [each for each in outgoing if each.dst == dst and self.label in (None, each.label)]
        if not found:
            raise NotFoundError(f"No such link leads from {src} to {dst}.", code="unknown_link")
        for link in found:
            remove_link(edit, link)
        return found

    def held(self, edit: Edit) -> Held:
        src, dst = _ends(edit, self.src, self.dst)
        return Held(replace(self, src=src, dst=dst), Request("memory", "unlink", src, dst))


class NoteUse(Change[None], frozen=True):
    """Recall has returned these memories, so their age counts from now."""

    frees_room = True
    changes_records = False

    ids: list[str]

    def apply(self, edit: Edit) -> None:
        for key in (memory_key(edit.entity, id) for id in self.ids):
            if edit.draft.get(Space.MEMORY, key):
                edit.draft.put(Space.MEMORY_USED, key, int(edit.draft.now).to_bytes(8))


def last_used(snapshot: Snapshot, entity: Entity, memory: Memory) -> float:
    """When it was saved, said again or recalled."""
    recalled = snapshot.get(Space.MEMORY_USED, memory_key(entity, memory.id)) or b""
    return max(memory.created, memory.asserted, int.from_bytes(recalled))


def proposed_memories(snapshot: Snapshot, entity: Entity) -> Iterator[Memory]:
    """Those that proposals would add."""
    for proposal in list_proposals(snapshot, entity):
        if proposal.summary[:2] == ("memory", "remember"):
            yield replace(msgpack.decode(proposal.change, type=Remember).memory, status="proposed")


def _digest(memory: Memory) -> bytes:
    return name_hash(f"{memory.key}\0{memory.content}")


def _ends(edit: Edit, src: str, dst: str) -> tuple[str, str]:
    draft, entity = edit.draft, edit.entity
    return find_memory(draft, entity, src).id, find_memory(draft, entity, dst).id
