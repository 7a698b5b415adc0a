"""The entities of a tenant. One exists from its first write."""

from collections.abc import Iterator

from msgspec import Struct, msgpack

from dume.core.names import Entity
from dume.core.redaction import redact
from dume.core.schema import MINTED_OPCODES
from dume.store.contract import Draft, Snapshot
from dume.store.spaces import Space


class EntityInfo(Struct):
    name: str
    created: int
    registers: int = 0
    next_opcode: int = MINTED_OPCODES.start
    hidden: int = 0  # of the registers

    @property
    def candidates(self) -> int:
        """How many registers compete for the block."""
        return self.registers - self.hidden


_decode = msgpack.Decoder(EntityInfo).decode


def read_entity(snapshot: Snapshot, entity: Entity) -> EntityInfo | None:
    raw = snapshot.get(Space.ENTITY, entity.id)
    return _decode(raw) if raw else None


def open_entity(draft: Draft, entity: Entity) -> EntityInfo:
    return read_entity(draft, entity) or EntityInfo(redact(entity.name).text, int(draft.now))


def save_entity(draft: Draft, entity: Entity, info: EntityInfo) -> None:
    draft.put(Space.ENTITY, entity.id, msgpack.encode(info))


def ensure_entity(draft: Draft, entity: Entity) -> None:
    if draft.get(Space.ENTITY, entity.id) is None:
        save_entity(draft, entity, open_entity(draft, entity))


def list_entities(
    snapshot: Snapshot, after: bytes | None = None, only: Entity | None = None
) -> Iterator[tuple[Entity, EntityInfo]]:
    """In the order of their ids, from beyond the id `after`."""
    for cell in snapshot.scan(Space.ENTITY, only.id if only else b"", after=after):
        info = _decode(cell.value)
        yield Entity(info.name, cell.key), info
