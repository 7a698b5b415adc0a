import pytest

from dume.core.errors import ConflictError, NotFoundError, TooLargeError
from dume.core.record import Flag
from dume.core.values import MAX_VALUE_BYTES
from dume.kinds.registers.changes import MarkRegister, SetRegister, UnsetRegister
from dume.kinds.registers.state import list_registers
from dume.records.entities import open_entity, save_entity
from dume.records.proposals import list_proposals
from dume.records.undo import Undo

GROWS = "password=hunter22 " * (MAX_VALUE_BYTES // 18)


def mark(registers, key, flag, on=True):
    return registers.write(lambda writer: writer.mark(key, flag, on)).revision


def test_a_value_that_redaction_takes_past_the_limit_is_refused(registers):
    with pytest.raises(TooLargeError, match="redacted"):
        registers.set(note=GROWS)


@pytest.mark.parametrize(
    "change",
    [
        SetRegister("new", GROWS),
        SetRegister("new", 1, if_revision=7),
        SetRegister("ui_theme", "purple"),
        SetRegister(2999, 1),
        UnsetRegister("db"),
        MarkRegister("db", Flag.LOCKED, False),
        Undo(),
    ],
)
@pytest.mark.parametrize("mode", ["commit", "propose"])
def test_a_refused_change_leaves_no_cell_behind(registers, change, mode):
    registers.set(db="postgres")
    head = mark(registers, "db", Flag.LOCKED)
    receipt = registers.ask(change, "assistant", strict=False, assistant_writes=mode)
    assert (receipt.result.outcomes[0].fate, receipt.revision) == ("refused", head)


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
    registers.undo(revision)
    [register] = registers.read(list_registers)
    assert (register.value, register.record.locked) == ("alpha", True)


def test_undoing_a_lock_keeps_a_later_value_and_pin_and_works_once(registers):
    registers.set(db="alpha")
    revision = mark(registers, "db", Flag.LOCKED)
    registers.set(db=2)
    mark(registers, "db", Flag.PINNED)
    registers.undo(revision)
    [register] = registers.read(list_registers)
    assert (register.value, register.record.flags) == (2, Flag.ACTIVE | Flag.PINNED)
    with pytest.raises(ConflictError):
        registers.undo(revision)


def test_a_forced_undo_with_nothing_to_take_back_still_counts(registers):
    first = registers.set(db="alpha")
    registers.write(lambda writer: writer.unset("db"))
    registers.undo(first, force=True)
    registers.undo()
    with pytest.raises(NotFoundError):
        registers.undo()


@pytest.mark.parametrize(
    ("change", "waiting"),
    [
        (SetRegister("db", "newer"), 0),
        (UnsetRegister("db"), 0),
        (MarkRegister("db", Flag.LOCKED, True), 0),
        (Undo(), 0),
        (MarkRegister("db", Flag.PINNED, True), 1),
        (SetRegister("other", 1), 1),
    ],
    ids=["set", "unset", "lock", "undo", "pin", "other key"],
)
def test_a_proposal_does_not_outlive_a_newer_write_or_lock(registers, change, waiting):
    registers.set(db="postgres")
    registers.ask(SetRegister("db", "mysql"), "assistant", assistant_writes="propose")
    registers.ask(change)
    assert len(registers.read(list_proposals)) == waiting


def test_many_long_values_do_not_empty_the_block(registers):
    registers.set(db="postgres")
    registers.set(**{f"essay_{n}": "x" * 2000 for n in range(100)})
    assert "DB=postgres | (100 more left out)" in registers.block().text
