"""Brings the copies under assets/ into line with the store, for every tenant and entity."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from itertools import takewhile
from pathlib import Path
from uuid import UUID

from dume.access.keys import list_keys
from dume.core.names import Entity
from dume.kinds import KINDS
from dume.records.copies import Copies
from dume.records.journal import Ref
from dume.store.cells import SPACE_OFFSET
from dume.store.contract import DEFAULT_TENANT_NAME, SYSTEM_TENANT, Store, Tenant, tenant_named
from dume.store.mirror import Mirror, safe_name
from dume.store.spaces import Space

Wanted = Callable[[], bool]  # False cuts the work short

_KIND_SHOWING = {space: kind.number for kind in KINDS for space in kind.page_spaces}
_PAST_ENTITY = b"\xff" * 32
_FOLLOWED = frozenset({*_KIND_SHOWING, Space.API_KEY})


def align_mirrors(home: Path, store: Store, wanted: Wanted = lambda: True) -> bool:
    """Compare every copy with the store. False if one could not be put right."""
    done = True
    for tenant, folder in _tenant_folders(home, store).items():
        ids = {*_mirrored_entities(store, tenant), *_entities_in(folder)}
        for id in takewhile(lambda _: wanted(), ids):
            done &= _copies(folder, store, tenant, id).align()
    return done


def follow_changes(home: Path, store: Store, after: int, wanted: Wanted = lambda: True) -> bool:
    """As `align_mirrors`, for just the copies that revisions past `after` bear on."""
    with closing(store.addresses_changed(after)) as changes:  # far quicker than with their values
        if all(address[SPACE_OFFSET] not in _FOLLOWED for _, address in changes):
            return True
    changed: dict[tuple[Tenant, bytes], set[Ref | None]] = {}
    has_new_keys = False
    for space, tenant, key, value, _ in takewhile(lambda _: wanted(), store.changes(after)):
        has_new_keys |= space == Space.API_KEY
        if space in _KIND_SHOWING:
            ref = None if value is None else Ref(_KIND_SHOWING[space], key[16:])
            changed.setdefault((tenant, key[:16]), set()).add(ref)
    if has_new_keys:  # one may be the first to tell a tenant's name
        return align_mirrors(home, store, wanted)
    folders = _tenant_folders(home, store, {tenant for tenant, _ in changed}) if changed else {}
    done = True
    for (tenant, id), refs in takewhile(lambda _: wanted(), changed.items()):
        if tenant in folders:
            copies = _copies(folders[tenant], store, tenant, id)
            # A deleted record no longer says what its file was called.
            done &= copies.align() if None in refs else copies.refresh(filter(None, refs))
    return done


def prune_mirrors(home: Path, store: Store, tenants: Iterable[Tenant]) -> None:
    """All of them, in case a process died between forgetting and removing a copy."""
    for tenant, folder in _tenant_folders(home, store, tenants).items():
        for id in _entities_in(folder):
            _copies(folder, store, tenant, id).prune()


def _copies(tenant_folder: Path, store: Store, tenant: Tenant, id: bytes) -> Copies:
    entity = Entity("", id)
    assets = Mirror(tenant_folder, "", entity)
    assets.folder = tenant_folder / entity.uuid
    return Copies(assets, store, KINDS, tenant, entity)


def _tenant_folders(
    home: Path, store: Store, tenants: Iterable[Tenant] | None = None
) -> dict[Tenant, Path]:
    """Cells hold only a tenant's id. Its name is known from an API key or a folder, or not at all.

    The folder of a name that is not plain ends as the id begins (see `safe_name`), so it is
    looked for among `tenants`, or else among all.
    """
    with store.read(SYSTEM_TENANT) as snapshot:
        names = {DEFAULT_TENANT_NAME, *(key.tenant for key in list_keys(snapshot))}
    folders = {tenant_named(name): home / "assets" / safe_name(name) for name in names}
    others = set(home.glob("assets/*/")) - set(folders.values())
    if tenants is None and any("~" in folder.name for folder in others):
        tenants = store.tenants()
    by_suffix = {tenant[:4].hex(): tenant for tenant in set(tenants or ())}
    for folder in others:
        tenant = by_suffix.get(folder.name.partition("~")[2]) or tenant_named(folder.name)
        folders.setdefault(tenant, folder)
    return folders


def _mirrored_entities(store: Store, tenant: Tenant) -> Iterator[bytes]:
    with store.read(tenant) as snapshot:
        for space in _KIND_SHOWING:
            after = None
            while cell := next(snapshot.scan(space, after=after), None):
                yield cell.key[:16]
                after = cell.key[:16] + _PAST_ENTITY


def _entities_in(tenant_folder: Path) -> Iterator[bytes]:
    for folder in list(tenant_folder.glob("*/")):
        with suppress(ValueError):
            if str(id := UUID(folder.name)) == folder.name:
                yield id.bytes
