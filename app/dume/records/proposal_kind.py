"""Proposals as a kind of record, so that they can be undone, forgotten and exported."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import msgspec
from msgspec import msgpack
from msgspec.structs import replace

from dume.core.errors import ConflictError, InvalidError, excerpt
from dume.core.names import Entity
from dume.records.edit import Edit
from dume.records.journal import Ref
from dume.records.kind import Found, Importer, Kind, Kinds, Reversal, Summary, Text, delete_cells
from dume.records.lines import Line, Seconds, check_origin
from dume.records.proposals import (
    FATES,
    NUMBER,
    Approved,
    by_slot,
    change_in,
    change_type_of,
    decode_proposal,
    hold_imported,
    list_proposals,
    oldest_first,
    put_proposal,
    read_proposal,
    take_proposal,
)
from dume.records.screen import Screen
from dume.store.contract import Snapshot
from dume.store.spaces import Space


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
    removals = (*FATES, "withdraw")
    events = {Space.PROPOSAL: "PROPOSAL_CHANGE"}

    def summaries(
        self, snapshot: Snapshot, entity: Entity, keys: Collection[bytes]
    ) -> dict[bytes, Summary]:
        images = {slot: snapshot.get(Space.PROPOSAL, entity.id + slot) for slot in keys}
        return {slot: self.summary_of(slot, image) for slot, image in images.items() if image}

    def summary_of(self, key: bytes, image: bytes) -> Summary:
        proposal = decode_proposal(image)
        return Summary(
            self.name, proposal.id, proposal.summary.key, proposal.text, [proposal.words]
        )

    def texts(self, snapshot: Snapshot, entity: Entity) -> Iterator[Text]:
        return (Text(slot, proposal.words) for slot, proposal in by_slot(snapshot, entity))

    def find(
        self, snapshot: Snapshot, entity: Entity, ids: Collection[str], keys: Collection[str]
    ) -> dict[str, list[bytes]]:
        waiting = list(by_slot(snapshot, entity))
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
            take_proposal(edit, step.key, "withdraw")
            if before:
                put_proposal(edit, step.key, msgpack.encode(decode_proposal(before)))

    def made_from(self, key: bytes, image: bytes | None) -> list[Ref]:
        if image is None:
            return []
        proposal = msgpack.decode(image, type=Approved)
        return proposal.wrote or proposal.about

    def remove(self, edit: Edit, keys: Collection[bytes]) -> dict[bytes, bytes]:
        images = {slot: take_proposal(edit, slot, "withdraw") for slot in keys}
        return {slot: image for slot, image in images.items() if image}

    def restore(self, edit: Edit, images: Mapping[bytes, bytes]) -> None:
        for slot, image in images.items():
            if read_proposal(edit.draft, edit.entity, slot):
                raise ConflictError(
                    "A newer proposal for the same thing is waiting. Settle that one first.",
                    code="changed_since",
                )
            put_proposal(edit, slot, image)

    def wipe(self, edit: Edit) -> int:
        return delete_cells(edit, self.spaces)

    def export(self, snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
        """See `held_lines`, which needs the other kinds."""
        return iter(())

    @contextmanager
    def importer(self, edit: Edit, notes: list[str]) -> Iterator[Importer]:
        def take(line: HeldLine) -> bool:
            change_type = change_type_of(str(line.change.get("change")), edit.kinds)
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
