"""Erasing a workflow with its versions, or a handoff."""

import re

from msgspec import msgpack
from msgspec.structs import replace

from dume.core.errors import ConflictError, NotFoundError
from dume.core.names import Entity
from dume.kinds.cabinet.handoffs import delete_handoff
from dume.kinds.cabinet.workflows import Workflow, read_workflow, resolve_id
from dume.kinds.cabinet.writer import WorkflowWriter
from dume.kinds.registers.writer import MODEL_ORIGINS
from dume.store.contract import Draft
from dume.store.spaces import Space

_HANDOFF_ID = re.compile(r"handoff[-_ ](-?[0-9]{1,18})", re.IGNORECASE)


def forget_workflow(writer: WorkflowWriter, typed: str) -> bool:
    """An empty, retired entry keeps the id, since every id that was issued can be read."""
    draft, entity = writer.draft, writer.entity
    try:
        found = read_workflow(draft, entity, typed)
    except NotFoundError:
        return False
    if not found.move:
        return False
    if found.rule and draft.actor.origin in MODEL_ORIGINS:
        raise ConflictError(f"{found.id} is a rule: only a person can forget it.", code="locked")
    last = writer.retire(found.id, "").workflow
    key = entity.id + resolve_id(draft, entity, found.id).key
    for cell in draft.scan(Space.WORKFLOW_VERSION, key):
        draft.delete(Space.WORKFLOW_VERSION, cell.key)
    draft.put(Space.WORKFLOW, key, msgpack.encode(_emptied(last)))
    return True


def forget_handoff(draft: Draft, entity: Entity, typed: str) -> bool:
    """Its id is `handoff_` and its revision."""
    found = _HANDOFF_ID.fullmatch(typed.strip())
    return bool(found and delete_handoff(draft, entity, int(found[1])))


def _emptied(workflow: Workflow) -> Workflow:
    return replace(workflow, title="", trigger="", move="", why="", reason="Forgotten.")
