"""Forgetting: in one commit from the store, then from everything that is derived from it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, ClassVar, Literal, cast

from pydantic import Field

from dume.core.errors import InvalidError, NotFoundError, excerpt
from dume.core.names import normal_key
from dume.core.values import check_size
from dume.kinds.cabinet.forgetting import forget_handoff, forget_workflow
from dume.kinds.cabinet.writer import WorkflowWriter
from dume.kinds.memories.decisions import erase_extractions
from dume.kinds.memories.forgetting import forget_memories, mark_forgotten
from dume.kinds.memories.reading import folded_key, read_memory
from dume.kinds.registers.block import start_epoch
from dume.kinds.registers.forgetting import forget_registers
from dume.kinds.registers.schemas import find_schema
from dume.ops.arguments import Query, key_or_opcode
from dume.ops.mirrors import prune_mirror
from dume.ops.operation import Call, Model, Tool, operation
from dume.ops.query import Hits
from dume.ops.query import query as word_search
from dume.ops.recall import Results, recall
from dume.records.entities import read_entity
from dume.search.index import WHOLE_TENANT
from dume.store.contract import Draft
from dume.store.spaces import TENANT_SPACES, Space

MAX_NAMES = 100_000
PREVIEWED = 20

_MAX_NAME_BYTES = 1024
_COUNTED = (Space.REGISTER, Space.MEMORY, Space.CARD, Space.WORKFLOW, Space.HANDOFF, Space.FILE)
_AGAINST_RETURN = {Space.FORGOTTEN, Space.SYNCED}  # by these, sync knows what to take out of files

Names = Annotated[list[str] | None, Field(max_length=MAX_NAMES)]


class Candidate(Model):
    columns: ClassVar[tuple[str, ...]] = ("kind", "id", "key", "content")

    kind: Literal["register", "card", "document", "memory"]
    id: str | None = None
    key: str | None = None  # a register has this in place of an id
    content: str


class Forgotten(Model):
    forgotten: int
    preview: list[Candidate] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)


@operation("destroys", route="POST /api/forget", tool=Tool("dume_forget"), command="forget")
def forget(
    call: Call,
    ids: Names = None,
    # A field called `keys` would make `dict()` take the arguments for a mapping.
    named: Annotated[Names, Field(alias="keys")] = None,
    query: Annotated[Query | None, Field(description="Only previews.")] = None,
) -> Forgotten:
    """Erase memories, registers, cards or documents for good, with their history."""
    call.grant.check_writable()
    keys = named
    if query and (ids or keys):
        raise InvalidError("A `query` only previews. Send it without `ids` and `keys`.")
    if query:
        advice = "Nothing was erased. Give the ids or keys of those that should be."
        return Forgotten(forgotten=0, preview=list(_candidates(call, query)), notes=[advice])
    if ids is None and keys is None:
        raise InvalidError("Say what to forget: `ids`, `keys`, or a `query` to preview.")
    for name in (*(ids or ()), *(keys or ())):
        check_size(name, "An id or key", _MAX_NAME_BYTES)
    result = call.write(lambda draft: _erase(call, draft, ids or (), keys or ()), erasing=True)
    result.notes += _clear_derived(call, pins=bool(result.forgotten))
    return result


@operation("destroys", route="POST /api/forget/entity", command="forget-entity")
def forget_entity(
    call: Call, confirm: Annotated[str, Field(description="The entity's name, once more.")]
) -> Forgotten:
    """Erase all that an entity has, for good."""
    call.grant.check_writable()
    if confirm.strip() not in (call.entity.name, call.entity.uuid):
        raise InvalidError(
            f"This would erase the entity {excerpt(call.entity.name)}, but `confirm` names "
            f"{excerpt(confirm)}. Nothing was erased.",
            code="not_confirmed",
        )
    count = call.write(lambda draft: _erase_entity(call, draft), erasing=True)
    call.runtime.telemetry.forget(call.grant.tenant + call.entity.id)
    return Forgotten(forgotten=count, notes=_clear_derived(call, pins=True))


def _erase(call: Call, draft: Draft, ids: Sequence[str], keys: Sequence[str]) -> Forgotten:
    entity, budget = call.entity, call.runtime.settings.state_budget
    memory_ids = {id for id in ids if _is_memory(call, draft, id)}
    others = [id for id in dict.fromkeys(ids) if id not in memory_ids]
    register_keys = {key: _register_key(call, draft, key) for key in keys}
    unknown = [id for id in others if not _erase_other(call, draft, id)]
    registers = forget_registers(draft, entity, set(filter(None, register_keys.values())), budget)
    memories = forget_memories(draft, entity, memory_ids, keys)
    if count := len(others) - len(unknown) + len(registers) + len(memories):
        start_epoch(draft, entity, budget)
        erase_extractions(draft, entity)
    memory_keys = {folded_key(memory.key) for memory in memories}
    unknown += [
        key
        for key, normal in register_keys.items()
        if normal not in registers and folded_key(key) not in memory_keys
    ]
    return Forgotten(forgotten=count, notes=_not_found(unknown))


def _erase_other(call: Call, draft: Draft, id: str) -> bool:
    from dume.intake.forgetting import forget_card, forget_document
    from dume.intake.library import Library

    entity, settings = call.entity, call.runtime.settings
    library = Library(call.runtime.store, draft.actor, entity, settings.state_budget)
    return (
        forget_workflow(WorkflowWriter(draft, entity, settings.rules_budget), id)
        or forget_handoff(draft, entity, id)
        or forget_document(draft, library, id)
        or forget_card(draft, entity, id, settings.state_budget)
    )


def _erase_entity(call: Call, draft: Draft) -> int:
    if read_entity(draft, call.entity) is None:
        return 0
    count = 0
    for space in sorted(set(Space) - TENANT_SPACES - _AGAINST_RETURN):
        for cell in draft.scan(space, call.entity.id):
            draft.delete(space, cell.key)
            count += space in _COUNTED
            if space == Space.MEMORY:
                mark_forgotten(draft, cell.key)
    start_epoch(draft, call.entity, call.runtime.settings.state_budget)
    return count


def _clear_derived(call: Call, *, pins: bool) -> list[str]:
    """Also when the store had nothing left to erase, so that a retry finishes the job.

    Returns a note for each synced folder that could not be changed.
    """
    from dume.portable.sync import erase_forgotten

    runtime, tenant = call.runtime, call.grant.tenant
    if pins:
        runtime.scratch.drop(tenant + call.entity.id)
    prune_mirror(call.assets, runtime.store, tenant, call.entity)
    for scope in (call.entity.id, WHOLE_TENANT):
        if runtime.index.path(tenant, scope).exists():
            runtime.index.use(tenant, scope, lambda _: None)
    return erase_forgotten(runtime.store, call.grant.actor(call.origin, erasing=True), call.entity)


def _is_memory(call: Call, draft: Draft, id: str) -> bool:
    with suppress(NotFoundError):
        return bool(read_memory(draft, call.entity, id))
    return False


def _register_key(call: Call, draft: Draft, typed: str) -> str | None:
    with suppress(InvalidError):  # it may still be a memory's key
        schema = find_schema(draft, call.entity, key_or_opcode(typed))
        return schema.name if schema else normal_key(typed)
    return None


def _not_found(names: list[str]) -> list[str]:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return [f"Nothing was found for {', '.join(map(excerpt, names[:5]))}{more}."] if names else []


def _candidates(call: Call, query: str) -> Iterator[Candidate]:
    for found in cast(Results, recall(call, {"query": query, "k": PREVIEWED})).results:
        kind: Literal["document", "memory"] = "document" if found.paths else "memory"
        yield Candidate(kind=kind, id=found.id, content=found.content)
    for hit in cast(Hits, word_search(call, {"query": query, "limit": 10 * PREVIEWED})).results:
        if hit.kind == "register":
            yield Candidate(kind=hit.kind, key=hit.source, content=hit.content)
        elif hit.kind == "card":
            yield Candidate(kind=hit.kind, id=hit.source, content=hit.content)
