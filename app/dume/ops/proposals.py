"""Settling the writes that a model proposed."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal, Self

from msgspec.structs import asdict
from pydantic import Field

from dume.core.errors import NotFoundError, excerpt
from dume.core.values import Value
from dume.kinds.memories.forgetting import erase_memory
from dume.kinds.memories.ids import PREFIX
from dume.kinds.memories.model import Memory
from dume.kinds.memories.reading import proposed_memories, read_memory
from dume.kinds.memories.writer import MemoryWriter
from dume.kinds.registers import proposals
from dume.kinds.registers.writer import RegisterWriter
from dume.ops.memories import write_memories
from dume.ops.operation import Call, Model, operation

ProposalId = Annotated[str, Field(description="From the list of proposals.")]


class Proposal(Model):
    id: str
    kind: Literal["register", "memory"] = "register"
    key: str
    value: Value | None
    origin: str
    timestamp: int

    @classmethod
    def of(cls, proposal: proposals.Proposal) -> Self:
        return cls(**asdict(proposal))

    @classmethod
    def of_memory(cls, memory: Memory) -> Self:
        return cls(
            id=memory.id,
            kind="memory",
            key=memory.key,
            value=memory.content,
            origin=memory.origin,
            timestamp=int(memory.created),
        )


class Proposals(Model):
    count: int
    proposals: list[Proposal]


@operation("reads", route="GET /api/proposals", command="proposals list")
def list_proposals(call: Call) -> Proposals:
    """List the writes that wait for approval. A null value proposes to unset."""
    with call.read() as snapshot:
        found = [Proposal.of(each) for each in proposals.list_proposals(snapshot, call.entity)]
        found += map(Proposal.of_memory, proposed_memories(snapshot, call.entity))
    return Proposals(count=len(found), proposals=sorted(found, key=lambda each: each.timestamp))


@operation("destroys", route="POST /api/proposals/approve", command="proposals approve")
def approve_proposal(call: Call, id: ProposalId) -> Proposal:
    """Commit a proposed write."""
    if _is_memory(id):
        return _settle_memory(call, id, lambda writer, held: writer.set_status(held, "active"))

    def change(writer: RegisterWriter) -> proposals.Proposal:
        proposal = proposals.take_proposal(writer.draft, call.entity, id)
        if proposal.value is None:
            writer.unset(proposal.key)
        else:
            writer.set(proposal.key, proposal.value)
        return proposal

    return Proposal.of(call.write_registers(change))


@operation("destroys", route="POST /api/proposals/reject", command="proposals reject")
def reject_proposal(call: Call, id: ProposalId) -> Proposal:
    """Discard a proposed write."""
    if _is_memory(id):
        return _settle_memory(call, id, erase_memory)
    return Proposal.of(call.write(lambda draft: proposals.take_proposal(draft, call.entity, id)))


def _is_memory(id: str) -> bool:
    return id.strip().lower().startswith(PREFIX)


def _settle_memory(
    call: Call, id: str, settle: Callable[[MemoryWriter, Memory], object]
) -> Proposal:
    def change(writer: MemoryWriter) -> Proposal:
        held = _held_memory(writer, id)
        settle(writer, held)
        return Proposal.of_memory(held)

    return write_memories(call, change)


def _held_memory(writer: MemoryWriter, id: str) -> Memory:
    with suppress(NotFoundError):
        if (memory := read_memory(writer.draft, writer.entity, id)).status == "proposed":
            return memory
    raise NotFoundError(f"No proposal {excerpt(id)} is waiting.", code="unknown_proposal")
