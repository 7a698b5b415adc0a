"""Commits an ingest. Readers see all of it or none: files appear and go in one commit.

Text beyond what one commit should carry is staged in small ones before it, and swept in small ones
after it, so that other writers get their turns. No file names staged text, so no search returns it.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from dume.core.errors import ConflictError
from dume.core.names import Entity, name_hash
from dume.kinds.documents import contents
from dume.kinds.documents.contents import Content, NewContent
from dume.kinds.documents.field_registers import refresh_registers
from dume.kinds.documents.files import File, delete_file, put_file
from dume.kinds.documents.folders import count_files, files_under
from dume.records.entities import open_entity, save_entity
from dume.store.contract import Actor, Draft, Receipt, Store

ONE_COMMIT_BYTES = 8 << 20
STAGE_BYTES = 4 << 20
DELETED_AT_ONCE = 4000  # chunks
_CELL_BYTES = 256  # what a cell costs beside its value, in the time of a commit


class TextVanishedError(ConflictError):
    """Another ingest deleted text that this one had found stored, and so had not read."""


@dataclass(frozen=True)
class Library:
    """One entity's documents."""

    store: Store
    actor: Actor
    entity: Entity
    state_budget: int

    def files_under(self, location: str) -> list[File]:
        with self.store.read(self.actor.tenant) as snapshot:
            return list(files_under(snapshot, self.entity.id, location))

    def find(self, content: bytes) -> Content | None:
        with self.store.read(self.actor.tenant) as snapshot:
            return contents.read_content(snapshot, self.entity.id, content)

    def flip(self, draft: Draft, put: list[File], deleted: list[File]) -> None:
        entity = self.entity.id
        if not all(contents.has_content(draft, entity, file.content) for file in put):
            raise TextVanishedError("Other ingests kept changing these files. Try again.")
        displaced = [delete_file(draft, entity, file) for file in deleted]
        displaced += [put_file(draft, entity, file) for file in put]
        gone = [file for file in displaced if file]
        self._count(draft, put, gone)
        self._let_go(draft, {file.content for file in gone} - {file.content for file in put})
        if put:
            save_entity(draft, self.entity, open_entity(draft, self.entity))
        if _with_fields(put) != _with_fields(gone):
            refresh_registers(draft, self.entity, self.state_budget)

    def sweep(self, location: str) -> None:
        owner = name_hash(location)
        with self.store.read(self.actor.tenant) as snapshot:
            marks = list(contents.loose_marks(snapshot, self.entity.id, owner, time.time()))
        while marks:
            some = partial(_sweep_some, marks[-DELETED_AT_ONCE:][::-1])
            del marks[-(self.store.write(some, by=self.actor).result().result or 1) :]

    def _count(self, draft: Draft, added: list[File], gone: list[File]) -> None:
        files, sizes = Counter[str](), Counter[str]()
        for sign, group in ((1, added), (-1, gone)):
            for file in group:
                files[file.folder] += sign
                sizes[file.folder] += sign * file.size
        for folder in files:
            count_files(draft, self.entity.id, folder, files[folder], sizes[folder])

    def _let_go(self, draft: Draft, released: set[bytes]) -> None:
        deleted = 0
        for content in sorted(released):
            if deleted < DELETED_AT_ONCE:
                deleted += contents.drop_if_unused(draft, self.entity.id, content)
            else:
                contents.mark_loose(draft, self.entity.id, content)


class Staging:
    """The new text of one ingest, on its way to the store.

    `index` follows each stage, so that no search or chat meets the whole backlog at once.
    """

    def __init__(self, library: Library, location: str, index: Callable[[], None]) -> None:
        self._library, self._owner, self._index = library, name_hash(location), index
        self._held: list[NewContent] = []
        self._room = ONE_COMMIT_BYTES
        self._writing: Future[Receipt[None]] | None = None
        self.find = library.find

    def add(self, new: NewContent) -> None:
        self._held.append(new)
        self._room -= sum(map(len, new.chunks)) + _CELL_BYTES * (len(new.chunks) + 2)
        if self._room < 0:
            self._wait()  # one commit is written while the next is read, and no more
            stage = partial(self._stage, self._held)
            self._held, self._room = [], STAGE_BYTES
            self._writing = self._library.store.write(stage, by=self._library.actor)
            self._index()

    def last_commit(self, put: list[File], deleted: list[File]) -> Callable[[Draft], None]:
        def decide(draft: Draft) -> None:
            for new in self._held:
                contents.put_content(draft, self._library.entity.id, new)
            self._library.flip(draft, put, deleted)

        self._wait()
        return decide

    def _stage(self, batch: list[NewContent], draft: Draft) -> None:
        for new in batch:
            contents.put_content(draft, self._library.entity.id, new)
            contents.mark_loose(draft, self._library.entity.id, new.id, self._owner)

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()


def _with_fields(files: Iterable[File]) -> set[tuple[str, str, bytes]]:
    return {(file.folder, file.path, file.content) for file in files if file.has_fields}


def _sweep_some(marks: list[bytes], draft: Draft) -> int:
    """Returns how many of the marks it got through."""
    deleted = 0
    for count, mark in enumerate(marks, 1):
        if (deleted := deleted + contents.sweep_mark(draft, mark)) >= DELETED_AT_ONCE:
            return count
    return len(marks)
