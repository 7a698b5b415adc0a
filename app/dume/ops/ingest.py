"""Ingesting folders, and listing and removing what was ingested.

The readers are imported only once there is something to read: every command loads this module.
"""

import heapq
import time
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from msgspec.structs import replace
from pydantic import Field

from dume.access.grant import Grant
from dume.core.comparing import normalised
from dume.core.errors import NotFoundError
from dume.core.names import Entity
from dume.kinds.documents import folders
from dume.kinds.documents.changes import Ingest, RemoveDocuments
from dume.kinds.documents.files import File, list_files
from dume.kinds.documents.roots import allowed_path, resolved
from dume.ops.arguments import Limit
from dume.ops.code import codebase_of
from dume.ops.operation import USE_GLOBAL, Call, Model, Tool, operation
from dume.ops.paging import Cursor, Page, place_in, take_page
from dume.ops.progress import Tracker, tracked
from dume.runtime import Runtime
from dume.settings import Settings
from dume.store.contract import Once, Snapshot

if TYPE_CHECKING:
    from dume.intake.jobs import Job
    from dume.intake.library import Library
    from dume.intake.reduction import Progress

_SKIPS_FOR_A_MODEL = 50

Location = Annotated[str, Field(min_length=1, max_length=4096)]


class Skipped(Model):
    path: str
    reason: str


class Ingested(Model):
    folder: str
    files_scanned: int
    files_ingested: int
    files_skipped_duplicate: int
    files_unchanged: int
    files_removed: int
    files_redacted: int
    chunks: int
    total_registers_extracted: int
    duration_ms: float
    committed: bool
    skipped: list[Skipped]
    notes: list[str]


class Folder(Model):
    path: str
    files: int
    size: int
    updated: int


class Folders(Model):
    count: int
    folders: list[Folder]


class Document(Model):
    columns: ClassVar[tuple[str, ...]] = ("folder", "path", "size", "modified_at")

    folder: str
    path: str
    size: int
    modified_at: int


class Documents(Page):
    documents: list[Document]


class Removed(Model):
    files_removed: int


@operation("destroys", route="POST /dume/ingest/directory", tool=Tool("dume_ingest_directory"))
def ingest_directory(
    call: Call,
    directory_path: Location,
    recursive: bool = True,
    max_files: Annotated[int | None, Field(ge=1)] = None,
    ignore_patterns: Annotated[list[Location] | None, Field(max_length=1000)] = None,
) -> Ingested:
    """Make a folder's files searchable. Run it again to update them."""
    from dume.intake.crawl import Crawl
    from dume.intake.jobs import PathJob

    settings = call.runtime.settings
    _check_writable(call)
    with call.read() as snapshot:
        path = allowed_path(snapshot, directory_path, settings.ingest_roots, call.grant)
    crawl = Crawl(path, recursive, ignore_patterns or (), resolved(settings.home))
    result = ingest_aside(call, PathJob(crawl, max_files))
    if call.origin == "mcp" and (more := len(result.skipped) - _SKIPS_FOR_A_MODEL) > 0:
        del result.skipped[_SKIPS_FOR_A_MODEL:]
        result.notes.append(f"{more:,} more were skipped; `dume ingest --dry-run` lists them all.")
    return result


def ingest_aside(call: Call, job: "Job") -> Ingested:
    """For a server, whose other requests would wait on an ingest in the same interpreter."""
    from dume.intake.child import in_child
    from dume.intake.jobs import is_light

    _check_writable(call)
    if is_light(job):
        return run_ingest(call, job)
    caller = call.grant, call.entity, call.origin, call.once
    return in_child(partial(_ingest_alone, call.runtime.settings, *caller, job))


def _ingest_alone(
    settings: Settings, grant: Grant, entity: Entity, origin: str, once: Once | None, job: "Job"
) -> Ingested:
    with Runtime(settings) as runtime:
        call = Call(runtime, grant, entity, origin, once)
        with tracked(call) as tracker:
            return run_ingest(call, job, progress=tracker.read, tracker=tracker)


def run_ingest(
    call: Call,
    job: "Job",
    *,
    dry_run: bool = False,
    allow: Path | None = None,
    progress: "Progress | None" = None,
    tracker: Tracker | None = None,
) -> Ingested:
    """`allow` becomes an allowed root in the same commit."""
    from dume.intake.jobs import perform, rehearse

    phases = tracker or Tracker()

    def commit(change: Ingest) -> None:
        phases.enter("saving")
        call.commit(replace(change, allow=str(allow or "")))

    started = time.perf_counter()
    _check_writable(call)
    if dry_run:
        report = rehearse(job, _library(call), progress)
    else:
        report = perform(job, _library(call), commit, partial(_index_text, call), progress)
        report.notes += _index(call, phases)
    return Ingested.model_validate(report.timed(started), from_attributes=True)


@operation("reads", route="GET /api/documents/folders", command="documents folders")
def list_folders(call: Call) -> Folders:
    """List the ingested folders."""
    with call.read() as snapshot:
        found = folders.list_folders(snapshot, call.entity.id)
    shown = [Folder.model_validate(each, from_attributes=True) for each in found]
    return Folders(count=len(shown), folders=shown)


@operation("reads", route="GET /api/documents", command="documents list")
def list_documents(
    call: Call,
    path: Annotated[Location | None, Field(description="A place, or a glob pattern.")] = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Documents:
    """List the ingested files, in order of path."""
    after = place_in(cursor, str) or ""
    with call.read() as snapshot:
        files = _named(snapshot, call, path) if path else list_files(snapshot, call.entity.id)
        later = (file for file in files if file.location > after)
        found = heapq.nsmallest(limit + 1, later, key=lambda file: file.location)
    page, more = take_page(found, limit, lambda file: file.location)
    listed = [
        Document(folder=file.folder, path=file.path, size=file.size, modified_at=file.modified)
        for file in page
    ]
    return Documents(count=len(page), next_cursor=more, documents=listed)


@operation("destroys", route="POST /api/documents/remove", command="documents remove")
def remove_documents(call: Call, path: Location) -> Removed:
    """Remove an ingested folder or file with all its text. Nothing on disk is touched."""
    with call.read() as snapshot:
        places = folders.as_stored(snapshot, call.entity.id, _places(path))
    try:
        removed = call.commit(RemoveDocuments(places)).result
    except NotFoundError as error:
        if not _is_personal(call, path):
            raise
        message = f"That was ingested into the personal memory. {USE_GLOBAL}"
        raise NotFoundError(message, code=error.code) from None
    _library(call).sweep(places[-1])
    _index(call, Tracker())
    return Removed(files_removed=removed)


def _is_personal(call: Call, path: str) -> bool:
    personal = call.layers().personal
    if personal is None:
        return False
    with call.read() as snapshot:
        places = folders.as_stored(snapshot, personal.id, _places(path))
        return bool(folders.files_at_first(snapshot, personal.id, places))


def _named(snapshot: Snapshot, call: Call, path: str) -> list[File]:
    places = folders.as_stored(snapshot, call.entity.id, _places(path))
    if found := folders.files_at_first(snapshot, call.entity.id, places):
        return found
    pattern = normalised(path)
    return [
        file
        for file in list_files(snapshot, call.entity.id)
        if any(fnmatchcase(normalised(name), pattern) for name in (file.path, file.location))
    ]


def _places(path: str) -> list[str]:
    """As it is listed, which is how an upload is named; else as a path on this machine."""
    real = resolved(path).as_posix()
    return [Path(path).as_posix(), real]


def _library(call: Call) -> "Library":
    from dume.intake.library import Library

    return Library(call.runtime.records, call.author, call.entity)


def _index(call: Call, tracker: Tracker) -> list[str]:
    """The text first, and then the code graph, whose notes it returns."""
    tracker.enter("indexing")
    _index_text(call)
    if not call.runtime.settings.code_graph:
        return []
    from dume.code.building import build

    return build(codebase_of(call), tracker.left)


def _index_text(call: Call) -> None:
    call.runtime.index.use(call.grant.tenant, call.entity.id, lambda _: None)


def _check_writable(call: Call) -> None:
    """Before any file is read."""
    call.runtime.records.check_may_write(call.author, call.entity)
