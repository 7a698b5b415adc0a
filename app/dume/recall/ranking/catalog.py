"""An index file's items as arrays, kept in step by reading only what has changed."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from propcache import cached_property

from dume.models.embedder import Matrix
from dume.recall.asking import Content
from dume.recall.ranking.items import ACTIVE, FIELDS, KEY_BYTES, USER, file_mark
from dume.search.postings import Postings, Rows
from dume.search.vectors import Vectors
from dume.store.spaces import Space

Mask = NDArray[np.bool_]
Scores = NDArray[np.float32]

PIECE_BITS = 16  # of a piece's `order`, below the number of its turn

_RECORD = np.dtype(
    [(name, f"S{KEY_BYTES}" if name == "key" else "<" + code) for name, code in FIELDS]
)
_MOST_CATALOGS = 32
_MOST_BYTES = 256 << 20  # beside the largest, which would otherwise be loaded for every query
_FEW_ITEMS = 2000  # which load in a few milliseconds
_SPARE = 1.25  # room in a column, so that a new item seldom has it copied
_BATCH = 20_000
_VERSION = int(Space.MEMORY_VERSION)  # numpy is slow to compare with an enum


class Selection:
    """Some of a file's items. An item's place is its position in every column."""

    def __init__(self, source: "dict[str, NDArray[Any]] | Selection", chosen: slice | Rows) -> None:
        self._source = source
        self._chosen = chosen
        self._columns: dict[str, NDArray[Any]] = {}

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self._columns:
            self._columns[column] = self._source[column][self._chosen]
        return self._columns[column]

    def __len__(self) -> int:
        chosen = self._chosen
        return int(chosen.stop) if isinstance(chosen, slice) else len(chosen)

    @cached_property
    def current(self) -> Mask:
        current: Mask = (self["status"] == ACTIVE) & (self["space"] != _VERSION)
        return current

    @cached_property
    def names(self) -> frozenset[int]:
        named = self["first_name"] != 0
        return frozenset(np.union1d(self["first_name"][named], self["last_name"][named]).tolist())

    @cached_property
    def is_chunk(self) -> Mask:
        return self._where("space", Space.CHUNK)

    @cached_property
    def is_piece(self) -> Mask:
        return ~self._where("role", 0)

    @cached_property
    def is_users(self) -> Mask:
        return self._where("role", USER)

    @cached_property
    def is_bulk(self) -> Mask:
        """A long reply, a pasted text, or a list of words."""
        is_bulk: Mask = self["is_part"] & ~self.is_users
        return is_bulk

    @cached_property
    def only_asks(self) -> Mask:
        return self._where("content", Content.QUESTION) | self.looks_back

    @cached_property
    def looks_back(self) -> Mask:
        return self._where("content", Content.LOOKING_BACK)

    @cached_property
    def is_filler(self) -> Mask:
        return self._where("content", Content.FILLER)

    @cached_property
    def turns(self) -> Rows:
        """The places of all that have a thread, thread by thread and in order."""
        turns = np.flatnonzero((self["thread"] != 0) & (self["space"] != _VERSION))
        return turns[np.lexsort((self["order"][turns], self["thread"][turns]))]

    @cached_property
    def newest_moment(self) -> float:
        return float(self["moment"].max())

    def cells_at(self, places: Rows) -> Iterator[tuple[int, bytes]]:
        """Each one's space, and its key after the entity."""
        columns = (
            self._of("space", places),
            self._of("key", places),
            self._of("key_bytes", places),
        )
        for space, key, size in zip(*columns, strict=True):
            yield space, key.ljust(size, b"\0")  # numpy drops zeros at the end

    def _of(self, column: str, places: Rows) -> list[Any]:
        """Without a copy of the whole column."""
        source, chosen = self._source, self._chosen
        values: list[Any] = source[column][
            places if isinstance(chosen, slice) else chosen[places]
        ].tolist()
        return values

    def _where(self, column: str, value: int) -> Mask:
        equal: Mask = self[column] == int(value)
        return equal


class Catalog:
    """All of a file's items. Use it only under its file's lock."""

    def __init__(self, mark: int) -> None:
        self.mark = mark
        self.postings = Postings()
        self._columns = {name: np.empty(0, _RECORD[name]) for name, _ in FIELDS}
        self._columns["link"] = np.empty(0, np.uint16)  # a turn's, which the next turn's follows
        self._places = np.full(1, -1)  # by row
        self._vectors: Vectors | None = None
        self._saved: tuple[Selection, Rows] | None = None
        self._last_row = self._last_removal = 0
        self.items = Selection(self._columns, slice(0))

    def __len__(self) -> int:
        return len(self.items)

    @property
    def size(self) -> int:
        vectors = self._vectors
        held = 4 * vectors.size * len(vectors.rows) if vectors else 0
        return len(self._columns["row"]) * _RECORD.itemsize + held + self.postings.size

    def saved(self) -> tuple[Selection, Rows]:
        """Those that are no turns, and their places. A new turn leaves them as they are."""
        if self._saved is None:
            places = np.flatnonzero(~self.items.is_piece)
            is_start = not len(places) or places[-1] == len(places) - 1
            self._saved = (
                Selection(self._columns, slice(len(places)) if is_start else places),
                places,
            )
        return self._saved

    def refresh(self, db: sqlite3.Connection) -> None:
        # In this order, a row that another process removes meanwhile is never kept.
        added = db.execute("SELECT record FROM items WHERE id > ? ORDER BY id", (self._last_row,))
        while batch := added.fetchmany(_BATCH):
            self._add(np.frombuffer(b"".join([record for (record,) in batch]), _RECORD))
        gone = db.execute("SELECT * FROM removals WHERE id > ?", (self._last_removal,)).fetchall()
        if gone:
            self._remove(np.array([row for _, row in gone]))
            self._last_removal = gone[-1][0]

    def places(self, rows: Rows) -> Rows:
        """-1 for a row that is no item."""
        found: Rows = self._places.take(rows, mode="clip")
        return found

    def _add(self, records: NDArray[Any]) -> None:
        start, end = len(self), len(self) + len(records)
        self._last_row = int(records["row"][-1])
        if end > len(self._columns["row"]):
            for name, column in self._columns.items():
                self._columns[name] = _lengthened(column, end, 0)
        if self._last_row + 1 >= len(self._places):  # its last entry stands for all later rows
            self._places = _lengthened(self._places, self._last_row + 2, -1)
        for name, _ in FIELDS:
            self._columns[name][start:end] = records[name]
        self._columns["link"][start:end] = records["thread"] + (records["order"] >> PIECE_BITS)
        self._places[records["row"]] = np.arange(start, end)
        self.items = Selection(self._columns, slice(end))
        if not records["role"].all():
            self._saved = None

    def _remove(self, rows: Rows) -> None:
        """Most are of a turn that was just answered anew, so only what follows them moves."""
        gone = self.places(rows)
        gone = gone[gone >= 0]
        owners = self.items["owner"][gone]
        first = int(gone.min(initial=len(self)))
        moved = np.setdiff1d(np.arange(first, len(self)), gone, assume_unique=True)
        if len(gone) and not self.items.is_piece[first:].all():
            self._saved = None
        self._places[self.items["row"][gone]] = -1
        end = first + len(moved)
        for column in self._columns.values():
            column[first:end] = column[moved]
        self.items = Selection(self._columns, slice(end))
        self._places[self.items["row"][first:]] = np.arange(first, end)
        # The words of a record that is forgotten must not stay in memory.
        if len(gone) < len(rows) or not np.isin(owners, self.items["owner"][first:]).all():
            self.postings.clear()

    def cosines(self, db: sqlite3.Connection, model: str, vector: Matrix) -> Scores:
        """NaN for an item that has no vector."""
        held = self._vectors
        if not held or held.size != len(vector) or len(held.rows) > 2 * len(self):
            held = self._vectors = Vectors(model, len(vector))
        held.refresh(db)
        cosines = np.full(len(self) + 1, np.nan, np.float32)
        cosines[self.places(held.rows)] = held.cosines(vector)
        return cosines[:-1]


def _lengthened(column: NDArray[Any], length: int, filler: int) -> NDArray[Any]:
    longer = np.full(int(length * _SPARE) + 1, filler, column.dtype)
    longer[: len(column)] = column
    return longer


class Catalogs:
    """Those of the entities that were searched last.

    A small one is kept only from its second search on, as its file is.
    """

    def __init__(self) -> None:
        self._held: dict[bytes, Catalog | None] = {}
        self._lock = threading.Lock()

    @contextmanager
    def current(self, key: bytes, db: sqlite3.Connection) -> Iterator[Catalog]:
        """Up to date, and the caller's alone. If the caller fails, it is not kept."""
        with self._lock:
            is_recent = key in self._held
            catalog = self._held.pop(key, None)
        mark = file_mark(db)
        if catalog is None or catalog.mark != mark:
            catalog = Catalog(mark)
        catalog.refresh(db)
        yield catalog
        with self._lock:
            self._held[key] = catalog if is_recent or len(catalog) > _FEW_ITEMS else None
            sizes = [0 if each is None else each.size for each in self._held.values()]
            while len(sizes) > _MOST_CATALOGS or sum(sizes) - max(sizes) > _MOST_BYTES:
                del self._held[next(iter(self._held))], sizes[0]
