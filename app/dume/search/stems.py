"""The stems that FTS5 makes of texts.

It has no call for that, so they pass through a table in memory, which all index files share.
"""

import atexit
import sqlite3
import threading
from collections.abc import Iterable
from functools import cache

from dume.search.words import TOKENIZER

_SCHEMA = f"""
CREATE VIRTUAL TABLE texts USING fts5(text, tokenize="{TOKENIZER}", content='', columnsize=0);
CREATE VIRTUAL TABLE stems USING fts5vocab(texts, instance)
"""
_LOCK = threading.Lock()


def stemmed(texts: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    """Of numbered texts, in their order."""
    with _LOCK:
        db = _tables()
        try:
            db.executemany("INSERT INTO texts(rowid, text) VALUES (?, ?)", texts)
            stems = db.execute("SELECT doc, CAST(term AS BLOB) FROM stems ORDER BY doc, offset")
            found = stems.fetchall()
        finally:
            db.rollback()
    return [(number, stem.decode(errors="replace")) for number, stem in found]


@cache
def _tables() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", check_same_thread=False)
    atexit.register(db.close)
    db.executescript(_SCHEMA)
    return db
