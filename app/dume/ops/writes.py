"""Changing an entity's registers."""

from typing import Annotated

from pydantic import Field

from dume.core.builtins import BUILT_INS
from dume.core.errors import InvalidError, TooLargeError
from dume.core.names import normal_key
from dume.core.record import Flag
from dume.core.values import same
from dume.kinds.registers.changes import (
    Flush,
    MarkRegister,
    SetRegister,
    SetRegisters,
    UnsetRegister,
)
from dume.kinds.registers.schemas import key_or_opcode
from dume.kinds.registers.writer import Written
from dume.ops.arguments import Key, Revision, Scalar
from dume.ops.operation import Call, Committing, Model, Tool, operation
from dume.ops.register_views import Event, Register
from dume.records.commit import Outcome

MAX_BATCH = 20_000

_BUILT_IN_NAMES = {str(schema.opcode): schema.name for schema in BUILT_INS}

IfRevision = Annotated[
    Revision | None, Field(description="Only if the register is at this revision; 0 if unset.")
]


class Mutation(Model):
    success: bool = True
    changed: bool
    event: Event
    notes: list[str]


class Batch(Model):
    committed_count: int
    changed_count: int
    records: list[Register]
    notes: list[str]


class Removal(Model):
    success: bool = True
    removed: Register


class Flushed(Model):
    success: bool = True


@operation(
    "destroys",
    route="POST /api/mutate",
    tool=Tool("dume_commit_state", "minimal", {"opcode": "opcode_name"}),
    command="set",
)
def set_register(
    call: Call, opcode: Key, value: Scalar, if_revision: IfRevision = None
) -> Committing[Mutation]:
    """Save a fact under a key, replacing its old value."""
    outcome = yield SetRegister(key_or_opcode(opcode), value, if_revision)
    return _mutation(call, outcome)


@operation("destroys", route="POST /v1/dume/state/batch")
def set_registers(
    call: Call, registers: dict[str, Scalar], flush_scratchpad: bool = False
) -> Committing[Batch]:
    """Save several facts in one commit: all of them or none."""
    if len(registers) > MAX_BATCH:
        raise TooLargeError(f"A batch may hold {MAX_BATCH:,} registers at most.")
    outcome = yield SetRegisters(_by_key(registers), flush_scratchpad)
    written = outcome.result
    return Batch(
        committed_count=len(written),
        changed_count=sum(each.changed for each in written),
        records=[Register.of(each.register) for each in written],
        notes=outcome.screen.notes,
    )


@operation(
    "destroys",
    route="POST /api/unset",
    tool=Tool("dume_unset_state"),
    command="unset",
)
def unset_register(call: Call, key: Key, if_revision: IfRevision = None) -> Committing[Removal]:
    """Remove a fact. Its history stays."""
    outcome = yield UnsetRegister(key_or_opcode(key), if_revision, must_exist=True)
    return Removal(removed=Register.of(outcome.result))


@operation("writes", route="POST /api/lock", command="lock")
def lock_register(call: Call, key: Key, locked: bool = True) -> Mutation:
    """Lock a register, so that no chat or model can change it."""
    return _mark(call, key, Flag.LOCKED, locked)


@operation("writes", route="POST /api/pin", command="pin")
def pin_register(call: Call, key: Key, pinned: bool = True) -> Mutation:
    """Pin a register, so that it comes first when the block is over budget."""
    return _mark(call, key, Flag.PINNED, pinned)


@operation("writes", route="POST /api/flush", tool=Tool("dume_flush_scratchpad"), command="flush")
def flush_scratchpad(call: Call) -> Flushed:
    """Render the entity's conversations afresh. The registers stay."""
    call.commit(Flush())
    return Flushed()


def _mark(call: Call, key: str | int, flag: Flag, on: bool) -> Mutation:
    return _mutation(call, call.commit(MarkRegister(key_or_opcode(key), flag, on)))


def _mutation(call: Call, outcome: Outcome[Written]) -> Mutation:
    register, changed = outcome.result
    event = Event.of_register(register, call.entity.name)
    return Mutation(changed=changed, event=event, notes=outcome.screen.notes)


def _by_key(registers: dict[str, Scalar]) -> dict[str, Scalar]:
    by_key: dict[str, Scalar] = {}
    for typed, value in registers.items():
        key = normal_key(_BUILT_IN_NAMES.get(typed, typed))
        if not same(by_key.setdefault(key, value), value):
            raise InvalidError(f"The batch gives {key} two values.", code="invalid_key")
    return by_key
