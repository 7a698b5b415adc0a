"""Settling the changes that are held for approval."""

from typing import Annotated, Self

from pydantic import Field

from dume.core.values import Value
from dume.ops.arguments import KindName
from dume.ops.operation import Call, Model, operation
from dume.records import proposals

ProposalId = Annotated[str, Field(description="From the list of proposals.")]


class Proposal(Model):
    id: str
    kind: KindName = "register"
    action: str
    key: str  # or the id of the record that it would change
    value: Value | None
    details: str  # what else approving it would do
    origin: str
    timestamp: int
    reason: str  # why it was held

    @classmethod
    def of(cls, proposal: proposals.Proposal) -> Self:
        return cls(
            id=proposal.id,
            origin=proposal.origin,
            timestamp=proposal.timestamp,
            reason=proposal.reason,
            details=proposal.details,
            **proposal.summary._asdict(),
        )


class Proposals(Model):
    count: int
    proposals: list[Proposal]


@operation("reads", route="GET /api/proposals", command="proposals list")
def list_proposals(call: Call) -> Proposals:
    """List the changes that wait for approval, oldest first."""
    with call.read() as snapshot:
        found = proposals.oldest_first(snapshot, call.entity)
    return Proposals(count=len(found), proposals=[Proposal.of(each) for each in found])


@operation("destroys", route="POST /api/proposals/approve", command="proposals approve")
def approve_proposal(call: Call, id: ProposalId) -> Proposal:
    """Commit a proposed change."""
    return Proposal.of(call.commit(proposals.Approve(id)).result)


@operation("destroys", route="POST /api/proposals/reject", command="proposals reject")
def reject_proposal(call: Call, id: ProposalId) -> Proposal:
    """Discard a proposed change."""
    return Proposal.of(call.commit(proposals.Reject(id)).result)
