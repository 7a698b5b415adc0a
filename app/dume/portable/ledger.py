"""What earlier syncs saw. After the entity's id, a SYNCED cell's key is one of:

- a file's id and a slot: the fingerprint of the entry that stood there;
- `_FOLDERS` and the hash of a path: a folder that the entity is synced with;
- `_ALIASES` and a slot: the memory that fills it, where that is not the slot itself.
"""

from collections.abc import Mapping
from pathlib import Path
from uuid import UUID

from dume.core.names import Entity, name_hash
from dume.portable.folder import AgentFolder
from dume.records.entities import open_entity, read_entity, save_entity
from dume.store.contract import Draft, Snapshot
from dume.store.spaces import Space

_FOLDERS, _ALIASES = bytes(16), b"\xff" * 16


def read_base(snapshot: Snapshot, entity: Entity, file_id: bytes) -> dict[bytes, bytes]:
    prefix = entity.id + file_id
    return {cell.key[len(prefix) :]: cell.value for cell in snapshot.scan(Space.SYNCED, prefix)}


def save_base(draft: Draft, entity: Entity, file_id: bytes, base: Mapping[bytes, bytes]) -> None:
    for slot in read_base(draft, entity, file_id).keys() - base.keys():
        draft.delete(Space.SYNCED, entity.id + file_id + slot)
    for slot, fingerprint in base.items():
        draft.put(Space.SYNCED, entity.id + file_id + slot, fingerprint)


def memory_in(snapshot: Snapshot, entity: Entity, slot: bytes) -> bytes:
    """The key of its cell."""
    return entity.id + (snapshot.get(Space.SYNCED, entity.id + _ALIASES + slot) or slot)


def assign_slot(draft: Draft, entity: Entity, slot: bytes, memory: bytes) -> None:
    if memory_in(draft, entity, slot) != entity.id + memory:
        draft.put(Space.SYNCED, entity.id + _ALIASES + slot, memory)


def bind_folder(draft: Draft, entity: Entity, folder: AgentFolder) -> None:
    """A folder has one entity at a time."""
    if (former := entity_of(draft, folder)) and former.id != entity.id:
        draft.delete(Space.SYNCED, _folder_key(former, folder))
    save_entity(draft, entity, open_entity(draft, entity))
    draft.put(Space.SYNCED, _folder_key(entity, folder), str(folder.path).encode())


def entity_of(snapshot: Snapshot, folder: AgentFolder) -> Entity | None:
    """Even one that has been erased, or the default entity would take its place unasked."""
    after = None
    while cell := next(snapshot.scan(Space.SYNCED, after=after), None):
        entity = Entity.named(str(UUID(bytes=cell.key[:16])))
        if snapshot.get(Space.SYNCED, _folder_key(entity, folder)):
            info = read_entity(snapshot, entity)
            return entity._replace(name=info.name) if info else entity
        after = entity.id + _ALIASES * 3  # beyond this entity's cells
    return None


def folders_of(snapshot: Snapshot, entity: Entity) -> list[AgentFolder]:
    cells = snapshot.scan(Space.SYNCED, entity.id + _FOLDERS)
    return [AgentFolder(Path(cell.value.decode())) for cell in cells]


def _folder_key(entity: Entity, folder: AgentFolder) -> bytes:
    return entity.id + _FOLDERS + name_hash(str(folder.path))
