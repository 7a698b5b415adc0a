"""Takes schemas, history, registers and proposals into an entity, by key and never by opcode."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from dume.core.errors import InvalidError
from dume.core.names import Entity, name_hash, normal_key
from dume.core.record import Flag, Record, encode_slot
from dume.core.schema import MINTED_OPCODES, Schema
from dume.core.values import Value, same
from dume.kinds.registers import block, history, schemas
from dume.kinds.registers.declarations import Declaration, checked
from dume.kinds.registers.packs import FIRST_OPCODES, find_pack
from dume.kinds.registers.proposals import hold_proposal
from dume.kinds.registers.state import Register, put_register
from dume.kinds.registers.writer import RegisterWriter
from dume.portable import records
from dume.portable.backdated import Backdated
from dume.portable.cleaning import check_origin
from dume.portable.records import Held
from dume.records.entities import open_entity, save_entity
from dume.store.contract import Draft
from dume.store.spaces import Space


def pack_keys(home: Path) -> dict[int, str]:
    """What each opcode of Dume's packs means, loaded or not."""
    return {
        opcode: normal_key(declaration.name)
        for name, first in FIRST_OPCODES.items()
        for opcode, declaration in enumerate(find_pack(home, name).declarations, first)
    }


class RegisterImport(RegisterWriter):
    """Each method says whether it changed anything. What the entity has already stays."""

    def __init__(self, draft: Draft, entity: Entity, budget: int, packs: Mapping[int, str]) -> None:
        super().__init__(draft, entity, budget)
        self._packs = packs
        self._with_past = {entry.key for entry in history.list_history(draft, entity)}
        self._replayed: dict[str, Value | None] = {}  # where the imported history leaves each key
        self.secrets: set[str] = set()
        self.differing: list[str] = []

    def schema(self, line: records.SchemaLine) -> bool:
        given = line.schema
        if schemas.find_schema(self.draft, self.entity, given.name):
            return False
        members = given.enum_values or None
        _, schema = checked(
            self, Declaration(given.name, given.data_type, given.description, members, given.unit)
        )
        if not all(0 <= number < 1 << 31 for number in given.enum_values):
            raise InvalidError(f"{schema.name}: an enum's numbers are small and not negative.")
        numbered = dict(zip(given.enum_values, schema.enum_values.values(), strict=True))
        opcode = self._opcode(given.opcode, schema.name)
        schemas.save_schema(
            self.draft, self.entity, replace(schema, opcode=opcode, enum_values=numbered)
        )
        return True

    def past(self, line: records.HistoryLine) -> bool:
        schema = self._schema(line.key)
        if schema.name in self._with_past:
            return False
        after = self._register(schema, line.after, old=True)
        before = self._register(schema, line.before, old=True) if line.before else None
        removal = Record(self.entity.id, schema.opcode, 0, line.after.timestamp, b"").pack()
        raw, value = (after.raw, after.value) if after else (removal, None)
        self._origin = line.after.origin
        self._log(line.action, schema.name, raw, value, before, None)
        self._replayed[schema.name] = value
        return True

    def register(self, line: records.RegisterLine) -> bool:
        schema = self._schema(line.key)
        if present := self.current(schema.opcode):
            if not same(present.value, line.held.value):
                self.differing.append(schema.name)
            return False
        if (register := self._register(schema, line.held)) is None:
            raise InvalidError(f"The register {schema.name} needs a value.")
        if not same(self._replayed.get(schema.name), register.value):
            self._origin = register.origin
            self._log("set", schema.name, register.raw, register.value, None, None)
        put_register(self.draft, self.entity, register)
        block.add_candidate(self.draft, register)
        self._position += 1
        self._added += 1
        self._hidden += register.record.hidden
        return True

    def proposal(self, line: records.ProposalLine) -> bool:
        key, held = normal_key(line.key), line.held
        check_origin(held.origin)
        schema, current = schemas.find_schema(self.draft, self.entity, key), self.current(key)
        value = None if held.value is None else self._value(key, held.value, schema)
        waiting = self.draft.get(Space.PROPOSAL, self.entity.id + name_hash(key))
        if waiting or same(current.value if current else None, value):
            return False
        if current and current.record.locked and key in self._with_past:
            return False
        hold_proposal(Backdated(self.draft, held.origin, held.timestamp), self.entity, key, value)
        return True

    def _opcode(self, wanted: int, name: str) -> int:
        """The one that it had, unless this entity has given that one out or a pack may."""
        info = open_entity(self.draft, self.entity)
        if self._packs.get(wanted) == name:
            return wanted
        if info.next_opcode < wanted < MINTED_OPCODES.stop:
            save_entity(self.draft, self.entity, replace(info, next_opcode=wanted))
        return schemas.mint_opcode(self.draft, self.entity)

    def _schema(self, key: str) -> Schema:
        return schemas.find_schema(self.draft, self.entity, key) or self._mint(key)

    def _register(self, schema: Schema, held: Held, *, old: bool = False) -> Register | None:
        """An `old` value may be from before its key had a type."""
        check_origin(held.origin)
        if held.value is None:
            return None
        typed = not old or _holds(schema, held.value)
        value = self._value(schema.name, held.value, schema if typed else None)
        flags, slot = encode_slot(value, schema.enum_index(value))
        for mark in ("active", *held.marks):
            flags |= Flag[mark.upper()]
        raw = Record(self.entity.id, schema.opcode, flags, held.timestamp, slot).pack()
        return Register(raw, schema.name, value, held.origin, *self._moment)

    def _value(self, key: str, value: Value, schema: Schema | None) -> Value:
        value, kinds = self._admit(key, value, schema)
        self.secrets.update(kinds)
        return value


def _holds(schema: Schema, value: Value) -> bool:
    try:
        return same(schema.fit(value), value)
    except InvalidError:
        return False
