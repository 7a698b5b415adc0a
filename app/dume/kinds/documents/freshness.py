"""Whether a stored file is still what the disk has. Text that has changed or gone is not shown."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path

from dume.core.errors import first_few
from dume.core.moments import local_day
from dume.kinds.documents.contents import content_id
from dume.kinds.documents.files import File, Stamp, stamp_of
from dume.kinds.documents.folders import UPLOADS
from dume.kinds.documents.formats import reader_kind
from dume.projects.checkouts import Checkout, checkout_around

_SETTLED_NANOSECONDS = 2 * 10**9  # within a tick of its clock, a file can change and keep its stamp
_NAMED = 3

# Sights are made deep in ranking and in the code graph, far from the door that knows the caller.
_CALLERS_CHECKOUT: ContextVar[Checkout | None] = ContextVar("checkout", default=None)


@contextmanager
def working_in(checkout: Checkout | None) -> Iterator[None]:
    """A file that was read in another worktree or clone must be the same in this one."""
    token = _CALLERS_CHECKOUT.set(checkout)
    try:
        yield
    finally:
        _CALLERS_CHECKOUT.reset(token)


class Sight:
    """One query's look at the disk. It notes what it found, by location."""

    def __init__(self) -> None:
        self.changed: dict[str, File] = {}
        self.unseen: dict[str, File] = {}  # their folder is not on this machine
        self._current: set[str] = set()
        self._sees = cache(_is_in_sight)
        self._checkout = _CALLERS_CHECKOUT.get()
        self._checkout_around = cache(checkout_around)

    def shows(self, file: File) -> bool:
        location = file.location
        if location not in self._current and location not in self.changed:
            self._look(file, location)
        return location not in self.changed

    def read_at(self, file: File) -> int | None:
        """When its text was read, if it could not be checked since."""
        return _read_at(file) if self.shows(file) and file.location in self.unseen else None

    def notes(self) -> list[str]:
        notes = []
        if self.changed:
            paths = _listed([file.path for file in self.changed.values()])
            notes.append(
                f"Left out, since they have changed or gone: {paths}. A running server reads them "
                "again in a moment, and so does `dume ingest`."
            )
        if self.unseen:
            folders = _listed(sorted({file.folder for file in self.unseen.values()}))
            day = local_day(min(map(_read_at, self.unseen.values())))
            notes.append(f"Dume cannot see {folders} from here. The text is as read on {day}.")
        return notes

    def _look(self, file: File, location: str) -> None:
        try:
            is_current = file.folder == UPLOADS or _is_as_stored(file, location)
        except (OSError, ValueError) as error:
            is_missing = isinstance(error, FileNotFoundError | NotADirectoryError)
            is_current = not (is_missing and self._sees(file.folder))
            if is_current:
                self.unseen[location] = file
        if is_current and self._is_same_for_caller(file, location):
            self._current.add(location)
        else:
            self.changed[location] = file

    def _is_same_for_caller(self, file: File, location: str) -> bool:
        own = self._checkout
        read_in = self._checkout_around(file.folder) if own and file.folder != UPLOADS else None
        if not (own and read_in) or read_in.top == own.top:
            return True
        if (read_in.origin or read_in.main) != (own.origin or own.main):
            return True
        try:
            return _is_as_stored(file, own.top + location[len(read_in.top) :])
        except (OSError, ValueError):
            return False


def _is_in_sight(folder: str) -> bool:
    """One that is missing from a repository on this machine has been deleted."""
    return Path(folder).is_dir() or checkout_around(folder) is not None


def _is_as_stored(file: File, location: str) -> bool:
    status = os.lstat(location)
    stamp = stamp_of(status)
    if stamp == file.stamp:
        return True
    if not stat.S_ISREG(status.st_mode) or status.st_size != file.size:
        return False
    # It may only have been touched, as by a checkout of another branch and back.
    has_settled = time.time_ns() - max(stamp[1:]) > _SETTLED_NANOSECONDS
    content = _remembered_content if has_settled else _content
    return content(location, file.path, stamp) == file.content


def _content(location: str, path: str, stamp: Stamp) -> bytes:
    with Path(location).open("rb") as opened:
        return content_id(reader_kind(path), opened.read(stamp[0] + 1))


_remembered_content = lru_cache(maxsize=4096)(_content)


def _read_at(file: File) -> int:
    return file.read_at or file.modified


def _listed(names: list[str]) -> str:
    return ", ".join(first_few(names, _NAMED))
