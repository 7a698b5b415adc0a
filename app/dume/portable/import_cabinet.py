"""Takes rules, workflows and handoffs into an entity."""

from itertools import count

from msgspec import msgpack
from msgspec.structs import replace

from dume.core.names import Entity
from dume.kinds.cabinet.handoffs import leave_handoff, list_handoffs, put_handoff
from dume.kinds.cabinet.ids import LETTERS
from dume.kinds.cabinet.wording import one_line
from dume.kinds.cabinet.workflows import Workflow, list_versions, list_workflows, next_id
from dume.kinds.cabinet.writer import WorkflowWriter
from dume.portable import records
from dume.portable.backdated import Backdated
from dume.store.contract import Draft
from dume.store.spaces import Space


class _Restorer(WorkflowWriter):
    def restore(self, workflow: Workflow, earlier: list[Workflow]) -> None:
        """Under the next id of its category, which in an empty entity is the one that it had."""
        wf_id = next_id(self.draft, self.entity, LETTERS[workflow.category])
        past = len(earlier) or min(max(workflow.version - 1, 0), 1 << 30)  # forgetting keeps none
        self._save(None, replace(workflow, id=str(wf_id), version=past))
        for version, each in enumerate(earlier, 1):
            key = self.entity.id + wf_id.key + version.to_bytes(4)
            kept = replace(each, id=str(wf_id), version=version)
            self.draft.put(Space.WORKFLOW_VERSION, key, msgpack.encode(kept))


class CabinetImport:
    """Each method says whether it changed anything."""

    def __init__(self, draft: Draft, entity: Entity, rules_budget: int) -> None:
        self._draft, self._entity, self._budget = draft, entity, rules_budget
        ids = [each.id for each in list_workflows(draft, entity)]
        self._worded = {_words(v) for each in ids for v in list_versions(draft, entity, each)}
        left = list(list_handoffs(draft, entity))
        self._left = {replace(each, revision=0) for each in left}
        self._has_last = bool(self._left)
        self._revisions = count(min([0, *(each.revision for each in left)]) - 1, -1)

    def workflow(self, line: records.WorkflowLine) -> bool:
        workflow = line.workflow
        if _words(workflow) in self._worded:
            return False
        then = Backdated(self._draft, workflow.origin, workflow.timestamp)
        _Restorer(then, self._entity, self._budget).restore(workflow, line.earlier)
        return True

    def handoff(self, line: records.HandoffLine) -> bool:
        """Give them newest first. They go behind any that the entity has."""
        handoff = replace(line.handoff, revision=0)
        if handoff in self._left:
            return False
        if self._has_last:
            put_handoff(self._draft, self._entity, replace(handoff, revision=next(self._revisions)))
        else:
            then = Backdated(self._draft, handoff.origin, handoff.timestamp)
            leave_handoff(then, self._entity, handoff)
        self._has_last = True
        return True


def _words(workflow: Workflow) -> tuple[object, ...]:
    return workflow.rule, *map(one_line, (workflow.title, workflow.trigger, workflow.move))
