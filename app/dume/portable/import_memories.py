"""Takes memories, links and the judge's decisions into an entity."""

from itertools import count

from msgspec import msgpack
from msgspec.structs import astuple, replace

from dume.core.names import Entity
from dume.kinds.memories.decisions import Asked, list_decisions, record
from dume.kinds.memories.forgetting import keep_sources, mark_forgotten
from dume.kinds.memories.ids import id_of, key_of
from dume.kinds.memories.links import DEFAULT_LABEL, Link, add_link, cell_keys
from dume.kinds.memories.reading import memory_at, memory_key, memory_with_key
from dume.kinds.memories.screening import Screened, screen_label
from dume.kinds.memories.writer import MemoryWriter
from dume.portable import records
from dume.portable.backdated import Backdated
from dume.portable.ledger import is_forgotten
from dume.store.contract import Draft
from dume.store.spaces import Space

_DECISIONS_A_REVISION = 512  # the log numbers those of one revision by counting them


class MemoryImport:
    """Each method says whether it changed anything. What was forgotten here stays forgotten."""

    def __init__(self, draft: Draft, entity: Entity) -> None:
        self._draft, self._entity, self._writer = draft, entity, MemoryWriter(draft, entity)
        self._decided = {decision for _, decision in list_decisions(draft, entity)}
        self._decisions = count()
        self._refused: set[bytes] = set()

    def memory(self, line: records.MemoryLine) -> bool:
        memory, key = line.memory, self._key(line.memory.id)
        if memory_at(self._draft, key):
            return False
        if self._is_gone(memory.id, *memory.derived_from):
            self._refused.add(key)
            return False
        holder = memory_with_key(self._draft, self._entity, memory.key) if memory.key else None
        if holder and memory.status == "active":
            now = self._draft.now
            memory = replace(memory, status="superseded", superseded_by=holder.id, retired_at=now)
        self._writer.restore(Screened(memory, ()))
        for version in (replace(each, id=memory.id) for each in line.earlier):
            place = key + version.version.to_bytes(4)
            self._draft.put(Space.MEMORY_VERSION, place, msgpack.encode(version))
        return True

    def forgotten(self, line: records.ForgottenLine) -> bool:
        key = self._key(line.id)
        if memory_at(self._draft, key) or is_forgotten(self._draft, key):
            return False
        mark_forgotten(self._draft, key)
        keep_sources(self._draft, key, [id_of(key_of(each)) for each in line.derived_from])
        return True

    def link(self, line: records.LinkLine) -> bool:
        link = Link(line.from_id, line.to_id, screen_label(line.label) or DEFAULT_LABEL)
        known = self._draft.get(Space.LINK, cell_keys(self._entity, link)[0]) is not None
        # OmniDB allows a memory to point at itself, which says nothing.
        if known or link.src == link.dst or self._is_gone(link.src, link.dst):
            return False
        add_link(self._draft, self._entity, *link)
        return True

    def decision(self, line: records.DecisionLine) -> bool:
        decision = line.decision
        quoted = (memory_at(self._draft, self._key(each)) for each in decision.memories)
        if decision in self._decided or not all(quoted):
            return False
        revision = self._draft.revision + next(self._decisions) // _DECISIONS_A_REVISION
        *asked, outcome, at = astuple(decision)
        then = Backdated(self._draft, self._draft.actor.origin, at, revision)
        record(then, self._entity, Asked(*asked), accepted=outcome == "accepted")
        return True

    def _is_gone(self, *ids: str) -> bool:
        keys = map(self._key, ids)
        return any(key in self._refused or is_forgotten(self._draft, key) for key in keys)

    def _key(self, memory_id: str) -> bytes:
        return memory_key(self._entity, memory_id)
