"""What can be asked of documents.

Their text has no secrets by the time that it is here: a reader takes them out of the whole file,
before it is cut into chunks.
"""

from pathlib import Path
from typing import Self

from msgspec.structs import replace

from dume.core.errors import NotFoundError, excerpt, first_few
from dume.kinds.documents import contents
from dume.kinds.documents.contents import NewContent
from dume.kinds.documents.files import File, as_prefix, files_with
from dume.kinds.documents.folders import Crawled, files_at_first, leave_out, set_crawled
from dume.kinds.documents.forgetting import earlier_texts, erase_field_values
from dume.kinds.documents.roots import allow_ingested, allow_root, revoke_root
from dume.kinds.documents.writer import DELETED_AT_ONCE, NUMBER, replace_files
from dume.records.change import Change, Held, Request
from dume.records.edit import Edit
from dume.records.forget import begin_erasing, erase
from dume.records.journal import Ref
from dume.records.screen import Screen

_PATHS_SHOWN = 5


class Ingest(Change[None], frozen=True, tag="ingest"):
    """The one commit of an ingest that readers notice."""

    put: list[File]
    deleted: list[File]
    texts: list[NewContent] = []  # those that were not staged
    allow: str = ""  # a path that becomes an allowed root
    crawled: dict[str, Crawled] = {}  # by the folder, if a whole one was read
    keeps_old_text: bool = True  # for undo

    def screened(self, screen: Screen) -> Self:
        return self  # its files' paths must match the disk

    def apply(self, edit: Edit) -> None:
        for text in self.texts:
            contents.put_content(edit.draft, edit.entity.id, text)
        replace_files(edit, self.put, self.deleted, keep_text=self.keeps_old_text)
        for folder, crawled in self.crawled.items():
            set_crawled(edit.draft, edit.entity.id, folder, crawled)
        if self.allow:
            allow_ingested(edit.draft, Path(self.allow), edit.entity)

    def held(self, edit: Edit) -> Held:
        for text in self.texts:
            contents.shelve(edit.draft, edit.entity.id, text)
        parts = (_listed("read", self.put), _listed("remove", self.deleted))
        request = Request("document", "ingest", "", "; ".join(filter(None, parts)))
        # A file gets its stamp only once it has settled, and a retry must not differ by that.
        put = [replace(file, stamp=None, read_at=0) for file in self.put]
        return Held(replace(self, put=put, texts=[]), request)


class Stage(Change[None], frozen=True):
    """Stores text ahead of its ingest. Until a file names it, no search returns it."""

    texts: list[NewContent]
    owner: bytes

    def apply(self, edit: Edit) -> None:
        for text in self.texts:
            if shelved := contents.read_shelved(edit.draft, edit.entity.id, text.id):
                if shelved.content.reader < text.content.reader:
                    contents.shelve(edit.draft, edit.entity.id, text)
                continue  # it must stay there, should the ingest never finish
            contents.put_content(edit.draft, edit.entity.id, text)
            contents.mark_loose(edit.draft, edit.entity.id, text.id, self.owner)


class Sweep(Change[int], frozen=True):
    """Clears away loose text. Returns how many of the marks it got through."""

    frees_room = True
    changes_records = False

    marks: list[bytes]
    keep: bool = False

    def apply(self, edit: Edit) -> int:
        deleted = 0
        for count, mark in enumerate(self.marks, 1):
            deleted += contents.sweep_mark(edit.draft, mark, keep=self.keep)
            if deleted >= DELETED_AT_ONCE:
                return count
        return len(self.marks)


class RemoveDocuments(Change[int], frozen=True):
    """Erases the files at or under the first place that has any. Returns how many they were."""

    frees_room = True

    places: list[str]

    def apply(self, edit: Edit) -> int:
        begin_erasing(edit)
        draft, entity = edit.draft, edit.entity
        files = files_at_first(draft, entity.id, self.places)
        prefixes = tuple(map(as_prefix, self.places))
        earlier = earlier_texts(
            draft, entity, lambda at: as_prefix(at.location).startswith(prefixes)
        )
        if not files and not earlier:
            path = excerpt(self.places[0], 200)
            message = f"Nothing was ingested from {path}. See `dume documents list`."
            raise NotFoundError(message, code="unknown_path")
        texts = {file.content for file in files}
        values = contents.field_values(draft, entity.id, texts)
        with edit.quietly():
            replace_files(edit, [], files, keep_text=False)
        leave_out(draft, entity.id, self.places)
        erase_field_values(edit, values)
        unused = [each for each in texts | earlier if not files_with(draft, entity.id + each)]
        erase(edit, [Ref(NUMBER, content) for content in unused])
        edit.erased = max(edit.erased, len(files))
        return len(files)


class AllowRoot(Change[bool], frozen=True):
    """Returns False if there was nothing to revoke."""

    root: Path
    allowed: bool

    def apply(self, edit: Edit) -> bool:
        if not self.allowed:
            return revoke_root(edit.draft, self.root)
        allow_root(edit.draft, self.root)
        return True


def _listed(verb: str, files: list[File]) -> str:
    paths = first_few([file.location for file in files], _PATHS_SHOWN)
    return f"{verb} {', '.join(paths)}" if files else ""
