"""What the recall benchmarks share: Dume's own operations, and bare FTS5."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

from bench.common import operate
from dume.access.grant import Grant
from dume.core.names import Entity
from dume.ops.memories import Added, add_memories
from dume.ops.operation import Call
from dume.ops.recall import Results, recall
from dume.runtime import Runtime
from dume.search.terms import any_of, query_terms
from dume.settings import Settings

GRANT = Grant.whole_tenant("bench")


class BareWords:
    def __init__(self, db: sqlite3.Connection, texts: Iterable[str]) -> None:
        self._db = db
        with db:
            db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, tokenize=porter)")
            db.executemany("INSERT INTO words(rowid, text) VALUES (?, ?)", enumerate(texts))

    def best(self, query: str, k: int) -> list[int]:
        statement = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words) LIMIT ?"
        wanted = any_of(term.text for term in query_terms(query))
        return [row for (row,) in self._db.execute(statement, (wanted, k))]


def opened(home: Path, embedder: str, **settings: Any) -> Runtime:
    return Runtime(Settings(home=home, embedder=cast(Any, embedder), **settings))


def add(runtime: Runtime, entity: str, memories: list[dict[str, Any]]) -> list[str]:
    """Returns once they are embedded."""
    added = cast(Added, operate(add_memories, _call(runtime, entity), memories=memories))
    runtime.recall.embed_pending(GRANT.tenant, Entity.named(entity))
    return added.ids


def ask(runtime: Runtime, entity: str, query: str, *, lexical: bool = False) -> Results:
    return cast(
        Results, operate(recall, _call(runtime, entity), query=query, k=10, lexical=lexical)
    )


def _call(runtime: Runtime, entity: str) -> Call:
    return Call(runtime, GRANT, Entity.named(entity), "rest")
