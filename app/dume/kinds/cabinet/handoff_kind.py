"""Handoffs as a kind of record. One is known by its revision, and never changes."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, count
from typing import Self

from msgspec.structs import replace

from dume.core.names import Entity
from dume.kinds.cabinet.changes import LeaveHandoff
from dume.kinds.cabinet.handoffs import (
    NUMBER,
    Handoff,
    decode_handoff,
    delete_handoff,
    handoff_key,
    list_handoffs,
    put_handoff,
)
from dume.kinds.cabinet.pages import PAGE_NAMES, cabinet_pages
from dume.kinds.cabinet.wording import optional
from dume.records.bin import list_bin
from dume.records.edit import Edit
from dume.records.journal import list_images
from dume.records.kind import Found, Importer, Kind, Page, Reversal, Summary, Text, delete_cells
from dume.records.lines import Line, check_moment, check_origin
from dume.records.screen import Screen
from dume.store.contract import Snapshot
from dume.store.spaces import Space

_ID = re.compile(r"handoff[-_ ](-?[0-9]{1,18})", re.IGNORECASE)
_TEXTS = ("summary", "next_move", "files_touched")


class HandoffLine(Line, tag="handoff"):
    handoff: Handoff

    def screened(self, screen: Screen) -> Self:
        handoff = self.handoff
        check_origin(handoff.origin)
        check_moment(handoff.timestamp, "timestamp")
        texts = {name: optional(screen, name, getattr(handoff, name)) for name in _TEXTS}
        return replace(self, handoff=replace(handoff, revision=0, **texts))

    def import_order(self, number: int) -> tuple[int, int]:
        """Newest first, since each goes behind those that the entity has."""
        return 0, -number


class Handoffs(Kind):
    name = "handoff"
    number = NUMBER
    spaces = frozenset({Space.HANDOFF})
    labels = ("handoff",)
    changes = (LeaveHandoff,)
    lines = (HandoffLine,)
    searchable = {Space.HANDOFF: lambda raw: decode_handoff(raw).words}
    events = {Space.HANDOFF: "CABINET_CHANGE"}
    page_spaces = spaces
    page_patterns = PAGE_NAMES

    def summaries(
        self, snapshot: Snapshot, entity: Entity, keys: Collection[bytes]
    ) -> dict[bytes, Summary]:
        images = {key: snapshot.get(Space.HANDOFF, entity.id + key) for key in keys}
        return {key: self.summary_of(key, image) for key, image in images.items() if image}

    def summary_of(self, key: bytes, image: bytes) -> Summary:
        handoff = decode_handoff(image)
        return Summary(self.name, handoff.id, "", handoff.text)

    def texts(self, snapshot: Snapshot, entity: Entity) -> Iterator[Text]:
        for handoff in list_handoffs(snapshot, entity):
            yield Text(handoff_key(handoff.revision), handoff.words)

    def find(
        self, snapshot: Snapshot, entity: Entity, ids: Collection[str], keys: Collection[str]
    ) -> dict[str, list[bytes]]:
        matches = {id: _ID.fullmatch(id.strip()) for id in ids}
        return {id: [handoff_key(int(match[1]))] for id, match in matches.items() if match}

    def found(self, snapshot: Snapshot, entity: Entity, space: Space, key: bytes) -> Found | None:
        summary = self.summaries(snapshot, entity, [key]).get(key)
        return Found(self.name, summary.id, summary.text) if summary else None

    def revert(self, edit: Edit, reversals: Sequence[Reversal], *, force: bool) -> None:
        for step, _, before in reversals:
            delete_handoff(edit, step.key)
            if before:
                put_handoff(edit, decode_handoff(before))

    def remove(self, edit: Edit, keys: Collection[bytes]) -> dict[bytes, bytes]:
        images = {key: delete_handoff(edit, key) for key in keys}
        return {key: image for key, image in images.items() if image}

    def restore(self, edit: Edit, images: Mapping[bytes, bytes]) -> None:
        for image in images.values():
            put_handoff(edit, decode_handoff(image))

    def wipe(self, edit: Edit) -> int:
        return delete_cells(edit, self.spaces, Space.HANDOFF)

    def export(self, snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
        for handoff in [*list_handoffs(snapshot, entity)][::-1]:
            yield HandoffLine(replace(handoff, revision=0))

    @contextmanager
    def importer(self, edit: Edit, notes: list[str]) -> Iterator[Importer]:
        left = list(list_handoffs(edit.draft, edit.entity))
        known = {replace(each, revision=0) for each in left}
        behind = count(min([0, *(each.revision for each in (*left, *_removed(edit)))]) - 1, -1)
        revisions = behind if left else chain([edit.draft.revision], behind)

        def take(line: HandoffLine) -> bool:
            if line.handoff in known:
                return False
            put_handoff(edit, replace(line.handoff, revision=next(revisions)))
            return True

        yield take

    def pages(
        self, snapshot: Snapshot, entity: Entity, keys: Collection[bytes] | None
    ) -> dict[str, Page]:
        return cabinet_pages(snapshot, entity)

    def faults(self, snapshot: Snapshot, entity: Entity) -> Iterator[str]:
        if any(each.revision > snapshot.revision for each in list_handoffs(snapshot, entity)):
            yield "A handoff holds a revision that is yet to come."


def _removed(edit: Edit) -> list[Handoff]:
    """Those that may come back, and so still need their ids."""
    images = [each.data for each in list_images(edit.draft, edit.entity, NUMBER)]
    for ref, _, contents in list_bin(edit.draft, edit.entity):
        if ref.kind == NUMBER and contents.image:
            images.append(contents.image)
    return [decode_handoff(image) for image in images]
