"""The paths that a tenant's HTTP and MCP callers may ingest from. All have their links resolved."""

import os
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from msgspec import Struct, msgpack

from dume.access.grant import Grant
from dume.core.errors import ForbiddenError, InvalidError, excerpt
from dume.core.names import Entity, name_hash
from dume.store.contract import DEFAULT_TENANT_NAME, Draft, Snapshot
from dume.store.spaces import Space


class _Root(Struct, frozen=True, omit_defaults=True):
    path: str
    # If only ingests allowed it, their entities: it is for the keys that could read it there.
    entities: frozenset[bytes] = frozenset()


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


def roots_for(snapshot: Snapshot, grant: Grant) -> list[Path]:
    key = replace(grant, confined_to=None)
    roots = (_decode(cell.value) for cell in snapshot.scan(Space.INGEST_ROOT))
    return sorted(
        Path(root.path)
        for root in roots
        if not root.entities or any(key.reaches(Entity("", id)) for id in root.entities)
    )


def allow_root(draft: Draft, root: Path) -> None:
    """For every caller."""
    draft.put(Space.INGEST_ROOT, name_hash(str(root)), msgpack.encode(_Root(str(root))))


def allow_ingested(draft: Draft, root: Path, entity: Entity) -> None:
    key = name_hash(str(root))
    raw = draft.get(Space.INGEST_ROOT, key)
    entities = _decode(raw).entities if raw else frozenset()
    if raw is None or entities:
        wider = _Root(str(root), entities | {entity.id})
        draft.put(Space.INGEST_ROOT, key, msgpack.encode(wider, order="deterministic"))


def revoke_root(draft: Draft, root: Path) -> bool:
    key = name_hash(str(root))
    was_allowed = draft.get(Space.INGEST_ROOT, key) is not None
    draft.delete(Space.INGEST_ROOT, key)
    return was_allowed


def allowed_path(snapshot: Snapshot, given: str, configured: Iterable[Path], grant: Grant) -> Path:
    """The refusal repeats what was given, so it tells nothing of what is on the disk."""
    path = resolved(given)
    if any(map(path.is_relative_to, (*roots_for(snapshot, grant), *map(resolved, configured)))):
        return path
    tenant = grant.tenant_name
    whose = [] if tenant == DEFAULT_TENANT_NAME else ["--tenant", tenant]
    raise ForbiddenError(
        f"{excerpt(given, 200)} is outside the folders that may be ingested. On the server, run "
        f"`{shlex.join(['dume', 'allow', given, *whose])}`, or add it to DUME_INGEST_ROOTS.",
        code="path_not_allowed",
    )
