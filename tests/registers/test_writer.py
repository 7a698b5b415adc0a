from contextlib import suppress

import pytest

from dume.core.errors import ConflictError, DumeError, NotFoundError, TooLargeError
from dume.core.record import Flag
from dume.core.values import MAX_VALUE_BYTES
from dume.kinds.registers.proposals import list_proposals
from dume.kinds.registers.state import list_registers
from dume.kinds.registers.undo import undo
from dume.records.entities import open_entity, save_entity

GROWS = "password=hunter22 " * (MAX_VALUE_BYTES // 18)


def mark(registers, key, flag, on=True):
    return registers.write(lambda writer: writer.mark(key, flag, on)).revision


def test_a_value_that_redaction_takes_past_the_limit_is_refused(registers):
    with pytest.raises(TooLargeError, match="redacted"):
        registers.set(note=GROWS)


@pytest.mark.parametrize(
    "change",
    [
        lambda writer: writer.set("new", GROWS),
        lambda writer: writer.set("new", 1, if_revision=7),
        lambda writer: writer.set("ui_theme", "purple"),
        lambda writer: writer.set(2999, 1),
        lambda writer: writer.propose("new", GROWS),
        lambda writer: writer.propose("db", None),
        lambda writer: writer.mark("db", Flag.LOCKED, False),
        undo,
    ],
)
def test_a_refused_change_leaves_no_cell_behind(registers, change):
    registers.set(db="postgres")
    head = mark(registers, "db", Flag.LOCKED)

    def caught(writer):
        with suppress(DumeError):
            change(writer)
            return "accepted"
        return "refused"

    receipt = registers.write(caught, "assistant")
    assert (receipt.result, receipt.revision) == ("refused", head)


def test_the_last_opcode_is_65534(registers):
    def skip_ahead(writer):
        info = open_entity(writer.draft, writer.entity)
        info.next_opcode = 65534
        save_entity(writer.draft, writer.entity, info)

    registers.write(skip_ahead)
    registers.set(last=1)
    with pytest.raises(ConflictError, match="all its"):
        registers.set(more=1)
    assert [each.record.opcode for each in registers.read(list_registers)] == [65534]


def test_undoing_a_value_keeps_a_later_lock(registers):
    registers.set(db="alpha")
    revision = registers.set(db="beta")
    mark(registers, "db", Flag.LOCKED)
    registers.write(lambda writer: undo(writer, revision))
    [register] = registers.read(list_registers)
    assert (register.value, register.record.locked) == ("alpha", True)


def test_undoing_a_lock_keeps_a_later_value_and_pin_and_works_once(registers):
    registers.set(db="alpha")
    revision = mark(registers, "db", Flag.LOCKED)
    registers.set(db=2)
    mark(registers, "db", Flag.PINNED)
    registers.write(lambda writer: undo(writer, revision))
    [register] = registers.read(list_registers)
    assert (register.value, register.record.flags) == (2, Flag.ACTIVE | Flag.PINNED)
    with pytest.raises(ConflictError):
        registers.write(lambda writer: undo(writer, revision))


def test_a_forced_undo_with_nothing_to_take_back_still_counts(registers):
    first = registers.set(db="alpha")
    registers.write(lambda writer: writer.unset("db"))
    registers.write(lambda writer: undo(writer, first, force=True))
    registers.write(undo)
    with pytest.raises(NotFoundError):
        registers.write(undo)


@pytest.mark.parametrize(
    ("change", "waiting"),
    [
        (lambda writer: writer.set("db", "newer"), 0),
        (lambda writer: writer.unset("db"), 0),
        (lambda writer: writer.mark("db", Flag.LOCKED, True), 0),
        (undo, 0),
        (lambda writer: writer.mark("db", Flag.PINNED, True), 1),
        (lambda writer: writer.set("other", 1), 1),
    ],
    ids=["set", "unset", "lock", "undo", "pin", "other key"],
)
def test_a_proposal_does_not_outlive_a_newer_write_or_lock(registers, change, waiting):
    registers.set(db="postgres")
    registers.write(lambda writer: writer.propose("db", "mysql"), "assistant")
    registers.write(change)
    assert len(registers.read(list_proposals)) == waiting


def test_many_long_values_do_not_empty_the_block(registers):
    registers.set(db="postgres")
    registers.set(**{f"essay_{n}": "x" * 2000 for n in range(100)})
    assert "DB=postgres | (100 more left out)" in registers.block().text
