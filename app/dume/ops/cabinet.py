"""Waking up, and leaving a handoff."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict
from pydantic import Field

from dume.core.values import check_size
from dume.kinds.cabinet import handoffs
from dume.kinds.cabinet.ids import DEFAULT_CATEGORY, category_named, split_ids
from dume.kinds.cabinet.wake import wake_text
from dume.kinds.cabinet.wording import Screen
from dume.kinds.cabinet.workflows import Workflow
from dume.kinds.cabinet.writer import WorkflowWriter
from dume.ops.arguments import Limit
from dume.ops.operation import Call, Model, Tool, operation
from dume.ops.paging import Cursor, Page, place_in, take_page
from dume.ops.workflows import write_cabinet

_Revision = Annotated[int, Meta(gt=-(2**63), le=2**63 - 1)]  # an imported handoff's is below 1


class Awake(Model):
    text: str


class Refreshed(Model):
    success: bool = True
    revision: int
    workflow_id: str | None
    retired: list[str]
    notes: list[str]


class Handoff(Model):
    id: str  # what `forget` takes
    revision: int
    timestamp: int
    origin: str
    summary: str
    next_move: str
    files_touched: str


class Handoffs(Page):
    handoffs: list[Handoff]


@operation(
    "reads", route="GET /api/cabinet/wake", tool=Tool("cabinet_wake", "minimal"), command="wake"
)
def wake(
    call: Call, codeword: Annotated[str | None, Field(description="Never required.")] = None
) -> Awake:
    """Start work by reading the rules, key facts, last handoff and next move."""
    with call.read() as snapshot:
        return Awake(text=wake_text(snapshot, call.entity))


@operation(
    "destroys",
    route="POST /api/cabinet/refresh",
    tool=Tool("cabinet_refresh", "minimal"),
    command="handoff",
)
def leave_handoff(
    call: Call,
    summary: str,
    next_move: str,
    files_touched: str = "",
    proposed_workflow_title: str | None = None,
    proposed_workflow_trigger: str | None = None,
    proposed_workflow_move: str | None = None,
    proposed_workflow_category: str = DEFAULT_CATEGORY,
    stale_workflow_ids: Annotated[
        str | None, Field(description="Comma-separated; these are retired.")
    ] = None,
) -> Refreshed:
    """End work by leaving a handoff for the next conversation."""
    screen = Screen()
    handoff = handoffs.Handoff(
        screen.required("summary", summary),
        screen.required("next_move", next_move),
        screen.optional("files_touched", files_touched),
    )
    words = (proposed_workflow_title, proposed_workflow_trigger, proposed_workflow_move)
    proposed = _proposed(screen, category_named(proposed_workflow_category), *words)
    check_size(stale_workflow_ids or "", "`stale_workflow_ids`")
    stale = split_ids(stale_workflow_ids or "")

    def change(writer: WorkflowWriter) -> Refreshed:
        retired = {writer.retire_stale(each).workflow.id: None for each in stale}
        return Refreshed(
            workflow_id=writer.record(proposed).workflow.id if proposed else None,
            revision=handoffs.leave_handoff(writer.draft, call.entity, handoff).revision,
            retired=list(retired),
            notes=screen.notes,
        )

    return write_cabinet(call, change)


@operation("reads", route="GET /api/cabinet/handoffs", command="handoffs")
def list_handoffs(call: Call, limit: Limit = 20, cursor: Cursor = None) -> Handoffs:
    """List handoffs, newest first."""
    with call.read() as snapshot:
        rest = handoffs.list_handoffs(snapshot, call.entity, place_in(cursor, _Revision))
        page, more = take_page(rest, limit, lambda each: each.revision)
    listed = [Handoff(id=f"handoff_{each.revision}", **asdict(each)) for each in page]
    return Handoffs(count=len(page), next_cursor=more, handoffs=listed)


def _proposed(
    screen: Screen, category: str, title: str | None, trigger: str | None, move: str | None
) -> Workflow | None:
    if not any(each and each.strip() for each in (title, trigger, move)):
        return None
    return Workflow(
        screen.required("proposed_workflow_title", title),
        screen.optional("proposed_workflow_trigger", trigger),
        screen.required("proposed_workflow_move", move),
        category,
    )
