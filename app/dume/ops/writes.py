"""Changing an entity's registers."""

from typing import Annotated

from pydantic import Field

from dume.core.builtins import BUILT_INS
from dume.core.errors import InvalidError, TooLargeError
from dume.core.names import normal_key
from dume.core.record import Flag
from dume.core.values import same
from dume.kinds.registers import undo as undoing
from dume.kinds.registers.block import start_epoch
from dume.kinds.registers.history import entries_at
from dume.kinds.registers.writer import RegisterWriter, Written, not_set
from dume.ops.arguments import Key, Revision, Scalar, key_or_opcode
from dume.ops.operation import Call, Model, Tool, operation
from dume.ops.register_views import Change, Event, Register, redaction_notes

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


class Undone(Model):
    undone_revision: int
    changes: list[Change]


@operation(
    "destroys",
    route="POST /api/mutate",
    tool=Tool("dume_commit_state", "minimal", {"opcode": "opcode_name"}),
    command="set",
)
def set_register(
    call: Call, opcode: Key, value: Scalar, if_revision: IfRevision = None
) -> Mutation:
    """Save a fact under a key, replacing its old value."""
    key = key_or_opcode(opcode)
    written = call.write_registers(lambda writer: writer.set(key, value, if_revision=if_revision))
    return _mutation(call, written)


@operation("destroys", route="POST /v1/dume/state/batch")
def set_registers(
    call: Call, registers: dict[str, Scalar], flush_scratchpad: bool = False
) -> Batch:
    """Save several facts in one commit: all of them or none."""
    if len(registers) > MAX_BATCH:
        raise TooLargeError(f"A batch may hold {MAX_BATCH:,} registers at most.")
    by_key = _by_key(registers)

    def change(writer: RegisterWriter) -> list[Written]:
        if flush_scratchpad:
            start_epoch(writer.draft, call.entity, call.runtime.settings.state_budget)
        return [writer.set(key, value) for key, value in by_key.items()]

    written = call.write_registers(change)
    return Batch(
        committed_count=len(written),
        changed_count=sum(each.changed for each in written),
        records=[Register.of(each.register) for each in written],
        notes=[
            note for each in written for note in redaction_notes(each.register.key, each.redacted)
        ],
    )


@operation(
    "destroys",
    route="POST /api/unset",
    tool=Tool("dume_unset_state"),
    command="unset",
)
def unset_register(call: Call, key: Key, if_revision: IfRevision = None) -> Removal:
    """Remove a fact. Its history stays."""
    key = key_or_opcode(key)

    def change(writer: RegisterWriter) -> Removal:
        if (removed := writer.unset(key, if_revision=if_revision)) is None:
            raise not_set(key)  # within the write, so that an Idempotency-Key is not used up
        return Removal(removed=Register.of(removed))

    return call.write_registers(change)


@operation("writes", route="POST /api/lock", command="lock")
def lock_register(call: Call, key: Key, locked: bool = True) -> Mutation:
    """Lock a register, so that no model can change it."""
    return _mark(call, key, Flag.LOCKED, locked)


@operation("writes", route="POST /api/pin", command="pin")
def pin_register(call: Call, key: Key, pinned: bool = True) -> Mutation:
    """Pin a register, so that it comes first when the block is over budget."""
    return _mark(call, key, Flag.PINNED, pinned)


@operation("destroys", route="POST /api/undo", command="undo")
def undo(
    call: Call,
    revision: Annotated[Revision | None, Field(description="Else the newest write.")] = None,
    force: Annotated[bool, Field(description="Even if a key has changed since.")] = False,
) -> Undone:
    """Take back one write to the registers."""

    def change(writer: RegisterWriter) -> Undone:
        undone = undoing.undo(writer, revision, force=force)
        entries = entries_at(writer.draft, call.entity, writer.draft.revision)
        return Undone(undone_revision=undone, changes=[Change.of_entry(each) for each in entries])

    return call.write_registers(change)


@operation("writes", route="POST /api/flush", tool=Tool("dume_flush_scratchpad"), command="flush")
def flush_scratchpad(call: Call) -> Flushed:
    """Drop what is pinned to the entity's conversations. The registers stay."""
    call.write(lambda draft: start_epoch(draft, call.entity, call.runtime.settings.state_budget))
    return Flushed()


def _mark(call: Call, given: str | int, flag: Flag, on: bool) -> Mutation:
    key = key_or_opcode(given)
    return _mutation(call, call.write_registers(lambda writer: writer.mark(key, flag, on)))


def _mutation(call: Call, written: Written) -> Mutation:
    event = Event.of_register(written.register, call.entity.name)
    notes = redaction_notes(written.register.key, written.redacted)
    return Mutation(changed=written.changed, event=event, notes=notes)


def _by_key(registers: dict[str, Scalar]) -> dict[str, Scalar]:
    by_key: dict[str, Scalar] = {}
    for typed, value in registers.items():
        key = normal_key(_BUILT_IN_NAMES.get(typed, typed))
        if not same(by_key.setdefault(key, value), value):
            raise InvalidError(f"The batch gives {key} two values.", code="invalid_key")
    return by_key
