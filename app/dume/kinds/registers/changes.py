"""What can be asked of registers.

A value is redacted as it is applied, since only the store knows whether its key holds text.
"""

from typing import Self

from msgspec.structs import replace

from dume.core.names import name_hash, normal_key
from dume.core.record import Flag
from dume.core.schema import Schema
from dume.core.values import Value
from dume.kinds.registers.block import start_epoch
from dume.kinds.registers.declarations import Declaration, declare_all, screened
from dume.kinds.registers.schemas import find_schema
from dume.kinds.registers.state import Register
from dume.kinds.registers.writer import RegisterWriter, Written, not_set
from dume.records.change import Change, Held, Request
from dume.records.edit import Edit
from dume.records.screen import Screen


class SetRegister(Change[Written], frozen=True, tag="set"):
    key: str | int
    value: Value
    if_revision: int | None = None

    def screened(self, screen: Screen) -> Self:
        return self

    def apply(self, edit: Edit) -> Written:
        with RegisterWriter(edit) as writer:
            return writer.set(self.key, self.value, if_revision=self.if_revision)

    def held(self, edit: Edit) -> Held:
        schema = find_schema(edit.draft, edit.entity, self.key)
        value = RegisterWriter(edit).admit(self.key, self.value, schema)
        name = _name(edit, self.key)
        request = Request("register", "set", name, value)
        return Held(SetRegister(name, value), request, name_hash(name))


class UnsetRegister(Change[Register | None], frozen=True, tag="unset"):
    key: str | int
    if_revision: int | None = None
    must_exist: bool = False

    def screened(self, screen: Screen) -> Self:
        return self

    def apply(self, edit: Edit) -> Register | None:
        with RegisterWriter(edit) as writer:
            removed = writer.unset(self.key, if_revision=self.if_revision)
        if removed is None and self.must_exist:
            raise not_set(self.key)
        return removed

    def held(self, edit: Edit) -> Held:
        name = _name(edit, self.key)
        return Held(UnsetRegister(name), Request("register", "unset", name, None), name_hash(name))


class SetRegisters(Change[list[Written]], frozen=True):
    values: dict[str, Value]
    flush: bool = False

    def apply(self, edit: Edit) -> list[Written]:
        if self.flush:
            Flush().apply(edit)
        with RegisterWriter(edit) as writer:
            return [writer.set(key, value) for key, value in self.values.items()]


class MarkRegister(Change[Written], frozen=True):
    key: str | int
    flag: Flag
    on: bool

    def screened(self, screen: Screen) -> Self:
        return self

    def apply(self, edit: Edit) -> Written:
        with RegisterWriter(edit) as writer:
            return writer.mark(self.key, self.flag, self.on)


class Declare(Change[list[Schema]], frozen=True, tag="declare"):
    declarations: list[Declaration]
    pack: str = ""
    first_opcode: int | None = None  # of one of Dume's own packs

    def screened(self, screen: Screen) -> Self:
        declarations = [screened(each, screen) for each in self.declarations]
        return replace(self, declarations=declarations, pack=screen.text("pack", self.pack))

    def apply(self, edit: Edit) -> list[Schema]:
        with RegisterWriter(edit) as writer:
            return declare_all(writer, self.declarations, self.pack, self.first_opcode)

    def held(self, edit: Edit) -> Held:
        types = (f"{normal_key(each.name)} as {each.data_type}" for each in self.declarations)
        words = " ".join(
            " ".join([each.description, each.unit or "", *each.members])
            for each in self.declarations
        )
        return Held(self, Request("register", "declare", "", ", ".join(types)), words=words)


class Flush(Change[None], frozen=True):
    """Has every conversation of the entity rendered afresh."""

    changes_records = False

    def apply(self, edit: Edit) -> None:
        start_epoch(edit.draft, edit.entity, edit.settings.state_budget)


def _name(edit: Edit, key: str | int) -> str:
    schema = find_schema(edit.draft, edit.entity, key)
    return schema.name if schema else normal_key(str(key))
