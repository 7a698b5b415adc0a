"""Checking, reindexing, purging and moving a home. These span tenants, so only the CLI has them."""

import shutil
import struct
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import MsgspecError

from dume.core.errors import DumeError, StoreError
from dume.core.names import Entity
from dume.kinds import KINDS
from dume.ops.mirrors import prune_mirrors
from dume.ops.operation import Model
from dume.records.checking import journal_faults
from dume.records.entities import read_entity
from dume.records.policy import Author
from dume.records.retention import NO_ENTITY, Ages, old_marks
from dume.runtime import Runtime
from dume.search.index import WHOLE_TENANT
from dume.settings import Settings
from dume.store.contract import SYSTEM_TENANT, Snapshot, Store, Tenant
from dume.store.opening import database_url
from dume.store.spaces import TENANT_SPACES, Space

Inspection = Callable[[Snapshot, Entity], Iterable[str]]

_REINDEX = "`dume reindex` rebuilds it."


class Fault(Model):
    entity_id: str
    message: str


class Checked(Model):
    entities: int
    faults: list[Fault]


class Reindexed(Model):
    entities: int


class Purged(Model):
    store_bytes_before: int
    store_bytes_after: int
    backups_kept: list[str]  # made by a restore; they may hold what was forgotten


class Migrated(Model):
    cells: int
    revision: int


def check(settings: Settings) -> Checked:
    from dume.store.inspection import file_faults

    if damage := file_faults(settings.home / "store", {*Space, *KINDS.spaces}):
        return Checked(entities=0, faults=[Fault(entity_id="", message=each) for each in damage])
    with Runtime(settings) as runtime:
        owners = _owners(runtime.store)
        faults = [fault for owner in owners for fault in _entity_faults(runtime, *owner)]
        for tenant in {tenant for tenant, _ in owners}:
            found = _index_faults(runtime, tenant, WHOLE_TENANT)
            faults += [Fault(entity_id="*", message=each) for each in found]
    return Checked(entities=len(owners), faults=faults)


def reindex(settings: Settings) -> Reindexed:
    """A running server notices that a file is gone, and uses the new one."""
    with Runtime(settings) as runtime:
        owners = _owners(runtime.store)
        _remove((settings.home / "index").glob("*/*.sqlite3*"))
        built = sum(bool(runtime.index.use(tenant, id, lambda _: True)) for tenant, id in owners)
        for tenant, id in owners:
            runtime.recall.embed_pending(tenant, Entity("", id))
    return Reindexed(entities=built)


def purge(settings: Settings) -> Purged:
    """Every step may be cut short: all that it removes is derived, and the store goes last."""
    from dume.portable.way_back import drop_way_back
    from dume.store.compaction import compact
    from dume.store.occupancy import occupy

    home, store = settings.home, settings.home / "store"
    occupy(store, alone=True).close()  # to refuse before anything is touched
    with Runtime(settings) as runtime:
        tenants = {tenant for tenant, _ in _owners(runtime.store)}
        prune_mirrors(home, runtime.store, tenants)
        for tenant in tenants:  # with no server running, no reply is under way
            for change in old_marks(
                Ages(runtime.store, tenant, lambda: None, time.time(), 0, 0), 0
            ):
                runtime.records.commit(Author.upkeep("purge", tenant), NO_ENTITY, change)
    with occupy(store, alone=True):
        before = (store / "data.mdb").stat().st_size
        _remove([home / "pins", home / "index", home / "telemetry", *home.glob("*.log")])
        drop_way_back(home)
        compact(store)
        after = (store / "data.mdb").stat().st_size
    backups = sorted(map(str, home.glob("backups/*")))
    return Purged(store_bytes_before=before, store_bytes_after=after, backups_kept=backups)


def migrate(settings: Settings) -> Migrated:
    url = database_url(settings)
    from dume.store.postgres import migration

    cells, revision = migration.migrate(settings.home / "store", url, settings.database_timeout)
    return Migrated(cells=cells, revision=revision)


def _owners(store: Store) -> list[tuple[Tenant, bytes]]:
    """Each tenant and entity with a cell. Only the feed knows every tenant."""
    live = (each for each in store.changes(0) if each.value is not None)
    owned = (each for each in live if each.space not in TENANT_SPACES)
    return sorted({(each.tenant, each.key[:16]) for each in owned if each.tenant != SYSTEM_TENANT})


def _entity_faults(runtime: Runtime, tenant: Tenant, id: bytes) -> list[Fault]:
    inspections: dict[str, Inspection] = {kind.name: kind.faults for kind in runtime.kinds}
    inspections["journal"] = partial(journal_faults, kinds=runtime.kinds)
    entity, found = Entity("", id), list[str]()
    with runtime.store.read(tenant) as snapshot:
        for part, inspect in inspections.items():
            try:
                found += inspect(snapshot, entity)
            except (MsgspecError, struct.error, ValueError, LookupError, DumeError) as error:
                found.append(f"A {part} cell cannot be read: {error}")
        name = _name_of(snapshot, entity)
    found += _index_faults(runtime, tenant, id)
    return [Fault(entity_id=name, message=each) for each in found]


def _name_of(snapshot: Snapshot, entity: Entity) -> str:
    with suppress(MsgspecError, ValueError):
        if info := read_entity(snapshot, entity):
            return info.name
    return entity.uuid


def _index_faults(runtime: Runtime, tenant: Tenant, scope: bytes) -> list[str]:
    from dume.search.checking import index_faults

    path = runtime.index.path(tenant, scope)
    found = index_faults(path, scope, runtime.store.read(tenant)) if path.exists() else []
    return [f"{each} {_REINDEX}" for each in found]


def _remove(paths: Iterable[Path]) -> None:
    try:
        for path in list(paths):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(f"A file of the home cannot be removed: {error}") from error
