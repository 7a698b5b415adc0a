"""Works out what has changed in an ingested folder, for a server to read by itself.

It reads no more than an ingest was asked to: new files only in a folder that was ingested whole,
with the options of that ingest, and nothing outside the allowed roots.
"""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dume.core.errors import DumeError
from dume.intake.crawl import Crawl, Found, Skip, Unreached
from dume.intake.readers import READERS_VERSION
from dume.intake.reduction import MAX_FILES
from dume.kinds.documents.changes import Ingest
from dume.kinds.documents.files import File, Stamp, as_prefix
from dume.kinds.documents.folders import Folder
from dume.kinds.documents.roots import resolved
from dume.records.edit import Edit
from dume.records.journal import entries_since
from dume.records.lateness import LateError, last_forgetting

_QUIET_NANOSECONDS = 10**9  # so that no file is read while it is being written


class Refresh(Ingest, frozen=True, tag="refresh"):
    """It must not bring back what was forgotten or undone since the folder was surveyed."""

    surveyed_at: int = 0  # a revision

    def apply(self, edit: Edit) -> None:
        if last_forgetting(edit.draft, edit.entity).anything > self.surveyed_at:
            raise LateError("Something was forgotten meanwhile.")
        if any(each.undoes for each in entries_since(edit.draft, edit.entity, self.surveyed_at)):
            raise LateError("Something was undone meanwhile.")
        super().apply(edit)


@dataclass(frozen=True)
class RefreshJob:
    surveyed_at: int
    location: str
    changed: Sequence[Found]
    gone: Sequence[str]
    max_files: int | None = None

    def entries(self) -> Sequence[Found]:
        return self.changed

    def finished(self, change: Ingest) -> Ingest:
        """Nobody undoes this, and a file that is saved all day would fill the store."""
        return Refresh(
            change.put,
            change.deleted,
            change.texts,
            keeps_old_text=False,
            surveyed_at=self.surveyed_at,
        )

    def place(self, stored: list[File]) -> tuple[str, list[File], Iterable[Found | Skip]]:
        paths = {*self.gone, *(each.path for each in self.changed)}
        own = [file for file in stored if file.folder == self.location and file.path in paths]
        return self.location, own, self.changed


@dataclass(frozen=True)
class Survey:
    """Of one entity's folders."""

    revision: int
    folders: Sequence[Folder]
    files: Sequence[File]
    roots: Sequence[Path]
    home: Path
    unreadable: Mapping[str, Stamp | None]  # by location, what a refresh has skipped before

    def jobs(self) -> Iterator[RefreshJob]:
        for folder in self.folders:
            path = Path(folder.path)
            if path.is_absolute() and path.is_dir() and resolved(path) == path:
                job = self._job(folder)
                if job.changed or job.gone:
                    yield job

    def _job(self, folder: Folder) -> RefreshJob:
        own = {file.path: file for file in self.files if file.folder == folder.path}
        entries = self._entries(folder, own)
        found = {each.path: each for each in entries if isinstance(each, Found)}
        unreached = {each.path for each in entries if isinstance(each, Unreached)}
        known = [each for each in found.values() if each.path in own]
        changed = [each for each in known if _differs(each, own[each.path])]
        changed += self._new(folder, [each for each in found.values() if each.path not in own])
        prefix = as_prefix(folder.path)
        due = [it for it in changed if self.unreadable.get(prefix + it.path, ()) != it.stamp]
        gone = [path for path in own if path not in found and path not in unreached]
        if folder.crawled is None:
            gone = []  # no crawl would find such a file again when it returns
        elif len(gone) == len(own) and not _any_exists(own.values()):
            # With its last file the folder itself would be forgotten, and never read again. It may
            # only be unmounted, or on another branch. No missing file is shown meanwhile.
            gone = []
        return RefreshJob(self.revision, folder.path, list(filter(_is_quiet, due)), gone)

    def _entries(self, folder: Folder, own: Mapping[str, File]) -> list[Found | Skip]:
        """A file that an ignore file has come to name is among none of them, and so goes."""
        crawled = folder.crawled
        if crawled is None or not self._is_allowed(folder.path):
            return [entry for file in own.values() for entry in self._one(file)]
        crawl = Crawl(Path(folder.path), crawled.recursive, crawled.ignore_patterns, self.home)
        entries = list(crawl)
        unreached = [each.path for each in entries if isinstance(each, Unreached)]
        beyond = tuple("" if path == "." else as_prefix(path) for path in unreached)
        spared = (file for file in own.values() if as_prefix(file.path).startswith(beyond))
        return [*entries, *(entry for file in spared for entry in self._one(file))]

    def _one(self, file: File) -> Iterator[Found | Skip]:
        path = Path(file.location)
        if not self._is_allowed(file.location):
            yield Unreached(file.path, "not allowed")
            return
        try:
            if resolved(path) == path and path.is_file():
                found = (each for each in Crawl(path, home=self.home) if isinstance(each, Found))
                yield from (each._replace(path=file.path) for each in found)
        except (DumeError, OSError):
            yield Unreached(file.path, "unreadable")

    def _new(self, folder: Folder, unknown: list[Found]) -> list[Found]:
        """A folder that was ingested by itself, and another folder's file, are not this one's."""
        if not (unknown and folder.crawled):
            return []
        prefix = as_prefix(folder.path)
        below = (each for each in self.folders if each.crawled and each.path.startswith(prefix))
        nested = tuple(as_prefix(each.path) for each in below if each.path != folder.path)
        taken = {file.location for file in self.files}
        new = [
            each
            for each in unknown
            if prefix + each.path not in taken
            and not (prefix + each.path).startswith(nested)
            and not folder.crawled.leaves_out(each.path)
        ]
        return new[: max((folder.crawled.max_files or MAX_FILES) - folder.files, 0)]

    def _is_allowed(self, location: str) -> bool:
        return any(map(Path(location).is_relative_to, self.roots))


def _any_exists(files: Iterable[File]) -> bool:
    return any(os.path.lexists(file.location) for file in files)


def _differs(found: Found, file: File) -> bool:
    return found.stamp != file.stamp or file.reader < READERS_VERSION


def _is_quiet(found: Found) -> bool:
    return found.stamp is not None and abs(time.time_ns() - found.stamp[2]) > _QUIET_NANOSECONDS
