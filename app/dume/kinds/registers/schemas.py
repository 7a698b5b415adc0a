"""Which opcode a key has. Beyond the built-ins, each entity mints its own and never reuses one."""

from collections.abc import Iterator

from msgspec import msgpack

from dume.core.builtins import BUILT_IN_BY_NAME, BUILT_IN_BY_OPCODE, BUILT_INS
from dume.core.errors import ConflictError
from dume.core.names import Entity, name_hash, normal_key
from dume.core.schema import MINTED_OPCODES, Schema
from dume.records.entities import open_entity, save_entity
from dume.store.contract import Draft, Snapshot
from dume.store.spaces import Space

_decode = msgpack.Decoder(Schema).decode
_BUILT_IN_BY_HASH = {name_hash(schema.name): schema for schema in BUILT_INS}


def key_or_opcode(given: str | int) -> str | int:
    """Digits in a string are a key, such as a year, unless they are a built-in's opcode."""
    is_number = isinstance(given, str) and len(given) == 4 and given.isdecimal()
    return int(given) if is_number and int(given) in BUILT_IN_BY_OPCODE else given


def opcode_key(entity: Entity, opcode: int) -> bytes:
    return entity.id + opcode.to_bytes(2)


def find_opcode(snapshot: Snapshot, entity: Entity, key: str | int) -> int | None:
    if isinstance(key, int):
        return key if 0 <= key < MINTED_OPCODES.stop else None
    name = normal_key(key)
    if name in BUILT_IN_BY_NAME:
        return BUILT_IN_BY_NAME[name].opcode
    raw = snapshot.get(Space.KEY_NAME, entity.id + name_hash(name))
    return int.from_bytes(raw) if raw else None


def find_schema(snapshot: Snapshot, entity: Entity, key: str | int) -> Schema | None:
    opcode = find_opcode(snapshot, entity, key)
    if opcode is None:
        return None
    raw = snapshot.get(Space.SCHEMA, opcode_key(entity, opcode))
    return _decode(raw) if raw else BUILT_IN_BY_OPCODE.get(opcode)


def schema_by_hash(snapshot: Snapshot, entity: Entity, key_hash: bytes) -> Schema | None:
    opcode = snapshot.get(Space.KEY_NAME, entity.id + key_hash)
    if opcode is None:
        return _BUILT_IN_BY_HASH.get(key_hash)
    return find_schema(snapshot, entity, int.from_bytes(opcode))


def list_schemas(snapshot: Snapshot, entity: Entity) -> Iterator[Schema]:
    yield from BUILT_INS
    yield from (_decode(cell.value) for cell in snapshot.scan(Space.SCHEMA, entity.id))


def mint_opcode(draft: Draft, entity: Entity) -> int:
    info = open_entity(draft, entity)
    if info.next_opcode not in MINTED_OPCODES:
        raise ConflictError(
            f"This entity has used all its {len(MINTED_OPCODES):,} keys. Reuse one, or use "
            "another entity.",
            code="opcodes_exhausted",
        )
    info.next_opcode += 1
    save_entity(draft, entity, info)
    return info.next_opcode - 1


def save_schema(draft: Draft, entity: Entity, schema: Schema) -> None:
    draft.put(Space.SCHEMA, opcode_key(entity, schema.opcode), msgpack.encode(schema))
    draft.put(Space.KEY_NAME, entity.id + name_hash(schema.name), schema.opcode.to_bytes(2))


def delete_schema(draft: Draft, entity: Entity, schema: Schema) -> None:
    draft.delete(Space.SCHEMA, opcode_key(entity, schema.opcode))
    draft.delete(Space.KEY_NAME, entity.id + name_hash(schema.name))
