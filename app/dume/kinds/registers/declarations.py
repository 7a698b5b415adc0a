"""Giving a key a type. It keeps its opcode, and an enum's members keep their numbers."""

from collections.abc import Mapping, Sequence
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from dume.core.builtins import BUILT_IN_BY_NAME
from dume.core.errors import ConflictError, InvalidError, TooLargeError
from dume.core.names import normal_key
from dume.core.redaction import redact
from dume.core.schema import DataType, Schema
from dume.core.values import check_size
from dume.kinds.registers.schemas import find_schema, mint_opcode, save_schema
from dume.kinds.registers.writer import RegisterWriter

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


def declare(writer: RegisterWriter, declaration: Declaration, opcode: int | None = None) -> Schema:
    """`opcode` is for a key that has none yet; without it, one is minted."""
    old, schema = checked(writer, declaration)
    if schema.name in BUILT_IN_BY_NAME:
        return BUILT_IN_BY_NAME[schema.name]
    opcode = old.opcode if old else opcode or mint_opcode(writer.draft, writer.entity)
    schema = replace(schema, opcode=opcode)
    save_schema(writer.draft, writer.entity, schema)
    if current := writer.current(opcode):
        writer.set(opcode, current.value)
    return schema


def checked(writer: RegisterWriter, declaration: Declaration) -> tuple[Schema | None, Schema]:
    """The key's present schema and its new one, as yet with no opcode. Nothing is changed."""
    name = normal_key(declaration.name)
    old = find_schema(writer.draft, writer.entity, name)
    members = _members(name, declaration, old.enum_values if old else {})
    description, unit = _clean(declaration.description), _clean(declaration.unit or "")
    schema = Schema(0, name, declaration.data_type, description, members, unit)
    built_in = BUILT_IN_BY_NAME.get(name)
    if built_in and (built_in.data_type, built_in.enum_values) != (schema.data_type, members):
        raise ConflictError(f"{name} is built in, and its type cannot change.", code="built_in")
    if (current := writer.current(name)) and old and old.data_type != schema.data_type:
        writer.check_unlocked(current)
    try:
        if current:
            schema.fit(current.value)
    except InvalidError as error:
        advice = "Its present value does not fit: change or unset it first."
        raise ConflictError(f"{error.message} {advice}", code="value_misfits") from None
    return old, schema


def _members(name: str, declaration: Declaration, old: Mapping[int, str]) -> dict[int, str]:
    given = declaration.enum_values or []
    if bool(given) != (declaration.data_type == "enum"):
        raise InvalidError(f"{name}: enum_values go with the data_type enum, which needs them.")
    if len(given) > MAX_MEMBERS:
        raise TooLargeError(f"{name}: an enum may have {MAX_MEMBERS} members at most.")
    members = [_clean(each) for each in (given.values() if isinstance(given, dict) else given)]
    if "" in members or len({member.upper() for member in members}) < len(members):
        raise InvalidError(f"{name}: each of its enum_values must be distinct and not empty.")
    return _numbered(members, old)


def _numbered(members: Sequence[str], old: Mapping[int, str]) -> dict[int, str]:
    numbers = {member: number for number, member in old.items()}
    unused = count(max(old, default=0) + 1)
    return {numbers[each] if each in numbers else next(unused): each for each in members}


def _clean(text: str) -> str:
    check_size(text, "A schema's text", MAX_TEXT_BYTES)
    return redact(text.strip()).text
