"""The text that identical files share. A content is written and deleted whole.

One that no file may name is marked as loose: it was staged by an ingest that has not finished, or
let go by one that had too much to delete at once. Sweeping deletes it unless a file does name it.
"""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct, msgpack

from dume.core.values import Value
from dume.kinds.documents.files import ID_BYTES
from dume.store.contract import Draft, Snapshot
from dume.store.spaces import Space

_ABANDONED_SECONDS = 3600
_NO_OWNER = bytes(ID_BYTES)


class Content(Struct, frozen=True, omit_defaults=True):
    format: str
    chunks: int
    fields: dict[str, Value] = {}


class NewContent(NamedTuple):
    id: bytes
    content: Content
    chunks: list[bytes]  # encoded


_decode = msgpack.Decoder(Content).decode


def content_id(kind: str, data: bytes) -> bytes:
    """The reader's kind counts too: the same bytes are other chunks as CSV than as prose."""
    digest = hashlib.sha256(kind.encode() + b"\0")
    digest.update(data)
    return digest.digest()[:ID_BYTES]


def read_content(snapshot: Snapshot, entity_id: bytes, content: bytes) -> Content | None:
    raw = snapshot.get(Space.CONTENT, entity_id + content)
    return _decode(raw) if raw else None


def has_content(snapshot: Snapshot, entity_id: bytes, content: bytes) -> bool:
    return snapshot.get(Space.CONTENT, entity_id + content) is not None


def put_content(draft: Draft, entity_id: bytes, new: NewContent) -> None:
    key = entity_id + new.id
    if not has_content(draft, entity_id, new.id):
        draft.put(Space.CONTENT, key, msgpack.encode(new.content))
        for position, chunk in enumerate(new.chunks):
            draft.put(Space.CHUNK, key + position.to_bytes(4), chunk)


def drop_if_unused(draft: Draft, entity_id: bytes, content: bytes) -> int:
    """Returns how many chunks went."""
    key, found = entity_id + content, read_content(draft, entity_id, content)
    if found is None or any(draft.scan(Space.CONTENT_FILE, key)):
        return 0
    draft.delete(Space.CONTENT, key)
    for position in range(found.chunks):
        draft.delete(Space.CHUNK, key + position.to_bytes(4))
    return found.chunks


def mark_loose(draft: Draft, entity_id: bytes, content: bytes, owner: bytes = _NO_OWNER) -> None:
    draft.put(Space.LOOSE_CONTENT, entity_id + owner + content, int(draft.now).to_bytes(8))


def loose_marks(snapshot: Snapshot, entity_id: bytes, owner: bytes, now: float) -> Iterator[bytes]:
    """The marks that `owner` may sweep: all but those of another ingest that may be running."""
    for key, value, _ in snapshot.scan(Space.LOOSE_CONTENT, entity_id):
        is_abandoned = int.from_bytes(value) < now - _ABANDONED_SECONDS
        if is_abandoned or key[ID_BYTES:-ID_BYTES] in (owner, _NO_OWNER):
            yield key


def sweep_mark(draft: Draft, mark: bytes) -> int:
    """Returns how many chunks went."""
    draft.delete(Space.LOOSE_CONTENT, mark)
    return drop_if_unused(draft, mark[:ID_BYTES], mark[-ID_BYTES:])
