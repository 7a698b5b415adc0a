"""Whether an entity's registers agree with all that is kept in step with them."""

from collections.abc import Iterator

from msgspec import msgpack

from dume.core import tags
from dume.core.builtins import BUILT_IN_BY_NAME
from dume.core.names import Entity
from dume.core.record import KINDS, encode_slot
from dume.core.schema import MINTED_OPCODES
from dume.kinds.registers.block import Block, priority_key, render_block
from dume.kinds.registers.history import list_history
from dume.kinds.registers.schemas import find_opcode, find_schema, list_schemas
from dume.kinds.registers.state import Register, list_registers
from dume.records.entities import EntityInfo, read_entity
from dume.store.contract import Snapshot
from dume.store.spaces import Space


def register_faults(snapshot: Snapshot, entity: Entity) -> Iterator[str]:
    records, payloads = (_keys(snapshot, entity, each) for each in (Space.REGISTER, Space.PAYLOAD))
    if unpaired := sorted(records ^ payloads):
        for key in unpaired:
            missing = "payload" if key in records else "record"
            yield f"The register with opcode {int.from_bytes(key[16:])} has no {missing}."
        return
    registers = list(list_registers(snapshot, entity))
    info = read_entity(snapshot, entity) or EntityInfo("", 0)
    for register in registers:
        yield from _record_faults(snapshot, entity, register)
    shown = [each for each in registers if not each.record.hidden]
    if (info.registers, info.candidates) != (len(registers), len(shown)):
        yield (
            f"The counters say {info.registers} registers, {info.candidates} for the block; "
            f"there are {len(registers)} and {len(shown)}."
        )
    if _keys(snapshot, entity, Space.PRIORITY) != set(map(priority_key, shown)):
        yield "The block's order of priority does not match the registers."
    yield from _block_faults(snapshot, entity, shown)
    yield from _schema_faults(snapshot, entity, info)
    if any(entry.revision > snapshot.revision for entry in list_history(snapshot, entity)):
        yield "The history holds a revision that is yet to come."


def _record_faults(snapshot: Snapshot, entity: Entity, register: Register) -> Iterator[str]:
    record, schema = register.record, find_schema(snapshot, entity, register.key)
    if schema is None or (entity.id, schema.opcode) != (record.entity, record.opcode):
        yield f"The key {register.key} does not lead to its record."
    elif encode_slot(register.value, schema.enum_index(register.value)) != (
        record.flags & KINDS,
        record.slot,
    ):
        yield f"The record of {register.key} does not match its payload."


def _block_faults(snapshot: Snapshot, entity: Entity, shown: list[Register]) -> Iterator[str]:
    raw = snapshot.get(Space.BLOCK, entity.id)
    block = msgpack.decode(raw, type=Block) if raw else Block()
    current = {tags.entry(each.key, each.value) for each in shown}
    fresh = render_block(snapshot, entity, block.budget, block.epoch)
    if block != fresh or not current.issuperset(block.entries.values()):
        yield "The stored block does not match the registers."


def _schema_faults(snapshot: Snapshot, entity: Entity, info: EntityInfo) -> Iterator[str]:
    own = [each for each in list_schemas(snapshot, entity) if each.name not in BUILT_IN_BY_NAME]
    for schema in own:
        if find_opcode(snapshot, entity, schema.name) != schema.opcode:
            yield f"The key {schema.name} does not lead to its opcode."
        if schema.opcode in MINTED_OPCODES and schema.opcode >= info.next_opcode:
            yield f"The opcode of {schema.name} would be minted again."
    if len(_keys(snapshot, entity, Space.KEY_NAME)) > len(own):
        yield "A key leads to an opcode that has no schema."


def _keys(snapshot: Snapshot, entity: Entity, space: Space) -> set[bytes]:
    return {cell.key for cell in snapshot.scan(space, entity.id)}
