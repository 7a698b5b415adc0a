"""What a chat or a model had forgotten. A record here is out of all sight until it is restored.

Its one cell holds all that the store had of it, so the rest of Dume needs no case for the bin.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple, Self

from msgspec import Struct, msgpack

from dume.core.errors import NotFoundError, excerpt
from dume.core.moments import DAY
from dume.core.names import Entity
from dume.records import journal
from dume.records.change import Change
from dume.records.edit import Edit
from dume.records.journal import Image, Ref
from dume.records.kind import Summary
from dume.records.screen import Screen
from dume.store.contract import Snapshot
from dume.store.spaces import Space

KEPT_SECONDS = 30 * DAY

FORGET, RESTORE = "forget", "restore"  # the journal's actions; the version is `Binned.revision`


class Contents(Struct, frozen=True):
    summary: Summary
    image: bytes | None  # None if the record had only a past
    past: list[Image]
    leader: Ref  # the record that it went with, or itself
    origin: str
    timestamp: int


class Binned(NamedTuple):
    ref: Ref
    revision: int
    contents: Contents

    def cell_key(self, entity: Entity) -> bytes:
        return self.ref.under(entity) + self.revision.to_bytes(8)


_decode = msgpack.Decoder(Contents).decode


def list_bin(snapshot: Snapshot, entity: Entity) -> list[Binned]:
    """Oldest first."""
    return sorted(_scan(snapshot, entity.id), key=lambda each: each.revision)


def count_bin(snapshot: Snapshot, entity: Entity) -> int:
    return sum(1 for _ in snapshot.scan(Space.BIN, entity.id))


def read_binned(snapshot: Snapshot, entity: Entity, ref: Ref, revision: int) -> Binned | None:
    raw = snapshot.get(Space.BIN, ref.under(entity) + revision.to_bytes(8))
    return Binned(ref, revision, _decode(raw)) if raw else None


def newest_in_bin(snapshot: Snapshot, entity: Entity, ref: Ref) -> Binned | None:
    own = [each for each in _scan(snapshot, ref.under(entity)) if each.ref == ref]
    return own[-1] if own else None


def move_to_bin(
    edit: Edit, summaries: Mapping[Ref, Summary], leaders: Mapping[Ref, Ref]
) -> list[Ref]:
    """Returns those of which there was something to take."""
    draft, entity = edit.draft, edit.entity
    revision = edit.binned_at
    moved = []
    for kind, keys in edit.kinds.grouped(summaries):
        with edit.quietly():
            images = kind.remove(edit, keys)
        for key in keys:
            ref = Ref(kind.number, key)
            images_before = journal.images_of(draft, entity, ref)
            past = [image for image in images_before if image.revision not in edit.spared]
            if key not in images and not past:
                continue
            for image in past:
                journal.delete_image(draft, entity, image)
            contents = Contents(
                summaries[ref],
                images.get(key),
                past,
                leaders.get(ref, ref),
                edit.author.origin,
                int(draft.now),
            )
            binned = Binned(ref, revision, contents)
            draft.put(Space.BIN, binned.cell_key(entity), msgpack.encode(contents))
            edit.log(kind.number, key, FORGET, version=revision)
            moved.append(ref)
    return moved


def take_out(edit: Edit, chosen: Collection[Binned]) -> None:
    """Restore them, the last to be forgotten first."""
    newest_first = sorted(chosen, key=lambda each: -each.revision)
    for _, group in groupby(newest_first, lambda each: each.revision):
        together = {each.ref: each for each in group}
        for kind, keys in edit.kinds.grouped(together):
            images = {key: together[Ref(kind.number, key)].contents.image for key in keys}
            with edit.quietly():
                kind.restore(edit, {key: image for key, image in images.items() if image})
        for binned in together.values():
            for image in binned.contents.past:
                journal.save_image(edit.draft, edit.entity, image)
            edit.draft.delete(Space.BIN, binned.cell_key(edit.entity))
            edit.log(*binned.ref, RESTORE, version=binned.revision)


def named_in_bin(everything: list[Binned], names: Collection[str]) -> list[Binned]:
    """The newest under each id or key, with all that was forgotten along with it.

    `NAME@REVISION` is the one that is listed with that name and that revision.
    """
    by_name = {name: each for each in everything for name in _names(each.contents.summary)}
    for each in everything:
        by_name[f"{each.contents.summary.name.casefold()}@{each.revision}"] = each
    groups = set()
    for name in names:
        found = by_name.get(name.strip().casefold())
        if found is None:
            raise NotFoundError(
                f"The bin has no {excerpt(name)}. See `dume bin list`.", code="not_in_bin"
            )
        groups.add(_group(found))
    return [each for each in everything if _group(each) in groups]


class Restore(Change[list[Summary]], frozen=True):
    names: tuple[str, ...] | None = None  # None for all

    def screened(self, screen: Screen) -> Self:
        return self

    def apply(self, edit: Edit) -> list[Summary]:
        chosen = list_bin(edit.draft, edit.entity)
        if self.names is not None:
            chosen = named_in_bin(chosen, self.names)
        take_out(edit, chosen)
        return [each.contents.summary for each in chosen]


def _scan(snapshot: Snapshot, prefix: bytes) -> Iterator[Binned]:
    for key, raw, _ in snapshot.scan(Space.BIN, prefix):
        yield Binned(Ref(key[16], key[17:-8]), int.from_bytes(key[-8:]), _decode(raw))


def _names(summary: Summary) -> set[str]:
    return {summary.id.casefold(), summary.key.casefold()} - {""}


def _group(binned: Binned) -> tuple[int, Ref]:
    return binned.revision, binned.contents.leader
