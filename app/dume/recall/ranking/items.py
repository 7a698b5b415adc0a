"""What ranking and filters need of each memory, earlier version, chunk and turn."""

import hashlib
import math
import sqlite3
import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import get_args

from dume.core.patterns import LazyPattern
from dume.kinds.conversations.model import (
    CONVERSATION_BYTES,
    HALF_OWNER,
    TURN_BYTES,
    Role,
    decode_piece,
    id_of,
)
from dume.kinds.documents.chunks import searchable_chunk
from dume.kinds.documents.files import ID_BYTES, decode_file
from dume.kinds.memories.model import Memory, Status, decode_memory
from dume.recall.asking import Content
from dume.recall.rivals import first_words
from dume.search.folding import UNSPACED
from dume.search.function_words import STOP_WORDS
from dume.search.projection import Row, insert_rows
from dume.search.terms import query_terms
from dume.store.spaces import Space

KEY_BYTES = 20  # the longest, which is a chunk's or a version's
# Each is a name and its `struct` code. Text is kept as `label` gives it, and 0 is none.
FIELDS = (
    ("row", "q"),
    ("space", "B"),
    ("key", f"{KEY_BYTES}s"),  # of its cell, after the entity
    ("key_bytes", "B"),
    ("owner", "q"),  # the memory, the turn, or the document's content
    ("length", "f"),
    ("status", "B"),
    ("version", "I"),
    ("kind", "q"),
    ("type", "q"),
    ("source", "q"),
    ("origin", "q"),
    ("speaker", "q"),
    ("first_name", "q"),
    ("last_name", "q"),
    ("thread", "q"),
    ("order", "q"),
    ("asserted_order", "q"),
    ("moment", "d"),
    ("began", "d"),
    ("ended", "d"),
    ("salience", "f"),
    ("recurrence", "f"),
    ("asks", "?"),
    ("tells_time", "?"),
    ("words", "H"),  # how many different ones it has, stop words aside
    ("opening", "q"),  # of a memory, which its rivals share
    ("saying", "q"),  # which its repeats share
    # The rest is of turns alone.
    ("role", "B"),
    ("holder", "q"),
    ("user", "q"),
    ("is_private", "?"),
    ("is_part", "?"),  # also of a passage that only lists words
    ("content", "B"),
)
USER, ASSISTANT = (1 + get_args(Role).index(each) for each in ("user", "assistant"))
ACTIVE, PROPOSED = (get_args(Status).index(each) for each in ("active", "proposed"))

_ROLES, _STATUSES = get_args(Role), get_args(Status)
_RECORD = struct.Struct("<" + "".join(code for _, code in FIELDS))
_NO_TURN = (0, 0, 0, False, False, Content.STATEMENT)
_OF_A_WORD_LIST = (0, 0, 0, False, True, Content.STATEMENT)
_LISTED_WORDS, _LISTED_SHARE = 60, 0.8
_FEW_BRACKETS = 3
_MANY_WORDS = 1000
_COUNTED_CHARACTERS = 900
_UNSPACED_WORD = LazyPattern(f"[{UNSPACED}]{{1,3}}")  # with its share of particles
_TELLS_TIME = LazyPattern(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:19|20)\d\d|weekend"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:last|next|this) (?:night|week|month|year))\b"
)


def label(text: str | bytes) -> int:
    raw = text.strip().casefold().encode(errors="replace") if isinstance(text, str) else text
    return int.from_bytes(hashlib.blake2b(raw, digest_size=8).digest(), signed=True) if raw else 0


_common_label = lru_cache(maxsize=256)(label)


def halves_of(owner: bytes) -> list[int]:
    """What the columns `holder` and `user` have, as far as it goes."""
    starts = range(0, len(owner), HALF_OWNER)
    return [int.from_bytes(owner[at : at + HALF_OWNER], signed=True) for at in starts]


def saying_of(text: str) -> int:
    """The same for a message and its repeats."""
    return label(" ".join(text.split()).rstrip(".!?"))


def opening_of(memory: Memory) -> int:
    return label(" ".join(first_words(memory)))


def count_words(text: str) -> int:
    text = text[:_COUNTED_CHARACTERS]
    spaced = text if text.isascii() else _UNSPACED_WORD.sub(r" \g<0> ", text)
    return len(set(spaced.lower().replace("_", " ").split()) - STOP_WORDS)


def file_mark(db: sqlite3.Connection) -> int:
    """Tells this file from one rebuilt in its place, whose rows mean other cells."""
    return int(db.execute("SELECT mark FROM file").fetchall()[0][0])


class Items:
    schema = f"""
    CREATE TABLE items(id INTEGER PRIMARY KEY, record BLOB /* {FIELDS} */);
    CREATE TABLE removals(id INTEGER PRIMARY KEY, item INTEGER);
    CREATE TABLE tags(id INTEGER, tag INTEGER, PRIMARY KEY(id, tag)) WITHOUT ROWID;
    CREATE TABLE vectors(id INTEGER, model TEXT, vector BLOB, UNIQUE(id, model));
    CREATE TABLE embedders(model TEXT PRIMARY KEY, size INTEGER, through INTEGER);
    CREATE TABLE file AS SELECT random() AS mark
    """
    spaces = frozenset({Space.MEMORY, Space.MEMORY_VERSION, Space.CHUNK, Space.TURN_TEXT})

    def add(self, db: sqlite3.Connection, space: Space, rows: Sequence[Row]) -> None:
        if space == Space.CHUNK:
            records = _of_chunks(rows)
        elif space == Space.TURN_TEXT:
            records = list(map(_of_piece, rows))
        else:
            records = _of_memories(db, space, rows)
        insert_rows(db, "items", records)

    def remove(self, db: sqlite3.Connection, row: int) -> None:
        for table in ("items", "tags", "vectors"):
            db.execute(f"DELETE FROM {table} WHERE id = ?", (row,))
        db.execute("INSERT INTO removals VALUES (NULL, ?)", (row,))


class FileChunks:
    """For each file, the range of its chunks' keys."""

    schema = "CREATE TABLE file_chunks(id INTEGER PRIMARY KEY, first BLOB, last BLOB)"
    spaces = frozenset({Space.FILE})

    def add(self, db: sqlite3.Connection, space: Space, rows: Sequence[Row]) -> None:
        for row, key, value in rows:
            content = key[:ID_BYTES] + decode_file(value).content
            chunks = content + bytes(4), content + b"\xff" * 4
            db.execute("INSERT INTO file_chunks VALUES (?, ?, ?)", (row, *chunks))

    def remove(self, db: sqlite3.Connection, row: int) -> None:
        db.execute("DELETE FROM file_chunks WHERE id = ?", (row,))


def _cell(row: int, space: Space, key: bytes) -> tuple[int, int, bytes, int]:
    assert len(key) <= ID_BYTES + KEY_BYTES
    return row, space, key[ID_BYTES:], len(key) - ID_BYTES


def _of_chunks(rows: Sequence[Row]) -> list[tuple[int, bytes]]:
    records = []
    for content, chunks in groupby(rows, lambda row: row.key[ID_BYTES : 2 * ID_BYTES]):
        owner = label(content)
        for row, key, value in chunks:
            head = *_cell(row, Space.CHUNK, key), owner
            text = searchable_chunk(value)
            kind = _OF_A_WORD_LIST if _lists_words(text) else _NO_TURN
            records.append((row, _RECORD.pack(*head, len(text), *_OF_A_CHUNK, *kind)))
    return records


def _lists_words(text: str) -> bool:
    """As a dictionary or a list of keywords does: many bare words, once each, in no sentence."""
    middle = max(len(text) - _COUNTED_CHARACTERS, 0) // 2
    sample = text[middle : middle + _COUNTED_CHARACTERS]
    if sample.count("(") > _FEW_BRACKETS or sample.count(". ") + sample.count(".\n") > 1:
        return False  # nearly all code and prose, and quickly
    words = sample.split()
    different = set(words)
    if len(words) < _LISTED_WORDS or len(different) < _LISTED_SHARE * len(words):
        return False
    bare = [word for word in different if word.strip("\"',;").isalpha()]
    return len(bare) >= _LISTED_SHARE * len(words)


def _of_memories(
    db: sqlite3.Connection, space: Space, rows: Sequence[Row]
) -> list[tuple[int, bytes]]:
    """It also saves their tags."""
    records = []
    for row, key, value in rows:
        memory = decode_memory(value)
        head = *_cell(row, space, key), label(key[ID_BYTES : 2 * ID_BYTES])
        likeness = opening_of(memory), label(ascii(memory.saying).encode())
        traits = (*_traits(memory), count_words(memory.content), *likeness, *_NO_TURN)
        records.append((row, _RECORD.pack(*head, len(memory.content), *traits)))
        tags = [(row, label(tag)) for tag in memory.tags]
        db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", tags)
    return records


def _of_piece(row: Row) -> tuple[int, bytes]:
    """Filters and neighbours treat it as an episode, whose thread is its conversation."""
    piece = decode_piece(row.value)
    place = row.key[ID_BYTES:]
    episode = Memory(
        piece.text,
        "episodic",
        speaker=piece.speaker,
        thread=id_of(place[:CONVERSATION_BYTES]),
        origin=piece.origin,
        created=piece.at,
        order=int.from_bytes(place[CONVERSATION_BYTES:]),
        asserted=piece.at,
        asserted_order=piece.order,
    )
    head = *_cell(row.id, Space.TURN_TEXT, row.key), label(place[:TURN_BYTES]), len(piece.text)
    traits = (*_traits(episode, is_named=bool(piece.name)), count_words(piece.text))
    likeness = 0, saying_of(piece.text)
    role = 1 + _ROLES.index(piece.role)
    whose = (role, *halves_of(piece.owner), piece.is_private, piece.is_part)
    return row.id, _RECORD.pack(*head, *traits, *likeness, *whose, Content.of(piece.text))


def _traits(memory: Memory, *, is_named: bool = True) -> tuple[float, ...]:
    terms = query_terms(memory.speaker) if memory.speaker and is_named else []
    names = [term.text for term in terms if not term.is_guess] or [""]
    return (
        _STATUSES.index(memory.status),
        memory.version,
        *map(
            _common_label, (memory.kind, memory.type, memory.source or memory.origin, memory.origin)
        ),
        *map(label, (memory.speaker, names[0], names[-1], memory.thread)),
        memory.order,
        memory.asserted_order,
        memory.moment,
        memory.created if memory.occurred_at is None else memory.moment,
        math.inf if memory.retired_at is None else memory.retired_at,
        1 if memory.pinned else (memory.salience + (memory.pain + memory.importance) / 20) / 2,
        memory.recurrence,
        "?" in memory.content,
        _TELLS_TIME.search(memory.content.lower()) is not None,
    )


_OF_A_CHUNK = (*_traits(Memory("")), _MANY_WORDS, 0, 0)
