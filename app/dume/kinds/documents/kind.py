"""Documents as a kind of record. One is a text, known by its hash, under every path that has it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import msgpack

from dume.core.errors import ConflictError
from dume.core.moments import DAY
from dume.core.names import Entity
from dume.kinds.documents import contents
from dume.kinds.documents.changes import Ingest
from dume.kinds.documents.checking import document_faults
from dume.kinds.documents.chunks import searchable_chunk
from dume.kinds.documents.files import (
    ID_BYTES,
    File,
    decode_file,
    files_with,
    list_files,
    read_file,
)
from dume.kinds.documents.folders import leave_out, list_folders
from dume.kinds.documents.forgetting import erase_field_values, past_files
from dume.kinds.documents.lines import ContentLine, DocumentImport, FileLine, export_documents
from dume.kinds.documents.passages import passage_at
from dume.kinds.documents.reverting import revert_files
from dume.kinds.documents.writer import NUMBER, decode_image, replace_files
from dume.records.bin import KEPT_SECONDS
from dume.records.change import Change
from dume.records.edit import Edit
from dume.records.journal import Ref, images_of
from dume.records.kind import Found, Importer, Kind, Reversal, Summary, Text, delete_cells
from dume.records.lines import Line
from dume.records.retention import Ages, DeleteCells
from dume.store.contract import Snapshot
from dume.store.spaces import Space

_PASSAGE_ID = re.compile(r"doc_([0-9a-f]{32})[0-9a-f]{8}", re.IGNORECASE)
_SHELF_SECONDS = KEPT_SECONDS + DAY  # so that it outlasts a document in the bin
_FOLDERS_SHOWN = 5


class Documents(Kind):
    name = "document"
    number = NUMBER
    spaces = frozenset(
        {
            Space.CHUNK,
            Space.FILE,
            Space.CONTENT_FILE,
            Space.CONTENT,
            Space.FOLDER,
            Space.LOOSE_CONTENT,
            Space.SHELF,
        }
    )
    labels = ("document",)
    changes = (Ingest,)
    lines = (ContentLine, FileLine)
    searchable = {Space.CHUNK: searchable_chunk, Space.FILE: lambda raw: decode_file(raw).path}
    events = {Space.FILE: "DOCUMENT_CHANGE"}
    listed_singly = 1

    def summaries(
        self, snapshot: Snapshot, entity: Entity, keys: Collection[bytes]
    ) -> dict[bytes, Summary]:
        found = {}
        for content in keys:
            if files := files_with(snapshot, entity.id + content):
                found[content] = _summary(content, _paths(files))
            elif contents.is_kept(snapshot, entity.id, content):
                images = list(images_of(snapshot, entity, Ref(NUMBER, content)))
                paths = _paths(decode_image(images[-1].data)) if images else "a file"
                found[content] = _summary(content, f"an earlier text of {paths}")
        return found

    def summary_of(self, key: bytes, image: bytes) -> Summary:
        return _summary(key, _paths(decode_image(image)))

    def texts(self, snapshot: Snapshot, entity: Entity) -> Iterator[Text]:
        named = set()
        for file in list_files(snapshot, entity.id):
            named.add(file.content)
            yield Text(file.content, file.path, is_current=False)
        for cell in snapshot.scan(Space.CHUNK, entity.id):
            content = cell.key[ID_BYTES : 2 * ID_BYTES]
            yield Text(content, searchable_chunk(cell.value), content in named)
        for cell in snapshot.scan(Space.SHELF, entity.id):
            text = contents.decode_shelved(cell.value).text
            for chunk in text.chunks:
                yield Text(text.id, searchable_chunk(chunk), is_current=False)

    def find(
        self, snapshot: Snapshot, entity: Entity, ids: Collection[str], keys: Collection[str]
    ) -> dict[str, list[bytes]]:
        matches = {id: _PASSAGE_ID.fullmatch(id.strip()) for id in ids}
        return {id: [bytes.fromhex(match[1])] for id, match in matches.items() if match}

    def found(self, snapshot: Snapshot, entity: Entity, space: Space, key: bytes) -> Found | None:
        """A file that is found by its name is shown by its first passage."""
        named = read_file(snapshot, entity.id, key) if space == Space.FILE else None
        passage = passage_at(snapshot, entity.id + (named.content + bytes(4) if named else key))
        if passage is None or (named and named not in passage.files):
            return None
        paths = [file.path for file in passage.files]
        return Found(
            self.name, named.path if named else paths[0], passage.chunk.text, paths, passage.read_at
        )

    def overview(self, snapshot: Snapshot, entity: Entity) -> str:
        folders = list_folders(snapshot, entity.id)
        shown = ", ".join(f"{each.path} ({each.files})" for each in folders[:_FOLDERS_SHOWN])
        return (
            f"Ingested files ({sum(each.files for each in folders)}): {shown}." if folders else ""
        )

    def revert(self, edit: Edit, reversals: Sequence[Reversal], *, force: bool) -> None:
        revert_files(edit, reversals, force=force)

    def going_with(
        self, snapshot: Snapshot, entity: Entity, keys: Collection[bytes]
    ) -> dict[bytes, list[bytes]]:
        """The earlier texts of its files."""
        earlier: dict[bytes, list[bytes]] = {}
        for file in past_files(snapshot, entity):
            earlier.setdefault(file.id, []).append(file.content)
        return {
            content: [
                each
                for file in files_with(snapshot, entity.id + content)
                for each in earlier.get(file.id, ())
            ]
            for content in keys
        }

    def remove(self, edit: Edit, keys: Collection[bytes]) -> dict[bytes, bytes]:
        named = {content: files_with(edit.draft, edit.entity.id + content) for content in keys}
        _replace_for_good(edit, [], [file for files in named.values() for file in files])
        return {content: msgpack.encode(files) for content, files in named.items() if files}

    def restore(self, edit: Edit, images: Mapping[bytes, bytes]) -> None:
        for content in images:
            if files := files_with(edit.draft, edit.entity.id + content):
                raise ConflictError(
                    f"The same text has been ingested again, as {files[0].path}.",
                    code="changed_since",
                )
        files_by_content = {content: decode_image(image) for content, image in images.items()}
        _arrange(edit, files_by_content)

    def erase_traces(self, edit: Edit, images: Mapping[bytes, bytes | None], through: int) -> None:
        draft, entity = edit.draft, edit.entity.id
        unused = [content for content in images if not files_with(draft, entity + content)]
        erase_field_values(edit, contents.field_values(draft, entity, unused))
        for content in unused:
            contents.erase_content(draft, entity, content)

    def wipe(self, edit: Edit) -> int:
        return delete_cells(edit, self.spaces, Space.FILE)

    def expired(self, ages: Ages, entity: Entity) -> Iterator[Change[Any]]:
        for cell in ages.cells(Space.SHELF, entity.id, page=4):  # each holds a whole document
            if contents.decode_shelved(cell.value).timestamp < ages.now - _SHELF_SECONDS:
                yield DeleteCells(Space.SHELF, [cell])

    def export(self, snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
        return export_documents(snapshot, entity)

    @contextmanager
    def importer(self, edit: Edit, notes: list[str]) -> Iterator[Importer]:
        yield DocumentImport(edit).take

    def faults(self, snapshot: Snapshot, entity: Entity) -> Iterator[str]:
        return document_faults(snapshot, entity)


def _summary(content: bytes, text: str) -> Summary:
    return Summary("document", f"doc_{content.hex()}{0:08x}", "", text)


def _paths(files: Sequence[File]) -> str:
    return ", ".join(file.path for file in files)


def _arrange(edit: Edit, wanted: Mapping[bytes, list[File]]) -> None:
    """Make just these files name each content."""
    draft, entity = edit.draft, edit.entity.id
    put = {file.id: file for files in wanted.values() for file in files}
    for file in put.values():
        present = read_file(draft, entity, file.id)
        if present and present.content not in wanted:
            raise ConflictError(
                f"{file.path} has been ingested again since. Undo or remove that first.",
                code="changed_since",
            )
    named = (file for content in wanted for file in files_with(draft, entity + content))
    _replace_for_good(edit, list(put.values()), [file for file in named if file.id not in put])


def _replace_for_good(edit: Edit, put: list[File], deleted: list[File]) -> None:
    replace_files(edit, put, deleted)
    leave_out(edit.draft, edit.entity.id, [file.location for file in deleted])
