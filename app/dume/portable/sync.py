"""Keeps an entity and a `.agent/` folder in step.

The store takes the files' changes in one commit, each file is replaced, and a last commit records
what was written. Stopped between any two of these, the next sync finishes the job.
"""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, cast

from dume.core.errors import DumeError
from dume.core.names import Entity
from dume.kinds.memories.model import Memory
from dume.kinds.memories.writer import MemoryWriter
from dume.portable import ledger
from dume.portable.folder import AgentFolder
from dume.portable.learnings import Learnings
from dume.portable.lessons import Lessons
from dume.portable.merge import Merge, fingerprint, forgotten_slots
from dume.portable.sheet import Format, Sheet
from dume.store.contract import Actor, Draft, Store

_FORMATS: tuple[Format, ...] = (Learnings(), Lessons())


class Skipped(NamedTuple):
    path: str
    line: int
    reason: str


@dataclass
class SyncReport:
    store: Counter[str] = field(default_factory=Counter)
    files: Counter[str] = field(default_factory=Counter)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _Plan(NamedTuple):
    sheet: Sheet
    merge: Merge
    wanted: dict[bytes, Memory]


class _Rehearsed(Exception):
    """Leaves a dry run's write, so that none of it is kept."""


@dataclass(frozen=True)
class Sync:
    store: Store
    actor: Actor
    entity: Entity
    folder: AgentFolder

    def set_up(self) -> list[str]:
        """Names the files that it wrote."""
        # Or a fresh, empty file would read as the removal of all that an earlier one held.
        fresh = [form.path for form in _FORMATS if self.folder.read(form.path) is None]
        self.store.write(partial(self._start, fresh), by=self.actor).result()
        return self.folder.scaffold(time.time())

    def run(self, *, dry_run: bool = False) -> SyncReport:
        sheets = [Sheet.read(form, self.folder.read(form.path)) for form in _FORMATS]
        try:
            receipt = self.store.write(partial(self._take, sheets, dry_run), by=self.actor).result()
            plans = cast(list[_Plan], receipt.result)
        except _Rehearsed as rehearsal:
            plans = rehearsal.args[0]
        report = SyncReport()
        for plan in plans:
            _describe(plan, report)
            if not dry_run:
                self._give(plan)
        return report

    def _start(self, fresh: list[str], draft: Draft) -> None:
        ledger.bind_folder(draft, self.entity, self.folder)
        for name in fresh:
            ledger.save_base(draft, self.entity, self.folder.id_of(name), {})

    def _take(self, sheets: list[Sheet], dry_run: bool, draft: Draft) -> list[_Plan]:
        ledger.bind_folder(draft, self.entity, self.folder)
        writer, plans = MemoryWriter(draft, self.entity), []
        for sheet in sheets:
            merge = Merge(writer, sheet, self.folder.id_of(sheet.form.path))
            plans.append(_Plan(sheet, merge, merge.run()))
        if dry_run:
            raise _Rehearsed(plans)
        return plans

    def _give(self, plan: _Plan) -> None:
        sheet, form = plan.sheet, plan.sheet.form
        text = sheet.saying(plan.wanted, plan.merge.erased)
        if text == (sheet.data or b""):
            return
        self.folder.replace(form.path, sheet.data, text)
        file_id, damaged = self.folder.id_of(form.path), sheet.damaged()
        written = {
            s: fingerprint(form, each) for s, each in plan.wanted.items() if s not in damaged
        }

        def record(draft: Draft) -> None:
            base = ledger.read_base(draft, self.entity, file_id)
            held = {slot: base[slot] for slot in damaged & base.keys()}
            ledger.save_base(draft, self.entity, file_id, held | written)

        self.store.write(record, by=self.actor).result()


def erase_forgotten(store: Store, actor: Actor, entity: Entity) -> list[str]:
    """Takes just the forgotten memories out of each synced folder, and says where it failed."""
    with store.read(actor.tenant) as snapshot:
        folders = ledger.folders_of(snapshot, entity)
    failures = []
    for folder, form in ((folder, form) for folder in folders for form in _FORMATS):
        try:
            sheet = Sheet.read(form, folder.read(form.path))
            with store.read(actor.tenant) as snapshot:
                erased = forgotten_slots(snapshot, entity, sheet)
            if erased:
                kept = (piece.raw for piece in sheet.pieces if piece.slot not in erased)
                folder.replace(form.path, sheet.data, b"".join(kept))
        except (DumeError, OSError) as error:
            failures.append(f"Run `dume sync` in {folder.path.parent}: {error}")
    return failures


def _describe(plan: _Plan, report: SyncReport) -> None:
    path, pieces = plan.sheet.form.path, plan.sheet.pieces
    report.store += plan.merge.counts
    report.files.update(_file_changes(plan))
    report.skipped += [Skipped(path, each.line, each.problem) for each in pieces if each.problem]
    report.notes += [
        f"{path}, line {each.line}: holds a secret ({', '.join(each.entry.redacted)}), which was "
        "not stored. Take it out of the file."
        for each in pieces
        if each.entry and each.entry.redacted
    ]
    report.notes += [
        f"{memory_id} was changed on two sides. The file's change stands, and the other is in the "
        "memory's history."
        for memory_id in dict.fromkeys(plan.merge.contested)
    ]


def _file_changes(plan: _Plan) -> Iterator[str]:
    entries, render = plan.sheet.entries(), plan.sheet.form.render
    yield from ("added" for _ in plan.wanted.keys() - entries.keys() - plan.sheet.damaged())
    for slot, variants in entries.items():
        if slot not in plan.wanted:
            yield "removed"
        elif [render(each.memory) for each in variants] != [render(plan.wanted[slot])]:
            yield "updated"
