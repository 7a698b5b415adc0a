"""Registers in an export. An import goes by key, never by opcode."""

from collections.abc import Iterator
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from dume.core.builtins import BUILT_IN_BY_NAME
from dume.core.errors import InvalidError
from dume.core.names import Entity, name_hash, normal_key
from dume.core.record import Flag, Record, encode_slot
from dume.core.schema import MINTED_OPCODES, Schema
from dume.core.values import Value, same
from dume.kinds.registers import history, schemas
from dume.kinds.registers.changes import SetRegister, UnsetRegister
from dume.kinds.registers.declarations import Declaration, checked, screened
from dume.kinds.registers.history import Action, HistoryEntry, decode_entry
from dume.kinds.registers.packs import pack_keys
from dume.kinds.registers.state import NUMBER, Register, list_registers
from dume.kinds.registers.writer import RegisterWriter
from dume.records import proposals
from dume.records.entities import open_entity, save_entity
from dume.records.journal import Ref
from dume.records.lines import Line, Seconds, check_origin
from dume.records.screen import Screen
from dume.store.contract import Snapshot
from dume.store.spaces import Space

Mark = Literal["locked", "pinned", "background"]

_MARKS: tuple[Mark, ...] = ("locked", "pinned", "background")


class SchemaLine(Line, tag="schema"):
    schema: Schema

    def screened(self, screen: Screen) -> Self:
        """Only a pack's own key may have one of its opcodes."""
        given = self.schema
        if not all(0 <= number < 1 << 31 for number in given.enum_values):
            raise InvalidError(f"{given.name}: an enum's numbers are small and not negative.")
        clean = screened(_declaration(given), screen)
        is_packs = pack_keys().get(given.opcode) == normal_key(given.name)
        schema = replace(
            given,
            opcode=given.opcode if is_packs or given.opcode in MINTED_OPCODES else 0,
            description=clean.description,
            enum_values=dict(zip(given.enum_values, clean.members, strict=True)),
            unit=clean.unit or "",
        )
        return replace(self, schema=schema)


class Held(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What a register held. A removal has no value."""

    value: Value | None
    origin: str
    timestamp: Seconds
    marks: tuple[Mark, ...] = ()


class HistoryLine(Line, tag="history"):
    key: str
    action: Action
    after: Held
    before: Held | None = None


class RegisterLine(Line, tag="register"):
    key: str
    held: Held


class ProposalLine(Line, tag="proposal"):
    key: str
    held: Held


LINES = (SchemaLine, HistoryLine, RegisterLine, ProposalLine)


def export_registers(snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
    for schema in schemas.list_schemas(snapshot, entity):
        if schema.name not in BUILT_IN_BY_NAME:
            yield SchemaLine(schema)
    for cell in snapshot.scan(Space.HISTORY, entity.id):
        entry = decode_entry(cell.value)
        before = _held(entry.before) if entry.before else None
        yield HistoryLine(entry.key, entry.action, _held(entry), before)
    # In the order of writing, which decides what a full block leaves out.
    registers = sorted(list_registers(snapshot, entity), key=lambda r: (r.revision, r.position))
    yield from (RegisterLine(each.key, _held(each)) for each in registers)
    for proposal in proposals.list_proposals(snapshot, entity):
        kind, action, key, value = proposal.summary
        if kind == "register" and action in ("set", "unset"):
            yield ProposalLine(key, Held(value, proposal.origin, proposal.timestamp))


class RegisterImport:
    """Each method says whether it changed anything."""

    def __init__(self, writer: RegisterWriter) -> None:
        self.differing: list[str] = []  # keys that keep another value
        self._writer = writer
        self._edit = writer.edit
        self._draft = writer.draft
        self._entity = writer.entity
        self._with_past = {entry.key for entry in history.list_history(self._draft, self._entity)}
        self._replayed: dict[str, HistoryEntry] = {}  # the last imported change of each key

    def take(self, line: SchemaLine | HistoryLine | RegisterLine | ProposalLine) -> bool:
        match line:
            case SchemaLine(schema):
                return self._schema(schema)
            case HistoryLine():
                return self._past(line)
            case RegisterLine():
                return self._register(line)
        return self._proposal(line)

    def _schema(self, given: Schema) -> bool:
        if schemas.find_schema(self._draft, self._entity, given.name):
            return False
        _, schema = checked(self._writer, _declaration(given))
        schema = replace(schema, opcode=self._opcode(given.opcode), enum_values=given.enum_values)
        schemas.save_schema(self._draft, self._entity, schema)
        if schema.data_type != "auto":
            self._edit.log(NUMBER, name_hash(schema.name), "declare")
        return True

    def _past(self, line: HistoryLine) -> bool:
        schema = self._schema_of(line.key)
        if schema.name in self._with_past:
            return False
        moment = self._writer.next_moment()
        after = self._as_register(schema, line.after, moment, old=True)
        before = self._as_register(schema, line.before, moment, old=True) if line.before else None
        removal = Record(self._entity.id, schema.opcode, 0, line.after.timestamp, b"").pack()
        raw = after.raw if after else removal
        value = after.value if after else None
        origin = line.after.origin
        self._replay(HistoryEntry(line.action, schema.name, raw, value, origin, *moment, before))
        return True

    def _register(self, line: RegisterLine) -> bool:
        schema = self._schema_of(line.key)
        if present := self._writer.current(schema.opcode):
            if not same(present.value, line.held.value):
                self.differing.append(schema.name)
            return False
        moment = self._writer.next_moment()
        register = self._as_register(schema, line.held, moment)
        if register is None:
            raise InvalidError(f"The register {schema.name} needs a value.")
        key, value = register.key, register.value
        if key not in self._replayed or not same(self._replayed[key].value, value):
            self._replay(HistoryEntry("set", key, register.raw, value, register.origin, *moment))
        self._writer.adopt(register)
        self._edit.log(NUMBER, name_hash(key), "import", version=self._replayed[key].position)
        return True

    def _proposal(self, line: ProposalLine) -> bool:
        key, given = normal_key(line.key), line.held
        check_origin(given.origin)
        change = UnsetRegister(key) if given.value is None else SetRegister(key, given.value)
        held = change.held(self._edit)
        current = self._writer.current(key)
        if proposals.read_proposal(self._draft, self._entity, held.slot):
            return False
        if same(current.value if current else None, held.request.value):
            return False
        if current and current.record.locked and key in self._with_past:
            return False
        since = (given.origin, given.timestamp)
        proposals.hold(self._edit, held, [Ref(NUMBER, held.slot)], since=since)
        return True

    def _replay(self, entry: HistoryEntry) -> None:
        history.append_entry(self._draft, self._entity, entry)
        self._replayed[entry.key] = entry

    def _opcode(self, wanted: int) -> int:
        """The one that it had, unless this entity has given that one out."""
        if wanted and wanted not in MINTED_OPCODES:
            return wanted
        info = open_entity(self._draft, self._entity)
        if info.next_opcode < wanted:
            save_entity(self._draft, self._entity, replace(info, next_opcode=wanted))
        return schemas.mint_opcode(self._draft, self._entity)

    def _schema_of(self, key: str) -> Schema:
        return schemas.find_schema(self._draft, self._entity, key) or self._writer.mint(key)

    def _as_register(
        self, schema: Schema, held: Held, moment: tuple[int, int], *, old: bool = False
    ) -> Register | None:
        """An `old` value may be from before its key had a type."""
        check_origin(held.origin)
        if held.value is None:
            return None
        is_typed = not old or _fits(schema, held.value)
        value = self._writer.admit(schema.name, held.value, schema if is_typed else None)
        flags, slot = encode_slot(value, schema.enum_index(value))
        for mark in ("active", *held.marks):
            flags |= Flag[mark.upper()]
        raw = Record(self._entity.id, schema.opcode, flags, held.timestamp, slot).pack()
        return Register(raw, schema.name, value, held.origin, *moment)


def _held(source: Register | HistoryEntry) -> Held:
    record = Record.unpack(source.raw)
    marks = tuple(mark for mark in _MARKS if getattr(record, mark))
    return Held(source.value, source.origin, record.timestamp, marks)


def _declaration(schema: Schema) -> Declaration:
    members = schema.enum_values or None
    return Declaration(schema.name, schema.data_type, schema.description, members, schema.unit)


def _fits(schema: Schema, value: Value) -> bool:
    try:
        return same(schema.fit(value), value)
    except InvalidError:
        return False
