"""What a chat or a model has forgotten, and can still be had back."""

from typing import Annotated, ClassVar, Self

from pydantic import Field

from dume.core.errors import InvalidError, excerpt
from dume.kinds.conversations.kind import Conversations
from dume.ops.arguments import KindName, Limit
from dume.ops.forget import MAX_LISTED, Candidate, Names
from dume.ops.operation import Call, Model, operation
from dume.ops.paging import Cursor, Page, place_in, take_page
from dume.records.bin import KEPT_SECONDS, Binned, Restore, list_bin
from dume.records.forget import EmptyBin

Name = Annotated[str, Field(description="An id or a key from the bin's list.", max_length=1024)]


class Item(Model):
    columns: ClassVar[tuple[str, ...]] = ("kind", "id", "content", "origin", "timestamp")

    kind: KindName
    id: str  # a register's key
    content: str
    origin: str
    revision: int
    timestamp: int
    expires_at: int

    @classmethod
    def of(cls, binned: Binned) -> Self:
        contents = binned.contents
        return cls(
            kind=contents.summary.kind,
            id=contents.summary.name,
            content=_content(binned),
            origin=contents.origin,
            revision=binned.revision,
            timestamp=contents.timestamp,
            expires_at=contents.timestamp + KEPT_SECONDS,
        )


class Bin(Page):
    items: list[Item]


class Restored(Model):
    restored: list[Candidate]


class Emptied(Model):
    erased: int
    preview: list[Candidate] = Field(default_factory=list)
    notes: list[str]


@operation("reads", route="GET /api/bin", command="bin list")
def list_binned(call: Call, limit: Limit = 100, cursor: Cursor = None) -> Bin:
    """List what is in the bin, newest first."""
    last = place_in(cursor, tuple[int, int, bytes])
    with call.read() as snapshot:
        every = sorted(list_bin(snapshot, call.entity), key=_place, reverse=True)
    page, more = take_page((e for e in every if not last or _place(e) < last), limit, _place)
    return Bin(count=len(page), next_cursor=more, items=[Item.of(each) for each in page])


@operation("writes", route="POST /api/bin/restore", command="bin restore")
def restore_from_bin(call: Call, id: Name) -> Restored:
    """Bring a record back, with whatever was forgotten along with it."""
    restored = call.commit(Restore((id,))).result
    return Restored(restored=[Candidate.of(each) for each in restored])


@operation("destroys", route="POST /api/bin/empty", command="bin empty")
def empty_bin(
    call: Call,
    ids: Annotated[Names, Field(description="Only these ids or keys.")] = None,
    dry_run: Annotated[bool, Field(description="Only previews.")] = False,
) -> Emptied:
    """Erase what is in the bin, for good."""
    if ids == []:
        raise InvalidError("`ids` is empty. Leave it out to empty the whole bin.")
    change = EmptyBin(tuple(ids) if ids else None)
    if dry_run:
        would = call.runtime.records.rehearse(call.author, call.entity, change)
        preview = [Candidate.of(each) for each in would[:MAX_LISTED]]
        return Emptied(
            erased=0, preview=preview, notes=[f"This would erase {len(would):,} in all."]
        )
    outcome = call.commit(change)
    return Emptied(erased=len(outcome.result), notes=outcome.notes)


def _content(binned: Binned) -> str:
    """A turn's summary has none of its words. Only those who may read them get this list."""
    summary, image = binned.contents.summary, binned.contents.image
    if binned.ref.kind != Conversations.number or image is None:
        return summary.text
    texts = Conversations().summary_of(binned.ref.key, image).earlier
    return f"{summary.text}: {excerpt(texts[0], 120)}" if texts else summary.text


def _place(binned: Binned) -> tuple[int, int, bytes]:
    return binned.revision, binned.ref.kind, binned.ref.key
