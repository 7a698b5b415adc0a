"""Giving a key a type. It keeps its opcode, and an enum's members keep their numbers."""

from collections.abc import Mapping, Sequence
from itertools import count

from msgspec import Struct, msgpack
from msgspec.structs import replace

from dume.core.builtins import BUILT_IN_BY_NAME
from dume.core.errors import ConflictError, InvalidError, TooLargeError
from dume.core.names import name_hash, normal_key
from dume.core.schema import DataType, Schema
from dume.core.values import check_size
from dume.kinds.registers.schemas import find_schema, mint_opcode, save_schema
from dume.kinds.registers.state import NUMBER
from dume.kinds.registers.writer import RegisterWriter
from dume.records.edit import Edit
from dume.records.entities import ensure_entity
from dume.records.screen import Screen

DECLARE = "declare"  # the journal's action

MAX_MEMBERS = 256
MAX_TEXT_BYTES = 1000


class Declaration(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    data_type: DataType = "text"
    description: str = ""
    enum_values: list[str] | dict[int, str] | None = None
    unit: str | None = None
    # An exported catalogue has these too; opcodes belong to an entity and are not taken over.
    opcode: int | None = None
    is_auto: bool = False

    @property
    def members(self) -> list[str]:
        given = self.enum_values or []
        return list(given.values()) if isinstance(given, dict) else given


def screened(declaration: Declaration, screen: Screen) -> Declaration:
    def clean(text: str) -> str:
        check_size(text, "A schema's text", MAX_TEXT_BYTES)
        return screen.text(name, text.strip())

    name = normal_key(declaration.name)
    if len(declaration.members) > MAX_MEMBERS:
        raise TooLargeError(f"{name}: an enum may have {MAX_MEMBERS} members at most.")
    return replace(
        declaration,
        description=clean(declaration.description),
        enum_values=[clean(member) for member in declaration.members],
        unit=clean(declaration.unit or ""),
    )


def declare_all(
    writer: RegisterWriter, declarations: Sequence[Declaration], pack: str, first_opcode: int | None
) -> list[Schema]:
    """A key that has no opcode yet counts on from `first_opcode`, or else one is minted."""
    declared: dict[str, Schema] = {}
    for place, declaration in enumerate(declarations):
        old, schema = checked(writer, declaration)
        if schema.name in declared:
            raise InvalidError(
                f"The pack {pack} declares {schema.name} twice.", code="invalid_pack"
            )
        if schema.name in BUILT_IN_BY_NAME:
            declared[schema.name] = BUILT_IN_BY_NAME[schema.name]
            continue
        if old:
            opcode = old.opcode
        elif first_opcode:
            opcode = first_opcode + place
        else:
            opcode = mint_opcode(writer.draft, writer.entity)
        declared[schema.name] = replace(schema, opcode=opcode)
        save_type(writer.edit, old, declared[schema.name])
        writer.refit(declared[schema.name])
    return list(declared.values())


def save_type(edit: Edit, old: Schema | None, schema: Schema) -> None:
    if schema == old:
        return
    save_schema(edit.draft, edit.entity, schema)
    ensure_entity(edit.draft, edit.entity)
    image = msgpack.encode({"schema": old}) if old else None
    edit.log(NUMBER, name_hash(schema.name), DECLARE, image)


def checked(writer: RegisterWriter, declaration: Declaration) -> tuple[Schema | None, Schema]:
    """The key's present schema and its new one, as yet with no opcode. Nothing is changed."""
    name = normal_key(declaration.name)
    old = find_schema(writer.draft, writer.entity, name)
    members = _members(name, declaration, old.enum_values if old else {})
    unit = declaration.unit or ""
    schema = Schema(0, name, declaration.data_type, declaration.description, members, unit)
    built_in = BUILT_IN_BY_NAME.get(name)
    if built_in and (built_in.data_type, built_in.enum_values) != (schema.data_type, members):
        raise ConflictError(f"{name} is built in, and its type cannot change.", code="built_in")
    check_can_retype(writer, old, schema)
    return old, schema


def check_can_retype(writer: RegisterWriter, old: Schema | None, schema: Schema) -> None:
    current = writer.current(schema.name)
    if current is None:
        return
    if old and replace(old, opcode=schema.opcode) != schema:
        writer.check_unlocked(current)
    try:
        schema.fit(current.value)
    except InvalidError as error:
        advice = "Its present value does not fit: change or unset it first."
        raise ConflictError(f"{error.message} {advice}", code="value_misfits") from None


def _members(name: str, declaration: Declaration, old: Mapping[int, str]) -> dict[int, str]:
    members = declaration.members
    if bool(members) != (declaration.data_type == "enum"):
        raise InvalidError(f"{name}: enum_values go with the data_type enum, which needs them.")
    if "" in members or len({member.upper() for member in members}) < len(members):
        raise InvalidError(f"{name}: each of its enum_values must be distinct and not empty.")
    return _numbered(members, old)


def _numbered(members: Sequence[str], old: Mapping[int, str]) -> dict[int, str]:
    numbers = {member: number for number, member in old.items()}
    unused = count(max(old, default=0) + 1)
    return {numbers[each] if each in numbers else next(unused): each for each in members}
