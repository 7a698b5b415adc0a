"""How a kind of cell becomes rows of an index file."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, Protocol

from dume.search.languages import LANGUAGES
from dume.search.words import TOKENIZER, indexed
from dume.store.spaces import Space


class Row(NamedTuple):
    id: int
    key: bytes
    value: bytes


class Projection(Protocol):
    """Keeps its own tables, with rows under the id that the file gives each cell.

    The key of every cell that it follows starts with the cell's entity. Changing `schema`, even
    by a comment, makes every index file rebuild itself.
    """

    @property
    def schema(self) -> str: ...

    @property
    def spaces(self) -> frozenset[Space]: ...

    def add(self, db: sqlite3.Connection, space: Space, rows: Sequence[Row]) -> None:
        """A few hundred at most."""

    def remove(self, db: sqlite3.Connection, row: int) -> None: ...


class Words:
    """Full text. `readers` give the searchable text of each kind of cell."""

    def __init__(self, readers: Mapping[Space, Callable[[bytes], str]]) -> None:
        self._readers = readers
        self.spaces = frozenset(readers)
        # The ranks have a large load written as a few segments, with next to no merging.
        self.schema = f"""
        CREATE TABLE languages(name TEXT PRIMARY KEY /* of {LANGUAGES} */) WITHOUT ROWID;
        CREATE VIRTUAL TABLE words USING fts5(text, tokenize="{TOKENIZER}");
        CREATE VIRTUAL TABLE occurrences USING fts5vocab(words, instance);
        INSERT INTO words(words, rank) /* of the spaces {sorted(map(int, readers))} */
            VALUES ('hashsize', {4 << 20}), ('automerge', 16), ('crisismerge', 32)
        """

    def add(self, db: sqlite3.Connection, space: Space, rows: Sequence[Row]) -> None:
        read = self._readers[space]
        values: list[tuple[int, str]] = []
        languages: set[str] = set()
        for row in rows:
            words = indexed(read(row.value))
            languages.update(words.languages)
            if words.text:
                values.append((row.id, words.text))
        # In a virtual table, `insert_rows` would have its savepoint all the same.
        db.executemany("INSERT INTO words(rowid, text) VALUES (?, ?)", values)
        db.executemany("INSERT OR IGNORE INTO languages VALUES (?)", zip(languages))

    def remove(self, db: sqlite3.Connection, row: int) -> None:
        db.execute("DELETE FROM words WHERE rowid = ?", (row,))


def insert_rows(db: sqlite3.Connection, table: str, rows: Sequence[Sequence[object]]) -> None:
    """In one statement. OR FAIL spares it a savepoint, at which FTS5 would write a segment."""
    if rows:
        marks = ",".join([f"({','.join('?' * len(rows[0]))})"] * len(rows))
        db.execute(f"INSERT OR FAIL INTO {table} VALUES {marks}", list(chain.from_iterable(rows)))


def stemmed_languages(db: sqlite3.Connection) -> list[str]:
    """Those that any text of the file has been in."""
    return [name for (name,) in db.execute("SELECT name FROM languages")]
