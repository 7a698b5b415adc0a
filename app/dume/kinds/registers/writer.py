"""Changes registers, and keeps their history, the counters and the block in step."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple, Self

from msgspec.structs import replace

from dume.core.errors import InvalidError, NotFoundError, RevisionMismatchError
from dume.core.names import name_hash, normal_key
from dume.core.record import KINDS, MARKS, Flag, Record, encode_slot
from dume.core.redaction import redact_value
from dume.core.schema import Schema
from dume.core.values import Value, check_size, same, storable
from dume.kinds.registers import block, history, schemas
from dume.kinds.registers.history import Action, HistoryEntry
from dume.kinds.registers.state import (
    NUMBER,
    Register,
    delete_register,
    put_register,
    read_register,
)
from dume.records import policy
from dume.records.edit import Edit
from dume.records.entities import open_entity, save_entity

INGEST_ORIGIN = "ingest"
READ = "read"  # the journal's action for whatever a file does to a register

_ACTIVE, _FROM_FILE = int(Flag.ACTIVE), int(Flag.ACTIVE | Flag.BACKGROUND)
_LOCKED = int(Flag.LOCKED)


class Written(NamedTuple):
    register: Register
    changed: bool


class RegisterWriter:
    """Use it in a `with` block, at the end of which the block is rendered."""

    def __init__(self, edit: Edit, *, background: bool = False) -> None:
        """With `background`, values are a file's, whoever asked for it to be read."""
        self.edit = edit
        self.draft = edit.draft
        self.entity = edit.entity
        self._background = background
        self._flags = _FROM_FILE if background else _ACTIVE
        self._origin = INGEST_ORIGIN if background else edit.author.origin
        self._positions = edit.shared(_positions)
        self._changed = False
        self._added = 0
        self._hidden = 0
        self._replaced: list[Register] | None = []  # None once the block gains or loses a key

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is not None or not self._changed:
            return
        budget = self.edit.settings.state_budget
        if self._replaced and block.amend_block(self.draft, self.entity, budget, self._replaced):
            return
        info = open_entity(self.draft, self.entity)
        info.registers += self._added
        info.hidden += self._hidden
        save_entity(self.draft, self.entity, info)
        block.save_block(self.draft, self.entity, budget)

    def current(self, key: str | int) -> Register | None:
        return read_register(self.draft, self.entity, key)

    def set(self, key: str | int, value: Value, *, if_revision: int | None = None) -> Written:
        schema = schemas.find_schema(self.draft, self.entity, key)
        before = self.current(schema.opcode) if schema else None
        _check_revision(before, if_revision)
        value = self.admit(key, value, schema)
        kind, slot = encode_slot(value, schema.enum_index(value) if schema else None)
        marks = 0
        if before:
            record = before.record
            if same(before.value, value) and record.slot == slot and not self._takes_over(before):
                self._confirm(before.key)
                return Written(before, False)
            self.check_unlocked(before)
            marks = record.flags & MARKS
        schema = schema or self.mint(str(key))
        flags = self._flags | int(kind) | marks
        raw = Record(self.entity.id, schema.opcode, flags, int(self.draft.now), slot).pack()
        after = Register(raw, schema.name, value, self._origin, *self.next_moment())
        self._change("set", before, after)
        return Written(after, True)

    def admit(self, key: str | int, value: Value, schema: Schema | None) -> Value:
        """The value as it may be stored. What counts as a secret depends on the key's type."""
        if schema is None and isinstance(key, int):
            raise InvalidError(f"No register has the opcode {key}.", code="unknown_opcode")
        name = schema.name if schema else normal_key(str(key))
        value = schema.fit(storable(value)) if schema else storable(value)
        # A number can be a secret too, under a key such as DB_PASSWORD.
        if not isinstance(value, bool) and (schema is None or schema.data_type in ("auto", "text")):
            text, kinds = redact_value(name, str(value))
            if kinds:
                check_size(text, "A value with its secrets redacted")
                self.edit.screen.note(name, kinds)
                return text
        return value

    def unset(self, key: str | int, *, if_revision: int | None = None) -> Register | None:
        """Returns what was removed."""
        before = self.current(key)
        _check_revision(before, if_revision)
        if before:
            self.check_unlocked(before)
            self._change("unset", before, None)
        elif isinstance(key, str):
            self._confirm(normal_key(key))
        return before

    def mark(self, key: str | int, flag: Flag, on: bool) -> Written:
        before = self.current(key)
        if before is None:
            raise not_set(key)
        flags = before.record.flags | flag if on else before.record.flags & ~int(flag)
        if flags == before.record.flags:
            return Written(before, False)
        self.check_unlocked(before)
        after = self._restamped(before, flags)
        self._change("mark", before, after)
        return Written(after, True)

    def revert(self, entry: HistoryEntry) -> None:
        """Put back what the entry changed, and no more: a later lock or pin stays."""
        current = self.current(entry.key)
        self.check_unlocked(current)
        restored = self._refitted(entry.before) if _replaced_value(entry) else current
        if restored:
            flags = restored.record.flags
            if current and entry.before:
                switched = entry.changed_marks
                marks = (current.record.flags & ~switched) | (entry.before.record.flags & switched)
                flags = flags & ~MARKS | marks & MARKS
            restored = self._restamped(restored, flags)
        self._change("undo", current, restored, undoes=entry.revision)

    def refit(self, schema: Schema) -> None:
        """Store the key's value as its new type holds it. Whose value it is does not change."""
        current = self.current(schema.opcode)
        fitted = self._refitted(current)
        if current is None or fitted is None:
            return
        if fitted.raw != current.raw or not same(fitted.value, current.value):
            self.check_unlocked(current)
            self._change("set", current, self._restamped(fitted, fitted.record.flags))

    def put_back(self, register: Register) -> None:
        """One that was removed, with its origin and marks. Its key must have no value."""
        if restored := self._refitted(register):
            self._change("undo", None, self._restamped(restored, restored.record.flags))

    def adopt(self, register: Register) -> None:
        """One from another home, whose history is the caller's. Its key must have no value."""
        put_register(self.draft, self.entity, register)
        block.add_candidate(self.draft, register)
        self._count(None, register)

    def check_unlocked(self, register: Register | None) -> None:
        if register and register.record.locked:
            policy.check_unlocked(self.edit.author, register.key)

    def mint(self, key: str) -> Schema:
        schema = Schema(schemas.mint_opcode(self.draft, self.entity), normal_key(key))
        schemas.save_schema(self.draft, self.entity, schema)
        return schema

    def next_moment(self) -> tuple[int, int]:
        """This revision, and a new position in it."""
        return self.draft.revision, next(self._positions)

    def _takes_over(self, before: Register) -> bool:
        """A value that a file or a model gave becomes a person's when that person states it."""
        if before.record.background != self._background:
            return True
        is_models = before.origin in policy.MODEL_ORIGINS and not before.record.locked
        return is_models and not self.edit.author.is_model

    def _confirm(self, key: str) -> None:
        """A model that states what is so already no longer proposes anything else."""
        if self.edit.author.is_model:
            self.edit.settles(NUMBER, name_hash(key))

    def _restamped(self, register: Register, flags: int) -> Register:
        record = register.record._replace(flags=flags, timestamp=int(self.draft.now))
        revision, position = self.next_moment()
        return replace(register, raw=record.pack(), revision=revision, position=position)

    def _refitted(self, register: Register | None) -> Register | None:
        """An old register as its key's type would hold it today."""
        schema = register and schemas.find_schema(self.draft, self.entity, register.key)
        if register is None or not schema:
            return None
        value = schema.fit(register.value)
        kind, slot = encode_slot(value, schema.enum_index(value))
        flags = register.record.flags & ~KINDS | kind
        record = register.record._replace(opcode=schema.opcode, flags=flags, slot=slot)
        return replace(register, raw=record.pack(), value=value)

    def _change(
        self,
        action: Action,
        before: Register | None,
        after: Register | None,
        undoes: int | None = None,
    ) -> None:
        draft = self.draft
        if before:
            block.remove_candidate(draft, before)
        if after:
            put_register(draft, self.entity, after)
            block.add_candidate(draft, after)
            key, raw, value, position = after.key, after.raw, after.value, after.position
        elif before:
            delete_register(draft, self.entity, before.record.opcode)
            inactive = before.record._replace(flags=0, timestamp=int(draft.now), slot=b"")
            key, raw, value, position = before.key, inactive.pack(), None, next(self._positions)
        else:
            return
        self._count(before, after)
        entry = HistoryEntry(
            action, key, raw, value, self._origin, draft.revision, position, before, undoes
        )
        history.append_entry(draft, self.entity, entry)
        slot = name_hash(key)
        self.edit.log(NUMBER, slot, READ if self._background else entry.deed, version=position)
        if entry.changed_value or entry.changed_marks & _LOCKED:
            self.edit.settles(NUMBER, slot)

    def _count(self, before: Register | None, after: Register | None) -> None:
        was_hidden = before is not None and before.record.hidden
        is_hidden = after is not None and after.record.hidden
        self._changed = True
        self._added += bool(after) - bool(before)
        self._hidden += is_hidden - was_hidden
        if self._replaced is not None and before and after and not (was_hidden or is_hidden):
            self._replaced.append(after)
        else:
            self._replaced = None


def not_set(key: str | int) -> NotFoundError:
    name = f"Opcode {key}" if isinstance(key, int) else normal_key(key)
    return NotFoundError(f"{name} is not set for this entity.", code="unknown_key")


def _positions(edit: Edit) -> Iterator[int]:
    return count()


def _replaced_value(entry: HistoryEntry) -> bool:
    """Stating the value that a file or a model gave takes it over, which can be undone too."""
    if entry.before is None or entry.changed_value or entry.action == "set":
        return True
    return entry.before.record.background != Record.unpack(entry.raw).background


def _check_revision(register: Register | None, expected: int | None) -> None:
    actual = register.revision if register else 0
    if expected is not None and expected != actual:
        raise RevisionMismatchError(
            f"The register is at revision {actual}, not {expected}. Read it again, then retry."
        )
