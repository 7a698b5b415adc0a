"""Makes an entity's folder of assets show what the store holds, and nothing that it has lost."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from uuid import UUID

from dume.access.keys import list_keys
from dume.core.errors import StoreError
from dume.core.names import Entity
from dume.kinds.cabinet.pages import mirror_cabinet
from dume.kinds.cards.filing import POINTERS, file_name
from dume.kinds.cards.store import decode_card, list_cards
from dume.store.contract import DEFAULT_TENANT_NAME, SYSTEM_TENANT, Store, Tenant, tenant_named
from dume.store.mirror import Mirror, safe_name
from dume.store.spaces import Space

Wanted = Callable[[], bool]  # False cuts the work short

_CABINET_SPACES = frozenset({Space.CABINET, Space.WORKFLOW, Space.HANDOFF})
_PAGES = ("last_session.md", "status_block.md", "workflow_notes.md")
_ABANDONED_SECONDS = 60
_PAST_ENTITY = b"\xff" * 32


def align_mirrors(home: Path, store: Store, wanted: Wanted = lambda: True) -> bool:
    """Compare every copy with the store. False if one could not be put right."""
    done = True
    for tenant, folder in _tenant_folders(home, store).items():
        ids = {*_mirrored_entities(store, tenant), *_entities_in(folder)}
        for id in takewhile(lambda _: wanted(), ids):
            done &= _Copies(folder, store, tenant, id).align()
    return done


def follow_changes(home: Path, store: Store, after: int, wanted: Wanted = lambda: True) -> bool:
    """As `align_mirrors`, for just the copies that revisions past `after` bear on."""
    changed: dict[tuple[Tenant, bytes], set[bytes | None]] = {}
    has_new_keys = False
    for space, tenant, key, value, _ in takewhile(lambda _: wanted(), store.changes(after)):
        has_new_keys |= space == Space.API_KEY
        if space == Space.CARD or space in _CABINET_SPACES:
            cards = changed.setdefault((tenant, key[:16]), set())
            cards.update([None if value is None else key] if space == Space.CARD else [])
    if has_new_keys:  # one may be the first to tell a tenant's name
        return align_mirrors(home, store, wanted)
    folders = _tenant_folders(home, store, {tenant for tenant, _ in changed}) if changed else {}
    done = True
    for (tenant, id), cards in takewhile(lambda _: wanted(), changed.items()):
        if tenant in folders:
            copies = _Copies(folders[tenant], store, tenant, id)
            # A deleted card no longer says what its file was called.
            done &= copies.align() if None in cards else copies.refresh(filter(None, cards))
    return done


def prune_mirrors(home: Path, store: Store, tenants: Iterable[Tenant]) -> None:
    """All of them, in case a process died between forgetting and removing a copy."""
    for tenant, folder in _tenant_folders(home, store, tenants).items():
        for id in _entities_in(folder):
            copies = _Copies(folder, store, tenant, id)
            prune_mirror(copies.assets, store, tenant, copies.entity)


def prune_mirror(assets: Mirror, store: Store, tenant: Tenant, entity: Entity) -> None:
    """Raises if a file cannot be removed: it may show something that was forgotten."""
    files = [path for path in assets.folder.rglob("*") if path.is_file()]
    with store.read(tenant) as snapshot:
        kept = {assets.folder / file_name(card) for card in list_cards(snapshot, entity)}
        has_cabinet = any(snapshot.scan(Space.CABINET, entity.id))
    try:
        for path in set(files) - kept:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(f"The store has forgotten, but a copy remains: {error}") from error
    if has_cabinet:
        mirror_cabinet(assets, store, tenant, entity)
    elif not kept:
        _remove_empty_folders(assets)


class _Copies:
    """One entity's. Unlike forgetting, it leaves alone any file that Dume would not have made."""

    def __init__(self, tenant_folder: Path, store: Store, tenant: Tenant, id: bytes) -> None:
        self._store, self._tenant, self.entity = store, tenant, Entity("", id)
        self.assets = Mirror(tenant_folder, "", self.entity)
        self.assets.folder = tenant_folder / self.entity.uuid

    def align(self) -> bool:
        folder = self.assets.folder
        files = {f"{kind}s/{p.name}" for kind in POINTERS for p in folder.glob(f"{kind}s/*.md")}
        with self._store.read(self._tenant) as snapshot:
            cells = snapshot.scan(Space.CARD, self.entity.id)
            cards = {file_name(decode_card(cell.value)): cell.key for cell in cells}
        self._remove([*(files - cards.keys()), *_abandoned_drafts(folder)])
        return self._show(cards)

    def refresh(self, keys: Iterable[bytes]) -> bool:
        with self._store.read(self._tenant) as snapshot:
            found = ((key, snapshot.get(Space.CARD, key)) for key in keys)
            cards = {file_name(decode_card(raw)): key for key, raw in found if raw}
        return self._show(cards)

    def _show(self, cards: dict[str, bytes]) -> bool:
        for name, key in cards.items():
            self.assets.refresh(name, partial(self._markdown, key))
        with self._store.read(self._tenant) as snapshot:
            has_cabinet = any(snapshot.scan(Space.CABINET, self.entity.id))
        if has_cabinet:
            mirror_cabinet(self.assets, self._store, self._tenant, self.entity)
        else:
            self._remove(_PAGES)
        if not (cards or has_cabinet):
            _remove_empty_folders(self.assets)
        return not self.assets.failed

    def _markdown(self, key: bytes) -> str | None:
        with self._store.read(self._tenant) as snapshot:
            raw = snapshot.get(Space.CARD, key)
        return decode_card(raw).markdown if raw else None

    def _remove(self, names: Iterable[str]) -> None:
        for name in names:
            self.assets.refresh(name, lambda: None)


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
        for space in (Space.CARD, Space.CABINET):
            after = None
            while cell := next(snapshot.scan(space, after=after), None):
                yield cell.key[:16]
                after = cell.key[:16] + _PAST_ENTITY


def _entities_in(tenant_folder: Path) -> Iterator[bytes]:
    for folder in list(tenant_folder.glob("*/")):
        with suppress(ValueError):
            if str(id := UUID(folder.name)) == folder.name:
                yield id.bytes


def _abandoned_drafts(folder: Path) -> Iterator[str]:
    """What a process left when it died while writing a copy."""
    for path in (*folder.glob(".????????"), *folder.glob("*s/.????????")):
        with suppress(OSError):
            if path.is_file() and path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                yield path.relative_to(folder).as_posix()


def _remove_empty_folders(assets: Mirror) -> None:
    for folder in (*assets.folder.glob("*"), assets.folder):
        with suppress(OSError):
            folder.rmdir()
