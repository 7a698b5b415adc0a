"""Automatic recall: what bears on the human's words, if anything does. It runs in a thread.

It goes by words alone. Embedding the query would cost more than the rest of the request.
"""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

from msgspec import structs

from dume.code import context, seeds
from dume.code.codebase import Codebase
from dume.code.graph import Graph
from dume.core import tags
from dume.core.moments import local_day, local_minute
from dume.core.names import Entity
from dume.gateway.named_constants import assignments
from dume.gateway.prompt.excerpts import Excerpt, Nature
from dume.kinds.conversations.audience import Audience
from dume.kinds.conversations.model import WINDOW, id_of
from dume.kinds.documents.files import File
from dume.kinds.documents.freshness import Sight
from dume.kinds.documents.passages import Passage, passage_at
from dume.kinds.memories.ids import PREFIX
from dume.kinds.memories.model import Memory
from dume.kinds.memories.reading import memory_at, memory_key
from dume.kinds.registers.state import read_register
from dume.learning.use import note_use
from dume.projects.layers import Layers
from dume.recall.bearing import Occasion
from dume.recall.beneath import Beneath, shows_through
from dume.recall.gate import is_enough
from dume.recall.hits import Filters, Spoken
from dume.recall.opening import PERSONAL, version_of
from dume.recall.ranking.items import count_words
from dume.runtime import Runtime
from dume.runtime.for_models import for_models
from dume.search.excerpts import Weighted, best_excerpt, best_sentences
from dume.search.function_words import STOP_WORDS
from dume.search.lexical import matches
from dume.search.overlap import CellKey, overlaps
from dume.store.contract import Snapshot, Tenant
from dume.store.spaces import Space

QUERY_CHARACTERS = 2000
_EXCERPT_CHARACTERS = 900
_TURN_CHARACTERS = 300
_REGISTERS = 64
_DEFINITIONS_OF_A_NAME = 3
_CODE_SHARE = 0.6  # of the room, so that memories still have some
_CODE_INDENT = 2  # as an excerpt's lines have


def has_texts(snapshot: Snapshot, entity: Entity) -> bool:
    return any(snapshot.scan(Space.MEMORY, entity.id)) or any(snapshot.scan(Space.FILE, entity.id))


def active_version(snapshot: Snapshot, layers: Layers, name: str) -> int | None:
    """Of an excerpt's memory or passage. A passage has one version while a file holds it."""
    is_personal = name.startswith(PERSONAL)
    entity = layers.entities[-1] if is_personal else layers.own
    name = name.removeprefix(PERSONAL)
    if not name.startswith(PREFIX):
        keys = (entity.id + bytes.fromhex(each) for each in name.partition(":")[0].split())
        return 1 if all(passage_at(snapshot, key) for key in keys) else None
    memory = memory_at(snapshot, memory_key(entity, name))
    if memory is None or memory.status != "active":
        return None
    return (
        None if is_personal and not shows_through(snapshot, layers, memory) else version_of(memory)
    )


@dataclass(frozen=True, slots=True)
class RecallQuery:
    occasion: Occasion
    audience: Audience
    max_bytes: int
    with_registers: bool = False  # some missed the block


def recall(runtime: Runtime, tenant: Tenant, layers: Layers, query: RecallQuery) -> list[Excerpt]:
    """Best first. A project and the personal entity take turns, so that each gets some room."""
    runtime = for_models(runtime)
    own = _Search(runtime, tenant, layers.own, query).run()
    if layers.personal is None:
        return own
    with runtime.store.read(tenant) as snapshot:
        if not (query.with_registers or has_texts(snapshot, layers.personal)):
            return own
    beneath = Beneath(runtime.store, tenant, layers)
    saved = replace(query, occasion=query.occasion._replace(is_windowed=False, fills_window=False))
    personal = map(_as_personal, _Search(runtime, tenant, layers.personal, saved, beneath).run())
    return [each for pair in zip_longest(own, personal) for each in pair if each]


def _as_personal(excerpt: Excerpt) -> Excerpt:
    if excerpt.key:
        return excerpt
    source = f"{excerpt.source} (personal)".lstrip()
    return structs.replace(excerpt, id=PERSONAL + excerpt.id, source=source)


@dataclass(frozen=True, slots=True)
class _Search:
    runtime: Runtime
    tenant: Tenant
    entity: Entity
    asked: RecallQuery
    beneath: Beneath | None = None  # if the entity is the personal one of a project

    def run(self) -> list[Excerpt]:
        asking = self.asked.occasion.asking
        with self.runtime.store.read(self.tenant) as snapshot:
            has_files = any(snapshot.scan(Space.FILE, self.entity.id))
        names = seeds.asked_about(asking.text) if has_files else []
        if not (names or self._searches):
            return []

        def choose(db: sqlite3.Connection) -> list[Excerpt]:
            by_words = [*self._registers(db), *self._by_words(db)] if self._searches else ()
            by_name = [*self._constants(db, names), *self._code(db, names)] if names else ()
            return [*by_name, *by_words]

        return self.runtime.index.read(self.tenant, self.entity.id, choose) or []

    @property
    def _searches(self) -> bool:
        occasion = self.asked.occasion
        asking = occasion.asking
        if STOP_WORDS.issuperset(term.text for term in asking.terms):
            return False
        return bool(asking.telling) or asking.is_question or occasion.fills_window

    def _constants(self, db: sqlite3.Connection, names: list[str]) -> Iterator[Excerpt]:
        with self.runtime.store.read(self.tenant) as snapshot:
            for passage, lines, text in assignments(db, snapshot, names):
                if not self._shows(passage.files[0]):
                    continue
                file, line = passage.files[0], passage.chunk.line
                source = f"{file.path}:{line + lines}" if line else file.path
                source += _as_read(passage.read_at)
                name = f"{passage.key[16:].hex()}:{lines}"
                yield Excerpt(
                    name, text, local_day(file.modified), source, version=1, nature="document"
                )

    def _code(self, db: sqlite3.Connection, names: list[str]) -> list[Excerpt]:
        """The symbols that the human names, if their graph is built already."""
        codebase = Codebase(self.runtime.store, self.runtime.index, self.tenant, self.entity.id)
        graph = codebase.graph(db)
        if graph is None or (self.beneath and not self.beneath.shows_every_file()):
            return []
        return _symbols(graph, names, int(self.asked.max_bytes * _CODE_SHARE))

    def _shows(self, file: File) -> bool:
        return self.beneath is None or self.beneath.shows_file(file)

    def _by_words(self, db: sqlite3.Connection) -> list[Excerpt]:
        occasion = self.asked.occasion
        filters = Filters(
            except_origins=() if occasion.is_windowed else (WINDOW,),
            audience=None if self.beneath else self.asked.audience,
            sight=Sight(),
        )
        if self.beneath:
            filters = self.beneath.filters(filters)
        hits, words = self.runtime.recall.bearing_on(
            self.tenant, self.entity, occasion, filters, db
        )
        if self.beneath:
            hits = self.beneath.not_overridden(hits)
        note_use(self.runtime.records, self.tenant, self.entity, (hit.found for hit in hits))
        # Among many turns each gets less room, so that more of them are heard.
        size = max(self.asked.max_bytes // (len(hits) or 1), _TURN_CHARACTERS)
        if occasion.is_windowed:
            size = _EXCERPT_CHARACTERS
        terms = [term.text for term in occasion.asking.terms]
        return [
            _of_turn(hit.found, words, size)
            if isinstance(hit.found, Spoken)
            else _excerpt(hit.found, terms)
            for hit in hits
        ]

    def _registers(self, db: sqlite3.Connection) -> list[Excerpt]:
        """Those that missed the block."""
        asking = self.asked.occasion.asking
        if not (self.asked.with_registers and asking.telling):
            return []
        found: dict[CellKey, Excerpt] = {}
        with self.runtime.store.read(self.tenant) as snapshot:
            for match in islice(matches(db, asking.text, [Space.PAYLOAD]), _REGISTERS):
                register = read_register(snapshot, self.entity, int.from_bytes(match.key[16:]))
                is_shown = self.beneath is None or self.beneath.shows_match(snapshot, match)
                if register and is_shown and not register.record.hidden:
                    entry = tags.entry(register.key, register.value)
                    date = local_day(register.record.timestamp)
                    found[match.space, match.key] = Excerpt(
                        register.key, entry, date, key=register.key
                    )
        overlap = overlaps(db, asking.telling, found)
        return [
            each
            for cell, each in found.items()
            if is_enough(*overlap[cell], count_words(each.text))
        ]


def _of_turn(found: Spoken, words: Weighted, size: int) -> Excerpt:
    """Where people speak under names, no line can be quoted as the user's."""
    piece = found.piece
    text = best_sentences(piece.text.strip(), words, size)
    position = int.from_bytes(found.key[-2:])
    id = f"{id_of(found.key[16:])}:{position}:{zlib.crc32(text.encode())}"
    date, clock = local_minute(piece.at).split()
    order = piece.order << 16 | position
    if piece.role == "user" and not piece.name:
        return Excerpt(
            id, text, date, "", order, 1, nature="statement", clock=clock, revision=piece.revision
        )
    source = piece.name or (
        "The assistant said" if piece.role == "assistant" else "The user pasted"
    )
    nature: Nature = "saved" if piece.role == "user" else "reply"
    return Excerpt(id, text, date, source, order, 1, nature=nature)


def _excerpt(found: Memory | Passage, terms: list[str]) -> Excerpt:
    if isinstance(found, Memory):
        text = best_excerpt(found.content, terms, _EXCERPT_CHARACTERS)
        date = local_day(found.moment)
        order = found.asserted_order << 16
        return Excerpt(found.id, text, date, found.speaker, order, version_of(found))
    file, chunk = found.files[0], found.chunk
    place = f" page {chunk.page}" if chunk.page else f":{chunk.line}" if chunk.line else ""
    text = best_excerpt(chunk.text.strip(), terms, _EXCERPT_CHARACTERS)
    return Excerpt(
        found.key[16:].hex(),
        text,
        local_day(file.modified),
        file.path + place + _as_read(found.read_at),
        version=1,
        nature="document",
    )


def _as_read(read_at: int | None) -> str:
    return f" (as read on {local_day(read_at)}; it may have changed)" if read_at else ""


def _symbols(graph: Graph, names: list[str], room: int) -> list[Excerpt]:
    named = seeds.defined(graph, names, _DEFINITIONS_OF_A_NAME)
    if not (text := context.pack(graph, named, [], room, _CODE_INDENT).text):
        return []
    files = [*(each.file for each in named), *graph.quoted]
    read_at = min(filter(None, map(graph.sight.read_at, files)), default=None)
    # Named by its files' first passages, so that it leaves the prompt when one of them changes.
    passages = " ".join(sorted({(each.content + bytes(4)).hex() for each in files}))
    name = f"{passages}:{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    return [
        Excerpt(
            name,
            text,
            local_day(max(each.file.modified for each in named)),
            _as_read(read_at).strip(),
            version=1,
            nature="document",
        )
    ]
