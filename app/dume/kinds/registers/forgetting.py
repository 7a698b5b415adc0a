"""Erasing registers, as if they had never been written. An opcode is still never reused."""

from collections.abc import Callable, Collection, Iterable

from msgspec import msgpack
from msgspec.structs import replace

from dume.core.names import Entity, name_hash
from dume.core.schema import MINTED_OPCODES
from dume.kinds.registers.history import decode_entry
from dume.kinds.registers.proposals import drop_proposal, list_proposals
from dume.kinds.registers.schemas import find_opcode, opcode_key
from dume.kinds.registers.writer import RegisterWriter
from dume.store.contract import Draft
from dume.store.spaces import Space


def forget_registers(draft: Draft, entity: Entity, keys: Collection[str], budget: int) -> set[str]:
    """Takes normal keys, and returns those of which there was something to erase."""
    if not keys:
        return set()
    found = {each.key for each in list_proposals(draft, entity) if each.key in keys}
    unset_all(draft, entity, keys, budget)
    found |= erase_history(draft, entity, lambda key, _: key in keys)
    for key in keys:
        drop_proposal(draft, entity, key)
        if _erase_name(draft, entity, key):
            found.add(key)
    return found


def unset_all(draft: Draft, entity: Entity, keys: Iterable[str], budget: int) -> None:
    """The writer keeps the block and the counters right, and locked registers from models."""
    with RegisterWriter(draft, entity, budget) as writer:
        for key in keys:
            writer.unset(key)


def erase_history(draft: Draft, entity: Entity, doomed: Callable[[str, int], bool]) -> set[str]:
    """Erase each value whose key and revision are `doomed`, also where a later change recalls it.

    Returns the keys that lost an entry.
    """
    erased: set[str] = set()
    for cell in draft.scan(Space.HISTORY, entity.id):
        entry = decode_entry(cell.value)
        if doomed(entry.key, entry.revision):
            draft.delete(Space.HISTORY, cell.key)
            erased.add(entry.key)
        elif entry.before and doomed(entry.key, entry.before.revision):
            if entry.value is None:
                draft.delete(Space.HISTORY, cell.key)
            else:
                draft.put(Space.HISTORY, cell.key, msgpack.encode(replace(entry, before=None)))
    return erased


def _erase_name(draft: Draft, entity: Entity, key: str) -> bool:
    opcode = find_opcode(draft, entity, key)
    if opcode is None or opcode not in MINTED_OPCODES:
        return False
    draft.delete(Space.SCHEMA, opcode_key(entity, opcode))
    draft.delete(Space.KEY_NAME, entity.id + name_hash(key))
    return True
