"""Takes one file's changes into the store, three-way against the last sync.

No file can erase a memory: one whose entry has gone is archived, and returns with its entry.

An edit on one side is taken by the other. Where both changed the same field the file wins, and the
memory's history keeps the other. Of an entry that a git merge left twice, the wording that is new
to the store stays. Of two memories with one key, the later stands. A missing file removes nothing.
"""

import hashlib
from collections import Counter
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from dume.core.names import Entity
from dume.kinds.memories.forgetting import is_forgotten
from dume.kinds.memories.ids import key_of
from dume.kinds.memories.model import SYNC, Memory
from dume.kinds.memories.reading import (
    earlier_versions,
    list_memories,
    memory_at,
    memory_key,
    memory_with_key,
)
from dume.kinds.memories.writer import MemoryWriter
from dume.portable import ledger
from dume.portable.learnings import Learnings, completed
from dume.portable.lessons import Lessons, crowded_out, is_lesson
from dume.portable.sheet import Format, Piece, Sheet
from dume.store.contract import Snapshot


class _Entry(NamedTuple):
    piece: Piece
    memory: Memory


def fingerprint(form: Format, memory: Memory) -> bytes:
    return hashlib.sha256(form.render(memory)).digest()[:16]


def travelling(snapshot: Snapshot, entity: Entity, form: Format) -> dict[bytes, Memory]:
    """What belongs in the file, by slot and oldest first. Conversations stay at home."""
    memories = list(list_memories(snapshot, entity))[::-1]
    turns = {memory.id for memory in memories if memory.thread}
    return {
        form.slot(memory): memory
        for memory in memories
        if memory.status == "active"
        and is_lesson(memory) == isinstance(form, Lessons)
        and turns.isdisjoint((memory.id, *memory.derived_from))
    }


def forgotten_slots(snapshot: Snapshot, entity: Entity, sheet: Sheet) -> set[bytes]:
    """Those whose memory was forgotten, or came of one that was."""
    found = set()
    for piece in (each for each in sheet.pieces if each.slot):
        own = ledger.memory_in(snapshot, entity, piece.slot)
        sources = piece.entry.memory.derived_from if piece.entry else ()
        keys = [own, *(memory_key(entity, source) for source in sources)]
        if any(is_forgotten(snapshot, key) for key in keys) and not memory_at(snapshot, own):
            found.add(piece.slot)
    return found


class Merge:
    def __init__(self, writer: MemoryWriter, sheet: Sheet, file_id: bytes) -> None:
        self._writer, self._draft, self._entity = writer, writer.draft, writer.entity
        self._sheet, self._form, self._file_id = sheet, sheet.form, file_id
        # A missing file says nothing about its entries.
        self._base = (
            {} if sheet.data is None else ledger.read_base(self._draft, self._entity, file_id)
        )
        self.counts = Counter[str]()
        self.contested: list[str] = []  # the ids of memories that two sides changed
        self.erased: set[bytes] = set()

    def run(self) -> dict[bytes, Memory]:
        """Returns what the file should now say."""
        ours = travelling(self._draft, self._entity, self._form)
        for slot, memory in ours.items():
            ledger.assign_slot(self._draft, self._entity, slot, key_of(memory.id))
        entries, damaged = self._entries(), self._sheet.damaged()
        self.erased = forgotten_slots(self._draft, self._entity, self._sheet)
        gone = (self._base.keys() & ours.keys()) - entries.keys() - damaged
        if isinstance(self._form, Lessons):
            gone -= set(map(self._form.slot, crowded_out(self._sheet, [ours[s] for s in gone])))
        for slot in gone:
            self._archive(ours[slot], self._base[slot])
        seen = {slot: self._base[slot] for slot in damaged & self._base.keys()}
        for slot, variants in entries.items():
            if slot not in self.erased:
                seen[slot] = self._take(slot, variants)
        ledger.save_base(self._draft, self._entity, self._file_id, seen)
        return travelling(self._draft, self._entity, self._form)

    def _entries(self) -> dict[bytes, list[_Entry]]:
        found: dict[bytes, list[_Entry]] = {}
        for piece in self._sheet.pieces:
            if piece.entry:
                found.setdefault(piece.slot, []).append(_Entry(piece, piece.entry.memory))
        return found

    def _archive(self, memory: Memory, base: bytes) -> None:
        if self._print(memory) == base:  # else it was edited here, which outweighs the removal
            self._writer.set_status(memory, "archived")
            self.counts["archived"] += 1

    def _take(self, slot: bytes, variants: list[_Entry]) -> bytes:
        """Returns the fingerprint of the entry that the store has now taken account of."""
        base = self._base.get(slot)
        spelled = {self._print(each.memory): each for each in variants}
        if base and spelled.keys() == {base}:
            return base
        memory = memory_at(self._draft, ledger.memory_in(self._draft, self._entity, slot))
        memory = memory or self._add(variants[0].memory)
        versions = [*earlier_versions(self._draft, self._entity, memory.id)][::-1]
        known = {self._print(version): version for version in (*versions, memory)}
        ancestor = self._ancestor(known, base) if base else None
        # Among duplicates, or with no last sync, what the memory once said is old news.
        stale = known if base is None or len(spelled) > 1 else {}
        by_print = {}
        for each, entry in spelled.items():
            if each in stale:
                by_print[each] = entry.memory
                continue
            said = self._recognised(entry, stale) or self._completed(entry, ancestor or memory)
            by_print[self._print(said)] = said
        news = [each for each in by_print if each not in stale and each != base]
        for each in news:
            memory = self._edit(memory, ancestor or memory, by_print[each])
        if memory.status == "archived" and (news or base is None) and not self._outranked(memory):
            self._writer.set_status(memory, "active")
            self.counts["restored"] += 1
        return (news or list(by_print))[-1]

    def _ancestor(self, known: dict[bytes, Memory], base: bytes) -> Memory | None:
        """The version of the last sync. Pinning makes no version, so both ways are tried."""
        versions = (replace(each, pinned=pin) for each in known.values() for pin in (False, True))
        return next((each for each in versions if self._print(each) == base), None)

    def _recognised(self, entry: _Entry, versions: dict[bytes, Memory]) -> Memory | None:
        """The version that the entry spells, even if it has lost some fields since."""
        for each, version in reversed(versions.items()):
            if self._print(self._completed(entry, version)) == each:
                return version
        return None

    def _completed(self, entry: _Entry, known: Memory) -> Memory:
        if isinstance(self._form, Learnings):
            return completed(entry.piece, entry.memory, known)
        return entry.memory

    def _add(self, said: Memory) -> Memory:
        now = self._draft.now
        moment = now if said.occurred_at is None else said.occurred_at
        memory = replace(said, origin=SYNC, created=now, asserted=min(moment, now))
        if rival := self._outranked(memory):
            memory = replace(memory, status="superseded", superseded_by=rival.id, retired_at=now)
        self.counts["added"] += 1
        return self._writer.adopt(memory)

    def _outranked(self, memory: Memory) -> Memory | None:
        """The later holder of its key. Every clone must pick the same one, so ids decide."""
        holder = memory_with_key(self._draft, self._entity, memory.key) if memory.key else None
        return holder if holder and holder.id > memory.id else None

    def _edit(self, memory: Memory, ancestor: Memory, said: Memory) -> Memory:
        """Only the fields that the file changed are taken, so edits to others survive."""
        before = self._as_filed(ancestor)
        theirs, ours = _changes(before, said), _changes(before, self._as_filed(memory))
        if any(ours.get(name, value) != value for name, value in theirs.items()):
            self.contested.append(memory.id)
        if "metadata" in theirs:
            unfiled = memory.metadata.keys() - before.metadata.keys()
            theirs["metadata"] = {k: memory.metadata[k] for k in unfiled} | theirs["metadata"]
        after = self._writer.update(replace(memory, **theirs))
        self.counts["updated"] += after != memory
        return after

    def _as_filed(self, memory: Memory) -> Memory:
        pieces = self._form.pieces(self._form.render(memory).splitlines(True))
        return next((piece.entry.memory for piece in pieces if piece.entry), memory)

    def _print(self, memory: Memory) -> bytes:
        return fingerprint(self._form, memory)


def _changes(before: Memory, after: Memory) -> dict[str, Any]:
    fields = asdict(after).items()
    return {name: new for name, new in fields if name != "id" and new != getattr(before, name)}
