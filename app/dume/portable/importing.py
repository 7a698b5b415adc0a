"""Merges an export into an entity, in one write. Whatever the entity has already stays."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec import msgpack
from msgspec.structs import astuple, replace

from dume.core.errors import InvalidError
from dume.core.names import Entity
from dume.kinds.cards.store import put_card, read_card
from dume.kinds.documents import contents
from dume.kinds.documents.chunks import Chunk
from dume.kinds.documents.files import File, put_file
from dume.kinds.documents.folders import count_files
from dume.kinds.memories.reading import memory_key
from dume.portable import records
from dume.portable.import_cabinet import CabinetImport
from dume.portable.import_memories import MemoryImport
from dume.portable.import_registers import RegisterImport
from dume.portable.reading import Numbered, at_line
from dume.portable.records import KINDS, Line, tag_of
from dume.records.entities import open_entity, save_entity
from dume.settings import Settings
from dume.store.contract import Draft
from dume.store.spaces import Space


@dataclass
class ImportReport:
    added: Counter[str] = field(default_factory=Counter)
    passed_over: Counter[str] = field(default_factory=Counter)  # there already, or forgotten
    differing: list[str] = field(default_factory=list)  # keys that kept another value
    secrets: set[str] = field(default_factory=set)


def merge_lines(
    draft: Draft,
    entity: Entity,
    lines: list[Numbered],
    settings: Settings,
    packs: Mapping[int, str],
) -> ImportReport:
    with RegisterImport(draft, entity, settings.state_budget, packs) as registers:
        report = ImportReport(differing=registers.differing, secrets=registers.secrets)
        takers = _takers(registers, CabinetImport(draft, entity, settings.rules_budget))
        for number, line in sorted(lines, key=_turn):
            with at_line(number):
                changed = takers[type(line)](line)
            if not isinstance(line, records.ContentLine):
                (report.added if changed else report.passed_over)[tag_of(type(line))] += 1
    if report.added:
        save_entity(draft, entity, open_entity(draft, entity))
    return report


def lift_forgetting(draft: Draft, entity: Entity, lines: list[Numbered]) -> None:
    """Lets the memories of these lines in again."""
    for _, line in lines:
        if isinstance(line, records.MemoryLine):
            draft.delete(Space.FORGOTTEN, memory_key(entity, line.memory.id))


def _turn(numbered: Numbered) -> tuple[int, int, int]:
    number, line = numbered
    order = line.memory.order if isinstance(line, records.MemoryLine) else 0
    newest_first = isinstance(line, records.HandoffLine)
    return KINDS.index(type(line)), order, -number if newest_first else number


def _takers(
    registers: RegisterImport, cabinet: CabinetImport
) -> dict[type[Line], Callable[[Any], bool]]:
    memories = MemoryImport(registers.draft, registers.entity)
    library = _LibraryImport(registers.draft, registers.entity)
    return {
        records.SchemaLine: registers.schema,
        records.HistoryLine: registers.past,
        records.RegisterLine: registers.register,
        records.ProposalLine: registers.proposal,
        records.MemoryLine: memories.memory,
        records.ForgottenLine: memories.forgotten,
        records.LinkLine: memories.link,
        records.DecisionLine: memories.decision,
        records.WorkflowLine: cabinet.workflow,
        records.HandoffLine: cabinet.handoff,
        records.CardLine: library.card,
        records.ContentLine: library.content,
        records.FileLine: library.file,
    }


class _LibraryImport:
    def __init__(self, draft: Draft, entity: Entity) -> None:
        self._draft, self._entity = draft, entity
        self._contents: dict[str, records.ContentLine] = {}

    def card(self, line: records.CardLine) -> bool:
        if read_card(self._draft, self._entity, line.card.kind, line.card.id):
            return False
        put_card(self._draft, self._entity, replace(line.card, revision=self._draft.revision))
        return True

    def content(self, line: records.ContentLine) -> bool:
        """It is stored only once a file names it."""
        self._contents[line.id] = line
        return False

    def file(self, line: records.FileLine) -> bool:
        draft, entity, content = self._draft, self._entity.id, bytes.fromhex(line.content)
        file = File(
            line.path, line.folder, line.modified, line.size, content, None, line.has_fields
        )
        if draft.get(Space.FILE, entity + file.id):
            return False
        if not contents.read_content(draft, entity, content):
            contents.put_content(draft, entity, self._new_content(line.content))
        put_file(draft, entity, file)
        count_files(draft, entity, file.folder, 1, file.size)
        return True

    def _new_content(self, name: str) -> contents.NewContent:
        if (line := self._contents.get(name)) is None:
            raise InvalidError(f"The export has no content {name}.")
        chunks = [msgpack.encode(Chunk(*astuple(each))) for each in line.chunks]
        content = contents.Content(line.format, len(chunks), line.fields)
        return contents.NewContent(bytes.fromhex(name), content, chunks)
