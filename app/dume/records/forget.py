"""Forgetting: for good if a person asks, and otherwise to the bin.

Erasing a record takes its images, its steps in the journal, the proposals about it, and whatever
the bin has of it. The journal then says only how many records were erased.
"""

import hashlib
from collections.abc import Collection, Mapping
from typing import NamedTuple, Self

from msgspec import msgpack

from dume.core.errors import ConflictError, excerpt, first_few
from dume.core.values import check_size
from dume.records import journal
from dume.records.bin import Binned, list_bin, move_to_bin, named_in_bin
from dume.records.change import Change, Held, Request
from dume.records.edit import Edit
from dume.records.entities import read_entity
from dume.records.journal import Ref
from dume.records.kind import Summary, delete_cells
from dume.records.lateness import note_forgetting
from dume.records.policy import check_may_erase, forgets_for_good
from dume.records.screen import Screen
from dume.records.selection import Selection, Selector
from dume.store.spaces import Space

OWN_SPACES = frozenset(
    {Space.ENTITY, Space.PROJECT, Space.JOURNAL, Space.PAST, Space.BIN, Space.GONE}
)

_MAX_NAME_BYTES = 1024


class Forgotten(NamedTuple):
    records: list[Summary]
    along: list[Summary]  # those of the records that only went with another
    unknown: list[str]  # the ids and keys that stood for nothing
    for_good: bool


class Forget(Change[Forgotten], frozen=True, tag="forget"):
    frees_room = True

    ids: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    refs: tuple[Ref, ...] = ()
    proposed_at: int = 0  # the revision at which a held one was shown

    def screened(self, screen: Screen) -> Self:
        """Its names are only looked up, never stored."""
        for name in (*self.ids, *self.keys):
            check_size(name, "An id or key", _MAX_NAME_BYTES)
        return self

    def apply(self, edit: Edit) -> Forgotten:
        # Approving a model's request allows what the model asked for, and no more.
        for_good = forgets_for_good(edit.author) and not edit.approving
        selection, named = self._select(edit, for_good=for_good)
        if self.proposed_at:
            self._check_unchanged(edit, selection)
        if for_good:
            gone = list(selection.summaries)
            erase(edit, gone)
        else:
            gone = send_to_bin(edit, selection)
        found = set(gone)
        unknown = [name for name, refs in named.items() if found.isdisjoint(refs)]
        records = [selection.summaries[ref] for ref in gone]
        along = [selection.summaries[ref] for ref in gone if ref in selection.leaders]
        shadowed = [each._replace(text=f"(in the bin) {each.text}") for each in selection.shadowed]
        return Forgotten(records + shadowed, along + shadowed, unknown, for_good)

    def held(self, edit: Edit) -> Held:
        """By record, so that approval takes just what was shown."""
        summaries = self._select(edit, for_good=False)[0].summaries
        shown = [each for each in summaries.values() if each.kind != "proposal"]
        shown = shown or list(summaries.values())
        return Held(
            Forget(refs=tuple(summaries), proposed_at=edit.draft.revision),
            Request(shown[0].kind, "forget", "", ", ".join(each.name for each in shown)),
            slot=hashlib.sha256(msgpack.encode(sorted(summaries))).digest()[:16],
            details="; ".join(f"{each.name} {excerpt(each.text, 120)}" for each in shown),
        )

    def _check_unchanged(self, edit: Edit, selection: Selection) -> None:
        changed = journal.changed_after(edit.draft, edit.entity, self.proposed_at)
        for ref, summary in selection.summaries.items():
            if ref in changed and summary.kind != "proposal":
                raise ConflictError(
                    f"{summary.name} has changed since this was proposed. Reject the proposal.",
                    code="changed_since",
                )

    def _select(self, edit: Edit, *, for_good: bool) -> tuple[Selection, dict[str, list[Ref]]]:
        selector = Selector(edit.draft, edit.entity, edit.kinds, for_good)
        named = selector.named(self.ids, self.keys) if self.ids or self.keys else {}
        refs = [*self.refs, *(ref for found in named.values() for ref in found)]
        return selector.select(dict.fromkeys(refs)), named


class EmptyBin(Change[list[Summary]], frozen=True):
    frees_room = True

    names: tuple[str, ...] | None = None  # None for all
    before: float | None = None  # only what was forgotten before this time

    def screened(self, screen: Screen) -> Self:
        return self

    def apply(self, edit: Edit) -> list[Summary]:
        begin_erasing(edit)
        chosen = list_bin(edit.draft, edit.entity)
        if self.names is not None:
            chosen = named_in_bin(chosen, self.names)
        if self.before is not None:
            chosen = [each for each in chosen if each.contents.timestamp < self.before]
        _erase_from_bin(edit, chosen)
        _erase_past(edit, {each.ref: each.revision for each in chosen})
        _finish_erasing(edit, len(chosen))
        return [each.contents.summary for each in chosen]


class ForgetEntity(Change[int], frozen=True):
    """Returns how many records it erased."""

    frees_room = True

    def apply(self, edit: Edit) -> int:
        begin_erasing(edit)
        existed = read_entity(edit.draft, edit.entity) is not None
        count = sum(kind.wipe(edit) for kind in edit.kinds) if existed else 0
        delete_cells(edit, OWN_SPACES)
        edit.wiped = True
        _announce(edit, for_good=True)
        return count


def send_to_bin(edit: Edit, selection: Selection) -> list[Ref]:
    moved = move_to_bin(edit, selection.summaries, selection.leaders)
    if moved:
        _announce(edit, for_good=False)
    return moved


def erase(edit: Edit, refs: Collection[Ref]) -> None:
    """Exactly these, whether they exist, are in the bin or have only a past."""
    begin_erasing(edit)
    revision = edit.draft.revision
    for kind, keys in edit.kinds.grouped(refs):
        with edit.quietly():
            images = kind.remove(edit, keys)
            kind.erase_traces(edit, {key: images.get(key) for key in keys}, revision)
    doomed = dict.fromkeys(refs, revision)
    _erase_from_bin(
        edit, [each for each in list_bin(edit.draft, edit.entity) if each.ref in doomed]
    )
    _erase_past(edit, doomed)
    _finish_erasing(edit, len(doomed))


def begin_erasing(edit: Edit) -> None:
    check_may_erase(edit.author)
    edit.erasing = True  # even if nothing is left, so that a retry finishes the job


def _erase_from_bin(edit: Edit, chosen: Collection[Binned]) -> None:
    by_revision: dict[int, dict[Ref, bytes | None]] = {}
    for binned in chosen:
        edit.draft.delete(Space.BIN, binned.cell_key(edit.entity))
        by_revision.setdefault(binned.revision, {})[binned.ref] = binned.contents.image
    for revision, images in by_revision.items():
        for kind, keys in edit.kinds.grouped(images):
            with edit.quietly():
                own = {key: images[Ref(kind.number, key)] for key in keys}
                kind.erase_traces(edit, own, revision)


def _erase_past(edit: Edit, doomed: Mapping[Ref, int]) -> None:
    """Each record's up to a revision, since one that is in the bin may have been made anew."""
    if not doomed:
        return
    draft, entity = edit.draft, edit.entity
    through = dict(doomed)
    for image in journal.list_images(draft, entity):
        sources = edit.kinds[image.ref.kind].made_from(image.ref.key, image.data)
        if any(image.revision <= doomed.get(ref, 0) for ref in (image.ref, *sources)):
            journal.delete_image(draft, entity, image)
            through[image.ref] = max(through.get(image.ref, 0), image.revision)
    journal.erase_steps(draft, entity, lambda at, step: at <= through.get(step.ref, 0))


def _finish_erasing(edit: Edit, count: int) -> None:
    edit.erased += count
    if count:
        _announce(edit, for_good=True)


def _announce(edit: Edit, *, for_good: bool) -> None:
    edit.forgot = True
    note_forgetting(edit)
    for kind in edit.kinds:
        kind.after_forgetting(edit, for_good=for_good)


def not_found(names: list[str]) -> list[str]:
    """A note on the ids and keys that stood for nothing, if there are any."""
    if not names:
        return []
    shown = ", ".join(first_few([excerpt(name) for name in names], 5))
    return [f"Nothing was found for {shown}."]
