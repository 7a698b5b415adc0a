"""Memories, links and the judge's decisions in an export."""

from collections.abc import Iterator
from typing import Self

from msgspec.structs import replace

from dume.core.errors import InvalidError
from dume.core.names import Entity
from dume.core.values import INT64
from dume.kinds.memories.changes import Remember, proposed_memories
from dume.kinds.memories.decisions import Decision, list_decisions, save_decision
from dume.kinds.memories.forgetting import is_forgotten, keep_sources, kept_sources, mark_forgotten
from dume.kinds.memories.ids import id_of, key_of
from dume.kinds.memories.links import DEFAULT_LABEL, Link, add_link, has_link, list_links
from dume.kinds.memories.model import Memory, decode_memory
from dume.kinds.memories.reading import earlier_versions, memory_key, memory_with_key
from dume.kinds.memories.screening import screen_label, screened
from dume.kinds.memories.writer import MemoryWriter
from dume.records.edit import Edit
from dume.records.lines import LONG_TEXT_BYTES, Line, check_moment, check_origin, screen_fields
from dume.records.proposals import hold_imported
from dume.records.screen import Screen
from dume.store.contract import Snapshot
from dume.store.spaces import Space

_RANGES = {
    "salience": (0, 1),
    "pain": (0, 10),
    "importance": (0, 10),
    "recurrence": (1, 2**31),
    "version": (1, 2**31),
    "order": (0, INT64[-1]),
    "asserted_order": (0, INT64[-1]),
}


class MemoryLine(Line, tag="memory"):
    memory: Memory
    earlier: list[Memory] = []  # oldest first

    def screened(self, screen: Screen) -> Self:
        earlier = [_screened(each, screen) for each in self.earlier]
        return replace(self, memory=_screened(self.memory, screen), earlier=earlier)

    def import_order(self, number: int) -> tuple[int, int]:
        return self.memory.order, number


class ForgottenLine(Line, tag="forgotten"):
    id: str
    derived_from: list[str] = []  # a lesson is not dreamt from these again


class LinkLine(Line, tag="link"):
    from_id: str
    to_id: str
    label: str = ""

    def screened(self, screen: Screen) -> Self:
        return replace(self, label=screen_label(self.label) or DEFAULT_LABEL)


class DecisionLine(Line, tag="decision"):
    decision: Decision

    def screened(self, screen: Screen) -> Self:
        check_moment(self.decision.at, "at")
        names = "model instructions input output"
        clean = screen_fields(self.decision, names, screen, LONG_TEXT_BYTES)
        return replace(self, decision=replace(clean, memories=tuple(map(_id, clean.memories))))


LINES = (MemoryLine, ForgottenLine, LinkLine, DecisionLine)


def export_memories(snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
    for cell in snapshot.scan(Space.MEMORY, entity.id):
        memory = decode_memory(cell.value)
        yield MemoryLine(memory, [*earlier_versions(snapshot, entity, memory.id)][::-1])
    yield from map(MemoryLine, proposed_memories(snapshot, entity))
    for cell in snapshot.scan(Space.FORGOTTEN, entity.id):
        yield ForgottenLine(id_of(cell.key[16:]), kept_sources(snapshot, cell.key))
    yield from (LinkLine(*link) for link in list_links(snapshot, entity))
    yield from (DecisionLine(each) for _, each in list_decisions(snapshot, entity))


class MemoryImport:
    """Each method says whether it changed anything. What was forgotten here stays forgotten."""

    def __init__(self, edit: Edit) -> None:
        self._edit = edit
        self._draft = edit.draft
        self._entity = edit.entity
        self._writer = MemoryWriter.of(edit)
        self._decided = {decision for _, decision in list_decisions(edit.draft, edit.entity)}
        self._absent: set[bytes] = set()  # refused or only proposed, so nothing can lead to them

    def take(self, line: MemoryLine | ForgottenLine | LinkLine | DecisionLine) -> bool:
        match line:
            case MemoryLine(memory, earlier):
                return self._memory(memory, earlier)
            case ForgottenLine():
                return self._forgotten(line)
            case LinkLine(from_id, to_id, label):
                return self._link(Link(from_id, to_id, label))
        return self._decision(line.decision)

    def _memory(self, memory: Memory, earlier: list[Memory]) -> bool:
        if self._writer.current(memory.id):
            return False
        if self._is_gone(memory.id, *memory.derived_from):
            self._absent.add(key_of(memory.id))
            return False
        if memory.status == "proposed":
            self._absent.add(key_of(memory.id))
            change = Remember(replace(memory, status="active"))
            return hold_imported(self._edit, change, (memory.origin, int(memory.created)))
        holder = memory_with_key(self._draft, self._entity, memory.key) if memory.key else None
        if holder and memory.status == "active":
            now = self._draft.now
            memory = replace(memory, status="superseded", superseded_by=holder.id, retired_at=now)
        self._writer.adopt(memory, earlier)
        return True

    def _forgotten(self, line: ForgottenLine) -> bool:
        key = memory_key(self._entity, line.id)
        if self._writer.current(line.id) or is_forgotten(self._draft, key):
            return False
        mark_forgotten(self._draft, key)
        keep_sources(self._draft, key, [_id(each) for each in line.derived_from])
        return True

    def _link(self, link: Link) -> bool:
        # OmniDB allows a memory to point at itself, which says nothing.
        if link.src == link.dst or self._is_gone(link.src, link.dst):
            return False
        is_new = not has_link(self._draft, self._entity, link)
        add_link(self._edit, *link)
        return is_new

    def _decision(self, decision: Decision) -> bool:
        if decision in self._decided or not all(map(self._writer.current, decision.memories)):
            return False
        save_decision(self._edit, decision)
        return True

    def _is_gone(self, *ids: str) -> bool:
        return any(
            key_of(id) in self._absent or is_forgotten(self._draft, memory_key(self._entity, id))
            for id in ids
        )


def _screened(memory: Memory, screen: Screen) -> Memory:
    for name, (low, high) in _RANGES.items():
        if not low <= getattr(memory, name) <= high:
            raise InvalidError(f"`{name}` must lie between {low} and {high:,}.")
    for name in ("created", "asserted"):
        check_moment(getattr(memory, name), name)
    for name in ("occurred_at", "retired_at"):
        if not -62135510400 <= (getattr(memory, name) or 0) <= 253402214400:
            raise InvalidError(f"`{name}` must lie between the years 1 and 9999.")
    check_origin(memory.origin)
    return replace(
        screened(memory, screen),
        id=_id(memory.id),
        derived_from=tuple(map(_id, memory.derived_from)),
        superseded_by=memory.superseded_by and _id(memory.superseded_by),
    )


def _id(typed: str) -> str:
    return id_of(key_of(typed))
