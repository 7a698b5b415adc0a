"""Typed keys and packs of them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from dume.core.schema import DataType, Schema
from dume.kinds.registers import declarations, packs, schemas
from dume.kinds.registers.changes import Declare
from dume.ops.operation import Call, Model, Tool, operation


class Opcode(Model):
    opcode: int
    name: str
    description: str
    data_type: DataType
    enum_values: dict[int, str] | None
    unit: str | None
    is_auto: bool

    @classmethod
    def of(cls, schema: Schema) -> Self:
        return cls(
            opcode=schema.opcode,
            name=schema.name,
            description=schema.description,
            data_type=schema.data_type,
            enum_values=schema.enum_values or None,
            unit=schema.unit or None,
            is_auto=schema.data_type == "auto",
        )


class Catalogue(Model):
    opcodes: list[Opcode]

    @classmethod
    def of(cls, found: Iterable[Schema]) -> Self:
        return cls(opcodes=[Opcode.of(schema) for schema in found])


class PackSummary(Model):
    name: str
    description: str
    keys: list[str]


class Packs(Model):
    packs: list[PackSummary]


@operation("reads", route="GET /api/schema", tool=Tool("dume_list_schemas"), command="schema list")
def list_schemas(call: Call) -> Catalogue:
    """List the entity's keys with their opcodes and types."""
    with call.read() as snapshot:
        return Catalogue.of(schemas.list_schemas(snapshot, call.entity))


@operation(
    "writes",
    route="POST /api/schema",
    tool=Tool("dume_declare_schema", "full"),
    command="schema declare",
)
def declare_schema(
    call: Call,
    name: str,
    data_type: DataType,
    description: str = "",
    enum_values: list[str] | None = None,
    unit: str = "",
) -> Opcode:
    """Give a key a type, so that a value of another is refused."""
    declaration = declarations.Declaration(name, data_type, description, enum_values, unit)
    [schema] = call.commit(Declare([declaration])).result
    return Opcode.of(schema)


@operation("reads", route="GET /api/schema/packs", command="schema packs")
def list_packs(call: Call) -> Packs:
    """List the packs that can be loaded by name."""
    home = call.runtime.settings.home
    found = (packs.find_pack(home, name) for name in sorted(packs.pack_files(home)))
    return Packs(
        packs=[
            PackSummary(
                name=pack.name,
                description=pack.description,
                keys=[each.name for each in pack.declarations],
            )
            for pack in found
        ]
    )


@operation(
    "writes",
    route="POST /api/schema/load",
    tool=Tool("dume_load_pack", "full"),
    command="schema load",
)
def load_pack(
    call: Call,
    pack: Annotated[str, Field(description="A pack's name or, on the command line, a file.")],
) -> Catalogue:
    """Declare all the keys of a pack."""
    # Only someone at this machine's terminal may have Dume read a file of their choosing.
    if call.origin == "cli" and Path(pack).suffix:
        return _load(call, packs.read_pack(Path(pack).expanduser()))
    return _load(call, packs.find_pack(call.runtime.settings.home, pack))


@operation("writes", route="POST /api/schema/import")
def import_schemas(call: Call, opcodes: list[dict[str, Any]]) -> Catalogue:
    """Declare the keys of an exported catalogue or a pack of your own."""
    return _load(call, packs.pack_of("given", {"opcodes": opcodes}))


def _load(call: Call, pack: packs.Pack) -> Catalogue:
    return Catalogue.of(call.commit(pack.change).result)
