"""Changes that wait for a person.

A slot has one proposal at most, the newest, and loses it once anything is written to that slot.
"""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Self

from msgspec import Struct, msgpack
from msgspec.structs import asdict, replace

from dume.core.errors import InvalidError, NotFoundError, TooLargeError, excerpt
from dume.core.names import Entity
from dume.core.values import same, spell
from dume.records.change import Change, Held, Request
from dume.records.edit import Edit, Savepoint
from dume.records.entities import ensure_entity
from dume.records.journal import Image, Ref, list_images, read_entry, save_image
from dume.records.kind import Kinds
from dume.records.policy import check_may_replace_proposal
from dume.records.screen import Screen
from dume.store.contract import Snapshot
from dume.store.spaces import Space

NUMBER = 7
MAX_PROPOSALS = 1000

_MAX_MARKS = 8
FATES = {"approve": "approved", "reject": "rejected", "replace": "replaced"}


class Proposal(Struct, frozen=True, omit_defaults=True):
    id: str  # differs for each proposal, so that approving never takes a value nobody saw
    about: list[Ref]  # the records that it would change
    summary: Request
    change: bytes
    origin: str
    timestamp: int
    words: str  # all of its text
    reason: str = ""
    marks: tuple[bytes, ...] = ()  # of the chat turns that asked for it
    details: str = ""

    @property
    def text(self) -> str:
        _, action, key, value = self.summary
        if value is None:
            return f"{action} {key}"
        if action == "set":
            return f"set {key}={spell(value)}"
        return " ".join(filter(None, (action, key))) + f": {spell(value)}"


class Approved(Proposal, frozen=True):
    """The image of one that was approved. It reads as a plain proposal too."""

    wrote: list[Ref] = []


class _Tag(Struct):
    change: str


decode_proposal = msgpack.Decoder(Proposal).decode


def list_proposals(snapshot: Snapshot, entity: Entity) -> Iterator[Proposal]:
    return (proposal for _, proposal in by_slot(snapshot, entity))


def oldest_first(snapshot: Snapshot, entity: Entity) -> list[Proposal]:
    """Of those that one revision held, registers come first."""

    def place(proposal: Proposal, revision: int) -> tuple[int, int, bool, str]:
        return proposal.timestamp, revision, proposal.summary.kind != "register", proposal.id

    cells = snapshot.scan(Space.PROPOSAL, entity.id)
    waiting = [(decode_proposal(cell.value), cell.revision) for cell in cells]
    waiting.sort(key=lambda pair: place(*pair))
    return [proposal for proposal, _ in waiting]


def read_proposal(snapshot: Snapshot, entity: Entity, slot: bytes) -> Proposal | None:
    raw = snapshot.get(Space.PROPOSAL, entity.id + slot)
    return decode_proposal(raw) if raw else None


def dependants(snapshot: Snapshot, entity: Entity) -> Iterator[tuple[Ref, list[Ref]]]:
    """Each waiting proposal, with the records that it is about."""
    return ((Ref(NUMBER, slot), each.about) for slot, each in by_slot(snapshot, entity))


def change_in(proposal: Proposal, kinds: Kinds) -> Change[Any]:
    tag = msgpack.decode(proposal.change, type=_Tag).change
    change: Change[Any] = msgpack.decode(proposal.change, type=change_type_of(tag, kinds))
    return change


def fates(snapshot: Snapshot, entity: Entity) -> dict[str, str]:
    """By id, what has become of each proposal that is still known."""
    found = {}
    for image in sorted(list_images(snapshot, entity, NUMBER), key=lambda each: each.revision):
        entry = read_entry(snapshot, entity, image.revision)
        step = entry and entry.steps[image.position]
        found[decode_proposal(image.data).id] = FATES.get(step.action if step else "", "withdrawn")
    return found | {each.id: "held" for each in list_proposals(snapshot, entity)}


def hold(
    edit: Edit,
    held: Held,
    about: Iterable[Ref],
    reason: str = "",
    *,
    mark: bytes = b"",
    since: tuple[str, int] | None = None,
) -> Proposal:
    """`since` is the origin and time of one that was first made in another home."""
    draft, entity = edit.draft, edit.entity
    change = msgpack.encode(held.change)
    slot = held.slot or hashlib.sha256(change).digest()[:16]
    marks: tuple[bytes, ...] = (mark,) if mark else ()
    waiting = read_proposal(draft, entity, slot)
    if waiting and _is_same(waiting, held):
        marks = tuple(dict.fromkeys(waiting.marks + marks))[-_MAX_MARKS:]
        draft.put(Space.PROPOSAL, entity.id + slot, msgpack.encode(replace(waiting, marks=marks)))
        return waiting
    if waiting:
        check_may_replace_proposal(edit.author, waiting.origin)
        take_proposal(edit, slot, "replace")
    elif any(islice(draft.scan(Space.PROPOSAL, entity.id), MAX_PROPOSALS - 1, None)):
        raise TooLargeError(f"{MAX_PROPOSALS} proposals are waiting; approve or reject some.")
    origin, timestamp = since or (edit.author.origin, int(draft.now))
    proposal = Proposal(
        id=held.id or f"{draft.revision}-{hashlib.sha256(slot).hexdigest()[:12]}",
        about=_lasting(edit, about, slot),
        summary=held.request,
        change=change,
        origin=origin,
        timestamp=timestamp,
        words=_words(held),
        reason=reason,
        marks=marks,
        details=held.details,
    )
    put_proposal(edit, slot, msgpack.encode(proposal))
    ensure_entity(draft, entity)
    return proposal


def drop_overtaken(edit: Edit, start: Savepoint) -> None:
    """End the proposals for whatever the change in hand has had the last word on."""
    waiting = [
        each.key for each in edit.subjects if read_proposal(edit.draft, edit.entity, each.key)
    ]
    if not waiting:
        return
    brought_back = {step.key for step in edit.steps[start.steps :] if step and step.kind == NUMBER}
    for slot in waiting:
        if slot not in brought_back:
            take_proposal(edit, slot, "replace")


class Approve(Change[Proposal], frozen=True):
    id: str

    def screened(self, screen: Screen) -> Self:
        return self

    def apply(self, edit: Edit) -> Proposal:
        position = len(edit.steps)
        proposal = _settle(edit, self.id, "approve")
        edit.approving = True
        try:
            change_in(proposal, edit.kinds).apply(edit)
        finally:
            edit.approving = False
        # Its image quotes what it wrote, and so has to be erased with that.
        approval, *written = filter(None, edit.steps[position:])
        about = list(dict.fromkeys([*proposal.about, *(step.ref for step in written)]))
        image = msgpack.encode(Approved(**asdict(proposal), wrote=about))
        save_image(
            edit.draft, edit.entity, Image(approval.ref, edit.draft.revision, position, image)
        )
        return proposal


class Reject(Change[Proposal], frozen=True):
    frees_room = True

    id: str

    def screened(self, screen: Screen) -> Self:
        return self

    def apply(self, edit: Edit) -> Proposal:
        return _settle(edit, self.id, "reject")


def hold_imported(
    edit: Edit, change: Change[Any], since: tuple[str, int], reason: str = ""
) -> bool:
    """False if it would change nothing, or the entity has a proposal for its slot already."""
    subjects = edit.subjects
    start = edit.begin(edit.screen)
    change.apply(edit)
    about = [step.ref for step in edit.steps[start.steps :] if step]
    edit.roll_back(start)
    edit.subjects = subjects
    held = change.held(edit)
    if not about or (held.slot and read_proposal(edit.draft, edit.entity, held.slot)):
        return False
    hold(edit, held, about, reason, since=since)
    return len(edit.steps) > start.steps


def by_slot(snapshot: Snapshot, entity: Entity) -> Iterator[tuple[bytes, Proposal]]:
    for cell in snapshot.scan(Space.PROPOSAL, entity.id):
        yield cell.key[16:], decode_proposal(cell.value)


def _settle(edit: Edit, id: str, action: str) -> Proposal:
    wanted = id.strip().casefold()
    slot = edit.shared(_slots_by_id).get(wanted)
    proposal = read_proposal(edit.draft, edit.entity, slot) if slot else None
    if not (slot and proposal and proposal.id.casefold() == wanted):
        raise NotFoundError(
            f"No proposal {excerpt(id)} is waiting: it was settled, or a newer write, "
            "lock or proposal replaced it.",
            code="unknown_proposal",
        )
    take_proposal(edit, slot, action)
    return proposal


def _slots_by_id(edit: Edit) -> dict[str, bytes]:
    return {proposal.id.casefold(): slot for slot, proposal in by_slot(edit.draft, edit.entity)}


def put_proposal(edit: Edit, slot: bytes, image: bytes) -> None:
    edit.draft.put(Space.PROPOSAL, edit.entity.id + slot, image)
    edit.log(NUMBER, slot, "propose")


def take_proposal(edit: Edit, slot: bytes, action: str) -> bytes | None:
    key = edit.entity.id + slot
    image = edit.draft.get(Space.PROPOSAL, key)
    if image:
        edit.draft.delete(Space.PROPOSAL, key)
        edit.log(NUMBER, slot, action, image)
    return image


def _lasting(edit: Edit, refs: Iterable[Ref], slot: bytes) -> list[Ref]:
    """Without the records that it would add, whose ids others may take in the meantime."""
    every = dict.fromkeys(refs)
    for ref in list(every):
        every |= dict.fromkeys(edit.kinds[ref.kind].made_from(ref.key, None))
    existing = {
        Ref(kind.number, key)
        for kind, keys in edit.kinds.grouped(every)
        for key in kind.summaries(edit.draft, edit.entity, keys)
    }
    return [ref for ref in every if ref in existing or ref.key == slot]


def _is_same(waiting: Proposal, held: Held) -> bool:
    return (
        waiting.summary[:3] == held.request[:3]
        and same(waiting.summary.value, held.request.value)
        and waiting.words == _words(held)
    )


def _words(held: Held) -> str:
    _, _, key, value = held.request
    parts = (key, "" if value is None else spell(value), held.words, held.details)
    return " ".join(filter(None, parts))


def change_type_of(tag: str, kinds: Kinds) -> type[Change[Any]]:
    for change_type in kinds.changes:
        if change_type.__struct_config__.tag == tag:
            return change_type
    raise InvalidError(f"A change of the type {excerpt(tag)} is not known.")
