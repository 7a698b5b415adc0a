"""How a kind of cell becomes rows of an index file."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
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
            VALUES ('hashsize', {4 << 20}), ('automerge', 8)
        """

    def add(self, db: sqlite3.Connection, space: Space, rows: Sequence[Row]) -> None:
        read = self._readers[space]
        values: list[int | str] = []
        languages: set[str] = set()
        for row in rows:
            words = indexed(read(row.value))
            languages.update(words.languages)
            if words.text:
                values += row.id, words.text
        if values:  # one statement is quicker than one a row
            marks = ", ".join(["(?, ?)"] * (len(values) // 2))
            db.execute(f"INSERT INTO words(rowid, text) VALUES {marks}", values)
        db.executemany("INSERT OR IGNORE INTO languages VALUES (?)", zip(languages))

    def remove(self, db: sqlite3.Connection, row: int) -> None:
        db.execute("DELETE FROM words WHERE rowid = ?", (row,))


def stemmed_languages(db: sqlite3.Connection) -> list[str]:
    """Those that any text of the file has been in."""
    return [name for (name,) in db.execute("SELECT name FROM languages")]
