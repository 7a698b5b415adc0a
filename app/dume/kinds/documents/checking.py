"""Whether an entity's files, contents, chunks and folders agree."""

from collections import Counter
from collections.abc import Iterator

from dume.core.names import Entity
from dume.kinds.documents.chunks import decode_chunk
from dume.kinds.documents.contents import read_content
from dume.kinds.documents.files import ID_BYTES, list_files
from dume.kinds.documents.folders import list_folders
from dume.store.contract import Snapshot
from dume.store.spaces import Space


def document_faults(snapshot: Snapshot, entity: Entity) -> Iterator[str]:
    files = list(list_files(snapshot, entity.id))
    for file in files:
        if read_content(snapshot, entity.id, file.content) is None:
            yield f"The file {file.location} has lost its content."
    ways_back = {cell.key for cell in snapshot.scan(Space.CONTENT_FILE, entity.id)}
    if ways_back != {entity.id + file.content + file.id for file in files}:
        yield "The lookup from contents to files does not match the files."
    counted = {folder.path: folder.files for folder in list_folders(snapshot, entity.id)}
    if counted != Counter(file.folder for file in files):
        yield "The folders' counts do not match their files."
    yield from _chunk_faults(snapshot, entity)


def _chunk_faults(snapshot: Snapshot, entity: Entity) -> Iterator[str]:
    found = Counter[bytes]()
    for cell in snapshot.scan(Space.CHUNK, entity.id):
        decode_chunk(cell.value)
        found[cell.key[ID_BYTES : 2 * ID_BYTES]] += 1
    contents = {cell.key[ID_BYTES:] for cell in snapshot.scan(Space.CONTENT, entity.id)}
    for id in sorted(contents | set(found)):
        content = read_content(snapshot, entity.id, id)
        if found[id] != (expected := content.chunks if content else 0):
            yield f"The content {id.hex()} has {found[id]} chunks, not {expected}."
