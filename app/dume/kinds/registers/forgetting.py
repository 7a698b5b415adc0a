"""Removing registers, and erasing values from their history. An opcode is still never reused."""

from collections.abc import Callable, Collection

from msgspec import msgpack
from msgspec.structs import replace

from dume.core.names import name_hash
from dume.core.schema import MINTED_OPCODES
from dume.kinds.registers.history import HistoryEntry, decode_entry, list_history
from dume.kinds.registers.schemas import delete_schema, find_schema
from dume.kinds.registers.state import NUMBER, Register, read_register
from dume.records import journal
from dume.records.bin import newest_in_bin
from dume.records.edit import Edit
from dume.records.journal import Ref
from dume.store.spaces import Space


def take_history(edit: Edit, keys: Collection[str]) -> dict[str, list[HistoryEntry]]:
    """Delete these keys' history, and return it, oldest first."""
    taken: dict[str, list[HistoryEntry]] = {key: [] for key in keys}
    for cell in edit.draft.scan(Space.HISTORY, edit.entity.id) if keys else ():
        entry = decode_entry(cell.value)
        if entry.key in taken and entry.revision not in edit.spared:
            taken[entry.key].append(entry)
            edit.draft.delete(Space.HISTORY, cell.key)
    return taken


def erase_values(edit: Edit, is_doomed: Callable[[Register | HistoryEntry], bool]) -> set[str]:
    """Erase values from history, also where a later change recalls them.

    Returns the keys that lost an entry.
    """
    draft = edit.draft
    erased: dict[tuple[int, int], str] = {}
    for cell in draft.scan(Space.HISTORY, edit.entity.id):
        entry = decode_entry(cell.value)
        recalls_one = entry.before is not None and is_doomed(entry.before)
        if is_doomed(entry) or (recalls_one and entry.value is None):
            draft.delete(Space.HISTORY, cell.key)
            erased[entry.revision, entry.position] = entry.key
        elif recalls_one:
            draft.put(Space.HISTORY, cell.key, msgpack.encode(replace(entry, before=None)))
    journal.erase_steps(
        draft,
        edit.entity,
        lambda revision, step: step.kind == NUMBER and (revision, step.version) in erased,
        {revision for revision, _ in erased},
    )
    return set(erased.values())


def unused_keys(edit: Edit, keys: Collection[str]) -> list[str]:
    """Those with no value, no history and nothing in the bin."""
    draft, entity = edit.draft, edit.entity
    with_history = {entry.key for entry in list_history(draft, entity)} if keys else set()
    return [
        key
        for key in keys
        if key not in with_history
        and read_register(draft, entity, key) is None
        and newest_in_bin(draft, entity, Ref(NUMBER, name_hash(key))) is None
    ]


def erase_names(edit: Edit, keys: Collection[str]) -> None:
    """Of those that nothing needs any longer. A pack's keys say nothing of the user, and stay."""
    for key in unused_keys(edit, keys):
        schema = find_schema(edit.draft, edit.entity, key)
        if schema and schema.opcode in MINTED_OPCODES:
            delete_schema(edit.draft, edit.entity, schema)
