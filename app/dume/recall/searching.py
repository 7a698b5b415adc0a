"""What best answers a query, of an entity's memories, documents and turns."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from dume.core.errors import SettingsError, UpstreamError
from dume.core.names import Entity
from dume.kinds.documents.freshness import Sight
from dume.kinds.memories.model import Memory
from dume.kinds.redacted import RedactedSnapshot
from dume.models.embedder import Matrix, open_embedder
from dume.recall.bearing import Bearing, Borne, Occasion
from dume.recall.embedding import BATCH, Embedding
from dume.recall.hits import Filters, Recalled, Recollection
from dume.recall.ranking.catalog import Catalogs
from dume.recall.ranking.choosing import Choice
from dume.recall.ranking.filtering import allowed, standing
from dume.recall.ranking.holding import Occurrences
from dume.recall.ranking.reading import Reader
from dume.recall.ranking.scoring import score
from dume.recall.rivals import rivals
from dume.search.index import Index
from dume.search.terms import query_terms
from dume.search.vectors import drop_if_resized
from dume.settings import Settings
from dume.store.contract import Store, Tenant
from dume.store.sqlite_file import transaction

_EVERYTHING = Filters()
_RIVAL_CANDIDATES = 30


class Recall:
    def __init__(self, settings: Settings, store: Store, index: Index) -> None:
        self._settings, self._store, self._index = settings, store, index
        self._catalogs = Catalogs()
        self._embedding: Embedding | None = None
        self._why_lexical = "Only words were asked for."
        try:
            self._embedding = Embedding(store, index, open_embedder(settings))
        except SettingsError as error:
            self._why_lexical = error.message

    def search(
        self,
        tenant: Tenant,
        entity: Entity,
        query: str,
        k: int,
        filters: Filters = _EVERYTHING,
        *,
        lexical: bool = False,
    ) -> Recollection:
        """With `lexical`, no model is loaded, called or waited for."""

        def find(vector: Matrix | None) -> list[Recalled]:
            rank = partial(self.rank, tenant, entity, query, k, filters, vector=vector)
            return self._index.read(tenant, entity.id, rank) or []

        if lexical or not (embedding := self._embedding):
            return Recollection(find(None), "lexical", self._why_lexical)
        if not query.strip() or not self._index.use(tenant, entity.id, _has_items):
            return Recollection([], "hybrid")
        try:
            vector = embedding.embed_query(query)
            pending = self._catch_up(embedding, tenant, entity, len(vector))
        except UpstreamError as error:
            embedding.notice(tenant, entity.id)
            return Recollection(find(None), "lexical", f"The embedder failed. {error.message}")
        if not vector.any():
            return Recollection(find(None), "lexical", "The embedder refused the query.", pending)
        note = (
            f"{pending:,} texts await their vectors, and are found by words." if pending else None
        )
        return Recollection(find(vector), "hybrid", note, pending)

    def rank(
        self,
        tenant: Tenant,
        entity: Entity,
        query: str,
        k: int,
        filters: Filters,
        db: sqlite3.Connection,
        vector: Matrix | None = None,
    ) -> list[Recalled]:
        """For a caller that is reading the entity's index file. By words, unless given a vector."""
        filters = replace(filters, sight=filters.sight or Sight())
        with self._catalogs.current(tenant + entity.id, db) as catalog:
            if not (counted := standing(catalog.items, filters)).any():
                return []
            cosines = None
            if self._embedding and vector is not None:
                cosines = catalog.cosines(db, self._embedding.model, vector)
            found = Occurrences.find(db, catalog, query_terms(query)).within(counted)
            items = catalog.items
            scored = score(items, counted, query, found, cosines)
            with self._store.read(tenant) as snapshot:
                reader = Reader(snapshot, entity.id, filters)
                choice = Choice(reader, self._settings, items, scored, cosines)
                shown = counted & allowed(db, snapshot, entity.id, items, filters)
                if filters.scope == "all":  # talk that tells nothing must not crowd out the rest
                    is_idle = items.only_asks | items.is_filler | (scored.relevance == 0)
                    shown &= ~(items.is_piece & is_idle)
                return choice.best(shown, k)

    def bearing_on(
        self,
        tenant: Tenant,
        entity: Entity,
        occasion: Occasion,
        filters: Filters,
        db: sqlite3.Connection,
    ) -> Borne:
        """What automatic recall may show, redacted. The caller is reading the index file."""
        if filters.sight is None:
            filters = replace(filters, sight=Sight())
        with (
            self._catalogs.current(tenant + entity.id, db) as catalog,
            self._store.read(tenant) as snapshot,
        ):
            reader = Reader(RedactedSnapshot(snapshot), entity.id, filters)
            return Bearing(db, reader, self._settings, catalog, occasion).find()

    def may_embed(self, *, is_private: bool) -> bool:
        return self._embedding is not None and (self._embedding.is_private or not is_private)

    def nearness(self, question: str, texts: Sequence[str]) -> list[float] | None:
        """Each text's cosine with the question. None if the embedder fails."""
        with suppress(UpstreamError):
            return self._embedding.nearness(question, texts) if self._embedding else None
        return None

    def rivals(self, tenant: Tenant, entity: Entity, memory: Memory) -> list[Memory]:
        """The active memories that say the same with another value, newest first."""
        only = Filters(scope="memories")
        hits = self.search(tenant, entity, memory.content, _RIVAL_CANDIDATES, only, lexical=True)
        return rivals(memory, (hit.found for hit in hits if isinstance(hit.found, Memory)))

    def notice(self, tenant: Tenant, entity: Entity) -> None:
        """Have what was just written embedded in the background. Returns at once."""
        if self._embedding:
            self._embedding.notice(tenant, entity.id)

    def embed_pending(self, tenant: Tenant, entity: Entity) -> int:
        """Embed all that waits, and say how much it was. Raises `UpstreamError`."""
        if not self._embedding:
            return 0
        return sum(iter(partial(self._embedding.embed_batch, tenant, entity.id), 0))

    def close(self) -> None:
        if self._embedding:
            self._embedding.close()

    def _catch_up(self, embedding: Embedding, tenant: Tenant, entity: Entity, size: int) -> int:
        """Embeds a few texts at once and leaves more to the background. Returns how many wait."""

        def count(db: sqlite3.Connection) -> int:
            with transaction(db, "DEFERRED"):
                drop_if_resized(db, embedding.model, size)
            return embedding.pending(db)

        pending = self._index.use(tenant, entity.id, count) or 0
        if 0 < pending <= BATCH:
            embedding.embed_batch(tenant, entity.id, in_query=True)
            return 0
        if pending:
            embedding.notice(tenant, entity.id)
        return pending


def _has_items(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM items LIMIT 1").fetchall())
