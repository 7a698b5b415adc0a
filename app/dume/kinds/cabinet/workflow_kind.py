"""Rules and workflows as a kind of record. One is known by its id."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Self

from msgspec import msgpack
from msgspec.structs import replace

from dume.core.errors import NotFoundError
from dume.core.names import Entity
from dume.kinds.cabinet.briefing import read_briefing, rule_key
from dume.kinds.cabinet.changes import AddWorkflow, AmendWorkflow
from dume.kinds.cabinet.ids import LETTERS, WorkflowId, category_named, number_in
from dume.kinds.cabinet.pages import PAGE_NAMES, cabinet_pages
from dume.kinds.cabinet.wording import one_line, optional, required
from dume.kinds.cabinet.workflows import (
    NUMBER,
    Workflow,
    decode_workflow,
    list_versions,
    list_workflows,
    next_id,
    resolve_id,
    workflow_at,
)
from dume.kinds.cabinet.writer import Image, WorkflowWriter
from dume.records.edit import Edit
from dume.records.kind import Found, Importer, Kind, Page, Reversal, Summary, Text, delete_cells
from dume.records.lines import Line, check_moment, check_origin
from dume.records.screen import Screen
from dume.store.contract import Snapshot
from dume.store.spaces import Space

_KEY_BYTES = 5
_TEXTS = ("title", "trigger", "move", "why", "reason")

_decode_image = msgpack.Decoder(Image).decode


class WorkflowLine(Line, tag="workflow"):
    workflow: Workflow
    earlier: list[Workflow] = []  # oldest first

    def screened(self, screen: Screen) -> Self:
        earlier = [_screened(each, screen) for each in self.earlier]
        return replace(self, workflow=_screened(self.workflow, screen), earlier=earlier)


def _searchable(raw: bytes) -> str:
    workflow = decode_workflow(raw)
    return "" if workflow.retired else workflow.words


class Workflows(Kind):
    name = "workflow"
    number = NUMBER
    spaces = frozenset({Space.CABINET, Space.WORKFLOW, Space.WORKFLOW_VERSION})
    labels = ("rule", "workflow")
    changes = (AddWorkflow, AmendWorkflow)
    lines = (WorkflowLine,)
    searchable = {Space.WORKFLOW: _searchable}
    events = {Space.WORKFLOW: "CABINET_CHANGE"}
    page_spaces = frozenset({Space.CABINET, Space.WORKFLOW})
    page_patterns = PAGE_NAMES

    def summaries(
        self, snapshot: Snapshot, entity: Entity, keys: Collection[bytes]
    ) -> dict[bytes, Summary]:
        return {key: _summary(each) for key, each in _existing(snapshot, entity, keys).items()}

    def summary_of(self, key: bytes, image: bytes) -> Summary:
        kept = _decode_image(image)
        earlier = [each.words for each in (kept.workflow, *kept.earlier)]
        return _summary(kept.workflow)._replace(earlier=earlier)

    def texts(self, snapshot: Snapshot, entity: Entity) -> Iterator[Text]:
        for space in (Space.WORKFLOW, Space.WORKFLOW_VERSION):
            for cell in snapshot.scan(space, entity.id):
                workflow = decode_workflow(cell.value)
                if not workflow.is_forgotten:
                    yield Text(cell.key[16:][:_KEY_BYTES], workflow.words, space == Space.WORKFLOW)

    def find(
        self, snapshot: Snapshot, entity: Entity, ids: Collection[str], keys: Collection[str]
    ) -> dict[str, list[bytes]]:
        found = {}
        for id in ids:
            if id.strip().upper().startswith("WF"):
                with suppress(NotFoundError):
                    found[id] = [resolve_id(snapshot, entity, id).key]
        return found

    def found(self, snapshot: Snapshot, entity: Entity, space: Space, key: bytes) -> Found | None:
        workflow = workflow_at(snapshot, entity, key)
        if workflow is None or workflow.retired:
            return None
        return Found(workflow.label, workflow.id, _summary(workflow).text)

    def overview(self, snapshot: Snapshot, entity: Entity) -> str:
        count = sum(not (each.rule or each.retired) for each in list_workflows(snapshot, entity))
        return f"Workflows: {count}." if count else ""

    def revert(self, edit: Edit, reversals: Sequence[Reversal], *, force: bool) -> None:
        writer = WorkflowWriter(edit)
        for step, _, before in reversals:
            current = workflow_at(edit.draft, edit.entity, step.key)
            if before is None:
                if current:
                    writer.remove(current, leave_entry=False)
            elif step.action == "remove":
                if current is None:
                    writer.put_back(_decode_image(before))
            elif current:
                restored = _decode_image(before).workflow
                writer.revise(current, restored, "retire" if restored.retired else "amend")

    def remove(self, edit: Edit, keys: Collection[bytes]) -> dict[bytes, bytes]:
        writer = WorkflowWriter(edit)
        existing = _existing(edit.draft, edit.entity, keys)
        return {key: writer.remove(each, leave_entry=True) for key, each in existing.items()}

    def restore(self, edit: Edit, images: Mapping[bytes, bytes]) -> None:
        for image in images.values():
            WorkflowWriter(edit).put_back(_decode_image(image))

    def wipe(self, edit: Edit) -> int:
        return delete_cells(edit, self.spaces, Space.WORKFLOW)

    def export(self, snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
        for workflow in list_workflows(snapshot, entity):
            yield WorkflowLine(workflow, [*list_versions(snapshot, entity, workflow.id)][:0:-1])

    @contextmanager
    def importer(self, edit: Edit, notes: list[str]) -> Iterator[Importer]:
        draft, entity = edit.draft, edit.entity
        ids = [each.id for each in list_workflows(draft, entity)]
        known = {_wording(each) for id in ids for each in list_versions(draft, entity, id)}

        def take(line: WorkflowLine) -> bool:
            wording = _wording(line.workflow)
            if wording in known:
                return False
            if not line.workflow.retired:
                known.add(wording)
            _adopt(edit, line, keep_id=not ids)
            return True

        yield take

    def pages(
        self, snapshot: Snapshot, entity: Entity, keys: Collection[bytes] | None
    ) -> dict[str, Page]:
        return cabinet_pages(snapshot, entity)

    def faults(self, snapshot: Snapshot, entity: Entity) -> Iterator[str]:
        rules = [
            each for each in list_workflows(snapshot, entity) if each.rule and not each.retired
        ]
        if {rule_key(each.id) for each in rules} != set(read_briefing(snapshot, entity).rules):
            yield "The rules that prompts show do not match the Cabinet's."
        for cell in snapshot.scan(Space.WORKFLOW_VERSION, entity.id):
            if not _existing(snapshot, entity, [cell.key[16:][:_KEY_BYTES]]):
                yield f"A version of {decode_workflow(cell.value).id} has outlived it."


def _existing(snapshot: Snapshot, entity: Entity, keys: Collection[bytes]) -> dict[bytes, Workflow]:
    found = {key: workflow_at(snapshot, entity, key) for key in keys}
    return {key: each for key, each in found.items() if each and not each.is_forgotten}


def _summary(workflow: Workflow) -> Summary:
    title = f"{workflow.title}: " if workflow.title not in ("", workflow.move) else ""
    return Summary(workflow.label, workflow.id, "", title + workflow.move)


def _screened(workflow: Workflow, screen: Screen) -> Workflow:
    check_origin(workflow.origin)
    check_moment(workflow.timestamp, "timestamp")
    if not workflow.retired:  # a forgotten one is empty, and only keeps its id taken
        required(screen, "move", workflow.move)
    texts = {name: optional(screen, name, getattr(workflow, name)) for name in _TEXTS}
    return replace(workflow, category=category_named(workflow.category), **texts)


def _adopt(edit: Edit, line: WorkflowLine, *, keep_id: bool) -> None:
    """Under the next id of its category or, in an empty Cabinet, the one that it had."""
    letter = LETTERS[line.workflow.category]
    wf_id = next_id(edit.draft, edit.entity, letter)
    if keep_id:
        wf_id = max(wf_id, WorkflowId(letter, number_in(line.workflow.id, letter)))
    earlier = [
        replace(each, id=str(wf_id), version=version)
        for version, each in enumerate(line.earlier, 1)
    ]
    # Forgetting keeps the count of versions, and none of them.
    past = len(earlier) or min(max(line.workflow.version - 1, 0), 1 << 30)
    workflow = replace(line.workflow, id=str(wf_id), version=past + 1)
    WorkflowWriter(edit).adopt(wf_id, workflow, earlier, "import")


def _wording(workflow: Workflow) -> tuple[object, ...]:
    return workflow.rule, *map(one_line, (workflow.title, workflow.trigger, workflow.move))
