"""What else holds a document's text: its earlier states, and the registers read from it."""

from collections.abc import Callable, Collection

from dume.core.names import Entity
from dume.core.record import Record
from dume.core.values import Value, same
from dume.kinds.documents.files import File, files_with
from dume.kinds.documents.writer import NUMBER, decode_image
from dume.kinds.registers.forgetting import erase_names, erase_values
from dume.kinds.registers.history import HistoryEntry
from dume.kinds.registers.state import Register, read_register
from dume.kinds.registers.writer import INGEST_ORIGIN
from dume.records.bin import list_bin
from dume.records.edit import Edit
from dume.records.journal import list_images
from dume.store.contract import Snapshot


def past_files(snapshot: Snapshot, entity: Entity) -> list[File]:
    """Every file that history or the bin knows of, and whose text no file has now."""
    images = [each.data for each in list_images(snapshot, entity, NUMBER)]
    for ref, _, contents in list_bin(snapshot, entity):
        if ref.kind == NUMBER and contents.image:
            images.append(contents.image)
    files = (file for image in images for file in decode_image(image))
    return [file for file in files if not files_with(snapshot, entity.id + file.content)]


def earlier_texts(
    snapshot: Snapshot, entity: Entity, is_meant: Callable[[File], bool]
) -> set[bytes]:
    return {file.content for file in past_files(snapshot, entity) if is_meant(file)}


def erase_field_values(edit: Edit, values: Collection[Value]) -> None:
    """From the history of the registers that files filled, unless another file gives the same."""
    doomed = set(map(repr, values))

    def is_doomed(held: Register | HistoryEntry) -> bool:
        # An undo that puts a file's value back has its own origin, but keeps the flag.
        is_files = held.origin == INGEST_ORIGIN or Record.unpack(held.raw).background
        if not is_files or repr(held.value) not in doomed:
            return False
        current = read_register(edit.draft, edit.entity, held.key)
        return current is None or not same(current.value, held.value)

    if doomed:
        erase_names(edit, erase_values(edit, is_doomed))
