"""Where one entity's code is: its text in the store, and its graph in the index."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from dume.code import tables
from dume.code.graph import Graph
from dume.kinds.documents.files import ID_BYTES, File, decode_file, read_chunks
from dume.search.index import Index
from dume.store.contract import Store, Tenant
from dume.store.spaces import Space

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Codebase:
    store: Store
    index: Index
    tenant: Tenant
    entity_id: bytes

    def use(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        return self.index.use(self.tenant, self.entity_id, work)

    def read(self, work: Callable[[Graph], T], unindexed: T) -> T | None:
        """Run `work` on one state of the graph. None if it is not built yet."""

        def if_built(db: sqlite3.Connection) -> list[T | None]:
            return [work(graph) if (graph := self.graph(db)) else None]

        return (self.index.read(self.tenant, self.entity_id, if_built) or [unindexed])[0]

    def graph(self, db: sqlite3.Connection) -> Graph | None:
        """None if it is not built yet."""
        return Graph(db, self.text_of) if tables.is_built(db) else None

    def file_at(self, link: bytes) -> File | None:
        """None if the file no longer has the content that the link names."""
        with self.store.read(self.tenant) as snapshot:
            raw = snapshot.get(Space.FILE, self.entity_id + link[2 * ID_BYTES :])
        file = decode_file(raw) if raw else None
        return file if file and file.content == link[ID_BYTES : 2 * ID_BYTES] else None

    def text_of(self, file: File) -> str:
        with self.store.read(self.tenant) as snapshot:
            return "".join(chunk.text for chunk in read_chunks(snapshot, self.entity_id, file))
