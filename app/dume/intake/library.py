"""Commits an ingest. Readers see all of it or none: files appear and go in one commit.

Text beyond what one commit should carry is staged in small ones before it, and swept in small ones
after it, so that other writers get their turns. No file names staged text, so no search returns it.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass

from dume.core.names import Entity, name_hash
from dume.kinds.documents import contents
from dume.kinds.documents.changes import Ingest, Stage, Sweep
from dume.kinds.documents.contents import Content, NewContent
from dume.kinds.documents.files import File
from dume.kinds.documents.folders import files_under
from dume.kinds.documents.writer import DELETED_AT_ONCE
from dume.records.commit import Ask, Commit, Records
from dume.records.policy import Author
from dume.store.contract import Receipt, Snapshot

STAGE_BYTES = 2 << 20  # LMDB keeps the memory of its largest commit
INDEXED_AT_ONCE = 2  # stages; each time makes a segment, which FTS5 must later merge
_CELL_BYTES = 256  # what a cell costs beside its value, in the time of a commit


@dataclass(frozen=True)
class Library:
    """One entity's documents."""

    records: Records
    author: Author
    entity: Entity

    def files_under(self, location: str) -> list[File]:
        with self._read() as snapshot:
            return list(files_under(snapshot, self.entity.id, location))

    def find(self, content: bytes) -> Content | None:
        with self._read() as snapshot:
            return contents.read_content(snapshot, self.entity.id, content)

    def sweep(self, location: str, *, keep: bool = False) -> None:
        """With `keep`, what was staged goes to the shelf, to await an approval."""
        owner = name_hash(location)
        with self._read() as snapshot:
            marks = list(contents.loose_marks(snapshot, self.entity.id, owner, time.time()))
        swept = 0
        while swept < len(marks):
            change = Sweep(marks[swept : swept + DELETED_AT_ONCE], keep)
            swept += self.records.commit(self.author, self.entity, change).result

    def _read(self) -> AbstractContextManager[Snapshot]:
        return self.records.store.read(self.author.grant.tenant)


class Staging:
    """The new text of one ingest, on its way to the store.

    `index` follows the stages, so that no search or chat meets the whole backlog at once.
    """

    def __init__(self, library: Library, location: str, index: Callable[[], None]) -> None:
        self._library, self._owner, self._index = library, name_hash(location), index
        self._held: list[NewContent] = []
        self._room = STAGE_BYTES
        self._stages = 0
        self._writing: Future[Receipt[Commit]] | None = None
        self.find = library.find

    def add(self, new: NewContent) -> None:
        self._held.append(new)
        self._room -= sum(map(len, new.chunks)) + _CELL_BYTES * (len(new.chunks) + 2)
        if self._room < 0:
            self._wait()  # one commit is written while the next is read, and no more
            library = self._library
            asks = [Ask(Stage(self._held, self._owner))]
            self._writing = library.records.submit(
                library.author, library.entity, asks, strict=True
            )
            self._held, self._room = [], STAGE_BYTES
            self._stages += 1
            if self._stages % INDEXED_AT_ONCE == 0:
                self._index()

    def last_change(self, put: list[File], deleted: list[File]) -> Ingest:
        self._wait()
        return Ingest(put, deleted, self._held)

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()
