"""The paths that a tenant's HTTP and MCP callers may ingest from. All have their links resolved."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct, msgpack

from dume.core.errors import ForbiddenError, InvalidError, excerpt
from dume.core.names import name_hash
from dume.store.contract import DEFAULT_TENANT_NAME, Draft, Snapshot
from dume.store.spaces import Space


class _Root(Struct, frozen=True):
    path: str


_decode = msgpack.Decoder(_Root).decode


def resolved(path: str | Path) -> Path:
    try:
        real = os.path.realpath(Path(path).expanduser())
        real.encode()
    except (ValueError, RuntimeError, OSError):
        raise InvalidError(f"{excerpt(str(path), 200)} is not a usable path.") from None
    return Path(real)


def list_roots(snapshot: Snapshot) -> list[Path]:
    return sorted(Path(_decode(cell.value).path) for cell in snapshot.scan(Space.INGEST_ROOT))


def allow_root(draft: Draft, root: Path) -> None:
    draft.put(Space.INGEST_ROOT, name_hash(str(root)), msgpack.encode(_Root(str(root))))


def revoke_root(draft: Draft, root: Path) -> bool:
    key = name_hash(str(root))
    was_allowed = draft.get(Space.INGEST_ROOT, key) is not None
    draft.delete(Space.INGEST_ROOT, key)
    return was_allowed


def allowed_path(snapshot: Snapshot, given: str, configured: Iterable[Path], tenant: str) -> Path:
    """The refusal repeats what was given, so it tells nothing of what is on the disk."""
    path = resolved(given)
    if any(map(path.is_relative_to, (*list_roots(snapshot), *map(resolved, configured)))):
        return path
    whose = [] if tenant == DEFAULT_TENANT_NAME else ["--tenant", tenant]
    raise ForbiddenError(
        f"{excerpt(given, 200)} is outside the folders that may be ingested. On the server, run "
        f"`{shlex.join(['dume', 'allow', given, *whose])}`, or add it to DUME_INGEST_ROOTS.",
        code="path_not_allowed",
    )
