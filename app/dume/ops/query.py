"""Word search over all that an entity has stored."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Annotated, Literal

from pydantic import Field

from dume.core.names import EVERY_ENTITY, Entity
from dume.core.values import spell
from dume.kinds.cards.store import decode_card
from dume.kinds.documents.passages import passage_at
from dume.kinds.memories.reading import memory_at
from dume.kinds.registers.schemas import find_opcode, opcode_key
from dume.kinds.registers.state import read_register
from dume.ops.arguments import Key, Query, key_or_opcode
from dume.ops.operation import Call, Model, Tool, operation
from dume.records.entities import read_entity
from dume.search.excerpts import best_excerpt
from dume.search.index import WHOLE_TENANT
from dume.search.lexical import Match, matches
from dume.search.words import query_terms
from dume.store.contract import Snapshot
from dume.store.spaces import Space


class Hit(Model):
    kind: Literal["register", "card", "document", "memory"]
    entity_id: str
    source: str  # a key, a card's or memory's id, or a document's path
    content: str
    score: float = 0
    paths: list[str] = Field(default_factory=list)  # every file with this text


class Hits(Model):
    count: int
    results: list[Hit]


@operation("reads", route="POST /api/query", tool=Tool("dume_query", "minimal"), command="query")
def query(
    call: Call,
    query: Query,
    limit: Annotated[int, Field(ge=1, le=1000)] = 10,
    opcode: Annotated[Key | None, Field(description="Only this register.")] = None,
) -> Hits:
    """Look up words in registers, cards, documents and memories. The entity * is all entities."""
    scope = WHOLE_TENANT if call.entity.name == EVERY_ENTITY else call.entity.id
    key = None if opcode in (None, "") else key_or_opcode(opcode or 0)

    def search(db: sqlite3.Connection) -> list[Hit]:
        with call.read() as snapshot:
            if key is not None and scope and not query.strip():
                return list(_register_hit(snapshot, call.entity, key))
            terms = query_terms(query)
            found = matches(db, query, _READERS if key is None else [Space.PAYLOAD])
            hits = (hit for match in found for hit in _checked(snapshot, match, key, terms))
            return list(islice(hits, limit))

    results = call.runtime.index.use(call.grant.tenant, scope, search) or []
    return Hits(count=len(results), results=results)


def _checked(
    snapshot: Snapshot, match: Match, key: str | int | None, terms: list[str]
) -> Iterator[Hit]:
    """The hit as the store has it now, if it still does."""
    info = read_entity(snapshot, Entity("", match.key[:16]))
    entity = Entity(info.name if info else "", match.key[:16])
    if key is None or match.key == opcode_key(entity, find_opcode(snapshot, entity, key) or 0):
        for hit in _READERS[match.space](snapshot, entity, match.key):
            hit.content, hit.score = best_excerpt(hit.content, terms), match.score
            yield hit


def _register_hit(snapshot: Snapshot, entity: Entity, key: str | int) -> Iterator[Hit]:
    if register := read_register(snapshot, entity, key):
        content = f"{register.key}={spell(register.value)}"
        yield Hit(kind="register", entity_id=entity.name, source=register.key, content=content)


def _register_hits(snapshot: Snapshot, entity: Entity, key: bytes) -> Iterator[Hit]:
    return _register_hit(snapshot, entity, int.from_bytes(key[16:]))


def _card_hits(snapshot: Snapshot, entity: Entity, key: bytes) -> Iterator[Hit]:
    if raw := snapshot.get(Space.CARD, key):
        card = decode_card(raw)
        yield Hit(kind="card", entity_id=entity.name, source=card.id, content=card.markdown)


def _document_hits(snapshot: Snapshot, entity: Entity, key: bytes) -> Iterator[Hit]:
    if passage := passage_at(snapshot, key):
        path, text = passage.files[0].path, passage.chunk.text
        paths = [file.path for file in passage.files]
        yield Hit(kind="document", entity_id=entity.name, source=path, content=text, paths=paths)


def _memory_hits(snapshot: Snapshot, entity: Entity, key: bytes) -> Iterator[Hit]:
    if (memory := memory_at(snapshot, key)) and memory.status == "active":
        yield Hit(kind="memory", entity_id=entity.name, source=memory.id, content=memory.content)


_READERS: Mapping[Space, Callable[[Snapshot, Entity, bytes], Iterator[Hit]]] = {
    Space.PAYLOAD: _register_hits,
    Space.CARD: _card_hits,
    Space.CHUNK: _document_hits,
    Space.MEMORY: _memory_hits,
}
