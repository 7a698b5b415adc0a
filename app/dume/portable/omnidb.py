"""OmniDB's export, as lines of Dume's own."""

from typing import Annotated, Any, cast, get_args

from msgspec import Meta, Struct, json

from dume.core.errors import InvalidError, excerpt
from dume.core.names import name_hash
from dume.kinds.documents.lines import Count
from dume.kinds.memories.ids import id_of
from dume.kinds.memories.lines import LinkLine, MemoryLine
from dume.kinds.memories.model import Kind, Memory
from dume.portable.lines import Json, shaped
from dume.records.lines import LAST_SECOND, Line


class _Memory(Struct):
    id: int | str
    content: str
    created_ms: Annotated[int, Meta(ge=0, le=LAST_SECOND * 1000)]
    kind: str | None = None
    metadata: Any = None
    access_count: Count | None = None
    agent_id: int | str | None = None


class _Edge(Struct):
    src: int | str
    dst: int | str
    label: str | None = None


class OmniDb:
    """Reads one file: give it the memories first, then the edges."""

    def __init__(self) -> None:
        self._ids: dict[str, str] = {}

    def line(self, fields: Json) -> Line:
        match type_of(fields):
            case "memory":
                return MemoryLine(self._memory(shaped(fields, _Memory)))
            case "edge":
                edge = shaped(fields, _Edge)
                return LinkLine(self._id(edge.src), self._id(edge.dst), edge.label or "")
        raise InvalidError(
            "It is neither of a Dume export, whose first line is the `dume_export` record, nor "
            'of OmniDB\'s, whose lines have the `type` "memory" or "edge".'
        )

    def _memory(self, found: _Memory) -> Memory:
        # Each database counts its ids from the start, so the id alone does not name a memory.
        digest = name_hash(json.encode([str(found.id), found.agent_id, found.content]).decode())
        memory_id = id_of(found.created_ms.to_bytes(6) + digest[:10])
        if self._ids.setdefault(str(found.id), memory_id) != memory_id:
            raise InvalidError(f"Another memory has the id {excerpt(str(found.id))} too.")
        kind, seconds = (found.kind or "").strip().lower(), found.created_ms / 1000
        known = kind in get_args(Kind)
        return Memory(
            found.content,
            id=memory_id,
            kind=cast(Kind, kind) if known else "semantic",
            type="" if known else kind,
            source="omnidb",
            origin="import",
            created=seconds,
            asserted=seconds,
            metadata=_metadata(found),
        )

    def _id(self, theirs: int | str) -> str:
        if str(theirs) not in self._ids:
            raise InvalidError(f"The file has no memory with the id {excerpt(str(theirs))}.")
        return self._ids[str(theirs)]


def type_of(fields: Json) -> str:
    return str(fields.get("type")).strip().lower()


def _metadata(found: _Memory) -> Json:
    given = found.metadata
    own = {"id": found.id, "access_count": found.access_count, "agent_id": found.agent_id}
    kept = given if isinstance(given, dict) else {} if given is None else {"metadata": given}
    return kept | {"omnidb": {name: value for name, value in own.items() if value is not None}}
