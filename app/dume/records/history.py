"""The journal as people read it: each step with the record's name, and its text at the time."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from dume.core.errors import excerpt, first_few
from dume.core.names import Entity
from dume.records import journal
from dume.records.bin import newest_in_bin
from dume.records.journal import Entry, Step
from dume.records.kind import Kind, Kinds, Summary
from dume.store.contract import Snapshot
from dume.store.spaces import Space

_SAID_IN_FULL = 12
_NAMED_IN_A_SUM = 4


class Row(NamedTuple):
    revision: int
    position: int
    entry: Entry
    action: str
    summary: Summary
    step: Step | None  # None if the row sums up several

    @property
    def phrase(self) -> str:
        kind, id, key, text, _ = self.summary
        subject = " ".join(filter(None, (kind, id or key)))
        if self.step is None:
            return f"{self.action} {text}"
        return f"{self.action} {subject} {excerpt(text, 80) if text else ''}".rstrip()


def list_rows(
    snapshot: Snapshot, entity: Entity, kinds: Kinds, before: int | None = None
) -> Iterator[Row]:
    """Newest first, from below the revision `before`."""
    for revision, entry in journal.list_entries(snapshot, entity, before):
        yield from _rows(snapshot, entity, kinds, revision, entry)


def rows_of(
    snapshot: Snapshot, entity: Entity, kinds: Kinds, revision: int, entry: Entry
) -> list[Row]:
    """In the order in which they were done."""
    return list(_rows(snapshot, entity, kinds, revision, entry))[::-1]


def single_rows(
    snapshot: Snapshot, entity: Entity, kinds: Kinds, revision: int, entry: Entry
) -> Iterator[Row]:
    """One for each record, however many there are."""
    for position, step in entry.numbered_steps():
        if _is_listed(step, kinds):
            summary = _summary(snapshot, entity, kinds[step.kind], revision, position, step)
            yield Row(revision, position, entry, step.action, summary, step)


def in_words(rows: list[Row]) -> str:
    return "; ".join(first_few([row.phrase for row in rows], _SAID_IN_FULL))


def _rows(
    snapshot: Snapshot, entity: Entity, kinds: Kinds, revision: int, entry: Entry
) -> Iterator[Row]:
    steps = [each for each in entry.numbered_steps() if _is_listed(each[1], kinds)]
    if entry.erased:
        summary = Summary("", "", "", _counted(entry.erased, "record"))
        yield Row(revision, len(entry.steps), entry, "erase", summary, None)
    counts = Counter(step.kind for _, step in steps)
    summed_up: set[int] = set()
    for position, step in reversed(steps):
        kind = kinds[step.kind]
        if counts[step.kind] <= kind.listed_singly:
            summary = _summary(snapshot, entity, kind, revision, position, step)
            yield Row(revision, position, entry, step.action, summary, step)
        elif step.kind not in summed_up:
            summed_up.add(step.kind)
            actions = dict.fromkeys(each.action for _, each in steps if each.kind == step.kind)
            text = _counted(counts[step.kind], kind.name)
            if counts[step.kind] <= _NAMED_IN_A_SUM:
                own = [each for each in steps if each[1].kind == step.kind]
                texts = (_summary(snapshot, entity, kind, revision, *each).text for each in own)
                text = f"{kind.name} " + ", ".join(dict.fromkeys(texts))
            summary = Summary(kind.name, "", "", text)
            yield Row(revision, position, entry, ", ".join(actions), summary, None)


def _is_listed(step: Step, kinds: Kinds) -> bool:
    return step.action not in kinds[step.kind].unlisted


def _summary(
    snapshot: Snapshot, entity: Entity, kind: Kind, revision: int, position: int, step: Step
) -> Summary:
    """The record as the step left it or, if the step removed it, as it found it."""
    binned = newest_in_bin(snapshot, entity, step.ref)
    if binned and binned.revision >= revision:
        return binned.contents.summary._replace(text="(in the bin)")
    if own := kind.after_step(snapshot, entity, revision, step):
        return own
    before = snapshot.get(Space.PAST, journal.image_key(entity, step.ref, revision, position))
    if before and step.action in kind.removals:
        return kind.summary_of(step.key, before)
    later = next(journal.images_of(snapshot, entity, step.ref, (revision, position)), None)
    if later:
        return kind.summary_of(step.key, later.data)
    present = kind.summaries(snapshot, entity, [step.key]).get(step.key)
    if binned and not present:  # an undo sent it back, under its old revision
        return binned.contents.summary._replace(text="(in the bin)")
    return present or Summary(kind.name, "", "", "")


def _counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun[:-1]}ies" if noun.endswith("y") else f"{count:,} {noun}s"
