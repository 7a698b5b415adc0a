"""What a folder picker needs: where it may go."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import Field

from dume.core.errors import NotFoundError, excerpt
from dume.kinds.documents.roots import allowed_path, resolved, roots_for
from dume.ops.operation import Call, Model, operation

_LISTED = 1000


class Subfolder(Model):
    name: str
    path: str


class Place(Model):
    path: str | None  # None at the top, where the allowed roots are listed
    parent: str | None
    folders: list[Subfolder]


@operation("reads", route="GET /api/ingest/browse")
def browse_folders(call: Call, path: Annotated[str, Field(max_length=4096)] = "") -> Place:
    """List the folders in one that may be ingested or, with no path, the allowed roots."""
    configured = call.runtime.settings.ingest_roots
    with call.read() as snapshot:
        roots = sorted({*roots_for(snapshot, call.grant), *map(resolved, configured)})
        if not path:
            folders = [Subfolder(name=str(each), path=str(each)) for each in roots if each.is_dir()]
            return Place(path=None, parent=None, folders=folders)
        here = allowed_path(snapshot, path, configured, call.grant)
    inside = here.parent != here and any(map(here.parent.is_relative_to, roots))
    folders = [Subfolder(name=name, path=str(here / name)) for name in _subfolders(here)]
    return Place(path=str(here), parent=str(here.parent) if inside else None, folders=folders)


def _subfolders(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            names = [each.name for each in entries if each.is_dir(follow_symlinks=False)]
    except OSError as error:
        raise NotFoundError(f"Cannot list {excerpt(str(folder), 200)}: {error.strerror}.") from None
    return sorted(name for name in names if name.isprintable() and name[0] != ".")[:_LISTED]
