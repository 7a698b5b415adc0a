"""Merges an export into an entity, as one change. Whatever the entity has already stays.

Registers are matched by key and workflows by their words; an opcode or id that is taken is replaced
by the next free one. Revisions belong to a home, so history keeps its order and times under the
import's one revision. Values are not rewritten, even if they hold a path.
"""

from collections import Counter
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Self

from msgspec.structs import replace

from dume.kinds.memories.lines import MemoryLine
from dume.kinds.memories.reading import memory_key
from dume.portable.reading import Numbered, at_line
from dume.records.change import Change
from dume.records.edit import Edit
from dume.records.entities import ensure_entity
from dume.records.kind import Kind
from dume.records.lines import tag_of
from dume.records.screen import Screen
from dume.store.spaces import Space


@dataclass
class ImportReport:
    added: Counter[str] = field(default_factory=Counter)
    passed_over: Counter[str] = field(default_factory=Counter)  # there already, or forgotten
    notes: list[str] = field(default_factory=list)


class Import(Change[ImportReport], frozen=True):
    lines: list[Numbered]
    forgotten: bool = False  # lets in the memories that were forgotten here

    def screened(self, screen: Screen) -> Self:
        clean = []
        for number, line in self.lines:
            with at_line(number):
                clean.append((number, line.screened(screen)))
        return replace(self, lines=clean)

    def apply(self, edit: Edit) -> ImportReport:
        if self.forgotten:
            self._lift_forgetting(edit)
        report = ImportReport()
        for kind in edit.kinds:
            self._take(edit, kind, report)
        if report.added:
            ensure_entity(edit.draft, edit.entity)
            edit.untold = not edit.steps  # as when it brought only history
        return report

    def _take(self, edit: Edit, kind: Kind, report: ImportReport) -> None:
        places = {line_type: place for place, line_type in enumerate(kind.lines)}
        own = [(number, line) for number, line in self.lines if type(line) in places]
        if not own:
            return
        own.sort(key=lambda each: (places[type(each[1])], each[1].import_order(each[0])))
        with kind.importer(edit, report.notes) as take:
            for number, line in own:
                with self.reading(number, report):
                    counts = report.added if take(line) else report.passed_over
                    if line.is_counted:
                        counts[tag_of(type(line))] += 1

    def reading(self, number: int, report: ImportReport) -> AbstractContextManager[None]:
        """Decides what becomes of a line's error."""
        return at_line(number)

    def _lift_forgetting(self, edit: Edit) -> None:
        for _, line in self.lines:
            if isinstance(line, MemoryLine):
                edit.draft.delete(Space.FORGOTTEN, memory_key(edit.entity, line.memory.id))
