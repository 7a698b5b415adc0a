"""What a folder picker needs: where it may go, and how far an ingest has come."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from pydantic import Field

from dume.core.errors import NotFoundError, excerpt
from dume.kinds.documents.roots import allowed_path, list_roots, resolved
from dume.ops.operation import Call, Model, operation

_LISTED = 1000
_REPORT_SECONDS = 0.2
_FRESH_SECONDS = 10


class Subfolder(Model):
    name: str
    path: str


class Place(Model):
    path: str | None  # None at the top, where the allowed roots are listed
    parent: str | None
    folders: list[Subfolder]


class Progress(Model):
    done: int = 0
    total: int = 0  # bytes; 0 if no ingest is reading


@operation("reads", route="GET /api/ingest/browse")
def browse_folders(call: Call, path: Annotated[str, Field(max_length=4096)] = "") -> Place:
    """List the folders in one that may be ingested or, with no path, the allowed roots."""
    configured = call.runtime.settings.ingest_roots
    with call.read() as snapshot:
        roots = sorted({*list_roots(snapshot), *map(resolved, configured)})
        if not path:
            folders = [Subfolder(name=str(each), path=str(each)) for each in roots if each.is_dir()]
            return Place(path=None, parent=None, folders=folders)
        here = allowed_path(snapshot, path, configured, call.grant.tenant_name)
    inside = here.parent != here and any(map(here.parent.is_relative_to, roots))
    folders = [Subfolder(name=name, path=str(here / name)) for name in _subfolders(here)]
    return Place(path=str(here), parent=str(here.parent) if inside else None, folders=folders)


@operation("reads", route="GET /api/ingest/progress")
def ingest_progress(call: Call) -> Progress:
    """Say how many bytes the entity's running ingest has read."""
    raw = call.runtime.cache.get(_progress_key(call)) or b"0 0 0"
    done, total, reported = map(int, raw.split())
    running = done < total and time.time() - reported < _FRESH_SECONDS
    return Progress(done=done, total=total) if running else Progress()


def progress_reporter(call: Call) -> Callable[[int, int], None]:
    """Reports in the cache, since the ingest runs in another process than its watcher."""
    last = 0.0

    def report(done: int, total: int) -> None:
        nonlocal last
        if (now := time.time()) - last > _REPORT_SECONDS or done == total:
            last = now
            call.runtime.cache.put({_progress_key(call): b"%d %d %d" % (done, total, now)})

    return report


def _progress_key(call: Call) -> bytes:
    return call.grant.tenant + call.entity.id + b"ingest"


def _subfolders(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            names = [each.name for each in entries if each.is_dir(follow_symlinks=False)]
    except OSError as error:
        raise NotFoundError(f"Cannot list {excerpt(str(folder), 200)}: {error.strerror}.") from None
    return sorted(name for name in names if name.isprintable() and name[0] != ".")[:_LISTED]
