"""Registers as a kind of record. One is known by the hash of its key.

They keep a history of their own, with values, so only a change of type logs an image.
"""

import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby, islice, takewhile
from typing import Any

from msgspec import Struct, msgpack
from msgspec.structs import replace

from dume.core.errors import ConflictError, InvalidError, NotFoundError, first_few
from dume.core.names import Entity, name_hash, normal_key
from dume.core.record import Record
from dume.core.schema import MINTED_OPCODES, Schema
from dume.core.values import Value, same, spell
from dume.kinds.registers import history, schemas
from dume.kinds.registers.block import start_epoch
from dume.kinds.registers.changes import Declare, SetRegister, UnsetRegister
from dume.kinds.registers.checking import register_faults
from dume.kinds.registers.declarations import DECLARE, check_can_retype, save_type
from dume.kinds.registers.forgetting import erase_names, take_history, unused_keys
from dume.kinds.registers.history import HistoryEntry, decode_entry, list_history
from dume.kinds.registers.lines import LINES, RegisterImport, export_registers
from dume.kinds.registers.state import (
    NUMBER,
    Register,
    list_registers,
    read_register,
    searchable_register,
)
from dume.kinds.registers.writer import READ, RegisterWriter
from dume.records import policy
from dume.records.change import Change
from dume.records.edit import Edit
from dume.records.journal import Ref, Step, changed_after
from dume.records.kind import Found, Importer, Kind, Reversal, Summary, Text, delete_cells
from dume.records.lateness import note_gone
from dume.records.lines import Line
from dume.records.policy import MODEL_ORIGINS
from dume.records.retention import KEPT_CHANGES, Ages, deleting
from dume.records.undo import changed_since
from dume.store.contract import Cell, Snapshot
from dume.store.spaces import Space

ID_PREFIX = "register:"

_KEYS_SHOWN = 10
_ENTITY_AND_REVISION = slice(24)


class _Image(Struct, frozen=True, omit_defaults=True):
    """Of a removed register, or of a key's type."""

    key: str = ""
    register: Register | None = None
    history: list[HistoryEntry] = []
    schema: Schema | None = None


_decode_image = msgpack.Decoder(_Image).decode


class Registers(Kind):
    name = "register"
    number = NUMBER
    spaces = frozenset(
        {
            Space.SCHEMA,
            Space.KEY_NAME,
            Space.REGISTER,
            Space.PAYLOAD,
            Space.HISTORY,
            Space.PRIORITY,
            Space.BLOCK,
        }
    )
    labels = ("register",)
    changes = (SetRegister, UnsetRegister, Declare)
    lines = LINES
    searchable = {Space.PAYLOAD: searchable_register}
    events = {Space.SCHEMA: "SCHEMA_CHANGE"}
    listed_singly = sys.maxsize
    unlisted = (READ,)
    sees_conflicts = True

    def summaries(
        self, snapshot: Snapshot, entity: Entity, keys: Collection[bytes]
    ) -> dict[bytes, Summary]:
        found = {}
        with_history: set[str] | None = None
        for key, schema in _schemas(snapshot, entity, keys).items():
            register = read_register(snapshot, entity, schema.opcode)
            if register is None and schema.opcode not in MINTED_OPCODES:
                if with_history is None:
                    with_history = {entry.key for entry in list_history(snapshot, entity)}
                if schema.name not in with_history:
                    continue
            found[key] = _summary(schema.name, register.value if register else None)
        return found

    def summary_of(self, key: bytes, image: bytes) -> Summary:
        kept = _decode_image(image)
        if kept.schema:
            return _type_summary(kept.schema)
        values = [value for entry in kept.history for value in entry.values]
        earlier = [f"{kept.key} {spell(value)}" for value in values]
        value = kept.register.value if kept.register else None
        return _summary(kept.key, value)._replace(earlier=earlier)

    def after_step(
        self, snapshot: Snapshot, entity: Entity, revision: int, step: Step
    ) -> Summary | None:
        if step.action == DECLARE:
            schema = schemas.schema_by_hash(snapshot, entity, step.key)
            return _type_summary(schema) if schema else None
        entry = history.read_entry(snapshot, entity, revision, step.version)
        return _summary(entry.key, next(iter(entry.values), None)) if entry else None

    def texts(self, snapshot: Snapshot, entity: Entity) -> Iterator[Text]:
        for register in list_registers(snapshot, entity):
            text = f"{register.key} {spell(register.value)}"
            # A chat forgets a file's register by forgetting that file.
            yield Text(name_hash(register.key), text, is_current=not register.record.background)
        for entry in list_history(snapshot, entity):
            for value in entry.values:
                yield Text(name_hash(entry.key), f"{entry.key} {spell(value)}", is_current=False)
        for schema in schemas.list_schemas(snapshot, entity):
            if schema.opcode in MINTED_OPCODES:
                words = [schema.name, schema.description, *schema.enum_values.values()]
                yield Text(name_hash(schema.name), " ".join(words).strip(), is_current=False)

    def find(
        self, snapshot: Snapshot, entity: Entity, ids: Collection[str], keys: Collection[str]
    ) -> dict[str, list[bytes]]:
        """As an id, `register:KEY` means the register and no memory under the same key."""
        wanted = {key: key for key in keys}
        wanted |= {id: id[len(ID_PREFIX) :] for id in ids if id.lower().startswith(ID_PREFIX)}
        found = {}
        for typed, key in wanted.items():
            with suppress(InvalidError):  # it may still be a memory's key
                schema = schemas.find_schema(snapshot, entity, schemas.key_or_opcode(key))
                found[typed] = [name_hash(schema.name if schema else normal_key(key))]
        return found

    def found(self, snapshot: Snapshot, entity: Entity, space: Space, key: bytes) -> Found | None:
        register = read_register(snapshot, entity, int.from_bytes(key))
        if register is None:
            return None
        return Found(self.name, register.key, f"{register.key}={spell(register.value)}")

    def revert(self, edit: Edit, reversals: Sequence[Reversal], *, force: bool) -> None:
        """Types go back first, so that each old value is held as its old type held it."""
        retyped = [each for each in reversals if each.step.action == DECLARE]
        with RegisterWriter(edit) as writer:
            restored = {each.step.key: _restore_type(edit, each) for each in retyped}
            for step, revision, _ in reversals:
                if step.action != DECLARE:
                    _revert_change(writer, step, revision, force)
            for schema in filter(None, restored.values()):
                check_can_retype(writer, None, schema)
                writer.refit(schema)
        undeclared = [each.step.key for each in retyped if each.before is None]
        by_name = {
            each.name: each for each in _schemas(edit.draft, edit.entity, undeclared).values()
        }
        for name in unused_keys(edit, by_name):
            schemas.delete_schema(edit.draft, edit.entity, by_name[name])

    def remove(self, edit: Edit, keys: Collection[bytes]) -> dict[bytes, bytes]:
        """The name and type stay until the traces are erased."""
        names = [schema.name for schema in _schemas(edit.draft, edit.entity, keys).values()]
        pasts = take_history(edit, names)
        with RegisterWriter(edit) as writer:
            removed = {name: writer.unset(name) for name in names}
        take_history(edit, [name for name in names if removed[name]])  # the removals themselves
        for key in keys:
            note_gone(edit, Ref(NUMBER, key))
        return {
            name_hash(name): msgpack.encode(_Image(name, removed[name], pasts[name]))
            for name in names
            if removed[name] or pasts[name]
        }

    def restore(self, edit: Edit, images: Mapping[bytes, bytes]) -> None:
        with RegisterWriter(edit) as writer:
            for kept in map(_decode_image, images.values()):
                current = writer.current(kept.key)
                if current:
                    raise ConflictError(
                        f"{kept.key} has been given a new value. Unset that first.",
                        code="changed_since",
                    )
                for entry in kept.history:
                    history.append_entry(edit.draft, edit.entity, entry)
                if kept.register:
                    writer.put_back(kept.register)

    def erase_traces(self, edit: Edit, images: Mapping[bytes, bytes | None], through: int) -> None:
        erase_names(
            edit, [each.name for each in _schemas(edit.draft, edit.entity, images).values()]
        )

    def after_forgetting(self, edit: Edit, *, for_good: bool) -> None:
        start_epoch(edit.draft, edit.entity, edit.settings.state_budget)

    def wipe(self, edit: Edit) -> int:
        return delete_cells(edit, self.spaces, Space.REGISTER)

    def expired(self, ages: Ages, entity: Entity) -> Iterator[Change[Any]]:
        return deleting(Space.HISTORY, _old_history(ages, entity) if ages.history else ())

    def export(self, snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
        return export_registers(snapshot, entity)

    @contextmanager
    def importer(self, edit: Edit, notes: list[str]) -> Iterator[Importer]:
        with RegisterWriter(edit) as writer:
            importing = RegisterImport(writer)
            yield importing.take
        if importing.differing:
            shown = ", ".join(first_few(importing.differing, _KEYS_SHOWN))
            notes.append(f"The entity keeps its own value of {shown}.")

    def faults(self, snapshot: Snapshot, entity: Entity) -> Iterator[str]:
        return register_faults(snapshot, entity)


def _schemas(snapshot: Snapshot, entity: Entity, keys: Collection[bytes]) -> dict[bytes, Schema]:
    found = {key: schemas.schema_by_hash(snapshot, entity, key) for key in keys}
    return {key: schema for key, schema in found.items() if schema}


def _summary(key: str, value: Value | None) -> Summary:
    return Summary("register", "", key, "" if value is None else spell(value))


def _type_summary(schema: Schema) -> Summary:
    earlier = [schema.description, *schema.enum_values.values()]
    return Summary("register", "", schema.name, f"({schema.data_type})", earlier)


def _revert_change(writer: RegisterWriter, step: Step, revision: int, force: bool) -> None:
    entry = history.read_entry(writer.draft, writer.entity, revision, step.version)
    if step.action == READ:
        current = writer.current(entry.key) if entry else None
        is_still_the_files = current is None or (
            current.record.background and not current.record.locked
        )
        if entry and is_still_the_files:
            writer.revert(entry)
        return
    if entry is None:
        raise NotFoundError(
            f"The history of revision {revision} has expired.", code="unknown_revision"
        )
    if step.action == "import":
        if writer.current(entry.key) is None:
            return  # it was a file's, and went with that file
        entry = replace(entry, before=None)  # whatever it was elsewhere, here it was not
    current = writer.current(entry.key)
    if not force and (not _still_stands(entry, current) or _is_restated(writer, entry, current)):
        raise changed_since(entry.key, revision)
    writer.revert(entry)


def _is_restated(writer: RegisterWriter, entry: HistoryEntry, current: Register | None) -> bool:
    """A person has since stated the value that a model set, which made it theirs."""
    if entry.action != "set" or entry.origin not in MODEL_ORIGINS:
        return False
    if current is None or current.origin in MODEL_ORIGINS:
        return False
    changed = changed_after(writer.draft, writer.entity, entry.revision)
    return Ref(NUMBER, name_hash(entry.key)) in changed


def _still_stands(entry: HistoryEntry, current: Register | None) -> bool:
    if entry.changed_value or not entry.changed_marks:
        return same(current.value if current else None, entry.value)
    flags = Record.unpack(entry.raw).flags
    return current is not None and not (current.record.flags ^ flags) & entry.changed_marks


def _restore_type(edit: Edit, reversal: Reversal) -> Schema | None:
    """A key that had no type takes any value again."""
    present = schemas.schema_by_hash(edit.draft, edit.entity, reversal.step.key)
    schema = _decode_image(reversal.before).schema if reversal.before else None
    if present:
        schema = replace(schema or Schema(0, present.name), opcode=present.opcode)
    if schema is None:
        return None
    register = read_register(edit.draft, edit.entity, schema.opcode)
    if register and register.record.locked:
        policy.check_unlocked(edit.author, register.key)
    save_type(edit, present, schema)
    return schema


def _old_history(ages: Ages, entity: Entity) -> Iterator[Cell]:
    """An import is one revision of many dates, and is as old as the newest of them."""
    oldest = next(ages.cells(Space.HISTORY, entity.id), None)
    if oldest is None or ages.is_recent(_changed_at(oldest)):
        return
    newest = ages.cells(Space.HISTORY, entity.id, reverse=True)
    last_kept = next(islice(newest, KEPT_CHANGES - 1, None), None)
    kept = last_kept.key[_ENTITY_AND_REVISION] if last_kept else entity.id
    older = takewhile(lambda cell: cell.key < kept, ages.cells(Space.HISTORY, entity.id))
    for revision, cells in groupby(older, lambda cell: cell.key[_ENTITY_AND_REVISION]):
        changed_at = max(map(_changed_at, cells))
        if ages.is_recent(changed_at):
            return
        if changed_at < ages.now:
            yield from ages.cells(Space.HISTORY, revision)


def _changed_at(cell: Cell) -> int:
    return Record.unpack(decode_entry(cell.value).raw).timestamp
