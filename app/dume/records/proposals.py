"""Changes that wait for a person. A proposal is a record too, so it can be undone and forgotten.

A slot has one proposal at most, the newest, and loses it once anything is written to that slot.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, Self

import msgspec
from msgspec import Struct, msgpack
from msgspec.structs import asdict, replace

from dume.core.errors import ConflictError, InvalidError, NotFoundError, TooLargeError, excerpt
from dume.core.names import Entity
from dume.core.values import same, spell
from dume.records.change import Change, Held, Request
from dume.records.edit import Edit, Savepoint
from dume.records.entities import ensure_entity
from dume.records.journal import Image, Ref, list_images, read_entry, save_image
from dume.records.kind import Found, Importer, Kind, Kinds, Reversal, Summary, Text, delete_cells
from dume.records.lines import Line, Seconds, check_origin
from dume.records.policy import check_may_replace_proposal
from dume.records.screen import Screen
from dume.store.contract import Snapshot
from dume.store.spaces import Space

NUMBER = 7
MAX_PROPOSALS = 1000

_MAX_MARKS = 8
_FATES = {"approve": "approved", "reject": "rejected", "replace": "replaced"}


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


class _Approved(Proposal, frozen=True):
    """The image of one that was approved. It reads as a plain proposal too."""

    wrote: list[Ref] = []


class _Tag(Struct):
    change: str


_decode = msgpack.Decoder(Proposal).decode


def list_proposals(snapshot: Snapshot, entity: Entity) -> Iterator[Proposal]:
    return (proposal for _, proposal in _slots(snapshot, entity))


def oldest_first(snapshot: Snapshot, entity: Entity) -> list[Proposal]:
    """Of those that one revision held, registers come first."""

    def place(proposal: Proposal, revision: int) -> tuple[int, int, bool, str]:
        return proposal.timestamp, revision, proposal.summary.kind != "register", proposal.id

    cells = snapshot.scan(Space.PROPOSAL, entity.id)
    waiting = [(_decode(cell.value), cell.revision) for cell in cells]
    waiting.sort(key=lambda pair: place(*pair))
    return [proposal for proposal, _ in waiting]


def read_proposal(snapshot: Snapshot, entity: Entity, slot: bytes) -> Proposal | None:
    raw = snapshot.get(Space.PROPOSAL, entity.id + slot)
    return _decode(raw) if raw else None


def dependants(snapshot: Snapshot, entity: Entity) -> Iterator[tuple[Ref, list[Ref]]]:
    """Each waiting proposal, with the records that it is about."""
    return ((Ref(NUMBER, slot), each.about) for slot, each in _slots(snapshot, entity))


def change_in(proposal: Proposal, kinds: Kinds) -> Change[Any]:
    tag = msgpack.decode(proposal.change, type=_Tag).change
    change: Change[Any] = msgpack.decode(proposal.change, type=_change_type(tag, kinds))
    return change


def fates(snapshot: Snapshot, entity: Entity) -> dict[str, str]:
    """By id, what has become of each proposal that is still known."""
    found = {}
    for image in sorted(list_images(snapshot, entity, NUMBER), key=lambda each: each.revision):
        entry = read_entry(snapshot, entity, image.revision)
        step = entry and entry.steps[image.position]
        found[_decode(image.data).id] = _FATES.get(step.action if step else "", "withdrawn")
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
        _take(edit, slot, "replace")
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
    _put(edit, slot, msgpack.encode(proposal))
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
            _take(edit, slot, "replace")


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
        image = msgpack.encode(_Approved(**asdict(proposal), wrote=about))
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


class HeldLine(Line, tag="held"):
    """A proposal of any kind but those that have lines of their own."""

    change: dict[str, Any]
    origin: str
    timestamp: Seconds
    reason: str = ""

    def screened(self, screen: Screen) -> Self:
        check_origin(self.origin)
        return replace(self, reason=screen.text("reason", self.reason, 200))


class Proposals(Kind):
    name = "proposal"
    number = NUMBER
    spaces = frozenset({Space.PROPOSAL})
    labels = ("proposal",)
    lines = (HeldLine,)
    removals = (*_FATES, "withdraw")
    events = {Space.PROPOSAL: "PROPOSAL_CHANGE"}

    def summaries(
        self, snapshot: Snapshot, entity: Entity, keys: Collection[bytes]
    ) -> dict[bytes, Summary]:
        images = {slot: snapshot.get(Space.PROPOSAL, entity.id + slot) for slot in keys}
        return {slot: self.summary_of(slot, image) for slot, image in images.items() if image}

    def summary_of(self, key: bytes, image: bytes) -> Summary:
        proposal = _decode(image)
        return Summary(
            self.name, proposal.id, proposal.summary.key, proposal.text, [proposal.words]
        )

    def texts(self, snapshot: Snapshot, entity: Entity) -> Iterator[Text]:
        return (Text(slot, proposal.words) for slot, proposal in _slots(snapshot, entity))

    def find(
        self, snapshot: Snapshot, entity: Entity, ids: Collection[str], keys: Collection[str]
    ) -> dict[str, list[bytes]]:
        waiting = list(_slots(snapshot, entity))
        by_id = {proposal.id.casefold(): [slot] for slot, proposal in waiting}
        by_key: dict[str, list[bytes]] = {}
        for slot, proposal in waiting:
            if proposal.summary.key:
                by_key.setdefault(proposal.summary.key.casefold(), []).append(slot)
        by_id = by_key | by_id  # the key of one that would change a record is that record's id
        found = {id: by_id.get(id.strip().casefold(), []) for id in ids}
        for key in keys:
            found[key] = found.get(key, []) + by_key.get(key.strip().casefold(), [])
        return found

    def found(self, snapshot: Snapshot, entity: Entity, space: Space, key: bytes) -> Found | None:
        return None

    def overview(self, snapshot: Snapshot, entity: Entity) -> str:
        waiting = oldest_first(snapshot, entity)[::-1]
        if not waiting:
            return "Nothing waits for approval."
        newest = "; ".join(excerpt(each.text, 120) for each in waiting[:10])
        return f"Changes that wait for approval, and do not count yet ({len(waiting)}): {newest}."

    def revert(self, edit: Edit, reversals: Sequence[Reversal], *, force: bool) -> None:
        for step, _, before in reversals:
            _take(edit, step.key, "withdraw")
            if before:
                _put(edit, step.key, msgpack.encode(_decode(before)))

    def made_from(self, key: bytes, image: bytes | None) -> list[Ref]:
        if image is None:
            return []
        proposal = msgpack.decode(image, type=_Approved)
        return proposal.wrote or proposal.about

    def remove(self, edit: Edit, keys: Collection[bytes]) -> dict[bytes, bytes]:
        images = {slot: _take(edit, slot, "withdraw") for slot in keys}
        return {slot: image for slot, image in images.items() if image}

    def restore(self, edit: Edit, images: Mapping[bytes, bytes]) -> None:
        for slot, image in images.items():
            if read_proposal(edit.draft, edit.entity, slot):
                raise ConflictError(
                    "A newer proposal for the same thing is waiting. Settle that one first.",
                    code="changed_since",
                )
            _put(edit, slot, image)

    def wipe(self, edit: Edit) -> int:
        return delete_cells(edit, self.spaces)

    def export(self, snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
        """See `held_lines`, which needs the other kinds."""
        return iter(())

    @contextmanager
    def importer(self, edit: Edit, notes: list[str]) -> Iterator[Importer]:
        def take(line: HeldLine) -> bool:
            change_type = _change_type(str(line.change.get("change")), edit.kinds)
            if not change_type.portable:
                raise InvalidError("This kind of held change cannot be imported.")
            try:
                change = msgspec.convert(line.change, change_type, str_keys=True)
            except msgspec.ValidationError as error:
                raise InvalidError(f"The held change is not valid: {error}.") from None
            since = (line.origin, line.timestamp)
            return hold_imported(edit, change.screened(edit.screen), since, line.reason)

        yield take

    def faults(self, snapshot: Snapshot, entity: Entity) -> Iterator[str]:
        ids = [proposal.id for proposal in list_proposals(snapshot, entity)]
        if len(set(ids)) < len(ids):
            yield "Two proposals have one id."


def held_lines(snapshot: Snapshot, entity: Entity, kinds: Kinds) -> Iterator[HeldLine]:
    for proposal in list_proposals(snapshot, entity):
        change = change_in(proposal, kinds)
        if change.portable:
            fields = msgspec.to_builtins(change.for_export(), str_keys=True)
            yield HeldLine(fields, proposal.origin, proposal.timestamp, proposal.reason)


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


def _slots(snapshot: Snapshot, entity: Entity) -> Iterator[tuple[bytes, Proposal]]:
    for cell in snapshot.scan(Space.PROPOSAL, entity.id):
        yield cell.key[16:], _decode(cell.value)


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
    _take(edit, slot, action)
    return proposal


def _slots_by_id(edit: Edit) -> dict[str, bytes]:
    return {proposal.id.casefold(): slot for slot, proposal in _slots(edit.draft, edit.entity)}


def _put(edit: Edit, slot: bytes, image: bytes) -> None:
    edit.draft.put(Space.PROPOSAL, edit.entity.id + slot, image)
    edit.log(NUMBER, slot, "propose")


def _take(edit: Edit, slot: bytes, action: str) -> bytes | None:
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


def _change_type(tag: str, kinds: Kinds) -> type[Change[Any]]:
    for change_type in kinds.changes:
        if change_type.__struct_config__.tag == tag:
            return change_type
    raise InvalidError(f"A change of the type {excerpt(tag)} is not known.")
