"""What can be asked of the Cabinet."""

from typing import NamedTuple, Self

from msgspec.structs import replace

from dume.core.errors import InvalidError
from dume.core.rules import ALWAYS
from dume.kinds.cabinet.handoffs import Handoff, put_handoff
from dume.kinds.cabinet.ids import DEFAULT_CATEGORY, category_named
from dume.kinds.cabinet.wording import optional, required
from dume.kinds.cabinet.workflows import Workflow, read_workflow, resolve_id
from dume.kinds.cabinet.writer import Saved, WorkflowWriter
from dume.records.change import Change, Held, Request
from dume.records.edit import Edit
from dume.records.screen import Screen


class AddWorkflow(Change[Saved], frozen=True, tag="add_workflow"):
    portable = True

    title: str | None  # None for a rule from a directive
    trigger: str
    move: str
    category: str = DEFAULT_CATEGORY
    why: str = ""
    rule: bool = False

    @classmethod
    def dictated(cls, text: str) -> Self:
        return cls(None, ALWAYS, text, rule=True)

    def screened(self, screen: Screen) -> Self:
        return replace(
            self,
            title=None if self.title is None else required(screen, "title", self.title),
            trigger=required(screen, "trigger", self.trigger),
            move=required(screen, "rule" if self.title is None else "move", self.move),
            category=category_named(self.category),
            why=optional(screen, "why", self.why),
        )

    def apply(self, edit: Edit) -> Saved:
        return WorkflowWriter(edit).record(self._workflow)

    def held(self, edit: Edit) -> Held:
        new = self._workflow
        return Held(self, Request(new.label, f"add {new.label}", "", new.sentence), words=new.words)

    @property
    def _workflow(self) -> Workflow:
        title = self.title or ""
        return Workflow(title, self.trigger, self.move, self.category, self.why, self.rule)


class AmendWorkflow(Change[Saved], frozen=True, tag="amend_workflow"):
    """An empty title, trigger or move stays as it was."""

    id: str
    trigger: str = ""
    move: str = ""
    retire: bool = False
    reason: str = ""
    title: str = ""

    def screened(self, screen: Screen) -> Self:
        return replace(
            self,
            title=optional(screen, "title", self.title),
            trigger=optional(screen, "trigger", self.trigger),
            move=optional(screen, "move", self.move),
            reason=optional(screen, "reason", self.reason),
        )

    def apply(self, edit: Edit) -> Saved:
        writer = WorkflowWriter(edit)
        if self.title or self.trigger or self.move:
            amended = writer.amend(self.id, self.title, self.trigger, self.move, self.reason)
            return writer.retire(self.id, self.reason) if self.retire else amended
        if self.retire:
            return writer.retire(self.id, self.reason)
        known = resolve_id(edit.draft, edit.entity, self.id)
        raise InvalidError(f"Give {known} a new `title`, `trigger` or `move`, or set `retire`.")

    def held(self, edit: Edit) -> Held:
        workflow = read_workflow(edit.draft, edit.entity, self.id)
        parts = (
            self.title and f"{self.title}:",
            self.move,
            self.trigger and f"(trigger: {self.trigger})",
        )
        shown = " ".join(filter(None, parts)) or None
        request = Request(workflow.label, "retire" if self.retire else "amend", workflow.id, shown)
        slot = resolve_id(edit.draft, edit.entity, self.id).key
        return Held(replace(self, id=workflow.id), request, slot, words=self.reason)


class Left(NamedTuple):
    handoff: Handoff
    workflow_id: str | None
    retired: list[str]


class LeaveHandoff(Change[Left], frozen=True, tag="handoff"):
    """With it may come a new workflow, and the ids of those that have gone stale."""

    portable = True

    summary: str
    next_move: str
    files_touched: str = ""
    workflow: Workflow | None = None
    stale: tuple[str, ...] = ()

    def screened(self, screen: Screen) -> Self:
        return replace(
            self,
            summary=required(screen, "summary", self.summary),
            next_move=required(screen, "next_move", self.next_move),
            files_touched=optional(screen, "files_touched", self.files_touched),
            workflow=self.workflow and _screened_proposal(self.workflow, screen),
        )

    def apply(self, edit: Edit) -> Left:
        writer = WorkflowWriter(edit)
        retired = dict.fromkeys(writer.retire_stale(each).workflow.id for each in self.stale)
        workflow_id = writer.record(self.workflow).workflow.id if self.workflow else None
        draft = edit.draft
        texts = (self.summary, self.next_move, self.files_touched)
        handoff = Handoff(*texts, edit.author.origin, int(draft.now), draft.revision)
        put_handoff(edit, handoff)
        return Left(handoff, workflow_id, list(retired))

    def held(self, edit: Edit) -> Held:
        parts = [Handoff(self.summary, self.next_move, self.files_touched).text]
        if self.workflow:
            parts.append(f"New workflow: {self.workflow.sentence}")
        if self.stale:
            parts.append(f"Retires: {', '.join(self.stale)}")
        return Held(self, Request("handoff", "leave handoff", "", " ".join(parts)))

    def for_export(self) -> Self:
        """Ids mean other workflows in another home."""
        return replace(self, stale=())


def _screened_proposal(workflow: Workflow, screen: Screen) -> Workflow:
    return Workflow(
        required(screen, "proposed_workflow_title", workflow.title),
        optional(screen, "proposed_workflow_trigger", workflow.trigger),
        required(screen, "proposed_workflow_move", workflow.move),
        category_named(workflow.category),
    )
