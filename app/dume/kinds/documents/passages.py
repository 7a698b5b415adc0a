"""A chunk as a search returns it."""

from dataclasses import dataclass

from dume.kinds.documents.chunks import Chunk, decode_chunk
from dume.kinds.documents.files import File, files_with
from dume.store.contract import Snapshot
from dume.store.spaces import Space


@dataclass(frozen=True, slots=True)
class Passage:
    key: bytes
    chunk: Chunk
    files: list[File]  # every path that has it


def passage_at(snapshot: Snapshot, key: bytes) -> Passage | None:
    raw, files = snapshot.get(Space.CHUNK, key), files_with(snapshot, key)
    return Passage(key, decode_chunk(raw), files) if raw and files else None
