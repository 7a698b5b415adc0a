"""An ingest from end to end, of a path or of uploaded files."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

from msgspec.structs import replace

from dume.core.errors import LimitError
from dume.intake.crawl import Crawl, Found, Skip
from dume.intake.library import Library, Staging
from dume.intake.reduction import MAX_FILES, Progress, Reduction
from dume.intake.report import Report
from dume.intake.uploads import sort_uploads
from dume.kinds.documents.changes import Ingest
from dume.kinds.documents.contents import Content, NewContent
from dume.kinds.documents.files import File
from dume.kinds.documents.folders import UPLOADS, Crawled
from dume.kinds.documents.formats import COMPRESSED, reader_kind
from dume.kinds.documents.writer import TextVanishedError
from dume.records.commit import HeldError

_RETRIES = 3
_LIGHT_FILES, _LIGHT_BYTES = 64, 128 << 10


class Job(Protocol):
    @property
    def location(self) -> str: ...

    @property
    def max_files(self) -> int | None: ...

    def entries(self) -> Iterable[Found | Skip]: ...

    def finished(self, change: Ingest) -> Ingest:
        """With whatever else its commit is to say."""

    def place(self, stored: list[File]) -> tuple[str, list[File], Iterable[Found | Skip]]:
        """Given the files under `location`: its folder, the files it replaces, and its entries."""


@dataclass(frozen=True)
class PathJob:
    crawl: Crawl
    max_files: int | None = None

    @property
    def location(self) -> str:
        return self.crawl.target.as_posix()

    def entries(self) -> Iterable[Found | Skip]:
        return self.crawl

    def finished(self, change: Ingest) -> Ingest:
        crawl = self.crawl
        if not crawl.target.is_dir():
            return change
        max_files = self.max_files and min(self.max_files, MAX_FILES)  # or it may not be storable
        crawled = Crawled(crawl.recursive, tuple(crawl.ignore_patterns), max_files)
        return replace(change, crawled={self.location: crawled})

    def place(self, stored: list[File]) -> tuple[str, list[File], Iterable[Found | Skip]]:
        if self.crawl.target.is_dir():
            return self.location, stored, self.crawl
        (entry,) = self.crawl
        before = next((file for file in stored if file.location == self.location), None)
        if before and isinstance(entry, Found):  # it stays a file of the folder that has it
            return before.folder, stored, [entry._replace(path=before.path)]
        return self.crawl.target.parent.as_posix(), stored, [entry]


@dataclass(frozen=True)
class UploadJob:
    uploads: Sequence[tuple[str, bytes]]
    location: str = UPLOADS
    max_files: int | None = None

    def entries(self) -> list[Found | Skip]:
        return list(sort_uploads(self.uploads, int(time.time())))

    def finished(self, change: Ingest) -> Ingest:
        return change

    def place(self, stored: list[File]) -> tuple[str, list[File], Iterable[Found | Skip]]:
        entries = self.entries()
        paths = {entry.path for entry in entries}
        return UPLOADS, [file for file in stored if file.path in paths], entries


@dataclass(frozen=True)
class _Discarding:
    library: Library | None

    def find(self, content: bytes) -> Content | None:
        return self.library.find(content) if self.library else None

    def add(self, new: NewContent) -> None:
        pass


def is_light(job: Job) -> bool:
    """Whether it will be over in a moment."""
    entries = list(islice(job.entries(), _LIGHT_FILES + 1))
    files = [entry for entry in entries if isinstance(entry, Found)]
    return (
        len(entries) <= _LIGHT_FILES
        and sum(file.size for file in files) <= _LIGHT_BYTES
        and not any(reader_kind(file.path) in COMPRESSED for file in files)
    )


def rehearse(job: Job, library: Library | None, progress: Progress | None = None) -> Report:
    """The report, with nothing written. Without a library, as if nothing were stored."""
    folder, earlier, entries = job.place(library.files_under(job.location) if library else [])
    reduction = Reduction(folder, earlier, _Discarding(library))
    reduction.run(entries, job.max_files, progress)
    return reduction.report


def perform(
    job: Job,
    library: Library,
    commit: Callable[[Ingest], None],
    index: Callable[[], None],
    progress: Progress | None = None,
) -> Report:
    """`commit` writes the one commit that readers will notice."""

    def attempt() -> Report:
        folder, earlier, entries = job.place(library.files_under(job.location))
        staging = Staging(library, job.location, index)
        reduction = Reduction(folder, earlier, staging)
        try:
            changes = reduction.run(entries, job.max_files, progress)
            commit(job.finished(staging.last_change(*changes)))
        except HeldError:
            library.sweep(job.location, keep=True)
            raise
        except LimitError:
            library.sweep(job.location)  # what was staged would keep the tenant full
            index()
            raise
        library.sweep(job.location)
        reduction.report.committed = True
        return reduction.report

    for _ in range(_RETRIES):
        with suppress(TextVanishedError):
            return attempt()
    return attempt()
