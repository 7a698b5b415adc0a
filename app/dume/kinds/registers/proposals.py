"""Writes held until a person approves them.

A key has one at most, the newest, and loses it when its value changes or it is locked.
"""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct, msgpack

from dume.core.errors import NotFoundError, TooLargeError, excerpt
from dume.core.names import Entity, name_hash
from dume.core.values import Value, same
from dume.records.entities import open_entity, save_entity
from dume.store.contract import Draft, Snapshot
from dume.store.spaces import Space

MAX_PROPOSALS = 1000


class Proposal(Struct, frozen=True):
    id: str  # differs for each proposal, so that approving never takes a value nobody saw
    key: str
    value: Value | None  # None proposes to unset
    origin: str
    timestamp: int


_decode = msgpack.Decoder(Proposal).decode


def hold_proposal(draft: Draft, entity: Entity, key: str, value: Value | None) -> None:
    cell_key = _cell_key(entity, key)
    held = draft.get(Space.PROPOSAL, cell_key)
    if held and same(_decode(held).value, value):
        return
    if not held and any(islice(draft.scan(Space.PROPOSAL, entity.id), MAX_PROPOSALS - 1, None)):
        raise TooLargeError(f"{MAX_PROPOSALS} proposals are waiting; approve or reject some.")
    proposal_id = f"{draft.revision}-{name_hash(key)[:6].hex()}"
    proposal = Proposal(proposal_id, key, value, draft.actor.origin, int(draft.now))
    draft.put(Space.PROPOSAL, cell_key, msgpack.encode(proposal))
    save_entity(draft, entity, open_entity(draft, entity))


def drop_proposal(draft: Draft, entity: Entity, key: str) -> None:
    draft.delete(Space.PROPOSAL, _cell_key(entity, key))


def list_proposals(snapshot: Snapshot, entity: Entity) -> Iterator[Proposal]:
    return (_decode(cell.value) for cell in snapshot.scan(Space.PROPOSAL, entity.id))


def take_proposal(draft: Draft, entity: Entity, proposal_id: str) -> Proposal:
    for proposal in list_proposals(draft, entity):
        if proposal.id == proposal_id:
            drop_proposal(draft, entity, proposal.key)
            return proposal
    raise NotFoundError(
        f"No proposal {excerpt(proposal_id)} is waiting: it was settled, or a newer write, "
        "lock or proposal replaced it.",
        code="unknown_proposal",
    )


def _cell_key(entity: Entity, key: str) -> bytes:
    return entity.id + name_hash(key)
