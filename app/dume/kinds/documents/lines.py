"""Documents in an export: each content once, and then the files that name it."""

from collections.abc import Iterator
from typing import Annotated, Self

from msgspec import Meta, Struct, msgpack
from msgspec.structs import astuple, replace

from dume.core.errors import InvalidError
from dume.core.names import Entity
from dume.core.redaction import redact_under
from dume.core.values import Value, storable
from dume.kinds.documents import contents
from dume.kinds.documents.chunks import Chunk
from dume.kinds.documents.files import (
    File,
    files_with,
    list_files,
    put_file,
    read_chunks,
    read_file,
)
from dume.kinds.documents.folders import count_files, list_folders
from dume.kinds.documents.writer import NUMBER
from dume.records.edit import Edit
from dume.records.lines import LAST_SECOND, Line, Seconds, screen_fields
from dume.records.screen import Screen
from dume.store.contract import Snapshot

Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
ContentId = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]

_PATH_BYTES = 4096


class Text(Struct, omit_defaults=True, forbid_unknown_fields=True):
    text: str
    line: Count | None = None
    page: Count | None = None
    heading: str = ""


class ContentLine(Line, tag="content"):
    id: ContentId
    format: str
    chunks: list[Text]
    fields: dict[str, Value] = {}

    def screened(self, screen: Screen) -> Self:
        fields = {
            screen.text("fields", name): _screened_field(name, value, screen)
            for name, value in self.fields.items()
        }
        chunks = [screen_fields(chunk, "text heading", screen) for chunk in self.chunks]
        return replace(screen_fields(self, "format", screen), chunks=chunks, fields=fields)

    @property
    def is_counted(self) -> bool:
        return False


class FileLine(Line, tag="file"):
    folder: str
    path: str
    content: ContentId
    modified: Annotated[int, Meta(ge=-LAST_SECOND, le=50 * LAST_SECOND)]
    size: Annotated[int, Meta(ge=0, le=1 << 40)]
    has_fields: bool = False
    read_at: Seconds = 0

    def screened(self, screen: Screen) -> Self:
        return screen_fields(self, "folder path", screen, _PATH_BYTES)


def export_documents(snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
    given: set[bytes] = set()
    folders = sorted(list_folders(snapshot, entity.id), key=lambda each: each.first_revision)
    for folder in folders:
        for file in list_files(snapshot, entity.id, folder.path):
            name = file.content.hex()
            content = contents.read_content(snapshot, entity.id, file.content)
            if content and file.content not in given:
                given.add(file.content)
                chunks = [Text(*astuple(each)) for each in read_chunks(snapshot, entity.id, file)]
                yield ContentLine(name, content.format, chunks, content.fields)
            yield FileLine(
                file.folder,
                file.path,
                name,
                file.modified,
                file.size,
                file.has_fields,
                file.read_at,
            )


class DocumentImport:
    """The registers that files filled come on lines of their own."""

    def __init__(self, edit: Edit) -> None:
        self._edit = edit
        self._contents: dict[str, ContentLine] = {}
        self._logged: set[bytes] = set()

    def take(self, line: ContentLine | FileLine) -> bool:
        if isinstance(line, ContentLine):
            self._contents[line.id] = line  # it is stored only once a file names it
            return False
        draft, entity = self._edit.draft, self._edit.entity.id
        content = bytes.fromhex(line.content)
        file = File(
            line.path,
            line.folder,
            line.modified,
            line.size,
            content,
            None,
            line.has_fields,
            read_at=line.read_at,
        )
        if read_file(draft, entity, file.id):
            return False
        if not contents.has_content(draft, entity, content):
            contents.put_content(draft, entity, self._new_content(line.content))
        if content not in self._logged:
            self._logged.add(content)
            before = files_with(draft, entity + content)
            self._edit.log(NUMBER, content, "import", msgpack.encode(before) if before else None)
        put_file(draft, entity, file)
        count_files(draft, entity, file.folder, 1, file.size)
        return True

    def _new_content(self, name: str) -> contents.NewContent:
        line = self._contents.get(name)
        if line is None:
            raise InvalidError(f"The export has no content {name}.")
        chunks = [msgpack.encode(Chunk(*astuple(each))) for each in line.chunks]
        content = contents.Content(line.format, len(chunks), line.fields)
        return contents.NewContent(bytes.fromhex(name), content, chunks)


def _screened_field(name: str, value: Value, screen: Screen) -> Value:
    value = storable(value)
    if not isinstance(value, str):
        return value
    value, kinds = redact_under(name, value)
    screen.note("fields", kinds)
    return screen.text("fields", value)
